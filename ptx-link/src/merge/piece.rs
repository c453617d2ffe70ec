//! What a merge takes from one unit, copied into the name space of the output.

use ptx_parser::Module;
use ptx_parser::ast::Item;
use ptx_parser::scope::{GlobalId, Globals};

use crate::input::{Loaded, declaration_of};
use crate::resolve::Site;

/// How much of a site is wanted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Want {
    Declaration,
    Definition,
    /// Every item that has its name.
    Everything,
}

pub(super) struct Piece<'r> {
    pub(super) unit: usize,
    pub(super) loaded: &'r Loaded,
    pub(super) items: Vec<Item>,
    /// Where each item stands in the unit's own module.
    pub(super) positions: Vec<usize>,
    /// Indexes `items`, under the names that they had in the unit.
    pub(super) globals: Globals,
    /// The site of each of `globals`.
    pub(super) sites: Vec<Site>,
}

impl<'r> Piece<'r> {
    /// `wants` are sites of one unit with PTX. `takes` picks among the items that have no name.
    pub(super) fn new(
        unit: usize,
        loaded: &'r Loaded,
        wants: impl Iterator<Item = (Site, Want)>,
        takes: impl Fn(&Item, &Module) -> bool,
        output: &mut Module,
    ) -> Option<Self> {
        let Loaded { module, globals, .. } = loaded;
        let copy = |at: usize| (at, module.items[at].clone());
        let mut items = Vec::from_iter(
            loaded
                .unnamed
                .iter()
                .filter(|&&at| takes(&module.items[at], module))
                .map(|&at| copy(at)),
        );
        let mut is_wanted_whole = Vec::new();
        for (site, want) in wants {
            let global = &globals[loaded.ids[site.global]];
            match (want, global.definition) {
                (Want::Everything, _) => {
                    is_wanted_whole.resize(globals.len(), false);
                    is_wanted_whole[site.global] = true;
                }
                (Want::Definition, Some(at)) => {
                    items.extend(
                        matches!(module.items[at], Item::Alias(_)).then(|| copy(global.first)),
                    );
                    items.push(copy(at));
                }
                _ => items.push((global.first, declaration_of(global.item(module)))),
            }
        }
        if !is_wanted_whole.is_empty() {
            let is_wanted = |&at: &usize| {
                globals.of_item(&module.items[at]).is_some_and(|id| is_wanted_whole[id.index()])
            };
            items.extend((0..module.items.len()).filter(is_wanted).map(copy));
        }
        items.sort_by_key(|&(at, _)| at);

        let (positions, mut items): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        output.adopt(module, &mut items);
        let own = Globals::of_items(&items);
        let site = |first: usize| {
            Some(Site { unit, global: globals.of_item(&module.items[positions[first]])?.index() })
        };
        let sites = own.iter().map(|(_, global)| site(global.first)).collect::<Option<_>>()?;
        Some(Self { unit, loaded, items, positions, globals: own, sites })
    }

    /// The position of the function or variable that says most about a global. An alias gives its prototype.
    pub(super) fn position(&self, global: GlobalId) -> usize {
        let global = &self.globals[global];
        global
            .definition
            .filter(|&at| !matches!(self.items[at], Item::Alias(_)))
            .unwrap_or(global.first)
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (GlobalId, Site)> {
        self.globals.iter().map(|(id, _)| (id, self.sites[id.index()]))
    }
}
