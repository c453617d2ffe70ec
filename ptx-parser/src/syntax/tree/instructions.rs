//! Instructions and their operands.

use super::TreeBuilder;
use crate::ast::{Instruction, Name, Operand, OperandId, OperandList, StatementKind};
use crate::limits;
use crate::source::Span;
use crate::syntax::codes::LIMIT_EXCEEDED;
use crate::syntax::lexer::Tokens;
use crate::syntax::token::Token;

impl TreeBuilder<'_> {
    /// `span` runs up to the semicolon, and `spaced` says whether there are gaps in the mnemonic.
    #[inline]
    pub(crate) fn instruction(
        &mut self,
        span: Span,
        guard: Option<OperandId>,
        (word, spaced): (Span, bool),
        count: u32,
    ) {
        let end = self.unit.operands.last().map_or(word.end, |(_, last)| last.end).min(span.end);
        let mnemonic = if spaced {
            let parts = Tokens::new(&self.text[..word.end as usize], word.start);
            let parts = parts.filter(|&(token, _)| token != Token::Comment);
            let joined: String = parts.map(|(_, part)| self.slice(part)).collect();
            self.module.names.symbol(&joined)
        } else {
            self.symbol(word)
        };
        let mut instruction =
            Instruction::new(mnemonic, self.take(count)).written_at(span.start, word);
        instruction.guard = guard;
        self.statement(StatementKind::Instruction(instruction), Span::new(span.start, end));
    }

    /// Holds an operand until its siblings are known, since they must be consecutive in the pool.
    #[inline]
    pub(crate) fn push(&mut self, operand: Operand, span: Span) {
        self.unit.operands.push((operand, span));
    }

    /// Moves the last `count` held operands to the pool.
    #[inline]
    pub(crate) fn take(&mut self, count: u32) -> OperandList {
        let first = self.unit.operands.len() - count as usize;
        self.body.operands.spanned_list(self.unit.operands.drain(first..))
    }

    #[inline(always)]
    pub(crate) fn single(&mut self, operand: Operand, span: Span) -> OperandId {
        self.body.operands.push(operand, span)
    }

    pub(crate) fn select(&mut self, span: Span) -> Operand {
        let dot = span.start + self.slice(span).find('.').unwrap_or(0) as u32;
        Operand::Select(
            self.name(Span::new(span.start, dot)),
            self.symbol(Span::new(dot, span.end)),
        )
    }

    pub(crate) fn negate(&mut self, operand: Operand, span: Span) {
        let negated = match operand {
            Operand::Name(name) => Operand::Negate(name, None),
            Operand::Select(name, selector) => Operand::Negate(name, Some(selector)),
            other => other,
        };
        self.push(negated, span);
    }

    #[inline]
    pub(crate) fn address(&mut self, span: Span, count: u32, suffix: Option<Span>) {
        let parts = self.take(count);
        let Some(suffix) = suffix else { return self.push(Operand::Address(parts), span) };
        self.expect_word(suffix, ".unified");
        self.push(Operand::UnifiedAddress(parts), span);
    }

    /// Holds the labels that `name<count>` stands for, and returns how many.
    pub(crate) fn push_labels(&mut self, name: Name, count: u32, span: Span) -> u32 {
        let stem = self.module.names.string(name);
        let weight = stem.len().div_ceil(limits::RANGE_NAME_BYTES);
        self.expanded_labels =
            self.expanded_labels.saturating_add(weight.saturating_mul(count as usize));
        if self.expanded_labels > limits::BRANCH_TARGETS {
            let message = format!(
                "branch tables name more than the limit of {} labels",
                limits::BRANCH_TARGETS
            );
            self.error(&LIMIT_EXCEEDED, span, message);
            return 0;
        }
        for number in 0..count {
            let label = self.module.names.name(&format!("{stem}{number}"));
            self.push(Operand::Name(label), span);
        }
        count
    }

    pub(crate) fn branch_targets(&mut self, (name, span): (Name, Span), count: u32, end: u32) {
        let targets = self.take(count);
        self.statement(StatementKind::BranchTargets(name, targets), Span::new(span.start, end));
    }

    pub(crate) fn call_targets(&mut self, (name, span): (Name, Span), count: u32, end: u32) {
        let targets = self.take(count);
        self.statement(StatementKind::CallTargets(name, targets), Span::new(span.start, end));
    }
}
