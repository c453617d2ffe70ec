//! DWARF's line number programs, in versions 2 and 3 with NVIDIA's extensions.

use std::ops::Range;

use super::Stamp;
use crate::Result;
use crate::error::{damaged, refuse};

/// Where a table says how long the rest of its header is.
const HEADER_LENGTH: Range<usize> = 6..10;

const EXTENDED: u8 = 0;
const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const CONST_ADD_PC: u8 = 8;
const FIXED_ADVANCE_PC: u8 = 9;

const END_SEQUENCE: u8 = 1;
const SET_ADDRESS: u8 = 2;
/// NVIDIA's: the row that a function is inlined at, its name, and whether a row is a statement.
/// They count rows, and hold no line.
const INLINING: Range<u8> = 0x90..0x93;

/// A rewritten line table.
pub(super) struct Table {
    pub(super) bytes: Vec<u8>,
    /// The old ranges that may have relocations, in order, each with its new start.
    kept: Vec<(Range<usize>, usize)>,
}

/// The instructions of one function that come from one line.
pub(crate) struct Row {
    /// Where the table has the function's address, which a relocation fills.
    pub(crate) address_field: u64,
    /// It ends where the next row starts.
    pub(crate) code: Range<usize>,
    pub(crate) line: i64,
}

/// One instruction of a line number program.
enum Step {
    Row {
        lines: i64,
        bytes: usize,
    },
    Lines(i64),
    Bytes(usize),
    File(usize),
    /// The position of the address.
    Address(usize),
    End,
    Other,
}

struct Header {
    line_base: i8,
    line_range: u8,
    /// The number of operands of each standard opcode from 1. Later opcodes are special.
    operands: Vec<u8>,
    paths: Vec<String>,
    /// Where the table has the time and size of each path's file.
    stamps: Vec<Range<usize>>,
    /// The bytes that follow the paths.
    rest: usize,
}

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        let taken = self.bytes.get(self.at..).and_then(|rest| rest.get(..count));
        self.at = self.at.saturating_add(count);
        taken.ok_or_else(|| damaged("its line table is cut short"))
    }

    fn number(&mut self, bytes: usize) -> Result<usize> {
        Ok(self.take(bytes)?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    /// A LEB128 number, and how many bits it has.
    fn leb(&mut self) -> Result<(u64, u32)> {
        let mut value = 0;
        for shift in (0..63).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((value, shift + 7));
            }
        }
        Err(damaged("a number in its line table is too long"))
    }

    fn unsigned(&mut self) -> Result<usize> {
        Ok(usize::try_from(self.leb()?.0).unwrap_or(usize::MAX))
    }

    fn signed(&mut self) -> Result<i64> {
        let (value, bits) = self.leb()?;
        Ok(value.cast_signed() << (64 - bits) >> (64 - bits))
    }

    /// `None` for the empty one that ends a list.
    fn string(&mut self) -> Result<Option<&'a str>> {
        let length = memchr::memchr(0, &self.bytes[self.at..]).unwrap_or(self.bytes.len());
        let Ok(text) = str::from_utf8(&self.take(length + 1)?[..length]) else {
            refuse!("a path in the line table is not UTF-8");
        };
        Ok(Some(text).filter(|it| !it.is_empty()))
    }
}

/// Appends a signed LEB128 number, which is also a valid unsigned one if it is not negative.
fn write_leb(out: &mut Vec<u8>, mut value: i64) {
    while !(-0x40..0x40).contains(&value) {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8 & 0x7f);
}

