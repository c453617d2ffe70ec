//! Counts what becomes of the calls.

use ptx_parser::ast::{Name, Names};
use rustc_hash::FxHashMap;

use crate::optimise::call_graph::CallGraph;
use crate::optimise::{Decision, Outcome};

/// A caller, a callee and an outcome.
type Case = (usize, Option<Name>, Outcome);

/// How often each case has come up, in the order in which they first did.
#[derive(Default)]
pub(super) struct Report {
    cases: Vec<Case>,
    counts: FxHashMap<Case, usize>,
}

impl Report {
    pub(super) fn add(&mut self, caller: usize, callee: Option<Name>, outcome: Outcome) {
        let count = self.counts.entry((caller, callee, outcome)).or_default();
        self.cases.extend((*count == 0).then_some((caller, callee, outcome)));
        *count += 1;
    }

    pub(super) fn decisions(mut self, graph: &CallGraph, names: &Names) -> Vec<Decision> {
        self.cases.sort_by_key(|&(caller, ..)| caller);
        let decision = |case @ &(caller, callee, outcome): &Case| Decision {
            caller: names.string(graph.functions[caller].1.name),
            callee: callee.map(|name| names.string(name)),
            calls: self.counts[case],
            outcome,
        };
        self.cases.iter().map(decision).collect()
    }
}
