//! The basic blocks as ptxas has them when it fuses, by which time some instructions have become branches.

use ptx_parser::isa::{Float, Operation};
use rustc_hash::FxHashSet;

use super::constancy::{Constancy, Known};
use super::loops::Loops;
use crate::optimise::ir::{Node, Op, Routine};
use crate::optimise::passes::dead_code::needed;

/// The statements to look at behind a branch, before it counts as one that ptxas may remove.
const LONGEST_SEARCH: usize = 64;

/// How a block ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Certain,
    /// It may be one with the next, depending on the GPU or on what ptxas unrolls.
    Doubtful,
}

pub(super) struct Blocks {
    /// The block of each position.
    numbers: Vec<u32>,
    ends: Vec<End>,
    /// The position of each jump or return, and where it leads if that is known.
    jumps: Vec<(usize, Option<usize>)>,
    /// For each position, whether it stays if ptxas removes the branches that may decide nothing.
    stays: Vec<bool>,
}

impl Blocks {
    pub(super) fn new(
        routine: &Routine,
        loops: &Loops,
        constancy: &Constancy,
        variants: &[bool],
    ) -> Self {
        let finder = Finder::new(routine, loops, constancy, variants);
        let jumps = routine.numbered_ops().filter(|(_, op)| op.jumps());
        let deciding = jumps.clone().filter(|&(at, _)| !finder.decides_nothing(at));
        let tests = FxHashSet::from_iter(deciding.filter_map(|(_, op)| op.predicate()));
        let mut this = Self {
            numbers: Vec::with_capacity(routine.code.len()),
            ends: Vec::new(),
            jumps: jumps.map(|(at, op)| (at, loops.target(op))).collect(),
            stays: needed(routine, |op| {
                has_effect(op) || op.predicate().is_some_and(|it| tests.contains(&it))
            }),
        };
        for (at, node) in routine.code.iter().enumerate() {
            let (before, after) = match node {
                Node::Label(label) if finder.ways_in[label.index()].0 > 0 => {
                    (Some(finder.join(at)), None)
                }
                Node::Op(op) if op.guard.is_some() && !op.transfers_control() => {
                    (Some(End::Doubtful), Some(End::Doubtful))
                }
                Node::Op(op) => (None, finder.after(at, op)),
                _ => (None, None),
            };
            this.ends.extend(before);
            this.numbers.push(this.ends.len() as u32);
            this.ends.extend(after);
        }
        this.ends.push(End::Certain);
        this
    }

    pub(super) fn number(&self, at: usize) -> u32 {
        self.numbers[at]
    }

    pub(super) fn are_together(&self, a: usize, b: usize) -> bool {
        self.numbers[a] == self.numbers[b]
    }

    /// Whether control may go from one position elsewhere than to the other, later one.
    pub(super) fn may_skip(&self, from: usize, to: usize) -> bool {
        let [first, last] = [from, to].map(|at| self.jumps.partition_point(|it| it.0 < at));
        let is_within =
            |&(_, target): &(_, Option<usize>)| target.is_some_and(|it| from < it && it < to);
        to < from || last - first > LONGEST_SEARCH || !self.jumps[first..last].iter().all(is_within)
    }

    pub(super) fn stays(&self, at: usize) -> bool {
        self.stays[at]
    }

    pub(super) fn end_after(&self, at: usize) -> End {
        self.ends[self.numbers[at] as usize]
    }
}

struct Finder<'a> {
    routine: &'a Routine,
    loops: &'a Loops,
    constancy: &'a Constancy,
    /// For each label, how many operands name it, and whether the code before runs into it.
    ways_in: Vec<(u32, bool)>,
    /// For each predicate, whether it compares integers, as the test of a countable loop does.
    counts: Vec<bool>,
    /// For each position, whether anything but a branch depends on it.
    matters: Vec<bool>,
    /// The positions in loops that matter and that stay there.
    lasting: Vec<usize>,
}

impl<'a> Finder<'a> {
    fn new(
        routine: &'a Routine,
        loops: &'a Loops,
        constancy: &'a Constancy,
        variants: &[bool],
    ) -> Self {
        let locals = routine.locals.len();
        let (mut ways_in, mut counts, mut runs_on) =
            (vec![(0, false); locals], vec![false; locals], true);
        for node in &routine.code {
            node.terms().for_each(|term| term.each_local(&mut |id| ways_in[id.index()].0 += 1));
            match node {
                Node::Label(label) => {
                    ways_in[label.index()].1 = std::mem::replace(&mut runs_on, true)
                }
                Node::Op(op) => {
                    runs_on = !op.leaves();
                    let compares = matches!(op.facts.operation, Operation::Compare(_));
                    op.each_written(&mut |id| counts[id.index()] |= compares);
                }
                _ => {}
            }
        }
        let matters = needed(routine, has_effect);
        let lasting =
            routine.numbered_ops().map(|it| it.0).filter(|&at| matters[at] && variants[at]);
        Self { routine, loops, constancy, ways_in, counts, lasting: lasting.collect(), matters }
    }

