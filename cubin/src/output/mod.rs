//! A cubin that is being put together: a list of sections, which mostly borrow their bytes.

mod image;
mod segments;
mod write;

use std::borrow::Cow;

pub use self::image::Image;
use crate::elf::{MERCURY_FLAG, Role, section_type};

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

/// A [`Patch`] of at most four bytes. A large link holds millions.
#[derive(Clone, Copy)]
pub(crate) struct ShortPatch {
    offset: u32,
    mask: u32,
    bits: u32,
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
    pub(crate) patches: Vec<ShortPatch>,
    /// For a Mercury section, the machine code's. Code starts with its twin's index, and data lies
    /// in its twin's bytes.
    pub(crate) twin: Option<SectionId>,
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
    pub(crate) symbols: Vec<Symbol>,
    /// Mercury's table, with the same indices, and its section.
    pub(crate) twins: Option<(SectionId, Vec<Symbol>)>,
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
        Self {
            name,
            role,
            kind,
            flags: 0,
            link,
            info,
            alignment,
            size: 0,
            pieces,
            patches,
            twin: None,
        }
    }

    pub(crate) fn is_mercury(&self) -> bool {
        self.flags & MERCURY_FLAG != 0
    }

    /// Makes room at the end, and returns its offset. A size that overflows is refused on writing.
    pub(crate) fn reserve(&mut self, size: u64, alignment: u64) -> u64 {
        let offset = self.size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        self.size = offset.saturating_add(size);
        self.alignment = self.alignment.max(alignment);
        offset
    }

    /// A section that is too large for the offset is refused on writing.
    pub(crate) fn patch(&mut self, Patch { mut offset, mut mask, mut bits }: Patch) {
        while mask != 0 {
            let skipped = mask.trailing_zeros() / 8;
            (offset, mask, bits) =
                (offset.wrapping_add(skipped.into()), mask >> (8 * skipped), bits >> (8 * skipped));
            let short = ShortPatch { offset: offset as u32, mask: mask as u32, bits: bits as u32 };
            self.patches.push(short);
            mask &= !u64::from(u32::MAX);
        }
    }

    /// Most sections have one piece, and a list would make room for four.
    pub(crate) fn add_piece(&mut self, offset: u64, bytes: Cow<'a, [u8]>) {
        if self.pieces.is_empty() {
            self.pieces.reserve_exact(1);
        }
        self.pieces.push((offset, bytes));
    }

    pub(crate) fn append(&mut self, bytes: impl Into<Cow<'a, [u8]>>, alignment: u64) -> u64 {
        let bytes = bytes.into();
        let offset = self.reserve(bytes.len() as u64, alignment);
        self.add_piece(offset, bytes);
        offset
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
}
