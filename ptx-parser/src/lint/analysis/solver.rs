//! Works out a fact for every value of a function, going round its loops until the facts settle.

use super::FunctionFacts;
use crate::flow::{Block, Origin, Ssa, Value};

/// A kind of fact about values.
pub(super) trait Domain {
    type Fact: Copy + PartialEq;
    /// What says nothing.
    const UNKNOWN: Self::Fact;

    /// The fact about the result at `position` of an instruction, if it runs.
    fn transfer(&self, statement: usize, position: usize, facts: &[Self::Fact]) -> Self::Fact;

    /// The fact about a value that is either of two.
    fn join(a: Self::Fact, b: Self::Fact) -> Self::Fact;

    /// Like `join`, where `newer` came round a loop.
    fn widen(older: Self::Fact, newer: Self::Fact) -> Self::Fact {
        Self::join(older, newer)
    }

    /// The fact after a guarded instruction, given those where it runs and where it does not.
    fn guarded(&self, _: usize, new: Self::Fact, kept: Self::Fact, _: &[Self::Fact]) -> Self::Fact {
        Self::join(new, kept)
    }

    /// Adds what follows from the choice between a value's sources.
    fn chosen(&self, _: Value, fact: Self::Fact, _: &[Self::Fact]) -> Self::Fact {
        fact
    }
}

/// After this many passes, nothing is assumed of values that go round a loop.
const PASSES: usize = 8;

/// The facts, by the index of their value.
pub(super) fn solve<D: Domain>(function: &FunctionFacts, ssa: &Ssa, domain: &D) -> Vec<D::Fact> {
    let mut solver = Solver { function, ssa, domain, facts: vec![D::UNKNOWN; ssa.len()] };
    let (cfg, order) = (&function.cfg, function.cfg.reverse_postorder());
    let closes_loop = |from, to| cfg.is_reachable(from) && cfg.is_back_edge(from, to);
    let is_header = |block| cfg.predecessors(block).iter().any(|&from| closes_loop(from, block));
    let headers: Vec<_> = (0..order.len()).filter(|&rank| is_header(order[rank])).collect();

    order.iter().for_each(|&block| solver.visit(block, true));
    for pass in 1..=PASSES {
        let mut first_changed = None;
        for &rank in &headers {
            if solver.close_loop(order[rank], pass == PASSES) {
                first_changed.get_or_insert(rank);
            }
        }
        let Some(first) = first_changed else { break };
        for (rank, &block) in order.iter().enumerate().skip(first) {
            if headers.binary_search(&rank).is_ok() {
                solver.close_loop(block, pass == PASSES);
                solver.visit(block, false);
            } else {
                solver.visit(block, true);
            }
        }
    }
    solver.facts
}

struct Solver<'a, D: Domain> {
    function: &'a FunctionFacts<'a>,
    ssa: &'a Ssa,
    domain: &'a D,
    facts: Vec<D::Fact>,
}

impl<D: Domain> Solver<'_, D> {
    fn visit(&mut self, block: Block, with_merges: bool) {
        for value in self.ssa.merges(block).filter(|_| with_merges) {
            let fact = self.inputs(value, false).reduce(D::join).unwrap_or(D::UNKNOWN);
            self.facts[value.index()] = self.domain.chosen(value, fact, &self.facts);
        }
        let effects = &self.function.effects;
        for at in self.function.cfg.statements(block) {
            for (position, value) in Ssa::written_by(effects, at).enumerate() {
                let mut fact = self.domain.transfer(at, position, &self.facts);
                if let Origin::Write { kept: Some(kept), .. } = self.ssa.origin(value) {
                    fact = match kept {
                        _ if !effects.writes_whole_registers(at) => D::UNKNOWN,
                        Value::UNDEFINED => fact,
                        _ => self.domain.guarded(at, fact, self.facts[kept.index()], &self.facts),
                    };
                    fact = self.domain.chosen(value, fact, &self.facts);
                }
                self.facts[value.index()] = fact;
            }
        }
    }

    /// Takes in what comes round a loop, and says whether that was news.
    fn close_loop(&mut self, header: Block, give_up: bool) -> bool {
        let mut changed = false;
        for value in self.ssa.merges(header) {
            let old = self.facts[value.index()];
            let new =
                if give_up { D::UNKNOWN } else { self.inputs(value, true).fold(old, D::widen) };
            self.facts[value.index()] = new;
            changed |= new != old;
        }
        changed
    }

    /// The facts that flow into a merge. An undefined input can be taken for anything, so it is left out.
    fn inputs(&self, merge: Value, round_loops: bool) -> impl Iterator<Item = D::Fact> {
        let cfg = &self.function.cfg;
        let (block, inputs) = match self.ssa.origin(merge) {
            Origin::Merge { block, inputs } => (block, inputs),
            _ => (Block::ENTRY, &[][..]),
        };
        let edges = cfg.predecessors(block).iter().zip(inputs);
        edges
            .filter(move |&(&from, &input)| {
                cfg.is_reachable(from)
                    && input != Value::UNDEFINED
                    && (round_loops || !cfg.is_back_edge(from, block))
            })
            .map(|(_, input)| self.facts[input.index()])
    }
}
