//! A cubin's ELF structure, checked once so that later look-ups cannot fail.

mod role;
mod symbols;

use object::LittleEndian as Le;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader as _, SectionHeader as _};

pub(crate) use self::role::{Role, section_type};
pub(crate) use self::symbols::{
    Home, RawSymbol, SHN_COMMON, SHN_LORESERVE, SHN_XINDEX, binding, mark, symbol_type,
};
use crate::attributes::{compat, records};
use crate::error::damaged;
use crate::{Error, Result};

type Header = FileHeader64<Le>;

/// The OS ABI of CUDA 11 and 12 below sm_100. Later cubins have other `e_flags`.
pub(crate) const OLD_OS_ABI: u8 = 0x33;
pub(crate) const OLD_ABI_ARCH_SPECIFIC: u32 = 0x800;
/// CUDA 12 only: CUDA 13 says this in `.nv.compat`.
pub(crate) const NEW_ABI_ARCH_SPECIFIC: u32 = 0x8;
/// CUDA 12 keeps a function's number of barriers in these flags of its section.
pub(crate) const BARRIER_FLAGS: u64 = 0x7f << BARRIER_SHIFT;
pub(crate) const BARRIER_SHIFT: u32 = 20;
/// Marks the sections of Mercury, the second form of the code that cubins have from sm_100.
pub(crate) const MERCURY_FLAG: u64 = 0x1000_0000;

#[derive(Clone, Copy)]
pub(crate) struct Section<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) role: Role,
    /// `sh_type`
    pub(crate) kind: u32,
    pub(crate) data: &'a [u8],
    /// The size in memory, which sections without data have too.
    pub(crate) size: u64,
    /// A power of two.
    pub(crate) alignment: u64,
    pub(crate) flags: u64,
    pub(crate) link: u32,
    pub(crate) info: u32,
}

impl<'a> Section<'a> {
    pub(crate) fn is_mercury(&self) -> bool {
        self.flags & MERCURY_FLAG != 0
    }

    pub(crate) fn barriers(&self) -> u16 {
        ((self.flags & BARRIER_FLAGS) >> BARRIER_SHIFT) as u16
    }

    pub(crate) fn relocation_size(&self) -> usize {
        if self.role == Role::Rela { 24 } else { 16 }
    }

    /// The entries of a section of relocations.
    pub(crate) fn relocations(&self) -> impl Iterator<Item = Relocation> + use<'a> {
        self.data.chunks_exact(self.relocation_size()).map(|entry| {
            let field = |index: usize| entry.as_chunks().0.get(index).copied();
            let [offset, info] = [0, 1].map(|it| field(it).map_or(0, u64::from_le_bytes));
            let addend = field(2).map(i64::from_le_bytes);
            Relocation { offset, kind: info as u32, symbol: (info >> 32) as u32, addend }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Relocation {
    pub(crate) offset: u64,
    pub(crate) kind: u32,
    pub(crate) symbol: u32,
    /// Without one, the addend is what the relocated field holds.
    pub(crate) addend: Option<i64>,
}

pub(crate) struct Elf<'a> {
    pub(crate) bytes: &'a [u8],
    header: &'a Header,
    /// The bytes of all section headers.
    pub(crate) section_table: &'a [u8],
    pub(crate) sections: Vec<Section<'a>>,
}

/// Bytes of names and sections left to read. Many headers may point at one large range, which
/// would otherwise make reading quadratic.
pub(crate) struct Allowance(usize);

impl Allowance {
    pub(crate) fn of(file: &[u8]) -> Self {
        Self(file.len().saturating_mul(4))
    }

    pub(crate) fn charge<'a>(&mut self, bytes: &'a [u8]) -> Result<&'a [u8]> {
        let left = self.0.checked_sub(bytes.len());
        self.0 = left.ok_or_else(|| damaged("its names or sections overlap"))?;
        Ok(bytes)
    }

    /// The text that starts at `offset` in a table of strings.
    pub(crate) fn string<'a>(&mut self, table: &'a [u8], offset: u32) -> Result<&'a [u8]> {
        let rest = table.get(offset as usize..).unwrap_or_default();
        let end =
            memchr::memchr(0, rest).ok_or_else(|| damaged("a name lies outside its table"))?;
        self.charge(&rest[..end])
    }
}

fn broken(part: &'static str) -> impl Fn(object::Error) -> Error {
    move |_| damaged(format!("its {part} is cut short or lies outside the file"))
}

/// From sm_90 the system's share of shared memory is laid out as part of each linked kernel's.
pub(crate) fn reserved_shared(sm: u16) -> u64 {
    if sm >= 90 { 1024 } else { 0 }
}

/// Checks an alignment, for which 0 means 1.
pub(crate) fn alignment(bytes: u64) -> Result<u64> {
    Some(bytes.max(1))
        .filter(|it| it.is_power_of_two())
        .ok_or_else(|| damaged("an alignment is not a power of two"))
}

/// Whether `bytes` start like an ELF file for an NVIDIA GPU.
pub fn is_cubin(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF") && bytes.get(18..20) == Some(&elf::EM_CUDA.0.to_le_bytes())
}

