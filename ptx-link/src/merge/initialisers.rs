//! Orders variables so that each name in an initialiser is declared before it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ptx_parser::ast::{Item, Linkage, Name, Variable};
use rustc_hash::FxHashMap;

/// Puts each variable after those that its initialiser names, and otherwise keeps the order.
///
/// A cycle spans modules, so it has public members, and those can be declared `.extern` ahead.
pub(super) fn in_initialiser_order(variables: Vec<Variable>) -> Vec<Item> {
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
