//! All that a cubin says, as a sorted list of facts without indices or file offsets.
//!
//! What is left out here is a tolerated difference, and the reason stands beside it.

use std::collections::{BTreeMap, HashSet};

use super::file::{File, Section, Segment, text, words};

/// A description, and the bytes that go with it.
pub(super) type Fact = (String, Vec<u8>);

struct Reader<'a> {
    file: &'a File,
    kernels: HashSet<&'a str>,
    facts: Vec<Fact>,
}

pub(super) fn of(file: &File) -> Vec<Fact> {
    let kernels = file.symbols().iter().filter(|it| it.other & 0x10 != 0).map(|it| &*it.name);
    let mut reader = Reader { file, kernels: kernels.collect(), facts: Vec::new() };
    let note = &file.sections[file.flags as usize >> 24].name;
    let flags = file.flags & 0xff_ffff;
    reader.say(format!("header {:?} {} {flags:#x} {note}", file.identity, file.version));
    file.segments.iter().for_each(|segment| reader.segment(segment));
    for section in file.sections.iter().filter(|it| !has_no_effect(it)) {
        reader.section(section);
    }
    reader.facts.sort();
    // nvlink repeats records of the module, and entries of the call graph, for each input.
    reader.facts.dedup_by(|a, b| a == b && a.0.starts_with("entry"));
    reader.facts
}

/// The first facts that only one side has.
pub(super) fn differences(ours: &[Fact], theirs: &[Fact]) -> Vec<String> {
    let mut counts: BTreeMap<&Fact, isize> = BTreeMap::new();
    ours.iter().for_each(|fact| *counts.entry(fact).or_default() += 1);
    theirs.iter().for_each(|fact| *counts.entry(fact).or_default() -= 1);
    let describe = |((fact, bytes), count): (&Fact, isize)| {
        let (side, others) = if count > 0 { ("ours", theirs) } else { ("nvlink's", ours) };
        let other = others.iter().find(|it| it.0 == *fact).map_or(&[][..], |it| &it.1);
        let start = bytes.iter().zip(other).take_while(|(a, b)| a == b).count() / 16 * 16;
        match &bytes[start..bytes.len().min(start + 16)] {
            [] => format!("only {side}: {fact}"),
            sample => format!("only {side}: {fact}, at {start:#x} {sample:02x?}"),
        }
    };
    counts.into_iter().filter(|it| it.1 != 0).take(24).map(describe).collect()
}

fn has_no_effect(section: &Section) -> bool {
    match section.plain_name() {
        "" => true,
        ".nv.prototype" | ".nv.info" | ".nv_debug.shared" => section.size == 0,
        // nvlink leaves a section, with the system's share, to some kernels that use none.
        name if name.starts_with(".nv.shared.") => {
            section.alignment <= 1 && matches!(section.size, 0 | 1024)
        }
        _ => section.is_relocations() && section.relocations.is_empty(),
    }
}

