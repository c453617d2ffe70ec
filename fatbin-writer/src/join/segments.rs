//! Program headers, which follow from where the sections lie.

use object::read::elf::FileHeader as _;
use object::write::elf::{ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, elf};

use super::kinds::Place;
use super::{Result, malformed, refuse};

const READ: elf::ProgramFlags = elf::PF_R;
const EXECUTE: elf::ProgramFlags = elf::ProgramFlags(elf::PF_R.0 | elf::PF_X.0);
const WRITE: elf::ProgramFlags = elf::ProgramFlags(elf::PF_R.0 | elf::PF_W.0);

/// How sections are ordered and grouped into segments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// Before sm_90: constants, parameters and code share a segment.
    Shared,
    /// From sm_90: each has its own, and parameters come last.
    Apart,
}

/// Where a section lies.
pub(super) struct Extent {
    place: Place,
    offset: u64,
    size: u64,
    alignment: u64,
}

impl Extent {
    pub(super) fn of(header: &SectionHeader, place: Place) -> Extent {
        let alignment = header.sh_addralign.max(1);
        Extent { place, offset: header.sh_offset, size: header.sh_size, alignment }
    }
}

impl Layout {
    /// The layout that explains this cubin's program headers to the byte.
    pub(super) fn recognise(
        header: &elf::FileHeader64<LE>,
        file: &[u8],
        sections: &[Extent],
    ) -> Result<Layout> {
        let actual = header.program_headers(LE, file).map_err(malformed)?;
        let facts = |it: &ProgramHeader| {
            let numbers =
                [it.p_offset, it.p_vaddr, it.p_paddr, it.p_filesz, it.p_memsz, it.p_align];
            (it.p_type, it.p_flags, numbers)
        };
        let explains = |layout: &Layout| {
            let actual = actual.iter().map(|raw| facts(&ProgramHeader::from_raw(LE, raw)));
            layout.segments(sections, header.e_phoff(LE)).iter().map(facts).eq(actual)
        };
        match [Layout::Shared, Layout::Apart].into_iter().find(explains) {
            Some(layout) => Ok(layout),
            None => refuse!("the program headers are not understood"),
        }
    }

    /// Sections stand in the order of these keys.
    pub(super) fn order(self, place: Place) -> (Place, Place) {
        match (self, place) {
            (Layout::Shared, Place::Parameters) => (Place::Constants, place),
            _ => (place, place),
        }
    }

    /// The program headers, given that they will themselves lie at `offset`.
    pub(super) fn segments(self, sections: &[Extent], offset: u64) -> Vec<ProgramHeader> {
        use Place::{Code, Constants, Initialised, Parameters, Zeroed};
        let groups: &[(&[Place], _)] = match self {
            Layout::Shared => {
                &[(&[Constants, Parameters, Code], EXECUTE), (&[Initialised, Zeroed], WRITE)]
            }
            Layout::Apart => &[
                (&[Constants], READ),
                (&[Code], EXECUTE),
                (&[Initialised, Zeroed], WRITE),
                (&[Parameters], READ),
            ],
        };
        let loads = groups.iter().filter_map(|&(places, flags)| load(sections, places, flags));
        let mut segments: Vec<_> = loads.collect();
        let size = ((segments.len() + 2) * size_of::<elf::ProgramHeader64<LE>>()) as u64;
        let (flags, position) = match self {
            Layout::Shared => (EXECUTE, segments.len()),
            Layout::Apart => (READ, 0),
        };
        let table = segment(flags, offset, size, size);
        segments.insert(position, table.clone());
        segments.insert(0, ProgramHeader { p_type: elf::PT_PHDR, ..table });
        segments
    }
}

fn load(sections: &[Extent], places: &[Place], flags: elf::ProgramFlags) -> Option<ProgramHeader> {
    let members = || sections.iter().filter(|section| places.contains(&section.place));
    let start = members().next()?.offset;
    let (mut file_end, mut zeroed) = (start, 0u64);
    for section in members() {
        if section.place == Place::Zeroed {
            file_end = section.offset;
            zeroed =
                zeroed.checked_next_multiple_of(section.alignment)?.checked_add(section.size)?;
        } else {
            file_end = section.offset.checked_add(section.size)?;
        }
    }
    let in_file = file_end.checked_sub(start)?;
    Some(segment(flags, start, in_file, in_file.checked_add(zeroed)?))
}

fn segment(
    p_flags: elf::ProgramFlags,
    p_offset: u64,
    p_filesz: u64,
    p_memsz: u64,
) -> ProgramHeader {
    let p_type = elf::PT_LOAD;
    ProgramHeader {
        p_type,
        p_flags,
        p_offset,
        p_vaddr: 0,
        p_paddr: 0,
        p_filesz,
        p_memsz,
        p_align: 8,
    }
}
