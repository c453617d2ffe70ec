//! Mercury: the second form that code has from sm_100, from which the driver can make code for
//! related GPUs.
//!
//! It is a cubin within the cubin. Most sections have a twin, and its symbol table has the same
//! indices as the other, so the decisions made for the machine code hold for it too.

mod capsule;

use rustc_hash::FxHashMap;

use super::program::Program;
use super::sections::{Copy, Place, Sections};
use super::symbols::Symbols;
use crate::Result;
use crate::elf::{Home, MERCURY_FLAG, RawSymbol, Role, reserved_shared, section_type, symbol_type};
use crate::error::refuse;
use crate::output::{File, Link, Section, SectionId, Symbol};
use crate::resolve::Id;

/// The system keeps the start of its shared memory for itself.
const RESERVED_START: u64 = 0x40;

pub(super) struct Mercury<'a> {
    symbols: SectionId,
    /// By object.
    tables: Vec<Vec<RawSymbol<'a>>>,
    /// The twin of each of the output's sections that has one.
    twins: FxHashMap<SectionId, SectionId>,
    /// Each live function's capsule, and its input's attributes.
    functions: FxHashMap<Id, (SectionId, &'a [u8])>,
}

impl<'a> Mercury<'a> {
    /// Call this once the machine code's sections are laid out.
    pub(super) fn add(program: &Program<'_, 'a>, sections: &mut Sections<'a>) -> Result<Self> {
        if !program.options.keep_machine_code && !program.functions.is_empty() {
            refuse!("from sm_100 on, nvlink generates the machine code anew");
        }
        let has_dwarf =
            |it: &crate::Object<'_>| it.elf.sections.iter().any(|it| it.name == b".debug_info");
        if program.objects().iter().any(has_dwarf) {
            refuse!("from sm_100 on, nvlink changes the code of all inputs if one has DWARF");
        }
        let name = [b".nv.merc.symtab", &b""[..]];
        let table = Section::new(name, Role::Symbols, section_type::MERCURY_SYMBOLS, 8);
        let link = sections.file[File::SYMBOLS].link;
        let mut mercury = Self {
            symbols: sections.file.add(Section { flags: MERCURY_FLAG, link, ..table }),
            tables: Vec::new(),
            twins: FxHashMap::default(),
            functions: FxHashMap::default(),
        };
        let mut twins = FxHashMap::default();
        for (index, object) in program.objects().iter().enumerate() {
            mercury.tables.push(object.elf.symbols(true)?);
            for (section, twin) in pairs(program, index, &mercury.tables[index])? {
                if twins.insert((index, section), twin).is_none() {
                    mercury.add_twin(program, sections, (index, section), twin)?;
                }
            }
            mercury.find_attributes(program, index);
        }
        if program
            .functions
            .iter()
            .any(|id| mercury.functions.get(id).is_none_or(|it| it.1.is_empty()))
        {
            refuse!("a function has no second form");
        }
        mercury.add_data(program, sections, &twins);
        Ok(mercury)
    }

