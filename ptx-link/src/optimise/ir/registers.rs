//! Gives each life of a register a register of its own, so that the passes can ignore control flow.

use ptx_parser::ast::{Body, OperandId};
use ptx_parser::flow::{Cfg, Effects, Webs};
use ptx_parser::scope::Bindings;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Emitter, Id, Local, Node, Ref, Routine};
use crate::optimise::context::Context;

/// Returns the operands that get a new register. The first web of each keeps the old one.
pub(super) fn split_registers(
    body: &Body,
    bindings: &Bindings,
    routine: &mut Routine,
    context: &mut Context,
) -> FxHashMap<OperandId, Id> {
    let mut moved = FxHashMap::default();
    // A debugger looks for a variable in the register that it was given.
    if context.is_debug {
        return moved;
    }
    let cfg = Cfg::new(body, bindings, context.names);
    let effects = Effects::new(body, bindings, context.names, &mut context.mnemonics.table);
    let Some(webs) = Webs::new(body, bindings, &cfg, &effects) else { return moved };
    let signature = FxHashSet::from_iter(routine.signature());
    let mut is_taken = vec![false; routine.locals.len()];
    let mut registers = FxHashMap::default();
    let accesses = |at| effects.reads(at).iter().chain(effects.writes(at));
    for access in (0..body.statements.len()).flat_map(accesses) {
        let declared = Id(access.register.index() as u32);
        let Some(web) = webs.of(access.operand).filter(|_| !signature.contains(&declared)) else {
            continue;
        };
        let register = *registers.entry(web).or_insert_with(|| {
            let locals = &mut routine.locals;
            let register = match std::mem::replace(&mut is_taken[declared.index()], true) {
                true => locals.add(Local { name: None, ..locals[declared].clone() }),
                false => declared,
            };
            locals[register].is_ssa = !webs.is_merged(web);
            register
        });
        moved.extend((register != declared).then_some((access.operand, register)));
    }
    moved
}

/// Gives a value that is written to a merged register one of its own too, for the reads up to the next label.
pub(in crate::optimise) fn isolate_values(routine: &mut Routine, context: &mut Context) {
    let signature = FxHashSet::from_iter(routine.signature());
    let is_used = routine.used();
    let mut current = FxHashMap::default();
    let mut seen = 0;
    Emitter::rewrite(routine, context, |emitter, _, mut op| {
        if emitter.code[seen..]
            .iter()
            .any(|it| matches!(it, Node::Label(label) if is_used[label.index()]))
        {
            current = FxHashMap::default();
        }
        let mut written = Vec::new();
        op.each_written(&mut |id| written.push(id));
        let read =
            op.operands.iter_mut().enumerate().filter(|(at, _)| op.writes >> at.min(&31) & 1 == 0);
        for term in op.guard.iter_mut().chain(read.map(|(_, term)| term)) {
            term.map_locals(&|id| Ref::Local(current.get(&id).copied().unwrap_or(id)));
        }
        written.iter().for_each(|id| _ = current.remove(id));
        let is_merged = |id: &Id| !emitter.locals[*id].is_ssa && !signature.contains(id);
        match op
            .destination(emitter.locals)
            .filter(is_merged)
            .filter(|_| op.facts.is_pure && op.guard.is_none())
        {
            Some(merged) => {
                let ty = emitter.locals[merged].ty;
                let own = emitter.locals.add(Local { is_ssa: true, ..Local::register(ty) });
                op.operands[0] = own.into();
                emitter.keep(op);
                emitter.copy(None, ty.bits(), merged.into(), own.into());
                current.insert(merged, own);
            }
            None => emitter.keep(op),
        }
        seen = emitter.code.len();
    });
}
