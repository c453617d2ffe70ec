//! The result of an instruction whose operands are all known.

use std::cmp::Ordering;

use ptx_parser::ast::Type;
use ptx_parser::isa::{Comparison, Operation, Relation, Rounding, Semantics};

/// The bits that an instruction computes from `inputs`. Bits above the width of an input, or of the
/// result, mean nothing.
pub(super) fn evaluate(it: &Semantics, inputs: &[u64]) -> Option<u64> {
    let is_usual = !(it.saturates || it.reads_carry || it.sets_carry || it.has_other_modifiers)
        && it.lanes == 1;
    match it.last_type.filter(|_| is_usual)? {
        // No subnormal number is folded, so flushing them makes no difference.
        Type::F32 => {
            on_floats(it, &inputs.iter().map(|&it| plain(it)).collect::<Option<Vec<_>>>()?)
        }
        ty if ty.is_float() || ty.bits() > 64 => None,
        ty => on_integers(it, ty, inputs),
    }
}

/// The low bits that `ty` has, with their sign if it has one.
fn number(bits: u64, ty: Type) -> i128 {
    let spare = 64 - ty.bits();
    match ty.is_signed() {
        true => ((bits << spare).cast_signed() >> spare).into(),
        false => (bits << spare >> spare).into(),
    }
}

fn on_integers(it: &Semantics, ty: Type, inputs: &[u64]) -> Option<u64> {
    use Operation::*;
    let count = || {
        let count = *inputs.get(1)? as u32;
        // ptxas cuts a literal count of a 16-bit shift to 16 bits, but not one in a register.
        (ty.bits() > 16 || count <= u16::MAX.into()).then(|| count.min(ty.bits()))
    };
    let numbers = Vec::from_iter(inputs.iter().map(|&bits| number(bits, ty)));
    let to = it.first_type?;
    let result = match (it.operation, &numbers[..]) {
        (Move, &[a]) => a,
        (Convert, &[a]) if !to.is_float() && to.bits() > 8 => a,
        (Convert, &[a]) if (to, it.rounding) == (Type::F32, Some(Rounding::Nearest)) => {
            (a as f32).to_bits().into()
        }
        (Negate, &[a]) => -a,
        (Not, &[a]) => !a,
        (Add, &[a, b]) => a + b,
        (Subtract, &[a, b]) => a - b,
        (Multiply, &[a, b]) => a.wrapping_mul(b),
        (MultiplyAdd, &[a, b, _]) => a.wrapping_mul(b).wrapping_add(inputs[2].into()),
        (And, &[a, b]) => a & b,
        (Or, &[a, b]) => a | b,
        (Xor, &[a, b]) => a ^ b,
        (Minimum, &[a, b]) => a.min(b),
        (Maximum, &[a, b]) => a.max(b),
        (ShiftLeft, &[a, _]) => a << count()?,
        (ShiftRight, &[a, _]) => a >> count()?,
        (Compare(comparison), &[a, b]) => holds(comparison, a.cmp(&b)).into(),
        _ => return None,
    };
    Some(result as u64)
}

fn on_floats(it: &Semantics, inputs: &[f32]) -> Option<u64> {
    use Operation::*;
    use Rounding::*;
    let result = match (it.operation, it.rounding, inputs) {
        (Convert, Some(Truncate), &[a]) if it.first_type == Some(Type::S32) => {
            return Some((a as i32).cast_unsigned().into());
        }
        _ if it.first_type != Some(Type::F32) => return None,
        (Negate, None, &[a]) => -a,
        (Absolute, None, &[a]) => a.abs(),
        (Add, None | Some(Nearest), &[a, b]) => a + b,
        (Subtract, None | Some(Nearest), &[a, b]) => a - b,
        (Multiply, None | Some(Nearest), &[a, b]) => a * b,
        (Divide, Some(Nearest), &[a, b]) => a / b,
        (MultiplyAdd, Some(Nearest), &[a, b, c]) => a.mul_add(b, c),
        // Where approximations may be folded at all, it is to the nearest number, as ptxas does.
        (Reciprocal, Some(Nearest | Approximate), &[a]) => a.recip(),
        (Convert, Some(NearestInteger), &[a]) => a.round_ties_even(),
        (Convert, Some(Truncate), &[a]) => a.trunc(),
        (Convert, Some(Floor), &[a]) => a.floor(),
        (Compare(comparison), None, &[a, b]) => {
            return Some(holds(comparison, a.partial_cmp(&b)?).into());
        }
        _ => return None,
    };
    // The smallest normal number may have been rounded up from one that flushing would lose.
    let bits = result.to_bits().into();
    plain(bits).filter(|it| it.abs() != f32::MIN_POSITIVE).map(|_| bits)
}

/// The float with these bits, unless NaN payloads or flushing to zero could matter to it.
fn plain(bits: u64) -> Option<f32> {
    let float = f32::from_bits(bits as u32);
    (float == 0.0 || float.abs() >= f32::MIN_POSITIVE).then_some(float)
}

fn holds(comparison: Comparison, ordering: Ordering) -> bool {
    let wanted = match comparison.relation {
        Relation::Equal => Ordering::Equal,
        Relation::Less => Ordering::Less,
        Relation::Greater => Ordering::Greater,
    };
    (ordering == wanted) != comparison.negated
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word(mnemonic: &str, inputs: &[u32]) -> Option<u32> {
        let inputs = Vec::from_iter(inputs.iter().map(|&it| u64::from(it) | 0xdead << 32));
        evaluate(&Semantics::of(mnemonic), &inputs).map(|bits| bits as u32)
    }

    #[test]
    fn integers_follow_their_type() {
        assert_eq!(word("shr.s32", &[0x8000_0000, 40]), Some(u32::MAX));
        assert_eq!(word("shr.u32", &[0x8000_0000, 40]), Some(0));
        assert_eq!(word("shl.b32", &[1, 32]), Some(0));
        assert_eq!(word("shl.b16", &[1, 0x1_0001]), None);
        assert_eq!(word("setp.lt.s32", &[u32::MAX, 0]), Some(1));
        assert_eq!(word("setp.lt.u32", &[u32::MAX, 0]), Some(0));
        assert_eq!(word("cvt.u32.s8", &[0x180]), Some(0xffff_ff80));
        assert_eq!(word("mul.wide.s16", &[0xffff, 2]), Some(0xffff_fffe));
        assert_eq!(word("add.sat.s32", &[1, 2]), None);
        assert_eq!(word("min.relu.s32", &[1, 2]), None);
    }

    #[test]
    fn floats_are_folded_only_where_every_mode_agrees() {
        let [one, tiny, nan] = [1.0_f32, 1e-30, f32::NAN].map(f32::to_bits);
        assert_eq!(word("fma.rn.ftz.f32", &[one, one, one]), Some(2_f32.to_bits()));
        assert_eq!(word("setp.geu.f32", &[one, tiny]), Some(1));
        assert_eq!(word("add.rz.f32", &[one, tiny]), None);
        assert_eq!(word("add.f32", &[one, nan]), None);
        assert_eq!(word("add.f32", &[one, 1]), None);
        assert_eq!(word("mul.f32", &[tiny, 1e-10_f32.to_bits()]), None);
        assert_eq!(word("div.rn.f32", &[0, 0]), None);
    }
}
