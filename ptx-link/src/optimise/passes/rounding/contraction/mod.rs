//! Predicts which products ptxas fuses with which additions, by the rules that its output shows.
//!
//! - A product is fused only if all its uses are additions, and in its own basic block unless one
//!   factor is a constant or a kernel's parameter.
//! - Products with one use go first. Of two such in one addition, the first operand is fused.
//! - Of two others, that with fewer uses is fused, and its rival in no later addition.
//!
//! ptxas 12.9 to 13.5 agree on them for every target, but move code first in ways that no rule covers. So a build has ptxas
//! confirm the [`claims`] of each prediction.

mod claims;
mod motion;

use std::collections::BTreeMap;

use ptx_parser::isa::{Float, Operation, Rounding};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::claims::{Claim, Claims};
use super::blocks::{Blocks, End};
use super::constancy::{Constancy, Known};
use super::loops::{Loop, Loops};
use super::sources::{computed_from, variants};
use super::uses::{Kind, Use, Uses, is_sum};
use super::{SCALES, can_scale, is_quotient, is_unrounded, number};
use crate::optimise::context::Context;
use crate::optimise::ir::{self, Id, Op, Ref, Routine, Term};
use crate::optimise::passes::values::Values;

/// A product as an operand of an addition.
#[derive(Clone, Copy)]
pub(super) struct Fusion {
    pub(super) product: usize,
    pub(super) operand: usize,
    pub(super) is_negated: bool,
}

/// What becomes of a routine's instructions, by their positions.
#[derive(Default)]
pub(super) struct Contraction {
    /// The additions that become an `fma`, and the `mul`s whose factors those need.
    pub(super) fusions: FxHashMap<usize, Fusion>,
    pub(super) fused_products: FxHashSet<usize>,
    /// What is fused in ways that PTX has no instruction for: an approximate quotient and its additions,
    /// or a product that a power of two scales.
    pub(super) left_to_ptxas: FxHashSet<usize>,
    /// For the second instruction of each such pair, a bit for each operand that must stay in view.
    pub(super) in_view: FxHashMap<usize, u8>,
    pub(super) claims: Vec<(Claim, Vec<usize>)>,
    /// Whether every product is of a kind for which ptxas has never been seen to depart from the rules.
    pub(super) is_plain: bool,
}

struct Predictor<'a, 'm> {
    routine: &'a Routine,
    /// Whether ptxas confirms the claims, so that a guess will do.
    is_checked: bool,
    loops: &'a Loops,
    constancy: &'a Constancy,
    values: &'a Values,
    context: &'a Context<'m>,
    blocks: Blocks,
    uses: Uses<'a, 'm>,
    /// The registers that hold a kernel's parameter, which ptxas reads in place.
    parameters: FxHashSet<Id>,
    /// Those that are computed from such parameters and constants alone, which it may do again anywhere.
    of_parameters: Vec<bool>,
    /// The same with special registers, such as the thread's index.
    of_specials: Vec<bool>,
    variants: Vec<bool>,
    /// The positions of the calls.
    calls: Vec<usize>,
    has_ssa: bool,
    /// Whether a merge of values may vanish anywhere in the routine.
    may_lose_merges: bool,
}

impl Contraction {
    /// `None` if some decision depends on more than those rules.
    pub(super) fn predict(
        routine: &Routine,
        is_checked: bool,
        loops: &Loops,
        constancy: &Constancy,
        values: &Values,
        context: &Context,
    ) -> Option<Self> {
        let mut guards = routine.ops().filter_map(Op::predicate);
        let (parameters, variants) = (parameters(routine), variants(routine, loops));
        let predictor = Predictor {
            routine,
            is_checked,
            loops,
            constancy,
            values,
            context,
            blocks: Blocks::new(routine, loops, constancy, &variants),
            uses: Uses::new(routine, constancy, values, context),
            of_parameters: computed_from(routine, &parameters, constancy),
            of_specials: computed_from(routine, &(&parameters | &specials(routine)), constancy),
            parameters,
            variants,
            calls: routine.numbered_ops().filter_map(|(at, op)| op.call().map(|_| at)).collect(),
            has_ssa: routine.locals.iter().any(|(_, it)| it.is_ssa),
            may_lose_merges: guards.any(|it| constancy.of(it) != Known::Never),
        };
        predictor.predict()
    }
}

