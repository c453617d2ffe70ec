//! Gives each life of a register a register of its own, so that the passes can ignore control flow.

use ptx_parser::ast::{Body, OperandId};
use ptx_parser::flow::{Cfg, Effects, Webs};
use ptx_parser::scope::Bindings;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Id, Local, Routine};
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
