//! Works out a fact about a value when it is asked for, with the facts about all that it is made from.
//!
//! Rules ask about addresses and conditions, so most of a function's arithmetic is never looked at.

use std::cell::RefCell;
use std::ops::Index;

use super::FunctionFacts;
use crate::ast::OperandId;
use crate::flow::{Origin, Ssa, Value};
use crate::scope::Binding;

/// A kind of fact about values.
pub(super) trait Domain {
    type Fact: Copy + PartialEq;
    /// What says nothing.
    const UNKNOWN: Self::Fact;

    /// Whether what an instruction reads says anything about its results.
    fn follows(&self, statement: usize) -> bool;

    /// The fact about the result at `position` of an instruction that is followed, if it runs.
    fn transfer(&self, statement: usize, position: usize, facts: &Facts<Self::Fact>) -> Self::Fact;

    /// The fact about a value that is either of two.
    fn join(a: Self::Fact, b: Self::Fact) -> Self::Fact;

    /// Like `join`, where `newer` came round a loop.
    fn widen(older: Self::Fact, newer: Self::Fact) -> Self::Fact {
        Self::join(older, newer)
    }

    /// The operand that chooses between the sources of a value, if this domain takes note of it.
    fn chooser(&self, _: Value) -> Option<OperandId> {
        None
    }

    /// The fact after a guarded instruction, given those where it runs and where it does not.
    fn guarded(
        &self,
        _: usize,
        new: Self::Fact,
        kept: Self::Fact,
        _: &Facts<Self::Fact>,
    ) -> Self::Fact {
        Self::join(new, kept)
    }

    /// Adds what follows from the choice between a value's sources.
    fn chosen(&self, _: Value, fact: Self::Fact, _: &Facts<Self::Fact>) -> Self::Fact {
        fact
    }
}

/// After this many passes, nothing is assumed of values that go round a loop.
const PASSES: usize = 8;

/// The facts that have been worked out. Any other value has the unknown fact.
pub(super) struct Facts<F> {
    /// For each value, its index in `known`, or 0.
    indices: Vec<u32>,
    known: Vec<F>,
}

impl<F> Index<Value> for Facts<F> {
    type Output = F;

    #[inline(always)]
    fn index(&self, value: Value) -> &F {
        &self.known[self.indices[value.index()] as usize]
    }
}

/// The facts of one domain about one function.
pub(super) struct Solution<F>(RefCell<(Facts<F>, Agenda)>);

/// The lists of one search, kept for their memory.
#[derive(Default)]
struct Agenda {
    /// The values that are yet to be visited, and whether their sources have been.
    pending: Vec<(Value, bool)>,
    /// Values that come round a loop. They wait, so that `order` follows only edges that lead forwards.
    carried: Vec<Value>,
    /// The new values, each after its sources.
    order: Vec<Value>,
    /// The positions in `order` of the merges at the heads of loops.
    heads: Vec<usize>,
}

impl<F: Copy + PartialEq> Solution<F> {
    pub(super) fn new(ssa: &Ssa, unknown: F) -> Self {
        let mut known = Vec::with_capacity(ssa.len() / 2);
        known.push(unknown);
        let facts = Facts { indices: vec![0; ssa.len()], known };
        Self(RefCell::new((facts, Agenda::default())))
    }

    /// The fact about a value.
    #[inline]
    pub(super) fn of<D: Domain<Fact = F>>(&self, solver: &Solver<D>, value: Value) -> F {
        let (facts, agenda) = &mut *self.0.borrow_mut();
        solver.demand(value, facts, agenda);
        facts[value]
    }

    /// Calls `read` when the facts about all registers in an operand are known.
    #[inline]
    pub(super) fn read<D: Domain<Fact = F>>(
        &self,
        solver: &Solver<D>,
        operand: OperandId,
        read: impl FnOnce(&Facts<F>) -> F,
    ) -> F {
        let (facts, agenda) = &mut *self.0.borrow_mut();
        solver.for_each_value(operand, |value| solver.demand(value, facts, agenda));
        read(facts)
    }
}

/// A domain, applied to a function.
pub(super) struct Solver<'a, D> {
    pub(super) function: &'a FunctionFacts<'a>,
    pub(super) ssa: &'a Ssa,
    pub(super) domain: D,
}

