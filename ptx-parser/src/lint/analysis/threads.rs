//! Which values differ between threads.
//!
//! This collects evidence: where it cannot tell, as for a function's parameters, it reports no difference.
//! It follows single bits, so it knows that `%tid.x >> 5` and `%tid.x < 64` are the same in a whole warp.

use super::number::low_mask;
use super::opcode::{Opcode, Operation};
use super::solver::{Domain, Facts, Solution, Solver};
use super::special::Special;
use super::variation::{
    Term, ThreadScope, Variation, add, bitwise, by_constant, compare, multiply, of_special,
    subtract, within,
};
use super::{FunctionFacts, Number};
use crate::ast::{Operand, OperandId, OperandList};
use crate::flow::{Access, Origin, Ssa, Value};
use crate::scope::Binding;

/// The [`Variation`] of every value of a function.
pub(crate) struct Threads(Solution<Variation>);

impl Threads {
    pub(super) fn new(ssa: &Ssa) -> Self {
        Self(Solution::new(ssa, Variation::UNKNOWN))
    }

    /// How an operand that is read differs. For one in brackets, that is its address.
    pub(super) fn read_by(&self, function: &FunctionFacts, ssa: &Ssa, id: OperandId) -> Variation {
        let solver = Solver { function, ssa, domain: Tracer { function, ssa } };
        self.0.read(&solver, id, |facts| solver.domain.operand(id, facts))
    }
}

struct Tracer<'a> {
    function: &'a FunctionFacts<'a>,
    ssa: &'a Ssa,
}

impl Domain for Tracer<'_> {
    type Fact = Variation;
    const UNKNOWN: Variation = Variation::UNKNOWN;

    #[inline]
    fn follows(&self, statement: usize) -> bool {
        self.function.effects.is_known(statement)
            && !matches!(
                self.function.operation(statement),
                Operation::Barrier | Operation::Mbarrier | Operation::Call
            )
    }

    fn transfer(&self, statement: usize, position: usize, facts: &Facts<Variation>) -> Variation {
        let Some((instruction, opcode)) = self.function.instruction(statement) else {
            return Variation::UNKNOWN;
        };
        // Most instructions only compute with values of which nothing is known.
        let is_source = matches!(
            opcode.operation,
            Operation::Move | Operation::Convert | Operation::Atomic | Operation::Elect
        );
        let reads = self.function.effects.reads(statement);
        let is_unknown =
            |read: &Access| facts[self.ssa.read_by(read.operand)] == Variation::UNKNOWN;
        if !is_source && !reads.is_empty() && reads.iter().all(is_unknown) {
            return Variation::UNKNOWN;
        }
        let mut variation = self.evaluate(opcode, instruction.operands, position, facts);
        if !is_source && reads.iter().any(|read| self.is_from_a_butterfly(read)) {
            variation = variation.map(Variation::exchanged);
        }
        let value = Ssa::written_by(&self.function.effects, statement).nth(position);
        let number = value.map_or(Number::ANY, |value| self.function.content_of(value).absolute());
        let width = low_mask(opcode.result.map_or(64, |ty| ty.bits.into()));
        within(variation.unwrap_or(Variation::UNKNOWN), number.unknown_bits() & width)
    }

    fn join(a: Variation, b: Variation) -> Variation {
        a.union(b).with_step(a.step.filter(|_| a.step == b.step))
    }

    fn chooser(&self, value: Value) -> Option<OperandId> {
        match self.ssa.origin(value) {
            Origin::Write { statement, .. } => self.function.instruction(statement)?.0.guard,
            Origin::Merge { block, .. } => {
                let cfg = &self.function.cfg;
                let fork = self.function.dominators().immediate(block)?;
                let loops =
                    cfg.predecessors(block).iter().any(|&from| cfg.is_back_edge(from, block));
                self.function.branch_operand(fork).filter(|_| !loops)
            }
            _ => None,
        }
    }

    /// Unless the guard differs between threads, it may hold in all, and the old value is then no evidence.
    fn guarded(
        &self,
        statement: usize,
        new: Variation,
        kept: Variation,
        facts: &Facts<Variation>,
    ) -> Variation {
        let guard = self.function.instruction(statement).and_then(|(it, _)| it.guard);
        let either = Self::join(new, kept);
        match guard.and_then(|guard| self.operand(guard, facts).splits()) {
            Some(_) => either,
            None => new.with_step(either.step),
        }
    }

    /// A flag that is set to different constants differs as the condition that chooses between them does.
    fn chosen(&self, value: Value, fact: Variation, facts: &Facts<Variation>) -> Variation {
        let Some(chooser) = self.chooser(value) else { return fact };
        let choice = self.operand(chooser, facts);
        let step = fact.step.filter(|_| choice.step == Some(0));
        let differing = (choice.splits().is_some() && self.has_constant_sources(value))
            .then(|| self.function.content_of(value).absolute().unknown_bits());
        fact.union(within(choice.spread(), differing.unwrap_or(0))).with_step(step)
    }
}

