//! Where ptxas may move or copy a product or a sum before it fuses, mostly to save registers. The two can then meet
//! in one block, or the copy can have the sum as its only use.

use ptx_parser::isa::Operation;

use super::{Kind, Known, Predictor, Use};
use crate::optimise::ir::{Op, Term};

impl Predictor<'_, '_> {
    /// Whether an addition may get a copy of a product for itself.
    pub(super) fn may_be_copied(&self, at: usize, product: &Op, uses: &[Use]) -> bool {
        let mut factors = product.operands[1..].iter().filter_map(Term::local);
        let has_parameter = factors.any(|id| self.of_parameters[id.index()]);
        let is_computed_with =
            |it: &Use| self.routine.code[it.at].op().is_some_and(|op| op.facts.is_pure);
        let is_free =
            has_parameter || self.needs_no_register(product) && uses.iter().all(is_computed_with);
        let gets_copy = |it: &Use| {
            is_free && it.is_addend() || self.may_be_recomputed(it) || self.may_follow(product, it)
        };
        uses.iter().any(gets_copy) || self.may_sink(at, product, uses)
    }

    /// Whether a product can be computed anywhere, from parameters, special registers and constants.
    pub(super) fn needs_no_register(&self, product: &Op) -> bool {
        product.operands[1..].iter().all(|it| {
            self.constancy.of_term(it) == Known::Always
                || it.local().is_some_and(|id| self.of_specials[id.index()])
        })
    }

    /// Whether a product may go onto the paths that need it, as it does if that takes no further register.
    pub(super) fn may_move(&self, at: usize, product: &Op, uses: &[Use]) -> bool {
        let is_elsewhere = |it: &Use| it.kind == Kind::Merge || self.blocks.may_skip(at, it.at);
        let takes_one_register = product.has_equal_operands()
            || product.operands[1..].iter().any(|it| self.is_at_hand(it, at));
        takes_one_register && uses.iter().any(Use::is_addend) && uses.iter().any(is_elsewhere)
    }

    /// Whether an addition may be computed after a call, with a copy of its product, to save a register.
    fn may_be_recomputed(&self, sum: &Use) -> bool {
        let (Kind::Addend(operand), Some(op)) = (sum.kind, self.routine.code[sum.at].op()) else {
            return false;
        };
        let next_call = self.calls.get(self.calls.partition_point(|&at| at < sum.at));
        let Some((result, &call)) = op.destination(&self.routine.locals).zip(next_call) else {
            return false;
        };
        self.constant_or_parameter(&op.operands[3 - operand]) == Known::Always
            && self.uses.of(sum.at, op, result).iter().all(|it| it.at > call)
    }

    /// Whether an addition that only later blocks need may be computed there, with a copy of its product, in no
    /// more registers than its result takes.
    fn may_follow(&self, product: &Op, sum: &Use) -> bool {
        let (Kind::Addend(_), Some(op)) = (sum.kind, self.routine.code[sum.at].op()) else {
            return false;
        };
        let is_later = |at| self.blocks.number(at) > self.blocks.number(sum.at);
        let is_free = self.constant_factor(product) == Known::Always
            || product.operands[1..].iter().any(|it| self.is_at_hand(it, sum.at));
        is_free
            && op.destination(&self.routine.locals).is_some_and(|result| {
                self.uses.of(sum.at, op, result).iter().all(|it| is_later(it.at))
            })
    }

    /// Whether an operand is constant, or is read in a later block than this position's.
    fn is_at_hand(&self, term: &Term, at: usize) -> bool {
        let last_read = term.local().and_then(|id| self.uses.last_read(id));
        self.constancy.of_term(term) == Known::Always
            || last_read.is_some_and(|it| self.blocks.number(it) > self.blocks.number(at))
    }

    /// Whether a product with a constant may move to a later block with all that uses it, and be copied for an addition there.
    fn may_sink(&self, at: usize, product: &Op, uses: &[Use]) -> bool {
        let can_wait = |it: &Use| {
            let op = self.routine.code[it.at].op().filter(|op| op.facts.is_pure);
            op.is_some_and(|op| !matches!(op.facts.semantics.operation, Operation::Compare(_)))
        };
        let (early, late): (Vec<&Use>, Vec<_>) =
            uses.iter().partition(|it| self.blocks.are_together(at, it.at));
        self.constant_factor(product) == Known::Always
            && late.iter().any(|it| it.is_addend())
            && !early.is_empty()
            && early.into_iter().all(can_wait)
    }

    /// Whether an addition may move out of its loop, and so to its product.
    pub(super) fn is_hoisted(&self, sum: &Use) -> bool {
        self.loops.hoists_from(sum.at) && !self.variants[sum.at]
    }
}
