//! Writing an image as a cubin, with indices in place of names again.

use std::collections::HashMap;

use object::write::StringTable;
use object::write::elf::{Encoder, SectionHeader, Sym};
use object::{LittleEndian as LE, elf, pod};

use super::image::{Image, Reference, Section, SymbolEntry, SymbolKey};
use super::kinds::{Format, Place};
use super::segments::Extent;
use super::{JoinError, Result, malformed, refuse};

const HELPER_PREFIX: &str = "$__internal_";

pub(super) fn cubin(image: &Image) -> Result<Vec<u8>> {
    if image.sections.len() + 1 >= usize::from(elf::SHN_LORESERVE) {
        refuse!("there are too many sections");
    }
    let symbol_names = symbol_names(image);
    let writer = Writer::new(image, &symbol_names)?;
    let mut file = vec![0; size_of::<elf::FileHeader64<LE>>()];
    let mut headers: Vec<SectionHeader> = Vec::with_capacity(image.sections.len());
    for section in &image.sections {
        let mut header = writer.section_header(section)?;
        if let Some(first) = section.overlays {
            let first = headers.get(writer.section(first)? as usize - 1);
            header.sh_offset = first.ok_or_else(|| malformed(section.name))?.sh_offset;
        } else {
            align(&mut file, header.sh_addralign);
            header.sh_offset = file.len() as u64;
            if header.sh_type != elf::SHT_NOBITS {
                writer.contents(section, &mut file)?;
                header.sh_size = file.len() as u64 - header.sh_offset;
            }
        }
        headers.push(header);
    }
    writer.finish(file, &headers)
}

/// The symbols' names, with the helpers that ptxas added numbered through the whole cubin.
fn symbol_names<'a>(image: &Image<'a>) -> HashMap<SymbolKey<'a>, String> {
    let helpers = image.symbols.iter().filter_map(|symbol| {
        let numbered = symbol.key.name.strip_prefix(HELPER_PREFIX)?;
        let name = numbered.trim_start_matches(|it: char| it.is_ascii_digit());
        (symbol.key.kernel.is_some() && name.starts_with("_$")).then_some((symbol.key, name))
    });
    helpers.zip(0..).map(|((key, name), n)| (key, format!("{HELPER_PREFIX}{n}{name}"))).collect()
}

fn align(file: &mut Vec<u8>, alignment: u64) {
    file.resize(file.len().next_multiple_of(alignment.max(1) as usize), 0);
}

/// A string table with its bytes.
struct Names<'a> {
    table: StringTable<'a>,
    bytes: Vec<u8>,
}

impl<'a> Names<'a> {
    fn new(names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let (mut table, mut bytes) = (StringTable::new_in_order(0), Vec::new());
        for name in std::iter::once("").chain(names) {
            table.add(name.as_bytes());
        }
        table.write(&mut bytes, 0).map_err(malformed)?;
        Ok(Names { table, bytes })
    }

    fn offset(&self, name: &str) -> u32 {
        self.table.get_offset(self.table.get_id(name.as_bytes()))
    }
}

struct Writer<'a> {
    image: &'a Image<'a>,
    encoder: Encoder<LE>,
    sections: HashMap<&'a str, u32>,
    symbols: HashMap<SymbolKey<'a>, u32>,
    /// Where each kernel's call frames start, by section and kernel.
    frames: HashMap<(&'a str, &'a str), u64>,
    renamed: &'a HashMap<SymbolKey<'a>, String>,
    section_names: Names<'a>,
    symbol_names: Names<'a>,
}

impl<'a> Writer<'a> {
    fn new(image: &'a Image<'a>, renamed: &'a HashMap<SymbolKey<'a>, String>) -> Result<Self> {
        let mut frames = HashMap::new();
        for section in image.sections.iter().filter(|it| it.kind.format == Format::Frames) {
            let mut offset = 0;
            for piece in &section.pieces {
                frames.extend(piece.kernel.map(|kernel| ((section.name, kernel), offset)));
                offset += piece.bytes.len() as u64;
            }
        }
        let symbol_names = image.symbols.iter().flat_map(|symbol| {
            let entries = std::iter::once(&symbol.main).chain(&symbol.mercury);
            entries.map(|entry| renamed.get(&symbol.key).map_or(entry.name, String::as_str))
        });
        Ok(Writer {
            image,
            encoder: Encoder::new(LE, true, elf::EM_CUDA),
            sections: image.sections.iter().map(|section| section.name).zip(1..).collect(),
            symbols: image.symbols.iter().map(|symbol| symbol.key).zip(1..).collect(),
            frames,
            renamed,
            section_names: Names::new(image.sections.iter().map(|section| section.name))?,
            symbol_names: Names::new(symbol_names)?,
        })
    }

    fn section(&self, name: &str) -> Result<u32> {
        self.sections.get(name).copied().ok_or_else(|| left_out(name))
    }

