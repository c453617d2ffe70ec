//! The bound that keeps analyses with a quadratic worst case linear.

use std::cell::Cell;

use crate::limits::{ANALYSIS_ENTRIES, ANALYSIS_STEPS};

/// The steps that one analysis may still take on one function.
#[derive(Debug)]
pub(crate) struct Budget(Cell<usize>);

impl Budget {
    /// Short functions get the budget of one this long.
    const SHORTEST: usize = 4096;

    /// The budget for a function with this many statements.
    pub(crate) fn new(statements: usize) -> Self {
        Self(Cell::new(statements.max(Self::SHORTEST).saturating_mul(ANALYSIS_STEPS)))
    }

    /// The budget for steps that each take memory. Only a short function has as many of those.
    pub(crate) fn of_entries(statements: usize) -> Self {
        let entries = statements.saturating_mul(ANALYSIS_ENTRIES);
        Self(Cell::new(entries.max(Self::SHORTEST * ANALYSIS_STEPS)))
    }

    /// Takes some steps. `None` from the first time that too few are left.
    #[inline]
    pub(crate) fn spend(&self, steps: usize) -> Option<()> {
        let left = self.0.get().checked_sub(steps.max(1));
        self.0.set(left.unwrap_or(0));
        left.map(drop)
    }
}
