//! How long each phase takes.

use std::time::{Duration, Instant};

/// The time that one phase of a link or build took, over all targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// Such as `resolve` or `assemble`.
    pub phase: &'static str,
    /// By the clock on the wall.
    pub elapsed: Duration,
}

pub(crate) struct Stopwatch {
    last: Instant,
    /// In the order in which they first ended.
    pub(crate) timings: Vec<Timing>,
}

impl Default for Stopwatch {
    fn default() -> Self {
        Self { last: Instant::now(), timings: Vec::new() }
    }
}

impl Stopwatch {
    /// Counts the time since the last call for `phase`.
    pub(crate) fn lap(&mut self, phase: &'static str) {
        let elapsed = std::mem::replace(&mut self.last, Instant::now()).elapsed();
        match self.timings.iter_mut().find(|timing| timing.phase == phase) {
            Some(timing) => timing.elapsed += elapsed,
            None => self.timings.push(Timing { phase, elapsed }),
        }
    }
}
