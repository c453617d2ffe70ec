//! Integer arithmetic on the numbers of one thread.

use crate::lint::analysis::{Comparison, Integer, Relation};

pub(super) const PREDICATE: Integer = Integer { bits: 1, signed: true };
pub(super) const S32: Integer = Integer { bits: 32, signed: true };
pub(super) const S64: Integer = Integer { bits: 64, signed: true };

/// A function of up to four numbers, with the types of its operands and of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Operator {
    pub(super) function: Function,
    pub(super) source: Integer,
    pub(super) result: Integer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Function {
    Convert,
    Add,
    Subtract,
    Negate,
    Absolute,
    Multiply,
    MultiplyHigh,
    Divide,
    Remainder,
    Minimum,
    Maximum,
    And,
    Or,
    Xor,
    Not,
    LookUp3,
    ShiftLeft,
    ShiftRight,
    ExtractBits,
    InsertBits,
    Permute,
    CountOnes,
    LeadingZeros,
    Reverse,
    Compare(Comparison),
    Select,
}

/// The lowest bits of a number, extended as a type says.
pub(super) fn extend(number: i64, ty: Integer) -> i64 {
    let spare = 64 - ty.bits;
    if ty.signed { number << spare >> spare } else { ((number as u64) << spare >> spare) as i64 }
}

impl Operator {
    pub(super) const fn new(function: Function, ty: Integer) -> Self {
        Self { function, source: ty, result: ty }
    }

    /// The type by which the result is held. Only `cvt` may extend it with zeros.
    pub(super) fn held_as(self) -> Integer {
        let zero_extends =
            self.function == Function::Convert && !self.result.signed && self.result.bits < 32;
        Integer { signed: !zero_extends, ..self.result }
    }

    #[inline(always)]
    pub(super) fn apply(self, inputs: [i64; 4]) -> i64 {
        let Integer { bits, signed } = self.source;
        let [a, b, c, d] = inputs;
        let (x, y) = (extend(a, self.source), extend(b, self.source));
        let wide = |it: i64| if signed { i128::from(it) } else { i128::from(it as u64) };
        let raw = extend(a, Integer { bits, signed: false }) as u64;
        let mask = |length: i64| !u64::MAX.checked_shl(length as u8 as u32).unwrap_or(0) as i64;
        let result = match self.function {
            Function::Convert => x,
            Function::Add => a.wrapping_add(b),
            Function::Subtract => a.wrapping_sub(b),
            Function::Negate => a.wrapping_neg(),
            Function::Absolute => x.wrapping_abs(),
            Function::Multiply => x.wrapping_mul(y),
            Function::MultiplyHigh => (wide(x).wrapping_mul(wide(y)) >> bits) as i64,
            Function::Divide => wide(x).checked_div(wide(y)).unwrap_or(-1) as i64,
            Function::Remainder => wide(x).checked_rem(wide(y)).unwrap_or(-1) as i64,
            Function::Minimum => wide(x).min(wide(y)) as i64,
            Function::Maximum => wide(x).max(wide(y)) as i64,
            Function::And => a & b,
            Function::Or => a | b,
            Function::Xor => a ^ b,
            Function::Not => !a,
            Function::LookUp3 => (0..8).filter(|row| d >> row & 1 == 1).fold(0, |all, row| {
                let pick = |input: i64, bit: i32| if row & bit == 0 { !input } else { input };
                all | pick(a, 4) & pick(b, 2) & pick(c, 1)
            }),
            Function::ShiftLeft => a.checked_shl(b as u32).unwrap_or(0),
            Function::ShiftRight => (wide(x) >> (b as u32).min(64)) as i64,
            Function::ExtractBits => match (c as u8).min(64) {
                0 => 0,
                bits => extend((wide(x) >> (b as u8).min(64)) as i64, Integer { bits, signed }),
            },
            Function::InsertBits => {
                let place = |it: i64| it.checked_shl((c as u8).into()).unwrap_or(0);
                b & !place(mask(d)) | place(a & mask(d))
            }
            Function::Permute => (0..4).fold(0, |all, position| {
                let selector = c >> (4 * position);
                let byte = ((b << 32 | raw as i64) >> (8 * (selector & 7))) as i8;
                let byte = if selector & 8 == 0 { byte } else { byte >> 7 };
                all | i64::from(byte as u8) << (8 * position)
            }),
            Function::CountOnes => raw.count_ones().into(),
            Function::LeadingZeros => (raw.leading_zeros() + u32::from(bits) - 64).into(),
            Function::Reverse => (raw.reverse_bits() >> (64 - bits)) as i64,
            Function::Compare(Comparison { relation, negated }) => {
                let holds = match relation {
                    Relation::Equal => x == y,
                    Relation::Less => wide(x) < wide(y),
                    Relation::Greater => wide(x) > wide(y),
                };
                -i64::from(holds != negated)
            }
            Function::Select if c == 0 => b,
            Function::Select => a,
        };
        extend(result, self.held_as())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_follow_their_types() {
        const U32: Integer = Integer { bits: 32, signed: false };
        let cases = [
            (Function::Add, U32, [i32::MAX.into(), 1, 0, 0], i32::MIN.into()),
            (Function::MultiplyHigh, U32, [100, 0xAAAA_AAAB, 0, 0], 66),
            (Function::ShiftRight, U32, [-1, 28, 0, 0], 15),
            (Function::ShiftRight, S32, [-64, 40, 0, 0], -1),
            (Function::ShiftLeft, U32, [1, 32, 0, 0], 0),
            (Function::Remainder, S32, [-7, 4, 0, 0], -3),
            (Function::Minimum, U32, [-1, 5, 0, 0], 5),
            (Function::ExtractBits, S32, [0b1100, 2, 2, 0], -1),
            (Function::InsertBits, U32, [0xF, 0x100, 4, 2], 0x130),
            (Function::Permute, U32, [0x0403_0201, 0x80, 0xC103, 0], -0xFD_FEFC),
            (Function::LookUp3, U32, [0b1100, 0b1010, 0b0001, 0xF0 & 0xCC ^ 0xAA], 0b1001),
            (Function::LeadingZeros, U32, [1, 0, 0, 0], 31),
            (Function::Reverse, U32, [1 << 30, 0, 0, 0], 2),
        ];
        for (function, ty, inputs, expected) in cases {
            assert_eq!(Operator::new(function, ty).apply(inputs), expected, "{function:?}");
        }
    }
}
