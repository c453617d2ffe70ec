//! What is certain about a whole number: its range and its lowest bits.

use super::opcode::{Integer, Relation};

/// The numbers from `low` to `high` whose lowest `known_bits` bits are those of `residue`.
///
/// A register's bits are read as a signed number, whatever its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Number {
    pub(crate) low: i64,
    pub(crate) high: i64,
    known_bits: u8,
    residue: u16,
}

/// No alignment that matters needs more.
const TRACKED_BITS: u32 = u16::BITS;

impl Number {
    pub(crate) const ANY: Self = Self::between(i64::MIN, i64::MAX);

    pub(crate) const fn between(low: i64, high: i64) -> Self {
        if low == high { Self::exactly(low) } else { Self { low, high, known_bits: 0, residue: 0 } }
    }

    pub(crate) const fn exactly(value: i64) -> Self {
        Self { low: value, high: value, known_bits: TRACKED_BITS as u8, residue: value as u16 }
    }

    pub(crate) fn constant(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    /// The remainder on division by a power of two, if it is always the same.
    pub(crate) fn remainder(self, divisor: u64) -> Option<u64> {
        let bits = divisor.trailing_zeros();
        let known = self.constant().or((bits <= self.known()).then_some(self.residue.into()))?;
        Some(known.cast_unsigned() & low_mask(bits))
    }

    /// The bits that are not the same in all these numbers.
    pub(crate) fn unknown_bits(self) -> u64 {
        low_mask(64 - (self.low ^ self.high).leading_zeros()) & !low_mask(self.known())
    }

    /// How many of the lowest bits are known.
    pub(crate) fn known(self) -> u32 {
        self.known_bits.into()
    }

    /// The lowest bit that is certain to be set.
    pub(crate) fn lowest_set_bit(self) -> Option<u32> {
        (self.residue != 0).then(|| self.residue.trailing_zeros())
    }

    fn zeros(self) -> u32 {
        self.lowest_set_bit().unwrap_or(self.known())
    }

    fn with_low_bits(self, bits: u32, residue: u16) -> Self {
        let bits = bits.min(TRACKED_BITS);
        let residue = residue & low_mask(bits) as u16;
        if self.low == self.high { self } else { Self { known_bits: bits as u8, residue, ..self } }
    }

    fn with_range(self, range: Self) -> Self {
        range.with_low_bits(self.known(), self.residue)
    }

    fn within(low: Option<i64>, high: Option<i64>) -> Self {
        low.zip(high).map_or(Self::ANY, |(low, high)| Self::between(low, high))
    }

    /// Either of the two.
    pub(crate) fn join(self, other: Self) -> Self {
        let agreeing = (self.residue ^ other.residue).trailing_zeros();
        Self::between(self.low.min(other.low), self.high.max(other.high))
            .with_low_bits(self.known().min(other.known()).min(agreeing), self.residue)
    }

    /// Either of the two, without a range if that grew, so that loops settle quickly.
    pub(crate) fn widen(self, newer: Self) -> Self {
        let both = self.join(newer);
        if (both.low, both.high) == (self.low, self.high) {
            both
        } else {
            both.with_range(Self::ANY)
        }
    }

    /// What is left in a register of this many bits.
    pub(crate) fn wrap(self, bits: u32) -> Self {
        let spare = 64 - bits;
        let (lowest, highest) = (i64::MIN >> spare, i64::MAX >> spare);
        match self.constant() {
            _ if lowest <= self.low && self.high <= highest => self,
            Some(value) => Self::exactly(value << spare >> spare),
            None => {
                Self::between(lowest, highest).with_low_bits(self.known().min(bits), self.residue)
            }
        }
    }

    /// The number that an operand of this type stands for. A `u64` stays signed.
    pub(crate) fn read_as(self, ty: Integer) -> Self {
        let this = self.wrap(ty.bits.into());
        match this.constant() {
            _ if ty.signed || ty.bits == 64 || this.low >= 0 => this,
            Some(value) => Self::exactly(value & low_mask(ty.bits.into()).cast_signed()),
            None => this.with_range(Self::between(0, low_mask(ty.bits.into()).cast_signed())),
        }
    }

    pub(crate) fn add(self, other: Self) -> Self {
        Self::within(self.low.checked_add(other.low), self.high.checked_add(other.high))
            .with_low_bits(
                self.known().min(other.known()),
                self.residue.wrapping_add(other.residue),
            )
    }

    pub(crate) fn negate(self) -> Self {
        Self::within(self.high.checked_neg(), self.low.checked_neg())
            .with_low_bits(self.known(), self.residue.wrapping_neg())
    }

    pub(crate) fn not(self) -> Self {
        Self::between(!self.high, !self.low).with_low_bits(self.known(), !self.residue)
    }

    pub(crate) fn multiply(self, other: Self) -> Self {
        let range = || {
            let (a, b) = (self.low.checked_mul(other.low)?, self.low.checked_mul(other.high)?);
            let (c, d) = (self.high.checked_mul(other.low)?, self.high.checked_mul(other.high)?);
            Some(Self::between(a.min(b).min(c).min(d), a.max(b).max(c).max(d)))
        };
        let bits = (self.known() + other.zeros()).min(other.known() + self.zeros());
        range().unwrap_or(Self::ANY).with_low_bits(bits, self.residue.wrapping_mul(other.residue))
    }

    pub(crate) fn shift_left(self, amount: Self) -> Self {
        match amount.constant() {
            Some(amount @ 0..63) => self.multiply(Self::exactly(1 << amount)),
            _ => Self::ANY.with_low_bits(self.zeros(), 0),
        }
    }

    pub(crate) fn shift_right(self, amount: Self, signed: bool) -> Self {
        match amount.constant() {
            Some(amount @ 0..64) if signed || self.low >= 0 => {
                let residue = self.residue.checked_shr(amount as u32).unwrap_or(0);
                Self::between(self.low >> amount, self.high >> amount)
                    .with_low_bits(self.known().saturating_sub(amount as u32), residue)
            }
            _ => self.at_most_as_large(),
        }
    }

    pub(crate) fn divide(self, divisor: Self) -> Self {
        match divisor.constant() {
            Some(divisor @ 1..) if self.low >= 0 => {
                Self::between(self.low / divisor, self.high / divisor)
            }
            _ => Self::ANY,
        }
    }

    pub(crate) fn modulo(self, divisor: Self) -> Self {
        match (self.constant(), divisor.constant()) {
            (Some(value @ 0..), Some(divisor @ 1..)) => Self::exactly(value % divisor),
            (_, Some(divisor @ 1..)) if self.low >= 0 => {
                Self::between(0, self.high.min(divisor - 1))
            }
            _ => Self::ANY,
        }
    }

    pub(crate) fn and(self, other: Self) -> Self {
        if let (Some(a), Some(b)) = (self.constant(), other.constant()) {
            return Self::exactly(a & b);
        }
        let bound = [self, other].iter().filter(|it| it.low >= 0).map(|it| it.high).min();
        let bits = self.known().min(other.known()).max(self.zeros()).max(other.zeros());
        Self::within(Some(0), bound).with_low_bits(bits, self.residue & other.residue)
    }

    pub(crate) fn or(self, other: Self) -> Self {
        let fits_below = |a: Self, b: Self| a.low >= 0 && a.high >> b.zeros() == 0;
        if fits_below(self, other) || fits_below(other, self) {
            return self.add(other);
        }
        let bits = self.not().and(other.not()).not();
        if self.low.min(other.low) < 0 { bits } else { bits.with_range(self.either_bits(other)) }
    }

    pub(crate) fn xor(self, other: Self) -> Self {
        match (self.constant(), other.constant()) {
            (Some(a), Some(b)) => Self::exactly(a ^ b),
            _ => self
                .either_bits(other)
                .with_low_bits(self.known().min(other.known()), self.residue ^ other.residue),
        }
    }

    /// Whether the relation holds, if that is the same for all these numbers.
    pub(crate) fn compare(self, relation: Relation, other: Self) -> Option<bool> {
        let (always, never) = match relation {
            Relation::Less => (self.high < other.low, self.low >= other.high),
            Relation::Greater => (self.low > other.high, self.high <= other.low),
            Relation::Equal => {
                let shared = low_mask(self.known().min(other.known())) as u16;
                let apart = self.high < other.low || other.high < self.low;
                let differ = (self.residue ^ other.residue) & shared != 0;
                (self.constant().is_some() && self == other, apart || differ)
            }
        };
        (always || never).then_some(always)
    }

    fn at_most_as_large(self) -> Self {
        if self.low >= 0 { Self::between(0, self.high) } else { Self::ANY }
    }

    /// The range of a number that has no bit above those of the two.
    fn either_bits(self, other: Self) -> Self {
        match (self.constant(), other.constant()) {
            (Some(a), Some(b)) => Self::exactly(a | b),
            _ if self.low.min(other.low) < 0 => Self::ANY,
            _ => Self::between(0, low_mask(64 - (self.high | other.high).leading_zeros()) as i64),
        }
    }
}

/// The lowest `bits` bits.
pub(crate) fn low_mask(bits: u32) -> u64 {
    1_u64.checked_shl(bits).map_or(u64::MAX, |bit| bit - 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A value, and a set that holds it.
    fn member() -> impl Strategy<Value = (i64, Number)> {
        let value =
            || prop_oneof![-70_i64..70, (0..40_u32).prop_map(|bit| 1_i64 << bit), any::<i64>()];
        (value(), value(), any::<bool>()).prop_map(|(value, other, alone)| {
            (value, Number::exactly(value).join(Number::exactly(if alone { value } else { other })))
        })
    }

    fn contains(set: Number, value: i64) -> bool {
        (set.low..=set.high).contains(&value)
            && value as u16 & low_mask(set.known()) as u16 == set.residue
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_operation_covers_its_result((a, x) in member(), (b, y) in member()) {
            let shift = u32::try_from(b).ok().filter(|&b| b < 64);
            let results = [
                ("add", x.add(y), Some(a.wrapping_add(b))),
                ("multiply", x.multiply(y), Some(a.wrapping_mul(b))),
                ("negate", x.negate(), Some(a.wrapping_neg())),
                ("and", x.and(y), Some(a & b)),
                ("or", x.or(y), Some(a | b)),
                ("xor", x.xor(y), Some(a ^ b)),
                ("divide", x.divide(y), a.checked_div(b)),
                ("modulo", x.modulo(y), a.checked_rem(b)),
                ("shl", x.shift_left(y), shift.map(|b| a << b)),
                ("shr.s", x.shift_right(y, true), shift.map(|b| a >> b)),
                ("shr.u", x.shift_right(y, false), shift.map(|b| (a as u64 >> b) as i64)),
                ("wrap", x.wrap(8), Some((a as i8).into())),
                ("u32", x.read_as(Integer { bits: 32, signed: false }), Some((a as u32).into())),
                ("widen", x.widen(y), Some(b)),
            ];
            for (name, set, value) in results {
                prop_assert!(value.is_none_or(|value| contains(set, value)), "{name}: {set:?}");
            }
            for (relation, holds) in [(Relation::Less, a < b), (Relation::Greater, a > b), (Relation::Equal, a == b)] {
                prop_assert_ne!(x.compare(relation, y), Some(!holds));
            }
        }
    }
}