    fn add_twin(
        &mut self,
        program: &Program<'_, 'a>,
        sections: &mut Sections<'a>,
        (object, section): (usize, u32),
        twin: u32,
    ) -> Result<()> {
        let inputs = &program.objects()[object].elf.sections;
        let (input, twin_input) = (&inputs[section as usize], &inputs[twin as usize]);
        let place = sections.place(object, section);
        let (output, twin_output) = match (input.role, place) {
            (Role::Code, Some(Place { section: code, .. })) => {
                let function = program.objects()[object].function_in(section);
                let Some(id) = function.map(|it| program.names.id(object, it)) else {
                    return Ok(());
                };
                let mut capsule = Section { twin: Some(code), ..sections.like(twin_input) };
                capsule.link = Link::Section(self.symbols);
                capsule.append(twin_input.data, 1);
                let patches = capsule::patches(program, sections, id, twin_input.data)?;
                patches.into_iter().for_each(|patch| capsule.patch(patch));
                let place = Place { section: sections.file.add(capsule), offset: 0 };
                sections.copies.push(Copy { object, section: twin, range: 0..u64::MAX, place });
                self.functions.insert(id, (place.section, &[]));
                (code, place.section)
            }
            (Role::Constants | Role::InitialisedGlobals, _) if input.data == twin_input.data => {
                let (data, twin) = (sections.merged(input).0, sections.merged(twin_input).0);
                let Section { size, alignment, .. } = sections.file[data];
                let twin_data = &mut sections.file[twin];
                (twin_data.twin, twin_data.size, twin_data.alignment) =
                    (Some(data), size, alignment);
                (data, twin)
            }
            (Role::Debug, _) => (sections.merged(input).0, sections.merged(twin_input).0),
            (Role::ReservedShared, _) => {
                self.add_reserved(program, sections, (object, section), twin)?
            }
            (Role::CallGraph | Role::Prototypes | Role::Literals, _) | (Role::Code, None) => {
                return Ok(());
            }
            _ => refuse!("the section {} is not understood", twin_input.name.escape_ascii()),
        };
        self.twins.insert(output, twin_output);
        Ok(())
    }

    /// `tcgen05` has one weak variable in the system's shared memory.
    fn add_reserved(
        &self,
        program: &Program<'_, 'a>,
        sections: &mut Sections<'a>,
        (object, section): (usize, u32),
        twin: u32,
    ) -> Result<(SectionId, SectionId)> {
        let input = &program.objects()[object];
        let mut variables = (input.table.iter())
            .filter(|it| it.home == Home::Section(section) && it.kind != symbol_type::SECTION);
        let name = variables.next().filter(|_| variables.next().is_none()).map(|it| it.name);
        if name != Some(b"__nv_reservedSMEM_tcgen05_partition") {
            refuse!("the variables in the system's shared memory are not understood");
        }
        Ok([(section, RESERVED_START), (twin, 0)]
            .map(|(index, offset)| {
                let input = &input.elf.sections[index as usize];
                let (output, _) = sections.merged(input);
                sections.file[output].size = offset + input.size;
                sections.set_place(object, index, Place { section: output, offset });
                output
            })
            .into())
    }

    fn find_attributes(&mut self, program: &Program<'_, 'a>, object: usize) {
        let input = &program.objects()[object];
        for section in
            input.elf.sections.iter().filter(|it| it.role == Role::FunctionInfo && it.is_mercury())
        {
            let capsule = input.elf.sections.get(section.info as usize);
            let id =
                capsule.and_then(|it| program.names.winning_id(object, input.listed(it.info)?));
            if let Some(function) = id.and_then(|id| self.functions.get_mut(&id)) {
                function.1 = section.data;
            }
        }
    }

    /// The relocations of Mercury's data go where those of the same bytes go.
    fn add_data(
        &self,
        program: &Program<'_, 'a>,
        sections: &mut Sections<'a>,
        twins: &FxHashMap<(usize, u32), u32>,
    ) {
        let is_data = |copy: &&Copy| {
            let role = program.objects()[copy.object].elf.sections[copy.section as usize].role;
            matches!(role, Role::Constants | Role::InitialisedGlobals)
        };
        let twin_of = |&Copy { object, section, ref range, place }: &Copy| {
            let place = Place { section: *self.twins.get(&place.section)?, ..place };
            Some(Copy {
                object,
                section: *twins.get(&(object, section))?,
                range: range.clone(),
                place,
            })
        };
        let copies: Vec<_> = sections.copies.iter().filter(is_data).filter_map(twin_of).collect();
        sections.copies.extend(copies);
        for (object, section, range) in sections.unused.clone() {
            sections
                .unused
                .extend(twins.get(&(object, section)).map(|&twin| (object, twin, range)));
        }
        sections.unused.sort_by_key(|(object, section, range)| (*object, *section, range.start));
    }

    pub(super) fn table(&self, object: usize) -> &[RawSymbol<'a>] {
        &self.tables[object]
    }

