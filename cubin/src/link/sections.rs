//! The output's sections, and where each section of the inputs goes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::program::Program;
use crate::elf::{self, Role, section_type};
use crate::output::{File, Link, Section, SectionId};
use crate::resolve::Id;

/// Says that `sh_info` holds a section's index.
pub(super) const INFO_LINK: u64 = 0x40;

/// A position in the output.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) section: SectionId,
    pub(super) offset: u64,
}

/// Bytes of an input's section that are copied to the output.
pub(super) struct Copy {
    pub(super) object: usize,
    pub(super) section: u32,
    pub(super) range: Range<u64>,
    pub(super) place: Place,
}

pub(super) struct Sections<'a> {
    pub(super) file: File<'a>,
    /// Those of one input section are in ascending order, and overlap only if they are whole.
    pub(super) copies: Vec<Copy>,
    /// The bytes of variables that gave way or are dropped, by object and section, in order.
    pub(super) unused: Vec<(usize, u32, Range<u64>)>,
    /// By object, where its sections start in `places`.
    starts: Vec<usize>,
    /// Where each input section starts, unless it is left out or cut up.
    places: Vec<Option<Place>>,
    /// By id, where a function or a global or constant variable lies.
    pub(super) homes: Vec<Option<Place>>,
    /// By id, the offset of a texture's or surface's handle in bank 0.
    pub(super) handles: FxHashMap<Id, u64>,
    /// The bytes in the bank of constant variables, if there is one.
    pub(super) constants_size: Option<u64>,
    /// The sections that all objects contribute to.
    merged: FxHashMap<&'a [u8], SectionId>,
    is_relocatable: bool,
}

impl<'a> Sections<'a> {
    pub(super) fn new(program: &Program<'_, 'a>) -> Self {
        let mut count = 0;
        let start = |object: &crate::Object<'_>| {
            count += object.elf.sections.len();
            count - object.elf.sections.len()
        };
        Self {
            starts: program.objects().iter().map(start).collect(),
            file: File::new(),
            copies: Vec::new(),
            unused: Vec::new(),
            places: vec![None; count],
            homes: vec![None; program.names.len()],
            handles: FxHashMap::default(),
            constants_size: None,
            merged: FxHashMap::default(),
            is_relocatable: program.options.relocatable,
        }
    }

    pub(super) fn place(&self, object: usize, section: u32) -> Option<Place> {
        self.places[self.starts[object] + section as usize]
    }

    pub(super) fn set_place(&mut self, object: usize, section: u32, place: Place) {
        self.places[self.starts[object] + section as usize] = Some(place);
    }

    pub(super) fn is_unused(&self, object: usize, section: u32, offset: u64) -> bool {
        let after =
            self.unused.partition_point(|it| (it.0, it.1, it.2.start) <= (object, section, offset));
        self.unused[..after]
            .last()
            .is_some_and(|it| (it.0, it.1) == (object, section) && it.2.contains(&offset))
    }

    /// The section of a live function's code.
    pub(super) fn code(&self, function: Id) -> Link {
        self.homes[function as usize].map_or(Link::Number(0), |it| Link::Section(it.section))
    }

    /// The type that the output gives to a section of the inputs' type `kind`.
    fn kind_for(&self, &elf::Section { role, kind, .. }: &elf::Section<'_>) -> u32 {
        match role {
            _ if self.is_relocatable || role < Role::Constants => kind,
            _ if section_type::takes_no_room(kind) => section_type::NOBITS,
            _ => section_type::PROGBITS,
        }
    }

    /// An empty section with the name, type and flags of an input's.
    pub(super) fn like(&self, input: &elf::Section<'a>) -> Section<'a> {
        let kind = if input.is_mercury() { input.kind } else { self.kind_for(input) };
        let section = Section::new([input.name, b""], input.role, kind, input.alignment);
        Section { flags: input.flags, ..section }
    }

    /// The section that those of the name of `input` are merged into, and whether it is new.
    pub(super) fn merged(&mut self, input: &elf::Section<'a>) -> (SectionId, bool) {
        if let Some(&id) = self.merged.get(input.name) {
            return (id, false);
        }
        let id = self.file.add(self.like(input));
        self.merged.insert(input.name, id);
        (id, true)
    }

    /// Puts a whole section of an input at the end of `output`.
    pub(super) fn append(
        &mut self,
        (object, section): (usize, u32),
        input: &elf::Section<'a>,
        output: SectionId,
    ) -> Place {
        let offset = self.file[output].reserve(input.size, input.alignment);
        let place = Place { section: output, offset };
        self.copy((object, section), input, 0..input.size, place);
        self.set_place(object, section, place);
        place
    }

    /// Copies to room that has been reserved.
    pub(super) fn copy(
        &mut self,
        (object, section): (usize, u32),
        input: &elf::Section<'a>,
        range: Range<u64>,
        place: Place,
    ) {
        if let Some(bytes) = input.data.get(range.start as usize..range.end as usize) {
            self.file[place.section].add_piece(place.offset, bytes.into());
            self.copies.push(Copy { object, section, range, place });
        }
    }

    pub(super) fn add_code(&mut self, program: &Program<'_, 'a>) {
        for &id in &program.functions {
            let (object, parts) = (program.origin(id).object, program.parts(id));
            for part in [parts.code, parts.parameters].into_iter().flatten() {
                let input = program.section(id, part);
                let output = self.file.add(Section { info: self.code(id), ..self.like(input) });
                let place = self.append((object, part), input, output);
                self.homes[id as usize].get_or_insert(place);
            }
        }
    }
}
