//! The names at module scope.

use rustc_hash::FxHashMap;

use crate::ast::{Item, Module, Name};

/// One name at module scope. Ids are dense and follow the order of first declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);

impl GlobalId {
    /// A dense index below [`Globals::len`], for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The items that share one name. The indices are into [`Module::items`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Global {
    /// The name.
    pub name: Name,
    /// The first item with this name. ptxas knows the name only from there on.
    pub first: usize,
    /// The first item that [defines](Item::is_definition) it.
    pub definition: Option<usize>,
}

impl Global {
    /// The function or variable that says most about the name: its definition, or for an alias its prototype.
    pub fn item<'m>(&self, module: &'m Module) -> &'m Item {
        let definition = self.definition.map(|at| &module.items[at]);
        definition
            .filter(|item| !matches!(item, Item::Alias(_)))
            .unwrap_or(&module.items[self.first])
    }
}

/// An index of the functions and variables at module scope.
#[derive(Clone, Debug, Default)]
pub struct Globals {
    globals: Vec<Global>,
    by_name: FxHashMap<Name, GlobalId>,
    /// The `name<count>` declarations, each of which is one global.
    ranges: FxHashMap<Name, (u32, GlobalId)>,
}

impl Globals {
    /// Indexes a module. The index is valid until items are added, removed or renamed.
    pub fn new(module: &Module) -> Self {
        Self::of_items(&module.items)
    }

    /// Indexes items that are not in a module yet, such as those from [`Module::import`].
    pub fn of_items(items: &[Item]) -> Self {
        let mut this = Self::default();
        for (at, item) in items.iter().enumerate() {
            let Some(name) = item.name() else { continue };
            let next = GlobalId(this.globals.len() as u32);
            let id = match item.variable().and_then(|variable| variable.count) {
                Some(count) => this.ranges.entry(name).or_insert((count, next)).1,
                None => *this.by_name.entry(name).or_insert(next),
            };
            if id == next {
                this.globals.push(Global { name, first: at, definition: None });
            }
            if item.is_definition() {
                this.globals[id.index()].definition.get_or_insert(at);
            }
        }
        this
    }

    /// What a name means at module scope, wherever in the module it is declared.
    #[inline]
    pub fn find(&self, name: Name) -> Option<GlobalId> {
        self.by_name.get(&name).copied().or_else(|| self.find_in_range(name))
    }

    /// The `name<count>` that has this name as a member.
    pub(crate) fn find_in_range(&self, name: Name) -> Option<GlobalId> {
        let &(count, id) = self.ranges.get(&name.unnumbered())?;
        (name.number()? < count).then_some(id)
    }

    /// The global that an item of the indexed module declares or defines.
    pub fn of_item(&self, item: &Item) -> Option<GlobalId> {
        match item.variable().filter(|variable| variable.count.is_some()) {
            Some(range) => self.ranges.get(&range.name).map(|&(_, id)| id),
            None => self.by_name.get(&item.name()?).copied(),
        }
    }

    /// Every global.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (GlobalId, &Global)> {
        self.globals.iter().enumerate().map(|(index, global)| (GlobalId(index as u32), global))
    }

    /// How many globals there are.
    pub fn len(&self) -> usize {
        self.globals.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.globals.is_empty()
    }
}

impl std::ops::Index<GlobalId> for Globals {
    type Output = Global;

    fn index(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }
}
