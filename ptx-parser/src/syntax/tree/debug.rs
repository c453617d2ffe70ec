//! Line information and sections.

use std::mem;

use super::TreeBuilder;
use crate::ast::{
    Data, File, Inlined, IntermediateSource, Item, Name, Position, Reference, Section,
    SectionEntry, StatementKind, Symbol, Type,
};
use crate::source::Span;
use crate::syntax::codes::{MISPLACED, SYNTAX};
use crate::syntax::lexer::{SOURCE_BEGIN, SOURCE_END, Tokens};
use crate::syntax::token::Token;

impl TreeBuilder<'_> {
    pub(crate) fn file(&mut self, span: Span, index: u32, path: Symbol, numbers: &[u64]) {
        if numbers.len() > 2 {
            self.error(
                &SYNTAX,
                span,
                "`.file` takes at most a timestamp and a size after the path",
            );
        }
        let (timestamp, size) = (numbers.first().copied(), numbers.get(1).copied());
        self.item(Item::File(File { index, path, timestamp, size, span }));
    }

    #[inline(always)]
    pub(crate) fn loc(&mut self, span: Span, position: Position, inlined: Option<Inlined>) {
        self.statement_with(|| StatementKind::Loc(position, inlined.map(Box::new)), span);
    }

    pub(crate) fn inlined_loc(
        &mut self,
        span: Span,
        position: Position,
        name: (Span, Reference),
        at: (Span, Position),
    ) {
        self.expect_word(name.0, "function_name");
        self.expect_word(at.0, "inlined_at");
        self.loc(span, position, Some(Inlined { function_name: name.1, at: at.1 }));
    }

    pub(crate) fn intermediate_loc(&mut self, span: Span, position: Position) {
        self.statement(StatementKind::IntermediateLoc(position), span);
    }

    pub(crate) fn section(&mut self, keyword: Span, name: Span) {
        self.leave_header(keyword);
        self.flush_head();
        self.close_unclosed();
        let span = Span::new(keyword.start, name.end);
        let brace = Tokens::new(self.text, name.end).find(|&(token, _)| token != Token::Comment);
        self.start_body(brace.map_or(name.end, |(_, brace)| brace.end));
        self.section = Some(Section { name: self.symbol(name), entries: Vec::new(), span });
    }

    #[inline]
    pub(crate) fn data_number(&mut self, number: i64) {
        self.unit.numbers.push(number);
    }

    pub(crate) fn data_numbers(&mut self, keyword: Span, end: u32) {
        self.typed_numbers(self.data_type(keyword), Span::new(keyword.start, end));
    }

    /// Moves the held numbers to the section.
    pub(crate) fn typed_numbers(&mut self, ty: Type, span: Span) {
        let mut numbers = mem::take(&mut self.unit.numbers);
        numbers.drain(..).for_each(|number| self.typed_number(ty, number, span));
        self.unit.numbers = numbers;
    }

    #[inline(always)]
    pub(crate) fn typed_number(&mut self, ty: Type, number: i64, span: Span) {
        let last = self.section.as_mut().and_then(|section| section.entries.last_mut());
        match (u8::try_from(number).ok().filter(|_| ty == Type::B8), last) {
            (Some(byte), Some(SectionEntry { data: Data::Bytes(bytes), span: run })) => {
                bytes.push(byte);
                run.end = span.end;
            }
            (Some(byte), _) => {
                // Most runs are short, and then need no more room than this.
                let mut bytes = Vec::with_capacity(24);
                bytes.push(byte);
                self.data(Data::Bytes(bytes), span);
            }
            (None, _) => self.data(Data::Integer(ty, number), span),
        }
    }

    /// Adds to the run of bytes just read. `next` gives each byte and where it ends.
    #[inline]
    pub(crate) fn extend_bytes(&mut self, mut next: impl FnMut() -> Option<(u8, u32)>) {
        let last = self.section.as_mut().and_then(|section| section.entries.last_mut());
        // The formatter must hear of every unit.
        if let (Some(SectionEntry { data: Data::Bytes(bytes), span }), None) =
            (last, &self.unit_ends)
        {
            while let Some((byte, end)) = next() {
                bytes.push(byte);
                span.end = end;
            }
        }
    }

    pub(crate) fn data_reference(&mut self, keyword: Span, reference: Reference, end: u32) {
        self.data(
            Data::Reference(self.data_type(keyword), reference),
            Span::new(keyword.start, end),
        );
    }

    pub(crate) fn data_difference(&mut self, keyword: Span, last: Name, first: Name, end: u32) {
        self.data(
            Data::Difference(self.data_type(keyword), last, first),
            Span::new(keyword.start, end),
        );
    }

    #[inline]
    pub(crate) fn data(&mut self, data: Data, span: Span) {
        match &mut self.section {
            Some(section) => section.entries.push(SectionEntry { data, span }),
            None => self.error(&MISPLACED, span, "data belongs inside a `.section`"),
        }
    }

    #[inline]
    fn data_type(&self, keyword: Span) -> Type {
        Type::from_keyword(self.slice(keyword)).unwrap_or(Type::B8)
    }

    pub(crate) fn code_block(
        &mut self,
        keywords: [Span; 3],
        language: Symbol,
        file: u32,
        raw: Span,
    ) {
        for (span, word) in keywords.into_iter().zip([".code_block", ".ir_name", ".sourceFileName"])
        {
            self.expect_word(span, word);
        }
        let raw = self.slice(raw);
        let text = raw[SOURCE_BEGIN.len()..raw.len() - SOURCE_END.len()].to_owned();
        self.unit.code_blocks.push(IntermediateSource { language, file, text, span: keywords[0] });
    }

    pub(crate) fn intermediate_section(&mut self) {
        for block in mem::take(&mut self.unit.code_blocks) {
            self.item(Item::IntermediateSource(block));
        }
    }
}
