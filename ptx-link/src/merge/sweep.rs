//! Drops the functions whose last call was inlined.

use ptx_parser::Module;
use ptx_parser::ast::{Item, Name};
use ptx_parser::scope::{Globals, References};
use rustc_hash::FxHashSet;

/// Removes the functions that no root and no variable reaches, and returns their names.
pub(super) fn unused_functions(module: &mut Module, roots: &[Name]) -> FxHashSet<String> {
    let globals = Globals::new(module);
    let roots = roots.iter().copied().chain(module.variables().map(|variable| variable.name));
    let reached =
        References::new(module, &globals).reachable(roots.filter_map(|name| globals.find(name)));
    let reached: FxHashSet<_> = reached.into_iter().map(|id| globals[id].name).collect();

    let is_unused = |item: &mut Item| {
        item.variable().is_none() && item.name().is_some_and(|name| !reached.contains(&name))
    };
    let gone = module.items.extract_if(.., is_unused).filter_map(|item| item.name());
    gone.map(|name| module.names.string(name)).collect()
}
