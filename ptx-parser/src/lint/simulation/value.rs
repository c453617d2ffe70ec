//! What a register holds in all threads of a block.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use super::vectors::{Numbers, VectorId};

/// Why a value is not known exactly, from the mildest cause up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Taint {
    None,
    /// It depends on each thread's own data. The numbers are right where those are zero.
    Data,
    /// It depends only on the thread's index and on uniform values, but in a way that is not followed.
    Index,
    Unknown,
    /// It comes from an atomic or volatile read, so a branch on it may wait for another thread.
    Polled,
}

impl Taint {
    #[inline]
    pub(super) fn join(self, other: Self) -> Self {
        // `Data` and `Index` are one bit each, and `Unknown` has both.
        match self as u8 | other as u8 {
            0 => Self::None,
            1 => Self::Data,
            2 => Self::Index,
            3 => Self::Unknown,
            _ => Self::Polled,
        }
    }
}

/// The sum of a symbolic part, which is the same in all threads, and of a number for each thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Value {
    /// A linear combination of unknowns, such as arguments. Each unknown stands as a hash of where it comes
    /// from, so equal combinations have equal sums, and 0 means that there is none.
    pub(super) symbol: u64,
    pub(super) offset: i64,
    pub(super) vector: VectorId,
    /// How many of the lowest bits of the symbolic part are zero.
    pub(super) zeros: u8,
    pub(super) taint: Taint,
    /// For data, the addresses that they were loaded from: where those differ, so may the data.
    pub(super) loaded_from: VectorId,
}

impl Value {
    pub(super) const UNKNOWN: Self = Self::tainted(Taint::Unknown);
    pub(super) const TRUE: Self = Self::constant(-1);

    pub(super) const fn constant(number: i64) -> Self {
        Self::of(Numbers::uniform(number))
    }

    pub(super) const fn of(Numbers { vector, offset }: Numbers) -> Self {
        let (taint, loaded_from) = (Taint::None, VectorId::ZERO);
        Self { symbol: 0, offset, vector, zeros: 64, taint, loaded_from }
    }

    /// The result of a computation that gives up when there are too many vectors.
    pub(super) fn computed(numbers: Option<Numbers>) -> Self {
        numbers.map_or(Self::UNKNOWN, Self::of)
    }

    pub(super) const fn tainted(taint: Taint) -> Self {
        Self { taint, ..Self::constant(0) }
    }

    /// An unknown that is the same in all threads, and the same for each equal `origin`.
    pub(super) fn unknown_uniform(origin: impl Hash) -> Self {
        // FxHash is close to linear, so sums of its hashes would collide.
        let hash = FxBuildHasher.hash_one(origin);
        let mixed = (hash ^ hash >> 31 ^ 0x5bd1_e995).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        Self { symbol: (mixed ^ mixed >> 29) | 1, zeros: 0, ..Self::constant(0) }
    }

    #[inline]
    pub(super) fn numbers(self) -> Numbers {
        Numbers { vector: self.vector, offset: self.offset }
    }

    #[inline]
    pub(super) fn with_numbers(self, numbers: Option<Numbers>) -> Self {
        match numbers {
            Some(Numbers { vector, offset }) => Self { vector, offset, ..self },
            None => Self::UNKNOWN.tainted_by(self.taint),
        }
    }

    #[inline]
    pub(super) fn tainted_by(self, taint: Taint) -> Self {
        Self { taint: self.taint.join(taint), ..self }
    }

    #[inline]
    pub(super) fn plus(self, number: i64) -> Self {
        Self { offset: self.offset.wrapping_add(number), ..self }
    }

    /// Whether each thread's number is known.
    #[inline]
    pub(super) fn is_concrete(self) -> bool {
        self.symbol == 0 && self.taint == Taint::None
    }

    /// Whether it is certain to be the same in all threads.
    #[inline]
    pub(super) fn is_uniform(self) -> bool {
        self.vector == VectorId::ZERO && self.taint == Taint::None
    }

    #[inline]
    pub(super) fn as_constant(self) -> Option<i64> {
        (self.symbol == 0 && self.is_uniform()).then_some(self.offset)
    }

    /// The result of a function of `inputs` that is not followed, and is told from others by `function`.
    pub(super) fn opaque(function: impl Hash, inputs: &[Self]) -> Self {
        match inputs.iter().fold(Taint::None, |taint, it| taint.join(it.taint)) {
            // A function of constants is no free unknown: only one outcome of a branch on it can happen.
            Taint::None
                if inputs.iter().all(|it| it.is_uniform())
                    && inputs.iter().any(|it| it.symbol != 0) =>
            {
                Self::unknown_uniform((function, inputs))
            }
            Taint::None => Self::tainted(Taint::Index),
            taint => Self { loaded_from: Self::loaded_from(inputs), ..Self::tainted(taint) },
        }
    }

    /// Data that have been through an exchange may be equal in all threads, whatever they are combined with.
    #[inline]
    pub(super) fn loaded_from(inputs: &[Self]) -> VectorId {
        let data = inputs.iter().filter(|it| it.taint != Taint::None).map(|it| it.loaded_from);
        data.reduce(|a, b| if b == VectorId::ZERO { b } else { a }).unwrap_or(VectorId::ZERO)
    }
}
