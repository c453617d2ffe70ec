//! Operands, and the ids by which a tree refers to them.

use std::num::NonZeroU32;
use std::ops::Range;

use super::{Name, Symbol};

/// The value of a literal or constant expression. Floats are held as their bits, so that NaNs stay exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constant {
    /// A signed integer, which is what a literal is unless it has `U` or is too large.
    Signed(i64),
    /// An unsigned integer.
    Unsigned(u64),
    /// A `0f` literal.
    F32(u32),
    /// A `0d` or decimal floating-point literal.
    F64(u64),
}

impl Constant {
    /// The 64 bits of an integer; `None` for a float.
    pub fn integer(self) -> Option<i64> {
        match self {
            Self::Signed(value) => Some(value),
            Self::Unsigned(value) => Some(value.cast_signed()),
            Self::F32(_) | Self::F64(_) => None,
        }
    }
}

/// An operand as written. [`Bindings`](crate::scope::Bindings) tells what its name means.
///
/// An operand holds at most one name; compound operands refer to others in the same [`Operands`](super::Operands).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// A register, special register, variable, function or label.
    Name(Name),
    /// `%tid.x` or `%r1.b0`. The selector is interned with its dot.
    Select(Name, Symbol),
    /// `!p`
    Not(Name),
    /// `-a` or `-a.b0`, in video instructions.
    Negate(Name, Option<Symbol>),
    /// `name + 4`
    Offset(Name, i64),
    /// `array[index]`
    Element(Name, OperandId),
    /// A number.
    Constant(Constant),
    /// `_`
    Sink,
    /// `[a + 4]` or `[texture, {x, y}]`.
    Address(OperandList),
    /// `[a].unified`
    UnifiedAddress(OperandList),
    /// `{a, b}`
    Vector(OperandList),
    /// `(a, b)`, the results or arguments of a call.
    List(OperandList),
    /// `a|b`: always two operands.
    Pair(OperandList),
}

impl Operand {
    /// The name that this operand itself holds.
    #[inline]
    pub fn name(mut self) -> Option<Name> {
        self.name_mut().copied()
    }

    /// The same operand with another name in place of the one that it holds itself, if any.
    #[must_use]
    pub fn with_name(mut self, name: Name) -> Self {
        if let Some(own) = self.name_mut() {
            *own = name;
        }
        self
    }

    #[inline]
    pub(crate) fn name_mut(&mut self) -> Option<&mut Name> {
        match self {
            Self::Name(name)
            | Self::Select(name, _)
            | Self::Not(name)
            | Self::Negate(name, _)
            | Self::Offset(name, _)
            | Self::Element(name, _) => Some(name),
            _ => None,
        }
    }

    /// The operands directly inside this one.
    #[inline]
    pub fn children(self) -> OperandList {
        match self {
            Self::Address(list)
            | Self::UnifiedAddress(list)
            | Self::Vector(list)
            | Self::List(list)
            | Self::Pair(list) => list,
            Self::Element(_, index) => index.into(),
            _ => OperandList::EMPTY,
        }
    }

    /// The same operand around other children.
    pub(crate) fn with_children(self, children: OperandList) -> Self {
        match self {
            Self::Address(_) => Self::Address(children),
            Self::UnifiedAddress(_) => Self::UnifiedAddress(children),
            Self::Vector(_) => Self::Vector(children),
            Self::List(_) => Self::List(children),
            Self::Pair(_) => Self::Pair(children),
            Self::Element(name, _) => Self::Element(name, OperandId::new(children.start)),
            leaf => leaf,
        }
    }
}

/// One operand in an [`Operands`](super::Operands) pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OperandId(NonZeroU32);

impl OperandId {
    #[inline]
    pub(super) fn new(index: u32) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index))
    }

    /// A dense index below [`Operands::len`](super::Operands::len), for side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// Consecutive operands in an [`Operands`](super::Operands) pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct OperandList {
    start: u32,
    len: u32,
}

impl OperandList {
    /// No operands.
    pub const EMPTY: Self = Self { start: 0, len: 0 };

    #[inline]
    pub(crate) fn of(indices: Range<usize>) -> Self {
        Self { start: indices.start as u32, len: (indices.end - indices.start) as u32 }
    }

    #[inline(always)]
    pub(super) fn to_bits(self) -> u64 {
        self.start as u64 | (self.len as u64) << 32
    }

    #[inline(always)]
    pub(super) fn from_bits(bits: u64) -> Self {
        Self { start: bits as u32, len: (bits >> 32) as u32 }
    }

    /// How many operands there are.
    #[inline]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The operand at a position.
    #[inline]
    pub fn get(self, position: usize) -> Option<OperandId> {
        (position < self.len()).then(|| OperandId::new(self.start + position as u32))
    }

    /// The operands in order.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = OperandId> + ExactSizeIterator + Clone {
        (self.start..self.start + self.len).map(OperandId::new)
    }
}

impl From<OperandId> for OperandList {
    #[inline]
    fn from(id: OperandId) -> Self {
        Self { start: id.index() as u32, len: 1 }
    }
}
