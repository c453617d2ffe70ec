//! Branches. Threads that part run one side after the other, and reconverge at the post-dominator.
//!
//! A branch on an unknown that all threads share has two paths, each of which assumes its outcome. Behind a
//! branch on a tainted value, both sides run once for all threads, in doubt.

use super::action::Action;
use super::execute::Instance;
use super::machine::{Alternative, Cell, Group, Machine};
use super::program::Term;
use super::structure::Contents;
use super::thread_set::ThreadSet;
use super::value::{Taint, Value};
use super::vectors::SetId;
use crate::flow::Block;

/// The trips after which a loop is left if that depends on an unknown. Two show what one does to the next.
const OPEN_TRIPS: i64 = 2;
/// The steps that make a trip long.
const LONG_TRIP: u32 = 400;
/// The trips after which the rest of a loop is skipped. Halving the largest block takes ten.
const COUNTED_TRIPS: i64 = 12;

impl Machine<'_> {
    /// Ends a block with its `bra`, `brx`, `ret`, `exit` or `trap`.
    pub(super) fn branch(&mut self, it: &Instance) -> Option<Group> {
        let (group, cfg) = (it.group, &it.program.structure.cfg);
        let successors = cfg.successors(group.block);
        let sides = [*successors.last()?, *successors.first()?];
        if it.inputs().len() > 1 {
            return self.branch_by_index(it);
        }
        let guard = self.guard(it);
        if let Some(constant) = guard.as_constant() {
            return self.take(it, group, constant != 0, sides);
        }
        if guard.taint == Taint::Polled {
            self.path.history.go_blind();
        }
        let threads = *self.vectors.set(group.threads);
        let (holds, fails) = match guard.is_concrete() {
            true => self.truth(guard, None).map(|it| (it.holds & threads, it.fails & threads))?,
            false => self.decide(it, guard, sides)?,
        };
        if holds.is_empty() || fails.is_empty() {
            return self.take(it, group, fails.is_empty(), sides);
        }
        let doubt = if holds.intersects(&fails) { guard.taint } else { Taint::None };
        if group.doubt == Taint::None {
            self.walked.clear();
        }
        let block = it.program.structure.join(group.block);
        let step = it.program.steps_of(block).start;
        let join = self.add_join(&group, Group { block, step, ..group });
        for (threads, is_taken) in [(holds, true), (fails, false)] {
            let threads = self.vectors.set_id(threads);
            let part = Group { threads, join, doubt: group.doubt.join(doubt), ..group };
            let part = self.take(it, part, is_taken, sides);
            self.path.ready.extend(part);
        }
        None
    }

    /// The threads that take a branch on an unknown, and those that do not.
    fn decide(
        &mut self,
        it: &Instance,
        guard: Value,
        sides: [Block; 2],
    ) -> Option<(ThreadSet, ThreadSet)> {
        let (group, program) = (&it.group, it.program);
        let contents = sides.map(|side| program.side_contents(group.block, side));
        let either = contents[0].and(contents[1]);
        let traps = |side: usize| {
            let last = program.steps[program.steps_of(sides[side])].last();
            side == 1 && it.step.action == Action::Trap
                || last.is_some_and(|it| it.action == Action::Trap && it.guard.is_none())
        };
        // A branch around a barrier must be uniform, whatever it depends on. An assertion is taken to hold.
        let is_uniform = either.has(Contents::BARRIER) && group.doubt == Taint::None;
        let guard = match guard.taint {
            Taint::None => guard,
            _ if traps(0) || traps(1) => Value::constant(-i64::from(traps(0))),
            _ if is_uniform => {
                if self.path.barriers.iter().any(|it| it.is_partial()) {
                    self.path.history.go_blind();
                }
                self.fresh_unknown()
            }
            _ => guard,
        };
        let truth = match self.truth(guard, None) {
            Some(truth) => truth,
            None => {
                let is_taken = self.choose(it, sides);
                self.truth(guard, Some(is_taken))?
            }
        };
        self.forced = None;
        let threads = *self.vectors.set(group.threads);
        let (holds, fails) = (truth.holds & threads, truth.fails & threads);
        if holds.is_empty() || fails.is_empty() {
            let own = usize::from(fails.is_empty());
            let has_looped = self.trips_before(it, sides[own]).is_some_and(|trips| trips > 0);
            // The inputs that would skip a barrier may be ones that the kernel never gets.
            let skipped = contents[1 - own].without(contents[own].without(Contents::CALL));
            if !has_looped && skipped.without(Contents::WARP_BARRIER) != Contents::default() {
                self.lose_order(group);
            } else if !has_looped && skipped.has(Contents::WARP_BARRIER) {
                self.converge(group);
            }
        }
        Some((holds, fails))
    }

    /// Whether this path takes a branch that may go either way. The other side is kept for later if it is new.
    fn choose(&mut self, it: &Instance, sides: [Block; 2]) -> bool {
        if let Some(is_taken) = self.forced {
            return is_taken;
        }
        let (join, first) =
            (it.program.structure.join(it.group.block), self.path.frames[it.group.frame].visited);
        let is_empty = sides.map(|side| it.program.leads_straight_to(side, join));
        let is_new = [0, 1].map(|at| !is_empty[at] && self.visited[first + sides[at].index()] == 0);
        let open_trips = self.open_trips(it, sides);
        let is_taken = match sides.map(|side| self.trips_before(it, side)) {
            [None, Some(trips)] => trips >= open_trips,
            [Some(trips), None] => trips < open_trips,
            _ => !is_new[0] && (is_new[1] || is_empty[0]),
        };
        let other = usize::from(!is_taken);
        if is_new[other] && it.group.doubt == Taint::None {
            let mut path = self.path.clone();
            path.ready.push(Group { step: it.group.step - 1, ..it.group });
            self.spend(
                path.history.len()
                    + path.private.len()
                    + path.frames.len()
                    + path.constraints.len() / 8,
            );
            let (cells, trail, target) =
                (self.cells.len(), self.trail.len(), first + sides[other].index());
            self.alternatives.push(Alternative { path, cells, trail, is_taken: !is_taken, target });
        }
        is_taken
    }

    /// How often a loop goes round before this branch leaves it.
    ///
    /// One that is tested at its end gets a third trip, but not if that is long or would be multiplied in a nest.
    fn open_trips(&self, it: &Instance, sides: [Block; 2]) -> i64 {
        let structure = &it.program.structure;
        let closed = sides.into_iter().find_map(|to| structure.loop_closed(it.group.block, to));
        let is_costly = |number| {
            structure.is_inner(number)
                || self.clock - self.trip_counter(it, number).written_at > LONG_TRIP
        };
        OPEN_TRIPS - i64::from(closed.is_some_and(is_costly))
    }

    /// If going to a block leaves a loop, how often that has gone round.
    fn trips_before(&self, it: &Instance, to: Block) -> Option<i64> {
        let number = it.program.structure.loop_left(it.group.block, to)?;
        Some(self.trip_counter(it, number).value.offset)
    }

    fn trip_counter(&self, it: &Instance, number: u32) -> &Cell {
        &self.cells[it.cells + it.program.registers.len() + number as usize]
    }

    fn branch_by_index(&mut self, it: &Instance) -> Option<Group> {
        let [index] = self.inputs(it);
        let index = index.as_constant().filter(|_| it.step.guard.is_none());
        let label = index.and_then(|index| it.inputs()[1..].get(usize::try_from(index).ok()?));
        match label {
            Some(&Term::Label(target)) => self.go_to(it.group, target),
            _ => {
                // The cases are skipped, so whatever they may write is unknown.
                self.lose_phases();
                let registers = it.program.registers.iter().enumerate();
                for (register, _) in registers.filter(|(_, it)| it.has_several_writes) {
                    self.set_cell(it.cells + register, Cell::UNWRITTEN);
                }
                self.path.private.clear();
                self.spend(it.program.registers.len() / 8);
                self.go_to(it.group, it.program.structure.join(it.group.block))
            }
        }
    }

    fn take(
        &mut self,
        it: &Instance,
        group: Group,
        is_taken: bool,
        sides: [Block; 2],
    ) -> Option<Group> {
        match it.step.action {
            Action::Exit | Action::Trap if is_taken => self.exit(group),
            _ => self.go_to(group, sides[usize::from(is_taken)]),
        }
    }

    pub(super) fn start(&mut self, group: Group, block: Block) {
        let group = self.go_to(group, block);
        self.path.ready.extend(group);
    }

    /// Moves a group to the start of a block, and gives it back unless it has to wait there.
    pub(super) fn go_to(&mut self, group: Group, block: Block) -> Option<Group> {
        let frame = &self.path.frames[group.frame];
        let (program, steps) = (&frame.program, frame.program.steps_of(block));
        let (cfg, next) = (&program.structure.cfg, Group { block, step: steps.start, ..group });
        let is_sure = group.doubt == Taint::None;
        if block == cfg.exit() && frame.caller.is_none() && is_sure {
            return self.exit(group);
        }
        let joins_here = group.join.is_some_and(|join| {
            let at = &self.path.joins[join].next;
            (at.frame, at.block, at.step) == (group.frame, block, steps.start)
        });
        if joins_here || !is_sure && !self.walked.insert((group.frame, block)) {
            return self.arrive(group.join?, group.threads);
        }
        let goes_round = program.structure.loop_closed(group.block, block).is_some();
        self.visit(next, goes_round)
    }

    /// `None` if the loop does not seem to end.
    pub(super) fn count_trip(
        &mut self,
        group: &Group,
        counter: usize,
        goes_round: bool,
    ) -> Option<()> {
        let last = self.cells[counter];
        let trips = if goes_round { last.value.offset + 1 } else { 0 };
        let value = Value::constant(trips);
        self.set_cell(counter, Cell { value, threads: SetId::ALL, written_at: self.clock });
        if trips >= COUNTED_TRIPS {
            self.skip_trips(group, last.written_at);
        }
        (trips < 2 * COUNTED_TRIPS).then_some(())
    }

    /// Forgets what the last trip of a loop has changed, so that the next can stand for the last of all.
    fn skip_trips(&mut self, group: &Group, since: u32) {
        let frame = &self.path.frames[group.frame];
        let cells = frame.cells..frame.cells + frame.program.registers.len();
        self.spend((cells.len() + self.path.private.len()) / 8);
        for index in cells {
            let old = self.cells[index];
            if old.written_at > since {
                let value = match old.value.is_uniform() {
                    true => self.fresh_unknown(),
                    false => Value::tainted(old.value.taint.join(Taint::Index)),
                };
                self.skipped.extend(value.is_uniform().then_some(value.symbol));
                self.set_cell(index, Cell { value, ..old });
            }
        }
        self.path.private.retain(|_, (_, cell)| cell.written_at <= since);
        if self.path.last_synchronised_at > since {
            self.path.lost_phases = true;
            self.lose_order(group);
        }
    }
}
