//! The result of an instruction whose operands are all known.

use std::cmp::Ordering;

use ptx_parser::ast::Type;

/// The bits that `mnemonic` computes from `inputs`, whose type is `ty`. Bits above the width of an
/// input, or of the result, mean nothing.
pub(super) fn evaluate(mnemonic: &str, ty: Type, inputs: &[u64]) -> Option<u64> {
    // No subnormal number is folded, so flushing them makes no difference.
    let words = Vec::from_iter(mnemonic.split('.').filter(|&word| word != "ftz"));
    let (_, words) = words.split_last()?;
    match ty {
        Type::F32 => {
            on_floats(words, &inputs.iter().map(|&it| plain(it)).collect::<Option<Vec<_>>>()?)
        }
        _ if ty.is_float() || ty.bits() > 64 => None,
        _ => on_integers(words, ty, inputs),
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

fn on_integers(words: &[&str], ty: Type, inputs: &[u64]) -> Option<u64> {
    let count = || {
        let count = *inputs.get(1)? as u32;
        // ptxas cuts a literal count of a 16-bit shift to 16 bits, but not one in a register.
        (ty.bits() > 16 || count <= u16::MAX.into()).then(|| count.min(ty.bits()))
    };
    let numbers = Vec::from_iter(inputs.iter().map(|&bits| number(bits, ty)));
    let result = match (words, &numbers[..]) {
        (["mov"] | ["cvt", "u16" | "u32" | "u64" | "s16" | "s32" | "s64"], &[a]) => a,
        (["cvt", "rn", "f32"], &[a]) => (a as f32).to_bits().into(),
        (["neg"], &[a]) => -a,
        (["not"], &[a]) => !a,
        (["add"], &[a, b]) => a + b,
        (["sub"], &[a, b]) => a - b,
        (["mul", "lo" | "wide"], &[a, b]) => a.wrapping_mul(b),
        (["mad", "lo" | "wide"], &[a, b, _]) => a.wrapping_mul(b).wrapping_add(inputs[2].into()),
        (["and"], &[a, b]) => a & b,
        (["or"], &[a, b]) => a | b,
        (["xor"], &[a, b]) => a ^ b,
        (["min"], &[a, b]) => a.min(b),
        (["max"], &[a, b]) => a.max(b),
        (["shl"], &[a, _]) => a << count()?,
        (["shr"], &[a, _]) => a >> count()?,
        (["setp", relation], &[a, b]) => holds(relation, a.cmp(&b))?.into(),
        _ => return None,
    };
    Some(result as u64)
}

fn on_floats(words: &[&str], inputs: &[f32]) -> Option<u64> {
    let result = match (words, inputs) {
        (["neg"], &[a]) => -a,
        (["abs"], &[a]) => a.abs(),
        (["add"] | ["add", "rn"], &[a, b]) => a + b,
        (["sub"] | ["sub", "rn"], &[a, b]) => a - b,
        (["mul"] | ["mul", "rn"], &[a, b]) => a * b,
        (["div", "rn"], &[a, b]) => a / b,
        (["fma", "rn"], &[a, b, c]) => a.mul_add(b, c),
        // ptxas, too, folds the approximation to the nearest number.
        (["rcp", "rn" | "approx"], &[a]) => a.recip(),
        (["cvt", "rni", "f32"], &[a]) => a.round_ties_even(),
        (["cvt", "rzi", "f32"], &[a]) => a.trunc(),
        (["cvt", "rmi", "f32"], &[a]) => a.floor(),
        (["cvt", "rzi", "s32"], &[a]) => return Some((a as i32).cast_unsigned().into()),
        // Without NaNs, an unordered comparison such as `ltu` is the ordered one.
        (["setp", relation], &[a, b]) => {
            return holds(relation.trim_end_matches('u'), a.partial_cmp(&b)?).map(u64::from);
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

fn holds(relation: &str, ordering: Ordering) -> Option<bool> {
    Some(match relation {
        "eq" => ordering.is_eq(),
        "ne" => ordering.is_ne(),
        "lt" => ordering.is_lt(),
        "le" => ordering.is_le(),
        "gt" => ordering.is_gt(),
        "ge" => ordering.is_ge(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word(mnemonic: &str, inputs: &[u32]) -> Option<u32> {
        let ty = Type::from_keyword(&mnemonic[mnemonic.rfind('.')?..])?;
        let inputs = Vec::from_iter(inputs.iter().map(|&it| u64::from(it) | 0xdead << 32));
        evaluate(mnemonic, ty, &inputs).map(|bits| bits as u32)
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
