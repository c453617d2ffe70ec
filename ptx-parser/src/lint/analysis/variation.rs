//! How a value differs between threads, and what arithmetic does to that.

use super::Number;
use super::number::low_mask;
use super::opcode::{Operation, Relation};
use super::special::{BLOCK_THREADS, BlockShape, Special, WARP_THREADS};

/// A set of threads that may have to act together, from the smallest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ThreadScope {
    Warp,
    Warpgroup,
    Block,
}

impl ThreadScope {
    const ALL: [Self; 3] = [Self::Warp, Self::Warpgroup, Self::Block];

    pub(super) fn threads(self) -> u64 {
        [WARP_THREADS, 4 * WARP_THREADS, BLOCK_THREADS][self as usize]
    }

    pub(crate) fn name(self) -> &'static str {
        ["warp", "warpgroup", "block"][self as usize]
    }
}

/// How one value differs between threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variation {
    /// For each [`ThreadScope`], the bits that differ within it.
    bits: [u64; 3],
    /// Whether it is made from the thread's index, even if no bit is certain to differ.
    pub(crate) is_from_index: bool,
    /// By how much it grows from one `%tid.x` to the next, if that is constant.
    pub(crate) step: Option<i32>,
}

impl Variation {
    pub(super) const UNKNOWN: Self = Self { bits: [0; 3], is_from_index: false, step: None };
    pub(super) const UNIFORM: Self = Self { bits: [0; 3], is_from_index: false, step: Some(0) };
    pub(super) const PER_THREAD: Self =
        Self { bits: [u64::MAX; 3], is_from_index: true, step: None };

    /// The smallest scope within which it differs.
    pub(crate) fn splits(self) -> Option<ThreadScope> {
        ThreadScope::ALL.into_iter().find(|&scope| self.bits[scope as usize] != 0)
    }

    pub(super) fn with_step(self, step: Option<i32>) -> Self {
        Self { step, ..self }
    }

    /// Transforms the bits. Only a uniform value keeps its step.
    pub(super) fn map(self, transform: impl Fn(u64) -> u64) -> Self {
        Self { bits: self.bits.map(transform), step: self.step.filter(|&step| step == 0), ..self }
    }

    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let bits = [0, 1, 2].map(|scope| combine(self.bits[scope], other.bits[scope]));
        let is_from_index = self.is_from_index || other.is_from_index;
        Self {
            bits,
            is_from_index,
            step: self.step.filter(|&step| step == 0 && other.step == Some(0)),
        }
    }

    pub(super) fn union(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }

    /// For what a lane takes from other lanes: it may be the same in the whole warp.
    pub(super) fn exchanged(self) -> Self {
        Self { step: None, ..self.map(|bits| bits & !self.bits[ThreadScope::Warp as usize]) }
    }

    /// For a result in which any bit may depend on any bit of this.
    pub(super) fn spread(self) -> Self {
        self.map(|bits| if bits == 0 { 0 } else { u64::MAX })
    }

    /// Where a sum with `term` differs. A term that is not known is taken not to carry.
    fn carried(self, term: Number) -> Self {
        let Some(from) = term.lowest_set_bit() else { return self };
        Self { step: self.step, ..self.map(|bits| bits | upwards(bits & !low_mask(from))) }
    }

    pub(super) fn scaled(self, factor: i64) -> Self {
        let shift = factor.trailing_zeros();
        let step = self.step.and_then(|step| step.checked_mul(factor.try_into().ok()?));
        let product = match factor.unsigned_abs() {
            0 => Self::UNIFORM,
            size if size.is_power_of_two() => self.map(|bits| bits << shift),
            // A large odd factor is a division in disguise.
            size if size >> shift > 1 << 15 => self.map(|_| 0),
            _ => self.map(|bits| upwards(bits << shift)),
        };
        Self { step, ..product }
    }
}

/// The lowest of the bits, and all above it.
fn upwards(bits: u64) -> u64 {
    bits | bits.wrapping_neg()
}

/// An operand of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub(super) variation: Variation,
    pub(super) number: Number,
}

/// Keeps only the bits that can differ at all.
pub(super) fn within(variation: Variation, possible: u64) -> Variation {
    let step = if possible == 0 { Some(0) } else { variation.step };
    Variation { step, ..variation.map(|bits| bits & possible) }
}

pub(super) fn of_special(special: Special, shape: BlockShape) -> Variation {
    match special {
        Special::Thread(axis) => {
            // Without `.reqntid`, a row is taken to hold whole warpgroups.
            let row = ThreadScope::Warpgroup.threads();
            let unknown = if axis == 0 { 1 } else { row };
            let run = shape.required.map_or(unknown, |shape| shape[..axis.into()].iter().product());
            let bits = ThreadScope::ALL.map(|scope| match scope.threads() {
                threads if run.is_multiple_of(threads) => 0,
                threads => (threads.div_ceil(run).next_power_of_two() - 1).max(1),
            });
            let step = if axis == 0 { Some(1) } else { (bits[0] == 0).then_some(0) };
            Variation { bits, is_from_index: true, step }
        }
        Special::Lane => {
            Variation { bits: [WARP_THREADS - 1; 3], is_from_index: true, step: Some(1) }
        }
        Special::LaneMask => Variation::PER_THREAD,
        Special::Warp => {
            Variation { bits: [0, 3, WARP_THREADS - 1], is_from_index: true, step: Some(0) }
        }
        Special::Threads(_) | Special::Block | Special::WarpSize => Variation::UNIFORM,
    }
}

