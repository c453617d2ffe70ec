//! Tells when a function's last call has been inlined, so that its improved body can be dropped at
//! once. In a deep program those bodies together are many times the size of the result.

use ptx_parser::ast::Name;

use crate::optimise::call_graph::CallGraph;
use crate::optimise::ir::{Node, Ref, Routine};

pub(super) struct Demand {
    /// For each function, its calls in callers that are still to come.
    calls_left: Vec<usize>,
    /// Whether something needs it whatever becomes of those calls.
    stays: Vec<bool>,
}

impl Demand {
    pub(super) fn new(graph: &CallGraph, roots: &[Name]) -> Self {
        let count = graph.functions.len();
        let mut demand = Self { calls_left: vec![0; count], stays: vec![false; count] };
        for callee in (0..count).flat_map(|caller| graph.callees(caller)) {
            demand.calls_left[callee] += 1;
        }
        roots.iter().for_each(|&it| demand.keep(it, graph));
        (0..count).for_each(|it| demand.stays[it] |= graph.is_address_taken(it));
        demand
    }

    /// Notes what has become of `caller`, and returns the functions that nothing needs any more.
    /// Without a routine it keeps its text, and so its calls.
    pub(super) fn settle(
        &mut self,
        caller: usize,
        routine: Option<&Routine>,
        graph: &CallGraph,
    ) -> Vec<usize> {
        for term in routine.iter().flat_map(|it| &it.code).flat_map(Node::terms) {
            term.each_ref(&mut |it| {
                if let Ref::Global(name) = it {
                    self.keep(name, graph);
                }
            });
        }
        let is_spent = |&callee: &usize| {
            self.calls_left[callee] -= 1;
            self.stays[callee] |= routine.is_none();
            self.calls_left[callee] == 0 && !self.stays[callee]
        };
        graph.callees(caller).filter(is_spent).collect()
    }

    fn keep(&mut self, name: Name, graph: &CallGraph) {
        if let Some(definition) = graph.definition(name) {
            self.stays[definition] = true;
        }
    }
}
