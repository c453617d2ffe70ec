//! Sets of the threads of one block.

use std::ops::{BitAnd, BitOr, Sub};

pub(super) const WARP: usize = 32;

/// A lane mask for each warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ThreadSet([u32; 32]);

impl ThreadSet {
    pub(super) const EMPTY: Self = Self([0; 32]);

    /// The threads whose element passes a test.
    pub(super) fn of_elements(elements: &[i64], test: impl Fn(i64) -> bool) -> Self {
        let mut set = Self::EMPTY;
        for (lanes, warp) in set.0.iter_mut().zip(elements.chunks(WARP)) {
            *lanes = warp.iter().rfold(0, |later, &it| later << 1 | u32::from(test(it)));
        }
        set
    }

    #[inline]
    pub(super) fn contains(&self, thread: usize) -> bool {
        self.0[thread / WARP] >> (thread % WARP) & 1 == 1
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, lanes| any | lanes) == 0
    }

    #[inline]
    pub(super) fn is_subset(&self, other: &Self) -> bool {
        (*self - *other).is_empty()
    }

    #[inline]
    pub(super) fn intersects(&self, other: &Self) -> bool {
        !(*self & *other).is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().map(|lanes| lanes.count_ones() as usize).sum()
    }

    pub(super) fn iter(self) -> impl Iterator<Item = usize> {
        let warps = (0..).step_by(WARP).zip(self.0).filter(|&(_, lanes)| lanes != 0);
        warps.flat_map(|(first, lanes)| {
            (0..WARP).filter(move |lane| lanes >> lane & 1 == 1).map(move |lane| first + lane)
        })
    }

    /// Transforms the lane mask of each warp.
    pub(super) fn map(self, transform: impl Fn(u32) -> u32) -> Self {
        Self(self.0.map(transform))
    }

    /// Every lane of the warps that have a thread in the set.
    pub(super) fn whole_warps(self) -> Self {
        self.map(|lanes| if lanes == 0 { 0 } else { u32::MAX })
    }

    #[inline]
    fn zip(self, other: Self, combine: impl Fn(u32, u32) -> u32) -> Self {
        Self(std::array::from_fn(|warp| combine(self.0[warp], other.0[warp])))
    }
}

impl FromIterator<usize> for ThreadSet {
    fn from_iter<I: IntoIterator<Item = usize>>(threads: I) -> Self {
        let mut set = Self::EMPTY;
        threads.into_iter().for_each(|thread| set.0[thread / WARP] |= 1 << (thread % WARP));
        set
    }
}

impl BitAnd for ThreadSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl BitOr for ThreadSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl Sub for ThreadSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}
