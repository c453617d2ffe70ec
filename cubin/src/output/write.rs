//! Puts the sections in their order, and adds the tables that describe them.

use super::segments::{self, Segment};
use super::{File, Identity, Image, Link, Patch, Section, SectionId, Symbol, SymbolTable};
use crate::Result;
use crate::elf::{
    MERCURY_FLAG, Role, SHN_COMMON, SHN_LORESERVE, SHN_XINDEX, binding, section_type,
};
use crate::error::refuse;

const HEADER_SIZE: u64 = 64;
const SYMBOL_SIZE: u64 = 24;
/// Alignments and sizes come from the inputs, so they must not decide alone what is allocated.
const MAX_PADDING: u64 = 1 << 28;

macro_rules! put {
    ($out:expr; $($field:expr),*) => {{ $($out.extend_from_slice(&$field.to_le_bytes());)* }};
}

impl Section<'_> {
    pub(super) fn size_in_file(&self) -> u64 {
        let lies_in_twin = self.twin.is_some() && self.role != Role::Code;
        if lies_in_twin || section_type::takes_no_room(self.kind) { 0 } else { self.size }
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
}

impl<'a> File<'a> {
    pub(crate) fn finish(
        mut self,
        mut identity: Identity,
        table: SymbolTable,
    ) -> Result<Image<'a>> {
        let has_mercury = table.twins.is_some();
        let twins = table.twins.iter().map(|(section, symbols)| (*section, symbols));
        let tables: Vec<_> = [(Self::SYMBOLS, &table.symbols)].into_iter().chain(twins).collect();
        let is_large = self.0.len() >= SHN_LORESERVE.into();
        let wide_homes: Vec<_> =
            tables.iter().map(|it| is_large.then(|| self.add_wide_homes(it.0))).collect();

        let mut order: Vec<_> = self.ids().collect();
        order.sort_by_key(|&id| {
            let Section { role, .. } = self[id];
            (self[id].is_mercury(), has_mercury && role == Role::Parameters, role)
        });
        let mut indices = vec![0; order.len()];
        (0..).zip(&order).for_each(|(index, id)| indices[id.0 as usize] = index);
        let index = |id: SectionId| -> u32 { indices[id.0 as usize] };

        for ((section, symbols), wide_homes) in tables.into_iter().zip(wide_homes) {
            self.add_symbols(section, symbols, wide_homes, index);
        }
        self[Self::SYMBOL_NAMES].append(table.names, 1);
        let name_offsets = self.add_section_names(&order)?;
        for capsule in self.0.iter_mut().filter(|it| it.role == Role::Code) {
            if let Some(code) = capsule.twin {
                capsule.patch(Patch { offset: 0, mask: u32::MAX.into(), bits: index(code).into() });
            }
        }
        if let Some(&note) = order.iter().find(|&&id| self[id].role == Role::CudaNote) {
            identity.flags |= index(note) << 24;
        }

        let sections: Vec<_> = order.iter().map(|&id| &self[id]).collect();
        let (offsets, end) = place(&sections)?;
        let table_offset = end.next_multiple_of(8);
        let segments_offset = table_offset + HEADER_SIZE * sections.len() as u64;
        let segments = match identity.is_relocatable {
            true => Vec::new(),
            false => segments::of(&sections, &offsets, segments_offset, has_mercury),
        };
        let size = segments_offset + Segment::SIZE * segments.len() as u64 - table_offset;
        let mut out = Vec::with_capacity(size as usize);
        let count = sections.len() as u64;
        put!(out; 0u128, 0u128, if is_large { count } else { 0 }, 0u64, 0u128);
        for ((section, offset), name) in sections.iter().zip(&offsets).zip(name_offsets).skip(1) {
            let [link, info] = [section.link, section.info].map(|link| match link {
                Link::Number(number) => number,
                Link::Section(id) => index(id),
            });
            let shared = section.twin.filter(|_| section.role != Role::Code);
            let offset = shared.map_or(*offset, |twin| offsets[index(twin) as usize]);
            put!(out; name, section.kind, section.flags, 0u64, offset, section.size);
            put!(out; link, info, section.alignment, section.entry_size());
        }
        for Segment { kind, flags, offset, file_size, memory_size } in &segments {
            put!(out; kind, flags, offset, 0u128, file_size, memory_size, 8u64);
        }

