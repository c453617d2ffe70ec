//! Moves the kept items into the output, in an order in which every name is declared before its use.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ptx_parser::ast::{Function, Item, Linkage, Name, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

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

/// Puts each variable after those that its initialiser names, and otherwise keeps the order.
///
/// A cycle spans modules, so it has public members, and those can be declared `.extern` ahead.
fn in_initialiser_order(variables: Vec<Variable>) -> Vec<Item> {
    let positions: FxHashMap<Name, usize> =
        variables.iter().enumerate().map(|(at, variable)| (variable.name, at)).collect();
    let needs_of = |(at, variable): (usize, &Variable)| -> Vec<usize> {
        variable
            .addresses()
            .filter_map(|address| positions.get(&address.name).copied())
            .filter(|&need| need != at)
            .collect()
    };
    let needs: Vec<_> = variables.iter().enumerate().map(needs_of).collect();
    let mut order = Order::new(&needs);
    let mut variables: Vec<_> = variables.into_iter().map(Some).collect();
    let mut items = Vec::new();
    for first_left in 0..variables.len() {
        while variables[first_left].is_some() {
            let Some(Reverse(at)) = order.ready.pop() else {
                for &need in &needs[first_left] {
                    if order.declare(need) {
                        items.extend(variables[need].as_ref().map(forward_declaration));
                    }
                }
                continue;
            };
            items.extend(variables[at].take().map(Item::Variable));
            order.declare(at);
        }
    }
    items
}

/// Which variables have had everything declared that they name.
struct Order {
    ready: BinaryHeap<Reverse<usize>>,
    unmet: Vec<usize>,
    /// Who waits for each variable; `None` once it is declared.
    waiting: Vec<Option<Vec<usize>>>,
}

impl Order {
    fn new(needs: &[Vec<usize>]) -> Self {
        let mut waiting = vec![Vec::new(); needs.len()];
        for (at, needs) in needs.iter().enumerate() {
            needs.iter().for_each(|&need| waiting[need].push(at));
        }
        let ready = (0..needs.len()).filter(|&at| needs[at].is_empty()).map(Reverse).collect();
        Self {
            ready,
            unmet: needs.iter().map(Vec::len).collect(),
            waiting: waiting.into_iter().map(Some).collect(),
        }
    }

    /// Returns whether this is the variable's first declaration.
    fn declare(&mut self, at: usize) -> bool {
        let Some(waiting) = self.waiting[at].take() else { return false };
        for user in waiting {
            self.unmet[user] -= 1;
            self.ready.extend((self.unmet[user] == 0).then_some(Reverse(user)));
        }
        true
    }
}

fn forward_declaration(variable: &Variable) -> Item {
    let mut declaration = variable.clone();
    declaration.linkage = Some(Linkage::Extern);
    declaration.initialiser.clear();
    Item::Variable(declaration)
}
