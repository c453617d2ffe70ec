//! Drops the functions whose last call was inlined.

use ptx_parser::Module;
use ptx_parser::ast::{Item, Name};
use rustc_hash::FxHashSet;

use super::mark::Marks;
use super::program::Program;
use crate::graph::Graph;

/// The symbols that are kept for their own sake, and not because something uses them.
pub(super) fn roots(program: &Program<'_>, marks: &Marks) -> Vec<Name> {
    program.ids().filter(|&id| marks.is_root(id)).map(|id| program[id].name).collect()
}

/// Removes the functions that no root and no variable reaches, and returns their names.
pub(super) fn unused_functions(
    module: &mut Module,
    graph: &mut Graph,
    roots: &[Name],
) -> FxHashSet<Name> {
    let globals = &graph.globals;
    let roots = roots.iter().copied().chain(module.variables().map(|variable| variable.name));
    let reached = graph.references(module).reachable(roots.filter_map(|name| globals.find(name)));
    let reached: FxHashSet<_> = reached.into_iter().map(|id| globals[id].name).collect();
    let is_unused = |item: &mut Item| {
        item.variable().is_none() && item.name().is_some_and(|name| !reached.contains(&name))
    };
    let gone: FxHashSet<_> =
        module.items.extract_if(.., is_unused).filter_map(|item| item.name()).collect();
    if !gone.is_empty() {
        *graph = Graph::new(module);
    }
    gone
}
