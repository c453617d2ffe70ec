//! The plainest spellings of tokens, read straight from the bytes. `None` means "leave it to the lexer".

use crate::ast::Constant;
use crate::source::Span;
use crate::syntax::constant;

/// Eighteen digits always fit an `i64`.
const DECIMAL_DIGITS: usize = 18;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Word,
    Blank,
    Other,
}

static CLASSES: [Class; 256] = {
    let (mut table, mut byte) = ([Class::Other; 256], 0_u8);
    while byte < 128 {
        table[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' => Class::Word,
            b' ' | b'\t' | b'\n' | b'\r' => Class::Blank,
            _ => Class::Other,
        };
        byte += 1;
    }
    table
};

#[inline]
pub(super) fn is_word(byte: u8) -> bool {
    CLASSES[usize::from(byte)] == Class::Word
}

pub(super) struct Scanner<'s> {
    pub(super) text: &'s str,
    pub(super) at: usize,
}

impl<'s> Scanner<'s> {
    /// The next byte, or NUL at the end.
    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.ahead(0)
    }

    #[inline]
    pub(super) fn ahead(&self, distance: usize) -> u8 {
        self.text.as_bytes().get(self.at + distance).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == byte;
        self.at += usize::from(is_there);
        is_there
    }

    /// Takes a keyword and the blanks after it, of which there must be one.
    #[inline]
    pub(super) fn eat_keyword<const N: usize>(&mut self, keyword: &[u8; N]) -> bool {
        let is_there =
            self.rest().first_chunk() == Some(keyword) && matches!(self.ahead(N), b' ' | b'\t');
        if is_there {
            self.at += N + 1;
            self.skip_blanks();
        }
        is_there
    }

    #[inline]
    pub(super) fn rest(&self) -> &'s [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// Takes a line that holds only `.b8` and one byte, if the next line starts with a directive.
    #[inline]
    pub(super) fn byte_line(&mut self) -> Option<u8> {
        let digit = |byte: u8| u32::from(byte - b'0');
        let (value, length) = match *self.rest().strip_prefix(b"\n.b8 ")? {
            [a @ b'0'..=b'9', b'\n', b'.', ..] => (digit(a), 1),
            [a @ b'1'..=b'9', b @ b'0'..=b'9', b'\n', b'.', ..] => (10 * digit(a) + digit(b), 2),
            [a @ b'1'..=b'2', b @ b'0'..=b'9', c @ b'0'..=b'9', b'\n', b'.', ..] => {
                (100 * digit(a) + 10 * digit(b) + digit(c), 3)
            }
            _ => return None,
        };
        u8::try_from(value).ok().inspect(|_| self.at += "\n.b8 ".len() + length)
    }

    #[inline]
    pub(super) fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        let (bytes, mut at) = (self.text.as_bytes(), self.at);
        while at < bytes.len() && wanted(bytes[at]) {
            at += 1;
        }
        self.at = at;
    }

    #[inline]
    pub(super) fn skip_blanks(&mut self) {
        self.skip_while(|byte| CLASSES[usize::from(byte)] == Class::Blank);
    }

    /// Skips white space and line comments.
    #[inline]
    pub(super) fn skip_gap(&mut self) {
        self.skip_blanks();
        if self.peek() == b'/' {
            self.skip_comments();
        }
    }

    #[inline(never)]
    fn skip_comments(&mut self) {
        while let Some(comment) = self.rest().strip_prefix(b"//") {
            self.at += 2 + memchr::memchr2(b'\n', b'\r', comment).unwrap_or(comment.len());
            self.skip_blanks();
        }
    }

    #[inline]
    pub(super) fn since(&self, start: usize) -> Span {
        Span::new(start as u32, self.at as u32)
    }

    #[inline]
    pub(super) fn slice(&self, span: Span) -> &'s str {
        &self.text[span.range()]
    }

    /// An identifier that is not a keyword.
    #[inline]
    pub(super) fn word(&mut self) -> Option<Span> {
        let (start, first) = (self.at, self.peek());
        let has_start = first.is_ascii_alphabetic()
            || matches!(first, b'_' | b'$' | b'%') && is_word(self.ahead(1));
        if !has_start {
            return None;
        }
        self.at += 1;
        // Mangled names are long, and eight bytes at a time need one test of the bounds.
        while self
            .rest()
            .first_chunk::<8>()
            .is_some_and(|chunk| chunk.iter().all(|&byte| is_word(byte)))
        {
            self.at += 8;
        }
        self.skip_while(is_word);
        (!matches!(&self.text.as_bytes()[start..self.at], b"call" | b"WARP_SZ"))
            .then(|| self.since(start))
    }

    /// Skips modifiers such as `.shared::cta.u32`.
    #[inline]
    pub(super) fn skip_modifiers(&mut self) {
        while self.peek() == b'.' && self.ahead(1).is_ascii_alphanumeric() {
            self.at += 1;
            self.skip_while(is_word);
            while self.peek() == b':'
                && self.ahead(1) == b':'
                && self.ahead(2).is_ascii_alphanumeric()
            {
                self.at += 2;
                self.skip_while(|byte| is_word(byte) && byte != b'$');
            }
        }
    }

    /// Decimal digits. A leading zero would make them octal.
    #[inline]
    pub(super) fn digits(&mut self) -> Option<i64> {
        let (rest, mut length, mut value) = (self.rest(), 0, 0_i64);
        while let Some(&digit @ b'0'..=b'9') = rest.get(length) {
            value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            length += 1;
        }
        self.at += length;
        let is_whole = rest.get(length).is_none_or(|&next| !is_word(next) && next != b'.');
        (is_whole && (length == 1 || (2..=DECIMAL_DIGITS).contains(&length) && rest[0] != b'0'))
            .then_some(value)
    }

    /// A decimal integer with an optional minus.
    #[inline]
    pub(super) fn decimal(&mut self) -> Option<i64> {
        let sign = if self.eat(b'-') { -1 } else { 1 };
        self.digits().map(|value| sign * value)
    }

    /// A decimal integer, or a literal with hexadecimal digits.
    #[inline]
    pub(super) fn constant(&mut self) -> Option<Constant> {
        if self.peek() != b'0' || !self.ahead(1).is_ascii_alphabetic() {
            return self.decimal().map(Constant::Signed);
        }
        let (start, kind) = (self.at, self.ahead(1));
        self.at += 2;
        self.skip_while(|byte| byte.is_ascii_hexdigit());
        let literal = self.slice(self.since(start));
        match (kind, literal.len() - 2) {
            (b'x', 1..) => constant::integer_literal(literal).ok(),
            (b'f', 8) | (b'd', 16) => constant::float_literal(literal).ok(),
            _ => None,
        }
    }
}
