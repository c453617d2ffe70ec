//! Keeps the floating-point results that a function has when ptxas assembles it alone.
//!
//! ptxas fuses `mul` with `add` where neither names a rounding, and computes approximations of constants
//! itself, to other bits than the GPU's. Both depend on the surrounding code. So before anything is
//! inlined, [`pin_rounding`] writes down what ptxas would do: `fma` for each pair that it would fuse, and
//! `.rn` on the rest. Afterwards [`hide_operands`] keeps from it the constants that it would not have seen.

mod blocks;
mod constancy;
mod contraction;
mod loops;
mod opaque;
mod powers;
mod sources;
mod uses;

use ptx_parser::isa::{Float, Operation, Rounding, Semantics};
use rustc_hash::FxHashMap;

pub(super) use self::blocks::has_slow_path;
use self::constancy::Constancy;
pub(crate) use self::contraction::Claims;
use self::contraction::{Contraction, Fusion};
use self::loops::Loops;
pub(in crate::optimise) use self::opaque::hide_operands;
use super::dead_code;
use super::lattice::Value;
use super::values::Values;
use crate::optimise::Fusing;
use crate::optimise::context::Context;
use crate::optimise::ir::{Emitter, Op, Routine, Term, isolate_values, verify};

/// The factors that a multiplication can apply to its own result before it rounds.
const SCALES: [f64; 6] = [0.125, 0.25, 0.5, 2.0, 4.0, 8.0];
/// Each removal of dead writes can reveal more. Compilers leave none.
const REMOVALS: usize = 4;

/// Prepares a routine as it was lifted. Sets `has_unknown_rounding` where that cannot be done.
pub(in crate::optimise) fn pin_rounding(
    routine: &mut Routine,
    fusing: Fusing,
    context: &mut Context,
) {
    if !context.is_aggressive && routine.ops().any(is_arithmetic) {
        let fusing = if context.is_debug { Fusing::Off } else { fusing };
        routine.has_unknown_rounding = pin(routine, fusing, context).is_none();
        verify(routine, "pinning", context);
    }
}

/// What [`pin_rounding`] would rely on in a routine as it was lifted.
pub(in crate::optimise) fn claims(mut routine: Routine, context: &mut Context) -> Claims {
    let Some((contraction, _)) = predict(&mut routine, Fusing::Confirmed, context) else {
        return Vec::new();
    };
    let line = |at: usize| Some(context.locations.line(routine.code[at].op()?.location?));
    let lines = |positions: Vec<usize>| positions.into_iter().filter_map(line).collect();
    contraction.claims.into_iter().map(|(claim, positions)| (claim, lines(positions))).collect()
}

/// Whether the rules alone can be trusted with a routine as it was lifted.
pub(in crate::optimise) fn is_plain(mut routine: Routine, context: &mut Context) -> bool {
    predict(&mut routine, Fusing::Unchecked, context).is_some_and(|it| it.0.is_plain)
}

fn pin(routine: &mut Routine, fusing: Fusing, context: &mut Context) -> Option<()> {
    let (contraction, constancy) = predict(routine, fusing, context)?;
    opaque::mark_operands(routine, &constancy)?;
    if !context.is_debug {
        powers::settle_divisors(routine, context);
    }
    if fusing != Fusing::Off {
        spell_out(routine, &contraction, context);
        dead_code::remove(routine);
    }
    Some(())
}

fn predict(
    routine: &mut Routine,
    fusing: Fusing,
    context: &mut Context,
) -> Option<(Contraction, Constancy)> {
    let has_webs = routine.locals.iter().any(|(_, local)| local.is_ssa);
    if has_webs {
        isolate_values(routine, context);
    }
    if !context.is_debug {
        // Uses are counted, so what ptxas removes has to go, and what it keeps has to stay.
        dead_code::remove_unless(routine, has_slow_path);
        for _ in 0..REMOVALS {
            if !dead_code::remove_unread(routine, has_slow_path) {
                break;
            }
            dead_code::remove_unless(routine, has_slow_path);
        }
    }
    let values = Values::new(routine, context);
    let loops = Loops::new(routine, context);
    let constancy = Constancy::new(routine, &loops, &values);
    let contraction = match fusing {
        Fusing::Off => Contraction::default(),
        Fusing::Mispredicted => return None,
        _ => {
            let is_checked = fusing == Fusing::Confirmed;
            Contraction::predict(routine, is_checked, &loops, &constancy, &values, context)?
        }
    };
    Some((contraction, constancy))
}

