//! Follows values from where they are made, without regard to control flow.

use ptx_parser::ast::Space;
use ptx_parser::isa::Operation;
use rustc_hash::FxHashSet;

use super::blocks::has_effect;
use super::constancy::{Constancy, Known};
use super::is_arithmetic;
use super::loops::Loops;
use crate::optimise::ir::{Id, Kind, Op, Ref, Routine, Term};
use crate::optimise::passes::op_index::OpIndex;

/// The registers that are computed from nothing but floating-point results of this function, as when
/// `logf` takes a number apart. No caller can tell ptxas some of their bits without telling it all.
pub(super) fn float_bits(routine: &Routine, constancy: &Constancy) -> Vec<bool> {
    spread(routine, |op, found| {
        let variables =
            op.operands.iter().skip(1).filter(|it| constancy.of_term(it) != Known::Always);
        let mut variables = variables.map(|term| term.local().is_some_and(|id| found[id.index()]));
        op.facts.is_pure
            && op.destination(&routine.locals).is_some_and(|id| routine.locals[id].is_ssa)
            && match op.facts.semantics.operation {
                Operation::Select => variables.next_back() == Some(true),
                _ => is_arithmetic(op) || variables.all(|it| it),
            }
    })
}

/// The registers that may be constant once ptxas has unrolled, folded and emptied the stack. It forwards
/// other stores only after it has folded. If the module `is_whole`, that includes all that comes through a call.
pub(super) fn constants(routine: &Routine, is_whole: bool) -> Vec<bool> {
    let is_passed = |op: &Op| {
        let is_formal = |term: &Term| {
            let mut is_formal = false;
            term.each_ref(&mut |it| {
                is_formal |= matches!(it, Ref::Local(id) if routine.locals[id].kind == Kind::Formal)
            });
            is_formal
        };
        is_whole && op.facts.is_param() && !(routine.is_kernel && op.operands.iter().any(is_formal))
    };
    let parameters = routine.parameters.iter().copied().filter(|_| is_whole);
    spread_from(routine, parameters, |op, is_constant| {
        let is_constant = |term: &Term| term.local().is_none_or(|id| is_constant[id.index()]);
        let mut sources = op.operands.iter().skip(1);
        match op.facts.semantics.operation {
            _ if op.is_undefining() => false,
            Operation::Load => op.facts.semantics.space == Some(Space::Local) || is_passed(op),
            Operation::Call => is_whole,
            Operation::Move | Operation::Select => sources.take(2).any(is_constant),
            Operation::Convert => sources.all(is_constant),
            _ if op.facts.semantics.is_approximate() && op.opaque != 0 => false,
            _ if is_arithmetic(op) => sources.all(is_constant),
            _ if op.opaque != 0 => (1..)
                .zip(sources)
                .take(3)
                .any(|(at, it)| op.opaque >> at & 1 == 1 && is_constant(it)),
            _ => op.facts.is_pure,
        }
    })
}

/// The registers that hold the result of such an instruction or a copy of it, `always` or on some path.
pub(super) fn results(
    routine: &Routine,
    always: bool,
    is_source: impl Fn(&Op) -> bool,
) -> Vec<bool> {
    spread(routine, |op, found| {
        let mut reads_one = false;
        op.each_read(&mut |id| reads_one |= found[id.index()]);
        let copies = match op.facts.semantics.operation {
            Operation::Move | Operation::Negate | Operation::Absolute => true,
            Operation::Select => !always,
            _ => false,
        };
        let is_ssa = || op.destination(&routine.locals).is_some_and(|id| routine.locals[id].is_ssa);
        (is_source(op) || reads_one && copies) && (!always || is_ssa())
    })
}

/// `sources`, and the registers that are computed from nothing but those and constants.
pub(super) fn computed_from(
    routine: &Routine,
    sources: &FxHashSet<Id>,
    constancy: &Constancy,
) -> Vec<bool> {
    spread(routine, |op, found| {
        let Some(to) = op.destination(&routine.locals) else { return false };
        let is_found = |term: &Term| term.local().is_some_and(|id| found[id.index()]);
        let is_idle_choice = op.facts.semantics.operation == Operation::Select
            && op.operands.get(1) == op.operands.get(2);
        let operands =
            || op.operands.iter().skip(1).take(if is_idle_choice { 1 } else { usize::MAX });
        sources.contains(&to)
            || op.facts.is_pure
                && routine.locals[to].is_ssa
                && operands().any(is_found)
                && operands().all(|it| is_found(it) || constancy.of_term(it) == Known::Always)
    })
}

/// For each position, whether ptxas certainly leaves its instruction in the innermost loop around it: it has an effect,
/// or reads what changes from one trip to the next.
pub(super) fn variants(routine: &Routine, loops: &Loops) -> Vec<bool> {
    let in_loops =
        || routine.numbered_ops().filter_map(|(at, op)| Some((at, op, loops.nests[at]?)));
    let mut changing = FxHashSet::default();
    for (_, op, nest) in in_loops() {
        op.each_written(&mut |id| {
            changing.extend((!routine.locals[id].is_ssa).then_some((nest, id)))
        });
    }
    let mut variants = vec![false; routine.code.len()];
    for (at, op, nest) in in_loops() {
        variants[at] = has_effect(op);
        op.each_read(&mut |id| variants[at] |= changing.contains(&(nest, id)));
        op.each_written(&mut |id| changing.extend(variants[at].then_some((nest, id))));
    }
    variants
}

/// The registers that some instruction writes of which `holds` is true, given those found so far.
fn spread(routine: &Routine, holds: impl Fn(&Op, &[bool]) -> bool) -> Vec<bool> {
    spread_from(routine, [], holds)
}

fn spread_from(
    routine: &Routine,
    starts: impl IntoIterator<Item = Id>,
    holds: impl Fn(&Op, &[bool]) -> bool,
) -> Vec<bool> {
    let readers = OpIndex::new(routine, |op, mut visit| op.each_read(&mut visit));
    let mut found = vec![false; routine.locals.len()];
    starts.into_iter().for_each(|id| found[id.index()] = true);
    let mut pending = Vec::from_iter((0..routine.code.len()).rev());
    while let Some(at) = pending.pop() {
        let Some(op) = routine.code[at].op().filter(|op| holds(op, &found)) else { continue };
        op.each_written(&mut |id| {
            if !std::mem::replace(&mut found[id.index()], true) {
                pending.extend(readers.of(id));
            }
        });
    }
    found
}
