//! The loops that ptxas may unroll, which it does before it fuses or folds.
//!
//! A loop here is the text from a label to the last jump back to it. That also takes in some code that
//! is no loop, which only makes the answers more careful.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use ptx_parser::isa::Operation;
use rustc_hash::FxHashMap;

use crate::optimise::context::Context;
use crate::optimise::ir::{Id, Node, Op, Routine};

pub(super) struct Loop {
    pub(super) span: RangeInclusive<usize>,
    /// The guards of its first and last conditional branch, one of which ends it.
    pub(super) tests: Vec<Id>,
}

pub(super) struct Loops {
    labels: FxHashMap<Id, usize>,
    loops: Vec<Loop>,
    /// For each position, the innermost loop around it.
    innermost: Vec<Option<u32>>,
    /// The same among all loops, also those that ptxas does not unroll.
    pub(super) nests: Vec<Option<u32>>,
    /// The last jump back to each position.
    pub(super) ends: BTreeMap<usize, usize>,
    /// The start of each loop without calls, `nounroll` or not, and the furthest end of those so far.
    reaches: Vec<(usize, usize)>,
}

impl Loops {
    pub(super) fn new(routine: &Routine, context: &Context) -> Self {
        let nodes = routine.code.iter().enumerate();
        let labels = nodes.filter_map(|(at, node)| Some((node.label()?, at))).collect();
        let mut this = Self {
            labels,
            loops: Vec::new(),
            innermost: Vec::new(),
            reaches: Vec::new(),
            nests: Vec::new(),
            ends: BTreeMap::new(),
        };
        let (mut ends, mut calls, mut tests) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (at, op) in routine.numbered_ops() {
            calls.extend((op.facts.operation == Operation::Call).then_some(at));
            let Some(target) = this.target(op) else { continue };
            tests.extend(op.predicate().map(|it| (at, it)));
            ends.extend((target < at).then_some((target, at)));
        }
        this.nests = innermost(ends.iter().map(|(&start, &end)| start..=end), routine);
        for (&start, &end) in &ends {
            let header = routine.code[start + 1..].iter().take_while(|node| match node {
                Node::Op(op) => op.facts.operation != Operation::Branch,
                _ => !matches!(node, Node::Label(_)),
            });
            let has_call =
                calls.get(calls.partition_point(|&at| at < start)).is_some_and(|&at| at < end);
            let furthest = this.reaches.last().map_or(end, |it| it.1.max(end));
            this.reaches.extend((!has_call).then_some((start, furthest)));
            if !has_call && !header.into_iter().any(|node| node.is_nounroll(context.names)) {
                let within = &tests[tests.partition_point(|it| it.0 < start)
                    ..tests.partition_point(|it| it.0 <= end)];
                let tests =
                    within.first().into_iter().chain(within.last()).map(|it| it.1).collect();
                this.loops.push(Loop { span: start..=end, tests });
            }
        }
        this.innermost = innermost(this.loops.iter().map(|it| it.span.clone()), routine);
        Self { ends, ..this }
    }

    /// Whether this position is in a loop from which ptxas lifts what does not change.
    pub(super) fn hoists_from(&self, at: usize) -> bool {
        self.reaches[..self.reaches.partition_point(|it| it.0 < at)]
            .last()
            .is_some_and(|it| at < it.1)
    }

    pub(super) fn around(&self, at: usize) -> Option<&Loop> {
        Some(&self.loops[self.innermost[at]? as usize])
    }

    /// The position of the label that a `bra` leads to.
    pub(super) fn target(&self, op: &Op) -> Option<usize> {
        self.labels.get(&op.branch_target()?).copied()
    }
}

/// For each position, the number of the innermost span around it. The spans are in the order of their starts.
fn innermost(
    spans: impl Iterator<Item = RangeInclusive<usize>>,
    routine: &Routine,
) -> Vec<Option<u32>> {
    let (mut open, mut starts) =
        (Vec::<(u32, RangeInclusive<usize>)>::new(), (0..).zip(spans).peekable());
    let around = |at| {
        while open.pop_if(|it| *it.1.end() < at).is_some() {}
        open.extend(starts.next_if(|it| *it.1.start() == at));
        open.last().map(|it| it.0)
    };
    (0..routine.code.len()).map(around).collect()
}
