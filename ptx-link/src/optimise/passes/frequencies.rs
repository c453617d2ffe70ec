//! Tells ptxas that the blocks which report an error are rare, so that it moves them behind the others.
//!
//! Checks that print can be half of a function, and then push the code that does run out of the instruction cache.
//! ptxas reads the pragma `frequency` from PTX 9.0 on, and moves blocks only in device functions.

use ptx_parser::ast::{Pragma, StatementKind};
use rustc_hash::FxHashSet;

use super::flow::Flow;
use super::preheaders::is_filler;
use super::rounding::is_quotient;
use crate::components::components;
use crate::optimise::context::Context;
use crate::optimise::ir::{Emitter, Node, Op, Routine};

/// The functions of the driver that take so long that the code around their calls does not matter.
const REPORTERS: [&str; 2] = ["vprintf", "__assertfail"];
/// A function with fewer calls of those has too little to gain.
const FEWEST_REPORTS: usize = 4;

const RARE: u64 = 1;
/// Every other block needs a frequency too, or ptxas takes it for rare and spills in its loops.
const USUAL: u64 = 1_000;
const TRIPS: u64 = 4;
/// With deeper loops counted, the code outside them would look rare.
const DEEPEST_LOOP: usize = 3;

fn is_suitable(routine: &Routine, context: &Context) -> bool {
    let is_frequency = |node: &Node| {
        matches!(node, Node::Verbatim(StatementKind::Pragma(it))
            if it.strings.iter().any(|&it| context.names.text(it).starts_with("frequency")))
    };
    context.has_frequencies
        && !routine.is_kernel
        && routine.ops().filter(|op| is_report(op, context)).count() >= FEWEST_REPORTS
        // Frequencies also decide how ptxas gathers the threads for a collective, and where it puts a quotient.
        && routine.ops().all(|op| op.is_per_thread() || is_filler(op, context))
        && !routine.ops().any(|op| op.is_contractible && is_quotient(op))
        && !routine.code.iter().any(is_frequency)
}

fn is_report(op: &Op, context: &Context) -> bool {
    op.guard.is_none() && context.calls_driver(op, &REPORTERS)
}

/// Comes after all inlining, since a frequency holds only within its own function.
pub(in crate::optimise) fn write_frequencies(routine: &mut Routine, context: &mut Context) {
    if !is_suitable(routine, context) {
        return;
    }
    let blocks = Blocks::new(routine, context);
    untie_guards(routine, &blocks, context);

    let blocks = Blocks::new(routine, context);
    let frequencies = blocks.frequencies();
    let mut is_due = false;
    for (at, node) in std::mem::take(&mut routine.code).into_iter().enumerate() {
        let block = blocks.numbers[at];
        is_due |= at == 0 || blocks.numbers[at - 1] != block;
        if is_due && node.op().is_some() {
            let frequency = if blocks.is_rare[block] { RARE } else { frequencies[block] };
            let pragma = Pragma::new(context.names.symbol(&format!("frequency {frequency}")));
            routine.code.push(Node::Verbatim(StatementKind::Pragma(Box::new(pragma))));
            is_due = false;
        }
        routine.code.push(node);
    }
}

/// ptxas makes one branch on two predicates of an `and`, and moves no block that such a branch skips.
fn untie_guards(routine: &mut Routine, blocks: &Blocks, context: &mut Context) {
    let before_rare = routine.numbered_ops().filter(|&(at, op)| {
        op.branch_target().is_some() && blocks.leads_to_rare(blocks.numbers[at])
    });
    let guards = FxHashSet::from_iter(before_rare.filter_map(|(_, op)| op.predicate()));
    Emitter::rewrite(routine, context, |emitter, _, op| match &op.operands[..] {
        [to, a, b]
            if emitter.context.names.text(op.mnemonic) == "and.pred"
                && op.guard.is_none()
                && to.local().is_some_and(|id| guards.contains(&id))
                && a.local().and(b.local()).is_some() =>
        {
            emitter.emit(None, "or.pred", [to.clone(), a.negated(), b.negated()]);
            emitter.emit(None, "not.pred", [to.clone(), to.clone()]);
        }
        _ => emitter.keep(op),
    });
}

struct Blocks {
    /// The block of each position.
    numbers: Vec<usize>,
    successors: Vec<Vec<usize>>,
    is_rare: Vec<bool>,
}

impl Blocks {
    fn new(routine: &Routine, context: &Context) -> Self {
        let Flow { numbers, successors } = Flow::new(routine);
        let mut is_rare = vec![false; successors.len()];
        for (at, op) in routine.numbered_ops() {
            is_rare[numbers[at]] |= is_report(op, context);
        }
        Self { numbers, successors, is_rare }
    }

    /// Whether a rare block follows this one, perhaps behind a jump.
    fn leads_to_rare(&self, block: usize) -> bool {
        let jumps_to_rare =
            |it: usize| matches!(self.successors[it][..], [only] if self.is_rare[only]);
        self.successors[block].iter().any(|&it| self.is_rare[it] || jumps_to_rare(it))
    }

    /// How often each block runs, by the loops around it.
    fn frequencies(&self) -> Vec<u64> {
        let mut frequencies = vec![USUAL; self.successors.len()];
        let mut successors = self.successors.clone();
        // A loop without the jumps to its first block shows the loops inside it.
        for _ in 0..DEEPEST_LOOP {
            for cycle in components(&successors) {
                let Some(&first) = cycle.iter().min() else { continue };
                if cycle.len() > 1 || successors[first].contains(&first) {
                    for &block in &cycle {
                        frequencies[block] *= TRIPS;
                        successors[block].retain(|&it| it != first);
                    }
                }
            }
        }
        frequencies
    }
}
