//! Everything in a cubin but the order of its sections, symbols and records.
//!
//! This shares no code with the joiner. Bytes that it does not decode are compared as they are, so
//! an index that the joiner failed to rewrite shows as a difference.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, elf};

/// Fails with the first differences between the two cubins.
pub(super) fn compare(joined: &[u8], whole: &[u8]) -> Result<()> {
    let (joined, whole) = (meaning(joined)?, meaning(whole)?);
    let subjects: BTreeSet<_> = joined.keys().chain(whole.keys()).collect();
    let describe = |subject: &String| {
        let [joined, whole] = [&joined, &whole].map(|it| it.get(subject).map_or(&[][..], |it| it));
        let at = (0..joined.len().max(whole.len())).find(|&at| joined.get(at) != whole.get(at))?;
        Some(format!("{subject}\n  joined {:?}\n  whole  {:?}", joined.get(at), whole.get(at)))
    };
    let differences: Vec<_> = subjects.into_iter().filter_map(describe).take(5).collect();
    if !differences.is_empty() {
        bail!("the joined cubin differs in\n{}", differences.join("\n"));
    }
    Ok(())
}

struct Section<'a> {
    name: String,
    header: &'a elf::SectionHeader64<LE>,
    bytes: &'a [u8],
}

struct Cubin<'a>(Vec<Section<'a>>);

fn meaning(file: &[u8]) -> Result<BTreeMap<String, Vec<String>>> {
    let header = elf::FileHeader64::<LE>::parse(file)?;
    let table = header.sections(LE, file)?;
    let read = |header| {
        let name = String::from_utf8(table.section_name(LE, header)?.to_vec())?;
        Ok(Section { name, header, bytes: header.data(LE, file)? })
    };
    let cubin = Cubin(table.iter().map(read).collect::<Result<_>>()?);
    let mut facts = BTreeMap::new();
    for section in &cubin.0[1..] {
        let mut lines = vec![cubin.header(section)?];
        lines.extend(cubin.contents(section)?);
        facts.insert(section.name.clone(), lines);
    }
    let flags = header.e_flags(LE).0;
    let (identity, version) = (header.e_ident, header.e_version(LE));
    let flagged = &cubin.section(flags >> 24)?.name;
    let line = format!("{identity:?} {version} {:x} {flagged}", flags & 0xff_ffff);
    facts.insert("the header".into(), vec![line]);
    let segments = header.program_headers(LE, file)?.iter().map(|it| cubin.segment(it));
    facts.insert("the segments".into(), segments.collect());
    Ok(facts)
}

