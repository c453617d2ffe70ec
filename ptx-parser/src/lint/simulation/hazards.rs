//! Holds each access to shared memory against those before it.

use std::ops::ControlFlow;

use super::action::{AccessKind, Strength};
use super::footprint::{Extent, Footprints, Overlap, Touch};
use super::history::{Event, Pending};
use super::launch::Misfit;
use super::machine::Machine;
use super::thread_set::WARP;
use super::value::Taint;
use super::vectors::Numbers;
use super::{BankConflict, Race, Witness};

impl Machine<'_> {
    pub(super) fn observe(&mut self, event: Event) {
        self.has_new_accesses |= self.revisited == 0;
        let race = self.collision(&event);
        if self.launch.counts_banks {
            self.count_banks(&event);
        }
        if !self.path.history.is_blind {
            match race.or_else(|| self.race_with_history(&event)) {
                Some(race) => self.add_race(race),
                None => self.path.history.add(event, *self.vectors.set(event.threads)),
            }
        }
        let work = std::mem::take(&mut self.footprints.work);
        self.spend(work / 32);
    }

    fn add_race(&mut self, race: Race) {
        if race.is_deliberate {
            return self.path.history.go_blind();
        }
        let writes = race.accesses.iter().all(|it| it.kind == AccessKind::Write);
        if writes
            && self.launch.is_guess()
            && !race.depends_on_data
            && !race.is_between_fixed_places
        {
            // In a block that is too large, each array runs over into the next.
            self.misfit = Some(Misfit::TooLarge);
        }
        if writes && self.path.has_assumed_bound && race.accesses[0].span != race.accesses[1].span {
            // The bound may be there to keep the stores apart.
            return self.path.history.clear();
        }
        let list = if race.may_be_polling {
            &mut self.path.history.suspects
        } else {
            &mut self.findings.races
        };
        if !list.iter().any(|it| it.has_same_cause(&race)) {
            list.push(race);
        }
        // The barrier that mends this race serves the accesses around it too.
        self.path.history.clear();
    }

    pub(super) fn confirm_races(&mut self) {
        for race in std::mem::take(&mut self.path.history.suspects) {
            if !self.findings.races.iter().any(|it| it.has_same_cause(&race)) {
                self.findings.races.push(race);
            }
        }
    }

    /// A race between the threads of one store, which needs them to store different values.
    fn collision(&mut self, event: &Event) -> Option<Race> {
        let extent = event.extent();
        if event.access.kind != AccessKind::Write
            || event.depends_on_data()
            || self.footprints.overlap(extent, extent) == Overlap::None
        {
            return None;
        }
        let is_fixed = event.address.is_uniform() && self.launch.shape[1] == 1;
        if self.launch.is_guess() && !is_fixed {
            self.misfit = Some(Misfit::TooLarge);
            return None;
        }
        let vector = match event.stored.taint {
            _ if event.access.strength != Strength::Weak => return None,
            Taint::None => event.stored.vector,
            Taint::Data => event.stored.loaded_from,
            _ => return None,
        };
        let stored = |thread| self.vectors.element(Numbers { vector, offset: 0 }, thread);
        let touches = self.footprints.touches(event.footprint);
        let pair =
            touches.windows(2).find(|it| it[0].0 == it[1].0 && stored(it[0].1) != stored(it[1].1));
        let race = pair.map(|pair| self.race([event, event], [extent; 2], [pair[0], pair[1]]));
        self.footprints.work += touches.len();
        race
    }

    fn race_with_history(&mut self, later: &Event) -> Option<Race> {
        let history = &self.path.history;
        let reads = if later.access.kind == AccessKind::Read { &[][..] } else { &history.reads };
        let (threads, size) = (self.vectors.set(later.threads), self.shared[later.variable].size);
        // Before sm_70 the lanes of a warp ran in step, and `volatile` is how code says that it counts on that.
        let in_step = self.module.module.target().number() < 70;
        self.footprints.work += 4 * (reads.len() + history.writes.len());
        for pending in reads.iter().rev().chain(history.writes.iter().rev()) {
            let earlier = &pending.event;
            // In `if (tid < n / 2) swap(array[tid], array[n - 1 - tid])`, the half keeps the two apart.
            if self.path.has_halved && earlier.address.symbol != later.address.symbol {
                continue;
            }
            let Some([first, second]) = self.footprints.comparable(earlier, later, size) else {
                continue;
            };
            if !self.footprints.may_overlap(first, second)
                || !may_conflict(earlier, later)
                || threads.is_subset(&pending.ordered)
            {
                continue;
            }
            let is_volatile =
                earlier.access.strength.min(later.access.strength) == Strength::Volatile;
            // Lanes that may not have parted at all are too weak a witness.
            let is_doubtful = earlier.doubt.max(later.doubt) != Taint::None;
            let spares_warps = (in_step || is_volatile || is_doubtful) && earlier.flight.is_none();
            let harmless =
                match spares_warps || (pending.threads | *threads).is_subset(&pending.converged) {
                    true if !self.footprints.may_cross_warps(first, second) => continue,
                    true => Overlap::WithinWarps,
                    false => Overlap::None,
                };
            if self.footprints.overlap(first, second) <= harmless {
                continue;
            }
            let found = self.footprints.find(first, second, |others, own| {
                let other = unordered(pending, others, own.1, later, spares_warps);
                other.map_or(ControlFlow::Continue(()), |other| ControlFlow::Break([other, own]))
            });
            if let Some(touches) = found {
                return Some(self.race([earlier, later], [first, second], touches));
            }
        }
        None
    }

    fn race(&self, events: [&Event; 2], extents: [Extent; 2], touches: [Touch; 2]) -> Race {
        let offset = |side: usize| extents[side].offset + touches[side].0;
        let is_volatile_read = |it: &&Event| {
            (it.access.kind, it.access.strength) == (AccessKind::Read, Strength::Volatile)
        };
        Race {
            accesses: [0, 1].map(|side| Witness {
                span: events[side].span,
                kind: events[side].access.kind,
                thread: self.launch.index_of(touches[side].1),
                is_in_flight: side == 0 && events[side].flight.is_some(),
            }),
            variable: self.shared[events[0].variable],
            offset: events
                .iter()
                .any(|it| it.address.symbol == 0)
                .then(|| offset(0).max(offset(1))),
            block: self.launch.shape,
            is_within_warp: touches[0].1 / WARP == touches[1].1 / WARP,
            depends_on_data: events.iter().any(|it| it.depends_on_data())
                || events[0].address.symbol != events[1].address.symbol,
            is_between_fixed_places: events.iter().all(|it| it.address.is_uniform()),
            // Threads peek at a value before they update it atomically, or publish one with a relaxed store.
            is_deliberate: events.iter().any(|it| {
                (it.access.kind, it.access.strength) == (AccessKind::Write, Strength::Atomic)
            }) || (events[0].access.kind, events[1].access.kind)
                == (AccessKind::Read, AccessKind::Update),
            may_be_polling: events.iter().any(is_volatile_read),
        }
    }

    fn count_banks(&mut self, event: &Event) {
        if event.depends_on_data() || event.access.bytes > 16 {
            return;
        }
        let Some((ways, touches)) = self.footprints.bank_conflict(event.extent()) else { return };
        let conflict = BankConflict {
            ways,
            threads: touches.map(|(_, thread)| self.launch.index_of(thread)),
            distance: touches[1].0 - touches[0].0,
            bytes: event.access.bytes.into(),
            variable: self.shared[event.variable],
            block: self.launch.shape,
        };
        let worst = self
            .findings
            .bank_conflicts
            .entry((event.span.start, event.span.end))
            .or_insert(conflict);
        if worst.ways < ways {
            *worst = conflict;
        }
    }
}

