//! The registers and stack that functions need once they are linked.

use rustc_hash::FxHashMap;

use crate::graph::Graph;
use crate::resolve::{Id, Resolution};
use crate::{Binding, Kind, Object};

/// What a function or kernel needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The index of the object whose definition wins.
    pub object: usize,
    /// Registers for its own code.
    pub own_registers: u32,
    /// Bytes of stack for its own code.
    pub frame: u32,
    /// The most registers that it or anything it reaches needs. A call through a pointer reaches
    /// each function of its prototype whose address is taken anywhere.
    pub registers: u32,
    /// Bytes of stack on its deepest chain of calls; `None` if it reaches a cycle. Cubins do not
    /// record `alloca`, so it is not counted.
    pub stack: Option<u32>,
    /// Whether it is, or is reached by, a kernel whose `stack` is `None`.
    pub is_under_unbounded_kernel: bool,
}

/// The [`Usage`] of each defined function and kernel, by name.
#[derive(Clone, Debug, Default)]
pub struct Resources<'a>(FxHashMap<&'a str, Usage>);

impl<'a> Resources<'a> {
    /// A local function is found only if no visible one, and no earlier local one, has its name.
    pub fn get(&self, name: &str) -> Option<&Usage> {
        self.0.get(name)
    }

    /// All entries, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&'a str, &Usage)> {
        self.0.iter().map(|(name, usage)| (*name, usage))
    }
}

/// What a link of `objects` would give each function. Undefined functions need nothing, and
/// conflicts between the objects are passed over.
pub fn resources<'a>(objects: &[Object<'a>]) -> Resources<'a> {
    let program = Resolution::of(objects);
    let calls = Graph::of_calls(&program, |_| true);
    let components = calls.components();
    let symbol = |node: u32| ((node as usize) < program.len()).then(|| program.symbol(node));
    let registers =
        components.gather(&calls, |it| symbol(it).map_or(0, |it| it.registers), u32::max);
    let stacks = components.deepest(&calls, |it| symbol(it).map_or(0, |it| it.frame));
    let ids = 0..program.len() as Id;
    let is_unbounded_kernel =
        |&id: &Id| program.symbol(id).kind == Kind::Kernel && stacks[id as usize].is_none();
    let mut under_unbounded = vec![false; calls.len()];
    calls.mark(ids.clone().filter(is_unbounded_kernel), &mut under_unbounded);

    let mut table = FxHashMap::with_capacity_and_hasher(program.len(), Default::default());
    for (index, symbol) in ids.map(|id| (id as usize, program.symbol(id))) {
        if symbol.kind.is_code()
            && symbol.is_defined
            && (symbol.binding != Binding::Local || !table.contains_key(symbol.name))
        {
            let usage = Usage {
                object: program.winners[index].object,
                own_registers: symbol.registers,
                frame: symbol.frame,
                registers: registers[index],
                stack: stacks[index],
                is_under_unbounded_kernel: under_unbounded[index],
            };
            table.insert(symbol.name, usage);
        }
    }
    Resources(table)
}
