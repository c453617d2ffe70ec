//! Merges line information and DWARF.
//!
//! ptxas takes one line table, one block per section and one table of abbreviations. So files are numbered
//! anew, sections are joined with their offsets shifted, and `.debug_info` is decoded and written again.

mod abbreviations;
mod cells;
mod info;

use ptx_parser::Diagnostic;
use ptx_parser::ast::{
    Base, Data, File, Item, Names, Reference, Rewrite, Section, StatementKind, Symbol, TargetOption,
};
use rustc_hash::FxHashMap;

use super::{Merger, Piece};
use crate::codes::DWARF_DROPPED;
use info::InfoWriter;

const INFO: &str = ".debug_info";
const ABBREVIATIONS: &str = ".debug_abbrev";
pub(super) const STRINGS: &str = ".debug_str";
/// Indexes into `.debug_info`, whose offsets change. Debuggers do without them.
const INDEXES: [&str; 3] = [".debug_pubnames", ".debug_pubtypes", ".debug_aranges"];

/// What is wrong with a unit's DWARF.
type Fault = &'static str;

/// The new number of each file of one unit.
struct FileNumbers(FxHashMap<u32, u32>);

impl FileNumbers {
    /// A number without a `.file` becomes 0, "no file", so that it cannot mean another unit's.
    fn get(&self, old: u32) -> u32 {
        self.0.get(&old).copied().unwrap_or(0)
    }
}

impl Rewrite for FileNumbers {
    fn file(&mut self, index: &mut u32) {
        *index = self.get(*index);
    }
}

/// Returns the output's `.file` directives and sections, which replace those of the units.
pub(super) fn merge(merger: &mut Merger<'_>, warnings: &mut Vec<Diagnostic>) -> Vec<Item> {
    let Merger { resolution, module, pieces: units, .. } = merger;
    let (files, numbers) = number_files(units);
    let mut info = Some(InfoWriter::new(&mut module.names, files.len()));
    let mut joined = Joined::default();
    for (unit, numbers) in units.iter_mut().zip(&numbers) {
        let mut sections = take_sections(unit);
        joined.shift_references(unit, &mut sections);
        let data = |name| data_of(&sections, module.names.find_symbol(name));
        let strings_start =
            module.names.find_symbol(STRINGS).map_or(0, |strings| joined.size(strings));
        if let Some(Err(fault)) = info
            .as_mut()
            .map(|info| info.add(data(ABBREVIATIONS), data(INFO), numbers, strings_start))
        {
            let message = format!("DWARF is dropped from the output, because {fault}");
            warnings.push(
                Diagnostic::warning(&DWARF_DROPPED, message)
                    .in_file(resolution.units[unit.unit].name()),
            );
            info = None;
        }
        sections
            .into_iter()
            .filter(|section| is_copied(section, &module.names))
            .for_each(|section| joined.append(section));
    }
    let mut sections = joined.sections;
    match info {
        Some(info) => _ = sections.splice(0..0, info.finish()),
        None => {
            sections.retain(|section| module.names.text(section.name) == STRINGS);
            module.header.target.options.retain(|&option| option != TargetOption::Debug);
        }
    }
    files.into_iter().map(Item::File).chain(sections.into_iter().map(Item::Section)).collect()
}

fn data_of(sections: &[Section], name: Option<Symbol>) -> impl Iterator<Item = &Data> {
    let named = sections.iter().filter(move |section| Some(section.name) == name);
    named.flat_map(|section| &section.entries).map(|entry| &entry.data)
}

fn is_copied(section: &Section, names: &Names) -> bool {
    let name = names.text(section.name);
    name != INFO && name != ABBREVIATIONS && !INDEXES.contains(&name)
}

/// Moves the contents out. The empty sections stay, since the symbol table holds the positions of items.
fn take_sections(unit: &mut Piece<'_>) -> Vec<Section> {
    let take = |item: &mut Item| match item {
        Item::Section(section) => Some(std::mem::replace(section, Section::new(section.name))),
        _ => None,
    };
    unit.items.iter_mut().filter_map(take).collect()
}

/// Numbers the files from 1, giving a header that several units name one number.
fn number_files(units: &mut [Piece<'_>]) -> (Vec<File>, Vec<FileNumbers>) {
    let (mut files, mut known) = (Vec::new(), FxHashMap::default());
    let number_unit = |unit: &mut Piece<'_>| {
        let mut numbers = FileNumbers(FxHashMap::default());
        for item in &unit.items {
            let Item::File(file) = item else { continue };
            let number =
                *known.entry((file.path, file.timestamp, file.size)).or_insert_with(|| {
                    let mut renumbered = file.clone();
                    renumbered.index = files.len() as u32 + 1;
                    files.push(renumbered);
                    files.len() as u32
                });
            numbers.0.insert(file.index, number);
        }
        if !numbers.0.is_empty() {
            unit.items.iter_mut().for_each(|item| item.rewrite(&mut numbers));
        }
        numbers
    };
    let numbers = units.iter_mut().map(number_unit).collect();
    (files, numbers)
}

/// The sections that are joined by appending.
#[derive(Default)]
struct Joined {
    sections: Vec<Section>,
    /// The position in `sections` and the size so far, by name.
    index: FxHashMap<Symbol, (usize, u64)>,
}

impl Joined {
    fn size(&self, name: Symbol) -> u64 {
        self.index.get(&name).map_or(0, |&(_, size)| size)
    }

    /// Makes a unit's offsets into sections count from where its part of each will start.
    fn shift_references(&self, unit: &mut Piece<'_>, sections: &mut [Section]) {
        let shift = |reference: &mut Reference| {
            if let Base::Section(name) = reference.base {
                reference.offset = reference.offset.saturating_add_unsigned(self.size(name));
            }
        };
        for entry in sections.iter_mut().flat_map(|section| &mut section.entries) {
            if let Data::Reference(_, reference) = &mut entry.data {
                shift(reference);
            }
        }
        let bodies = unit
            .items
            .iter_mut()
            .filter_map(|item| if let Item::Function(f) = item { f.body.as_mut() } else { None });
        for statement in bodies.flat_map(|body| &mut body.statements) {
            if let StatementKind::Loc(_, Some(inlined)) = &mut statement.kind {
                shift(&mut inlined.function_name);
            }
        }
    }

    fn append(&mut self, mut section: Section) {
        let (at, size) = self.index.entry(section.name).or_insert((self.sections.len(), 0));
        *size += section.entries.iter().map(|entry| entry.data.size()).sum::<u64>();
        match self.sections.get_mut(*at) {
            Some(earlier) => earlier.entries.append(&mut section.entries),
            None => self.sections.push(section),
        }
    }
}