    fn optional_section(&self, name: Option<&str>) -> Result<u32> {
        name.map_or(Ok(0), |name| self.section(name))
    }

    fn resolve(&self, reference: Reference<'a>) -> Result<u64> {
        match reference {
            Reference::Section(name) => self.section(name).map(u64::from),
            Reference::Symbol(key) => {
                self.symbols.get(&key).map(|&index| index.into()).ok_or_else(|| left_out(key.name))
            }
            Reference::Frame { section, kernel, offset } => {
                Ok(self.frames.get(&(section, kernel)).ok_or_else(|| left_out(kernel))? + offset)
            }
        }
    }

    fn section_header(&self, section: &Section<'a>) -> Result<SectionHeader> {
        let mut header = section.header.clone();
        header.sh_name = self.section_names.offset(section.name);
        header.sh_link = self.optional_section(section.link)?;
        if let Some(info) = section.info {
            header.sh_info |= self.resolve(info)? as u32;
        } else if section.kind.format == Format::Symbols {
            let all = self.image.all_symbols_count_as_local && section.kind.place != Place::Mercury;
            let is_local = |entry: &SymbolEntry| entry.fields.st_info.st_bind() == elf::STB_LOCAL;
            let locals =
                self.symbol_entries(section).take_while(|(_, entry)| all || is_local(entry));
            header.sh_info = 1 + locals.count() as u32;
        }
        Ok(header)
    }

    fn contents(&self, section: &Section<'a>, file: &mut Vec<u8>) -> Result<()> {
        match section.kind.format {
            Format::SectionNames => file.extend_from_slice(&self.section_names.bytes),
            Format::SymbolNames => file.extend_from_slice(&self.symbol_names.bytes),
            Format::Symbols => self.symbol_table(section, file)?,
            _ => {}
        }
        for piece in &section.pieces {
            let start = file.len();
            file.extend_from_slice(piece.bytes);
            for &(offset, reference) in &piece.references {
                let width = if matches!(reference, Reference::Frame { .. }) { 8 } else { 4 };
                let value = self.resolve(reference)?.to_le_bytes();
                file[start + offset..][..width].copy_from_slice(&value[..width]);
            }
        }
        Ok(())
    }

    fn symbol_entries(
        &self,
        table: &Section,
    ) -> impl Iterator<Item = (SymbolKey<'a>, &'a SymbolEntry<'a>)> + use<'a> {
        let is_mercury = table.kind.place == Place::Mercury;
        self.image.symbols.iter().filter_map(move |symbol| {
            Some((symbol.key, if is_mercury { symbol.mercury.as_ref()? } else { &symbol.main }))
        })
    }

    fn symbol_table(&self, table: &Section, file: &mut Vec<u8>) -> Result<()> {
        self.encoder.null_symbol(file);
        for (index, (key, entry)) in (1..).zip(self.symbol_entries(table)) {
            if self.symbols[&key] != index {
                refuse!("the two symbol tables do not run in parallel");
            }
            let name = self.renamed.get(&key).map_or(entry.name, String::as_str);
            let section = Some(self.optional_section(entry.section)?);
            let st_name = self.symbol_names.offset(name);
            self.encoder.symbol(file, &Sym { st_name, section, ..entry.fields });
        }
        Ok(())
    }

    /// Appends the section and program headers, and fills in the file header.
    fn finish(&self, mut file: Vec<u8>, sections: &[SectionHeader]) -> Result<Vec<u8>> {
        let mut header = self.image.header;
        align(&mut file, 8);
        header.e_shoff.set(LE, file.len() as u64);
        header.e_shnum.set(LE, sections.len() as u16 + 1);
        header.e_shstrndx.set(LE, elf::SymbolSection::new(self.section(".shstrtab")?));
        self.encoder.section_header(&mut file, &SectionHeader::default());
        sections.iter().for_each(|section| self.encoder.section_header(&mut file, section));

        let places = self.image.sections.iter().map(Section::place);
        let extents: Vec<_> =
            sections.iter().zip(places).map(|(it, at)| Extent::of(it, at)).collect();
        let segments = self.image.layout.segments(&extents, file.len() as u64);
        header.e_phoff.set(LE, file.len() as u64);
        header.e_phnum.set(LE, segments.len() as u16);
        segments.iter().for_each(|segment| self.encoder.program_header(&mut file, segment));

        if let Some(name) = self.image.flagged_section {
            let mut flags = header.e_flags.get(LE).0.to_le_bytes();
            flags[3] = u8::try_from(self.section(name)?).map_err(malformed)?;
            header.e_flags.set(LE, elf::FileFlags(u32::from_le_bytes(flags)));
        }
        file[..size_of_val(&header)].copy_from_slice(pod::bytes_of(&header));
        Ok(file)
    }
}

fn left_out(name: &str) -> JoinError {
    JoinError(format!("`{name}` is needed but is no part of the joined cubin"))
}