    fn join(&self, at: usize) -> End {
        doubtful_if(
            self.constancy.has_constant_branch
                || self.constancy.is_counted(at, self.loops)
                || self.starts_idle_loop(at),
        )
    }

    /// Whether a loop starts here that ptxas may empty, and then remove.
    fn starts_idle_loop(&self, at: usize) -> bool {
        let next = self.lasting.get(self.lasting.partition_point(|&it| it < at));
        self.loops.ends.get(&at).is_some_and(|end| next.is_none_or(|it| it > end))
    }

    fn after(&self, at: usize, op: &Op) -> Option<End> {
        let it = &op.facts.semantics;
        let is_variable = |term| self.constancy.of_term(term) == Known::Never;
        match it.operation {
            Operation::Call => Some(End::Certain),
            Operation::Branch | Operation::Return | Operation::Exit => Some(self.branch(at, op)),
            // A division keeps its branch even if both operands are constant.
            Operation::Divide if has_slow_path(op) => Some(End::Certain),
            _ if has_slow_path(op) => {
                Some(doubtful_if(!op.operands.last().is_some_and(is_variable)))
            }
            _ if it.is_approximate() => None,
            Operation::Divide | Operation::Remainder | Operation::FindBit => Some(End::Doubtful),
            Operation::Load | Operation::Store => None,
            Operation::Atomic if !it.is_ordered => None,
            _ => (!op.facts.is_pure).then_some(End::Doubtful),
        }
    }

    fn branch(&self, at: usize, op: &Op) -> End {
        if op.predicate().is_some_and(|it| self.constancy.of(it) != Known::Never) {
            return End::Doubtful;
        }
        // A jump through a table goes if nothing is left of its cases.
        let Some(target) = self.loops.target(op) else {
            return doubtful_if(op.facts.operation == Operation::Branch);
        };
        let ends_a_trip =
            self.loops.around(at).is_some_and(|it| target <= at || target > *it.span.end());
        match op.predicate() {
            Some(predicate) => doubtful_if(
                self.decides_nothing(at) || ends_a_trip && self.counts[predicate.index()],
            ),
            None if ends_a_trip => End::Doubtful,
            None if op.branch_target().is_some_and(|it| self.ways_in[it.index()] == (1, false)) => {
                End::Doubtful
            }
            None => self.join(target),
        }
    }

    /// Whether all ways on from a branch lead to one instruction, past only other branches and their tests.
    fn decides_nothing(&self, branch: usize) -> bool {
        let target = self.routine.code[branch].op().and_then(|op| self.loops.target(op));
        if let Some(target) = target.filter(|it| (branch..branch + LONGEST_SEARCH).contains(it))
            && (branch + 1..target).all(|at| {
                self.routine.code[at]
                    .op()
                    .is_none_or(|op| !self.matters[at] && !op.transfers_control())
            })
        {
            return true;
        }
        let (mut pending, mut landing) = (vec![branch], None);
        for _ in 0..LONGEST_SEARCH {
            let Some(at) = pending.pop() else { break };
            let node = self.routine.code.get(at);
            match node.and_then(Node::op).map(|op| (op, self.loops.target(op))) {
                None if node.is_some() => pending.push(at + 1),
                Some((op, Some(target))) => {
                    pending.extend([target].into_iter().chain(op.guard.as_ref().map(|_| at + 1)))
                }
                Some(_) if !self.matters[at] => pending.push(at + 1),
                _ if *landing.get_or_insert(at) != at => return false,
                _ => {}
            }
        }
        true
    }
}

/// Whether `op` stays even if nothing reads what it writes. A branch does not.
pub(super) fn has_effect(op: &Op) -> bool {
    let is_plain_load = op.facts.operation == Operation::Load && !op.facts.semantics.is_ordered;
    !(op.facts.is_pure || is_plain_load || op.branch_target().is_some())
}

fn doubtful_if(condition: bool) -> End {
    if condition { End::Doubtful } else { End::Certain }
}

/// Whether ptxas expands `op` into code that calls a routine for the rare cases.
pub(in crate::optimise) fn has_slow_path(op: &Op) -> bool {
    let it = &op.facts.semantics;
    matches!(it.operation, Operation::Divide | Operation::Reciprocal | Operation::SquareRoot)
        && it.float.is_some()
        && (!it.is_approximate() || it.float == Some(Float::F64) && !it.flushes)
}
