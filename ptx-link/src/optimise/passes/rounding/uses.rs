//! Where a product goes.

use ptx_parser::isa::{Float, Operation};
use rustc_hash::FxHashSet;

use super::constancy::{Constancy, Known};
use super::{is_unrounded, number};
use crate::optimise::context::Context;
use crate::optimise::ir::{Id, Op, Routine};
use crate::optimise::passes::op_index::OpIndex;
use crate::optimise::passes::values::Values;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// This operand of an addition that could be fused with it.
    Addend(usize),
    /// An instruction that needs it rounded.
    Rounded,
    /// A register that holds other values on other paths.
    Merge,
    /// A way to an addition that ptxas may or may not see through.
    Unclear,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub(super) at: usize,
    pub(super) kind: Kind,
    pub(super) is_negated: bool,
}

impl Use {
    pub(super) fn is_addend(&self) -> bool {
        matches!(self.kind, Kind::Addend(_))
    }
}

pub(super) struct Uses<'a, 'm> {
    routine: &'a Routine,
    constancy: &'a Constancy,
    values: &'a Values,
    context: &'a Context<'m>,
    readers: OpIndex,
    /// The registers whose value may reach an addition of some format unchanged. `None` is the stack.
    feeds_sum: FxHashSet<(Option<Id>, Option<Float>)>,
}

impl<'a, 'm> Uses<'a, 'm> {
    pub(super) fn new(
        routine: &'a Routine,
        constancy: &'a Constancy,
        values: &'a Values,
        context: &'a Context<'m>,
    ) -> Self {
        let readers = OpIndex::new(routine, |op, mut visit| op.each_read(&mut visit));
        let writers = OpIndex::new(routine, |op, mut visit| op.each_written(&mut visit));
        let feeds_sum = FxHashSet::default();
        let mut this = Self { routine, constancy, values, context, readers, feeds_sum };
        let mut pending = Vec::new();
        let follow = |op: &Op, float, pending: &mut Vec<_>| {
            op.each_read(&mut |id| pending.push((id, float)))
        };
        for op in routine.ops().filter(|op| is_sum(op)) {
            follow(op, op.facts.semantics.float, &mut pending);
        }
        while let Some((id, float)) = pending.pop() {
            if !this.feeds_sum.insert((Some(id), float)) {
                continue;
            }
            for (at, op) in writers.of(id).filter_map(|at| Some((at, routine.code[at].op()?))) {
                if this.may_copy(op) {
                    follow(op, float, &mut pending);
                } else if constancy.promotable.contains(&at) && this.feeds_sum.insert((None, float))
                {
                    let accesses =
                        constancy.promotable.iter().filter_map(|&at| routine.code[at].op());
                    accesses.for_each(|op| follow(op, float, &mut pending));
                }
            }
        }
        this
    }

    /// Whether what a register holds may reach an addition in the format of `product`.
    pub(super) fn feeds_sum(&self, id: Id, product: &Op) -> bool {
        self.feeds_sum.contains(&(Some(id), product.facts.semantics.float))
    }

    pub(super) fn last_read(&self, id: Id) -> Option<usize> {
        self.readers.of(id).next()
    }

    /// Whether `op` multiplies or divides by one, which ptxas leaves out.
    pub(super) fn is_identity(&self, op: &Op) -> bool {
        let is_one =
            |at| number(op, at, self.values, self.context).is_some_and(|it| it.abs() == 1.0);
        match op.facts.semantics.operation {
            Operation::Multiply => is_unrounded(op) && (is_one(1) || is_one(2)),
            Operation::Divide => op.facts.semantics.is_approximate() && is_one(2),
            _ => false,
        }
    }

