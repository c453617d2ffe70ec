//! The output's symbol table.

use rustc_hash::FxHashMap;

use super::program::Program;
use super::sections::{Place, Sections};
use crate::elf::{Home, RawSymbol, Role, binding, mark, symbol_type};
use crate::error::refuse;
use crate::output::{File, Link, SectionId, Symbol, SymbolTable};
use crate::resolve::Id;
use crate::{Kind, Result, Space};

/// Undefined symbols with which the driver says where the system's shared memory lies.
const RESERVED_SHARED: &[u8] = b".nv.reservedSmem.";
/// What `isspacep` compares with, to tell the constant variables from global memory.
pub(super) const CONSTANTS_SIZE: &[u8] = b".nv.ptx.const0.size";
/// Below sm_90 the top byte of a code section's `sh_info` counts its registers.
const REGISTER_BITS: u32 = 0xff00_0000;

/// Whether it names a table of `.unified` functions or data. Without those, the value is 0.
pub(super) fn is_unified_table(name: &[u8]) -> bool {
    name.starts_with(b"__UFT") || name.starts_with(b"__UDT")
}

/// Whether the assembler declares it for its own use, and no input defines it.
pub(super) fn is_from_driver(name: &[u8]) -> bool {
    is_unified_table(name) || name.starts_with(RESERVED_SHARED) || name == CONSTANTS_SIZE
}

pub(super) struct Symbols<'a> {
    pub(super) table: SymbolTable,
    /// For each symbol but those of sections, the object and the entry that it comes from.
    pub(super) origins: Vec<Option<(usize, u32)>>,
    /// By id; 0 for what is left out.
    indices: Vec<u32>,
    of_sections: FxHashMap<SectionId, u32>,
    from_driver: FxHashMap<&'a [u8], u32>,
    /// By object and entry: the literals of a relocatable output.
    literals: FxHashMap<(usize, u32), u32>,
}

const NULL: Symbol = Symbol {
    name: 0,
    kind: 0,
    binding: binding::LOCAL,
    other: 0,
    section: None,
    is_common: false,
    value: 0,
    size: 0,
};

impl<'a> Symbols<'a> {
    /// Call this once all sections that have a symbol exist.
    pub(super) fn number(program: &Program<'_, 'a>, sections: &mut Sections<'a>) -> Result<Self> {
        let mut symbols = Self {
            table: SymbolTable { symbols: vec![NULL], twins: None, names: vec![0] },
            origins: vec![None],
            indices: vec![0; program.names.len()],
            of_sections: FxHashMap::default(),
            from_driver: FxHashMap::default(),
            literals: FxHashMap::default(),
        };
        // Mercury has no parameter banks, so theirs come last and the other indices are shared.
        let is_late = |role| role == Role::Parameters && program.has_mercury();
        symbols.add_sections(sections, |role| !is_late(role));
        if program.options.relocatable {
            symbols.add_literals(program, sections);
        }
        for is_local in [true, false] {
            for id in 0..program.names.len() as Id {
                if let Some(symbol) = entry(program, sections, id)
                    && (symbol.binding == binding::LOCAL) == is_local
                {
                    let origin = (program.origin(id).object, program.symbol(id).entry);
                    symbols.indices[id as usize] =
                        symbols.push(&[program.raw(id).name], symbol, Some(origin));
                }
            }
            symbols.add_from_driver(program, sections, is_local);
        }
        symbols.add_sections(sections, is_late);
        if symbols.table.symbols.len() > !REGISTER_BITS as usize {
            refuse!("there are too many symbols");
        }
        for &id in &program.functions {
            if let Some((code, home)) = program.parts(id).code.zip(sections.homes[id as usize]) {
                let registers = program.section(id, code).info & REGISTER_BITS;
                let output = &mut sections.file[home.section];
                output.link = Link::Section(File::SYMBOLS);
                output.info = Link::Number(registers | symbols.indices[id as usize]);
            }
        }
        Ok(symbols)
    }

    fn add_sections(&mut self, sections: &Sections<'a>, is_wanted: impl Fn(Role) -> bool) {
        for (id, section) in sections.file.ids().map(|id| (id, &sections.file[id])) {
            let has_symbol = section.role > Role::SymbolSections && section.role != Role::Compat;
            if has_symbol && !section.is_mercury() && is_wanted(section.role) {
                let symbol = Symbol { kind: symbol_type::SECTION, section: Some(id), ..NULL };
                let index = self.push(&section.name, symbol, None);
                self.of_sections.insert(id, index);
            }
        }
    }

