//! Resolution: which definition each name means, what is kept, and what it is called in the output.
//!
//! It reads summaries only. A unit is parsed here just to point at the place of an error.

mod choice;
pub(crate) mod foreign;
mod map;
mod mark;
mod names;
mod patterns;
mod table;
mod targets;
mod undefined;

use std::ops::Deref;

use fatbin_writer::HostUses;
use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::{Digest, Hasher};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::map::{MapEntry, SymbolKind};
pub(crate) use self::mark::Marks;
use self::mark::Roots;
pub(crate) use self::table::{Edge, Site, SymbolId, Table};
use crate::error::stop_on_error;
use crate::summary::Global;
use crate::{Error, Linker};

/// Nothing changes it once it is made.
pub(crate) struct Resolution {
    table: Table,
    pub(crate) marks: Marks,
    /// Whether the output is linked again.
    pub(crate) is_relocatable: bool,
    /// The functions that `--no-inline` names.
    pub(crate) not_to_inline: FxHashSet<SymbolId>,
    /// The host modules that the program has to register.
    pub(crate) module_ids: Vec<String>,
    renamed: FxHashMap<SymbolId, String>,
    /// For each symbol whose declarations differ, the hash of them all.
    discord: FxHashMap<SymbolId, Digest>,
}

/// A table with its marks, before anything is checked: enough to tell which further inputs a link needs.
pub(crate) struct Draft {
    pub(crate) table: Table,
    pub(crate) marks: Marks,
    requested: Option<Vec<bool>>,
    /// Patterns that match nothing.
    errors: Vec<Diagnostic>,
}

impl Draft {
    pub(crate) fn new(
        table: Table,
        linker: &Linker,
        host_uses: Option<&HostUses>,
        is_for_user: bool,
    ) -> Self {
        let mut errors = Vec::new();
        let requested = patterns::to_keep(&table, &linker.keep, &mut errors);
        let roots = Roots {
            requested: requested.as_deref(),
            host_uses,
            is_for_user,
            is_relocatable: linker.relocatable,
        };
        Self { marks: Marks::new(&table, roots), table, requested, errors }
    }

    /// The names that something kept needs, and that neither an input nor the driver supplies.
    pub(crate) fn missing(&self) -> impl Iterator<Item = &str> {
        let needed = undefined::missing(&self.table).filter(|&id| self.marks.keeps(id));
        needed.map(|id| self.table.chosen(id).name.as_str())
    }

    /// Checks that the units fit `arch` and each other.
    pub(crate) fn finish(
        self,
        linker: &Linker,
        arch: Option<Target>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Resolution, Error> {
        let Self { table, mut marks, requested, errors } = self;
        targets::check(&table.units, arch, warnings);
        warnings.extend(choice::conflicts(&table));
        stop_on_error(warnings)?;
        warnings.extend(errors);
        if !linker.relocatable {
            undefined::report(&table, &marks, requested.is_none(), warnings);
        }
        stop_on_error(warnings)?;

        marks.keep_what_cubins_name(&table);
        let renamed = names::assign(&table, &marks, linker.relocatable, warnings);
        let not_to_inline = patterns::not_to_inline(&table, &linker.no_inline, warnings);
        let mut resolution = Resolution {
            table,
            marks,
            is_relocatable: linker.relocatable,
            not_to_inline,
            module_ids: Vec::new(),
            renamed,
            discord: FxHashMap::default(),
        };
        resolution.discord =
            resolution.kept().filter_map(|id| Some((id, resolution.hash_discord(id)?))).collect();
        Ok(resolution)
    }
}

impl Resolution {
    /// A symbol's name in the output.
    pub(crate) fn name(&self, id: SymbolId) -> &str {
        self.renamed.get(&id).unwrap_or(&self.table.chosen(id).name)
    }

    pub(crate) fn kept(&self) -> impl Iterator<Item = SymbolId> {
        self.ids().filter(|&id| self.marks.keeps(id))
    }

    /// What the units with PTX say about a symbol. An unused prototype counts for nothing.
    pub(crate) fn declarations(&self, id: SymbolId) -> impl Iterator<Item = Site> {
        let counts = move |&site: &Site| {
            let global = self.global(site);
            self.units[site.unit].ptx.is_some()
                && (global.is_used || global.is_defined || global.data().is_some())
        };
        self[id].sites.iter().copied().filter(counts)
    }

    /// `None` if any declaration of the symbol can stand for the others.
    pub(crate) fn discord(&self, id: SymbolId) -> Option<Digest> {
        self.discord.get(&id).copied()
    }

    /// The declaration that the others give way to, where they differ.
    pub(crate) fn leading_declaration(&self, id: SymbolId) -> Option<Site> {
        let chosen = Some(self[id].chosen).filter(|site| self.units[site.unit].ptx.is_some());
        chosen.or_else(|| self.declarations(id).next())
    }

    fn hash_discord(&self, id: SymbolId) -> Option<Digest> {
        let leading = self.global(self.leading_declaration(id)?).declaration;
        let others = self.declarations(id).map(|site| self.global(site).declaration);
        let mut others = Vec::from_iter(others.filter(|it| *it != leading).map(Digest::to_bytes));
        others.sort_unstable();
        others.dedup();
        (!others.is_empty())
            .then(|| Hasher::new("declarations").digest(leading).field(others.concat()).finish())
    }
}

impl Deref for Resolution {
    type Target = Table;

    fn deref(&self) -> &Table {
        &self.table
    }
}

/// What to call a symbol in a message.
fn noun(global: &Global) -> &'static str {
    SymbolKind::of(global).noun()
}
