//! What all passes share: the module's names and the facts about it that never change.

use ptx_parser::Version;
use ptx_parser::ast::{
    Base, Data, Item, Module, Name, Names, Reference, Section, SectionEntry, Space, Symbol,
};
use ptx_parser::isa::Semantics;
use ptx_parser::scope::Globals;
use ptx_parser::source::Span;
use ptx_toolchain::Digest;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::{Facts, Locations, Mnemonics, Op, Ref, Term, mark_length};

/// The word in every generated name.
pub(super) const MARK: &str = "inl";
/// Every `.loc` of inlined code repeats a label, so that has a hash in the place of a longer name.
const LONGEST_LABEL: usize = 64;
const INLINED_AT_SINCE: Version = Version::new(7, 2);

pub(super) struct Context<'m> {
    pub(super) names: &'m mut Names,
    pub(super) globals: &'m Globals,
    pub(super) mnemonics: Mnemonics,
    pub(super) locations: Locations,
    /// The selectors of a vector register.
    pub(super) lanes: [Symbol; 4],
    pub(super) is_debug: bool,
    /// Whether floating-point results may differ from those of the calls.
    pub(super) is_aggressive: bool,
    /// Whether ptxas may carry constants through the calls that stay, as it does in a whole program.
    pub(super) is_whole: bool,
    /// Whether blocks may be given frequencies.
    pub(super) has_frequencies: bool,
    /// Whether addresses have 64 bits. Others are not followed.
    pub(super) has_wide_addresses: bool,
    /// The space of each variable at module scope, and `None` for each function.
    pub(super) spaces: FxHashMap<Name, Option<Space>>,
    /// The bytes of each variable that nothing can write.
    pub(super) tables: FxHashMap<Name, Vec<u8>>,
    /// The functions that have no body anywhere, and so are the driver's.
    pub(super) undefined: FxHashSet<Name>,
    has_inlined_at: bool,
    mark_length: usize,
    /// The functions that `.loc` directives name, with their labels in `.debug_str`.
    described: Vec<(Name, Name)>,
    is_described: FxHashSet<Name>,
}

impl<'m> Context<'m> {
    /// Also returns the module's items, which the context leaves free.
    pub(super) fn new(module: &'m mut Module, globals: &'m Globals) -> (Self, &'m mut Vec<Item>) {
        let (is_debug, version) = (module.is_debug(), module.version());
        let Module { header, items, names, .. } = module;
        let space = |item: &Item| Some((item.name()?, item.variable().map(|it| it.space)));
        let spaces = FxHashMap::from_iter(items.iter().filter_map(space));
        let taken = spaces.keys().copied().chain(section_labels(items));
        // Only such a name can equal one of ours. The others must not change what a function's text is.
        let taken =
            taken.map(|name| names.text(name.stem())).filter(|it| it.starts_with(['$', '%']));
        let mark_length = taken.map(mark_length).max();
        let context = Self {
            lanes: [".x", ".y", ".z", ".w"].map(|lane| names.symbol(lane)),
            names,
            globals,
            mnemonics: Mnemonics::default(),
            locations: Locations::default(),
            is_debug,
            is_aggressive: false,
            is_whole: false,
            has_frequencies: false,
            has_wide_addresses: header.address_size != Some(32),
            spaces,
            tables: FxHashMap::default(),
            undefined: FxHashSet::default(),
            has_inlined_at: version >= INLINED_AT_SINCE,
            mark_length: mark_length.unwrap_or(1),
            described: Vec::new(),
            is_described: FxHashSet::default(),
        };
        (context, items)
    }

    pub(super) fn mnemonic(&mut self, text: &str) -> (Symbol, Facts) {
        let mnemonic = self.names.symbol(text);
        (mnemonic, self.mnemonics.facts(mnemonic, self.names))
    }

    /// Whether `op` calls one of these functions of the driver.
    pub(super) fn calls_driver(&self, op: &Op, functions: &[&str]) -> bool {
        matches!(op.call().map(|call| call.target), Some(&Term::Name(Ref::Global(name)))
            if self.undefined.contains(&name) && functions.contains(&self.names.string(name).as_str()))
    }

    /// Turns a generic or `.param` access into one in `space`.
    pub(super) fn move_access(&mut self, op: &mut Op, space: Space) {
        let text = Semantics::access_in(self.names.text(op.mnemonic), space);
        (op.mnemonic, op.facts) = self.mnemonic(&text);
    }

    /// A word that no name at module scope contains, with at least this many underscores.
    pub(super) fn mark(&self, underscores: usize) -> String {
        format!("{MARK}{}", "_".repeat(underscores.max(self.mark_length)))
    }

    /// What a `.loc` needs to say that it is inlined from `function`, if this version can say so.
    pub(super) fn function_name(&mut self, function: Name) -> Option<Reference> {
        self.has_inlined_at.then(|| {
            let text = self.names.string(function);
            let is_long = text.len() > LONGEST_LABEL;
            let text = if is_long {
                format!("{}_", Digest::of(text.as_bytes()))
            } else {
                text.replace('%', "$")
            };
            let label = format!("$L__{}{text}", self.mark(0));
            let label = self.names.name(&label);
            if self.is_described.insert(label) {
                self.described.push((function, label));
            }
            Reference { base: Base::Name(label), offset: 0 }
        })
    }

    /// Adds the strings that [`Self::function_name`] has promised.
    pub(super) fn finish(self, items: &mut Vec<Item>) {
        let entries = self.described.iter().flat_map(|&(function, label)| {
            let text = self.names.string(function) + "\0";
            [Data::Label(label), Data::Bytes(text.into_bytes())]
        });
        let entries = Vec::from_iter(entries.map(|data| SectionEntry { data, span: Span::NONE }));
        if entries.is_empty() {
            return;
        }
        // ptxas corrupts a section that comes in two blocks.
        let name = self.names.symbol(".debug_str");
        let existing = items.iter_mut().find_map(|item| match item {
            Item::Section(section) if section.name == name => Some(section),
            _ => None,
        });
        if let Some(section) = existing {
            return section.entries.extend(entries);
        }
        let mut section = Section::new(name);
        section.entries = entries;
        items.push(Item::Section(section));
    }
}

fn section_labels(items: &[Item]) -> impl Iterator<Item = Name> {
    let entries = items.iter().flat_map(|item| match item {
        Item::Section(section) => &section.entries[..],
        _ => &[],
    });
    entries.filter_map(|entry| match entry.data {
        Data::Label(name) => Some(name),
        _ => None,
    })
}
