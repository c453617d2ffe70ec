//! The shape of the simulated block, which has to be guessed unless `.reqntid` gives it.
//!
//! A block that is too small only hides races, but one that is too large invents them. So the guesses go from
//! large to small, and one is dropped as soon as the kernel shows that it cannot be meant.

use crate::ast::{DirectiveKind, Function};
use crate::lint::analysis::{BLOCK_THREADS, volume};

const ROWS: [usize; 7] = [1024, 512, 256, 128, 64, 32, 16];
const RECTANGLES: [[usize; 2]; 9] =
    [[32, 32], [32, 16], [32, 8], [16, 16], [32, 4], [16, 8], [16, 4], [8, 8], [4, 4]];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    Required,
    /// From `.maxntid`, which is mostly the size that the kernel is written for.
    Bounded,
    Guessed,
}

#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub(super) shape: [usize; 3],
    basis: Basis,
    pub(super) counts_banks: bool,
}

/// Why a shape is not the kernel's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Misfit {
    /// Threads run past the end of an array, or store over each other.
    TooLarge,
    NeedsRows,
}

impl Launch {
    /// The shapes to try, in order. `has_rows` says that the kernel is known to use `%tid.y`.
    pub(super) fn candidates(kernel: &Function, has_rows: bool, counts_banks: bool) -> Vec<Self> {
        let stated = |kind| {
            let directive = kernel.signature.directive(kind)?;
            let extent = |axis| directive.integers().nth(axis).unwrap_or(1) as usize;
            (1..=BLOCK_THREADS).contains(&volume(directive)).then(|| [0, 1, 2].map(extent))
        };
        let launch = |shape, basis| Self { shape, basis, counts_banks };
        if let Some(shape) = stated(DirectiveKind::ReqNTid) {
            return vec![launch(shape, Basis::Required)];
        }
        let bound = stated(DirectiveKind::MaxNTid);
        let most = bound.map_or(usize::MAX, |it| it.iter().product());
        let guesses = if has_rows { RECTANGLES.to_vec() } else { ROWS.map(|x| [x, 1]).to_vec() };
        let guesses = guesses.into_iter().filter(|&[x, y]| x * y <= most).map(|[x, y]| [x, y, 1]);
        let bound = bound.filter(|bound| !has_rows || bound[0] != most);
        let guesses =
            guesses.filter(|&shape| Some(shape) != bound).map(|it| launch(it, Basis::Guessed));
        bound.map(|shape| launch(shape, Basis::Bounded)).into_iter().chain(guesses).collect()
    }

    pub(super) fn threads(&self) -> usize {
        self.shape.iter().product()
    }

    /// A thread's `%tid`.
    pub(super) fn index_of(&self, thread: usize) -> [usize; 3] {
        let [x, y, _] = self.shape;
        [thread % x, thread / x % y, thread / x / y]
    }

    pub(super) fn may_be_smaller(&self) -> bool {
        self.basis != Basis::Required
    }

    pub(super) fn is_guess(&self) -> bool {
        self.basis == Basis::Guessed
    }

    /// Takes note of the axes that the kernel reads.
    ///
    /// Code that reads all three mostly flattens them to suit any block, so one row is still a fair guess.
    pub(super) fn check_axes(&mut self, [_, y, z]: [bool; 3]) -> Option<Misfit> {
        if !y || !self.may_be_smaller() || self.threads() != self.shape[0] {
            return None;
        }
        self.basis = Basis::Guessed;
        (!z).then_some(Misfit::NeedsRows)
    }
}
