//! Names, strings, numbers and constant expressions.

use super::TreeBuilder;
use crate::ast::{Constant, Name, Symbol};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::codes::{INVALID_CONSTANT, INVALID_NAME};
use crate::syntax::constant::{self, Fault};
use crate::syntax::lexer::is_reserved;
use crate::syntax::messages;

impl TreeBuilder<'_> {
    #[inline]
    pub(crate) fn name(&mut self, span: Span) -> Name {
        self.module.names.name(self.slice(span))
    }

    #[inline]
    pub(crate) fn symbol(&mut self, span: Span) -> Symbol {
        self.module.names.symbol(self.slice(span))
    }

    /// A name that may have dots, or be a keyword, by mistake.
    pub(crate) fn declared(&mut self, span: Span) -> (Name, Span) {
        let text = self.slice(span);
        let fault = if text.contains('.') {
            Some(("it has a dot", text.replace(['.', ':'], "_")))
        } else {
            is_reserved(text.as_bytes()).then(|| ("it is a keyword", format!("{text}_")))
        };
        if let Some((reason, instead)) = fault {
            let error =
                Diagnostic::error(&INVALID_NAME, format!("`{text}` is not a PTX name: {reason}"));
            let help = format!("rename it everywhere, for example to `{instead}`");
            self.report(error.at(self.source.place(span.range()), "").with_help(help));
            self.unit.damaged = true;
        }
        (self.name(span), span)
    }

    /// ptxas knows no escapes in strings, so the text between the quotes is kept as it is.
    pub(crate) fn string(&mut self, span: Span) -> Symbol {
        let inside = Span::new(span.start + 1, span.end - 1);
        if let Some((at, character)) =
            self.slice(inside).char_indices().find(|(_, c)| !c.is_ascii())
        {
            let at = inside.start as usize + at;
            self.report(messages::non_ascii(self.source.place(at..at + 1), character));
        }
        self.symbol(inside)
    }

    #[inline]
    pub(crate) fn integer(&mut self, span: Span) -> Constant {
        self.value(constant::integer_literal(self.slice(span)), span, Constant::Signed(1))
    }

    #[inline]
    pub(crate) fn unsigned(&mut self, span: Span) -> u64 {
        self.integer(span).integer().unwrap_or(0).cast_unsigned()
    }

    #[inline]
    pub(crate) fn small(&mut self, span: Span) -> u32 {
        u32::try_from(self.unsigned(span)).unwrap_or_else(|_| {
            self.error(&INVALID_CONSTANT, span, "this number does not fit 32 bits");
            1
        })
    }

    pub(crate) fn float(&mut self, span: Span) -> Constant {
        self.value(constant::float_literal(self.slice(span)), span, Constant::F64(1_f64.to_bits()))
    }

    #[inline]
    pub(crate) fn integer_of(&mut self, value: Constant, span: Span) -> i64 {
        value.integer().unwrap_or_else(|| {
            self.error(&INVALID_CONSTANT, span, "an offset must be an integer");
            0
        })
    }

    pub(crate) fn unary(&mut self, operator: Span, value: Constant) -> Constant {
        self.value(constant::unary(self.slice(operator), value), operator, value)
    }

    pub(crate) fn choose(
        &mut self,
        condition: Constant,
        mark: Span,
        yes: Constant,
        no: Constant,
    ) -> Constant {
        self.value(constant::choose(condition, yes, no), mark, yes)
    }

    /// Evaluates a flat run of binary operators by their precedence.
    pub(crate) fn fold(&mut self, first: Constant, rest: &[(Span, Constant)]) -> Constant {
        let text = self.text;
        let precedence = |operator: Span| constant::precedence(&text[operator.range()]);
        let (mut waiting, mut value) = (Vec::new(), first);
        for next in rest.iter().map(Some).chain([None]) {
            let floor = next.map_or(0, |&(operator, _)| precedence(operator));
            while let Some((left, operator)) =
                waiting.pop_if(|&mut (_, operator)| precedence(operator) >= floor)
            {
                value =
                    self.value(constant::binary(left, self.slice(operator), value), operator, left);
            }
            if let Some(&(operator, right)) = next {
                waiting.push((value, operator));
                value = right;
            }
        }
        value
    }

    /// After a fault, a `stand_in` of the likely kind keeps a second error about the type from following.
    #[inline]
    fn value(
        &mut self,
        result: Result<Constant, Fault>,
        span: Span,
        stand_in: Constant,
    ) -> Constant {
        result.unwrap_or_else(|fault| {
            self.error(&INVALID_CONSTANT, span, fault);
            stand_in
        })
    }
}
