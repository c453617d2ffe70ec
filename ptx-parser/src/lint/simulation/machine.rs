//! The state of one simulated block, and the loop that runs it.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::footprint::Footprints;
use super::history::History;
use super::joins::Join;
use super::launch::{Launch, Misfit};
use super::predicates::{Constraint, Formula};
use super::program::{Program, SharedVariable};
use super::synchronisation::{Barrier, Wait};
use super::thread_set::ThreadSet;
use super::value::{Taint, Value};
use super::vectors::{SetId, Vectors};
use super::{Findings, Programs};
use crate::ast::Name;
use crate::flow::Block;
use crate::lint::analysis::ModuleFacts;

/// How many steps a path goes on through code that others have run: at first, and once it has been to shared memory
/// in code of its own.
const REVISITED_STEPS: [usize; 2] = [200, 3000];

/// Threads that are at the same instruction.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub(super) threads: SetId,
    pub(super) frame: usize,
    pub(super) block: Block,
    pub(super) step: usize,
    /// Where it meets the other side of its last branch: an index into [`Path::joins`].
    pub(super) join: Option<usize>,
    /// The taint of the branches that it is behind. With one, each of its threads only may be here.
    pub(super) doubt: Taint,
}

/// One call of a function.
#[derive(Clone)]
pub(super) struct Frame {
    pub(super) program: Rc<Program>,
    /// Its first cell. Those of its registers are followed by a trip count for each loop.
    pub(super) cells: usize,
    /// Where its blocks start in [`Machine::visited`].
    pub(super) visited: usize,
    /// The address of its first private variable.
    pub(super) stack: i64,
    /// The caller, after the call.
    pub(super) caller: Option<Group>,
}

/// A register, or a piece of private memory.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) value: Value,
    /// The threads that have written it.
    pub(super) threads: SetId,
    pub(super) written_at: u32,
}

impl Cell {
    pub(super) const UNWRITTEN: Self =
        Self { value: Value::UNKNOWN, threads: SetId::NONE, written_at: 0 };
}

/// All that depends on the way taken through the kernel, but for the registers.
#[derive(Clone)]
pub(super) struct Path {
    pub(super) ready: Vec<Group>,
    pub(super) waiting: Vec<(Group, Wait)>,
    pub(super) joins: Vec<Join>,
    pub(super) frames: Vec<Frame>,
    /// The threads that have not exited.
    pub(super) live: ThreadSet,
    /// Local memory and parameters, with the size of each piece.
    pub(super) private: BTreeMap<i64, (i64, Cell)>,
    pub(super) stack_top: i64,
    pub(super) constraints: Vec<Constraint>,
    /// Whether all threads have been taken to pass a check of their index against an unknown.
    pub(super) has_assumed_bound: bool,
    /// Whether an unknown has been halved. Nothing then says how large it is beside its half.
    pub(super) has_halved: bool,
    pub(super) barriers: Vec<Barrier>,
    /// Whether the phases of the mbarriers are no longer known.
    pub(super) lost_phases: bool,
    pub(super) history: History,
    pub(super) last_synchronised_at: u32,
    /// When the whole block last passed a barrier.
    pub(super) epoch: u32,
}

/// A path that is yet to be taken. Its last ready group is at a branch.
pub(super) struct Alternative {
    pub(super) path: Path,
    pub(super) cells: usize,
    pub(super) trail: usize,
    pub(super) is_taken: bool,
    /// The block that it leads to, as an index into [`Machine::visited`].
    pub(super) target: usize,
}

pub(super) struct Machine<'a> {
    pub(super) module: &'a ModuleFacts<'a>,
    pub(super) programs: &'a mut Programs,
    pub(super) vectors: &'a mut Vectors,
    pub(super) footprints: &'a mut Footprints,
    pub(super) launch: Launch,
    pub(super) path: Path,
    pub(super) cells: Vec<Cell>,
    /// What cells held before they were written, to go back to an alternative.
    pub(super) trail: Vec<(usize, Cell)>,
    pub(super) alternatives: Vec<Alternative>,
    /// The side that the next branch must take.
    pub(super) forced: Option<bool>,
    pub(super) formulas: FxHashMap<u64, Formula>,
    /// The symbols that stand for what skipped trips of a loop have left. Unlike an argument, they are not free.
    pub(super) skipped: FxHashSet<u64>,
    pub(super) shared: Vec<SharedVariable>,
    /// For each block of each function that has been called, the first path that entered it, or 0.
    pub(super) visited: Vec<u32>,
    pub(super) first_blocks: FxHashMap<Name, usize>,
    /// The frames and blocks that have been run behind the outermost doubtful branch.
    pub(super) walked: FxHashSet<(usize, Block)>,
    pub(super) axes: [bool; 3],
    pub(super) clock: u32,
    pub(super) steps_left: usize,
    /// The steps of other paths' blocks that the path has entered since the last new one.
    pub(super) revisited: usize,
    pub(super) has_new_accesses: bool,
    /// From 1.
    pub(super) path_number: u32,
    pub(super) findings: Findings,
    pub(super) misfit: Option<Misfit>,
}

