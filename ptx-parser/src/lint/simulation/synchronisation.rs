//! Barriers of warps, blocks and clusters, mbarriers, and groups of asynchronous copies.

use super::action::{AccessKind, Strength, Synchronisation};
use super::execute::Instance;
use super::machine::{Group, Machine};
use super::thread_set::ThreadSet;
use super::value::{Taint, Value};

/// As many as a [`History`](super::history::History) has bits for.
const BARRIERS: usize = 64;

/// What a group waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wait {
    Warp,
    /// The barrier with this index to complete a phase after the one with this number.
    Phase(usize, u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    Numbered(i64),
    Cluster,
    /// An mbarrier at this address.
    InMemory(i64),
}

#[derive(Clone)]
pub(super) struct Barrier {
    name: Name,
    /// The arrivals that complete a phase; `None` for those of all threads.
    expected: Option<i64>,
    /// In this phase: the threads that have arrived, and for an mbarrier their arrivals.
    arrived: ThreadSet,
    arrivals: i64,
    /// How many phases are complete.
    phase: u32,
}

impl Barrier {
    /// Whether it shows that parts of the block run code of their own.
    pub(super) fn is_partial(&self) -> bool {
        self.expected.is_some()
    }
}

impl Machine<'_> {
    /// Runs an instruction that synchronises, and says what its threads must wait for.
    pub(super) fn synchronise(&mut self, it: &Instance, kind: Synchronisation) -> Option<Wait> {
        let threads = *self.vectors.set(it.group.threads);
        self.spend(self.path.history.len() / 8);
        if kind == Synchronisation::Warp {
            let is_whole = (threads.whole_warps() & self.path.live).is_subset(&threads);
            self.converge(&it.group);
            return (!is_whole && it.group.doubt == Taint::None).then_some(Wait::Warp);
        }
        self.path.last_synchronised_at = self.clock;
        match kind {
            Synchronisation::MbarrierInit => {
                self.access_mbarrier(it, AccessKind::Write, Strength::Weak)
            }
            Synchronisation::MbarrierArrive { .. } | Synchronisation::MbarrierWait { .. } => {
                self.access_mbarrier(it, AccessKind::Update, Strength::Atomic);
            }
            _ => {}
        }
        let followed = (it.group.doubt == Taint::None).then(|| self.follow(it, kind, threads));
        followed.flatten().unwrap_or_else(|| {
            let waits = matches!(kind, Synchronisation::MbarrierWait { .. });
            self.write_all(it, if waits { Value::TRUE } else { Value::UNKNOWN });
            self.lose_phases();
            None
        })
    }

    /// `None` if too little is known of the operands.
    fn follow(
        &mut self,
        it: &Instance,
        kind: Synchronisation,
        threads: ThreadSet,
    ) -> Option<Option<Wait>> {
        use Synchronisation::*;
        let ([first, second], operands) = (self.inputs(it), it.inputs().len());
        match kind {
            Barrier { waits, reduces } => {
                let result = self.fresh_unknown();
                self.write_all(it, result);
                let is_counted = operands > 1 + usize::from(reduces);
                let expected = if is_counted { Some(self.same_in(second, threads)?) } else { None };
                let is_whole = expected.is_none_or(|it| it as usize == threads.whole_warps().len());
                if waits && is_whole && first.is_uniform() && self.path.live.is_subset(&threads) {
                    self.pass_block_barrier();
                    return Some(None);
                }
                return self.arrive_at_numbered(it, first, expected, waits);
            }
            Cluster { waits } => {
                let barrier = self.barrier(Name::Cluster)?;
                if waits {
                    let it = &self.path.barriers[barrier];
                    let is_open = it.arrived.intersects(&threads);
                    return Some(Some(Wait::Phase(
                        barrier,
                        if is_open { it.phase } else { it.phase.checked_sub(1)? },
                    )));
                }
                self.arrive_at(barrier, threads, 0);
            }
            Commit { bulk } => self.path.history.commit(threads, bulk),
            WaitForCopies { bulk } => {
                self.path.history.complete(threads, bulk, first.as_constant())
            }
            MbarrierInit => {
                let expected = Some(self.same_in(second, threads)?);
                for thread in threads.iter().take(BARRIERS) {
                    let address = self.same_in(first, [thread].into_iter().collect())?;
                    let index = self.barrier(Name::InMemory(address))?;
                    let barrier = &mut self.path.barriers[index];
                    (barrier.expected, barrier.arrivals, barrier.phase) = (expected, 0, 0);
                }
            }
            MbarrierArrive { counted } => {
                let barrier = self.mbarrier(Value::constant(self.same_in(first, threads)?))?;
                let each = if counted && operands > 1 { self.same_in(second, threads)? } else { 1 };
                self.write_all(it, Value::constant(self.path.barriers[barrier].phase.into()));
                self.arrive_at(barrier, threads, each.saturating_mul(threads.len() as i64));
            }
            MbarrierAfterCopies { arrives } => {
                let barrier = self.mbarrier(first)?;
                self.path.history.track(threads, barrier);
                self.arrive_at(barrier, threads, if arrives { threads.len() as i64 } else { 0 });
            }
            MbarrierWait { parity } => {
                let barrier = self.mbarrier(Value::constant(self.same_in(first, threads)?))?;
                let (asked, phase) =
                    (self.same_in(second, threads)? as u32, self.path.barriers[barrier].phase);
                self.write_all(it, Value::TRUE);
                // Before the first phase, a wait for the other parity passes at once.
                let awaited =
                    if parity { phase.checked_sub((asked ^ phase) & 1) } else { Some(asked) };
                return Some(awaited.map(|phase| Wait::Phase(barrier, phase)));
            }
            Warp | Unknown => return None,
        }
        Some(None)
    }

    /// Threads arrive at a numbered barrier.
    fn arrive_at_numbered(
        &mut self,
        it: &Instance,
        number: Value,
        expected: Option<i64>,
        waits: bool,
    ) -> Option<Option<Wait>> {
        let threads = *self.vectors.set(it.group.threads);
        let barrier = self.barrier(Name::Numbered(self.same_in(number, threads)?))?;
        self.path.barriers[barrier].expected = expected;
        let wait = Wait::Phase(barrier, self.path.barriers[barrier].phase);
        self.arrive_at(barrier, threads, 0);
        Some(waits.then_some(wait))
    }

    /// The number that a value has in all of some threads.
    pub(super) fn same_in(&self, value: Value, threads: ThreadSet) -> Option<i64> {
        if !value.is_concrete() || value.is_uniform() {
            return value.as_constant();
        }
        let mut numbers =
            threads.iter().map(|thread| self.vectors.element(value.numbers(), thread));
        numbers.next().filter(|&first| numbers.all(|it| it == first))
    }

    fn barrier(&mut self, name: Name) -> Option<usize> {
        let barriers = &mut self.path.barriers;
        barriers.iter().position(|it| it.name == name).or_else(|| {
            let new =
                Barrier { name, expected: None, arrived: ThreadSet::EMPTY, arrivals: 0, phase: 0 };
            (barriers.len() < BARRIERS).then(|| barriers.push(new)).map(|()| barriers.len() - 1)
        })
    }

    /// The mbarrier at an address, if its phase is known.
    pub(super) fn mbarrier(&self, address: Value) -> Option<usize> {
        let name = Name::InMemory(address.as_constant().filter(|_| !self.path.lost_phases)?);
        self.path.barriers.iter().position(|it| it.name == name)
    }

    /// The bytes that an mbarrier expects are not counted: they come before anything that waits is woken.
    fn arrive_at(&mut self, index: usize, threads: ThreadSet, arrivals: i64) {
        self.path.history.release(threads, index);
        let barrier = &mut self.path.barriers[index];
        barrier.arrived = barrier.arrived | threads;
        barrier.arrivals = barrier.arrivals.saturating_add(arrivals);
        if let (Name::InMemory(_), Some(expected)) = (barrier.name, barrier.expected)
            && barrier.arrivals >= expected
        {
            self.path.lost_phases |= barrier.arrivals > expected;
            (barrier.arrivals, barrier.phase) = (0, barrier.phase + 1);
        }
    }

    /// With no group ready, lets those go on that can. `false` if none can.
    pub(super) fn wake(&mut self) -> bool {
        self.spend(1 + self.path.waiting.len() + self.path.barriers.len() + self.path.joins.len());
        if self.wake_where(|wait, _| wait == Wait::Warp) {
            return true;
        }
        let live = self.path.live;
        for barrier in self.path.barriers.iter_mut().filter(|it| !it.arrived.is_empty()) {
            let is_complete = match (barrier.name, barrier.expected) {
                (Name::InMemory(_), _) => false,
                (_, Some(expected)) => barrier.arrived.whole_warps().len() as i64 >= expected,
                (_, None) => live.is_subset(&barrier.arrived),
            };
            if is_complete {
                (barrier.arrived, barrier.phase) = (ThreadSet::EMPTY, barrier.phase + 1);
            }
        }
        let has_passed = |wait, barriers: &[Barrier]| matches!(wait, Wait::Phase(it, phase) if barriers[it].phase > phase);
        self.wake_where(has_passed) || self.release_join() || self.give_up_waiting()
    }

    /// An mbarrier that never completes may be waiting for another block, or for inputs that the path has ruled out.
    fn give_up_waiting(&mut self) -> bool {
        self.confirm_races();
        self.lose_phases();
        self.wake_where(|wait, barriers| {
            matches!(wait, Wait::Phase(it, _) if matches!(barriers[it].name, Name::InMemory(_)))
        })
    }

    fn wake_where(&mut self, can_go: impl Fn(Wait, &[Barrier]) -> bool) -> bool {
        let path = &mut self.path;
        let woken: Vec<_> =
            path.waiting.extract_if(.., |it| can_go(it.1, &path.barriers)).collect();
        let mut together = ThreadSet::EMPTY;
        for &(group, wait) in &woken {
            let threads = *self.vectors.set(group.threads);
            match wait {
                Wait::Warp => self.converge(&group),
                Wait::Phase(barrier, _) => {
                    self.path.history.acquire(threads, barrier, &self.path.live);
                    if wait == woken[0].1
                        && matches!(self.path.barriers[barrier].name, Name::Numbered(_))
                    {
                        together = together | threads;
                    }
                }
            }
        }
        if !woken.is_empty() && self.path.live.is_subset(&together) {
            self.pass_block_barrier();
        }
        for &(group, _) in &woken {
            let group = self.resume(group);
            self.path.ready.extend(group);
        }
        !woken.is_empty()
    }

    fn pass_block_barrier(&mut self) {
        self.confirm_races();
        self.path.history.order_all();
        self.path.epoch = self.clock;
        self.end_if_revisiting();
    }

    /// The lanes of a group synchronise within their warps.
    pub(super) fn converge(&mut self, group: &Group) {
        self.path.history.converge(*self.vectors.set(group.threads));
    }

    /// A group may have passed a barrier that is not seen.
    pub(super) fn lose_order(&mut self, group: &Group) {
        match self.path.live.is_subset(self.vectors.set(group.threads)) {
            true => self.path.history.clear(),
            false => self.path.history.go_blind(),
        }
    }

    /// Threads have synchronised in a way that is not followed.
    pub(super) fn lose_phases(&mut self) {
        self.path.lost_phases = true;
        self.path.history.go_blind();
    }
}
