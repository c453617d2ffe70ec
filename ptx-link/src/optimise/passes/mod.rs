//! The passes that follow inlining, and do what ptxas leaves undone.

mod dead_code;
mod frames;
mod numbering;
mod promote;
mod spaces;
mod transfer;
mod values;

pub(super) use self::transfer::{Transfer, is_exact};
pub(super) use self::values::{Value, Values};
use super::context::Context;
use super::ir::Routine;

/// Each round frees the slots that only the slots of the round before pointed to.
const PROMOTION_ROUNDS: usize = 6;

/// Turns parameter and stack slots into registers, which may reveal the targets of indirect calls.
pub(super) fn simplify(routine: &mut Routine, context: &mut Context) {
    for _ in 0..PROMOTION_ROUNDS {
        dead_code::remove(routine);
        if !promote::promote_slots(routine, context) {
            break;
        }
    }
}

/// Improves a routine into which nothing more is being inlined.
pub(super) fn finish(routine: &mut Routine, context: &mut Context) {
    spaces::name_spaces(routine, context);
    numbering::reuse_values(routine, context);
    dead_code::remove(routine);
    frames::overlay(routine);
}
