//! A cubin's ELF structure, checked once so that later look-ups cannot fail.

use std::cell::Cell;
use std::collections::HashMap;

use object::LittleEndian as Le;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader as _, SectionHeader as _, SectionTable, Sym as _};

use crate::Error;

/// Set in `st_other` of a function that is a kernel.
pub(crate) const KERNEL_MARK: u8 = 0x10;
/// Relocatable cubins give sections that take no room in the file types of their own.
const RELOCATABLE_NOBITS: [u32; 4] = [0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];

type Header = FileHeader64<Le>;

#[derive(Clone, Copy, Default)]
pub(super) struct Section<'a> {
    pub(super) data: &'a [u8],
    /// The size in memory, which sections without data have too.
    pub(super) size: u64,
    pub(super) info: u32,
    pub(super) flags: u64,
}

pub(super) struct KernelSymbol<'a> {
    pub(super) index: u32,
    pub(super) name: &'a [u8],
}

pub(super) struct Elf<'a> {
    bytes: &'a [u8],
    header: &'a Header,
    table: SectionTable<'a, Header>,
    sections: HashMap<&'a [u8], Section<'a>>,
    /// Bytes of names and records left to read. Many headers may point at one large range, which
    /// would otherwise make reading quadratic.
    allowance: Cell<usize>,
}

fn broken(part: &'static str) -> impl Fn(object::Error) -> Error {
    move |_| Error::cubin(format!("its {part} is cut short or lies outside the file"))
}

impl<'a> Elf<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        if !super::is_cubin(bytes) {
            return Err(Error::cubin("it is not an ELF file for an NVIDIA GPU"));
        }
        if bytes[4..6] != [2, 1] {
            return Err(Error::cubin("it is not 64-bit little-endian code"));
        }
        let header = Header::parse(bytes).map_err(broken("ELF header"))?;
        header.program_headers(Le, bytes).map_err(broken("program header table"))?;
        let table = header.sections(Le, bytes).map_err(broken("section table"))?;
        if table.is_empty() {
            return Err(Error::cubin("it has no sections"));
        }
        let allowance = Cell::new(bytes.len().saturating_mul(4));
        let mut file = Self { bytes, header, table, sections: HashMap::new(), allowance };
        for section in table.iter() {
            let name = table.section_name(Le, section).map_err(broken("section name table"))?;
            let data = if RELOCATABLE_NOBITS.contains(&section.sh_type(Le).0) {
                &[]
            } else {
                section.data(Le, bytes).map_err(broken("section data"))?
            };
            let (size, info, flags) =
                (section.sh_size(Le), section.sh_info(Le), section.sh_flags(Le).0);
            file.sections.insert(file.charge(name)?, Section { data, size, info, flags });
        }
        Ok(file)
    }

    /// Counts `bytes` as read.
    pub(super) fn charge(&self, bytes: &'a [u8]) -> Result<&'a [u8], Error> {
        let left = self.allowance.get().checked_sub(bytes.len());
        self.allowance.set(left.ok_or_else(|| Error::cubin("its names or sections overlap"))?);
        Ok(bytes)
    }

    pub(super) fn abi_version(&self) -> u8 {
        self.header.e_ident.abi_version
    }

    pub(super) fn flags(&self) -> u32 {
        self.header.e_flags(Le).0
    }

    pub(super) fn version(&self) -> u32 {
        self.header.e_version(Le)
    }

    pub(super) fn is_relocatable(&self) -> bool {
        self.header.e_type(Le) == elf::ET_REL
    }

    /// The size of the file without any padding after its last part.
    pub(super) fn extent(&self) -> usize {
        fn end_in<T>(file: &[u8], part: &[T]) -> usize {
            let end = part.as_ptr_range().end.addr();
            if part.is_empty() { 0 } else { end - file.as_ptr().addr() }
        }
        let segments = self.header.program_headers(Le, self.bytes).unwrap_or_default();
        let tables =
            [end_in(self.bytes, segments), end_in(self.bytes, self.table.iter().as_slice())];
        let data = self.sections.values().map(|section| end_in(self.bytes, section.data));
        data.chain(tables).fold(size_of::<Header>(), usize::max)
    }

    pub(super) fn section(&self, name: &str) -> Option<Section<'a>> {
        self.sections.get(name.as_bytes()).copied()
    }

    /// The section that `prefix` names for one function, or an empty one.
    pub(super) fn section_of(&self, prefix: &str, function: &[u8]) -> Section<'a> {
        let name = [prefix.as_bytes(), function].concat();
        self.sections.get(name.as_slice()).copied().unwrap_or_default()
    }

    /// The kernels that this file defines.
    pub(super) fn kernel_symbols(&self) -> Result<Vec<KernelSymbol<'a>>, Error> {
        let symbols =
            self.table.symbols(Le, self.bytes, elf::SHT_SYMTAB).map_err(broken("symbol table"))?;
        let kernels = (0..).zip(symbols.iter()).filter(|(_, symbol)| {
            symbol.st_type() == elf::STT_FUNC
                && symbol.st_other().0 & KERNEL_MARK != 0
                && !symbol.is_undefined(Le)
        });
        kernels
            .map(|(index, symbol)| {
                let name = symbols.symbol_name(Le, symbol).map_err(broken("symbol name table"))?;
                Ok(KernelSymbol { index, name: self.charge(name)? })
            })
            .collect()
    }
}
