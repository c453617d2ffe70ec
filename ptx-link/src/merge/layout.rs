//! Moves the pieces into the output, in an order in which every name is declared before its use.

use ptx_parser::Module;
use ptx_parser::ast::{Function, Item};
use rustc_hash::FxHashSet;

use super::Merger;
use super::initialisers::in_initialiser_order;

pub(super) fn keep_order(Merger { mut module, pieces, .. }: Merger<'_>) -> Module {
    module.items = pieces.into_iter().flat_map(|piece| piece.items).collect();
    module
}

/// Pragmas, prototypes, variables, function bodies, aliases, and then `debug`, the merged files and sections.
pub(super) fn merge(merger: Merger<'_>, mut debug: Vec<Item>) -> Module {
    let prototypes = prototypes(&merger);
    let Merger { mut module, pieces, leaders, .. } = merger;
    let leading = FxHashSet::from_iter(leaders.values().map(|&(at, global)| {
        let global = &pieces[at].globals[global];
        (at, global.definition.unwrap_or(global.first))
    }));
    let (mut pragmas, mut variables, mut bodies, mut aliases) = (vec![], vec![], vec![], vec![]);
    let mut seen_pragmas = FxHashSet::default();
    for (index, piece) in pieces.into_iter().enumerate() {
        for (at, item) in piece.items.into_iter().enumerate() {
            match item {
                Item::Function(_) | Item::Variable(_) | Item::Alias(_)
                    if !leading.contains(&(index, at)) => {}
                Item::Function(function) => {
                    bodies.extend(function.body.is_some().then_some(Item::Function(function)))
                }
                Item::Variable(variable) => variables.push(variable),
                Item::Alias(_) => aliases.push(item),
                Item::Pragma(mut pragma) => {
                    pragma.strings.retain(|&text| seen_pragmas.insert(text));
                    pragmas.extend((!pragma.strings.is_empty()).then_some(Item::Pragma(pragma)));
                }
                Item::File(_) | Item::Section(_) => {}
                _ => debug.push(item),
            }
        }
    }
    let parts = [pragmas, prototypes, in_initialiser_order(variables), bodies, aliases, debug];
    module.items = parts.into_iter().flatten().collect();
    module
}

/// One for every function, and for each kernel that something refers to.
fn prototypes(merger: &Merger<'_>) -> Vec<Item> {
    let resolution = merger.resolution;
    let needs_one = |id, function: &Function| {
        !function.is_kernel()
            || function.body.is_none()
            || resolution[id].sites.iter().any(|&site| resolution.global(site).is_used)
    };
    let mut ids = Vec::from_iter(merger.leaders.keys().copied());
    ids.sort_unstable();
    let functions = ids
        .into_iter()
        .filter_map(|id| merger.leader(id).function().filter(|it| needs_one(id, it)));
    functions.map(|function| Item::Function(function.prototype())).collect()
}
