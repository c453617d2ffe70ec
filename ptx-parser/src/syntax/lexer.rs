//! The token stream that the parser reads: logos's tokens, with keywords told apart and limits applied.

use logos::{Lexer, Logos};

use super::token::Token;
use crate::ast::{DirectiveKind, Linkage, Space, Type, is_call};
use crate::limits;
use crate::source::Span;

pub(super) const SOURCE_BEGIN: &str = ".source_begin";
pub(super) const SOURCE_END: &str = ".source_end";

/// Whether a word looks like a name and is none.
#[inline]
pub(crate) fn is_reserved(word: &[u8]) -> bool {
    matches!(word, b"WARP_SZ" | b"inlined_at" | b"function_name")
}

/// For ptxas only a line feed ends a line. A carriage return just before it is left out of the comment.
pub(super) fn rest_of_line(lexer: &mut Lexer<'_, Token>) {
    let rest = lexer.remainder();
    let line = &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())];
    lexer.bump(line.trim_end_matches('\r').len());
}

/// An unclosed comment takes the rest of the text and is no token.
pub(super) fn rest_of_block_comment(lexer: &mut Lexer<'_, Token>) -> bool {
    bump_past(lexer, "*/")
}

fn bump_past(lexer: &mut Lexer<'_, Token>, end: &str) -> bool {
    let found = lexer.remainder().find(end);
    lexer.bump(found.map_or(lexer.remainder().len(), |at| at + end.len()));
    found.is_some()
}

/// The tokens of a part of a text, comments included.
#[derive(Clone)]
pub(crate) struct Tokens<'s>(Lexer<'s, Token>);

impl<'s> Tokens<'s> {
    /// Offsets count from the start of `text`.
    pub(crate) fn new(text: &'s str, from: u32) -> Self {
        let mut lexer = Token::lexer(text);
        lexer.bump(from as usize);
        Self(lexer)
    }
}

impl Iterator for Tokens<'_> {
    type Item = (Token, Span);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let token = match self.0.next()?.unwrap_or(Token::Invalid) {
            Token::Word | Token::Dotted if is_call(self.0.slice().as_bytes()) => Token::Call,
            Token::Word if self.0.slice() == "WARP_SZ" => Token::Integer,
            Token::Directive => match directive(self.0.slice()) {
                Token::RawSource if !bump_past(&mut self.0, SOURCE_END) => Token::Invalid,
                token => token,
            },
            token => token,
        };
        let range = self.0.span();
        Some((token, Span::new(range.start as u32, range.end as u32)))
    }
}

fn directive(text: &str) -> Token {
    match text {
        ".loc" => Token::Loc,
        ".align" => Token::Align,
        ".v2" | ".v4" => Token::Vector,
        ".ptr" => Token::Ptr,
        ".entry" | ".func" => Token::Function,
        ".pragma" => Token::Pragma,
        ".file" => Token::File,
        ".version" => Token::Version,
        ".target" => Token::Target,
        ".address_size" => Token::AddressSize,
        ".attribute" => Token::Attribute,
        ".alias" => Token::Alias,
        ".section" => Token::Section,
        ".branchtargets" => Token::BranchTargets,
        ".calltargets" => Token::CallTargets,
        ".callprototype" => Token::CallPrototype,
        ".loc_intermediate" => Token::IntermediateLoc,
        ".nv_intermediate_source_section" => Token::IntermediateSection,
        SOURCE_BEGIN => Token::RawSource,
        _ if Type::from_keyword(text).is_some() => Token::Type,
        _ if Space::from_keyword(text).is_some() => Token::Space,
        _ if Linkage::from_keyword(text).is_some() => Token::Linkage,
        _ if DirectiveKind::from_keyword(text).is_some() => Token::FunctionDirective,
        _ => Token::Directive,
    }
}

/// The input is past a limit at this token.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TooComplex {
    Nesting(Span),
    Expression(Span),
}

/// What the parser reads.
pub(super) struct Stream<'s> {
    pub(super) tokens: Tokens<'s>,
    /// The braces and parentheses that are open.
    pub(super) depth: usize,
    /// The operators since the last comma or semicolon.
    pub(super) operators: usize,
    pub(super) in_section: bool,
    /// Where to supply a semicolon that the text lacks, after its last token.
    pub(super) missing_semicolon: Option<u32>,
    pub(super) turn: Turn,
}

/// Whether a stream ends early, at a place where one unit is sure to end and the shortcut can take over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Turn {
    Endless,
    Starting,
    Running,
    Over,
}

impl Iterator for Stream<'_> {
    type Item = Result<(u32, Token, u32), TooComplex>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        use Token::*;
        if self.turn == Turn::Over {
            return None;
        }
        let Some((mut token, span)) = self.tokens.find(|&(token, _)| token != Comment) else {
            return self.missing_semicolon.take().map(|at| Ok((at, Semicolon, at)));
        };
        match token {
            Comma | Semicolon => self.operators = 0,
            OpenBrace | OpenParen => {
                self.depth += 1;
                if self.depth > limits::NESTING {
                    return Some(Err(TooComplex::Nesting(span)));
                }
            }
            CloseBrace | CloseParen => {
                self.depth = self.depth.saturating_sub(1);
                self.in_section &= token != CloseBrace;
            }
            Plus | Minus | Bang | Tilde | Bar | Less | Greater | Question | Operator => {
                self.operators += 1;
                if self.operators > limits::EXPRESSION_OPERATORS {
                    return Some(Err(TooComplex::Expression(span)));
                }
            }
            Section => self.in_section = true,
            Type if self.in_section => (token, self.operators) = (DataType, 0),
            _ => {}
        }
        match (self.turn, token) {
            (Turn::Endless, _) => {}
            (Turn::Running, Loc | DataType) => {
                self.turn = Turn::Over;
                return None;
            }
            (_, Semicolon) => self.turn = Turn::Over,
            _ => self.turn = Turn::Running,
        }
        Some(Ok((span.start, token, span.end)))
    }
}
