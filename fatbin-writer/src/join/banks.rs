//! Checking that a part's code finds the data where the joined cubin has it.
//!
//! Machine code holds offsets into two constant banks, and the size of one of them, and no
//! relocation says where.

use std::collections::{HashMap, HashSet};

use object::elf;

use super::image::{Image, Section, Symbol, SymbolKey, field};
use super::kinds::{ADDRESS_TABLE, CONSTANT_VARIABLES, MERCURY_ADDRESS_TABLE, Place, Rule};
use super::{Result, refuse};

const ADDRESS_BYTES: u64 = 8;

pub(super) struct Banks<'a> {
    /// What each slot of the address table points to, by offset.
    slots: HashMap<u64, SymbolKey<'a>>,
    variables: HashMap<&'a str, Variable>,
    /// `isspacep.const` and `isspacep.global` compare addresses with the end of the bank.
    constant_bytes: u64,
    /// Whether code finds addresses in the table, once a cubin has shown it.
    uses_table: Option<bool>,
}

/// What code may know of a variable.
#[derive(PartialEq, Eq)]
struct Variable {
    size: u64,
    /// `None` for a `.global` one, which code reaches through its address.
    constant_offset: Option<u64>,
}

impl<'a> Banks<'a> {
    pub(super) fn of(image: &Image<'a>) -> Result<Self> {
        Ok(Banks {
            slots: slots(image)?.into_iter().collect(),
            variables: variables(image).collect(),
            constant_bytes: size_of_bank(image, CONSTANT_VARIABLES),
            uses_table: uses_table(image),
        })
    }

    pub(super) fn check(&mut self, part: &Image<'a>) -> Result<()> {
        if uses_table(part).is_some_and(|it| *self.uses_table.get_or_insert(it) != it) {
            refuse!(
                "`txq`, `suq` or thousands of variables make ptxas address data in another way"
            );
        }
        for (offset, symbol) in slots(part)? {
            if !symbol.is_scaffold() && self.slots.get(&offset) != Some(&symbol) {
                refuse!("the parts disagree on where the address of `{}` is kept", symbol.name);
            }
        }
        for (name, variable) in variables(part) {
            if self.variables.get(name) != Some(&variable) {
                refuse!("the parts disagree on the place or size of `{name}`");
            }
        }
        for section in part.sections.iter().filter(|section| section.kind.rule == Rule::Data) {
            if !is_blank(section) {
                refuse!("a part has data of its own in {}", section.name);
            }
        }
        if size_of_bank(part, CONSTANT_VARIABLES) != self.constant_bytes {
            refuse!("the parts disagree on the size of the `.const` data");
        }
        check_references(part)
    }
}

fn size_of_bank(image: &Image, name: &str) -> u64 {
    let bank = image.sections.iter().find(|section| section.name == name);
    bank.map_or(0, |bank| bank.header.sh_size)
}

fn slots<'a>(image: &Image<'a>) -> Result<Vec<(u64, SymbolKey<'a>)>> {
    let mut slots = Vec::new();
    let of_table = image.sections.iter().filter(|section| section.kind.name == ADDRESS_TABLE);
    for section in of_table.filter(|section| section.is_relocations) {
        for relocation in &section.pieces {
            let offset = u64::from_le_bytes(field(relocation.bytes, 0)?);
            let has_addend = relocation.bytes[16..].iter().any(|&byte| byte != 0);
            slots.extend(relocation.symbols().filter(|_| !has_addend).map(|key| (offset, key)));
        }
    }
    if size_of_bank(image, ADDRESS_TABLE) != slots.len() as u64 * ADDRESS_BYTES {
        refuse!("the address table holds more than the addresses of symbols");
    }
    Ok(slots)
}

/// `None` for a cubin with no `.global` variable, and no function of the driver, to show it.
fn uses_table(image: &Image) -> Option<bool> {
    let data = || image.sections.iter().filter(|section| section.kind.rule == Rule::Data);
    let has_globals = data().any(|it| matches!(it.kind.place, Place::Initialised | Place::Zeroed));
    let calls_driver = image.symbols.iter().any(|Symbol { main, .. }| {
        main.section.is_none() && main.fields.st_info.st_type() == elf::STT_FUNC
    });
    (has_globals || calls_driver).then(|| data().any(|section| section.kind.name == ADDRESS_TABLE))
}

fn is_data(symbol: &Symbol) -> bool {
    symbol.kind.is_some_and(|kind| kind.rule == Rule::Data)
}

fn is_variable(symbol: &Symbol) -> bool {
    let is_section = symbol.main.fields.st_info.st_type() == elf::STT_SECTION;
    is_data(symbol) && !is_section && !symbol.key.is_scaffold()
}

fn variables<'a>(image: &Image<'a>) -> impl Iterator<Item = (&'a str, Variable)> {
    image.symbols.iter().filter(|symbol| is_variable(symbol)).map(|Symbol { key, main, .. }| {
        let is_constant = main.section == Some(CONSTANT_VARIABLES);
        let constant_offset = is_constant.then_some(main.fields.st_value);
        (key.name, Variable { size: main.fields.st_size, constant_offset })
    })
}

/// Whether nothing is lost with the section. Those that describe the address table were compared.
fn is_blank(section: &Section) -> bool {
    if section.is_relocations {
        return section.pieces.is_empty()
            || [ADDRESS_TABLE, MERCURY_ADDRESS_TABLE].contains(&section.kind.name);
    }
    section.pieces.iter().all(|piece| piece.bytes.iter().all(|&byte| byte == 0))
}

/// Variables lie elsewhere in the joined sections, so a kernel has to refer to them by name.
fn check_references(part: &Image) -> Result<()> {
    let unnamed = part.symbols.iter().filter(|symbol| is_data(symbol) && !is_variable(symbol));
    let unnamed: HashSet<_> = unnamed.map(|symbol| symbol.key).collect();
    for section in part.sections.iter().filter(|section| section.kind.rule != Rule::Data) {
        let mut symbols = section.pieces.iter().flat_map(|piece| piece.symbols());
        if let Some(symbol) = symbols.find(|symbol| unnamed.contains(symbol)) {
            refuse!("{} refers to data by its place in {}", section.name, symbol.name);
        }
    }
    Ok(())
}