impl Footprints {
    /// Where two accesses lie in their variable, if that is the same one and their places can be compared.
    #[inline]
    fn comparable(&self, a: &Event, b: &Event, size: Option<u64>) -> Option<[Extent; 2]> {
        match (a.address.symbol, b.address.symbol) {
            _ if a.variable != b.variable => None,
            (first, second) if first == second => Some([a.extent(), b.extent()]),
            (0, _) => Some([a.extent(), self.placed(b, a, size)?]),
            (_, 0) => Some([self.placed(a, b, size)?, b.extent()]),
            _ => None,
        }
    }

    /// Moves an access with an unknown offset to the start of its variable, unless that offset may be there to
    /// keep it clear of `other`.
    fn placed(&self, unknown: &Event, other: &Event, size: Option<u64>) -> Option<Extent> {
        if unknown.depends_on_data()
            || other.depends_on_data()
            || unknown.address.vector == other.address.vector
        {
            return None;
        }
        let ((low, high), bytes) = (self.range(unknown.footprint), unknown.access.bytes);
        let touched = self.touches(other.footprint).len() as u64 * u64::from(other.access.bytes);
        let (first, last) = self.range(other.footprint);
        let leaves_no_room = size.is_some_and(|size| {
            touched >= size && (last - first) as u64 + u64::from(other.access.bytes) >= size
        });
        // As in `array[length - 1 - tid]`.
        let counts_down = low < high
            && unknown.address.offset + high < 0
            && u32::from(unknown.address.zeros) == bytes.trailing_zeros();
        (first < last && (leaves_no_room || counts_down))
            .then(|| Extent { offset: -low, ..unknown.extent() })
    }
}

