//! Program headers. No address is set: the driver places each section.

use std::ops::RangeInclusive;

use super::Section;
use crate::elf::{Role, section_type};

const LOAD: u32 = 1;
const HEADERS: u32 = 6;
const READ: u32 = 4;
const READ_EXECUTE: u32 = 5;
const READ_WRITE: u32 = 6;

pub(super) struct Segment {
    pub(super) kind: u32,
    pub(super) flags: u32,
    pub(super) offset: u64,
    pub(super) file_size: u64,
    pub(super) memory_size: u64,
}

impl Segment {
    pub(super) const SIZE: u64 = 56;
}

pub(super) fn of(
    sections: &[&Section<'_>],
    offsets: &[u64],
    own_offset: u64,
    has_mercury: bool,
) -> Vec<Segment> {
    let load = |roles: RangeInclusive<Role>, flags| {
        let is_member = |it: &Section<'_>| roles.contains(&it.role) && !it.is_mercury();
        let mut members = sections.iter().zip(offsets).filter(|(it, _)| is_member(it)).peekable();
        let start = *members.peek()?.1;
        let (mut file_size, mut memory_size) = (0, 0u64);
        for (section, offset) in members {
            file_size = offset - start + section.size_in_file();
            memory_size = match section_type::takes_no_room(section.kind) {
                true => memory_size.next_multiple_of(section.alignment) + section.size,
                false => file_size,
            };
        }
        Some(Segment { kind: LOAD, flags, offset: start, file_size, memory_size })
    };
    let data = load(Role::InitialisedGlobals..=Role::ZeroedGlobals, READ_WRITE);
    let loads = match has_mercury {
        true => {
            let only = |role, flags| load(role..=role, flags);
            vec![
                only(Role::Constants, READ),
                only(Role::Code, READ_EXECUTE),
                data,
                only(Role::Parameters, READ),
            ]
        }
        false => vec![load(Role::Constants..=Role::Code, READ_EXECUTE), data],
    };
    let mut segments: Vec<_> = loads.into_iter().flatten().collect();
    let size = Segment::SIZE * (2 + segments.len() as u64);
    let flags = if has_mercury { READ } else { READ_EXECUTE };
    let own =
        |kind| Segment { kind, flags, offset: own_offset, file_size: size, memory_size: size };
    segments.insert(if has_mercury { 0 } else { segments.len() }, own(LOAD));
    segments.insert(0, own(HEADERS));
    segments
}
