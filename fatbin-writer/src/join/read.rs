//! Taking a cubin apart.

use std::collections::{HashMap, HashSet};

use object::read::elf::{FileHeader as _, SectionHeader as _, SectionTable};
use object::write::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, StringTable, elf};

use super::image::field;
use super::image::{Image, Piece, Reference, Section, Symbol, SymbolEntry, SymbolKey, SymbolKeys};
use super::kinds::{self, Format, Kind, Place, Rule};
use super::segments::{Extent, Layout};
use super::{Result, attributes, frames, malformed, refuse};
use crate::cubin::KERNEL_MARK;

type Header = elf::FileHeader64<LE>;

const SHT_MERCURY_RELA: elf::SectionType = elf::SectionType(0x7000_0082);
/// The rest of a code section's `sh_info` may hold its register count.
const SYMBOL_BITS: u32 = 0x00ff_ffff;
/// Where a relocation has its symbol's index.
const RELOCATION_SYMBOL: usize = 12;

/// A section as the file has it.
struct Raw<'a> {
    name: &'a str,
    header: SectionHeader,
    bytes: &'a [u8],
    kind: &'static Kind,
    kernel: Option<&'a str>,
}

impl Raw<'_> {
    fn is_relocations(&self) -> bool {
        is_relocations(&self.header)
    }

    fn place(&self) -> Place {
        self.kind.place_of(self.is_relocations())
    }
}

fn is_relocations(header: &SectionHeader) -> bool {
    [elf::SHT_REL, elf::SHT_RELA, SHT_MERCURY_RELA].contains(&header.sh_type)
}

pub(super) fn image(file: &[u8]) -> Result<Image<'_>> {
    let header = Header::parse(file).map_err(malformed)?;
    header.endian().map_err(malformed)?;
    if header.e_machine(LE) != elf::EM_CUDA || header.e_type(LE) != elf::ET_EXEC {
        refuse!("a file is not the cubin of a whole program");
    }
    let sections = Sections::read(&header.sections(LE, file).map_err(malformed)?, file)?;
    let extents: Vec<_> = sections.0.iter().map(|it| Extent::of(&it.header, it.place())).collect();
    let layout = Layout::recognise(header, file, &extents)?;
    let (symbols, keys) = sections.symbols()?;
    let flagged_section = match header.e_ident.abi_version {
        7 => None,
        8 => sections.optional(header.e_flags(LE).0 >> 24)?.map(|section| section.name),
        version => refuse!("version {version} of the cubin format is not understood"),
    };
    let table = sections.named(".symtab").map(|table| table.header.sh_info as usize);
    Ok(Image {
        header: *header,
        flagged_section,
        layout,
        all_symbols_count_as_local: table == Some(keys.0.len()),
        sections: sections.decode(&keys)?,
        symbols,
    })
}

/// All sections but the null one.
struct Sections<'a>(Vec<Raw<'a>>);

