//! The addresses that the threads of one access reach, and how two such sets overlap.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

use super::thread_set::WARP;
use super::vectors::{Numbers, SetId, VectorId, Vectors};

/// As many as a block can have.
const WARPS: usize = 32;
const BANKS: i64 = 32;
const WORD_BYTES: i64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FootprintId(u32);

/// A footprint, moved to an offset, with the bytes at each of its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Extent {
    pub(super) footprint: FootprintId,
    pub(super) offset: i64,
    pub(super) bytes: i64,
}

/// How far apart the threads are that reach the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Overlap {
    None,
    WithinWarps,
    AcrossWarps,
}

/// An offset, and a thread that reaches it.
pub(super) type Touch = (i64, usize);

/// The offsets that the threads of one access reach.
struct Footprint {
    /// In ascending order.
    touches: Vec<Touch>,
    /// The lowest and the highest offset.
    range: (i64, i64),
    /// The greatest common divisor of the distances between the offsets.
    stride: i64,
    /// The range of each run of touches by one warp, and that warp.
    runs: Vec<((i64, i64), usize)>,
}

/// Footprints and what has been worked out about them, for one [`Vectors`].
#[derive(Default)]
pub(super) struct Footprints {
    all: Vec<Footprint>,
    ids: FxHashMap<(VectorId, SetId), Option<FootprintId>>,
    overlaps: FxHashMap<(Extent, Extent), Overlap>,
    conflicts: FxHashMap<Extent, Option<(usize, [Touch; 2])>>,
    /// The touches that have been looked at since this was last taken.
    pub(super) work: usize,
}

impl Footprints {
    /// `None` if there are no threads, or they are too far apart to be in one variable.
    pub(super) fn of(
        &mut self,
        vectors: &Vectors,
        vector: VectorId,
        threads: SetId,
    ) -> Option<FootprintId> {
        *self.ids.entry((vector, threads)).or_insert_with(|| {
            let touch = |thread| (vectors.element(Numbers { vector, offset: 0 }, thread), thread);
            let mut touches: Vec<_> = vectors.set(threads).iter().map(touch).collect();
            touches.sort_unstable();
            self.work += touches.len();
            let range = (touches.first()?.0, touches.last()?.0);
            i32::try_from(range.0).and(i32::try_from(range.1)).ok()?;
            let stride = touches.iter().fold(0, |stride, it| gcd(it.0 - range.0, stride));
            let runs = touches.chunk_by(|a, b| a.1 / WARP == b.1 / WARP);
            let runs = runs.map(|it| ((it[0].0, it[it.len() - 1].0), it[0].1 / WARP)).collect();
            self.all.push(Footprint { touches, range, stride, runs });
            Some(FootprintId(self.all.len() as u32 - 1))
        })
    }

    pub(super) fn len(&self) -> usize {
        self.all.len() + self.overlaps.len() / 64
    }

    #[inline]
    fn get(&self, footprint: FootprintId) -> &Footprint {
        &self.all[footprint.0 as usize]
    }

    pub(super) fn touches(&self, footprint: FootprintId) -> &[Touch] {
        &self.get(footprint).touches
    }

    /// The lowest and the highest offset.
    #[inline]
    pub(super) fn range(&self, footprint: FootprintId) -> (i64, i64) {
        self.get(footprint).range
    }

    /// A quick test that holds wherever two extents share a byte.
    #[inline]
    pub(super) fn may_overlap(&self, a: Extent, b: Extent) -> bool {
        let (first, second, distance) =
            (self.get(a.footprint), self.get(b.footprint), b.offset - a.offset);
        let ((a_low, a_high), (b_low, b_high)) = (first.range, second.range);
        if a_high + a.bytes <= b_low + distance || b_high + distance + b.bytes <= a_low {
            return false;
        }
        // Most pairs are different fields of interleaved records.
        let stride = gcd(first.stride, second.stride);
        let gap = (b_low + distance - a_low).checked_rem_euclid(stride);
        !gap.is_some_and(|gap| gap >= a.bytes && gap + b.bytes <= stride)
    }

