//! Makes all that one module says about a name agree, as ptxas reads it, so that any one item can stand for it.

use ptx_parser::Module;
use ptx_parser::ast::{Item, Linkage, StatementKind, Variable};
use ptx_parser::scope::{GlobalId, Globals};
use rustc_hash::FxHashMap;

/// A prototype inside a function names a symbol like any other, so it moves to module scope.
pub(super) fn hoist_prototypes(module: &mut Module) {
    for mut item in std::mem::take(&mut module.items) {
        if let Item::Function(function) = &mut item
            && let Some(body) = &mut function.body
        {
            let is_prototype = |kind: &StatementKind| matches!(kind, StatementKind::Prototype(_));
            for statement in
                body.statements.extract_if(.., |statement| is_prototype(&statement.kind))
            {
                if let StatementKind::Prototype(prototype) = statement.kind {
                    module.items.push(Item::Function(*prototype));
                }
            }
        }
        module.items.push(item);
    }
}

/// A variable has the state space of its first declaration, and a function without linkage that of its first
/// prototype. A function of the driver's is `.extern` even if it does not say so.
pub(super) fn inherit_from_first(module: &mut Module, globals: &Globals) {
    for at in 0..module.items.len() {
        let Some(id) = globals.of_item(&module.items[at]) else { continue };
        let first = &module.items[globals[id].first];
        let space = first.variable().map(|variable| variable.space);
        let linkage = globals[id].definition.map_or(Some(Linkage::Extern), |_| first.linkage());
        match &mut module.items[at] {
            Item::Function(function) => function.linkage = function.linkage.or(linkage),
            Item::Variable(variable) => variable.space = space.unwrap_or(variable.space),
            _ => {}
        }
    }
}

/// An `.extern` variable that is declared several times has the largest of the alignments.
pub(super) fn share_alignments(module: &mut Module, globals: &Globals) {
    for at in 0..module.items.len() {
        let Some(global) = globals.of_item(&module.items[at]).map(|id| globals[id]) else {
            continue;
        };
        let alignment = module.items[at].variable().map_or(0, Variable::alignment);
        if let (None, Item::Variable(first)) = (global.definition, &mut module.items[global.first])
            && first.alignment() < alignment
        {
            first.align = u32::try_from(alignment).ok();
        }
    }
}

/// An array that is declared both with and without a size has that size.
///
/// Returns for each such array the position of the first item with the size. Above it, an index counts bytes.
pub(super) fn share_sizes(module: &mut Module, globals: &Globals) -> FxHashMap<GlobalId, usize> {
    let arrays = module.items.iter().enumerate().filter_map(|(at, item)| {
        let length = item.variable()?.lengths().next()??;
        Some((globals.of_item(item)?, (at, length)))
    });
    let sized: FxHashMap<_, _> = arrays.rev().collect();
    let mut sized_from = FxHashMap::default();
    for item in &mut module.items {
        if let Some(id) = globals.of_item(item)
            && let Some(&(at, length)) = sized.get(&id)
            && let Item::Variable(array) = item
            && array.size().is_none()
        {
            array.dimensions[0] = Some(length);
            sized_from.insert(id, at);
        }
    }
    sized_from
}

/// The `.extern` declaration of a function or variable.
pub(crate) fn declaration_of(item: &Item) -> Item {
    match item {
        Item::Function(function) => {
            let mut prototype = function.prototype();
            prototype.linkage = Some(Linkage::Extern);
            Item::Function(prototype)
        }
        Item::Variable(variable) => {
            let mut it = Variable::new(variable.space, variable.ty, variable.name);
            (it.linkage, it.align, it.vector) =
                (Some(Linkage::Extern), variable.align, variable.vector);
            (it.attributes, it.dimensions) =
                (variable.attributes.clone(), variable.lengths().collect());
            (it.span, it.name_span) = (variable.span, variable.name_span);
            Item::Variable(it)
        }
        other => other.clone(),
    }
}