impl Predictor<'_, '_> {
    fn predict(&self) -> Option<Contraction> {
        let (mut products, mut candidates, mut scaled) =
            (BTreeMap::new(), BTreeMap::new(), Vec::new());
        let mut is_plain = true;
        for (at, op) in self.routine.numbered_ops() {
            // ptxas 13.0 fuses these even where they ask to be rounded.
            if (op.facts.semantics.operation, op.facts.semantics.float)
                == (Operation::Multiply, Some(Float::F32x2))
            {
                return None;
            }
            let Some(register) = op.destination(&self.routine.locals) else { continue };
            if !self.is_product(op) {
                // ptxas may not fold what we take for a constant.
                is_plain &= !(is_unrounded(op) && !is_sum(op) && self.uses.feeds_sum(register, op));
                continue;
            }
            let uses = self.uses.of(at, op, register);
            is_plain &= self.is_plain(at, op, register, &uses);
            match uses[..] {
                [only] if !only.is_negated && self.is_scaling(only.at) => {
                    scaled.push([at, only.at])
                }
                _ if self.uses.feeds_sum(register, op) => {
                    let is_candidate = self.is_candidate(at, op, register, &uses);
                    if is_candidate.or_else(|| self.guess(at, op, &uses))? {
                        candidates.insert(at, uses.clone());
                    }
                    products.insert(at, uses);
                }
                _ => {}
            }
        }
        let fusions = self.choose(&candidates)?;
        let claims = self.claims(&products, &candidates, &fusions)?;
        let mut result = Contraction { claims, is_plain, ..Contraction::default() };
        for (&at, &fusion) in &fusions {
            if !self.routine.code[fusion.product].op().is_some_and(is_quotient) {
                result.fusions.insert(at, fusion);
                result.fused_products.insert(fusion.product);
                continue;
            }
            result.in_view.insert(at, 1 << fusion.operand);
            if result.left_to_ptxas.insert(fusion.product) {
                let is_fused =
                    |it: &Use| fusions.get(&it.at).is_some_and(|it| it.product == fusion.product);
                let uses =
                    Some(&candidates[&fusion.product]).filter(|it| it.iter().all(is_fused))?;
                result.left_to_ptxas.extend(uses.iter().map(|it| it.at));
            }
        }
        for [product, scaling] in scaled {
            let is_taken = |at| {
                result.fused_products.contains(at)
                    || result.left_to_ptxas.contains(at)
                    || result.in_view.contains_key(at)
            };
            if !is_taken(&product) && !is_taken(&scaling) {
                result.left_to_ptxas.insert(product);
                result.in_view.insert(scaling, u8::MAX);
            }
        }
        Some(result)
    }

    fn is_product(&self, op: &Op) -> bool {
        let it = &op.facts.semantics;
        let is_bare_reciprocal = it.flushes
            && it.rounding == Some(Rounding::Approximate)
            && (it.operation == Operation::Reciprocal
                || number(op, 1, self.values, self.context).is_some_and(|it| it.abs() == 1.0));
        let multiplies = match it.operation {
            Operation::Multiply => is_unrounded(op) && !it.saturates,
            _ => is_quotient(op) && it.float == Some(Float::F32) && !is_bare_reciprocal,
        };
        multiplies
            && !self.uses.is_identity(op)
            && self.known(&op.operands[1..]).max() != Some(Known::Always)
    }

    /// Whether a product of single or double precision goes only into a sum beside it, or cannot come near one.
    fn is_plain(&self, at: usize, op: &Op, register: Id, uses: &[Use]) -> bool {
        use Operation::{Divide, Maximum, Minimum, Multiply, Reciprocal, Select};
        let may_vanish = |it: &Use| {
            let operation = self.routine.code[it.at].op().map(|op| op.facts.semantics.operation);
            matches!(operation, Some(Select | Minimum | Maximum | Reciprocal | Divide))
        };
        let it = &op.facts.semantics;
        matches!(it.float, Some(Float::F32 | Float::F64))
            && match uses {
                [sum] if sum.is_addend() => {
                    it.operation == Multiply && self.blocks.are_together(at, sum.at)
                }
                _ => !self.uses.feeds_sum(register, op) && !uses.iter().any(may_vanish),
            }
    }

