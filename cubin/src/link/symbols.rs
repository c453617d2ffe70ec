//! The output's symbol table.

use rustc_hash::FxHashMap;

use super::program::Program;
use super::sections::{Place, Sections};
use crate::elf::write::{File, Link, SectionId, Symbol, SymbolTable};
use crate::elf::{Home, RawSymbol, Role, binding, mark, symbol_type};
use crate::error::refuse;
use crate::resolve::Id;
use crate::{Kind, Result, Space};

/// Undefined symbols with which the driver says where the system's shared memory lies.
const RESERVED_SHARED: &[u8] = b".nv.reservedSmem.";
/// What `isspacep` compares with, to tell a kernel's parameters from global memory.
pub(super) const PARAMETER_BANK_SIZE: &[u8] = b".nv.ptx.const0.size";
/// Below sm_90 the top byte of a code section's `sh_info` counts its registers.
const REGISTER_BITS: u32 = 0xff00_0000;

/// Whether it names a table of `.unified` functions or data. Without those, the value is 0.
pub(super) fn is_unified_table(name: &[u8]) -> bool {
    name.starts_with(b"__UFT") || name.starts_with(b"__UDT")
}

/// Whether the assembler declares it for its own use, and no input defines it.
pub(super) fn is_from_driver(name: &[u8]) -> bool {
    is_unified_table(name) || name.starts_with(RESERVED_SHARED) || name == PARAMETER_BANK_SIZE
}

pub(super) struct Symbols<'a> {
    pub(super) table: SymbolTable,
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
            table: SymbolTable { symbols: vec![NULL], names: vec![0] },
            indices: vec![0; program.names.len()],
            of_sections: FxHashMap::default(),
            from_driver: FxHashMap::default(),
            literals: FxHashMap::default(),
        };
        for id in sections.file.ids() {
            if sections.file[id].role > Role::SymbolSections
                && sections.file[id].role != Role::Compat
            {
                let symbol = Symbol { kind: symbol_type::SECTION, section: Some(id), ..NULL };
                let index = symbols.push(&sections.file[id].name, symbol);
                symbols.of_sections.insert(id, index);
            }
        }
        if program.options.relocatable {
            symbols.add_literals(program, sections);
        }
        for is_local in [true, false] {
            for id in 0..program.names.len() as Id {
                if let Some(symbol) = entry(program, sections, id)
                    && (symbol.binding == binding::LOCAL) == is_local
                {
                    symbols.indices[id as usize] = symbols.push(&[program.raw(id).name], symbol);
                }
            }
            symbols.add_from_driver(program, is_local);
        }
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

    fn add_literals(&mut self, program: &Program<'_, 'a>, sections: &Sections<'a>) {
        for (index, object) in program.objects().iter().enumerate() {
            for (entry, raw) in (0..).zip(&object.table) {
                if let (symbol_type::VARIABLE, Home::Section(home)) = (raw.kind, raw.home)
                    && object.elf.sections[home as usize].role == Role::Literals
                    && let Some(Place { section, .. }) = sections.place(index, home)
                {
                    let symbol =
                        Symbol { section: Some(section), binding: binding::LOCAL, ..copy_of(raw) };
                    let number = self.push(&[raw.name], symbol);
                    self.literals.insert((index, entry), number);
                }
            }
        }
    }

    fn add_from_driver(&mut self, program: &Program<'_, 'a>, is_local: bool) {
        let is_final = !program.options.relocatable;
        for raw in program.objects().iter().flat_map(|object| &object.table) {
            if raw.kind == symbol_type::OBJECT
                && (raw.binding == binding::LOCAL) == is_local
                && (!is_final || raw.name.starts_with(RESERVED_SHARED))
                && !self.from_driver.contains_key(raw.name)
            {
                let binding = if is_final && !is_local { binding::GLOBAL } else { raw.binding };
                let index = self.push(&[raw.name], Symbol { binding, ..copy_of(raw) });
                self.from_driver.insert(raw.name, index);
            }
        }
    }

    fn push(&mut self, name: &[&[u8]], symbol: Symbol) -> u32 {
        let name = self.add_string(name);
        self.table.symbols.push(Symbol { name, ..symbol });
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