fn spell_out(routine: &mut Routine, contraction: &Contraction, context: &mut Context) {
    // An addition may come before its product in the text.
    let mut factors = FxHashMap::<usize, [Term; 2]>::default();
    Emitter::rewrite(routine, context, |emitter, at, mut op| {
        op.is_contractible |= contraction.left_to_ptxas.contains(&at);
        op.opaque &= !contraction.in_view.get(&at).unwrap_or(&0);
        let (Some(float), true) = (op.facts.semantics.float, is_unrounded(&op)) else {
            return emitter.keep(op);
        };
        let mut factors_of = |product, emitter: &mut Emitter| {
            let new = || [(); 2].map(|()| emitter.register(float.container()).into());
            factors.entry(product).or_insert_with(new).clone()
        };
        if contraction.fused_products.contains(&at) {
            for (copy, factor) in factors_of(at, emitter).into_iter().zip(&op.operands[1..]) {
                let ty = if factor.local().is_some() {
                    float.container().keyword()
                } else {
                    float.keyword()
                };
                emitter.emit(None, &format!("mov{ty}"), [copy, factor.clone()]);
            }
        }
        let opcode = match (contraction.fusions.get(&at), op.facts.semantics.operation) {
            (Some(fusion), _) => {
                let factors = factors_of(fusion.product, emitter);
                fuse(&mut op, *fusion, factors, float, emitter);
                "fma"
            }
            _ if op.is_contractible => return emitter.keep(op),
            (None, Operation::Multiply) => "mul",
            (None, Operation::Add) => "add",
            (None, _) => "sub",
        };
        let Semantics { flushes, saturates, .. } = op.facts.semantics;
        let (ftz, sat) = (if flushes { ".ftz" } else { "" }, if saturates { ".sat" } else { "" });
        let mnemonic = format!("{opcode}.rn{ftz}{sat}{}", float.keyword());
        (op.mnemonic, op.facts) = emitter.context.mnemonic(&mnemonic);
        emitter.keep(op);
    });
}

/// Gives an addition or subtraction the operands of the `fma` that replaces it.
fn fuse(op: &mut Op, fusion: Fusion, [a, b]: [Term; 2], float: Float, emitter: &mut Emitter) {
    let mut negate_if = |is_negated: bool, term: Term| {
        if !is_negated {
            return term;
        }
        let negated = Term::from(emitter.register(float.container()));
        match float {
            // ptxas spends an addition on this `neg`, where it folds the others into the `fma`.
            Float::Bf16x2 => {
                emitter.emit(None, "xor.b32", [negated.clone(), term, Term::integer(0x8000_8000)])
            }
            _ => emitter.emit(None, &format!("neg{}", float.keyword()), [negated.clone(), term]),
        }
        negated
    };
    let subtracts = op.facts.semantics.operation == Operation::Subtract;
    let addend =
        negate_if(subtracts && fusion.operand == 1, op.operands[3 - fusion.operand].clone());
    let a = negate_if(fusion.is_negated != (subtracts && fusion.operand == 2), a);
    op.operands.splice(1.., [a, b, addend]);
    op.opaque = 0b1110;
}

/// Whether `op` computes with floating-point operands, and does not just move them.
fn is_arithmetic(op: &Op) -> bool {
    let it = &op.facts.semantics;
    op.facts.is_pure
        && it.float.is_some()
        && !matches!(it.operation, Operation::Move | Operation::Select)
}

/// Whether `op` is a `mul`, `add` or `sub` that leaves its rounding to ptxas.
fn is_unrounded(op: &Op) -> bool {
    let it = &op.facts.semantics;
    matches!(it.operation, Operation::Multiply | Operation::Add | Operation::Subtract)
        && is_arithmetic(op)
        && it.rounding.is_none()
        && it.first_type == it.last_type
        && !it.has_other_modifiers
        && op.operands.len() == 3
}

/// Whether `op` is an approximate division or reciprocal, which ptxas turns into a product.
pub(super) fn is_quotient(op: &Op) -> bool {
    let it = &op.facts.semantics;
    matches!(it.operation, Operation::Divide | Operation::Reciprocal) && it.is_approximate()
}

/// Whether `op` multiplies single-precision numbers to the nearest, and so could scale a product.
fn can_scale(op: &Op) -> bool {
    let it = &op.facts.semantics;
    (it.operation, it.float) == (Operation::Multiply, Some(Float::F32))
        && matches!(it.rounding, None | Some(Rounding::Nearest))
}

/// The value of an `.f32` or `.f64` operand, if it is known.
fn number(op: &Op, operand: usize, values: &Values, context: &Context) -> Option<f64> {
    let ty = op.facts.semantics.last_type?;
    let Value::Number(Some(bits)) = values.of_term(op.operands.get(operand)?, ty, context) else {
        return None;
    };
    match op.facts.semantics.float? {
        Float::F32 => Some(f32::from_bits(bits as u32).into()),
        Float::F64 => Some(f64::from_bits(bits)),
        _ => None,
    }
}