    fn known(&self, terms: &[Term]) -> impl Iterator<Item = Known> {
        terms.iter().map(|term| self.constancy.of_term(term))
    }

    fn is_scaling(&self, at: usize) -> bool {
        self.routine.code[at].op().is_some_and(|op| {
            let is_scale = |at| {
                number(op, at, self.values, self.context).is_some_and(|it| SCALES.contains(&it))
            };
            can_scale(op) && (is_scale(1) || is_scale(2))
        })
    }

    /// Whether a product that may reach an addition is fused unless a rival is. `None` if unknown.
    fn is_candidate(&self, at: usize, op: &Op, register: Id, uses: &[Use]) -> Option<bool> {
        let is_near = |it: &Use| self.blocks.are_together(at, it.at);
        if !uses.iter().all(Use::is_addend) && self.may_be_copied(at, op, uses) {
            return None;
        }
        let mut sums = FxHashSet::default();
        let is_doubled = uses.iter().any(|it| it.is_addend() && !sums.insert(it.at));
        // A flushing `neg` is itself an addition, and stands for all the uses of its result.
        let is_negated = op.facts.semantics.flushes && uses.iter().any(|it| it.is_negated);
        let is_plain = !is_doubled && uses.iter().all(|it| it.is_addend() && is_near(it));
        if is_negated && uses.len() > 1 && !is_plain {
            return None;
        }
        if is_doubled
            || uses
                .iter()
                .any(|it| it.kind == Kind::Rounded && is_near(it) && self.blocks.stays(it.at))
        {
            return Some(false);
        }
        if !self.has_ssa
            || self.routine.signature().any(|it| it == register)
            || uses.iter().any(|it| it.kind == Kind::Unclear || !self.blocks.stays(it.at))
            || self.known(&op.operands[1..]).max() == Some(Known::Perhaps)
        {
            return None;
        }
        let is_pair = matches!(op.facts.semantics.float, Some(Float::F16x2 | Float::Bf16x2));
        match (uses.iter().all(Use::is_addend), self.constant_factor(op)) {
            (true, _) if uses.iter().all(is_near) => Some(true),
            // Beyond its block, a pair of numbers is fused only at times.
            (true, Known::Always) if is_pair => None,
            // Unrolling makes several of a product, which meet after the loop.
            (true, Known::Always) => {
                let is_within = |it: &Loop| uses.iter().all(|sum| it.span.contains(&sum.at));
                self.loops.around(at).is_none_or(is_within).then_some(true)
            }
            _ if self.may_move(at, op, uses) || self.needs_no_register(op) => None,
            (_, Known::Never)
                if uses.iter().any(|it| it.is_addend() && !is_near(it) && self.is_hoisted(it)) =>
            {
                None
            }
            (_, Known::Never) => (self.blocks.end_after(at) == End::Certain).then_some(false),
            (true, Known::Perhaps) => None,
            (false, _) => {
                (!self.may_lose_merges && self.loops.around(at).is_none()).then_some(false)
            }
        }
    }

    /// The likelier answer where the rules have none, if ptxas is to confirm it.
    fn guess(&self, at: usize, op: &Op, uses: &[Use]) -> Option<bool> {
        // The machine code shows neither a product that is folded, nor where a quotient has gone.
        let may_fold = self.known(&op.operands[1..]).max() == Some(Known::Perhaps);
        let is_lost = is_quotient(op) && uses.iter().any(|it| it.kind == Kind::Unclear);
        let is_free = self.constant_factor(op) == Known::Always;
        let meets = |it: &Use| it.is_addend() && (is_free || self.blocks.are_together(at, it.at));
        // PTX cannot spell a fused quotient.
        let is_fused = !is_quotient(op) && uses.iter().all(meets);
        (self.is_checked && !may_fold && !is_lost).then_some(is_fused)
    }

