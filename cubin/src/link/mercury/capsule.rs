//! A capsule: a function's Mercury code, stored as its differences from the machine code.
//!
//! After a header comes a bit for each instruction, set if the machine code tells all about it.
//! Each of the others has a record. An instruction that takes an address as a number has none, so
//! it follows the machine code when that is relocated. A load of a constant has one.

use crate::Result;
use crate::elf::{Relocation, Role};
use crate::error::refuse;
use crate::link::fields::Field;
use crate::link::program::Program;
use crate::link::sections::Sections;
use crate::link::symbols::CONSTANTS_SIZE;
use crate::output::Patch;
use crate::resolve::Id;
use crate::{Kind, Space};

const FORMAT: [u8; 4] = [0x01, 0x00, 0x00, 0xc0];
/// A record of a load starts with this, and then says whether its register is uniform.
const LOAD: [u8; 2] = [0x02, 0x22];
/// How the record of a load ends if it reads the bank of variables at an offset that is still open.
const OPEN_OFFSET: [u8; 20] = [0x42, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
const OFFSET_IN_RECORD: u64 = 28;
/// `MOV` and `UMOV` with a number: the only instructions known to take a relocated one.
const MOVES: [u16; 2] = [0x802, 0x882];

/// What relocating the machine code of `function` changes in its `capsule`.
pub(super) fn patches(
    program: &Program<'_, '_>,
    sections: &Sections<'_>,
    function: Id,
    capsule: &[u8],
) -> Result<Vec<Patch>> {
    let (object, name) = (program.object(function), program.symbol(function).name);
    let parts = program.parts(function);
    let code = parts.code.map_or(&[][..], |it| program.section(function, it).data);
    let lists = parts.relocations.iter().map(|&it| program.section(function, it));
    let mut loads = Vec::new();
    for Relocation { offset, kind, symbol, addend } in lists.flat_map(|list| list.relocations()) {
        let id =
            object.listed(symbol).map(|it| program.names.id(program.origin(function).object, it));
        let is_applied = match id.map(|id| program.symbol(id).kind) {
            Some(kind) => matches!(kind, Kind::Variable(Space::Constant | Space::Shared)),
            None => object.table.get(symbol as usize).is_some_and(|it| it.name == CONSTANTS_SIZE),
        };
        let Some(field) = Field::of(kind).filter(|_| is_applied) else { continue };
        let opcode = code
            .get(offset as usize..)
            .and_then(|it| it.first_chunk())
            .map(|&it| u16::from_le_bytes(it) & 0xfff);
        match id.and_then(|id| sections.homes[id as usize]).zip(addend) {
            Some((home, addend))
                if field.is_operand() && sections.file[home.section].role == Role::Constants =>
            {
                loads.push((offset, home.offset.wrapping_add_signed(addend)));
            }
            _ if opcode.is_some_and(|it| MOVES.contains(&it)) => {}
            _ => refuse!("an instruction of `{name}` is not understood in its second form"),
        }
    }
    loads.sort_unstable();
    let Some(records) = open_loads(capsule).filter(|it| it.len() == loads.len()) else {
        refuse!("the second form of `{name}` is not understood");
    };
    let patch = |(record, (_, bits))| Patch {
        offset: record + OFFSET_IN_RECORD,
        mask: u32::MAX.into(),
        bits,
    };
    Ok(records.into_iter().zip(loads).map(patch).collect())
}

/// The offsets of the records of loads that wait for an offset, in the order of the machine code.
fn open_loads(capsule: &[u8]) -> Option<Vec<u64>> {
    let ([_, FORMAT, count, ..], _) = capsule.as_chunks::<4>() else { return None };
    let mut at = 12 + 4 * u32::from_le_bytes(*count).div_ceil(32) as usize;
    let mut loads = Vec::new();
    while at != capsule.len() {
        let size = match capsule.get(at)? {
            0x01 | 0x31 => 16,
            0x02 => 32,
            0x41 | 0x42 => 4,
            0x50..=0x52 | 0xd0..=0xd2 => 2,
            _ => return None,
        };
        let record = capsule.get(at..at + size)?;
        if record.starts_with(&LOAD) && record.ends_with(&OPEN_OFFSET) {
            loads.push(at as u64);
        }
        at += size;
    }
    Some(loads)
}
