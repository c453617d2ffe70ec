//! Removes computations whose results nothing needs, such as the address of a promoted slot.

use super::op_index::OpIndex;
use super::reaching::Reaching;
use crate::optimise::ir::{Id, Node, Op, Routine};

pub(super) fn remove(routine: &mut Routine) {
    remove_unless(routine, |_| false);
}

pub(super) fn remove_unless(routine: &mut Routine, stays: fn(&Op) -> bool) {
    let mut is_live = needed(routine, |op| !op.facts.is_pure || stays(op)).into_iter();
    routine.code.retain(|_| is_live.next().unwrap_or(true));
}

/// For each position, whether it has no instruction, a root, or one that a root or a result depends on.
pub(super) fn needed(routine: &Routine, is_root: impl Fn(&Op) -> bool) -> Vec<bool> {
    let mut is_live = Vec::from_iter(routine.code.iter().map(|it| it.op().is_none_or(&is_root)));
    let writers = OpIndex::new(routine, |op, mut visit| op.each_written(&mut visit));
    let mut is_needed = vec![false; routine.locals.len()];
    let mut pending = Vec::from_iter(routine.results.iter().copied());
    let need = |node: &Node, pending: &mut Vec<Id>| {
        node.terms().for_each(|term| term.each_local(&mut |id| pending.push(id)));
    };
    for (node, _) in routine.code.iter().zip(&is_live).filter(|(_, is_live)| **is_live) {
        need(node, &mut pending);
    }
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut is_needed[id.index()], true) {
            for at in writers.of(id) {
                if !std::mem::replace(&mut is_live[at], true) {
                    need(&routine.code[at], &mut pending);
                }
            }
        }
    }
    is_live
}

/// Removes the pure writes that reach no read, though other writes of their register do.
/// Returns whether there were any.
pub(super) fn remove_unread(routine: &mut Routine, stays: fn(&Op) -> bool) -> bool {
    let readers = OpIndex::new(routine, |op, mut visit| op.each_read(&mut visit));
    let (mut reaching, mut is_read) = (Reaching::new(routine), vec![false; routine.code.len()]);
    let is_followed = Vec::from_iter(routine.locals.iter().map(|(id, local)| {
        local.is_scalar_register()
            && !local.is_ssa
            && !routine.results.contains(&id)
            && reaching.walk(id, readers.of(id), |at| is_read[at] = true).is_some()
    }));
    let (count, mut is_read) = (routine.code.len(), is_read.into_iter());
    let is_removable = |op: &Op| {
        op.facts.is_pure
            && !stays(op)
            && op.destination(&routine.locals).is_some_and(|it| is_followed[it.index()])
    };
    routine
        .code
        .retain(|node| is_read.next() != Some(false) || !node.op().is_some_and(is_removable));
    routine.code.len() < count
}