impl<'a> Elf<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        if !is_cubin(bytes) {
            return Err(damaged("it is not an ELF file for an NVIDIA GPU"));
        }
        if bytes[4..6] != [2, 1] {
            return Err(damaged("it is not 64-bit little-endian code"));
        }
        let header = Header::parse(bytes).map_err(broken("ELF header"))?;
        header.program_headers(Le, bytes).map_err(broken("program header table"))?;
        let table = header.section_headers(Le, bytes).map_err(broken("section table"))?;
        if table.is_empty() {
            return Err(damaged("it has no sections"));
        }
        let names = (header.shstrndx(Le, bytes).ok())
            .and_then(|index| table.get(index as usize)?.data(Le, bytes).ok())
            .ok_or_else(|| damaged("its section name table lies outside the file"))?;
        let mut allowance = Allowance::of(bytes);
        let mut sections = Vec::with_capacity(table.len());
        for section in table {
            let name = allowance.string(names, section.sh_name(Le))?;
            let kind = section.sh_type(Le).0;
            // The null section's size may be the number of sections.
            let data = if sections.is_empty() || section_type::takes_no_room(kind) {
                &[]
            } else {
                allowance.charge(section.data(Le, bytes).map_err(broken("section data"))?)?
            };
            sections.push(Section {
                name,
                kind,
                size: section.sh_size(Le),
                alignment: alignment(section.sh_addralign(Le))?,
                role: if sections.is_empty() { Role::Null } else { Role::of(name, kind) },
                data,
                flags: section.sh_flags(Le).0,
                link: section.sh_link(Le),
                info: section.sh_info(Le),
            });
        }
        Ok(Self { bytes, header, section_table: object::pod::bytes_of_slice(table), sections })
    }

    pub(crate) fn section(&self, index: u32) -> Result<&Section<'a>> {
        self.sections.get(index as usize).ok_or_else(|| damaged("a section index is too large"))
    }

    /// The sections of the machine code's form that have `role`.
    pub(crate) fn with_role(&self, role: Role) -> impl Iterator<Item = &Section<'a>> {
        self.sections.iter().filter(move |section| section.role == role && !section.is_mercury())
    }

    /// The contents of the first section that has `role`, or nothing.
    pub(crate) fn data_of(&self, role: Role) -> &'a [u8] {
        self.with_role(role).next().map_or(&[], |section| section.data)
    }

    /// The size of the file without any padding after its last part.
    pub(crate) fn extent(&self) -> usize {
        let segments = self.header.program_headers(Le, self.bytes).unwrap_or_default();
        let tables = [self.section_table, object::pod::bytes_of_slice(segments)];
        let parts = self.sections.iter().map(|section| section.data).chain(tables);
        let end = |part: &[u8]| part.as_ptr_range().end.addr() - self.bytes.as_ptr().addr();
        parts.filter(|part| !part.is_empty()).map(end).fold(size_of::<Header>(), usize::max)
    }

    pub(crate) fn has_old_abi(&self) -> bool {
        self.header.e_ident.os_abi.0 == OLD_OS_ABI
    }

    pub(crate) fn abi_version(&self) -> u8 {
        self.header.e_ident.abi_version
    }

    /// The CUDA release that made it, such as 129 for 12.9, if its header or note says.
    pub(crate) fn toolkit(&self) -> Option<u32> {
        const OFFSET_IN_NOTE: usize = 28;
        if self.has_old_abi() {
            return Some(self.header.e_version(Le));
        }
        let note = self.with_role(Role::CudaNote).find(|it| it.name == b".note.nv.cuinfo")?.data;
        Some(u16::from_le_bytes(*note.get(OFFSET_IN_NOTE..)?.first_chunk()?).into())
    }

    pub(crate) fn flags(&self) -> u32 {
        self.header.e_flags(Le).0
    }

    pub(crate) fn is_relocatable(&self) -> bool {
        self.header.e_type(Le) == elf::ET_REL
    }

    pub(crate) fn sm(&self) -> u16 {
        self.flags().to_le_bytes()[usize::from(!self.has_old_abi())].into()
    }

    /// The number in the `.target` of the cubin's PTX, if it says.
    pub(crate) fn ptx_sm(&self) -> Option<u16> {
        const OFFSET_IN_NOTE: usize = 26;
        if self.has_old_abi() {
            return Some(self.flags().to_le_bytes()[2].into());
        }
        let note = self.data_of(Role::CudaNote);
        Some(u16::from_le_bytes(*note.get(OFFSET_IN_NOTE..)?.first_chunk()?))
    }

    pub(crate) fn is_arch_specific(&self) -> Result<bool> {
        for record in records(self.data_of(Role::Compat)) {
            let record = record?;
            if record.attribute() == compat::ARCH_SPECIFIC {
                return Ok(record.half() == 1);
            }
        }
        let flag = if self.has_old_abi() { OLD_ABI_ARCH_SPECIFIC } else { NEW_ABI_ARCH_SPECIFIC };
        Ok(self.flags() & flag != 0 && self.sm() >= 90)
    }
}
