//! The instructions that only compute.

use anyhow::{Context, Result, bail};
use ptx_parser::ast::Type;

/// The low bits that `ty` has, extended by its sign.
pub(super) fn extend(bits: u64, ty: Type) -> u64 {
    let spare = 64 - ty.bits();
    match ty.is_signed() {
        true => ((bits << spare).cast_signed() >> spare).cast_unsigned(),
        false => bits << spare >> spare,
    }
}

/// The result of the instruction with these words, whose sources have type `ty`.
pub(super) fn compute(words: &[&str], ty: Type, sources: &[u64]) -> Result<u64> {
    let source = |at: usize| sources.get(at).copied().unwrap_or(0);
    let (a, b, c) = (extend(source(0), ty), extend(source(1), ty), source(2));
    let signed =
        |bits: u64| if ty.is_signed() { bits.cast_signed().into() } else { i128::from(bits) };
    Ok(match *words {
        ["mov", _] => a,
        ["selp", _] => [b, a][c as usize & 1],
        _ if ty == Type::F32 => on_floats(words, [a, b, c].map(|it| f32::from_bits(it as u32)))?,
        _ if ty.is_float() => bail!("unsupported arithmetic"),
        ["cvt", "rn", "f32", _] => (signed(a) as f32).to_bits().into(),
        ["cvt", _, _] => a,
        ["add", _] => a.wrapping_add(b),
        ["sub", _] => a.wrapping_sub(b),
        ["mul" | "mad", "lo" | "wide", _] => a.wrapping_mul(b).wrapping_add(c),
        ["and", _] => a & b,
        ["or", _] => a | b,
        ["xor", _] => a ^ b,
        ["not", _] => !a,
        ["min", _] => signed(a).min(signed(b)) as u64,
        ["max", _] => signed(a).max(signed(b)) as u64,
        ["shl", _] => a.unbounded_shl(b as u32),
        ["shr", _] => signed(a).unbounded_shr(b as u32) as u64,
        ["setp", relation, _] => compare(relation, signed(a), signed(b))?,
        // Threads run one after another, so any function of the sources will do.
        ["shfl", ..] => a ^ b,
        _ => bail!("unsupported instruction"),
    })
}

fn on_floats(words: &[&str], [a, b, c]: [f32; 3]) -> Result<u64> {
    let result = match *words {
        ["add", "rn", ..] => a + b,
        ["sub", "rn", ..] => a - b,
        ["mul", "rn", ..] => a * b,
        ["div", "rn", ..] => a / b,
        ["fma", "rn", ..] => a.mul_add(b, c),
        ["cvt", "rni", "f32", _] => a.round_ties_even(),
        ["cvt", "rmi", "f32", _] => a.floor(),
        ["cvt", "rzi", "s32", _] => return Ok((a as i32).cast_unsigned().into()),
        ["setp", relation, _] => return compare(relation, a, b),
        _ => bail!("unsupported arithmetic"),
    };
    Ok(result.to_bits().into())
}

fn compare<T: PartialOrd>(relation: &str, a: T, b: T) -> Result<u64> {
    let relations = [
        ("eq", a == b),
        ("ne", a != b),
        ("lt", a < b),
        ("le", a <= b),
        ("gt", a > b),
        ("ge", a >= b),
    ];
    let holds = relations.into_iter().find(|(name, _)| *name == relation);
    Ok(holds.context("unsupported comparison")?.1.into())
}
