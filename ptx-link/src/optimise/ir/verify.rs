//! Checks what every pass relies on and has to keep. Only tests run it.

use ptx_parser::ast::Type;
use ptx_parser::isa::Semantics;

use super::{Id, Kind, Node, Op, Ref, Routine};
use crate::optimise::context::Context;

/// Panics if the pass of that name has left `routine` malformed.
pub(in crate::optimise) fn verify(routine: &Routine, pass: &str, context: &Context) {
    if cfg!(any(test, all(feature = "verify", debug_assertions)))
        && let Err((at, fault)) = check(routine, context)
    {
        let name = context.names.string(routine.name);
        panic!("after {pass}, `{name}` has {fault}: {:?}", routine.code[at]);
    }
}

fn check(routine: &Routine, context: &Context) -> Result<(), (usize, &'static str)> {
    let mut is_placed = vec![false; routine.locals.len()];
    for (at, label) in
        routine.code.iter().enumerate().filter_map(|(at, it)| Some((at, it.label()?)))
    {
        if std::mem::replace(&mut is_placed[label.index()], true) {
            return Err((at, "a label in two places"));
        }
    }
    for (at, node) in routine.code.iter().enumerate() {
        let mut is_lost = false;
        let is_label = |id: Id| routine.locals[id].kind == Kind::Label;
        for term in node.terms() {
            term.each_local(&mut |id| is_lost |= is_label(id) && !is_placed[id.index()]);
        }
        let fault = match node {
            _ if is_lost => Some("a label that stands nowhere"),
            Node::Op(op) if op.facts.is_known => fault_of(op, routine, context),
            _ => None,
        };
        fault.map_or(Ok(()), |fault| Err((at, fault)))?;
    }
    Ok(())
}

fn fault_of(op: &Op, routine: &Routine, context: &Context) -> Option<&'static str> {
    let local = |id: Id| &routine.locals[id];
    let mut writes_memory = false;
    op.each_written(&mut |id| writes_memory |= local(id).kind != Kind::Register);
    let named_space = match op.address() {
        Some((Ref::Local(base), _)) => local(base).variable.as_ref().map(|it| it.space),
        _ => None,
    };
    let space = op.facts.semantics.space;
    let mut passed = op.call().into_iter().flat_map(|it| it.results.iter().chain(it.arguments));
    let faults = [
        (
            op.facts.semantics != Semantics::of(context.names.text(op.mnemonic)),
            "the facts of another mnemonic",
        ),
        (
            op.predicate().is_some_and(|id| local(id).ty != Type::Pred),
            "a guard that is no predicate",
        ),
        (
            op.branch_target().is_some_and(|id| local(id).kind != Kind::Label),
            "a branch to no label",
        ),
        (op.facts.is_pure && writes_memory, "a result that is no register"),
        (
            named_space.is_some() && space.is_some() && named_space != space,
            "an access in the wrong space",
        ),
        (
            passed.any(|it| it.local().is_some_and(|id| local(id).kind == Kind::Slot)),
            "a slot as an argument",
        ),
    ];
    faults.into_iter().find(|it| it.0).map(|it| it.1)
}
