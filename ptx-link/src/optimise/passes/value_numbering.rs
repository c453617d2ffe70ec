//! Value numbering: reuses a value that straight-line code has already computed.
//!
//! Two inlined calls often repeat work. ptxas finds that within a basic block, but it first expands
//! each square root and division into blocks of their own.

use ptx_parser::ast::{Constant, Symbol, Type};
use ptx_parser::isa::{Comparison, Operation, Relation};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::optimise::context::Context;
use crate::optimise::ir::{Emitter, Id, Kind, Locals, Node, Op, Ref, Routine, Term};

/// Stands for one value. Registers with the same number hold the same bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Number(u32);

#[derive(PartialEq, Eq, Hash)]
enum Input {
    Register(Number),
    Constant(Constant),
}

#[derive(PartialEq, Eq, Hash)]
struct Expression {
    mnemonic: Symbol,
    result_bits: u32,
    inputs: Vec<Input>,
}

#[derive(Default)]
struct Table {
    count: u32,
    registers: FxHashMap<Id, Number>,
    /// Each expression's value, and the register that last received it.
    expressions: FxHashMap<Expression, (Number, Id)>,
    /// The 32-bit values that are one of two constants, neither of them negative.
    non_negative: FxHashSet<Number>,
    /// What each result of a `not` is the complement of.
    complements: FxHashMap<Number, Number>,
    /// The wrapping sum of two values, in either order, and the register that received it.
    sums: FxHashMap<[Number; 2], (Number, Id)>,
}

pub(super) fn reuse_values(routine: &mut Routine, context: &mut Context) {
    let is_used = routine.used();
    // Nothing is known after a label. Nor is anything kept across a call, where it might spill.
    let is_boundary = |node: &Node| match node {
        Node::Label(label) => is_used[label.index()],
        Node::Op(op) => op.facts.operation == Operation::Call || !op.facts.is_known,
        _ => false,
    };
    let mut stretches = 0;
    let stretch_of = Vec::from_iter(routine.code.iter().map(|node| {
        stretches += u32::from(is_boundary(node));
        stretches
    }));
    let (mut stretch, mut table) = (0, Table::default());
    Emitter::rewrite(routine, context, |emitter, at, mut op| {
        if std::mem::replace(&mut stretch, stretch_of[at]) != stretch_of[at] {
            table = Table::default();
        }
        // ptxas spends an instruction on the sign of a callee's 0 or 1.
        if table.extends_a_clear_sign(&op) {
            (op.mnemonic, op.facts) = emitter.context.mnemonic("cvt.u64.u32");
        }
        table.test_overflow_by_sum(&mut op);
        match table.record(&op, emitter.locals) {
            Some((to, from)) => {
                emitter.copy(None, emitter.locals[to].ty.bits(), to.into(), from.into())
            }
            None => emitter.keep(op),
        }
    });
}

impl Expression {
    fn starts_with_two_small_integers(&self) -> bool {
        let is_small = |input: &Input| matches!(input, Input::Constant(it) if matches!(it.integer(), Some(0..0x8000_0000)));
        self.result_bits == 32
            && matches!(&self.inputs[..], [a, b, _] if is_small(a) && is_small(b))
    }
}

impl Table {
    fn extends_a_clear_sign(&self, op: &Op) -> bool {
        let [_, Term::Name(Ref::Local(from))] = &op.operands[..] else { return false };
        let it = &op.facts.semantics;
        (op.facts.operation, it.first_type, it.last_type)
            == (Operation::Convert, Some(Type::S64), Some(Type::S32))
            && self.registers.get(from).is_some_and(|number| self.non_negative.contains(number))
    }

    /// Turns the unsigned `a > ~b` into `a > a + b`, if that sum is at hand. Both say that it wraps. Compilers
    /// prefer the first, for which ptxas spends an instruction on each word.
    fn test_overflow_by_sum(&self, op: &mut Op) -> Option<()> {
        let (greater, less) = match op.facts.operation {
            Operation::Compare(Comparison { relation: Relation::Greater, .. }) => (1, 2),
            Operation::Compare(Comparison { relation: Relation::Less, .. }) => (2, 1),
            _ => return None,
        };
        op.facts.semantics.last_type.filter(|ty| !ty.is_signed())?;
        let number = |at: usize| self.registers.get(&op.operands.get(at)?.local()?);
        let addends = [*number(greater)?, *self.complements.get(number(less)?)?];
        let &(sum, holder) = self.sums.get(&addends)?;
        (self.registers.get(&holder) == Some(&sum)).then(|| op.operands[less] = holder.into())
    }

    /// Notes what `op` does. If a register has its result already, returns the copy to make instead.
    fn record(&mut self, op: &Op, locals: &Locals) -> Option<(Id, Id)> {
        let Some((to, expression)) = self.expression(op, locals) else {
            op.each_written(&mut |id| _ = self.registers.remove(&id));
            return None;
        };
        if let (Operation::Move, &[Input::Register(number)]) =
            (op.facts.operation, &expression.inputs[..])
        {
            self.registers.insert(to, number);
            return None;
        }
        let fresh = self.fresh();
        if op.facts.operation == Operation::Select && expression.starts_with_two_small_integers() {
            self.non_negative.insert(fresh);
        }
        let operands = match expression.inputs[..] {
            [Input::Register(a)] => Some([a, a]),
            [Input::Register(a), Input::Register(b)] => Some([a, b]),
            _ => None,
        };
        let (number, holder) = self.expressions.entry(expression).or_insert((fresh, to));
        let is_held = self.registers.get(holder) == Some(number);
        if !is_held {
            *holder = to;
        }
        self.registers.insert(to, *number);
        match (op.facts.operation, operands) {
            (Operation::Not, Some([a, _])) => _ = self.complements.insert(*number, a),
            (Operation::Add, Some([a, b])) => {
                self.sums.extend([[a, b], [b, a]].map(|it| (it, (*number, to))))
            }
            _ => {}
        }
        (is_held && op.facts.operation != Operation::Move).then_some((to, *holder))
    }

    fn expression(&mut self, op: &Op, locals: &Locals) -> Option<(Id, Expression)> {
        // How often its result is used decides what ptxas fuses an instruction with.
        let is_reusable = op.facts.is_pure && op.guard.is_none() && !op.is_contractible;
        let to = op.destination(locals).filter(|_| is_reusable)?;
        let input = |term: &Term| match *term {
            Term::Constant(constant) => Some(Input::Constant(constant)),
            Term::Name(Ref::Local(id)) if locals[id].kind == Kind::Register => {
                let fresh = self.fresh();
                Some(Input::Register(*self.registers.entry(id).or_insert(fresh)))
            }
            _ => None,
        };
        let inputs = op.operands[1..].iter().map(input).collect::<Option<_>>()?;
        Some((to, Expression { mnemonic: op.mnemonic, result_bits: locals[to].ty.bits(), inputs }))
    }

    fn fresh(&mut self) -> Number {
        self.count += 1;
        Number(self.count)
    }
}
