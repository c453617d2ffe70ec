//! Reads and writes the bytes of a section, some of which are addresses that only ptxas knows.

use ptx_parser::Span;
use ptx_parser::ast::{Data, Name, Reference, Section, SectionEntry, Symbol, Type};

use super::Fault;

const TRUNCATED: Fault = "a debug section ends in the middle of an entry";
const NOT_A_NUMBER: Fault = "a debug section has an address where a number belongs";

/// One value of a section. Values keep the width that they were written with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cell {
    Number(Type, i64),
    Reference(Type, Reference),
    Difference(Type, Name, Name),
    Label(Name),
}

impl Cell {
    fn size(self) -> u64 {
        match self {
            Self::Number(ty, _) | Self::Reference(ty, _) | Self::Difference(ty, ..) => ty.bytes(),
            Self::Label(_) => 0,
        }
    }
}

pub(super) fn flatten<'d>(section: impl Iterator<Item = &'d Data>) -> Vec<Cell> {
    let mut cells = Vec::new();
    for data in section {
        match *data {
            Data::Bytes(ref bytes) => {
                cells.extend(bytes.iter().map(|&byte| Cell::Number(Type::B8, byte.into())))
            }
            Data::Integer(ty, value) => cells.push(Cell::Number(ty, value)),
            Data::Reference(ty, reference) => cells.push(Cell::Reference(ty, reference)),
            Data::Difference(ty, end, start) => cells.push(Cell::Difference(ty, end, start)),
            Data::Label(name) => cells.push(Cell::Label(name)),
            _ => {}
        }
    }
    cells
}

/// The little-endian number that up to eight bytes of cells spell.
pub(super) fn number(cells: &[Cell]) -> Result<u64, Fault> {
    cells.iter().rev().try_fold(0_u64, |high, &cell| match cell {
        Cell::Number(ty, value) if ty.bits() < 64 => {
            Ok(high << ty.bits() | value.cast_unsigned() & ((1 << ty.bits()) - 1))
        }
        Cell::Number(_, value) => Ok(value.cast_unsigned()),
        Cell::Label(_) => Ok(high),
        _ => Err(NOT_A_NUMBER),
    })
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'c> {
    rest: &'c [Cell],
    pub(super) offset: u64,
}

impl<'c> Reader<'c> {
    pub(super) fn new(cells: &'c [Cell]) -> Self {
        Self { rest: cells, offset: 0 }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.rest.iter().all(|cell| cell.size() == 0)
    }

    pub(super) fn take(&mut self, bytes: u64) -> Result<&'c [Cell], Fault> {
        let (mut count, mut taken) = (0, 0);
        while taken < bytes {
            taken += self.rest.get(count).ok_or(TRUNCATED)?.size();
            count += 1;
        }
        if taken != bytes {
            return Err("a value in a debug section spans two fields");
        }
        let cells;
        (cells, self.rest) = self.rest.split_at(count);
        self.offset += bytes;
        Ok(cells)
    }

    /// The labels that stand before the next byte.
    pub(super) fn labels(&mut self) -> &'c [Cell] {
        let labels;
        (labels, self.rest) =
            self.rest.split_at(self.rest.iter().take_while(|cell| cell.size() == 0).count());
        labels
    }

    pub(super) fn number(&mut self, bytes: u64) -> Result<u64, Fault> {
        number(self.take(bytes)?)
    }

    /// A LEB128 number.
    pub(super) fn varint(&mut self) -> Result<u64, Fault> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.number(1)?;
            value |= (byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err("a number in a debug section is longer than 64 bits")
    }

    /// The cells that were read since `earlier`, a copy of this reader.
    pub(super) fn since(&self, earlier: Self) -> &'c [Cell] {
        &earlier.rest[..earlier.rest.len() - self.rest.len()]
    }
}

#[derive(Default)]
pub(super) struct Writer {
    pub(super) cells: Vec<Cell>,
    pub(super) offset: u64,
}

impl Writer {
    /// Returns the cell's position, for filling it in later.
    pub(super) fn push(&mut self, cell: Cell) -> usize {
        self.offset += cell.size();
        self.cells.push(cell);
        self.cells.len() - 1
    }

    pub(super) fn copy(&mut self, cells: &[Cell]) {
        cells.iter().for_each(|&cell| _ = self.push(cell));
    }

    pub(super) fn number(&mut self, ty: Type, value: u64) -> usize {
        self.push(Cell::Number(ty, value.cast_signed()))
    }

    pub(super) fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.number(Type::B8, value & 0x7F | 0x80);
            value >>= 7;
        }
        self.number(Type::B8, value);
    }

    pub(super) fn into_section(self, name: Symbol) -> Section {
        let mut section = Section::new(name);
        for cell in self.cells {
            let data = match (cell, section.entries.last_mut()) {
                (
                    Cell::Number(Type::B8, byte),
                    Some(SectionEntry { data: Data::Bytes(run), .. }),
                ) => {
                    run.push(byte as u8);
                    continue;
                }
                (Cell::Number(Type::B8, byte), _) => Data::Bytes(vec![byte as u8]),
                (Cell::Number(ty, value), _) => Data::Integer(ty, value),
                (Cell::Reference(ty, reference), _) => Data::Reference(ty, reference),
                (Cell::Difference(ty, end, start), _) => Data::Difference(ty, end, start),
                (Cell::Label(name), _) => Data::Label(name),
            };
            section.entries.push(SectionEntry { data, span: Span::NONE });
        }
        section
    }
}
