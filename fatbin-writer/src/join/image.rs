//! A cubin with names in place of indices, so that its contents can move to another one.

use object::LittleEndian;
use object::elf::FileHeader64;
use object::write::elf::{SectionHeader, Sym};

use super::kinds::{Kind, Place};
use super::segments::Layout;
use super::{Result, SCAFFOLD_PREFIX, malformed};

pub(super) struct Image<'a> {
    pub(super) header: FileHeader64<LittleEndian>,
    /// The section whose index stands in the top byte of the header's flags.
    pub(super) flagged_section: Option<&'a str>,
    pub(super) layout: Layout,
    /// Without the null section.
    pub(super) sections: Vec<Section<'a>>,
    /// Without the null symbol, and without the blanks that ptxas leaves where it removed one.
    pub(super) symbols: Vec<Symbol<'a>>,
    /// Whether the symbol table's `sh_info` counts every symbol, as ptxas 13 has it from sm_90.
    pub(super) all_symbols_count_as_local: bool,
}

pub(super) struct Section<'a> {
    pub(super) name: &'a str,
    /// For relocations, the kind of the section that they apply to.
    pub(super) kind: &'static Kind,
    pub(super) is_relocations: bool,
    pub(super) kernel: Option<&'a str>,
    /// The name, offset, link and, unless there are no contents, the size are filled in on writing.
    pub(super) header: SectionHeader,
    pub(super) link: Option<&'a str>,
    pub(super) info: Option<Reference<'a>>,
    /// An earlier section whose bytes in the file are this one's too.
    pub(super) overlays: Option<&'a str>,
    pub(super) pieces: Vec<Piece<'a>>,
}

impl Section<'_> {
    pub(super) fn place(&self) -> Place {
        self.kind.place_of(self.is_relocations)
    }
}

/// A stretch of a section that moves as one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Piece<'a> {
    pub(super) bytes: &'a [u8],
    /// Fields to fill in, by their offset in `bytes`.
    pub(super) references: Vec<(usize, Reference<'a>)>,
    /// In a section of the whole module, the kernel that this piece describes.
    pub(super) kernel: Option<&'a str>,
    /// Whether it has to stay behind the pieces of all kernels.
    pub(super) is_trailer: bool,
}

impl<'a> Piece<'a> {
    pub(super) fn plain(bytes: &'a [u8]) -> Self {
        Piece { bytes, references: Vec::new(), kernel: None, is_trailer: false }
    }

    pub(super) fn symbols(&self) -> impl Iterator<Item = SymbolKey<'a>> {
        self.references.iter().filter_map(|&(_, reference)| match reference {
            Reference::Symbol(key) => Some(key),
            _ => None,
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reference<'a> {
    /// A symbol's index, in 32 bits.
    Symbol(SymbolKey<'a>),
    /// A section's index, in 32 bits.
    Section(&'a str),
    /// An offset in a section of call frames, in 64 bits, counted here from the kernel's first.
    Frame { section: &'a str, kernel: &'a str, offset: u64 },
}

/// Names alone do not do: ptxas numbers the helpers that it adds to kernels from 0 in each cubin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SymbolKey<'a> {
    pub(super) kernel: Option<&'a str>,
    pub(super) name: &'a str,
}

impl SymbolKey<'_> {
    pub(super) fn is_scaffold(self) -> bool {
        is_scaffold(self.kernel) || is_scaffold(Some(self.name))
    }
}

pub(super) fn is_scaffold(name: Option<&str>) -> bool {
    name.is_some_and(|name| name.starts_with(SCAFFOLD_PREFIX))
}

/// From sm_100 a cubin describes its code a second time, in sections named `merc`. Their symbol
/// table has the same symbols at the same indices, short of some at the end.
pub(super) struct Symbol<'a> {
    pub(super) key: SymbolKey<'a>,
    /// The kind of the section that defines it.
    pub(super) kind: Option<&'static Kind>,
    pub(super) main: SymbolEntry<'a>,
    pub(super) mercury: Option<SymbolEntry<'a>>,
}

pub(super) struct SymbolEntry<'a> {
    pub(super) name: &'a str,
    pub(super) section: Option<&'a str>,
    /// The name and the section are filled in on writing.
    pub(super) fields: Sym,
}

impl PartialEq for SymbolEntry<'_> {
    fn eq(&self, other: &Self) -> bool {
        let facts = |Self { name, section, fields }: &Self| {
            (*name, *section, fields.st_info, fields.st_other, fields.st_value, fields.st_size)
        };
        facts(self) == facts(other)
    }
}

/// The keys of one cubin's symbols, by index.
pub(super) struct SymbolKeys<'a>(pub(super) Vec<Option<SymbolKey<'a>>>);

impl<'a> SymbolKeys<'a> {
    pub(super) fn get(&self, index: u32) -> Result<SymbolKey<'a>> {
        let key = self.0.get(index as usize).copied().flatten();
        key.ok_or_else(|| malformed(format_args!("there is no symbol {index}")))
    }

    /// A piece with symbol indices at `offsets`. It describes the first symbol's kernel.
    pub(super) fn piece(
        &self,
        bytes: &'a [u8],
        offsets: impl IntoIterator<Item = usize>,
    ) -> Result<Piece<'a>> {
        let mut piece = Piece::plain(bytes);
        for offset in offsets {
            let key = self.get(u32::from_le_bytes(field(bytes, offset)?))?;
            piece.references.push((offset, Reference::Symbol(key)));
        }
        let kernel = piece.symbols().next().and_then(|key| key.kernel);
        Ok(Piece { kernel, ..piece })
    }
}

pub(super) fn field<const N: usize>(bytes: &[u8], offset: usize) -> Result<[u8; N]> {
    let field = bytes.get(offset..).and_then(<[u8]>::first_chunk);
    field.copied().ok_or_else(|| malformed("a record is cut short"))
}
