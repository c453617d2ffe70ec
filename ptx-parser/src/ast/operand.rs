//! Operands, and the pool that holds those of one function.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut, Range};

use super::{Name, Symbol};
use crate::source::Span;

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
/// An operand holds at most one name; compound operands refer to others in the same [`Operands`].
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

    /// The name that this operand itself holds, for renaming.
    #[inline]
    pub fn name_mut(&mut self) -> Option<&mut Name> {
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

/// One operand in an [`Operands`] pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OperandId(NonZeroU32);

impl OperandId {
    #[inline]
    fn new(index: u32) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index))
    }

    /// A dense index below [`Operands::len`], for side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// Consecutive operands in an [`Operands`] pool.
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

/// The operands of one function body. Index it with an [`OperandId`] or an [`OperandList`].
///
/// Each operand belongs to one statement: to use it in another, push a copy. Operands that no statement
/// refers to any more are harmless.
#[derive(Clone, Debug, Default)]
pub struct Operands {
    operands: Vec<Operand>,
    spans: Vec<Span>,
}

impl Operands {
    /// Adds one operand.
    #[inline(always)]
    pub fn push(&mut self, operand: Operand, span: Span) -> OperandId {
        self.operands.push(operand);
        self.spans.push(span);
        OperandId::new(self.len() as u32 - 1)
    }

    /// Adds consecutive operands that come from no text.
    #[inline]
    pub fn list(&mut self, operands: impl IntoIterator<Item = Operand>) -> OperandList {
        self.spanned_list(operands.into_iter().map(|operand| (operand, Span::NONE)))
    }

    /// Adds consecutive operands with their spans.
    #[inline]
    pub fn spanned_list(
        &mut self,
        operands: impl IntoIterator<Item = (Operand, Span)>,
    ) -> OperandList {
        let start = self.len() as u32;
        for (operand, span) in operands {
            self.push(operand, span);
        }
        OperandList { start, len: self.len() as u32 - start }
    }

    /// Copies operands of another pool with all that is inside them, passing each through `map`.
    pub fn copy_from(
        &mut self,
        other: &Self,
        list: OperandList,
        map: &mut impl FnMut(OperandId, Operand) -> Operand,
    ) -> OperandList {
        let copies = self.spanned_list(list.iter().map(|id| (other[id], other.span(id))));
        for (id, copy) in list.iter().zip(copies.iter()) {
            let mut operand = other[id];
            if !operand.children().is_empty() {
                operand = operand.with_children(self.copy_from(other, operand.children(), map));
            }
            self[copy] = map(id, operand);
        }
        copies
    }

    /// Calls `visit` on each operand of `list` and on all that is inside it, in written order.
    #[inline(always)]
    pub fn walk(&self, list: OperandList, visit: &mut impl FnMut(OperandId, Operand)) {
        for (id, &operand) in list.iter().zip(&self[list]) {
            visit(id, operand);
            if !operand.children().is_empty() {
                self.walk_inside(operand.children(), visit);
            }
        }
    }

    /// The recursion stands apart so that the loop over the outer operands can be inlined.
    #[inline(never)]
    fn walk_inside(&self, list: OperandList, visit: &mut impl FnMut(OperandId, Operand)) {
        self.walk(list, visit);
    }

    /// Where an operand is written.
    #[inline]
    pub fn span(&self, id: OperandId) -> Span {
        self.spans[id.index()]
    }

    /// Every operand in the pool.
    pub fn all(&self) -> OperandList {
        OperandList { start: 0, len: self.len() as u32 }
    }

    /// How many operands the pool holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.operands.len()
    }

    /// Whether the pool is empty.
    pub fn is_empty(&self) -> bool {
        self.operands.is_empty()
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (&mut Operand, &mut Span)> {
        self.operands.iter_mut().zip(&mut self.spans)
    }

    /// Gives one span to every operand from this index on.
    pub(crate) fn set_spans_from(&mut self, first: usize, span: Span) {
        self.spans[first..].fill(span);
    }

    /// [`Self::spanned_list`] for a slice, whose known length spares the tests of capacity.
    #[inline]
    pub(crate) fn extend(&mut self, operands: &[(Operand, Span)]) -> OperandList {
        let start = self.len() as u32;
        self.operands.extend(operands.iter().map(|&(operand, _)| operand));
        self.spans.extend(operands.iter().map(|&(_, span)| span));
        OperandList { start, len: operands.len() as u32 }
    }

    /// The operands from this index on.
    #[inline]
    pub(crate) fn since(&self, first: usize) -> OperandList {
        OperandList::of(first..self.len())
    }

    /// Adds the children of `parents`, whose lists so far count from the start of `children`.
    #[inline]
    pub(crate) fn add_children(&mut self, parents: OperandList, children: &[(Operand, Span)]) {
        let first = self.extend(children).start;
        for parent in &mut self.operands[parents.start as usize..][..parents.len()] {
            if let Operand::Address(list) | Operand::Vector(list) | Operand::Pair(list) = parent {
                list.start += first;
            }
        }
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.operands.truncate(len);
        self.spans.truncate(len);
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.operands.shrink_to_fit();
        self.spans.shrink_to_fit();
    }
}

impl Index<OperandId> for Operands {
    type Output = Operand;

    #[inline]
    fn index(&self, id: OperandId) -> &Operand {
        &self.operands[id.index()]
    }
}

impl IndexMut<OperandId> for Operands {
    #[inline]
    fn index_mut(&mut self, id: OperandId) -> &mut Operand {
        &mut self.operands[id.index()]
    }
}

impl Index<OperandList> for Operands {
    type Output = [Operand];

    #[inline]
    fn index(&self, list: OperandList) -> &[Operand] {
        &self.operands[list.start as usize..][..list.len()]
    }
}
