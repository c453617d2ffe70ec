//! Writes a cubin from a list of sections, straight into one buffer.

use std::borrow::Cow;
use std::num::NonZeroUsize;

use super::symbols::{SHN_COMMON, SHN_LORESERVE, SHN_XINDEX};
use super::{MERCURY_FLAG, Role, binding, section_type};
use crate::Result;
use crate::error::refuse;

const HEADER_SIZE: u64 = 64;
const SEGMENT_SIZE: u64 = 56;
const SYMBOL_SIZE: u64 = 24;
/// Alignments and sizes come from the inputs, so they must not decide alone what is allocated.
const MAX_PADDING: u64 = 1 << 28;
/// Less is copied before another thread has started.
const BYTES_PER_THREAD: usize = 2 << 20;

/// A section's place in the list, which is not its index in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SectionId(u32);

/// What `sh_link` or `sh_info` holds.
#[derive(Clone, Copy)]
pub(crate) enum Link {
    Number(u32),
    Section(SectionId),
}

/// Replaces the bits of `mask` in the little-endian word at `offset`.
#[derive(Clone, Copy)]
pub(crate) struct Patch {
    pub(crate) offset: u64,
    pub(crate) mask: u64,
    pub(crate) bits: u64,
}

pub(crate) struct Section<'a> {
    /// In two parts, so that a function's name is not copied.
    pub(crate) name: [&'a [u8]; 2],
    pub(crate) role: Role,
    pub(crate) kind: u32,
    pub(crate) flags: u64,
    pub(crate) link: Link,
    pub(crate) info: Link,
    pub(crate) alignment: u64,
    pub(crate) size: u64,
    /// Bytes and their offsets. The rest is zero.
    pub(crate) pieces: Vec<(u64, Cow<'a, [u8]>)>,
    pub(crate) patches: Vec<Patch>,
}

#[derive(Clone, Copy)]
pub(crate) struct Symbol {
    /// An offset in [`SymbolTable::names`].
    pub(crate) name: u32,
    pub(crate) kind: u8,
    pub(crate) binding: u8,
    pub(crate) other: u8,
    pub(crate) section: Option<SectionId>,
    pub(crate) is_common: bool,
    pub(crate) value: u64,
    pub(crate) size: u64,
}

pub(crate) struct SymbolTable {
    /// The null symbol, then the local ones, then the others.
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) names: Vec<u8>,
}

/// The fields of the ELF header that say what the file is.
pub(crate) struct Identity {
    pub(crate) os_abi: u8,
    pub(crate) abi_version: u8,
    pub(crate) version: u32,
    pub(crate) flags: u32,
    pub(crate) is_relocatable: bool,
}

pub(crate) struct File<'a>(Vec<Section<'a>>);

impl<'a> Section<'a> {
    pub(crate) fn new(name: [&'a [u8]; 2], role: Role, kind: u32, alignment: u64) -> Self {
        let (link, info) = (Link::Number(0), Link::Number(0));
        let (pieces, patches) = (Vec::new(), Vec::new());
        Self { name, role, kind, flags: 0, link, info, alignment, size: 0, pieces, patches }
    }

    /// Makes room at the end, and returns its offset. A size that overflows is refused on writing.
    pub(crate) fn reserve(&mut self, size: u64, alignment: u64) -> u64 {
        let offset = self.size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        self.size = offset.saturating_add(size);
        self.alignment = self.alignment.max(alignment);
        offset
    }

    pub(crate) fn append(&mut self, bytes: impl Into<Cow<'a, [u8]>>, alignment: u64) -> u64 {
        let bytes = bytes.into();
        let offset = self.reserve(bytes.len() as u64, alignment);
        self.pieces.push((offset, bytes));
        offset
    }

    fn size_in_file(&self) -> u64 {
        if section_type::takes_no_room(self.kind) { 0 } else { self.size }
    }

    fn entry_size(&self) -> u64 {
        match self.role {
            Role::Symbols | Role::Rela => SYMBOL_SIZE,
            Role::Rel => 16,
            Role::CallGraph | Role::Prototypes | Role::RelocationActions => 8,
            Role::SymbolSections => 4,
            _ => 0,
        }
    }

    fn write(&self, out: &mut [u8]) {
        for (offset, bytes) in self.pieces.iter().filter(|(_, bytes)| !bytes.is_empty()) {
            out[*offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        for patch in &self.patches {
            let bytes = patch.mask.to_le_bytes().into_iter().zip(patch.bits.to_le_bytes());
            for (byte, (mask, bits)) in out[patch.offset as usize..].iter_mut().zip(bytes) {
                *byte = *byte & !mask | bits & mask;
            }
        }
    }
}

impl<'a> std::ops::Index<SectionId> for File<'a> {
    type Output = Section<'a>;

    fn index(&self, id: SectionId) -> &Section<'a> {
        &self.0[id.0 as usize]
    }
}

impl<'a> std::ops::IndexMut<SectionId> for File<'a> {
    fn index_mut(&mut self, id: SectionId) -> &mut Section<'a> {
        &mut self.0[id.0 as usize]
    }
}

macro_rules! put {
    ($out:expr; $($field:expr),*) => {{ $($out.extend_from_slice(&$field.to_le_bytes());)* }};
}

impl<'a> File<'a> {
    const SECTION_NAMES: SectionId = SectionId(1);
    const SYMBOL_NAMES: SectionId = SectionId(2);
    pub(crate) const SYMBOLS: SectionId = SectionId(3);