    /// A quick test that holds wherever threads of different warps share a byte. Warps mostly keep to their own parts.
    pub(super) fn may_cross_warps(&self, a: Extent, b: Extent) -> bool {
        let [mut first, second] = [a, b].map(|it| &self.get(it.footprint).runs[..]);
        let distance = b.offset - a.offset;
        // Where lanes of many warps take turns, the exact answer comes sooner.
        first.len().max(second.len()) > WARPS
            || second.iter().any(|&((low, high), warp)| {
                while first.first().is_some_and(|((_, end), _)| end + a.bytes <= low + distance) {
                    first = &first[1..];
                }
                let mut meeting =
                    first.iter().take_while(|((start, _), _)| *start < high + distance + b.bytes);
                meeting.any(|&(_, other)| other != warp)
            })
    }

    pub(super) fn overlap(&mut self, a: Extent, b: Extent) -> Overlap {
        if !self.may_overlap(a, b) {
            return Overlap::None;
        }
        let distance = b.offset - a.offset;
        let (a, b) = (Extent { offset: 0, ..a }, Extent { offset: distance, ..b });
        if let Some(&known) = self.overlaps.get(&(a, b)) {
            return known;
        }
        let mut overlap = Overlap::None;
        self.find(a, b, |others, (_, thread)| {
            for &(_, other) in others.iter().filter(|it| it.1 != thread) {
                if other / WARP != thread / WARP {
                    overlap = Overlap::AcrossWarps;
                    return ControlFlow::Break(());
                }
                overlap = Overlap::WithinWarps;
            }
            ControlFlow::Continue(())
        });
        self.overlaps.insert((a, b), overlap);
        overlap
    }

    /// Visits each touch of `b` with the touches of `a` that share a byte with it, if there are any.
    pub(super) fn find<T>(
        &mut self,
        a: Extent,
        b: Extent,
        mut visit: impl FnMut(&[Touch], Touch) -> ControlFlow<T>,
    ) -> Option<T> {
        let [first, second] = [a, b].map(|it| &self.all[it.footprint.0 as usize].touches);
        let (mut start, mut end) = (0, 0);
        for &touch in second {
            let from = touch.0 + b.offset - a.offset;
            while first.get(start).is_some_and(|it| it.0 + a.bytes <= from) {
                start += 1;
            }
            while first.get(end).is_some_and(|it| it.0 < from + b.bytes) {
                end += 1;
            }
            self.work += 1 + (end - start) / 4;
            if start < end
                && let ControlFlow::Break(found) = visit(&first[start..end], touch)
            {
                return Some(found);
            }
        }
        None
    }

    /// The most words that one bank must serve for a warp, with two touches of them, if that is more than one.
    ///
    /// A wide access is served for a part of the warp at a time.
    pub(super) fn bank_conflict(&mut self, extent: Extent) -> Option<(usize, [Touch; 2])> {
        let extent = Extent { offset: extent.offset.rem_euclid(WORD_BYTES), ..extent };
        *self.conflicts.entry(extent).or_insert_with(|| {
            let lanes = (BANKS * WORD_BYTES / extent.bytes.max(WORD_BYTES)).max(1) as usize;
            let word = |touch: &Touch| (touch.0 + extent.offset).div_euclid(WORD_BYTES);
            let request = |touch: &Touch| (touch.1 / lanes, word(touch).rem_euclid(BANKS));
            let mut touches = self.all[extent.footprint.0 as usize].touches.clone();
            self.work += touches.len();
            touches.sort_by_key(request);
            touches.dedup_by_key(|touch| (request(touch), word(touch)));
            let worst = touches
                .chunk_by(|a, b| request(a) == request(b))
                .rev()
                .max_by_key(|it| it.len())?;
            Some((worst.len(), [worst[0], *worst.get(1)?]))
        })
    }
}

fn gcd(mut a: i64, mut b: i64) -> i64 {
    while b != 0 && a != b {
        (a, b) = (b, a % b);
    }
    a
}
