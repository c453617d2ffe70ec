//! A plain model of a cubin that tests can edit. It shares no code with the linker.

use object::LittleEndian as Le;
use object::elf::{FileHeader64, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

const NO_ROOM: [u32; 4] = [8, 0x7000_0007, 0x7000_000a, 0x7000_0015];

pub(super) struct File {
    /// The start of the header: ABI, type and machine.
    pub(super) identity: Vec<u8>,
    pub(super) version: u32,
    pub(super) flags: u32,
    pub(super) sections: Vec<Section>,
    pub(super) segments: Vec<Segment>,
}

#[derive(Default)]
pub(super) struct Section {
    pub(super) name: String,
    pub(super) kind: u32,
    pub(super) flags: u64,
    pub(super) link: usize,
    pub(super) info: usize,
    pub(super) alignment: u64,
    pub(super) entry_size: usize,
    pub(super) offset: u64,
    pub(super) size: u64,
    pub(super) data: Vec<u8>,
    pub(super) symbols: Vec<Symbol>,
    pub(super) relocations: Vec<Relocation>,
}

pub(super) struct Segment {
    pub(super) kind: String,
    pub(super) bytes: std::ops::Range<u64>,
    pub(super) memory: u64,
}

#[derive(Clone)]
pub(super) struct Symbol {
    pub(super) name: String,
    pub(super) info: u8,
    pub(super) other: u8,
    /// 0 if it is undefined or common.
    pub(super) section: usize,
    pub(super) value: u64,
    pub(super) size: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Relocation {
    pub(super) offset: usize,
    pub(super) kind: u32,
    pub(super) symbol: usize,
    pub(super) addend: Option<i64>,
}

pub(super) fn text(table: &[u8], offset: u32) -> String {
    let bytes = table[offset as usize..].split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(bytes).into_owned()
}

pub(super) fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

impl Section {
    pub(super) fn takes_room(&self) -> bool {
        !NO_ROOM.contains(&self.kind)
    }

    pub(super) fn is_mercury(&self) -> bool {
        self.flags & 0x1000_0000 != 0
    }

    pub(super) fn is_relocations(&self) -> bool {
        matches!(self.kind, 4 | 9 | 0x7000_0082)
    }

    /// Its name, or for a section of Mercury that of its twin.
    pub(super) fn plain_name(&self) -> &str {
        self.name.trim_start_matches(".nv.merc").trim_start_matches(".nv.capmerc")
    }

    /// For code, the index of its function's symbol.
    pub(super) fn function(&self) -> Option<usize> {
        self.name.starts_with(".text.").then_some(self.info & 0xff_ffff)
    }
}

impl Symbol {
    pub(super) fn is_local(&self) -> bool {
        self.info >> 4 == 0
    }

    pub(super) fn kind(&self) -> u8 {
        self.info & 0xf
    }
}

impl File {
    pub(super) fn parse(bytes: &[u8]) -> object::Result<File> {
        let header = FileHeader64::<Le>::parse(bytes)?;
        let headers = header.section_headers(Le, bytes)?;
        let names = headers[header.shstrndx(Le, bytes)? as usize].data(Le, bytes)?;
        let mut sections = vec![Section::default()];
        for header in &headers[1..] {
            let mut section = Section {
                name: text(names, header.sh_name(Le)),
                kind: header.sh_type(Le).0,
                flags: header.sh_flags(Le).0,
                link: header.sh_link(Le) as usize,
                info: header.sh_info(Le) as usize,
                alignment: header.sh_addralign(Le),
                entry_size: header.sh_entsize(Le) as usize,
                offset: header.sh_offset(Le),
                size: header.sh_size(Le),
                ..Section::default()
            };
            if section.takes_room() {
                section.data = header.data(Le, bytes)?.to_vec();
            }
            if section.is_relocations() {
                section.relocations =
                    section.data.chunks(section.entry_size).map(relocation).collect();
            }
            sections.push(section);
        }
        for index in 0..sections.len() {
            if sections[index].plain_name() == ".symtab" {
                sections[index].symbols = symbols(&sections, index);
            }
        }
        let segment = |it: &object::elf::ProgramHeader64<Le>| Segment {
            kind: format!("{:?} {:?}", it.p_type(Le), it.p_flags(Le)),
            bytes: it.p_offset(Le)..it.p_offset(Le) + it.p_filesz(Le),
            memory: it.p_memsz(Le),
        };
        Ok(File {
            identity: bytes[..20].to_vec(),
            version: header.e_version(Le),
            flags: header.e_flags(Le).0,
            segments: header.program_headers(Le, bytes)?.iter().map(segment).collect(),
            sections,
        })
    }

    pub(super) fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    pub(super) fn symbols(&self) -> &[Symbol] {
        self.section(".symtab").map_or(&[], |table| &table.symbols)
    }

    pub(super) fn has_mercury(&self) -> bool {
        self.sections.iter().any(Section::is_mercury)
    }

    /// By section, the relocations that change it.
    pub(super) fn relocations(&self) -> Vec<Vec<Relocation>> {
        let mut lists = vec![Vec::new(); self.sections.len()];
        for list in self.sections.iter().filter(|it| it.is_relocations()) {
            lists[list.info].extend(&list.relocations);
        }
        lists
    }
}

fn relocation(entry: &[u8]) -> Relocation {
    let fields: Vec<_> = entry.as_chunks().0.iter().map(|it| i64::from_le_bytes(*it)).collect();
    let (kind, symbol) = (fields[1] as u32, (fields[1] >> 32) as usize);
    Relocation { offset: fields[0] as usize, kind, symbol, addend: fields.get(2).copied() }
}

fn symbols(sections: &[Section], table: usize) -> Vec<Symbol> {
    let entries: &[Sym64<Le>] = object::pod::slice_from_all_bytes(&sections[table].data).unwrap();
    let wide = sections.iter().find(|it| it.kind == 18 && it.link == table);
    let wide = wide.map_or(Vec::new(), |section| words(&section.data));
    let symbol = |(index, entry): (usize, &Sym64<Le>)| Symbol {
        name: text(&sections[sections[table].link].data, entry.st_name.get(Le)),
        info: entry.st_info.0,
        other: entry.st_other.0,
        section: match entry.st_shndx.get(Le).0 {
            0xffff => wide[index] as usize,
            0xfff2 => 0,
            section => section.into(),
        },
        value: entry.st_value.get(Le),
        size: entry.st_size.get(Le),
    };
    entries.iter().enumerate().map(symbol).collect()
}
