//! The functions of the module at hand, with what the whole program says about their calls.

use ptx_parser::ast::{Function, Item, Name};
use rustc_hash::FxHashMap;

use super::Program;

pub(super) struct CallGraph<'m> {
    /// Each function with a body, and its position among the module's items.
    pub(super) functions: Vec<(usize, &'m Function)>,
    /// Every function, after all that it may call outside its own cycle.
    pub(super) bottom_up: Vec<usize>,
    program: &'m dyn Program,
    indices: FxHashMap<Name, usize>,
    callees: Vec<Vec<usize>>,
    may_be_called: Vec<bool>,
}

impl<'m> CallGraph<'m> {
    pub(super) fn new(items: &'m [Item], program: &'m dyn Program) -> Self {
        let defined = |(at, item): (usize, &'m Item)| {
            item.function().filter(|it| it.body.is_some()).map(|function| (at, function))
        };
        let functions = Vec::from_iter(items.iter().enumerate().filter_map(defined));
        let names = || functions.iter().map(|(_, function)| function.name);
        let indices = FxHashMap::from_iter(names().zip(0..));
        let callees_of = |name| {
            Vec::from_iter(program.callees(name).iter().filter_map(|it| indices.get(it).copied()))
        };
        let callees = Vec::from_iter(names().map(callees_of));
        let mut may_be_called = Vec::from_iter(names().map(|name| program.is_address_taken(name)));
        callees.iter().flatten().for_each(|&callee: &usize| may_be_called[callee] = true);
        let mut bottom_up = Vec::from_iter(0..functions.len());
        bottom_up.sort_by_cached_key(|&index| program.rank(functions[index].1.name));
        Self { functions, bottom_up, program, indices, callees, may_be_called }
    }

    /// The position among `functions` of the one that a call of `name` runs.
    pub(super) fn definition(&self, name: Name) -> Option<usize> {
        self.indices.get(&self.program.body(name)?).copied()
    }

    /// The functions that the one at `index` calls directly.
    pub(super) fn callees(&self, index: usize) -> impl Iterator<Item = usize> {
        self.callees[index].iter().copied()
    }

    pub(super) fn name(&self, index: usize) -> Name {
        self.functions[index].1.name
    }

    pub(super) fn may_be_called(&self, index: usize) -> bool {
        self.may_be_called[index]
    }

    pub(super) fn is_address_taken(&self, index: usize) -> bool {
        self.program.is_address_taken(self.name(index))
    }
}
