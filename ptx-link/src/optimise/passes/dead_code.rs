//! Removes computations whose results nothing needs, such as the address of a promoted slot.

use super::op_index::OpIndex;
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
