//! What is known to be true where a statement runs.

use super::FunctionFacts;
use super::opcode::{Comparison, Integer, Operation, Relation};
use crate::ast::{Constant, Operand, OperandId};
use crate::flow::{Block, Origin, Ssa, Value};
use crate::scope::Binding;

/// A question with the same answer wherever it is asked, however its predicate is computed or copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Test {
    Predicate(Value),
    Compare(Relation, Integer, [Term; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Value(Value),
    Constant(Constant),
}

/// A test and its answer.
pub(super) type Condition = (Test, bool);

/// How many dominators, and how many instructions behind one predicate, are looked at.
const REACH: usize = 24;

/// A guard, and the truth of its predicate on some path.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub(super) predicate: OperandId,
    truth: bool,
}

impl FunctionFacts<'_> {
    /// Whether constants show that a statement never runs, as in code that was not optimised.
    pub(crate) fn never_runs(&self, statement: usize) -> bool {
        self.outcomes_before(statement).any(|outcome| self.is_impossible(outcome))
    }

    /// Whether a statement runs only after what may be a test of a length that is known only at run time.
    ///
    /// For a constant index, compilers compare the length with a constant.
    pub(crate) fn is_behind_length_test(&self, statement: usize, is_index_constant: bool) -> bool {
        self.outcomes_before(statement).any(|outcome| {
            let Some((_, operands)) = self.comparison_behind(outcome.predicate) else {
                return true;
            };
            let is_run_time = |&it: &OperandId| {
                self.content(it).absolute().constant().is_none() && self.by_thread(it).is_none()
            };
            let has_constant =
                operands.iter().any(|&it| self.content(it).absolute().constant().is_some());
            operands.iter().any(is_run_time) && (has_constant || !is_index_constant)
        })
    }

    /// The integer comparison that gives a predicate.
    pub(super) fn comparison_behind(
        &self,
        predicate: OperandId,
    ) -> Option<(Relation, [OperandId; 2])> {
        let ssa = self.ssa()?;
        let Origin::Write { statement, kept: None } = ssa.origin(ssa.read_by(predicate)) else {
            return None;
        };
        let (instruction, opcode) = self.instruction(statement)?;
        let Operation::Compare(comparison) = opcode.operation else { return None };
        Some((comparison.relation, [instruction.operands.get(1)?, instruction.operands.get(2)?]))
    }

    pub(super) fn is_impossible(&self, outcome: Outcome) -> bool {
        let content = self.ssa().map(|ssa| self.content_of(ssa.read_by(outcome.predicate)));
        content.and_then(|it| it.absolute().constant()).is_some_and(|it| (it != 0) != outcome.truth)
    }

    /// The outcome of a statement's guard where the statement runs, or where it does not.
    pub(super) fn guard_outcome(&self, statement: usize, runs: bool) -> Option<Outcome> {
        let negated = self.effects.guard(statement)?.negated;
        Some(Outcome { predicate: self.instruction(statement)?.0.guard?, truth: runs != negated })
    }

    /// What it takes to go from one block to another.
    pub(super) fn edge_outcome(&self, from: Block, to: Block) -> Option<Outcome> {
        let &[taken, _] = self.cfg.successors(from) else { return None };
        self.guard_outcome(self.cfg.statements(from).last()?, to == taken)
    }

    /// The outcomes that every path to a statement has, nearest first, its own guard's included.
    pub(super) fn outcomes_before(&self, statement: usize) -> impl Iterator<Item = Outcome> {
        let first = Some(self.cfg.block_of(statement));
        let blocks = std::iter::successors(first, |&block| self.dominators().immediate(block));
        let edges = blocks.take(REACH).filter_map(|block| {
            let before = Some(self.cfg.predecessors(block)).filter(|it| it.len() <= REACH)?;
            let mut ways_in = before.iter().filter(|&&from| !self.cfg.is_back_edge(from, block));
            let from = *ways_in.next()?;
            self.edge_outcome(from, block).filter(|_| ways_in.next().is_none())
        });
        self.guard_outcome(statement, true).into_iter().chain(edges)
    }

    /// Everything that follows from an outcome.
    pub(super) fn conditions(&self, ssa: &Ssa, outcome: Outcome) -> Vec<Condition> {
        let mut predicates = vec![(ssa.read_by(outcome.predicate), outcome.truth)];
        let mut conditions = Vec::new();
        while let Some((value, truth)) = predicates.pop().filter(|_| conditions.len() < REACH) {
            conditions.push((Test::Predicate(value), truth));
            let Origin::Write { statement, kept: None } = ssa.origin(value) else { continue };
            let Some((instruction, opcode)) = self.instruction(statement) else { continue };
            let inputs =
                instruction.operands.iter().skip(1).filter_map(|id| match self.term(ssa, id)? {
                    Term::Value(input) => Some(input),
                    Term::Constant(_) => None,
                });
            match (opcode.operation, truth) {
                (Operation::Move, _) | (Operation::And, true) | (Operation::Or, false) => {
                    predicates.extend(inputs.map(|input| (input, truth)));
                }
                (Operation::Not, _) => predicates.extend(inputs.map(|input| (input, !truth))),
                (Operation::Compare(comparison), _) => {
                    // The second result of `setp` is the opposite of the first.
                    let first = Ssa::written_by(&self.effects, statement).next() == Some(value);
                    conditions.extend(self.comparison(ssa, statement, comparison, truth == first));
                }
                _ => {}
            }
        }
        conditions
    }

    fn comparison(
        &self,
        ssa: &Ssa,
        statement: usize,
        comparison: Comparison,
        truth: bool,
    ) -> Option<Condition> {
        let (instruction, opcode) = self.instruction(statement)?;
        let term = |position| self.term(ssa, instruction.operands.get(position)?);
        let (a, b, ty) = (term(1)?, term(2)?, opcode.source?);
        let test = match comparison.relation {
            Relation::Greater => Test::Compare(Relation::Less, ty, [b, a]),
            Relation::Less => Test::Compare(Relation::Less, ty, [a, b]),
            Relation::Equal => {
                Test::Compare(Relation::Equal, Integer { signed: false, ..ty }, [a, b])
            }
        };
        Some((test, truth != comparison.negated))
    }

    fn term(&self, ssa: &Ssa, operand: OperandId) -> Option<Term> {
        match (self.body.operands.get(operand), self.bindings[operand]) {
            (Operand::Name(_), Binding::Register(_)) => Some(Term::Value(ssa.read_by(operand))),
            (Operand::Constant(constant), _) => Some(Term::Constant(constant)),
            _ => None,
        }
    }
}
