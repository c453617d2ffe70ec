//! Searches backwards from a statement, along paths whose branches do not contradict each other.

use rustc_hash::FxHashMap;

use super::FunctionFacts;
use super::conditions::{Outcome, Test};
use crate::flow::{Block, Budget, Ssa};

/// What a statement means to a search.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PathStep {
    Pass,
    /// The path goes on, and further up it may be that of another thread.
    AnyThread,
    /// The path is harmless.
    Stop,
    /// The path is harmless, unless the statement's guard can be false on it.
    StopIfRuns,
    /// This is what the search is for.
    Found,
}

/// Where a path begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrival {
    Statement(usize),
    Entry,
}

/// The searches of one rule in one function, which share a budget.
///
/// A search enters each block once, so it may miss a path. The one that it gives is consistent.
pub(crate) struct PathSearch<'a> {
    function: &'a FunctionFacts<'a>,
    ssa: &'a Ssa,
    budget: Budget,
    /// For each block, the number of the last search that entered it.
    entered: Vec<u32>,
    searches: u32,
    /// How often the path has gone over to another thread.
    thread: u32,
    /// By test and, for one that differs between threads, by thread.
    answers: FxHashMap<(Test, u32), bool>,
    /// The keys of `answers`, in the order in which they were assumed.
    assumed: Vec<(Test, u32)>,
}

impl<'a> PathSearch<'a> {
    pub(crate) fn new(function: &'a FunctionFacts<'a>) -> Option<Self> {
        Some(Self {
            function,
            ssa: function.ssa()?,
            budget: Budget::new(function.statement_count()),
            entered: vec![0; function.cfg.blocks().len()],
            searches: 0,
            thread: 0,
            answers: FxHashMap::default(),
            assumed: Vec::new(),
        })
    }

    /// Finds a path to `from` that starts at a found statement or, if `entry_counts`, at the function's entry.
    pub(crate) fn back_from(
        &mut self,
        from: usize,
        entry_counts: bool,
        classify: impl Fn(usize) -> PathStep,
    ) -> Option<Arrival> {
        let (function, cfg) = (self.function, &self.function.cfg);
        self.searches += 1;
        self.thread = 0;
        self.budget.spend(1)?;
        self.forget(0);
        self.assume_all(function.outcomes_before(from))?;
        let mut pending = Vec::new();
        let (mut block, mut end) = (cfg.block_of(from), from);
        loop {
            match self.scan(cfg.statements(block).start..end, &classify)? {
                Scan::Found(at) => return Some(Arrival::Statement(at)),
                Scan::Through if block == Block::ENTRY && entry_counts => {
                    return Some(Arrival::Entry);
                }
                Scan::Through => {
                    let before = cfg.predecessors(block).iter().filter(|&&it| cfg.is_reachable(it));
                    pending.extend(before.rev().map(|&before| Edge {
                        from: before,
                        to: block,
                        assumed: self.assumed.len(),
                        thread: self.thread,
                    }));
                }
                Scan::Stopped => {}
            }
            block = self.enter_next(&mut pending)?;
            end = cfg.statements(block).end;
        }
    }

    /// Takes the next edge that is possible and leads from a new block.
    fn enter_next(&mut self, pending: &mut Vec<Edge>) -> Option<Block> {
        loop {
            let Edge { from, to, assumed, thread } = pending.pop()?;
            self.thread = thread;
            self.budget.spend(1)?;
            self.forget(assumed);
            if self.entered[from.index()] != self.searches
                && self.assume_all(self.function.edge_outcome(from, to)).is_some()
            {
                self.entered[from.index()] = self.searches;
                return Some(from);
            }
        }
    }

    /// `None` if the budget ends.
    fn scan(
        &mut self,
        statements: std::ops::Range<usize>,
        classify: impl Fn(usize) -> PathStep,
    ) -> Option<Scan> {
        for at in statements.rev() {
            self.budget.spend(1)?;
            match classify(at) {
                PathStep::Pass => {}
                PathStep::AnyThread => self.thread += 1,
                PathStep::Stop => return Some(Scan::Stopped),
                PathStep::StopIfRuns => {
                    let skipped = self.function.guard_outcome(at, false);
                    if skipped.is_none() || self.assume_all(skipped).is_none() {
                        return Some(Scan::Stopped);
                    }
                }
                PathStep::Found => {
                    let assumed = self.assumed.len();
                    if self.assume_all(self.function.outcomes_before(at)).is_some() {
                        return Some(Scan::Found(at));
                    }
                    self.forget(assumed);
                }
            }
        }
        Some(Scan::Through)
    }

    /// `None` if an outcome cannot be had on the path so far.
    fn assume_all(&mut self, outcomes: impl IntoIterator<Item = Outcome>) -> Option<()> {
        for outcome in outcomes {
            if self.function.is_impossible(outcome) {
                return None;
            }
            let differs =
                self.thread > 0 && self.function.variation(outcome.predicate).splits().is_some();
            for (test, answer) in self.function.conditions(self.ssa, outcome) {
                let test = (test, if differs { self.thread } else { 0 });
                let earlier = *self.answers.entry(test).or_insert_with(|| {
                    self.assumed.push(test);
                    answer
                });
                (earlier == answer).then_some(())?;
            }
        }
        Some(())
    }

    fn forget(&mut self, keep: usize) {
        for test in self.assumed.drain(keep..) {
            self.answers.remove(&test);
        }
    }
}

/// An edge that is yet to be followed, with the state of the search at its end.
struct Edge {
    from: Block,
    to: Block,
    assumed: usize,
    thread: u32,
}

enum Scan {
    Through,
    Stopped,
    Found(usize),
}
