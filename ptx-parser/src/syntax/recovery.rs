//! Runs the parser, and after each error starts it again at the next statement.
//!
//! Each stretch of text is parsed at most five times, so recovery stays linear however many errors there are.

use lalrpop_util::ParseError;

use super::grammar::UnitsParser;
use super::lexer::{Stream, Tokens, TooComplex, Turn};
use super::messages;
use super::shortcut::Shortcut;
use super::token::Token;
use super::tree::TreeBuilder;
use crate::source::Span;

type Failure = ParseError<u32, Token, TooComplex>;

pub(super) fn parse_all(builder: &mut TreeBuilder, mut shortcut: Option<Shortcut>) {
    let end = builder.text().len() as u32;
    loop {
        if shortcut.as_mut().is_some_and(|shortcut| take_turns(builder, shortcut)) {
            return;
        }
        let Err(failure) = parse_until(builder, end, false) else { return };
        let (token, span, expected) = match failure {
            ParseError::User { error } => {
                return builder.give_up(messages::too_complex(builder.source(), error));
            }
            ParseError::UnrecognizedToken { token: (start, token, end), expected } => {
                (Some(token), Span::new(start, end), expected)
            }
            ParseError::UnrecognizedEof { expected, .. } => (None, Span::new(end, end), expected),
            ParseError::InvalidToken { .. } | ParseError::ExtraToken { .. } => {
                (None, Span::new(end, end), vec![])
            }
        };
        recover(builder, token, span, &expected);
        if builder.has_too_many_errors() {
            return builder.give_up(messages::too_many_errors(Some(builder.source())));
        }
    }
}

/// Parses from the end of the last whole unit up to `end`.
fn parse_until(
    builder: &mut TreeBuilder<'_>,
    end: u32,
    add_semicolon: bool,
) -> Result<(), Failure> {
    builder.restart();
    let stream = Stream { missing_semicolon: add_semicolon.then_some(end), ..stream(builder, end) };
    UnitsParser::new().parse(builder, stream)
}

/// Lets the shortcut read what it can and the grammar the rest. Returns `false` at the start of a unit with an
/// error, and `true` at the end of the text.
fn take_turns(builder: &mut TreeBuilder, shortcut: &mut Shortcut) -> bool {
    loop {
        shortcut.read(builder);
        let mut stream =
            Stream { turn: Turn::Starting, ..stream(builder, builder.text().len() as u32) };
        match UnitsParser::new().parse(builder, &mut stream) {
            Ok(()) if stream.turn == Turn::Over => {}
            result => return result.is_ok(),
        }
    }
}

fn stream<'s>(builder: &TreeBuilder<'s>, end: u32) -> Stream<'s> {
    Stream {
        tokens: Tokens::new(&builder.text()[..end as usize], builder.position()),
        depth: builder.depth(),
        operators: 0,
        in_section: builder.in_section(),
        missing_semicolon: None,
        turn: Turn::Endless,
    }
}

fn recover(builder: &mut TreeBuilder<'_>, token: Option<Token>, span: Span, expected: &[String]) {
    let text = builder.text();
    // The parser finishes a unit only on seeing a good token after it, so the unit before may be whole.
    let starts_statement = token.is_some() && parse_until(builder, span.start, false).is_ok();
    let start = builder.restart();
    let before =
        significant(&text[..span.start as usize], start).last().map_or(start, |(_, last)| last.end);
    let on_new_line = text[before as usize..span.start as usize].contains('\n');

    let ends_statement = on_new_line || matches!(token, None | Some(Token::CloseBrace));
    let next_can_start = token.is_none_or(|token| starts_unit(token) || token == Token::Word);
    if !starts_statement
        && ends_statement
        && next_can_start
        && parse_until(builder, before, true).is_ok()
    {
        builder.report(messages::missing_semicolon(builder.source(), before));
        return builder.finish_unit(before);
    }
    builder.restart();
    let expected = (!starts_statement).then_some(expected);
    builder.report(messages::unexpected(builder.source(), token, span, expected));
    let (end, is_function) = end_of_statement(text, start, span.start, builder.depth() > 0);
    builder.skip(Span::new(start, end), is_function);
}

fn significant(text: &str, from: u32) -> impl Iterator<Item = (Token, Span)> {
    Tokens::new(text, from).filter(|&(token, _)| token != Token::Comment)
}

/// Where the statement from `start` ends, given an error at `error`, and whether it is the head of a function.
fn end_of_statement(text: &str, start: u32, error: u32, in_braces: bool) -> (u32, bool) {
    let (mut braces, mut is_function, mut previous_end) = (0_usize, false, start);
    let mut tokens = significant(text, start).peekable();
    while let Some((token, span)) = tokens.next() {
        let may_stop = span.start >= error && previous_end > start;
        let is_label = tokens.peek().is_some_and(|&(next, _)| next == Token::Colon);
        let on_new_line = text[previous_end as usize..span.start as usize].contains('\n');
        match token {
            Token::Semicolon if span.start >= error => return (span.end, false),
            Token::OpenBrace if is_function && may_stop => return (previous_end, true),
            Token::CloseBrace if braces == 0 && in_braces && may_stop && on_new_line => {
                return (previous_end, false);
            }
            _ if may_stop
                && on_new_line
                && !is_function
                && braces == 0
                && (is_label || starts_unit(token)) =>
            {
                return (previous_end, false);
            }
            Token::Function => is_function = true,
            Token::OpenBrace => braces += 1,
            Token::CloseBrace
                if braces == 0 && in_braces && may_stop && tokens.peek().is_none() =>
            {
                return (previous_end, false);
            }
            Token::CloseBrace => braces = braces.saturating_sub(1),
            _ => {}
        }
        previous_end = span.end;
    }
    (text.len() as u32, false)
}

/// Whether a token at the start of a line is more likely a new statement than the rest of the last one.
fn starts_unit(token: Token) -> bool {
    use Token::*;
    matches!(
        token,
        Dotted
            | Call
            | At
            | OpenBrace
            | CloseBrace
            | Version
            | Target
            | AddressSize
            | Linkage
            | Space
            | Type
            | DataType
            | Function
            | FunctionDirective
            | Pragma
            | Alias
            | File
            | Loc
            | IntermediateLoc
            | Section
    )
}