impl Path {
    pub(super) fn new(live: ThreadSet) -> Self {
        Self {
            ready: Vec::new(),
            waiting: Vec::new(),
            joins: Vec::new(),
            frames: Vec::new(),
            live,
            private: BTreeMap::new(),
            stack_top: super::memory::PRIVATE.start,
            constraints: Vec::new(),
            has_assumed_bound: false,
            has_halved: false,
            barriers: Vec::new(),
            lost_phases: false,
            history: History::default(),
            last_synchronised_at: 0,
            epoch: 0,
        }
    }
}

impl Machine<'_> {
    /// Runs a kernel along enough paths to enter each block that can be entered.
    pub(super) fn run(&mut self, kernel: Rc<Program>) {
        let group = self.enter(kernel, None, SetId::ALL);
        self.start(group, Block::ENTRY);
        loop {
            while self.is_running() {
                match self.path.ready.pop() {
                    Some(group) => self.run_group(group),
                    None if self.wake() => {}
                    None => break,
                }
            }
            self.confirm_races();
            if !self.take_alternative() {
                return;
            }
        }
    }

    fn is_running(&self) -> bool {
        let is_new = self.revisited < REVISITED_STEPS[usize::from(self.has_new_accesses)];
        is_new && self.steps_left > 0 && self.misfit.is_none()
    }

    /// Ends the path if it is in code that another has run.
    pub(super) fn end_if_revisiting(&mut self) {
        self.has_new_accesses = false;
        if self.revisited > 0 {
            self.revisited = REVISITED_STEPS[1];
        }
    }

    /// Takes note that a group is at the start of its block. `None` if that ends the group.
    pub(super) fn visit(&mut self, group: Group, goes_round: bool) -> Option<Group> {
        let frame = &self.path.frames[group.frame];
        let (program, first) =
            (&frame.program, &mut self.visited[frame.visited + group.block.index()]);
        match *first {
            0 => (*first, self.revisited) = (self.path_number, 0),
            path if path == self.path_number => {}
            _ => self.revisited += program.steps_of(group.block).len(),
        }
        if let Some(number) = program.structure.loop_at(group.block) {
            let counter = frame.cells + program.registers.len() + number as usize;
            self.count_trip(
                &group,
                counter,
                goes_round && self.cells[counter].threads != SetId::NONE,
            )?;
        }
        Some(group)
    }

    /// Runs a group until it waits, splits or ends.
    fn run_group(&mut self, mut group: Group) {
        while self.is_running() {
            let program = self.path.frames[group.frame].program.clone();
            let (clock, computed) = (self.clock, self.vectors.computed());
            let next = self.run_block(group, &program);
            let vectors = self.vectors.computed() - computed;
            self.spend(1 + (self.clock - clock) as usize + vectors * self.launch.threads() / 64);
            match next {
                Some(next) => group = next,
                None => return,
            }
        }
    }

    fn take_alternative(&mut self) -> bool {
        while let Some(next) = self.alternatives.pop() {
            if self.visited[next.target] != 0 || self.steps_left == 0 || self.misfit.is_some() {
                continue;
            }
            self.cells.truncate(next.cells);
            for (index, old) in self.trail.drain(next.trail..).rev() {
                if let Some(cell) = self.cells.get_mut(index) {
                    *cell = old;
                }
            }
            (self.path, self.forced) = (next.path, Some(next.is_taken));
            (self.has_new_accesses, self.revisited) = (false, 0);
            self.path_number += 1;
            return true;
        }
        false
    }

    pub(super) fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    /// An unknown that is the same in all threads, and unrelated to any other.
    pub(super) fn fresh_unknown(&mut self) -> Value {
        self.clock += 1;
        Value::unknown_uniform(self.clock)
    }

    /// How many cells an alternative will go back to.
    #[inline]
    pub(super) fn kept_cells(&self) -> usize {
        self.alternatives.last().map_or(0, |it| it.cells)
    }

    #[inline]
    pub(super) fn set_cell(&mut self, index: usize, cell: Cell) {
        if index < self.kept_cells() {
            self.trail.push((index, self.cells[index]));
        }
        self.cells[index] = cell;
    }

    /// What a cell holds after some threads have written it.
    #[inline]
    pub(super) fn overwritten(&mut self, old: Cell, value: Value, threads: SetId) -> Cell {
        let written_at = self.clock;
        if threads == SetId::ALL || old.threads == SetId::NONE || old.threads == threads {
            return Cell { value, threads, written_at };
        }
        let both = *self.vectors.set(threads) | *self.vectors.set(old.threads);
        let others = (both - *self.vectors.set(threads)) & self.path.live;
        if others.is_empty() {
            return Cell { value, threads, written_at };
        }
        let value = self.vectors.blend(threads, value, old.value);
        Cell { value, threads: self.vectors.set_id(both), written_at }
    }
}