impl<'a> Sections<'a> {
    fn read(table: &SectionTable<'a, Header>, file: &'a [u8]) -> Result<Self> {
        let name_of = |section| text(table.section_name(LE, section).map_err(malformed)?);
        let mut names = HashSet::new();
        let read = |section: &'a elf::SectionHeader64<LE>| {
            let (name, header) = (name_of(section)?, SectionHeader::from_raw(LE, section));
            let subject = match is_relocations(&header) {
                true => name_of(table.section(section.info_link(LE)).map_err(malformed)?)?,
                false => name,
            };
            let Some((kind, kernel)) = kinds::classify(subject) else {
                refuse!("the section {subject} is not understood");
            };
            if !names.insert(name) || header.sh_addr != 0 || header.sh_addralign > 1 << 16 {
                refuse!("the section {name} is repeated or oddly placed");
            }
            let bytes = section.data(LE, file).map_err(malformed)?;
            Ok(Raw { name, header, bytes, kind, kernel })
        };
        table.iter().skip(1).map(read).collect::<Result<_>>().map(Sections)
    }

    fn named(&self, name: &str) -> Option<&Raw<'a>> {
        self.0.iter().find(|section| section.name == name)
    }

    fn get(&self, index: u32) -> Result<&Raw<'a>> {
        let section = self.0.get((index as usize).wrapping_sub(1));
        section.ok_or_else(|| malformed(format_args!("there is no section {index}")))
    }

    fn optional(&self, index: u32) -> Result<Option<&Raw<'a>>> {
        (index != 0).then(|| self.get(index)).transpose()
    }

    fn symbols(&self) -> Result<(Vec<Symbol<'a>>, SymbolKeys<'a>)> {
        let main = self.symbol_table(".symtab")?;
        let mercury = self.symbol_table(".nv.merc.symtab")?;
        if main.is_empty() || mercury.len() > main.len() {
            refuse!("the symbol tables are not understood");
        }
        let mut mercury = mercury.into_iter();
        let (mut symbols, mut keys, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for main in main {
            let symbol = pair(main, mercury.next())?;
            keys.push(symbol.as_ref().map(|symbol| symbol.key));
            let Some(symbol) = symbol else { continue };
            if !seen.insert(symbol.key) {
                refuse!("the symbol `{}` is repeated", symbol.key.name);
            }
            symbols.push(symbol);
        }
        Ok((symbols, SymbolKeys(keys)))
    }

    fn symbol_table(&self, name: &str) -> Result<Vec<SymbolEntry<'a>>> {
        let Some(table) = self.named(name) else { return Ok(Vec::new()) };
        let names = self.get(table.header.sh_link)?.bytes;
        let names: StringTable = StringTable::new(names);
        let symbols: &[elf::Sym64<LE>] =
            object::pod::slice_from_all_bytes(table.bytes).map_err(|()| malformed(name))?;
        let read = |symbol| {
            let fields = Sym::from_raw(LE, symbol, None);
            let name = text(names.get(fields.st_name).map_err(|()| malformed(name))?)?;
            let section = self.optional(fields.st_shndx.0.into())?.map(|section| section.name);
            Ok(SymbolEntry { name, section, fields })
        };
        symbols.iter().map(read).collect()
    }

    fn decode(&self, keys: &SymbolKeys<'a>) -> Result<Vec<Section<'a>>> {
        let mut starts = HashMap::new();
        let mut sections = Vec::with_capacity(self.0.len());
        for raw in &self.0 {
            let mut section = self.section(raw, keys)?;
            if !raw.bytes.is_empty() {
                let first = *starts.entry(raw.header.sh_offset).or_insert(raw);
                section.overlays = overlaid(raw, first)?;
            }
            sections.push(section);
        }
        frames::assign_to_kernels(&mut sections)?;
        Ok(sections)
    }

    fn section(&self, raw: &Raw<'a>, keys: &SymbolKeys<'a>) -> Result<Section<'a>> {
        let mut header = raw.header.clone();
        let info = std::mem::take(&mut header.sh_info);
        let info = if raw.header.sh_flags.0 & elf::SHF_INFO_LINK.0 != 0 {
            Some(Reference::Section(self.get(info)?.name))
        } else if raw.kind.place == Place::Code || raw.kind.format == Format::Capsule {
            header.sh_info = info & !SYMBOL_BITS;
            let symbol = keys.get(info & SYMBOL_BITS)?;
            if Some(symbol.name) != raw.kernel {
                refuse!("the section {} does not belong to the function of its name", raw.name);
            }
            Some(Reference::Symbol(symbol))
        } else if info == 0 || raw.kind.format == Format::Symbols {
            None
        } else {
            refuse!("the header of the section {} is not understood", raw.name);
        };
        Ok(Section {
            name: raw.name,
            kind: raw.kind,
            is_relocations: raw.is_relocations(),
            kernel: raw.kernel,
            link: self.optional(header.sh_link)?.map(|section| section.name),
            header,
            info,
            overlays: None,
            pieces: self.pieces(raw, keys)?,
        })
    }

    fn pieces(&self, raw: &Raw<'a>, keys: &SymbolKeys<'a>) -> Result<Vec<Piece<'a>>> {
        if raw.is_relocations() {
            return relocations(raw, keys);
        }
        match raw.kind.format {
            Format::Opaque | Format::Frames => Ok(vec![Piece::plain(raw.bytes)]),
            Format::Attributes => attributes::pieces(raw.bytes, raw.kind.rule, keys),
            Format::CallGraph => call_graph(raw.bytes, keys),
            Format::Capsule => {
                let code = self.get(u32::from_le_bytes(field(raw.bytes, 0)?))?;
                if code.kind.place != Place::Code || code.kernel != raw.kernel {
                    refuse!("the contents of {} are not understood", raw.name);
                }
                let references = vec![(0, Reference::Section(code.name))];
                Ok(vec![Piece { references, ..Piece::plain(raw.bytes) }])
            }
            Format::SectionNames | Format::SymbolNames | Format::Symbols => Ok(Vec::new()),
        }
    }
}

