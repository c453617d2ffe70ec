//! Instructions whose operands are names, numbers, and simple addresses, vectors and pairs.

use super::Shortcut;
use super::scanner::Scanner;
use crate::ast::{
    Instruction, Name, Operand, OperandId, OperandList, Operands, StatementKind, Symbol,
};
use crate::source::Span;
use crate::syntax::tree::TreeBuilder;

impl Shortcut {
    #[inline(always)]
    pub(super) fn guard(&mut self, s: &mut Scanner, b: &mut TreeBuilder) -> Option<OperandId> {
        s.at += 1;
        let (start, is_negated) = (s.at, s.eat(b'!'));
        let name = self.name(s, b)?;
        let operand = if is_negated { Operand::Not(name) } else { Operand::Name(name) };
        let guard = b.single(operand, s.since(start));
        s.skip_blanks();
        Some(guard)
    }

    /// Reads what follows the mnemonic of the instruction that begins at `start`.
    #[inline(always)]
    pub(super) fn instruction(
        &mut self,
        s: &mut Scanner,
        b: &mut TreeBuilder,
        start: usize,
        guard: Option<OperandId>,
        (mnemonic, written): (Symbol, Span),
    ) -> Option<u32> {
        let first = b.operands().len();
        if s.peek() != b';' {
            matches!(s.peek(), b' ' | b'\t').then(|| s.skip_blanks())?;
            loop {
                self.operand(s, b)?;
                if !s.eat_comma() {
                    break;
                }
            }
        }
        let span = s.since(start);
        s.skip_blanks();
        s.eat(b';').then_some(())?;
        let operands = b.operands().since(first);
        if !self.outer.is_empty() {
            self.add_children(b.operands());
        }
        let mut instruction = Instruction::new(mnemonic, operands).written_at(span.start, written);
        instruction.guard = guard;
        b.statement_with(|| StatementKind::Instruction(instruction), span);
        Some(s.at as u32)
    }

    #[inline(always)]
    fn operand(&mut self, s: &mut Scanner, b: &mut TreeBuilder) -> Option<()> {
        let start = s.at;
        if let Some(register) = self.recent.register(s) {
            if s.peek() != b'|' {
                b.single(Operand::Name(register), s.since(start));
                return Some(());
            }
            s.at = start;
        }
        s.apart(|s| self.other_operand(s, b))
    }

    #[inline(never)]
    fn other_operand(&mut self, s: &mut Scanner, b: &mut TreeBuilder) -> Option<()> {
        let (start, first) = (s.at, self.inner.len());
        let operand = if s.eat(b'[') {
            s.skip_blanks();
            self.hold(s, b, Self::address_part)?;
            s.skip_blanks();
            s.eat(b']').then(|| Operand::Address(self.held_since(first)))?
        } else if s.eat(b'{') {
            s.skip_blanks();
            loop {
                self.hold(s, b, Self::scalar)?;
                if !s.eat_comma() {
                    break;
                }
            }
            s.skip_blanks();
            s.eat(b'}').then(|| Operand::Vector(self.held_since(first)))?
        } else {
            let scalar = self.scalar(s, b)?;
            match (scalar, s.peek()) {
                (Operand::Name(_), b'|') => s.apart(|s| self.pair(s, b, (scalar, start)))?,
                _ => scalar,
            }
        };
        let id = b.single(operand, s.since(start));
        if self.inner.len() > first {
            self.outer.push(id);
        }
        Some(())
    }

    #[inline(never)]
    fn add_children(&mut self, pool: &mut Operands) {
        let mut next = pool.len();
        for &id in &self.outer {
            next = pool.place_children(id, next);
        }
        pool.spanned_list(self.inner.iter().copied());
        self.inner.clear();
        self.outer.clear();
    }

    #[inline(never)]
    fn pair(
        &mut self,
        s: &mut Scanner,
        b: &mut TreeBuilder,
        (left, start): (Operand, usize),
    ) -> Option<Operand> {
        let first = self.inner.len();
        self.inner.push((left, s.since(start)));
        s.at += 1;
        self.hold(s, b, |this, s, b| this.name(s, b).map(Operand::Name))?;
        Some(Operand::Pair(self.held_since(first)))
    }

    #[inline(always)]
    fn hold(
        &mut self,
        s: &mut Scanner,
        b: &mut TreeBuilder,
        read: impl FnOnce(&mut Self, &mut Scanner, &mut TreeBuilder) -> Option<Operand>,
    ) -> Option<()> {
        let start = s.at;
        let operand = read(self, s, b)?;
        self.inner.push((operand, s.since(start)));
        Some(())
    }

    /// Until the instruction ends, only the length of such a list is right.
    #[inline]
    fn held_since(&self, first: usize) -> OperandList {
        OperandList::of(first..self.inner.len())
    }

    #[inline(always)]
    fn address_part(&mut self, s: &mut Scanner, b: &mut TreeBuilder) -> Option<Operand> {
        let name = self.name(s, b)?;
        let has_offset = s.eat(b'+') || (s.peek() == b' ' && s.eat_keyword(b" +"));
        Some(if has_offset { Operand::Offset(name, s.decimal()?) } else { Operand::Name(name) })
    }

    #[inline(always)]
    fn scalar(&mut self, s: &mut Scanner, b: &mut TreeBuilder) -> Option<Operand> {
        let start = s.at;
        match (s.peek(), s.ahead(1)) {
            (b'0'..=b'9' | b'-', _) => return s.constant().map(Operand::Constant),
            (b'_', b',' | b'}') => return s.eat(b'_').then_some(Operand::Sink),
            _ => {}
        }
        let name = self.name(s, b)?;
        if s.peek() != b'.' {
            return Some(Operand::Name(name));
        }
        s.skip_modifiers();
        Some(b.select(s.since(start)))
    }

    #[inline(always)]
    fn name(&mut self, s: &mut Scanner, b: &mut TreeBuilder) -> Option<Name> {
        self.recent.register(s).or_else(|| s.apart(|s| self.recent.name(s, b)))
    }
}
