//! Moves the kept items into the output, in an order in which every name is declared before its use.

use ptx_parser::ast::{Function, Item};
use rustc_hash::FxHashSet;

use super::initialisers::in_initialiser_order;
use super::mark::Marks;
use super::program::{Program, Site};

/// A lone module keeps its order, and with it its machine code.
pub(super) fn keep_order(program: &mut Program<'_>, marks: &Marks) {
    for unit in &mut program.units {
        let is_kept = |item: &Item| {
            unit.globals.of_item(item).is_none_or(|id| marks.keeps(unit.symbols[id.index()]))
        };
        program.module.items.extend(std::mem::take(&mut unit.items).into_iter().filter(is_kept));
    }
}

/// Pragmas, prototypes, variables, function bodies, aliases, and then `debug`, the merged files and sections.
pub(super) fn merge(program: &mut Program<'_>, marks: &Marks, mut debug: Vec<Item>) {
    let prototypes = prototypes(program, marks);
    let kept_positions: Vec<_> =
        (0..program.units.len()).map(|unit| kept_positions(program, marks, unit)).collect();
    let (mut pragmas, mut variables, mut bodies, mut aliases) = (vec![], vec![], vec![], vec![]);
    let mut seen_pragmas = FxHashSet::default();
    for (unit, kept) in program.units.iter_mut().zip(kept_positions) {
        for (at, item) in std::mem::take(&mut unit.items).into_iter().enumerate() {
            match item {
                Item::Function(_) | Item::Variable(_) | Item::Alias(_) if !kept.contains(&at) => {}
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
    program.module.items = parts.into_iter().flatten().collect();
}

/// Where a unit has the definition, or the one declaration, of a kept symbol.
fn kept_positions(program: &Program<'_>, marks: &Marks, unit: usize) -> FxHashSet<usize> {
    let is_chosen = |global: ptx_parser::scope::GlobalId| {
        let id = program.units[unit].symbols[global.index()];
        marks.keeps(id) && program[id].chosen == Site { unit, global }
    };
    let chosen = program.units[unit].globals.iter().filter(|&(id, _)| is_chosen(id));
    chosen.map(|(_, global)| global.definition.unwrap_or(global.first)).collect()
}

/// One for every kept function, and for each kernel that something refers to.
fn prototypes(program: &Program<'_>, marks: &Marks) -> Vec<Item> {
    let needs_one = |id, function: &Function| {
        !function.is_kernel()
            || function.body.is_none()
            || program[id].sites.iter().any(|&site| program.is_used(site))
    };
    let kept = program.ids().filter(|&id| marks.keeps(id));
    let functions = kept
        .filter_map(|id| program.chosen(id).function().filter(|function| needs_one(id, function)));
    functions.map(|function| Item::Function(function.prototype())).collect()
}
