//! Finds the writes of a register that reach its reads, by walking back from each read.

use rustc_hash::FxHashMap;

use crate::optimise::ir::{Id, Kind, Node, Op, Routine};

/// The steps that all walks together may take, for each statement.
const STEPS_PER_STATEMENT: usize = 256;

pub(super) struct Reaching<'a> {
    code: &'a [Node],
    /// The positions from which each label is reached. A table of labels is one too.
    jumps: FxHashMap<Id, Vec<usize>>,
    /// The register whose walk has last been at each position.
    visitor: Vec<Option<Id>>,
    steps: usize,
}

impl<'a> Reaching<'a> {
    pub(super) fn new(routine: &'a Routine) -> Self {
        let (code, mut jumps) = (&routine.code[..], FxHashMap::<Id, Vec<usize>>::default());
        for (at, node) in code.iter().enumerate() {
            let mut note = |id| {
                if routine.locals[id].kind == Kind::Label {
                    jumps.entry(id).or_default().push(at);
                }
            };
            node.terms().for_each(|term| term.each_local(&mut note));
        }
        let steps = code.len() * STEPS_PER_STATEMENT;
        Self { code, jumps, visitor: vec![None; code.len()], steps }
    }

    /// Calls `found` with the position of each write that reaches one of `reads`. Returns whether the
    /// start of the routine does too, or `None` once the steps are spent. A register can be walked once.
    pub(super) fn walk(
        &mut self,
        register: Id,
        reads: impl Iterator<Item = usize>,
        mut found: impl FnMut(usize),
    ) -> Option<bool> {
        let (mut pending, mut is_live_at_start) = (Vec::from_iter(reads), false);
        while let Some(at) = pending.pop() {
            self.steps = self.steps.checked_sub(1)?;
            if self.visitor[at].replace(register) == Some(register) {
                continue;
            }
            pending.extend(
                self.code[at].label().and_then(|it| self.jumps.get(&it)).into_iter().flatten(),
            );
            let Some(before) = at.checked_sub(1) else {
                is_live_at_start = true;
                continue;
            };
            match self.code[before].op() {
                Some(op) if op.leaves() => {}
                Some(op) if writes(op, register) => {
                    found(before);
                    pending.extend(op.guard.as_ref().map(|_| before));
                }
                _ => pending.push(before),
            }
        }
        Some(is_live_at_start)
    }
}

fn writes(op: &Op, register: Id) -> bool {
    let mut writes = false;
    op.each_written(&mut |id| writes |= id == register);
    writes
}
