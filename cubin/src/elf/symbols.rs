//! The entries of a symbol table.

use object::LittleEndian as Le;
use object::elf::Sym64;

use super::{Allowance, Elf, Role};
use crate::Result;
use crate::error::damaged;

/// The low half of `st_info`.
pub(crate) mod symbol_type {
    pub(crate) const NONE: u8 = 0;
    pub(crate) const OBJECT: u8 = 1;
    pub(crate) const FUNCTION: u8 = 2;
    pub(crate) const SECTION: u8 = 3;
    pub(crate) const TEXTURE: u8 = 10;
    pub(crate) const SAMPLER: u8 = 11;
    pub(crate) const SURFACE: u8 = 12;
    /// A variable in a relocatable cubin. Linking makes it a plain object.
    pub(crate) const VARIABLE: u8 = 13;
}

/// The high half of `st_info`.
pub(crate) mod binding {
    pub(crate) const LOCAL: u8 = 0;
    pub(crate) const GLOBAL: u8 = 1;
    pub(crate) const WEAK: u8 = 2;
}

/// Bits of `st_other`.
pub(crate) mod mark {
    /// Made by the assembler: a parameter block or a literal.
    pub(crate) const INTERNAL: u8 = 0x01;
    pub(crate) const MANAGED: u8 = 0x04;
    pub(crate) const KERNEL: u8 = 0x10;
    pub(crate) const SPACE: u8 = 0xe0;
    pub(crate) const GLOBAL: u8 = 0x20;
    pub(crate) const SHARED: u8 = 0x40;
    pub(crate) const CONSTANT: u8 = 0x80;
}

pub(crate) const SHN_LORESERVE: u16 = 0xff00;
pub(crate) const SHN_COMMON: u16 = 0xfff2;
pub(crate) const SHN_XINDEX: u16 = 0xffff;

/// Where a symbol lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Undefined,
    Common,
    Section(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct RawSymbol<'a> {
    /// Empty for a section.
    pub(crate) name: &'a [u8],
    pub(crate) kind: u8,
    pub(crate) binding: u8,
    pub(crate) other: u8,
    pub(crate) home: Home,
    /// For a shared or common variable in a relocatable cubin, its alignment.
    pub(crate) value: u64,
    pub(crate) size: u64,
}

impl RawSymbol<'_> {
    /// Whether it is a name that DWARF mentions and that the module lacks, such as a label in removed code.
    pub(crate) fn is_dangling(&self) -> bool {
        (self.kind, self.binding, self.home) == (symbol_type::NONE, binding::LOCAL, Home::Undefined)
            && !self.name.is_empty()
    }
}

impl<'a> Elf<'a> {
    /// The table of the symbols' names, which holds prototypes too.
    pub(crate) fn symbol_names(&self) -> Result<&'a [u8]> {
        let table = self.with_role(Role::Symbols).next();
        table.map_or(Ok(&[]), |table| Ok(self.section(table.link)?.data))
    }

    /// The symbols of the machine code, or else those of its Mercury form.
    pub(crate) fn symbols(&self, is_mercury: bool) -> Result<Vec<RawSymbol<'a>>> {
        let mut sections = (0..).zip(&self.sections);
        let Some((index, table)) =
            sections.find(|(_, it)| it.role == Role::Symbols && it.is_mercury() == is_mercury)
        else {
            return Ok(Vec::new());
        };
        let entries: &[Sym64<Le>] = object::pod::slice_from_all_bytes(table.data)
            .map_err(|()| damaged("its symbol table is cut short"))?;
        let wide_homes = (self.sections.iter())
            .find(|it| it.role == Role::SymbolSections && it.link == index)
            .map_or(&[][..], |section| section.data.as_chunks().0);
        let names = self.section(table.link)?.data;
        let mut allowance = Allowance::of(self.bytes);
        let mut symbols = Vec::with_capacity(entries.len());
        for (index, entry) in entries.iter().enumerate() {
            let home = match entry.st_shndx.get(Le).0 {
                0 => Home::Undefined,
                SHN_COMMON => Home::Common,
                SHN_XINDEX => {
                    Home::Section(wide_homes.get(index).map_or(!0, |it| u32::from_le_bytes(*it)))
                }
                SHN_LORESERVE.. => return Err(damaged("a symbol lies in a reserved section")),
                section => Home::Section(section.into()),
            };
            if let Home::Section(section) = home {
                self.section(section)?;
            }
            let kind = entry.st_info.0 & 0xf;
            symbols.push(RawSymbol {
                name: match kind {
                    symbol_type::SECTION => &[],
                    _ => allowance.string(names, entry.st_name.get(Le))?,
                },
                kind,
                binding: entry.st_info.0 >> 4,
                other: entry.st_other.0,
                home,
                value: entry.st_value.get(Le),
                size: entry.st_size.get(Le),
            });
        }
        Ok(symbols)
    }
}