impl Tracer<'_> {
    /// Combining a value with its butterfly shuffle is a step of a reduction, after which all lanes agree.
    fn is_from_a_butterfly(&self, read: &Access) -> bool {
        let Origin::Write { statement, .. } = self.ssa.origin(self.ssa.read_by(read.operand))
        else {
            return false;
        };
        self.function.instruction(statement).is_some_and(|(_, opcode)| {
            opcode.operation == Operation::Exchange
                && self.function.mnemonic(statement).contains(".bfly")
        })
    }

    fn has_constant_sources(&self, value: Value) -> bool {
        let is_constant = |value| self.function.content_of(value).absolute().constant().is_some();
        match self.ssa.origin(value) {
            Origin::Write { statement, kept: Some(kept) } => {
                self.function.instruction(statement).is_some_and(|(instruction, opcode)| {
                    let constant = || self.number(instruction.operands.get(1)?).constant();
                    opcode.operation == Operation::Move && constant().is_some() && is_constant(kept)
                })
            }
            Origin::Merge { inputs: &[first, second], .. } => {
                is_constant(first) && is_constant(second)
            }
            _ => false,
        }
    }

    fn evaluate(
        &self,
        opcode: &Opcode,
        operands: OperandList,
        position: usize,
        facts: &Facts<Variation>,
    ) -> Option<Variation> {
        let input = |position| Some(self.operand(operands.get(position)?, facts));
        let term = |position| {
            let number = self.number(operands.get(position)?).wrap(opcode.source?.bits.into());
            Some(Term { variation: input(position)?, number })
        };
        let inputs = || operands.iter().skip(1).map(|it| self.operand(it, facts));
        let is_scalar = |operand| !matches!(operand, Operand::Vector(_));
        let scalar = || self.function.body.operands.iter(operands).all(is_scalar);
        Some(match opcode.operation {
            Operation::Move
            | Operation::Convert
            | Operation::ToGeneric(_)
            | Operation::FromGeneric(_)
                if scalar() =>
            {
                input(1)?
            }
            Operation::Negate | Operation::Not => input(1)?.scaled(-1),
            Operation::Add => add(term(1)?, term(2)?),
            Operation::Subtract => subtract(term(1)?, term(2)?),
            Operation::Multiply => multiply(term(1)?, term(2)?).variation,
            Operation::MultiplyAdd => add(multiply(term(1)?, term(2)?), term(3)?),
            Operation::Compare(comparison) => compare(term(1)?, comparison.relation, term(2)?),
            Operation::Select => {
                // Of two values that are not constants, any bit may be the same.
                let constant = |position| self.number(operands.get(position)?).constant();
                let differing =
                    constant(1).zip(constant(2)).map_or(0, |(a, b)| (a ^ b).cast_unsigned());
                let chosen = input(3)?.spread().map(|bits| bits & differing);
                input(1)?.union(input(2)?).union(chosen)
            }
            Operation::Minimum | Operation::Maximum => Self::join(input(1)?, input(2)?),
            Operation::ExtractBits => {
                let length = u32::try_from(term(3)?.number.constant()?).ok()?;
                let shifted =
                    by_constant(Operation::ShiftRight, input(1)?, term(2)?.number.constant()?)?;
                shifted.map(|bits| bits & low_mask(length))
            }
            Operation::And | Operation::Or | Operation::Xor => {
                bitwise(opcode.operation, term(1)?, term(2)?)
            }
            Operation::ShiftLeft
            | Operation::ShiftRight
            | Operation::Divide
            | Operation::Remainder => {
                match term(2)?.number.constant() {
                    Some(amount) => by_constant(opcode.operation, input(1)?, amount)?,
                    // An unknown divisor may well be the size of a warp.
                    None if matches!(
                        opcode.operation,
                        Operation::ShiftRight | Operation::Divide
                    ) =>
                    {
                        input(1)?.map(|_| 0).union(input(2)?.spread())
                    }
                    None => input(1)?.union(input(2)?.spread()),
                }
            }
            // The entries of a table that has one for each warp are often equal.
            Operation::Load if input(1)?.splits() != Some(ThreadScope::Warp) => {
                input(1)?.map(|_| 0)
            }
            Operation::Atomic => Variation::PER_THREAD,
            Operation::Elect => {
                let results = self.function.body.operands.get(operands.get(0)?).children();
                let leader = self.function.body.operands.get(results.get(0)?) != Operand::Sink;
                (position == usize::from(leader)).then_some(Variation::PER_THREAD)?
            }
            Operation::Exchange => input(1)?.exchanged(),
            Operation::Scramble => inputs().reduce(Variation::union)?.map(|_| 0),
            _ => inputs().reduce(Variation::union)?.spread(),
        })
    }

    fn number(&self, operand: OperandId) -> Number {
        self.function.content(operand).absolute()
    }

    fn operand(&self, operand: OperandId, facts: &Facts<Variation>) -> Variation {
        let written = self.function.body.operands.get(operand);
        let inner = written.children().iter().map(|child| self.operand(child, facts));
        match self.function.bindings[operand] {
            _ if matches!(written, Operand::Element(..)) => {
                inner.fold(Variation::UNIFORM, Variation::union).spread()
            }
            Binding::Register(_) => facts[self.ssa.read_by(operand)],
            Binding::Unbound if written.name().is_some() => {
                let shape = self.function.shape;
                Special::named_by(written, self.function.names()).map_or(
                    Variation::UNKNOWN,
                    |special| {
                        within(of_special(special, shape), special.number(shape).unknown_bits())
                    },
                )
            }
            _ => inner.reduce(Variation::union).unwrap_or(Variation::UNIFORM),
        }
    }
}
