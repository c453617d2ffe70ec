//! The symbol table, which ties the names of all units together.

use std::ops::Index;

use ptx_parser::Place;
use ptx_parser::scope::UseKind;
use rustc_hash::FxHashMap;

use super::choice;
use crate::demangle;
use crate::input::Unit;
use crate::summary::Global;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SymbolId(pub(crate) usize);

/// What one unit says about a symbol: one of its summary's globals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Site {
    pub(crate) unit: usize,
    pub(crate) global: usize,
}

/// A private function or variable of one unit, or a public name of any number.
pub(crate) struct Symbol {
    pub(crate) is_public: bool,
    pub(crate) sites: Vec<Site>,
    /// The definition that wins, or else the declaration that stands for all.
    pub(crate) chosen: Site,
    /// Whether it is a weak function with copies that may differ. nvlink keeps the one with the
    /// fewest registers, so all are assembled, and the link of the cubins decides.
    pub(crate) is_contested: bool,
}

/// One definition's use of a symbol.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub(crate) from: Site,
    /// What the user's own unit says about the symbol.
    pub(crate) to: Site,
    pub(crate) kind: UseKind,
    pub(crate) count: u32,
}

pub(crate) struct Table {
    pub(crate) units: Vec<Unit>,
    symbols: Vec<Symbol>,
    /// The symbol of each site.
    ids: Vec<Vec<SymbolId>>,
}

impl Table {
    /// With `links_cubins`, the choice among weak functions that differ is left open.
    pub(crate) fn new(units: Vec<Unit>, links_cubins: bool) -> Self {
        let (mut symbols, mut ids, mut public) =
            (Vec::<Symbol>::new(), Vec::new(), FxHashMap::default());
        for (unit, summary) in units.iter().map(|unit| &unit.summary).enumerate() {
            let enter = |(at, global): (usize, _)| {
                let (site, next, global): (_, _, &Global) =
                    (Site { unit, global: at }, SymbolId(symbols.len()), global);
                let is_public = global.linkage.is_some() || global.is_bound_by_name();
                let id = if is_public {
                    *public.entry(global.name.as_str()).or_insert(next)
                } else {
                    next
                };
                match symbols.get_mut(id.0) {
                    Some(symbol) => symbol.sites.push(site),
                    None => symbols.push(Symbol {
                        is_public,
                        sites: vec![site],
                        chosen: site,
                        is_contested: false,
                    }),
                }
                id
            };
            ids.push(summary.globals.iter().enumerate().map(enter).collect());
        }

        let mut table = Self { units, symbols, ids };
        let options =
            Vec::from_iter(table.units.iter().map(|it| Some(it.ptx.as_ref()?.options.effect())));
        for id in table.ids() {
            let Some(chosen) = choice::strongest(&table, &table[id].sites) else { continue };
            let own = table.global(chosen);
            let differs = |site: Site| {
                let is_known =
                    options[site.unit].is_some() && options[site.unit] == options[chosen.unit];
                site != chosen && !(is_known && table.global(site).definition == own.definition)
            };
            let is_contested = links_cubins
                && own.is_weak()
                && own.function().is_some()
                && table.definitions(id).any(differs);
            (table.symbols[id.0].chosen, table.symbols[id.0].is_contested) = (chosen, is_contested);
        }
        table
    }

    pub(crate) fn len(&self) -> usize {
        self.symbols.len()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = SymbolId> + use<> {
        (0..self.symbols.len()).map(SymbolId)
    }

    pub(crate) fn id(&self, site: Site) -> SymbolId {
        self.ids[site.unit][site.global]
    }

    pub(crate) fn sites_of(&self, unit: usize) -> impl Iterator<Item = Site> + use<> {
        (0..self.ids[unit].len()).map(move |global| Site { unit, global })
    }

    pub(crate) fn global(&self, site: Site) -> &Global {
        &self.units[site.unit].summary.globals[site.global]
    }

    pub(crate) fn chosen(&self, id: SymbolId) -> &Global {
        self.global(self[id].chosen)
    }

    pub(crate) fn is_defined(&self, id: SymbolId) -> bool {
        self.chosen(id).is_defined
    }

    /// Every definition, those that lose included.
    pub(crate) fn definitions(&self, id: SymbolId) -> impl Iterator<Item = Site> {
        self[id].sites.iter().copied().filter(|&site| self.global(site).is_defined)
    }

    pub(crate) fn is_defined_in(&self, id: SymbolId, unit: usize) -> bool {
        let sites = &self[id].sites;
        sites
            .binary_search_by_key(&unit, |site| site.unit)
            .is_ok_and(|at| self.global(sites[at]).is_defined)
    }

    /// Whether the output may hold this definition.
    pub(crate) fn may_win(&self, site: Site) -> bool {
        let symbol = &self[self.id(site)];
        self.global(site).is_defined && (symbol.chosen == site || symbol.is_contested)
    }

    pub(crate) fn edges(&self, from: Site) -> impl Iterator<Item = Edge> {
        self.global(from).uses.iter().map(move |used| Edge {
            from,
            to: Site { unit: from.unit, global: used.target as usize },
            kind: used.kind,
            count: used.count,
        })
    }

    /// The function that an alias stands for, and otherwise the symbol itself.
    pub(crate) fn with_body(&self, id: SymbolId) -> SymbolId {
        let is_alias = self.chosen(id).function().is_some_and(|function| function.is_alias);
        self.uses(id).next().filter(|_| is_alias).map_or(id, |edge| self.id(edge.to))
    }

    /// The edges of each definition that may win.
    pub(crate) fn uses(&self, id: SymbolId) -> impl Iterator<Item = Edge> {
        let symbol = &self[id];
        let sites = if symbol.is_contested {
            &symbol.sites[..]
        } else {
            std::slice::from_ref(&symbol.chosen)
        };
        sites.iter().flat_map(|&site| self.edges(site))
    }

    /// Parses the unit, as the next two do.
    pub(crate) fn place(&self, site: Site) -> Option<Place> {
        let loaded = self.units[site.unit].loaded()?;
        loaded.module.place(loaded.globals[loaded.ids[site.global]].item(&loaded.module).span())
    }

    pub(crate) fn place_of_use(&self, edge: Edge) -> Option<Place> {
        let loaded = self.units[edge.from.unit].loaded()?;
        let mut uses = loaded.references.uses(loaded.ids[edge.from.global]).iter();
        loaded.module.place(
            uses.find(|it| it.target.index() == edge.to.global && it.kind == edge.kind)?.span,
        )
    }

    /// `file:line`, or the unit's name for a module without text.
    pub(crate) fn whereabouts(&self, site: Site) -> String {
        match self.place(site) {
            Some(place) => format!("{}:{}", place.source().name(), place.line()),
            None => self.units[site.unit].name().to_owned(),
        }
    }

    pub(crate) fn quoted(&self, id: SymbolId) -> String {
        demangle::quoted(&self.chosen(id).name)
    }
}

impl Index<SymbolId> for Table {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0]
    }
}