    /// Whether one factor needs no register.
    fn constant_factor(&self, op: &Op) -> Known {
        let it = &op.facts.semantics;
        let of = |term| self.constant_or_parameter(term);
        match (it.operation, &op.operands[..]) {
            (Operation::Multiply, [_, a, b]) => of(a).min(of(b)),
            // Other divisions scale their dividend first.
            (Operation::Divide, [_, a, b])
                if it.flushes && it.rounding == Some(Rounding::Approximate) =>
            {
                of(a).min(self.constancy.of_term(b))
            }
            (Operation::Divide, [_, _, b]) => self.constancy.of_term(b),
            _ => Known::Never,
        }
    }

    fn constant_or_parameter(&self, term: &Term) -> Known {
        match term.local() {
            Some(id) if self.parameters.contains(&id) => Known::Always,
            Some(id) if self.of_parameters[id.index()] => Known::Perhaps,
            _ => self.constancy.of_term(term),
        }
    }

    /// Settles the additions that have two candidates.
    fn choose(&self, candidates: &BTreeMap<usize, Vec<Use>>) -> Option<BTreeMap<usize, Fusion>> {
        let mut sums = BTreeMap::<usize, Vec<Fusion>>::new();
        for (&product, uses) in candidates {
            for &Use { at, kind, is_negated } in uses {
                let Kind::Addend(operand) = kind else { continue };
                sums.entry(at).or_default().push(Fusion { product, operand, is_negated });
            }
        }
        let count = |it: &Fusion| candidates[&it.product].len();
        let (mut fusions, mut losers) = (BTreeMap::new(), FxHashSet::default());
        for most_uses in [1, usize::MAX] {
            for (&at, rivals) in &mut sums {
                // Unrolling multiplies the uses of a product that is made before the loop.
                let is_outside = |it: &Fusion| {
                    self.loops.around(at).is_some_and(|around| !around.span.contains(&it.product))
                };
                if rivals.len() > 1 && rivals.iter().any(is_outside) {
                    return None;
                }
                // With 16-bit numbers, a product that has lost one addition may yet be fused with another.
                let is_narrow = |it: &Fusion| {
                    let float =
                        self.routine.code[it.product].op().and_then(|op| op.facts.semantics.float);
                    !matches!(float, Some(Float::F32 | Float::F64))
                };
                // So may one that has lost to a quotient.
                let divides =
                    |it: &Fusion| self.routine.code[it.product].op().is_some_and(is_quotient);
                let is_open = |it: &Fusion| is_narrow(it) || rivals.iter().any(divides);
                if rivals.len() > 1 && rivals.iter().any(|it| count(it) > 1 && is_open(it)) {
                    return None;
                }
                rivals.retain(|it| !losers.contains(&it.product));
                rivals.sort_by_key(|it| (count(it), it.operand));
                if rivals.first().is_some_and(|it| count(it) <= most_uses) {
                    let mut rivals = rivals.drain(..);
                    fusions.extend(rivals.next().map(|it| (at, it)));
                    losers.extend(rivals.map(|it| it.product));
                }
            }
        }
        Some(fusions)
    }
}

/// The registers that hold a special register, or an address.
fn specials(routine: &Routine) -> FxHashSet<Id> {
    let moves = routine.ops().filter(|op| {
        op.facts.semantics.operation == Operation::Move
            && matches!(
                op.operands.get(1),
                Some(Term::Name(Ref::Global(_)) | Term::Viewed(Ref::Global(_), _))
            )
    });
    moves
        .filter_map(|op| op.destination(&routine.locals))
        .filter(|&id| routine.locals[id].is_ssa)
        .collect()
}

fn parameters(routine: &Routine) -> FxHashSet<Id> {
    let mut parameters = FxHashSet::default();
    for op in routine.ops().filter(|_| routine.is_kernel) {
        let source = match (op.facts.operation, op.address()) {
            (Operation::Load, Some((Ref::Local(base), _))) => Some(base),
            (Operation::Move, _) => op.operands.get(1).and_then(Term::local),
            _ => None,
        };
        let is_formal = |id: Id| op.facts.is_param() && routine.locals[id].kind == ir::Kind::Formal;
        if source.is_some_and(|id| is_formal(id) || parameters.contains(&id)) {
            op.each_written(&mut |id| parameters.extend(routine.locals[id].is_ssa.then_some(id)));
        }
    }
    parameters
}
