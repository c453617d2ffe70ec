//! The pool that holds the operands of one function.

use super::packed::Packed;
use super::{Operand, OperandId, OperandList};
use crate::source::Span;

/// The operands of one function body.
///
/// Each operand belongs to one statement: to use it in another, push a copy. Operands that no statement
/// refers to any more are harmless. An id or list of another pool gives another operand, or a panic.
#[derive(Clone, Debug, Default)]
pub struct Operands {
    packed: Vec<Packed>,
    wide: Vec<Wide>,
}

/// An operand that does not fit a [`Packed`].
#[derive(Clone, Copy, Debug)]
struct Wide {
    id: OperandId,
    operand: Operand,
    span: Span,
}

impl Operands {
    /// One operand.
    #[inline(always)]
    pub fn get(&self, id: OperandId) -> Operand {
        let packed = &self.packed[id.index()];
        match packed.bare_name() {
            Some(name) => Operand::Name(name),
            None => match packed.operand() {
                Ok(operand) => operand,
                Err(wide) => self.wide[wide].operand,
            },
        }
    }

    /// Whether an operand is an [`Operand::Name`].
    #[inline(always)]
    pub(crate) fn is_name(&self, id: OperandId) -> bool {
        let packed = &self.packed[id.index()];
        let is_wide_name = |wide: usize| matches!(self.wide[wide].operand, Operand::Name(_));
        packed.bare_name().is_some() || packed.span().is_err_and(is_wide_name)
    }

    /// The operands of a list, in order.
    #[inline]
    pub fn iter(
        &self,
        list: OperandList,
    ) -> impl DoubleEndedIterator<Item = Operand> + ExactSizeIterator + Clone {
        list.iter().map(|id| self.get(id))
    }

    /// Where an operand is written.
    #[inline]
    pub fn span(&self, id: OperandId) -> Span {
        self.packed[id.index()].span().unwrap_or_else(|wide| self.wide[wide].span)
    }

    /// Replaces an operand. Its span stays.
    pub fn set(&mut self, id: OperandId, operand: Operand) {
        self.replace(id, operand, self.span(id));
    }

    /// Adds one operand.
    #[inline(always)]
    pub fn push(&mut self, operand: Operand, span: Span) -> OperandId {
        let id = OperandId::new(self.packed.len() as u32);
        let packed = match Packed::new(operand, span) {
            Some(packed) => packed,
            None => self.add_wide(Wide { id, operand, span }),
        };
        self.packed.push(packed);
        id
    }

    /// Adds consecutive operands that come from no text.
    #[inline]
    pub fn list(&mut self, operands: impl IntoIterator<Item = Operand>) -> OperandList {
        self.spanned_list(operands.into_iter().map(|operand| (operand, Span::NONE)))
    }

    /// Calls `visit` on each operand of `list` and on all that is inside it, in written order.
    #[inline(always)]
    pub fn walk(&self, list: OperandList, visit: &mut impl FnMut(OperandId, Operand)) {
        for id in list.iter() {
            let operand = self.get(id);
            visit(id, operand);
            if !operand.children().is_empty() {
                self.walk_inside(operand.children(), visit);
            }
        }
    }

    /// Every operand in the pool.
    pub fn all(&self) -> OperandList {
        self.since(0)
    }