fn summed_steps(a: Variation, b: Variation) -> Option<i32> {
    a.step?.checked_add(b.step?)
}

pub(super) fn add(a: Term, b: Term) -> Variation {
    let (x, y) = (a.variation.carried(b.number), b.variation.carried(a.number));
    let step = summed_steps(x, y);
    let cancels = step == Some(0) && x.step != Some(0);
    Variation { step, ..if cancels { left_over(x, y) } else { x.union(y) } }
}

/// Bits that differ in both may cancel.
pub(super) fn subtract(a: Term, b: Term) -> Variation {
    let (x, y) = (a.variation.carried(b.number), b.variation);
    let step = x.step.zip(y.step).and_then(|(x, y)| x.checked_sub(y));
    let cancels = step == Some(0) && x.step != Some(0);
    Variation { step, ..if cancels { left_over(x, y) } else { x.zip(y, |x, y| x ^ y) } }
}

/// Where the difference of two values with one step differs. `%tid.x - %laneid` leaves the warp's part of the
/// index, but what two whole indices leave may be no more than a carry.
fn left_over(x: Variation, y: Variation) -> Variation {
    let is_lane =
        |it: Variation| it.bits[ThreadScope::Warp as usize] == it.bits[ThreadScope::Block as usize];
    x.zip(y, |a, b| if is_lane(x) || is_lane(y) { a ^ b } else { 0 })
}

pub(super) fn multiply(a: Term, b: Term) -> Term {
    let variation = match (a.number.constant(), b.number.constant()) {
        (_, Some(factor)) => a.variation.scaled(factor),
        (Some(factor), _) => b.variation.scaled(factor),
        _ => a.variation.union(b.variation).map(upwards),
    };
    Term { variation, number: a.number.multiply(b.number) }
}

pub(super) fn bitwise(operation: Operation, a: Term, b: Term) -> Variation {
    let both = a.variation.union(b.variation);
    let fixed = a.number.constant().or(b.number.constant()).map(i64::cast_unsigned);
    let disjoint = |a: Number, b: Number| {
        a.low >= 0 && b.remainder((a.high as u64 + 1).next_power_of_two()) == Some(0)
    };
    match (operation, fixed) {
        (Operation::And, Some(mask)) => {
            let keeps_lanes = both.bits[0] & !mask == 0;
            let step = summed_steps(a.variation, b.variation).filter(|_| keeps_lanes);
            Variation { step: step.or(both.step), ..both.map(|bits| bits & mask) }
        }
        (Operation::Or, _) if disjoint(a.number, b.number) || disjoint(b.number, a.number) => {
            Variation { step: summed_steps(a.variation, b.variation), ..both }
        }
        (Operation::Or, Some(mask)) => both.map(|bits| bits & !mask),
        (Operation::Xor, _) => a.variation.zip(b.variation, |a, b| a ^ b),
        _ => both,
    }
}

pub(super) fn by_constant(
    operation: Operation,
    value: Variation,
    amount: i64,
) -> Option<Variation> {
    let (shift, exact) = (amount.trailing_zeros(), amount.count_ones() == 1);
    let above = |bits: u64| if exact { 0 } else { upwards(bits & !low_mask(shift)) };
    let result = match (operation, amount) {
        (Operation::ShiftLeft, 0..63) => return Some(value.scaled(1 << amount)),
        (Operation::ShiftRight, 0..64) => value.map(|bits| bits >> amount),
        (Operation::Divide, 1..) => value.map(|bits| (bits | above(bits)) >> shift),
        (Operation::Remainder, 1..) => value.map(|bits| bits & low_mask(shift) | above(bits)),
        _ => return None,
    };
    let same_in_warp = value.step.is_some() && result.bits[0] == 0;
    Some(Variation { step: same_in_warp.then_some(0), ..result })
}

/// A bound that is a multiple of 32 does not separate the lanes of a warp, and likewise for larger scopes.
pub(super) fn compare(a: Term, relation: Relation, b: Term) -> Variation {
    let separates = |bits: u64, bound: Number, inclusive: bool| {
        // Whoever rounds a bound that is not a constant does so to keep threads together.
        if bound.constant().is_none() && bound.remainder(WARP_THREADS / 2) == Some(0) {
            return false;
        }
        let span = low_mask(64 - bits.leading_zeros());
        let remainder = span.checked_add(1).and_then(|size| bound.remainder(size));
        relation == Relation::Equal || remainder != Some(if inclusive { span } else { 0 })
    };
    let greater = relation == Relation::Greater;
    // Blocks are taken to hold whole warps, so a bound that is made from their size splits none.
    let against = |own: Term, bound: Term| {
        let width = bound.number.high.abs_diff(bound.number.low);
        let is_block_size = bound.variation == Variation::UNIFORM && (1..=1 << 30).contains(&width);
        own.variation.map(|bits| if is_block_size { bits & !(WARP_THREADS - 1) } else { bits })
    };
    // What two values take from the thread's index often cancels, as in a counter and its bound.
    let steps = a.variation.step.zip(b.variation.step);
    let may_cancel = [a, b].iter().all(|it| it.variation.splits().is_some())
        && steps.is_none_or(|(a, b)| a == b);
    against(a, b).zip(against(b, a), |x, y| {
        u64::from(match (x, y) {
            _ if may_cancel => false,
            (0, 0) => false,
            (_, 0) => separates(x, b.number, greater),
            (0, _) => separates(y, a.number, !greater),
            _ => true,
        })
    })
}