impl Header {
    /// Leaves the cursor at the first instruction.
    fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        let (length, version) = (cursor.number(4)?, cursor.number(2)?);
        if length != cursor.bytes.len() - 4 || !(2..=3).contains(&version) {
            refuse!("the line table is not a single one of version 2 or 3");
        }
        let length = cursor.number(4)?;
        let start = cursor.at;
        let mut header = Cursor { bytes: cursor.take(length)?, at: 0 };
        let [_instruction_size, _is_statement] = [header.byte()?, header.byte()?];
        let (line_base, line_range) = (header.byte()?.cast_signed(), header.byte()?);
        let opcode_base = header.byte()?;
        if line_range == 0 || opcode_base <= FIXED_ADVANCE_PC {
            return Err(damaged("its line table has an impossible header"));
        }
        let operands = header.take(usize::from(opcode_base) - 1)?.to_vec();
        let mut folders = Vec::new();
        while let Some(folder) = header.string()? {
            folders.push(folder);
        }
        let (mut paths, mut stamps, mut size) = (Vec::new(), Vec::new(), 0);
        while let Some(name) = header.string()? {
            let (folder, stamp) = (header.unsigned()?, start + header.at);
            let [_time, _size] = [header.leb()?, header.leb()?];
            stamps.push(stamp..start + header.at);
            let path = match folder.checked_sub(1).map(|index| folders.get(index)) {
                None => name.to_owned(),
                Some(Some(folder)) => format!("{folder}/{name}"),
                Some(None) => return Err(damaged("its line table names a folder that it lacks")),
            };
            size += path.len();
            if size > length * 1024 {
                refuse!("the paths in the line table are too long");
            }
            paths.push(path);
        }
        Ok(Self { line_base, line_range, operands, paths, stamps, rest: length - header.at })
    }

    fn step(&self, cursor: &mut Cursor<'_>) -> Result<Step> {
        let (opcode, range) = (cursor.byte()?, usize::from(self.line_range));
        let special = |opcode: u8| usize::from(opcode).checked_sub(self.operands.len() + 1);
        Ok(match (opcode, special(opcode)) {
            (_, Some(special)) => Step::Row {
                lines: i64::from(self.line_base) + (special % range) as i64,
                bytes: special / range,
            },
            (COPY, _) => Step::Row { lines: 0, bytes: 0 },
            (ADVANCE_LINE, _) => Step::Lines(cursor.signed()?),
            (ADVANCE_PC, _) => Step::Bytes(cursor.unsigned()?),
            (CONST_ADD_PC, _) => Step::Bytes(special(u8::MAX).unwrap_or(0) / range),
            (FIXED_ADVANCE_PC, _) => Step::Bytes(cursor.number(2)?),
            (SET_FILE, _) => Step::File(cursor.unsigned()?),
            (EXTENDED, _) => {
                let (length, start) = (cursor.unsigned()?, cursor.at);
                match cursor.take(length)?.first().copied().unwrap_or(0) {
                    END_SEQUENCE => Step::End,
                    SET_ADDRESS => Step::Address(start + 1),
                    opcode if INLINING.contains(&opcode) => Step::Other,
                    opcode => refuse!("the line table's opcode {opcode:#x} is not understood"),
                }
            }
            _ => {
                for _ in 0..self.operands[usize::from(opcode) - 1] {
                    cursor.leb()?;
                }
                Step::Other
            }
        })
    }
}

pub(crate) fn rows(table: &[u8]) -> Result<Vec<Row>> {
    let mut cursor = Cursor { bytes: table, at: 0 };
    let header = Header::read(&mut cursor)?;
    let (mut rows, mut open) = (Vec::new(), None::<Row>);
    let (mut address_field, mut address, mut line) = (0, 0_usize, 1_i64);
    while cursor.at < table.len() {
        let next = match header.step(&mut cursor)? {
            Step::Row { lines, bytes } => {
                (line, address) = (line.saturating_add(lines), address.saturating_add(bytes));
                Some(Row { address_field, code: address..address, line })
            }
            Step::End => {
                line = 1;
                None
            }
            step => {
                match step {
                    Step::Lines(lines) => line = line.saturating_add(lines),
                    Step::Bytes(bytes) => address = address.saturating_add(bytes),
                    Step::Address(at) => (address_field, address) = (at as u64, 0),
                    _ => {}
                }
                continue;
            }
        };
        let ended = std::mem::replace(&mut open, next);
        rows.extend(ended.map(|it| Row { code: it.code.start..address, ..it }));
    }
    Ok(rows)
}