impl Reader<'_> {
    fn say(&mut self, fact: String) {
        self.facts.push((fact, Vec::new()));
    }

    /// Sizes depend on the order of the sections, so only what a segment holds is compared.
    fn segment(&mut self, Segment { kind, bytes, memory }: &Segment) {
        let sections =
            || self.file.sections.iter().filter(|it| !it.is_mercury() && !has_no_effect(it));
        let zeroed: u64 = sections().filter(|it| !it.takes_room()).map(|it| it.size).sum();
        let extra = memory - (bytes.end - bytes.start);
        assert!(extra == 0 || extra >= zeroed, "a segment is too small");
        let held: Vec<_> =
            sections().filter(|it| !it.data.is_empty() && bytes.contains(&it.offset)).collect();
        for Section { name, offset, size, alignment, .. } in &held {
            assert!(
                offset + size <= bytes.end && offset.is_multiple_of(*alignment),
                "{name} is misplaced"
            );
            self.say(format!("segment {kind} holds {name}"));
        }
        if !held.is_empty() || extra > 0 && zeroed > 0 || !kind.ends_with('6') {
            self.say(format!("segment {kind}, with zeroed memory: {}", extra > 0 && zeroed > 0));
        }
    }

    /// How `section` refers to a symbol.
    fn symbol(&self, section: &Section, index: usize) -> String {
        let symbol = &self.file.sections[section.link].symbols[index];
        // nvlink lets variables that it has removed change the null symbol.
        if index == 0 { String::new() } else { format!("{}@{:#x}", symbol.name, symbol.value) }
    }

    fn section(&mut self, section: &Section) {
        let Section { name, kind, flags, entry_size, size, data, .. } = section;
        let (plain, name_of) =
            (section.plain_name(), |index: usize| &self.file.sections[index].name);
        let info = match plain {
            ".symtab" => String::new(),
            _ if plain.starts_with(".text.") => {
                format!("{} {}", section.info >> 24, self.symbol(section, section.info & 0xff_ffff))
            }
            _ => name_of(section.info).clone(),
        };
        // nvlink aligns the shared memory of some kernels for variables that only others have.
        let is_shared = plain.starts_with(".nv.shared.") || plain == ".nv_debug.shared";
        let (link, alignment) =
            (name_of(section.link), if is_shared { 0 } else { section.alignment });
        if plain != ".nv.prototype" {
            self.say(format!(
                "section {name} {kind:#x} {flags:#x} {link} {info} {alignment} {entry_size}"
            ));
        }
        match plain {
            // The note lists the tools that ran, and nvlink is not among ours.
            ".strtab" | ".shstrtab" | ".symtab_shndx" | ".note.nv.tkinfo" => {}
            ".symtab" => self.symbols(section),
            ".nv.callgraph" | ".nv.prototype" => self.calls(section),
            _ if plain.starts_with(".nv.info") || plain == ".nv.compat" => self.attributes(section),
            _ if section.is_relocations() => {
                for it in &section.relocations {
                    let symbol = self.symbol(section, it.symbol);
                    self.say(format!(
                        "relocation {name} {:#x} {:#x} {symbol} {:x?}",
                        it.offset, it.kind, it.addend
                    ));
                }
            }
            _ if name.starts_with(".nv.capmerc") => {
                let code = name_of(words(data)[0] as usize);
                self.facts.push((format!("bytes {name} of {code}"), data[4..].to_vec()));
            }
            _ => self.facts.push((format!("bytes {name} {size}"), data.clone())),
        }
    }

    fn symbols(&mut self, table: &Section) {
        // A section's symbol says nothing, and counts only where something refers to it.
        for it in table.symbols.iter().filter(|it| it.kind() != 3 && !it.name.is_empty()) {
            let (form, home) = (&table.name, &self.file.sections[it.section].name);
            self.say(format!(
                "symbol {form} {} {home} {:#x} {} {:#x} {:#x}",
                it.name, it.value, it.size, it.info, it.other
            ));
        }
    }

    fn calls(&mut self, section: &Section) {
        let table = &self.file.sections[section.link];
        let mut list = 0;
        for &[first, second] in words(&section.data).as_chunks().0 {
            if first == 0 {
                list = second.wrapping_neg();
            }
            let second = match list {
                _ if first == 0 => String::new(),
                1 | 4 => self.symbol(section, second as usize),
                _ => text(&self.file.sections[table.link].data, second),
            };
            let function = self.symbol(section, first as usize);
            // nvlink does not repeat in `.nv.prototype` what it has seen in the call graph.
            for list in if list == 2 { vec![0, 2] } else { vec![list] } {
                self.say(format!("entry {} {list} {function} {second}", table.name));
            }
        }
    }

    fn attributes(&mut self, section: &Section) {
        let (name, mut data) = (&section.name, &section.data[..]);
        let is_kernel = self.kernels.contains(section.plain_name().trim_start_matches(".nv.info."));
        while let &[format, attribute, low, high, ref rest @ ..] = data {
            let value = u16::from_le_bytes([low, high]);
            let (payload, rest) = rest.split_at(if format == 4 { value.into() } else { 0 });
            data = rest;
            let word = |(index, word): (usize, u32)| match (attribute, index) {
                (0x0f, _) | (0x0a | 0x11 | 0x12 | 0x23 | 0x2f, 0) => {
                    self.symbol(section, word as usize)
                }
                // A parameter names no symbol, but `nvlink -g` 12.9 renumbers the 0 that says so.
                (0x17, 0) => String::new(),
                _ => format!("{word:x}"),
            };
            let mut payload: Vec<_> = words(payload).into_iter().enumerate().map(word).collect();
            match attribute {
                // Externs and languages are sets.
                0x0f | 0x66 => payload.sort(),
                // nvlink 13.0 leaves out the empty set of GPUs that sm_90 code converts to.
                0x0b if name == ".nv.compat" && payload == ["0", "0"] => continue,
                // nvlink marks the function of an alias too, but only a kernel is launched.
                0x50 if value == 0x8000 && !is_kernel => continue,
                _ => {}
            }
            self.say(format!("entry {name} {attribute:#04x} {format} {value:#x} {payload:?}"));
        }
    }
}
