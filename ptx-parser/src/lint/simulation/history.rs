//! The accesses to shared memory that some thread is not yet ordered after.
//!
//! Where the exact happens-before relation would be costly, more is taken to be ordered, never less.

use super::Race;
use super::action::{Access, AccessKind};
use super::footprint::{Extent, FootprintId};
use super::thread_set::ThreadSet;
use super::value::{Taint, Value};
use super::vectors::SetId;
use crate::source::Span;

/// How many reads and how many writes are kept. Older ones are forgotten.
const KEPT: usize = 96;

/// One instruction's access to shared memory, by a group of threads.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Event {
    pub(super) span: Span,
    pub(super) access: Access,
    /// An index into [`Machine::shared`](super::machine::Machine::shared).
    pub(super) variable: usize,
    /// From the start of the variable.
    pub(super) address: Value,
    pub(super) footprint: FootprintId,
    pub(super) threads: SetId,
    pub(super) doubt: Taint,
    pub(super) stored: Value,
    pub(super) flight: Option<Flight>,
}

/// How the end of an asynchronous copy is learnt of. Until then no barrier orders it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flight {
    /// By waiting for its group. `commits` groups have been committed since it was issued.
    Grouped { bulk: bool, commits: u32 },
    /// By waiting on the barrier with this index.
    Tracked(usize),
}

impl Event {
    #[inline]
    pub(super) fn extent(&self) -> Extent {
        Extent {
            footprint: self.footprint,
            offset: self.address.offset,
            bytes: self.access.bytes.into(),
        }
    }

    /// Whether the data decide if it happens, or where.
    #[inline]
    pub(super) fn depends_on_data(&self) -> bool {
        self.doubt.max(self.address.taint) != Taint::None
    }
}

/// An event, and who has synchronised since.
#[derive(Clone)]
pub(super) struct Pending {
    pub(super) event: Event,
    /// The threads of the event that this entry is about.
    pub(super) threads: ThreadSet,
    /// The threads that are ordered after it.
    pub(super) ordered: ThreadSet,
    /// The threads that have synchronised with their warp.
    pub(super) converged: ThreadSet,
    /// The barriers that it has been released to, one bit each.
    released: u64,
}

#[derive(Clone, Default)]
pub(super) struct History {
    pub(super) reads: Vec<Pending>,
    pub(super) writes: Vec<Pending>,
    /// Whether threads have synchronised in a way that is not followed, since the last barrier of the block.
    pub(super) is_blind: bool,
    /// Races with a volatile read. They are none if that turns out to poll a flag.
    pub(super) suspects: Vec<Race>,
}

impl History {
    pub(super) fn len(&self) -> usize {
        self.reads.len() + self.writes.len()
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Pending> {
        self.reads.iter_mut().chain(&mut self.writes)
    }

    fn retain(&mut self, keep: impl Fn(&Pending) -> bool) {
        self.reads.retain(&keep);
        self.writes.retain(&keep);
    }

    pub(super) fn add(&mut self, event: Event, threads: ThreadSet) {
        let list =
            if event.access.kind == AccessKind::Read { &mut self.reads } else { &mut self.writes };
        // The copies of an unrolled access to one place all race with the same.
        list.pop_if(|last| Event { span: event.span, ..last.event } == event);
        if list.len() >= KEPT {
            list.drain(KEPT / 4..KEPT / 2);
        }
        let released =
            if let Some(Flight::Tracked(barrier)) = event.flight { 1 << barrier } else { 0 };
        let (ordered, converged) = (ThreadSet::EMPTY, ThreadSet::EMPTY);
        list.push(Pending { event, threads, ordered, converged, released });
    }

    pub(super) fn clear(&mut self) {
        self.retain(|_| false);
    }

    pub(super) fn go_blind(&mut self) {
        self.clear();
        self.suspects.clear();
        self.is_blind = true;
    }

    /// The whole block has passed a barrier.
    pub(super) fn order_all(&mut self) {
        self.retain(|it| it.event.flight.is_some());
        self.is_blind = false;
    }

    pub(super) fn converge(&mut self, threads: ThreadSet) {
        for pending in self.all().filter(|it| it.event.flight.is_none()) {
            pending.converged = pending.converged | threads;
        }
    }

    /// Threads arrive at a barrier. One lane often does so for its warp.
    pub(super) fn release(&mut self, threads: ThreadSet, barrier: usize) {
        let warps = threads.whole_warps();
        for list in [&mut self.reads, &mut self.writes] {
            for index in 0..list.len() {
                let pending = &mut list[index];
                if pending.event.flight.is_some()
                    || !warps.intersects(&(pending.threads | pending.ordered))
                {
                    continue;
                }
                let rest = Pending { threads: pending.threads - warps, ..pending.clone() };
                pending.released |= 1 << barrier;
                if !pending.ordered.intersects(&warps) && !rest.threads.is_empty() {
                    pending.threads = pending.threads & warps;
                    list.push(rest);
                }
            }
            list.truncate(2 * KEPT);
        }
    }

    /// Threads have waited for a barrier to complete.
    pub(super) fn acquire(&mut self, threads: ThreadSet, barrier: usize, live: &ThreadSet) {
        let warps = threads.whole_warps();
        for pending in self.all().filter(|it| it.released >> barrier & 1 == 1) {
            (pending.ordered, pending.event.flight) = (pending.ordered | warps, None);
        }
        self.retain(|it| !live.is_subset(&it.ordered));
    }

    /// The copies of some threads that are in groups of one kind.
    fn copies(&mut self, threads: ThreadSet, of_bulk: bool) -> impl Iterator<Item = &mut Pending> {
        self.all().filter(move |it| {
            matches!(it.event.flight, Some(Flight::Grouped { bulk, .. }) if bulk == of_bulk)
                && it.threads.intersects(&threads)
        })
    }

    pub(super) fn commit(&mut self, threads: ThreadSet, bulk: bool) {
        for pending in self.copies(threads, bulk) {
            if let Some(Flight::Grouped { commits, .. }) = &mut pending.event.flight {
                *commits += 1;
            }
        }
    }

    /// Threads wait for their copies, but for those of the last `spared` groups if that is given.
    pub(super) fn complete(&mut self, threads: ThreadSet, bulk: bool, spared: Option<i64>) {
        for pending in self.copies(threads, bulk) {
            pending.event.flight.take_if(|flight| {
                matches!(*flight, Flight::Grouped { commits, .. } if Some(i64::from(commits)) > spared)
            });
        }
    }

    /// An mbarrier is to learn when the copies of some threads have ended.
    pub(super) fn track(&mut self, threads: ThreadSet, barrier: usize) {
        self.copies(threads, false).for_each(|pending| pending.released |= 1 << barrier);
    }
}