/// The symbol that has these entries in the two tables, unless both are blank.
fn pair<'a>(main: SymbolEntry<'a>, mercury: Option<SymbolEntry<'a>>) -> Result<Option<Symbol<'a>>> {
    let named =
        [Some(&main), mercury.as_ref()].into_iter().flatten().find(|it| !it.name.is_empty());
    let Some(named) = named else { return Ok(None) };
    let (kind, kernel) = named.section.and_then(kinds::classify).unzip();
    let key = SymbolKey { kernel: kernel.flatten(), name: named.name };
    let is_entry_point = main.fields.st_other.0 & KERNEL_MARK != 0;
    if key.kernel == Some(key.name) && !is_entry_point {
        refuse!("the function `{}` has code of its own, outside any kernel", key.name);
    }
    Ok(Some(Symbol { key, kind, main, mercury }))
}

/// The name of `first`, the first section at the offset of `raw`, if that is another one.
fn overlaid<'a>(raw: &Raw<'a>, first: &Raw<'a>) -> Result<Option<&'a str>> {
    if first.name == raw.name {
        return Ok(None);
    }
    let move_together = first.kernel == raw.kernel
        && first.kind.rule == raw.kind.rule
        && matches!(raw.kind.rule, Rule::Data | Rule::OfKernel);
    if !move_together || raw.place() != Place::Mercury || first.bytes.len() != raw.bytes.len() {
        refuse!("the sections {} and {} overlap", first.name, raw.name);
    }
    Ok(Some(first.name))
}

fn relocations<'a>(raw: &Raw<'a>, keys: &SymbolKeys<'a>) -> Result<Vec<Piece<'a>>> {
    let size = if raw.header.sh_type == elf::SHT_REL { 16 } else { 24 };
    let is_movable =
        matches!(raw.kind.rule, Rule::OfKernel | Rule::Data) || raw.kind.format == Format::Frames;
    if !is_movable || !raw.bytes.len().is_multiple_of(size) {
        refuse!("the relocations in {} are not understood", raw.name);
    }
    raw.bytes.chunks(size).map(|entry| keys.piece(entry, [RELOCATION_SYMBOL])).collect()
}

/// The graph is four lists of pairs, each after a marker. The first has the calls of the driver's
/// functions; the others concern function pointers.
fn call_graph<'a>(bytes: &'a [u8], keys: &SymbolKeys<'a>) -> Result<Vec<Piece<'a>>> {
    const FIRST_MARKER: i32 = -1;
    let mut list = 0;
    let read = |pair| {
        if field(pair, 0)? == [0; 4] {
            list = i32::from_le_bytes(field(pair, 4)?);
            return Ok(Piece { is_trailer: list != FIRST_MARKER, ..Piece::plain(pair) });
        }
        if list != FIRST_MARKER {
            refuse!("a function's address is taken, or a call is indirect");
        }
        keys.piece(pair, [0, 4])
    };
    bytes.chunks(8).map(read).collect()
}

fn text(bytes: &[u8]) -> Result<&str> {
    std::str::from_utf8(bytes).map_err(malformed)
}
