//! Which definition each name stands for.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::{Binding, Object, Symbol};

/// A symbol of the whole program: all the non-local symbols of one name, or one local symbol.
pub(crate) type Id = u32;

/// One symbol of one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub(crate) object: usize,
    pub(crate) symbol: usize,
}

/// The outcome of resolution. It is made whatever conflicts the objects have.
pub(crate) struct Resolution<'o, 'a> {
    pub(crate) objects: &'o [Object<'a>],
    /// By object, where its symbols start in `ids`.
    starts: Vec<usize>,
    ids: Vec<Id>,
    /// Beside `ids`: whether the symbol was the winner until a later object's replaced it, or is.
    has_led: Vec<bool>,
    /// By id: the definition that wins, or else the first declaration.
    pub(crate) winners: Vec<Origin>,
}

/// Of the symbols of one name, the first of the strongest wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declared,
    Common { size: u64 },
    Weak { registers: Reverse<u32>, ptx_sm: Option<u16> },
    Strong,
}

impl Strength {
    fn of(object: &Object<'_>, symbol: &Symbol<'_>) -> Self {
        match symbol.binding {
            _ if !symbol.is_defined => Self::Declared,
            Binding::Common => Self::Common { size: symbol.size },
            Binding::Weak => Self::Weak {
                registers: Reverse(symbol.registers),
                ptx_sm: if symbol.kind.is_code() { object.elf.ptx_sm() } else { None },
            },
            Binding::Global | Binding::Local => Self::Strong,
        }
    }
}

impl<'o, 'a> Resolution<'o, 'a> {
    pub(crate) fn of(objects: &'o [Object<'a>]) -> Self {
        let count = objects.iter().map(|object| object.symbols.len()).sum();
        let mut by_name = FxHashMap::with_capacity_and_hasher(count, Default::default());
        let (mut starts, mut ids) = (Vec::with_capacity(objects.len()), Vec::with_capacity(count));
        let mut winners: Vec<Origin> = Vec::with_capacity(count);
        let mut has_led = Vec::with_capacity(count);
        let strength =
            |it: Origin| Strength::of(&objects[it.object], &objects[it.object].symbols[it.symbol]);
        for (object, input) in objects.iter().enumerate() {
            starts.push(ids.len());
            for (symbol, it) in input.symbols.iter().enumerate() {
                let (origin, fresh) = (Origin { object, symbol }, winners.len() as Id);
                let id = match (it.binding != Binding::Local).then(|| by_name.entry(it.name)) {
                    None => fresh,
                    Some(Entry::Vacant(slot)) => *slot.insert(fresh),
                    Some(Entry::Occupied(slot)) => *slot.get(),
                };
                match winners.get_mut(id as usize) {
                    None => winners.push(origin),
                    Some(winner) if strength(origin) > strength(*winner) => *winner = origin,
                    Some(_) => {}
                }
                ids.push(id);
                has_led.push(winners[id as usize] == origin);
            }
        }
        Self { objects, starts, ids, has_led, winners }
    }

    pub(crate) fn len(&self) -> usize {
        self.winners.len()
    }

    pub(crate) fn id(&self, object: usize, symbol: usize) -> Id {
        self.ids[self.starts[object] + symbol]
    }

    /// The id of a symbol, unless it has given way to another.
    pub(crate) fn winning_id(&self, object: usize, symbol: usize) -> Option<Id> {
        let id = self.id(object, symbol);
        (self.winners[id as usize] == Origin { object, symbol }).then_some(id)
    }

    /// The id of a function whose calls count. nvlink never forgets those of a weak copy that a
    /// later object replaces, and keeps and provides for their callees.
    pub(crate) fn caller_id(&self, object: usize, symbol: usize) -> Option<Id> {
        self.has_led[self.starts[object] + symbol].then(|| self.id(object, symbol))
    }

    pub(crate) fn symbol(&self, id: Id) -> &'o Symbol<'a> {
        let Origin { object, symbol } = self.winners[id as usize];
        &self.objects[object].symbols[symbol]
    }
}
