//! Loop-invariant loads: loads once, before a loop that writes no memory, what each trip would load again.
//!
//! ptxas does that itself unless the loop has a call, and in relocatable code a division is one. An inlined
//! accessor then walks its whole chain of pointers in every trip.
//!
//! A loop here is the text from a label to the last jump back to it, if nothing else jumps into that.

use std::ops::Range;

use ptx_parser::ast::Space;
use ptx_parser::isa::Operation;
use rustc_hash::FxHashMap;

use super::rounding::has_slow_path;
use crate::optimise::context::Context;
use crate::optimise::ir::{Access, Emitter, Id, Kind, Local, Node, Op, Ref, Routine};

/// Each load holds registers all through its loop.
const MOST_LOADS: usize = 12;
/// Nested loops are read again for each level, up to so many times the routine.
const READS_PER_STATEMENT: usize = 16;

/// Leaves unneeded copies of instructions for the dead-code pass.
pub(super) fn hoist_loads(routine: &mut Routine, context: &mut Context) {
    if context.is_debug {
        return;
    }
    let labels = Labels::new(routine);
    let mut budget = routine.code.len() * READS_PER_STATEMENT;
    let mut headers = FxHashMap::default();
    for (header, span) in routine.code.iter().filter_map(|node| labels.starts_loop(node)) {
        let Some(rest) = budget.checked_sub(span.len()) else { break };
        budget = rest;
        if labels.is_closed(&span, routine) && is_suitable(&span, routine, context) {
            let invariants = invariants(span, &labels, routine, context);
            headers.extend(invariants.into_iter().map(|at| (at, header)));
        }
    }
    if headers.is_empty() {
        return;
    }
    let mut preheaders = FxHashMap::<Id, Preheader>::default();
    Emitter::rewrite(routine, context, |emitter, at, op| match headers.get(&at) {
        Some(&header) => preheaders.entry(header).or_default().hoist(op, emitter),
        None => emitter.keep(op),
    });
    for node in std::mem::take(&mut routine.code) {
        let preheader = node.label().and_then(|label| preheaders.remove(&label));
        routine.code.extend(preheader.into_iter().flat_map(|it| it.code).chain([node]));
    }
}

/// The code before a loop. It writes new registers, so the old ones keep their values up to the old places.
#[derive(Default)]
struct Preheader {
    code: Vec<Node>,
    registers: FxHashMap<Id, Id>,
}

impl Preheader {
    fn hoist(&mut self, op: Op, emitter: &mut Emitter) {
        op.each_written(&mut |id| {
            let ty = emitter.locals[id].ty;
            let early = emitter.locals.add(Local::register(ty));
            self.registers.insert(id, early);
            if !op.facts.is_pure {
                emitter.copy(None, ty.bits(), id.into(), early.into());
            }
        });
        let mut copy = Node::Op(op.clone());
        copy.map_locals(&|id| Ref::Local(self.registers.get(&id).copied().unwrap_or(id)));
        self.code.push(copy);
        if op.facts.is_pure {
            emitter.keep(op);
        }
    }
}

struct Labels {
    positions: FxHashMap<Id, usize>,
    /// From the first jump to each label to the last. Unbounded if anything else names it.
    jumps: FxHashMap<Id, Range<usize>>,
}

impl Labels {
    fn new(routine: &Routine) -> Self {
        let (mut positions, mut jumps) = (FxHashMap::default(), FxHashMap::default());
        for (at, node) in routine.code.iter().enumerate() {
            positions.extend(node.label().map(|label| (label, at)));
            let is_jump = node.op().and_then(Op::branch_target).is_some();
            let from = if is_jump { at..at + 1 } else { 0..usize::MAX };
            let mut note = |id: Id| {
                if routine.locals[id].kind == Kind::Label {
                    let all: &mut Range<_> = jumps.entry(id).or_insert(from.clone());
                    *all = all.start.min(from.start)..all.end.max(from.end);
                }
            };
            node.terms().for_each(|term| term.each_local(&mut note));
        }
        Self { positions, jumps }
    }

