//! The inputs side by side, and the symbol table that ties their names together.

use std::ops::{Index, IndexMut};

use ptx_parser::ast::{Item, Name, Type};
use ptx_parser::scope::{GlobalId, Globals, Use};
use ptx_parser::{Module, Place, Target, Version};
use rustc_hash::FxHashMap;

use super::Loaded;
use crate::demangle;

/// One input module, with its items copied into the name space of the output.
pub(super) struct Unit<'a> {
    pub(super) name: &'a str,
    pub(super) loaded: &'a Loaded,
    pub(super) items: Vec<Item>,
    /// Has the same ids as the loaded module's references.
    pub(super) globals: Globals,
    /// The symbol of each global.
    pub(super) symbols: Vec<SymbolId>,
    /// Whether anything in this unit refers to each global.
    used: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SymbolId(pub(super) usize);

/// What one unit says about a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Site {
    pub(super) unit: usize,
    pub(super) global: GlobalId,
}

/// A private function or variable of one unit, or a public name of any number.
pub(super) struct Symbol {
    /// Its name in the output.
    pub(super) name: Name,
    pub(super) is_public: bool,
    pub(super) sites: Vec<Site>,
    /// The definition that wins, or else the declaration that stands for all.
    pub(super) chosen: Site,
}

pub(super) struct Program<'a> {
    /// The output. It has no items until they are laid out.
    pub(super) module: Module,
    pub(super) units: Vec<Unit<'a>>,
    pub(super) symbols: Vec<Symbol>,
    public: FxHashMap<Name, SymbolId>,
}

impl<'a> Program<'a> {
    pub(super) fn new() -> Self {
        let module = Module::new(Version::LATEST, Target::sm(75));
        Self { module, units: Vec::new(), symbols: Vec::new(), public: FxHashMap::default() }
    }

    pub(super) fn add(&mut self, name: &'a str, loaded: &'a Loaded) {
        let items = self.module.import(&loaded.module);
        let globals = Globals::of_items(&items);
        let mut used = vec![false; globals.len()];
        for (user, _) in globals.iter() {
            loaded
                .references
                .uses(user)
                .iter()
                .for_each(|used_here| used[used_here.target.index()] = true);
        }
        let ids: Vec<_> = globals.iter().map(|(id, _)| id).collect();
        let unit = self.units.len();
        self.units.push(Unit { name, loaded, items, globals, symbols: Vec::new(), used });
        self.units[unit].symbols =
            ids.into_iter().map(|global| self.enter(Site { unit, global })).collect();
    }

    fn enter(&mut self, site: Site) -> SymbolId {
        let (name, next) =
            (self.units[site.unit].globals[site.global].name, SymbolId(self.symbols.len()));
        let is_public = self.item(site).linkage().is_some() || is_bound_by_name(self.item(site));
        let id = if is_public { *self.public.entry(name).or_insert(next) } else { next };
        if id == next {
            self.symbols.push(Symbol { name, is_public, sites: Vec::new(), chosen: site });
        }
        self[id].sites.push(site);
        id
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = SymbolId> + use<> {
        (0..self.symbols.len()).map(SymbolId)
    }

    /// The position among its unit's items of the function or variable at a site. An alias gives its prototype.
    pub(super) fn position(&self, site: Site) -> usize {
        let unit = &self.units[site.unit];
        let global = &unit.globals[site.global];
        global
            .definition
            .filter(|&at| !matches!(unit.items[at], Item::Alias(_)))
            .unwrap_or(global.first)
    }

    pub(super) fn item(&self, site: Site) -> &Item {
        &self.units[site.unit].items[self.position(site)]
    }

    pub(super) fn item_mut(&mut self, site: Site) -> &mut Item {
        let at = self.position(site);
        &mut self.units[site.unit].items[at]
    }

    pub(super) fn chosen(&self, id: SymbolId) -> &Item {
        self.item(self[id].chosen)
    }

    pub(super) fn defines(&self, site: Site) -> bool {
        self.units[site.unit].globals[site.global].definition.is_some()
    }

    pub(super) fn is_defined(&self, id: SymbolId) -> bool {
        self.defines(self[id].chosen)
    }

    pub(super) fn is_used(&self, site: Site) -> bool {
        self.units[site.unit].used[site.global.index()]
    }

    /// What the chosen definition refers to. The spans are those of its unit's own module.
    pub(super) fn uses(&self, id: SymbolId) -> impl Iterator<Item = (SymbolId, Use)> {
        let site = self[id].chosen;
        let unit = &self.units[site.unit];
        unit.loaded
            .references
            .uses(site.global)
            .iter()
            .map(|&used| (unit.symbols[used.target.index()], used))
    }

    pub(super) fn place(&self, site: Site) -> Option<Place> {
        self.module.place(self.item(site).span())
    }

    pub(super) fn place_of_use(&self, user: SymbolId, used: Use) -> Option<Place> {
        self.units[self[user].chosen.unit].loaded.module.place(used.span)
    }

    /// `file:line`, or the unit's name for a module without text.
    pub(super) fn whereabouts(&self, site: Site) -> String {
        match self.place(site) {
            Some(place) => format!("{}:{}", place.source().name(), place.line()),
            None => self.units[site.unit].name.to_owned(),
        }
    }

    /// The name that the symbol has in its inputs.
    pub(super) fn written_name(&self, id: SymbolId) -> String {
        let site = self[id].chosen;
        self.module.names.string(self.units[site.unit].globals[site.global].name)
    }

    pub(super) fn quoted(&self, id: SymbolId) -> String {
        demangle::quoted(&self.written_name(id))
    }
}

impl Index<SymbolId> for Program<'_> {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0]
    }
}

impl IndexMut<SymbolId> for Program<'_> {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.symbols[id.0]
    }
}

/// Whether it is a texture or surface. The host binds those by name, so for nvlink all of one name are one,
/// whatever their linkage, and none needs a definition.
pub(super) fn is_bound_by_name(item: &Item) -> bool {
    item.variable().is_some_and(|variable| matches!(variable.ty, Type::TexRef | Type::SurfRef))
}

/// What to call an item in a message.
pub(super) fn noun(item: &Item) -> &'static str {
    super::SymbolKind::of(item).noun()
}