    /// The uses of the product that the instruction at `at` writes to `register`, seen through copies.
    pub(super) fn of(&self, at: usize, product: &Op, register: Id) -> Vec<Use> {
        if !self.routine.locals[register].is_ssa {
            return vec![Use { at, kind: Kind::Merge, is_negated: false }];
        }
        let (mut uses, mut pending) = (Vec::new(), vec![(register, 0)]);
        while let Some((id, negations)) = pending.pop() {
            for (at, op) in
                self.readers.of(id).filter_map(|at| Some((at, self.routine.code[at].op()?)))
            {
                let kind = match self.copy(op, product) {
                    Some((to, negates)) if self.routine.locals[to].is_ssa => {
                        pending.push((to, negations + u32::from(negates)));
                        continue;
                    }
                    Some(_) => Kind::Merge,
                    None => self.kind(at, op, id, product),
                };
                // ptxas takes a flushing `neg` for an addition, which it may fuse, unless it stands alone.
                let subtracts = op.facts.semantics.operation == Operation::Subtract;
                let signs = negations + u32::from(subtracts && kind == Kind::Addend(2));
                let kind = match kind {
                    Kind::Addend(_) if product.facts.semantics.flushes && signs > 1 => {
                        Kind::Unclear
                    }
                    kind => kind,
                };
                uses.push(Use { at, kind, is_negated: negations % 2 == 1 });
            }
        }
        uses
    }

    /// The register that a plain copy writes, and whether it changes the sign.
    fn copy(&self, op: &Op, product: &Op) -> Option<(Id, bool)> {
        let (it, product) = (&op.facts.semantics, &product.facts.semantics);
        let negates = it.operation == Operation::Negate
            && it.float == product.float
            && matches!(it.float, Some(Float::F32 | Float::F64))
            && (product.flushes || !it.flushes);
        let is_copy = (negates || op.facts.operation == Operation::Move)
            && op.operands.get(1)?.local().is_some();
        Some((op.destination(&self.routine.locals).filter(|_| is_copy)?, negates))
    }

    fn kind(&self, at: usize, op: &Op, id: Id, product: &Op) -> Kind {
        let format = |op: &Op| (op.facts.semantics.float, op.facts.semantics.flushes);
        let mut leads_on = self.constancy.promotable.contains(&at)
            && self.feeds_sum.contains(&(None, product.facts.semantics.float));
        let is_square = product.has_equal_operands();
        if self.may_copy(op) && (is_square || op.facts.semantics.operation != Operation::Absolute) {
            op.each_written(&mut |id| leads_on |= self.feeds_sum(id, product));
        }
        match op.operands.iter().skip(1).position(|term| term.local() == Some(id)) {
            Some(index) if is_sum(op) && format(op) == format(product) => Kind::Addend(index + 1),
            _ if leads_on => Kind::Unclear,
            _ => Kind::Rounded,
        }
    }

    /// Whether ptxas may find that `op` only passes on an operand, or a part of one.
    fn may_copy(&self, op: &Op) -> bool {
        let it = &op.facts.semantics;
        match (it.operation, &op.operands[..]) {
            (Operation::Move | Operation::Negate | Operation::Absolute, _) => true,
            (Operation::Minimum | Operation::Maximum, [_, a, b]) => a == b,
            (Operation::Select, [_, a, b, test]) => {
                a == b || self.constancy.of_term(test) != Known::Never
            }
            (Operation::Convert, _) => {
                it.rounding.is_none()
                    && !it.saturates
                    && (it.first_type == it.last_type || it.float.is_none())
            }
            (Operation::Multiply, _) if is_unrounded(op) => {
                (1..=2).any(|at| self.may_be_one(op, at))
            }
            (Operation::Divide, _) if it.is_approximate() => self.may_be_one(op, 2),
            _ => false,
        }
    }

    /// ptxas works out more constants than we do.
    fn may_be_one(&self, op: &Op, operand: usize) -> bool {
        match number(op, operand, self.values, self.context) {
            Some(number) => number.abs() == 1.0,
            None => op
                .operands
                .get(operand)
                .is_some_and(|it| self.constancy.of_term(it) == Known::Always),
        }
    }
}

pub(super) fn is_sum(op: &Op) -> bool {
    is_unrounded(op) && op.facts.semantics.operation != Operation::Multiply
}