    fn starts_loop(&self, node: &Node) -> Option<(Id, Range<usize>)> {
        let &Node::Label(label) = node else { return None };
        let span = self.positions[&label]..self.jumps.get(&label)?.end;
        (span.start < span.end && span.end < usize::MAX).then_some((label, span))
    }

    /// Whether the only way in is from the statement before.
    fn is_closed(&self, span: &Range<usize>, routine: &Routine) -> bool {
        let labels = routine.code[span.clone()].iter().filter_map(Node::label);
        let mut jumps = labels.filter_map(|label| self.jumps.get(&label));
        jumps.all(|from| span.start <= from.start && from.end <= span.end)
    }
}

/// Whether a loop neither writes memory nor waits for others to, and ptxas would leave its loads.
fn is_suitable(span: &Range<usize>, routine: &Routine, context: &Context) -> bool {
    let is_argument =
        |(base, _)| matches!(base, Ref::Local(id) if routine.locals[id].kind == Kind::Argument);
    let only_reads = |op: &Op| match op.facts.operation {
        // What ptxas fuses may depend on which operands change.
        _ if op.is_contractible => false,
        Operation::Load => op.facts.access == Some(Access::Simple),
        Operation::Store => op.address().is_some_and(is_argument),
        Operation::Call => context.calls_driver(op, &["vprintf", "__assertfail"]),
        _ => op.facts.is_pure || op.transfers_control(),
    };
    let ops = || routine.code[span.clone()].iter().filter_map(Node::op);
    ops().all(only_reads) && ops().any(|op| op.call().is_some() || has_slow_path(op))
}

/// The positions of what gives the same result in each trip, and is certain to run in the first.
/// So no load is made that the program would not have made.
fn invariants(
    span: Range<usize>,
    labels: &Labels,
    routine: &Routine,
    context: &Context,
) -> Vec<usize> {
    let mut writes = FxHashMap::<Id, usize>::default();
    for op in routine.code[span.clone()].iter().filter_map(Node::op) {
        op.each_written(&mut |id| *writes.entry(id).or_default() += 1);
    }
    let (mut found, mut loads, mut skipped_until) = (Vec::new(), 0, 0);
    for at in span.skip(1) {
        let op = match &routine.code[at] {
            Node::Op(op) => op,
            node if labels.starts_loop(node).is_some() => break,
            _ => continue,
        };
        match op.branch_target().map(|label| labels.positions[&label]) {
            Some(target) if target > at => skipped_until = skipped_until.max(target),
            _ if op.transfers_control() && !context.calls_driver(op, &["vprintf"]) => break,
            _ if at > skipped_until && is_invariant(op, &writes, routine, context) => {
                loads += usize::from(!op.facts.is_pure);
                if loads > MOST_LOADS {
                    break;
                }
                op.each_written(&mut |id| _ = writes.remove(&id));
                found.push(at);
            }
            _ => {}
        }
    }
    found
}

/// `writes` counts the writes of each register that is not known to be the same in each trip.
fn is_invariant(
    op: &Op,
    writes: &FxHashMap<Id, usize>,
    routine: &Routine,
    context: &Context,
) -> bool {
    let it = &op.facts.semantics;
    let mut holds = op.guard.is_none()
        && op.writes == 1
        && match op.facts.operation {
            Operation::Load => !op.facts.is_param(),
            // Only addresses are needed early.
            _ => op.facts.is_pure && it.float.is_none() && !it.reads_carry,
        };
    op.operands.iter().take(1).for_each(|results| {
        results.each_ref(&mut |name| {
            holds &= matches!(name, Ref::Local(id)
                if routine.locals[id].is_scalar_register() && writes.get(&id) == Some(&1))
        })
    });
    for term in op.operands.iter().skip(1) {
        term.each_ref(&mut |name| {
            holds &= match name {
                Ref::Local(id) => !writes.contains_key(&id),
                // A register outside the function may change, as `%clock` does.
                Ref::Global(name) => {
                    context.spaces.get(&name).is_some_and(|&it| it != Some(Space::Reg))
                }
            }
        });
    }
    holds
}