        let mut header = vec![0x7f, b'E', b'L', b'F', 2, 1, 1, identity.os_abi];
        let (kind, segments_offset) =
            if identity.is_relocatable { (1u16, 0) } else { (2, segments_offset) };
        let short_count = if is_large { 0 } else { count as u16 };
        put!(header; u64::from(identity.abi_version), kind, object::elf::EM_CUDA.0);
        put!(header; identity.version, 0u64, segments_offset, table_offset, identity.flags);
        put!(header; HEADER_SIZE as u16, Segment::SIZE as u16, segments.len() as u16);
        put!(header; HEADER_SIZE as u16, short_count, Self::SECTION_NAMES.0 as u16);
        // The null section comes first, and has no bytes of its own.
        self[order[0]].append(header, 1);
        let mut headers = Section::new([b"", b""], Role::Null, 0, 1);
        headers.append(out, 1);
        let headers = self.add(headers);
        let layout = offsets.into_iter().zip(order).chain([(table_offset, headers)]).collect();
        Ok(Image { file: self, layout, warnings: Vec::new() })
    }

    fn add_wide_homes(&mut self, symbols: SectionId) -> SectionId {
        let (name, kind) = ([self[symbols].name[0], b"_shndx"], section_type::SYMBOL_SECTIONS);
        let (link, flags) = (Link::Section(symbols), self[symbols].flags & MERCURY_FLAG);
        self.add(Section { link, flags, ..Section::new(name, Role::SymbolSections, kind, 4) })
    }

    fn add_symbols(
        &mut self,
        section: SectionId,
        symbols: &[Symbol],
        wide_homes: Option<SectionId>,
        index: impl Fn(SectionId) -> u32,
    ) {
        let mut entries = Vec::with_capacity(symbols.len() * SYMBOL_SIZE as usize);
        let mut homes = Vec::new();
        for symbol in symbols {
            let home = symbol.section.map_or(0, &index);
            let short_home = u16::try_from(home).ok().filter(|&it| it < SHN_LORESERVE);
            let field =
                if symbol.is_common { SHN_COMMON } else { short_home.unwrap_or(SHN_XINDEX) };
            put!(entries; symbol.name, symbol.binding << 4 | symbol.kind, symbol.other, field);
            put!(entries; symbol.value, symbol.size);
            put!(homes; if short_home.is_some() { 0 } else { home });
        }
        let last_local = symbols.iter().rposition(|it| it.binding == binding::LOCAL);
        self[section].info = Link::Number(last_local.map_or(0, |it| it as u32 + 1));
        self[section].append(entries, 8);
        if let Some(section) = wide_homes {
            self[section].append(homes, 4);
        }
    }

    /// Returns the offset of each name.
    fn add_section_names(&mut self, order: &[SectionId]) -> Result<Vec<u32>> {
        let size = self.0.iter().map(|it| it.name[0].len() + it.name[1].len() + 1).sum();
        if u32::try_from(self[Self::SYMBOL_NAMES].size.max(size as u64)).is_err() {
            refuse!("the names take more than 4 GB");
        }
        let (mut names, mut offsets) = (Vec::with_capacity(size), Vec::with_capacity(order.len()));
        for &id in order {
            offsets.push(names.len() as u32);
            self[id].name.iter().for_each(|part| names.extend_from_slice(part));
            names.push(0);
        }
        self[Self::SECTION_NAMES].append(names, 1);
        Ok(offsets)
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
        let most = u64::from(u32::MAX) << if section.patches.is_empty() { 16 } else { 0 };
        if end > content + MAX_PADDING || section.size > most {
            refuse!("a section's size or alignment is out of all proportion");
        }
        offsets.push(offset);
    }
    Ok((offsets, end))
}