/// Whether two accesses, one of which writes, race if they overlap and nothing orders them.
fn may_conflict(a: &Event, b: &Event) -> bool {
    let strengths = [a.access.strength, b.access.strength];
    let is_atomic = strengths.contains(&Strength::Atomic) && !strengths.contains(&Strength::Weak);
    let is_broadcast = a.stored.is_uniform() && b.stored.is_uniform();
    let stores_the_same = is_broadcast && (a.stored == b.stored || a.span == b.span);
    // An index from the data may lead to any element of an array, but not to a scalar next to it.
    let misses = |guess: &Event, other: &Event| {
        guess.address.taint != Taint::None && other.address.is_uniform()
    };
    // Two such indices may be the same one, unless only one of them is into a part that the thread owns.
    let [is_owned, other_is_owned] = [a, b].map(|it| !it.address.numbers().is_uniform());
    let may_meet = !(a.depends_on_data() && b.depends_on_data())
        || is_owned != other_is_owned && a.doubt.max(b.doubt) == Taint::None;
    may_meet && !(is_atomic || stores_the_same) && !(misses(a, b) || misses(b, a))
}

/// One of the touches of an earlier access that a thread's own access is not ordered after.
fn unordered(
    earlier: &Pending,
    others: &[Touch],
    thread: usize,
    own: &Event,
    spares_warps: bool,
) -> Option<Touch> {
    // Threads that store to one place store the same, so each may read it back.
    let reads_back = (earlier.event.access.kind, own.access.kind)
        == (AccessKind::Write, AccessKind::Read)
        && earlier.event.address.taint == Taint::None
        && others.iter().any(|it| it.1 == thread);
    if earlier.ordered.contains(thread) || reads_back {
        return None;
    }
    let is_unordered = |other: usize| {
        let has_converged = earlier.converged.contains(other) && earlier.converged.contains(thread);
        let is_in_step = other / WARP == thread / WARP && (spares_warps || has_converged);
        other != thread && earlier.threads.contains(other) && !is_in_step
    };
    // A thread of another warp shows that a barrier of the warp will not do.
    let candidates = others.iter().copied().filter(|it| is_unordered(it.1));
    candidates.min_by_key(|it| it.1 / WARP == thread / WARP)
}