    pub(super) fn function(&self, id: Id) -> (SectionId, &'a [u8]) {
        self.functions[&id]
    }

    /// Makes a section that names symbols one of Mercury's.
    pub(super) fn adopt<'s>(&self, section: Section<'s>, kind: u32) -> Section<'s> {
        Section {
            kind,
            flags: section.flags | MERCURY_FLAG,
            link: Link::Section(self.symbols),
            ..section
        }
    }

    /// Adds the call graph and the symbol table.
    pub(super) fn finish(
        mut self,
        program: &Program<'_, 'a>,
        symbols: &mut Symbols<'a>,
        sections: &mut Sections<'a>,
    ) {
        // With CUDA 13.0 both forms share one call graph.
        let mut inputs = program.objects().iter().flat_map(|object| &object.elf.sections);
        let has_own_calls = inputs.any(|it| it.role == Role::CallGraph && it.is_mercury());
        for id in sections.file.ids().filter(|_| has_own_calls) {
            let section = &sections.file[id];
            let kind = match section.role {
                Role::CallGraph => section_type::MERCURY_CALL_GRAPH,
                Role::Prototypes => section_type::MERCURY_PROTOTYPES,
                _ => continue,
            };
            let twin =
                Section::new([b".nv.merc", section.name[0]], section.role, kind, section.alignment);
            let twin = Section { size: section.size, pieces: section.pieces.clone(), ..twin };
            self.twins.insert(id, sections.file.add(self.adopt(twin, kind)));
        }
        for (&id, &(capsule, _)) in &self.functions {
            sections.file[capsule].info = Link::Number(symbols.of(id));
        }

        let mut table = Vec::new();
        for index in 0..symbols.table.symbols.len() {
            let mut symbol = symbols.table.symbols[index];
            let role = symbol.section.map(|it| sections.file[it].role);
            symbol.section = symbol.section.map(|it| *self.twins.get(&it).unwrap_or(&it));
            match (symbols.origins[index], role) {
                (None, Some(Role::Parameters)) => break,
                (None, Some(Role::Constants)) => {
                    symbol.name = symbols.add_string(&[b".nv.constant.user"])
                }
                (None, _) => {}
                (Some((object, entry)), _) => {
                    let raw = &self.tables[object][entry as usize];
                    let kind = if raw.kind == symbol_type::OBJECT { symbol.kind } else { raw.kind };
                    let value = match role {
                        None | Some(Role::ReservedShared) => 0,
                        // Mercury does not count what the system takes.
                        Some(Role::KernelShared | Role::ModuleShared)
                            if raw.home != Home::Undefined =>
                        {
                            symbol.value.saturating_sub(reserved_shared(program.options.sm))
                        }
                        _ => symbol.value,
                    };
                    symbol = Symbol { kind, other: raw.other, size: raw.size, value, ..symbol };
                }
            }
            table.push(symbol);
        }
        symbols.table.twins = Some((self.symbols, table));
    }
}

/// Each section of an object that has a twin, with it. The symbols' homes tell.
fn pairs(
    program: &Program<'_, '_>,
    object: usize,
    twins: &[RawSymbol<'_>],
) -> Result<Vec<(u32, u32)>> {
    let input = &program.objects()[object];
    let mut pairs = Vec::new();
    for (index, raw) in input.table.iter().enumerate() {
        let section = |index: u32| &input.elf.sections[index as usize];
        match (raw.home, twins.get(index).filter(|it| it.name == raw.name).map(|it| it.home)) {
            (Home::Section(own), Some(Home::Section(twin)))
                if section(twin).is_mercury()
                    && !section(own).is_mercury()
                    && section(own).role == section(twin).role =>
            {
                pairs.push((own, twin));
            }
            (Home::Section(own), None)
                if section(own).role == Role::Parameters && raw.name.is_empty() => {}
            (home, twin) if twin == Some(home) => {}
            _ => refuse!("the two forms of the code have different symbols"),
        }
    }
    Ok(pairs)
}
