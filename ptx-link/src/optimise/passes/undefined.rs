//! Ends the false lives of registers that a function writes only on some paths.
//!
//! ptxas has to assume that such a register still holds the value of an earlier call, so after inlining
//! it would be kept through all of the caller's loop. Each copy therefore starts with `mov r, _`, which
//! the passes ignore, and which becomes a move of zero in the end.

use rustc_hash::FxHashSet;

use super::op_index::OpIndex;
use super::reaching::Reaching;
use crate::optimise::ir::{Id, Node, Routine, Term};

/// The registers that some path reads before it writes them.
pub(in crate::optimise) fn undefined_registers(routine: &Routine) -> Vec<Id> {
    let readers = OpIndex::new(routine, |op, mut visit| {
        let read =
            op.operands.iter().enumerate().filter(|(at, _)| op.writes >> at.min(&31) & 1 == 0);
        op.guard.iter().chain(read.map(|it| it.1)).for_each(|it| it.each_local(&mut visit));
    });
    let mut reaching = Reaching::new(routine);
    let is_live_at_start = |&id: &Id| reaching.walk(id, readers.of(id), |_| {}) == Some(true);
    let parameters = FxHashSet::from_iter(&routine.parameters);
    let movable = routine.locals.iter().filter(|(id, it)| {
        it.is_scalar_register()
            && [1, 16, 32, 64].contains(&it.ty.bits())
            && !parameters.contains(id)
    });
    movable.map(|it| it.0).filter(is_live_at_start).collect()
}

pub(in crate::optimise) fn zero_undefined(routine: &mut Routine) {
    for node in &mut routine.code {
        if let Node::Op(op) = node
            && op.is_undefining()
        {
            op.operands[1] = Term::integer(0);
        }
    }
}
