//! `.loc`, and the data in sections.

use super::recent::Recent;
use super::scanner::Scanner;
use crate::ast::{Base, Data, Inlined, Position, Reference, Type};
use crate::source::Span;
use crate::syntax::tree::TreeBuilder;

/// Reads what follows the keyword, which begins at `start`.
#[inline(always)]
pub(super) fn loc(
    s: &mut Scanner,
    b: &mut TreeBuilder,
    recent: &mut Recent,
    start: usize,
) -> Option<u32> {
    let (position, inlined) = recent.loc(s, |s, recent| {
        let position = position(s)?;
        Some((position, if s.eat_comma() { Some(inlined(s, b, recent)?) } else { None }))
    })?;
    let end = s.open_end()?;
    b.loc(Span::new(start as u32, end), position, inlined);
    Some(end)
}

#[inline(always)]
fn inlined(s: &mut Scanner, b: &mut TreeBuilder, recent: &mut Recent) -> Option<Inlined> {
    let function_name = s.eat_keyword(b"function_name").then(|| reference(s, b, recent))??;
    (s.eat_comma() && s.eat_keyword(b"inlined_at")).then_some(())?;
    Some(Inlined { function_name, at: position(s)? })
}

#[inline(always)]
fn position(s: &mut Scanner) -> Option<Position> {
    let file = s.few_digits()?;
    let line = s.eat(b' ').then(|| s.few_digits())??;
    let column = s.eat(b' ').then(|| s.few_digits())??;
    Some(Position { file, line, column })
}

#[inline(always)]
fn reference(s: &mut Scanner, b: &mut TreeBuilder, recent: &mut Recent) -> Option<Reference> {
    let start = s.at;
    let base = if s.rest().starts_with(b".debug_") {
        s.at += 1;
        s.skip_word();
        Base::Section(b.symbol(s.since(start)))
    } else {
        Base::Name(s.apart(|s| recent.name(s, b))?)
    };
    let offset = if s.eat(b'+') { s.decimal()? } else { 0 };
    (s.peek() != b'.').then_some(Reference { base, offset })
}

#[inline(always)]
pub(super) fn data(s: &mut Scanner, b: &mut TreeBuilder, recent: &mut Recent) -> Option<u32> {
    let start = s.at as u32;
    let ty = (s.eat_keyword(b".b8").then_some(Type::B8))
        .or_else(|| s.eat_keyword(b".b32").then_some(Type::B32))
        .or_else(|| s.eat_keyword(b".b64").then_some(Type::B64))?;
    if !matches!(s.peek(), b'0'..=b'9' | b'-') {
        let reference = reference(s, b, recent)?;
        let end = s.open_end()?;
        b.data(Data::Reference(ty, reference), Span::new(start, end));
        return Some(end);
    }
    let mut number = s.decimal()?;
    let is_list = s.peek() == b',';
    while s.eat_comma() {
        b.data_number(number);
        number = s.decimal()?;
    }
    let span = Span::new(start, s.open_end()?);
    if is_list {
        b.typed_numbers(ty, span);
    }
    b.typed_number(ty, number, span);
    // nvcc writes debug information one byte to a line.
    let mut lines = Scanner { at: span.end as usize, ..*s };
    b.extend_bytes(|| lines.byte_line().map(|byte| (byte, lines.at as u32)));
    s.at = lines.at;
    Some(s.at as u32)
}
