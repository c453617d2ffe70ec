//! Ends the false lives of registers that a function writes only on some paths.
//!
//! ptxas has to assume that such a register still holds the value of an earlier call, so after inlining
//! it would be kept through all of the caller's loop. Each copy therefore starts with `mov r, _`, which
//! the passes ignore, and which becomes a move of zero in the end.

use rustc_hash::{FxHashMap, FxHashSet};

use super::op_index::OpIndex;
use crate::optimise::ir::{Id, Node, Op, Routine, Term};

/// The steps that the search may take for each statement. It finds fewer registers once they are spent.
const STEPS_PER_STATEMENT: usize = 256;

/// The registers that some path reads before it writes them.
pub(in crate::optimise) fn undefined_registers(routine: &Routine) -> Vec<Id> {
    let code = &routine.code;
    let readers = OpIndex::new(routine, |op, mut visit| {
        let read =
            op.operands.iter().enumerate().filter(|(at, _)| op.writes >> at.min(&31) & 1 == 0);
        op.guard.iter().chain(read.map(|it| it.1)).for_each(|it| it.each_local(&mut visit));
    });
    let mut jumps = FxHashMap::<Id, Vec<usize>>::default();
    for (at, op) in routine.numbered_ops() {
        op.branch_target().into_iter().for_each(|label| jumps.entry(label).or_default().push(at));
    }
    let (mut visitor, mut steps) = (vec![None; code.len()], code.len() * STEPS_PER_STATEMENT);
    let mut is_live_at_start = |&id: &Id| {
        let mut pending = Vec::from_iter(readers.of(id));
        while let Some(at) = pending.pop().filter(|_| steps > 0) {
            steps -= 1;
            if visitor[at].replace(id) == Some(id) {
                continue;
            }
            let Some(before) = at.checked_sub(1) else { return true };
            pending.extend(code[at].label().and_then(|it| jumps.get(&it)).into_iter().flatten());
            let stops = |op: &Op| op.leaves() || always_writes(op, id);
            pending.extend((!code[before].op().is_some_and(stops)).then_some(before));
        }
        false
    };
    let parameters = FxHashSet::from_iter(&routine.parameters);
    let movable = routine.locals.iter().filter(|(id, it)| {
        it.is_scalar_register()
            && [1, 16, 32, 64].contains(&it.ty.bits())
            && !parameters.contains(id)
    });
    movable.map(|it| it.0).filter(&mut is_live_at_start).collect()
}

fn always_writes(op: &Op, register: Id) -> bool {
    let mut writes = false;
    op.each_written(&mut |id| writes |= id == register);
    writes && op.guard.is_none()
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