impl Cubin<'_> {
    fn section(&self, index: u32) -> Result<&Section<'_>> {
        self.0.get(index as usize).context("no such section")
    }

    fn header(&self, section: &Section) -> Result<String> {
        let Section { name, header, .. } = section;
        let (kind, flags, info) = (header.sh_type(LE), header.sh_flags(LE), header.sh_info(LE));
        let info = if flags.0 & elf::SHF_INFO_LINK.0 != 0 {
            self.section(info)?.name.clone()
        } else if name.contains(".text.") {
            format!("{} {}", info >> 24, self.symbol(section, info & 0xff_ffff)?)
        } else if name.ends_with(".symtab") {
            String::new()
        } else {
            info.to_string()
        };
        let link = &self.section(header.sh_link(LE))?.name;
        let (alignment, entry) = (header.sh_addralign(LE), header.sh_entsize(LE));
        let is_aligned = header.sh_offset(LE).is_multiple_of(alignment.max(1));
        let room = if kind == elf::SHT_NOBITS { header.sh_size(LE) } else { 0 };
        Ok(format!("{kind:?} {flags:?} {link} {info} {alignment} {is_aligned} {entry} {room}"))
    }

    fn contents(&self, section: &Section) -> Result<Vec<String>> {
        let Section { name, bytes, .. } = section;
        let name = name.strip_prefix(".nv.merc").unwrap_or(name);
        Ok(match name {
            ".strtab" | ".shstrtab" | ".rel.debug_frame" | ".rela.debug_frame" => Vec::new(),
            // Shared memory has no contents, and for sm_110 ptxas writes stray bytes here.
            ".nv.shared.reserved.0" => vec![bytes.len().to_string()],
            ".symtab" => sorted(self.symbols(section)?),
            ".debug_frame" => sorted(self.frames(section)?),
            ".nv.callgraph" => sorted(self.calls(section)?),
            ".nv.info" | ".nv.compat" => sorted(self.attributes(section)?),
            _ if name.starts_with(".nv.info.") => self.attributes(section)?,
            _ if name.starts_with(".rel") => {
                sorted(self.relocations(section)?.iter().map(|it| format!("{it:x?}")).collect())
            }
            _ if name.starts_with(".nv.capmerc.") => {
                [vec![self.section(word(bytes, 0))?.name.clone()], dump(&bytes[4..])].concat()
            }
            _ => dump(bytes),
        })
    }

    /// The name and section of a symbol in the table that `user` links to.
    fn symbol(&self, user: &Section, index: u32) -> Result<String> {
        let table = self.section(user.header.sh_link(LE))?;
        self.symbol_in(table, table.bytes.chunks(24).nth(index as usize).context("no such symbol")?)
    }

    fn symbol_in(&self, table: &Section, entry: &[u8]) -> Result<String> {
        let names = &self.section(table.header.sh_link(LE))?.bytes[word(entry, 0) as usize..];
        let name = std::ffi::CStr::from_bytes_until_nul(names)?.to_str()?;
        // ptxas numbers its helpers in the order in which it meets them.
        let helper = name.strip_prefix("$__internal_").and_then(|rest| rest.split_once('_'));
        let name = helper.map_or(name, |(_, name)| name);
        Ok(format!("{name}@{}", self.section(word(entry, 4) >> 16)?.name))
    }

    fn symbols(&self, table: &Section) -> Result<Vec<String>> {
        let describe = |entry: &[u8]| {
            Ok(format!("{} {:x?} {:x?}", self.symbol_in(table, entry)?, &entry[4..6], &entry[8..]))
        };
        let mut symbols = table.bytes.chunks(24).map(describe).collect::<Result<Vec<_>>>()?;
        symbols.retain(|symbol| !symbol.starts_with("@ "));
        Ok(symbols)
    }

    fn relocations(&self, section: &Section) -> Result<Vec<(usize, String)>> {
        let describe = |entry: &[u8]| {
            let symbol = self.symbol(section, word(entry, 12))?;
            Ok((
                word(entry, 0) as usize,
                format!("{} {symbol} {:x?}", word(entry, 8), &entry[16..]),
            ))
        };
        section.bytes.chunks(section.header.sh_entsize(LE) as usize).map(describe).collect()
    }

    fn attributes(&self, section: &Section) -> Result<Vec<String>> {
        let (mut rest, mut lines) = (section.bytes, Vec::new());
        while let [format, attribute, low, high, ..] = *rest {
            let size = if format == 4 { usize::from(u16::from_le_bytes([low, high])) } else { 0 };
            let (record, after) = rest.split_at(4 + size);
            let symbols = match attribute {
                _ if section.name == ".nv.compat" => 0,
                0x0a | 0x11 | 0x12 | 0x23 | 0x2f => 1,
                0x0f => size / 4,
                _ => 0,
            };
            let names = (1..=symbols).map(|at| self.symbol(section, word(record, 4 * at)));
            let names = sorted(names.collect::<Result<_>>()?);
            lines.push(format!("{:x?} {names:?} {:x?}", &record[..4], &record[4 + 4 * symbols..]));
            rest = after;
        }
        Ok(lines)
    }

    fn calls(&self, section: &Section) -> Result<Vec<String>> {
        let mut list = 0;
        let describe = |pair: &[u8]| {
            let (caller, callee) = (word(pair, 0), word(pair, 4));
            if caller == 0 {
                list = callee;
                return Ok(format!("{list:x}"));
            }
            let (caller, callee) = (self.symbol(section, caller)?, self.symbol(section, callee)?);
            Ok(format!("{list:x} {caller} {callee}"))
        };
        section.bytes.chunks(8).map(describe).collect()
    }

    /// Each entry with its relocations, and its pointer to a common entry as a distance.
    fn frames(&self, section: &Section) -> Result<Vec<String>> {
        let mut relocations = BTreeMap::new();
        for other in self.0.iter().filter(|it| it.name.contains(".rel")) {
            if self.section(other.header.sh_info(LE))?.name == section.name {
                relocations.extend(self.relocations(other)?);
            }
        }
        let (mut start, mut lines) = (0, Vec::new());
        while start < section.bytes.len() {
            let entry = &section.bytes[start..][..12 + word(section.bytes, start + 4) as usize];
            let pointer = word(entry, 12);
            let distance = (pointer != u32::MAX).then(|| i64::from(pointer) - start as i64);
            let inside = relocations.range(start..start + entry.len());
            let inside: Vec<_> = inside.map(|(offset, what)| (offset - start, what)).collect();
            lines.push(format!("{inside:?} {distance:?} {:x?}", &entry[16..]));
            start += entry.len();
        }
        Ok(lines)
    }

    fn segment(&self, segment: &elf::ProgramHeader64<LE>) -> String {
        let start = segment.p_offset.get(LE);
        let in_file = start..start + segment.p_filesz.get(LE);
        let is_member = |section: &&Section| {
            !section.bytes.is_empty() && in_file.contains(&section.header.sh_offset(LE))
        };
        let members = sorted(self.0.iter().filter(is_member).map(|it| it.name.clone()).collect());
        let has_zeros = segment.p_memsz.get(LE) > segment.p_filesz.get(LE);
        format!("{:?} {:?} {has_zeros} {members:?}", segment.p_type, segment.p_flags)
    }
}

fn word(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|at| bytes[offset + at]))
}

fn dump(bytes: &[u8]) -> Vec<String> {
    bytes.chunks(16).enumerate().map(|(row, bytes)| format!("{row:x}0: {bytes:02x?}")).collect()
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}