impl<D: Domain> Solver<'_, D> {
    #[inline]
    fn for_each_value(&self, operand: OperandId, mut visit: impl FnMut(Value)) {
        self.function.body.operands.walk(operand.into(), &mut |id, _| {
            if let Binding::Register(_) = self.function.bindings[id] {
                visit(self.ssa.read_by(id));
            }
        });
    }

    #[inline(always)]
    fn demand(&self, value: Value, facts: &mut Facts<D::Fact>, agenda: &mut Agenda) {
        if facts.indices[value.index()] == 0 {
            self.search(value, facts, agenda);
            if !agenda.heads.is_empty() {
                self.settle(facts, agenda);
            }
        }
    }

    /// Gives a first fact to a value and to all that it is made from, as if no loop were taken twice.
    #[inline(never)]
    fn search(&self, root: Value, facts: &mut Facts<D::Fact>, agenda: &mut Agenda) {
        agenda.order.clear();
        agenda.heads.clear();
        agenda.carried.push(root);
        while let Some((value, is_ready)) =
            agenda.pending.pop().or_else(|| Some((agenda.carried.pop()?, false)))
        {
            if is_ready {
                if self.is_loop_head(value) {
                    agenda.heads.push(agenda.order.len());
                }
                agenda.order.push(value);
                self.update(value, facts);
            } else if facts.indices[value.index()] == 0 {
                facts.indices[value.index()] = facts.known.len() as u32;
                facts.known.push(D::UNKNOWN);
                agenda.pending.push((value, true));
                self.add_sources(value, facts, agenda);
            }
        }
    }

    #[inline(always)]
    fn add_sources(&self, value: Value, facts: &Facts<D::Fact>, agenda: &mut Agenda) {
        let mut add = |source: Value| {
            if facts.indices[source.index()] == 0 {
                agenda.pending.push((source, false));
            }
        };
        let has_choice = match self.ssa.origin(value) {
            Origin::Write { statement, kept } => {
                if self.domain.follows(statement) {
                    let reads = self.function.effects.reads(statement);
                    reads.iter().for_each(|read| add(self.ssa.read_by(read.operand)));
                }
                kept.map(&mut add).is_some()
            }
            Origin::Merge { .. } => {
                for (input, is_carried) in self.inputs(value) {
                    if is_carried { agenda.carried.push(input) } else { add(input) }
                }
                true
            }
            Origin::Undefined | Origin::Incoming => false,
        };
        if let Some(chooser) = has_choice.then(|| self.domain.chooser(value)).flatten() {
            self.for_each_value(chooser, add);
        }
    }

    /// Goes round the loops of the last search until the facts stay the same.
    #[inline(never)]
    fn settle(&self, facts: &mut Facts<D::Fact>, Agenda { order, heads, .. }: &Agenda) {
        for pass in 1..=PASSES {
            let mut first_changed = None;
            for &position in heads {
                if self.close_loop(order[position], pass == PASSES, facts) {
                    first_changed.get_or_insert(position);
                }
            }
            let Some(first) = first_changed else { break };
            for (position, &value) in order.iter().enumerate().skip(first) {
                if heads.binary_search(&position).is_ok() {
                    self.close_loop(value, pass == PASSES, facts);
                } else {
                    self.update(value, facts);
                }
            }
        }
    }

    /// Works a fact out from those about the value's sources, leaving out what comes round a loop.
    fn update(&self, value: Value, facts: &mut Facts<D::Fact>) {
        let fact = match self.ssa.origin(value) {
            Origin::Write { statement, kept } => self.written(value, statement, kept, facts),
            Origin::Merge { .. } => {
                let inputs = self.inputs(value).filter(|&(_, is_carried)| !is_carried);
                let either = inputs.map(|(input, _)| facts[input]).reduce(D::join);
                self.domain.chosen(value, either.unwrap_or(D::UNKNOWN), facts)
            }
            Origin::Undefined | Origin::Incoming => return,
        };
        facts.known[facts.indices[value.index()] as usize] = fact;
    }

    #[inline(always)]
    fn written(
        &self,
        value: Value,
        statement: usize,
        kept: Option<Value>,
        facts: &Facts<D::Fact>,
    ) -> D::Fact {
        let effects = &self.function.effects;
        let fact = if self.domain.follows(statement) {
            self.domain.transfer(statement, Ssa::position(effects, statement, value), facts)
        } else {
            D::UNKNOWN
        };
        let fact = match kept {
            None => return fact,
            _ if !effects.writes_whole_registers(statement) => D::UNKNOWN,
            Some(Value::UNDEFINED) => fact,
            Some(kept) => self.domain.guarded(statement, fact, facts[kept], facts),
        };
        self.domain.chosen(value, fact, facts)
    }

    /// Takes in what comes round a loop, and says whether that was news.
    fn close_loop(&self, merge: Value, give_up: bool, facts: &mut Facts<D::Fact>) -> bool {
        let old = facts[merge];
        let inputs = self.inputs(merge).map(|(input, _)| facts[input]);
        let new = if give_up { D::UNKNOWN } else { inputs.fold(old, D::widen) };
        facts.known[facts.indices[merge.index()] as usize] = new;
        new != old
    }

    #[inline(always)]
    fn is_loop_head(&self, value: Value) -> bool {
        self.ssa.is_merge(value) && self.inputs(value).any(|(_, is_carried)| is_carried)
    }

    /// What flows into a merge, and whether it comes round a loop.
    ///
    /// An undefined input can be taken for anything, so it is left out.
    fn inputs(&self, merge: Value) -> impl Iterator<Item = (Value, bool)> {
        let (cfg, (block, inputs)) = (&self.function.cfg, self.ssa.merge(merge));
        let edges = cfg.predecessors(block).iter().zip(inputs);
        edges
            .filter(|&(&from, &input)| cfg.is_reachable(from) && input != Value::UNDEFINED)
            .map(move |(&from, &input)| (input, cfg.is_back_edge(from, block)))
    }
}
