//! Makes sure that some instruction stands between a branch and a loop that it leads into.
//!
//! Otherwise ptxas has to add a block there for the constants that it lifts out of the loop. From sm_90 on, it may give those
//! the uniform registers that the threads on the branch's other side still need. A relocatable function is spared, until
//! it is inlined into a kernel.

use ptx_parser::isa::Operation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Flow;
use crate::optimise::context::Context;
use crate::optimise::ir::{Emitter, Id, Local, Node, Op, Routine, Term};

/// With a mask of zero it does nothing, but ptxas keeps it.
const FILLER: &str = "pmevent.mask";

pub(super) fn is_filler(op: &Op, context: &Context) -> bool {
    context.names.text(op.mnemonic) == FILLER
}

/// Comes after every pass that removes instructions.
pub(in crate::optimise) fn fill_preheaders(routine: &mut Routine, context: &mut Context) {
    let flow = Flow::new(routine);
    let loops = LoopEntries::new(routine, &flow);
    let bare = (0..flow.successors.len()).filter(|&it| loops.is_bare(it, context));
    let bare = bare.filter_map(|it| Some((routine.code[flow.span(it).start].label()?, it)));
    let bare = Vec::from_iter(bare);
    if bare.is_empty() {
        return;
    }
    let LoopEntries { latches, .. } = loops;
    let latches =
        bare.iter().flat_map(|&(label, header)| latches[header].iter().map(move |&it| (it, label)));
    let latches = FxHashSet::from_iter(latches);
    let preheaders = bare.iter().map(|&(label, _)| (label, routine.locals.add(Local::label())));
    let preheaders = FxHashMap::from_iter(preheaders);

    Emitter::rewrite_nodes(routine, context, |emitter, at, mut node| {
        let block = flow.numbers[at];
        match &mut node {
            Node::Label(label) if preheaders.contains_key(label) => {
                let last = emitter.code.last().and_then(Node::op);
                if latches.contains(&(block - 1, *label)) && !last.is_some_and(Op::leaves) {
                    emitter.emit(None, "bra", [Term::from(*label)]);
                }
                emitter.code.push(Node::Label(preheaders[label]));
                emitter.emit(None, FILLER, [Term::integer(0)]);
            }
            Node::Op(op) => {
                let entered = op.branch_target().filter(|&it| !latches.contains(&(block, it)));
                if let Some(&preheader) = entered.and_then(|it| preheaders.get(&it)) {
                    op.operands[0] = preheader.into();
                }
            }
            _ => {}
        }
        emitter.code.push(node);
    });
}

struct LoopEntries<'a> {
    routine: &'a Routine,
    flow: &'a Flow,
    entries: Vec<Vec<usize>>,
    latches: Vec<Vec<usize>>,
    /// The positions that write each register, in order.
    writes: FxHashMap<Id, Vec<usize>>,
}

impl<'a> LoopEntries<'a> {
    fn new(routine: &'a Routine, flow: &'a Flow) -> Self {
        let [entries, latches] = flow.entries_and_latches();
        let has_loops = latches.iter().any(|it| !it.is_empty());
        let mut writes = FxHashMap::<_, Vec<_>>::default();
        for (at, op) in routine.numbered_ops().filter(|_| has_loops) {
            op.each_written(&mut |id| writes.entry(id).or_default().push(at));
        }
        Self { routine, flow, entries, latches, writes }
    }

    /// Whether `header` starts a loop behind a branch, with nothing between them that ptxas has to keep there.
    fn is_bare(&self, header: usize, context: &Context) -> bool {
        if self.latches[header].is_empty() {
            return false;
        }
        let (mut run, mut first) = (Vec::new(), header);
        while let [only] = self.entries[first][..]
            && !self.ends_in_a_choice(only)
            && (first == header || self.latches[first].is_empty())
        {
            run.push(only);
            first = only;
        }
        let code = run.iter().rev().flat_map(|&it| &self.routine.code[self.flow.span(it)]);
        let ops = code.filter_map(Node::op);
        first != 0
            && !ops.clone().any(|it| is_filler(it, context))
            && !self.holds_block(ops, header)
    }

    fn ends_in_a_choice(&self, block: usize) -> bool {
        let last = self.routine.code[self.flow.span(block)].last().and_then(Node::op);
        self.flow.successors[block].len() > 1
            || last.is_some_and(|it| it.jumps() && it.guard.is_some())
    }

    /// A call or an atomic stays where it is, and so does the first value of a counter. A mere copy may not.
    fn holds_block<'o>(&self, code: impl Iterator<Item = &'o Op>, header: usize) -> bool {
        let blocks = || self.latches[header].iter().chain([&header]).map(|&it| self.flow.span(it));
        let span = blocks().map(|it| it.start).min().unwrap_or(0)
            ..blocks().map(|it| it.end).max().unwrap_or(0);
        let changes_in_loop = |id: Id| {
            let writes = &self.writes[&id];
            writes
                .get(writes.partition_point(|&at| at < span.start))
                .is_some_and(|at| span.contains(at))
        };
        let mut computed = FxHashSet::default();
        code.filter(|op| op.guard.is_none()).any(|op| {
            let is_copy = op.facts.operation == Operation::Move
                && op
                    .operands
                    .get(1)
                    .and_then(Term::local)
                    .is_some_and(|it| !computed.contains(&it));
            let result = op.destination(&self.routine.locals).filter(|_| !is_copy);
            computed.extend(result);
            op.call().is_some()
                || op.facts.operation == Operation::Atomic
                || result.is_some_and(changes_in_loop)
        })
    }
}
