//! From a local to the instructions that read or write it.

use crate::optimise::ir::{Id, Op, Routine};

/// For each local, the instructions that have to do with it.
pub(super) struct OpIndex {
    first: Vec<Option<u32>>,
    /// A position in the code, and the next entry of the same local.
    entries: Vec<(u32, Option<u32>)>,
}

impl OpIndex {
    pub(super) fn new(routine: &Routine, locals_of: impl Fn(&Op, &mut dyn FnMut(Id))) -> Self {
        Self::with_positions(routine, |_, op, visit| locals_of(op, visit))
    }

    pub(super) fn with_positions(
        routine: &Routine,
        locals_of: impl Fn(usize, &Op, &mut dyn FnMut(Id)),
    ) -> Self {
        let mut index = Self { first: vec![None; routine.locals.len()], entries: Vec::new() };
        for (at, op) in routine.numbered_ops() {
            locals_of(at, op, &mut |id| {
                let next = index.first[id.index()].replace(index.entries.len() as u32);
                index.entries.push((at as u32, next));
            });
        }
        index
    }

    /// The last one comes first.
    pub(super) fn of(&self, id: Id) -> impl Iterator<Item = usize> {
        let entry = |index: Option<u32>| Some(self.entries[index? as usize]);
        let entries = std::iter::successors(entry(self.first[id.index()]), move |it| entry(it.1));
        entries.map(|(at, _)| at as usize)
    }
}
