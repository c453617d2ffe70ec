//! Which registers of a function, assembled alone, ptxas can work out by itself.

use ptx_parser::isa::{Float, Operation};
use rustc_hash::FxHashSet;

use super::loops::Loops;
use crate::optimise::ir::{Id, Kind, Op, Ref, Routine, Term};
use crate::optimise::passes::lattice::Value;
use crate::optimise::passes::op_index::OpIndex;
use crate::optimise::passes::values::Values;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Known {
    Always,
    /// If ptxas unrolls a loop, removes a branch or keeps an array in registers.
    Perhaps,
    Never,
}

pub(super) struct Constancy {
    registers: Vec<Known>,
    /// Whether ptxas removes some branch, and with it perhaps the other ways into a label.
    pub(super) has_constant_branch: bool,
    /// The positions of the accesses to slots that ptxas may keep in registers.
    pub(super) promotable: FxHashSet<usize>,
}

impl Constancy {
    pub(super) fn new(routine: &Routine, loops: &Loops, values: &Values) -> Self {
        let promotable = FxHashSet::default();
        let mut this = Self { registers: Vec::new(), has_constant_branch: false, promotable };
        this.solve(routine, loops);
        let mut guards = routine.ops().filter_map(Op::predicate);
        this.has_constant_branch = guards.any(|id| this.of(id) == Known::Always);
        this.promotable = this.promotable_accesses(routine, values);
        if this.has_constant_branch || !this.promotable.is_empty() {
            this.solve(routine, loops);
        }
        this
    }

    pub(super) fn of(&self, id: Id) -> Known {
        self.registers[id.index()]
    }

    pub(super) fn of_term(&self, term: &Term) -> Known {
        let mut known = Known::Always;
        term.each_ref(&mut |it| {
            known = known.max(if let Ref::Local(id) = it { self.of(id) } else { Known::Never });
        });
        known
    }

    /// Whether the loop around this position may have a known number of trips.
    pub(super) fn is_counted(&self, at: usize, loops: &Loops) -> bool {
        loops.around(at).is_some_and(|it| it.tests.iter().any(|&id| self.of(id) != Known::Never))
    }

    fn solve(&mut self, routine: &Routine, loops: &Loops) {
        let is_exact = |id| routine.locals[id].is_ssa || routine.locals[id].kind == Kind::Slot;
        let initial = |(id, _)| if is_exact(id) { Known::Always } else { Known::Never };
        self.registers = routine.locals.iter().map(initial).collect();
        for (_, op) in routine
            .numbered_ops()
            .filter(|&(at, _)| self.has_constant_branch || loops.around(at).is_some())
        {
            op.each_written(&mut |id| {
                self.registers[id.index()] = self.registers[id.index()].min(Known::Perhaps);
            });
        }
        routine.parameters.iter().for_each(|id| self.registers[id.index()] = Known::Never);
        let readers = OpIndex::with_positions(routine, |at, op, mut visit| {
            op.each_read(&mut visit);
            loops.around(at).into_iter().flat_map(|it| &it.tests).copied().for_each(visit);
        });
        let mut pending = Vec::from_iter((0..routine.code.len()).rev());
        while let Some(at) = pending.pop() {
            let Some(op) = routine.code[at].op() else { continue };
            let result = self.result(at, op);
            let runs_on = loops.around(at).is_some() && !self.is_counted(at, loops);
            op.each_written(&mut |id| {
                let known = if runs_on && !is_exact(id) { Known::Never } else { result };
                if known > self.of(id) {
                    self.registers[id.index()] = known;
                    pending.extend(readers.of(id));
                }
            });
        }
    }

    fn result(&self, at: usize, op: &Op) -> Known {
        match op.facts.semantics.operation {
            Operation::Load if self.promotable.contains(&at) => Known::Perhaps,
            Operation::ToGeneric(_) => Known::Never,
            _ if !op.facts.is_pure => Known::Never,
            _ => {
                let read = op.guard.iter().chain(op.operands.iter().skip(1));
                let known = read.map(|term| self.of_term(term)).max().unwrap_or(Known::Never);
                known.max(folding(op))
            }
        }
    }

    /// ptxas leaves a slot in memory if it has a generic address, or an access at an unknown place.
    fn promotable_accesses(&self, routine: &Routine, values: &Values) -> FxHashSet<usize> {
        let (mut accesses, mut in_memory) = (Vec::new(), FxHashSet::default());
        for (at, op) in routine.numbered_ops() {
            op.each_written(&mut |id| match values.of_local(id) {
                Value::Pointer(pointer) if pointer.is_generic => in_memory.extend(pointer.slot),
                _ => {}
            });
            if let Some(slot) = values.address(op).and_then(|it| it.slot)
                && let Some((Ref::Local(base), _)) = op.address()
            {
                accesses.push((at, slot));
                in_memory.extend((self.of(base) == Known::Never).then_some(slot));
            }
        }
        accesses.into_iter().filter(|(_, slot)| !in_memory.contains(slot)).map(|it| it.0).collect()
    }
}

/// Whether ptxas computes an instruction itself once its operands are constant.
fn folding(op: &Op) -> Known {
    let it = &op.facts.semantics;
    match it.operation {
        _ if it.is_approximate() && it.float != Some(Float::F32) => Known::Never,
        // It finds these too late to fold what follows.
        Operation::Absolute if it.flushes => Known::Perhaps,
        _ => Known::Always,
    }
}
