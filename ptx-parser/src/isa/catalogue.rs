//! The table of this build, read an instruction at a time as modules ask for them.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::files;
use super::table::{Family, Opcode, Scope, TableError};

/// The text of a file in `isa/`.
#[cfg(not(feature = "live-table"))]
macro_rules! table_text {
    ($file:literal) => {
        include_str!(concat!("../../isa/", $file))
    };
}

/// The text of a file in `isa/` as it is now, so that edits need no rebuild.
#[cfg(feature = "live-table")]
macro_rules! table_text {
    ($file:literal) => {{
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/isa/", $file);
        &*std::fs::read_to_string(path).expect(path).leak()
    }};
}
pub(super) use table_text;

struct Entry {
    name: &'static str,
    family: usize,
    index: usize,
    opcode: OnceLock<Opcode>,
}

struct Catalogue {
    families: Vec<(&'static str, Family)>,
    entries: Vec<Entry>,
    by_name: FxHashMap<&'static str, usize>,
    longest_name: usize,
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let common = sound("common.isa", Scope::common(table_text!("common.isa")));
    let family = |(file, text)| (file, Family::new(text, common.clone()));
    let families: Vec<_> = files::families().into_iter().map(family).collect();
    let mut entries = Vec::new();
    for (family, (_, file)) in families.iter().enumerate() {
        let entry = |(index, name)| Entry { name, family, index, opcode: OnceLock::new() };
        entries.extend(file.names().enumerate().map(entry));
    }
    let by_name = entries.iter().enumerate().map(|(at, entry)| (entry.name, at)).collect();
    let longest_name = entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    Catalogue { families, entries, by_name, longest_name }
});

/// The table is part of the program, not input: `cargo codegen` and the tests read all of it.
fn sound<T>(file: &str, read: Result<T, TableError>) -> T {
    read.unwrap_or_else(|error| panic!("isa/{file}:{}: {}", error.line, error.message))
}

impl Entry {
    fn opcode(&'static self) -> &'static Opcode {
        let (file, family) = &CATALOGUE.families[self.family];
        self.opcode.get_or_init(|| sound(file, family.opcode(self.index)))
    }
}

/// The name of every instruction, by family.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    CATALOGUE.entries.iter().map(|entry| entry.name)
}

/// Every instruction, by family.
pub fn all() -> impl Iterator<Item = &'static Opcode> {
    CATALOGUE.entries.iter().map(Entry::opcode)
}

/// The instruction of exactly this name.
pub(super) fn named(name: &str) -> Option<&'static Opcode> {
    CATALOGUE.by_name.get(name).map(|&at| CATALOGUE.entries[at].opcode())
}

/// The instructions whose names `mnemonic` starts with, the longest first.
pub(super) fn starting(mnemonic: &str) -> impl Iterator<Item = &'static Opcode> {
    let ends = (1..=mnemonic.len().min(CATALOGUE.longest_name)).rev();
    let word_ends = ends.filter(|&end| mnemonic.as_bytes().get(end).is_none_or(|&b| b == b'.'));
    word_ends.filter_map(|end| named(&mnemonic[..end]))
}

/// Whether any instruction has this word in its name or among its modifiers.
pub(super) fn knows_word(word: &str) -> bool {
    static WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
        let slots = all().flat_map(Opcode::slots);
        let modifiers = slots.flat_map(|slot| slot.values.iter().map(|value| &**value));
        modifiers.chain(names().flat_map(|name| name.split('.').skip(1))).collect()
    });
    WORDS.contains(word)
}
