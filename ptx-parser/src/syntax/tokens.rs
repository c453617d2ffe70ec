//! Tokens, for programs that work on text which need not parse.

use std::ops::Range;

use super::lexer::Tokens;
use super::token::Token;

/// What a token is, as far as its own text tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TokenKind {
    /// A name or a mnemonic, with its selector or modifiers.
    Word,
    /// A word that starts with a dot.
    Directive,
    /// A comment, closed or not.
    Comment,
    /// Text in quotes.
    String,
    /// A number, an operator, punctuation, or something that is no token.
    Other,
}

/// The tokens of a text, each with its bytes. The text is within [the limit](crate::limits::SOURCE_BYTES).
///
/// ```
/// use ptx_parser::{TokenKind, tokens};
///
/// let words = tokens("ld.u32 %r1, [a+4]; // b").filter(|token| token.0 == TokenKind::Word);
/// assert_eq!(words.map(|token| token.1).collect::<Vec<_>>(), [0..6, 7..10, 13..14]);
/// ```
pub fn tokens(text: &str) -> impl Iterator<Item = (TokenKind, Range<usize>)> {
    Tokens::new(text, 0).map(move |(token, span)| {
        let written = &text.as_bytes()[span.range()];
        let kind = match (token, written) {
            (Token::Word | Token::Dotted | Token::Call, _) => TokenKind::Word,
            (Token::Comment, _) | (Token::Invalid, [b'/', b'*', ..]) => TokenKind::Comment,
            (Token::String | Token::RawSource, _) => TokenKind::String,
            (Token::Double, _) => TokenKind::Other,
            (_, [b'.', _, ..]) => TokenKind::Directive,
            _ => TokenKind::Other,
        };
        (kind, span.range())
    })
}