    fn add_literals(&mut self, program: &Program<'_, 'a>, sections: &Sections<'a>) {
        for (index, object) in program.objects().iter().enumerate() {
            for (entry, raw) in (0..).zip(&object.table) {
                if let (symbol_type::VARIABLE, Home::Section(home)) = (raw.kind, raw.home)
                    && object.elf.sections[home as usize].role == Role::Literals
                    && let Some(Place { section, .. }) = sections.place(index, home)
                {
                    let symbol =
                        Symbol { section: Some(section), binding: binding::LOCAL, ..copy_of(raw) };
                    let number = self.push(&[raw.name], symbol, None);
                    self.literals.insert((index, entry), number);
                }
            }
        }
    }

    /// What the assembler declares for itself, and the variable in the system's shared memory.
    fn add_from_driver(
        &mut self,
        program: &Program<'_, 'a>,
        sections: &Sections<'a>,
        is_local: bool,
    ) {
        let is_final = !program.options.relocatable;
        for (index, object) in program.objects().iter().enumerate() {
            for (entry, raw) in (0..).zip(&object.table) {
                let mut symbol = copy_of(raw);
                match (raw.kind, raw.home) {
                    (symbol_type::OBJECT, _) if !is_final => {}
                    (symbol_type::OBJECT, _) if raw.name.starts_with(RESERVED_SHARED) => {
                        symbol.binding = symbol.binding.min(binding::GLOBAL);
                        symbol.kind =
                            if program.has_mercury() { symbol_type::VARIABLE } else { raw.kind };
                    }
                    (symbol_type::VARIABLE, Home::Section(home))
                        if object.elf.sections[home as usize].role == Role::ReservedShared =>
                    {
                        let place = sections.place(index, home);
                        (symbol.section, symbol.value) =
                            (place.map(|it| it.section), place.map_or(0, |it| it.offset));
                        (symbol.kind, symbol.other) = (symbol_type::OBJECT, 0);
                    }
                    _ => continue,
                }
                if (raw.binding == binding::LOCAL) == is_local
                    && !self.from_driver.contains_key(raw.name)
                {
                    let number = self.push(&[raw.name], symbol, Some((index, entry)));
                    self.from_driver.insert(raw.name, number);
                }
            }
        }
    }

    fn push(&mut self, name: &[&[u8]], symbol: Symbol, origin: Option<(usize, u32)>) -> u32 {
        let name = self.add_string(name);
        self.table.symbols.push(Symbol { name, ..symbol });
        self.origins.push(origin);
        self.table.symbols.len() as u32 - 1
    }

    pub(super) fn add_string(&mut self, parts: &[&[u8]]) -> u32 {
        let names = &mut self.table.names;
        let offset = names.len() as u32;
        parts.iter().for_each(|part| names.extend_from_slice(part));
        names.push(0);
        offset
    }

    /// 0 if it is left out.
    pub(super) fn of(&self, id: Id) -> u32 {
        self.indices[id as usize]
    }

    pub(super) fn of_section(&self, section: SectionId) -> Option<u32> {
        self.of_sections.get(&section).copied()
    }

    pub(super) fn of_literal(&self, object: usize, entry: u32) -> Option<u32> {
        self.literals.get(&(object, entry)).copied()
    }

    pub(super) fn of_driver(&self, name: &[u8]) -> Option<u32> {
        self.from_driver.get(name).copied()
    }
}

fn copy_of(raw: &RawSymbol<'_>) -> Symbol {
    let &RawSymbol { kind, binding, other, value, size, .. } = raw;
    Symbol { kind, binding, other, value, size, is_common: raw.home == Home::Common, ..NULL }
}

fn entry(program: &Program<'_, '_>, sections: &Sections<'_>, id: Id) -> Option<Symbol> {
    let (symbol, is_final) = (program.symbol(id), !program.options.relocatable);
    let home = sections.homes
        [if symbol.kind.is_code() { program.body(id).unwrap_or(id) } else { id } as usize];
    let is_kept = match symbol.kind {
        Kind::Variable(Space::Shared) if is_final => home.is_some(),
        _ => program.is_live(id),
    };
    let mut entry = is_kept.then(|| copy_of(program.raw(id)))?;
    if let Some(Place { section, offset }) = home {
        (entry.section, entry.value, entry.is_common) = (Some(section), offset, false);
        if is_final && sections.file[section].role == Role::KernelShared {
            entry.binding = binding::LOCAL;
        }
    }
    if is_final && entry.kind == symbol_type::VARIABLE {
        (entry.kind, entry.other) = (symbol_type::OBJECT, entry.other & !mark::SPACE);
    }
    Some(entry)
}
