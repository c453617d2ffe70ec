//! The passes that follow inlining, and do what ptxas leaves undone.

mod address_spaces;
mod constants;
mod dead_code;
mod flow;
mod fold;
mod frames;
mod frequencies;
mod hoisting;
mod lattice;
mod mem2reg;
mod op_index;
mod preheaders;
mod provenance;
mod reaching;
mod rounding;
mod tables;
#[cfg(test)]
mod tests;
mod threading;
mod transfer;
mod undefined;
mod value_numbering;
mod values;

use rustc_hash::FxHashSet;

pub(super) use self::frequencies::write_frequencies;
pub(super) use self::lattice::Value;
pub(super) use self::mem2reg::promote_slots;
pub(super) use self::preheaders::fill_preheaders;
pub(crate) use self::rounding::Claims;
pub(super) use self::rounding::{claims, hide_operands, is_plain, pin_rounding};
pub(super) use self::tables::bytes_of;
pub(super) use self::transfer::{Transfer, is_exact};
pub(super) use self::undefined::{undefined_registers, zero_undefined};
pub(super) use self::values::Values;
use super::context::Context;
use super::ir::{Kind, Routine, verify};

/// Promotion reveals constants and pointers, and folding them lets more be promoted.
const ROUNDS: usize = 6;
/// The statements that unrolling may add to a routine: a start, more for each it has, and a limit.
const UNROLL_START: usize = 2_000;
const UNROLL_FACTOR: usize = 8;
const UNROLL_MOST: usize = 20_000;

/// Turns parameters and stack slots into registers and folds what that makes constant, which may
/// reveal the targets of indirect calls.
pub(super) fn simplify(routine: &mut Routine, context: &mut Context) {
    verify(routine, "inlining", context);
    promote_and_fold(routine, context);
    let table_loads = tables::indexed_loads(routine, context);
    if table_loads == 0 && !fold::has_indexed_slot(routine, context) {
        return;
    }
    // ptxas unrolls for speed by itself, so unrolled code is kept only if it frees a slot or folds a table.
    let mut unrolled = routine.clone();
    let fuel = (UNROLL_START + UNROLL_FACTOR * routine.code.len()).min(UNROLL_MOST);
    fold::fold(&mut unrolled, fuel, context);
    verify(&unrolled, "unrolling", context);
    promote_and_fold(&mut unrolled, context);
    if accessed_slots(&unrolled, context) < accessed_slots(routine, context)
        || tables::indexed_loads(&unrolled, context) < table_loads
    {
        *routine = unrolled;
    }
}

fn promote_and_fold(routine: &mut Routine, context: &mut Context) {
    for _ in 0..ROUNDS {
        let has_promoted = promote_slots(routine, context);
        verify(routine, "mem2reg", context);
        let has_folded = fold::fold(routine, 0, context);
        verify(routine, "folding", context);
        let has_read = tables::fold_loads(routine, context);
        verify(routine, "reading tables", context);
        dead_code::remove(routine);
        verify(routine, "dead-code removal", context);
        if !(has_promoted || has_folded || has_read) {
            break;
        }
    }
}

/// A slot whose address is only compared still has a name, but costs nothing.
fn accessed_slots(routine: &Routine, context: &Context) -> usize {
    let values = Values::new(routine, context);
    FxHashSet::from_iter(routine.ops().filter_map(|op| values.address(op)?.slot)).len()
}

pub(super) fn slots_in_use(routine: &Routine) -> usize {
    let is_used = routine.used();
    routine.locals.iter().filter(|(id, it)| it.kind == Kind::Slot && is_used[id.index()]).count()
}

/// Improves a routine into which nothing more is being inlined.
pub(super) fn finish(routine: &mut Routine, context: &mut Context) {
    address_spaces::infer_spaces(routine, context);
    verify(routine, "address-space inference", context);
    value_numbering::reuse_values(routine, context);
    verify(routine, "value numbering", context);
    hoisting::hoist_loads(routine, context);
    verify(routine, "hoisting", context);
    dead_code::remove(routine);
    frames::overlay(routine);
    verify(routine, "overlaying frames", context);
}