    /// How many operands the pool holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.packed.len()
    }

    /// Whether the pool is empty.
    pub fn is_empty(&self) -> bool {
        self.packed.is_empty()
    }

    /// Adds consecutive operands with their spans.
    #[inline]
    pub(crate) fn spanned_list(
        &mut self,
        operands: impl IntoIterator<Item = (Operand, Span)>,
    ) -> OperandList {
        let first = self.len();
        for (operand, span) in operands {
            self.push(operand, span);
        }
        self.since(first)
    }

    /// Copies operands of another pool with all that is inside them.
    #[cfg(feature = "builder")]
    pub(crate) fn copy_from(&mut self, other: &Self, list: OperandList) -> OperandList {
        let copies = self.spanned_list(list.iter().map(|id| (other.get(id), other.span(id))));
        for (operand, copy) in other.iter(list).zip(copies.iter()) {
            if !operand.children().is_empty() {
                let children = self.copy_from(other, operand.children());
                self.set(copy, operand.with_children(children));
            }
        }
        copies
    }

    /// The operands from this index on.
    #[inline]
    pub(crate) fn since(&self, first: usize) -> OperandList {
        OperandList::of(first..self.len())
    }

    /// Lets `change` edit each operand of a list, and its span.
    #[inline]
    pub(crate) fn edit(
        &mut self,
        list: OperandList,
        mut change: impl FnMut(&mut Operand, &mut Span),
    ) {
        for id in list.iter() {
            let (mut operand, mut span) = (self.get(id), self.span(id));
            change(&mut operand, &mut span);
            self.replace(id, operand, span);
        }
    }

    /// Says that the operands inside one start at an index, and returns where they end.
    #[inline]
    pub(crate) fn place_children(&mut self, id: OperandId, first: usize) -> usize {
        let parent = self.get(id);
        let end = first + parent.children().len();
        self.replace(id, parent.with_children(OperandList::of(first..end)), self.span(id));
        end
    }

    /// Forgets the operands that were pushed last.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.packed.truncate(len);
        while self.wide.pop_if(|wide| wide.id.index() >= len).is_some() {}
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.packed.shrink_to_fit();
        self.wide.shrink_to_fit();
    }

    #[inline(always)]
    pub(crate) fn replace(&mut self, id: OperandId, operand: Operand, span: Span) {
        if let Err(index) = self.packed[id.index()].span() {
            self.wide[index] = Wide { id, operand, span };
        } else {
            self.packed[id.index()] = Packed::new(operand, span)
                .unwrap_or_else(|| self.add_wide(Wide { id, operand, span }));
        }
    }

    #[cold]
    fn add_wide(&mut self, wide: Wide) -> Packed {
        self.wide.push(wide);
        Packed::wide(self.wide.len() - 1)
    }

    /// The recursion stands apart so that the loop over the outer operands can be inlined.
    #[inline(never)]
    fn walk_inside(&self, list: OperandList, visit: &mut impl FnMut(OperandId, Operand)) {
        self.walk(list, visit);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ast::{Constant, Names, Symbol};

    fn samples() -> Vec<(Operand, Span)> {
        let mut names = Names::default();
        let (name, list) = (names.name("%r999999999"), OperandList::of(7..u32::MAX as usize));
        let offsets = [0, -1, 1 << 15, (1 << 23) - 1, 1 << 23, -(1 << 23), !(1 << 23), i64::MIN];
        let operands = [
            Operand::Name(name),
            Operand::Name(name.unnumbered()),
            Operand::Not(name),
            Operand::Offset(name.with_stem(Symbol::new(1 << 24)), 4),
            Operand::Select(name, Symbol::new(32_767)),
            Operand::Select(name, Symbol::new(32_768)),
            Operand::Negate(name, None),
            Operand::Element(name, OperandId::new(3)),
            Operand::Constant(Constant::Signed(-1)),
            Operand::Constant(Constant::Unsigned(u64::MAX)),
            Operand::Constant(Constant::F32(u32::MAX)),
            Operand::Constant(Constant::F64(1 << 63)),
            Operand::Sink,
            Operand::Address(list),
            Operand::UnifiedAddress(list),
            Operand::Vector(list),
            Operand::List(list),
            Operand::Pair(list),
        ];
        let spans = [(0, 0), (5, 260), (5, 261), (u32::MAX, u32::MAX), (u32::MAX, 3), (9, 4)];
        let operands = operands.into_iter().chain(offsets.map(|it| Operand::Offset(name, it)));
        operands.flat_map(|it| spans.map(|(start, end)| (it, Span::new(start, end)))).collect()
    }

    #[test]
    fn every_operand_comes_back_as_it_went_in() {
        assert_eq!(size_of::<Packed>(), 16);
        let (samples, mut pool) = (samples(), Operands::default());
        let list = pool.spanned_list(samples.iter().copied());
        let held =
            |pool: &Operands| Vec::from_iter(list.iter().map(|id| (pool.get(id), pool.span(id))));
        assert_eq!(held(&pool), samples);

        let mut reversed = samples.iter().rev();
        pool.edit(list, |operand, span| (*operand, *span) = *reversed.next().unwrap());
        assert!(held(&pool).iter().eq(samples.iter().rev()));

        pool.truncate(0);
        assert!(pool.wide.is_empty());
    }
}
