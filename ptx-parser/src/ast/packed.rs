//! An operand with its span in sixteen bytes. Operands make up most of a tree.

use super::{Constant, Name, Operand, OperandList, Symbol};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Name,
    Not,
    Offset,
    Select,
    Signed,
    Unsigned,
    F32,
    F64,
    Sink,
    Address,
    Vector,
    List,
    Pair,
    /// It does not fit, and the payload is an index into a list of such operands.
    Wide,
}

/// The third byte of an offset stands in place of the highest byte of its name's stem, which is nearly always zero.
const OFFSET_HIGH: u64 = 0xFF00_0000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Packed {
    /// A name, a number or a list.
    payload: u64,
    start: u32,
    /// The low bits of an offset, or the index of a selector.
    detail: i16,
    length: u8,
    kind: Kind,
}

impl Packed {
    /// `None` for a rare operand, a large offset or a long span.
    #[inline(always)]
    pub(super) fn new(operand: Operand, span: Span) -> Option<Self> {
        let (kind, payload, detail) = match operand {
            Operand::Name(name) => (Kind::Name, name.to_bits(), 0),
            Operand::Not(name) => (Kind::Not, name.to_bits(), 0),
            Operand::Offset(name, offset) => {
                let high = i8::try_from(offset >> 16).ok()?;
                let bits = Some(name.to_bits()).filter(|bits| bits & OFFSET_HIGH == 0)?;
                (
                    Kind::Offset,
                    bits | u64::from(high as u8) << OFFSET_HIGH.trailing_zeros(),
                    offset as i16,
                )
            }
            Operand::Select(name, selector) => {
                (Kind::Select, name.to_bits(), selector.index().try_into().ok()?)
            }
            Operand::Constant(Constant::Signed(value)) => (Kind::Signed, value as u64, 0),
            Operand::Constant(Constant::Unsigned(value)) => (Kind::Unsigned, value, 0),
            Operand::Constant(Constant::F32(bits)) => (Kind::F32, bits.into(), 0),
            Operand::Constant(Constant::F64(bits)) => (Kind::F64, bits, 0),
            Operand::Sink => (Kind::Sink, 0, 0),
            Operand::Address(list) => (Kind::Address, list.to_bits(), 0),
            Operand::Vector(list) => (Kind::Vector, list.to_bits(), 0),
            Operand::List(list) => (Kind::List, list.to_bits(), 0),
            Operand::Pair(list) => (Kind::Pair, list.to_bits(), 0),
            Operand::Negate(..) | Operand::Element(..) | Operand::UnifiedAddress(_) => return None,
        };
        let length = span.end.wrapping_sub(span.start).try_into().ok()?;
        Some(Self { payload, start: span.start, detail, length, kind })
    }

    /// Stands for the wide operand with this index.
    pub(super) fn wide(index: usize) -> Self {
        Self { payload: index as u64, start: 0, detail: 0, length: 0, kind: Kind::Wide }
    }

    /// The operand, or the index of a wide one.
    #[inline(always)]
    pub(super) fn operand(&self) -> Result<Operand, usize> {
        let payload = self.payload;
        Ok(match self.kind {
            Kind::Name => Operand::Name(Name::from_bits(payload)),
            Kind::Not => Operand::Not(Name::from_bits(payload)),
            Kind::Offset => {
                let high = (payload >> OFFSET_HIGH.trailing_zeros()) as i8;
                let offset = i64::from(high) << 16 | i64::from(self.detail as u16);
                Operand::Offset(Name::from_bits(payload & !OFFSET_HIGH), offset)
            }
            Kind::Select => {
                Operand::Select(Name::from_bits(payload), Symbol::new(self.detail as usize))
            }
            Kind::Signed => Operand::Constant(Constant::Signed(payload as i64)),
            Kind::Unsigned => Operand::Constant(Constant::Unsigned(payload)),
            Kind::F32 => Operand::Constant(Constant::F32(payload as u32)),
            Kind::F64 => Operand::Constant(Constant::F64(payload)),
            Kind::Sink => Operand::Sink,
            Kind::Address => Operand::Address(OperandList::from_bits(payload)),
            Kind::Vector => Operand::Vector(OperandList::from_bits(payload)),
            Kind::List => Operand::List(OperandList::from_bits(payload)),
            Kind::Pair => Operand::Pair(OperandList::from_bits(payload)),
            Kind::Wide => return Err(payload as usize),
        })
    }

    /// The name of an [`Operand::Name`] that is not wide. Most operands are one, and this tells without a jump table.
    #[inline(always)]
    pub(super) fn bare_name(&self) -> Option<Name> {
        if matches!(self.kind, Kind::Name) { Some(Name::from_bits(self.payload)) } else { None }
    }

    /// The span, or the index of a wide operand.
    #[inline]
    pub(super) fn span(&self) -> Result<Span, usize> {
        match self.kind {
            Kind::Wide => Err(self.payload as usize),
            _ => Ok(Span::new(self.start, self.start.wrapping_add(self.length.into()))),
        }
    }
}
