//! The sections in which compilers leave device code, and facts about it, in a host ELF file.

use std::io::{Read, Seek};
use std::ops::Range;

use object::elf::{FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader as _};
use object::{Endianness, ReadCache, ReadRef};

use super::FATBIN_SECTION;
use crate::Error;
use crate::cubin::is_cubin;

/// What a section holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Fatbins that are ready to load.
    Fatbins,
    /// Fatbins that are still to be linked, from `nvcc -dc`.
    RelocatableFatbins,
    /// The same from clang's offload driver.
    OffloadImages,
    /// PTX that only the device link sees.
    LinkOnly,
    ModuleIds,
    KernelReferences,
    VariableReferences,
    /// The symbols of an object that GCC compiled with `-flto`.
    LtoSymbols,
}

impl Role {
    /// A file that has none of these is searched whole.
    pub(crate) const WITH_CODE: [Self; 3] =
        [Self::Fatbins, Self::RelocatableFatbins, Self::OffloadImages];

    /// `name` runs on to the end of the table. Comparing in place keeps the cost flat however long it is.
    pub(super) fn of(name: &[u8]) -> Option<Self> {
        if matches!(name.strip_prefix(FATBIN_SECTION.as_bytes()), Some([0, ..])) {
            return Some(Self::Fatbins);
        }
        ROLES.iter().find(|(start, _)| name.starts_with(start.as_bytes())).map(|&(_, role)| role)
    }

    /// A name that gives a section this role.
    pub(super) fn section_name(self) -> &'static str {
        ROLES.iter().find(|&&(_, role)| role == self).map_or(FATBIN_SECTION, |&(name, _)| name)
    }
}

/// A NUL ends a whole name. The others are prefixes.
const ROLES: [(&str, Role); 8] = [
    ("__nv_relfatbin\0", Role::RelocatableFatbins),
    (".llvm.offloading\0", Role::OffloadImages),
    (".ptxkit.link_only\0", Role::LinkOnly),
    ("__nv_module_id\0", Role::ModuleIds),
    (".nvHRK", Role::KernelReferences),
    (".nvHRD", Role::VariableReferences),
    (".nvHRC", Role::VariableReferences),
    (".gnu.lto_.symtab", Role::LtoSymbols),
];

/// The type of the sections of an abridged file, from the range that ELF leaves to applications. Their address
/// is their offset in the whole file, which errors show.
pub(super) const MOVED: u32 = 0x8070_7478;

pub(crate) struct Section<'a> {
    pub(crate) role: Role,
    pub(crate) data: &'a [u8],
    pub(crate) offset: usize,
}

/// The sections that have a [`Role`], in the order of the file. A file that is not ELF has none.
pub(crate) struct Sections<'a>(pub(crate) Vec<Section<'a>>);

impl<'a> Sections<'a> {
    pub(crate) fn read(bytes: &'a [u8]) -> Result<Self, Error> {
        let sections = match bytes {
            [0x7f, _, _, _, 1, ..] => read::<FileHeader32<Endianness>>(bytes),
            [0x7f, ..] => read::<FileHeader64<Endianness>>(bytes),
            _ => Ok(Vec::new()),
        };
        let sections = sections
            .map_err(|error| Error::HostFile(format!("invalid or truncated ELF file: {error}")))?;
        let total: u128 = sections.iter().map(|section| section.data.len() as u128).sum();
        if total > bytes.len() as u128 {
            return Err(Error::HostFile("invalid ELF file: its fatbin sections overlap".into()));
        }
        Ok(Self(sections))
    }

    pub(crate) fn has(&self, role: Role) -> bool {
        self.0.iter().any(|section| section.role == role)
    }

    /// The contents as C strings, less the empty ones that padding makes.
    pub(crate) fn strings(&self, role: Role) -> impl Iterator<Item = String> {
        let sections = self.0.iter().filter(move |section| section.role == role);
        let strings = sections.flat_map(|section| section.data.split(|&byte| byte == 0));
        strings.filter(|text| !text.is_empty()).map(|text| String::from_utf8_lossy(text).into())
    }
}

/// What a file's table of sections says of device code.
pub(super) struct Table<'a, Elf: FileHeader> {
    all: &'a [Elf::SectionHeader],
    /// The section that holds the names of all.
    pub(super) names: Option<&'a Elf::SectionHeader>,
    pub(super) with_roles: Vec<(Role, &'a Elf::SectionHeader)>,
}

impl<'a, Elf: FileHeader> Table<'a, Elf> {
    pub(super) fn read(header: &Elf, file: impl ReadRef<'a>) -> object::Result<Self> {
        let endian = header.endian()?;
        let all = header.section_headers(endian, file)?;
        let names =
            if all.is_empty() { None } else { all.get(header.shstrndx(endian, file)? as usize) };
        let text = names.map(|names| names.data(endian, file)).transpose()?.unwrap_or_default();
        let with_role = |section: &'a Elf::SectionHeader| {
            Some((Role::of(text.get(section.sh_name(endian) as usize..)?)?, section))
        };
        Ok(Self { all, names, with_roles: all.iter().filter_map(with_role).collect() })
    }
}

fn read<Elf: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> object::Result<Vec<Section<'_>>> {
    let header = Elf::parse(bytes)?;
    let endian = header.endian()?;
    let section = |(role, section): (Role, &Elf::SectionHeader)| {
        let offset: u64 = match section.sh_type(endian).0 {
            MOVED => section.sh_addr(endian).into().min(u32::MAX.into()),
            _ => section.sh_offset(endian).into(),
        };
        Ok(Section { role, data: section.data(endian, bytes)?, offset: offset as usize })
    };
    Table::read(header, bytes)?.with_roles.into_iter().map(section).collect()
}

/// Where a sound 64-bit host file has all that [`Sections::read`] reads, if it has sections with code.
pub(crate) fn ranges(file: impl Read + Seek) -> Option<Vec<Range<u64>>> {
    let file = &ReadCache::new(file);
    let header = FileHeader64::<Endianness>::parse(file).ok()?;
    let endian = header.endian().ok().filter(|_| !is_cubin(object::bytes_of(header)))?;
    let Table { all, names, with_roles } = Table::read(header, file).ok()?;
    let mut spans = vec![
        (0, size_of_val(header) as u64),
        (header.e_shoff(endian), size_of_val(all) as u64),
        names?.file_range(endian)?,
    ];
    spans.extend(with_roles.iter().filter_map(|(_, section)| section.file_range(endian)));
    let has_code = with_roles.iter().any(|(role, _)| Role::WITH_CODE.contains(role));
    let size = file.len().ok().filter(|_| has_code)?;
    let total: u128 = spans.iter().map(|&(_, length)| u128::from(length)).sum();
    let range = |(start, length): (u64, u64)| {
        Some(start..start.checked_add(length).filter(|&end| end <= size)?)
    };
    (total <= size.into()).then(|| spans.into_iter().map(range).collect())?
}