    pub(crate) fn new() -> Self {
        let strings = |name| Section::new([name, b""], Role::Strings, section_type::STRINGS, 1);
        let mut symbols = Section::new([b".symtab", b""], Role::Symbols, section_type::SYMBOLS, 8);
        symbols.link = Link::Section(Self::SYMBOL_NAMES);
        let null = Section::new([b"", b""], Role::Null, 0, 0);
        Self(vec![null, strings(b".shstrtab"), strings(b".strtab"), symbols])
    }

    pub(crate) fn add(&mut self, section: Section<'a>) -> SectionId {
        self.0.push(section);
        SectionId(self.0.len() as u32 - 1)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = SectionId> + use<> {
        (0..self.0.len() as u32).map(SectionId)
    }

    pub(crate) fn write(
        mut self,
        mut identity: Identity,
        table: &'a SymbolTable,
        threads: NonZeroUsize,
    ) -> Result<Vec<u8>> {
        let wide_homes = (self.0.len() >= SHN_LORESERVE.into()).then(|| {
            let kind = section_type::SYMBOL_SECTIONS;
            let section = Section::new([b".symtab_shndx", b""], Role::SymbolSections, kind, 4);
            self.add(Section { link: Link::Section(Self::SYMBOLS), ..section })
        });
        let mut order: Vec<_> = self.ids().collect();
        order.sort_by_key(|&id| (self[id].flags & MERCURY_FLAG != 0, self[id].role));
        let mut indices = vec![0; order.len()];
        (0..).zip(&order).for_each(|(index, id)| indices[id.0 as usize] = index);
        let index = |id: SectionId| -> u32 { indices[id.0 as usize] };

        self.add_symbols(table, wide_homes, index);
        let mut names = Vec::new();
        let mut name_of = |id: &SectionId| {
            let start = names.len() as u32;
            self[*id].name.iter().chain(&[&b"\0"[..]]).for_each(|it| names.extend_from_slice(it));
            start
        };
        let name_offsets: Vec<_> = order.iter().map(&mut name_of).collect();
        if u32::try_from(names.len().max(table.names.len())).is_err() {
            refuse!("the names take more than 4 GB");
        }
        self[Self::SECTION_NAMES].append(names, 1);
        if let Some(&note) = order.iter().find(|&&id| self[id].role == Role::CudaNote) {
            identity.flags |= index(note) << 24;
        }

        let sections: Vec<_> = order.iter().map(|&id| &self[id]).collect();
        let (offsets, end) = place(&sections)?;
        let table_offset = end.next_multiple_of(8);
        let segments_offset = table_offset + HEADER_SIZE * sections.len() as u64;
        let segments = match identity.is_relocatable {
            true => Vec::new(),
            false => segments(&sections, &offsets, segments_offset),
        };
        let mut out = vec![0; (segments_offset + SEGMENT_SIZE * segments.len() as u64) as usize];
        copy(&sections[1..], &offsets[1..], &mut out[..end as usize], 0, threads.get());

        out.truncate(table_offset as usize);
        let count = sections.len() as u64;
        let short_count = u16::try_from(count).ok().filter(|&it| it < SHN_LORESERVE);
        put!(out; 0u128, 0u128, if short_count.is_some() { 0 } else { count }, 0u64, 0u128);
        for ((section, offset), name) in sections.iter().zip(offsets).zip(name_offsets).skip(1) {
            let [link, info] = [section.link, section.info].map(|link| match link {
                Link::Number(number) => number,
                Link::Section(id) => index(id),
            });
            put!(out; name, section.kind, section.flags, 0u64, offset, section.size);
            put!(out; link, info, section.alignment, section.entry_size());
        }
        for Segment { kind, flags, offset, file_size, memory_size } in &segments {
            put!(out; kind, flags, offset, 0u128, file_size, memory_size, 8u64);
        }

        let mut header = vec![0x7f, b'E', b'L', b'F', 2, 1, 1, identity.os_abi];
        let (kind, segments_offset) =
            if identity.is_relocatable { (1u16, 0) } else { (2, segments_offset) };
        put!(header; u64::from(identity.abi_version), kind, object::elf::EM_CUDA.0);
        put!(header; identity.version, 0u64, segments_offset, table_offset, identity.flags);
        put!(header; HEADER_SIZE as u16, SEGMENT_SIZE as u16, segments.len() as u16);
        put!(header; HEADER_SIZE as u16, short_count.unwrap_or(0), Self::SECTION_NAMES.0 as u16);
        out[..header.len()].copy_from_slice(&header);
        Ok(out)
    }

    fn add_symbols(
        &mut self,
        table: &'a SymbolTable,
        wide_homes: Option<SectionId>,
        index: impl Fn(SectionId) -> u32,
    ) {
        let mut entries = Vec::with_capacity(table.symbols.len() * SYMBOL_SIZE as usize);
        let mut homes = Vec::new();
        for symbol in &table.symbols {
            let home = symbol.section.map_or(0, &index);
            let short_home = u16::try_from(home).ok().filter(|&it| it < SHN_LORESERVE);
            put!(entries; symbol.name, symbol.binding << 4 | symbol.kind, symbol.other);
            put!(entries; if symbol.is_common { SHN_COMMON } else { short_home.unwrap_or(SHN_XINDEX) });
            put!(entries; symbol.value, symbol.size);
            put!(homes; if short_home.is_some() { 0 } else { home });
        }
        let locals = table.symbols.partition_point(|it| it.binding == binding::LOCAL);
        self[Self::SYMBOLS].info = Link::Number(locals as u32);
        self[Self::SYMBOLS].append(entries, 8);
        self[Self::SYMBOL_NAMES].append(&table.names[..], 1);
        if let Some(section) = wide_homes {
            self[section].append(homes, 4);
        }
    }
}

/// The offset of each section, and the end of the last.
fn place(sections: &[&Section<'_>]) -> Result<(Vec<u64>, u64)> {
    let (mut offsets, mut end, mut content) = (vec![0], HEADER_SIZE, 0);
    for section in &sections[1..] {
        content += section.pieces.iter().map(|(_, bytes)| bytes.len() as u64).sum::<u64>();
        // Only the first of the sections that take no room is padded for.
        let is_padded = section.size_in_file() > 0 || offsets.last() != Some(&end);
        let offset = end.next_multiple_of(if is_padded { section.alignment } else { 1 });
        end = offset.saturating_add(section.size_in_file());
        if end > content + MAX_PADDING || section.size > u64::from(u32::MAX) << 16 {
            refuse!("a section's size or alignment is out of all proportion");
        }
        offsets.push(offset);
    }
    Ok((offsets, end))
}

/// Writes sections into the part of the file that starts at `base`.
fn copy(sections: &[&Section<'_>], offsets: &[u64], out: &mut [u8], base: u64, threads: usize) {
    let threads = threads.min(out.len() / BYTES_PER_THREAD);
    let middle = offsets.partition_point(|&offset| offset - base < out.len() as u64 / 2);
    if threads > 1 && (1..offsets.len()).contains(&middle) {
        let (early, late) = out.split_at_mut((offsets[middle] - base) as usize);
        let (sections, offsets) = (sections.split_at(middle), offsets.split_at(middle));
        return std::thread::scope(|scope| {
            scope.spawn(|| copy(sections.0, offsets.0, early, base, threads / 2));
            copy(sections.1, offsets.1, late, offsets.1[0], threads - threads / 2);
        });
    }
    for (section, offset) in sections.iter().zip(offsets) {
        section.write(&mut out[(offset - base) as usize..][..section.size_in_file() as usize]);
    }
}

struct Segment {
    kind: u32,
    flags: u32,
    offset: u64,
    file_size: u64,
    memory_size: u64,
}

/// The headers themselves, constants with code, data, and the headers again. No address is set.
fn segments(sections: &[&Section<'_>], offsets: &[u64], headers_offset: u64) -> Vec<Segment> {
    const LOAD: u32 = 1;
    const HEADERS: u32 = 6;
    const READ_EXECUTE: u32 = 5;
    const READ_WRITE: u32 = 6;
    let load = |roles: std::ops::RangeInclusive<Role>, flags| {
        let mut members =
            sections.iter().zip(offsets).filter(|(it, _)| roles.contains(&it.role)).peekable();
        let start = *members.peek()?.1;
        let (mut file_size, mut memory_size) = (0, 0u64);
        for (section, offset) in members {
            file_size = offset - start + section.size_in_file();
            memory_size = match section_type::takes_no_room(section.kind) {
                true => memory_size.next_multiple_of(section.alignment) + section.size,
                false => file_size,
            };
        }
        Some(Segment { kind: LOAD, flags, offset: start, file_size, memory_size })
    };
    let code = load(Role::Constants..=Role::Code, READ_EXECUTE);
    let data = load(Role::InitialisedGlobals..=Role::ZeroedGlobals, READ_WRITE);
    let size = SEGMENT_SIZE * (2 + code.iter().chain(&data).count() as u64);
    let headers = |kind| {
        let (flags, offset) = (READ_EXECUTE, headers_offset);
        Some(Segment { kind, flags, offset, file_size: size, memory_size: size })
    };
    [headers(HEADERS), code, data, headers(LOAD)].into_iter().flatten().collect()
}
