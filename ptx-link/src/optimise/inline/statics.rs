//! A function's own `.shared`, `.global` and `.const` variables move to module scope when it is
//! inlined, so that all copies and the function itself still share them.

use ptx_parser::ast::{Name, Variable};
use rustc_hash::FxHashMap;

use crate::optimise::context::Context;
use crate::optimise::ir::{Id, Kind, Ref, Routine};

/// The name of the static `id` at module scope.
pub(super) fn hoisted_name(routine: &Routine, id: Id, context: &mut Context) -> Name {
    let declared = routine.locals[id].variable.as_ref().map(|it| (it.name, it.space));
    let own = declared.map_or(String::new(), |(name, _)| context.names.string(name));
    let (function, own) = (context.names.string(routine.name), own.trim_start_matches('%'));
    let name = context.names.name(&format!("{function}${}{own}_{}", context.mark(0), id.index()));
    context.spaces.insert(name, declared.map(|(_, space)| space));
    name
}

pub(super) fn has_any(routine: &Routine) -> bool {
    routine.locals.iter().any(|(_, local)| local.kind == Kind::Static)
}

/// Makes `routine` itself use the hoisted names, and returns their declarations.
pub(super) fn hoist(routine: &mut Routine, context: &mut Context) -> Vec<Variable> {
    let statics = routine.locals.iter().filter(|(_, local)| local.kind == Kind::Static);
    let (mut names, mut declarations) = (FxHashMap::default(), Vec::new());
    for id in Vec::from_iter(statics.map(|(id, _)| id)) {
        let name = hoisted_name(routine, id, context);
        names.insert(id, name);
        if let Some(mut variable) = routine.locals[id].variable.take() {
            variable.name = name;
            declarations.push(*variable);
        }
    }
    if !names.is_empty() {
        let meaning = |id| names.get(&id).map_or(Ref::Local(id), |&name| Ref::Global(name));
        routine.code.iter_mut().for_each(|node| node.map_locals(&meaning));
    }
    declarations
}