/// The position and value of the word with which NVIDIA ends a table's header, if it has one: the
/// offset in `.debug_str` from which the names of inlined functions count.
pub(crate) fn name_offset_field(table: &[u8]) -> Option<(u64, u64)> {
    let mut cursor = Cursor { bytes: table, at: 0 };
    Header::read(&mut cursor).ok().filter(|header| header.rest == 4)?;
    cursor.at -= 4;
    Some((cursor.at as u64, cursor.number(4).ok()? as u64))
}

impl Table {
    pub(super) fn rewrite(
        old: &[u8],
        real_line: impl Fn(&str, u32) -> u32,
        stamp: impl Fn(&str) -> Stamp,
    ) -> Result<Self> {
        let mut cursor = Cursor { bytes: old, at: 0 };
        let header = Header::read(&mut cursor)?;
        let mut out = Vec::with_capacity(2 * old.len());
        let mut copied = 0;
        for (path, field) in header.paths.iter().zip(&header.stamps) {
            out.extend_from_slice(&old[copied..field.start]);
            let Stamp { modified, size } = stamp(path);
            [modified, size]
                .into_iter()
                .for_each(|it| write_leb(&mut out, it.min(1 << 56).cast_signed()));
            copied = field.end;
        }
        let mut kept = vec![(copied..cursor.at, out.len())];
        out.extend_from_slice(&old[copied..cursor.at]);
        let header_length = (out.len() - HEADER_LENGTH.end) as u32;
        out[HEADER_LENGTH].copy_from_slice(&header_length.to_le_bytes());
        let (mut file, mut old_line, mut new_line) = (1, 1i64, 1i64);
        while cursor.at < old.len() {
            let start = cursor.at;
            // What a row adds to the address, if the instruction makes one.
            let mut row = None;
            match header.step(&mut cursor)? {
                Step::Row { lines, bytes } => {
                    old_line = old_line.saturating_add(lines);
                    row = Some(bytes);
                }
                Step::Lines(lines) => {
                    old_line = old_line.saturating_add(lines);
                    continue;
                }
                Step::File(number) => file = number,
                Step::End => (file, old_line, new_line) = (1, 1, 1),
                Step::Address(_) => kept.push((start..cursor.at, out.len())),
                Step::Bytes(_) | Step::Other => {}
            }
            let Some(advance) = row else {
                out.extend_from_slice(&old[start..cursor.at]);
                continue;
            };
            let path = file.checked_sub(1).and_then(|index| header.paths.get(index));
            let line = match (u32::try_from(old_line), path) {
                (Ok(0), _) => 0,
                (Ok(line), Some(path)) => i64::from(real_line(path, line)),
                _ => refuse!("the line table names a file or line that does not exist"),
            };
            for (opcode, amount) in [(ADVANCE_LINE, line - new_line), (ADVANCE_PC, advance as i64)]
            {
                if amount != 0 {
                    out.push(opcode);
                    write_leb(&mut out, amount);
                }
            }
            out.push(COPY);
            new_line = line;
        }
        let Ok(length) = u32::try_from(out.len() - 4) else {
            refuse!("the line table is too long")
        };
        out[..4].copy_from_slice(&length.to_le_bytes());
        Ok(Self { bytes: out, kept })
    }

    /// Where the field that a relocation fills is now.
    pub(super) fn moved(&self, offset: u64) -> Result<u64> {
        let index = self.kept.partition_point(|(old, _)| old.end as u64 <= offset);
        match self.kept.get(index) {
            Some((old, new)) if old.start as u64 <= offset => {
                Ok(*new as u64 + offset - old.start as u64)
            }
            _ => refuse!("a relocation in the line table is not understood"),
        }
    }
}
