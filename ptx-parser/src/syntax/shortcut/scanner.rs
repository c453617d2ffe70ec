//! The plainest spellings of tokens, read straight from the bytes. `None` means "leave it to the lexer".

use crate::ast::Constant;
use crate::source::Span;
use crate::syntax::constant;
use crate::syntax::lexer::is_reserved;

/// Eighteen digits always fit an `i64`.
const DECIMAL_DIGITS: usize = 18;
/// Times a byte, this is that byte in all eight places.
pub(super) const ONES: u64 = u64::MAX / 0xFF;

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
fn is_word(byte: u8) -> bool {
    CLASSES[usize::from(byte)] == Class::Word
}

#[inline(always)]
fn is_blank(byte: u8) -> bool {
    CLASSES[usize::from(byte)] == Class::Blank
}

/// How many of eight bytes come before the first in which `marks` has a bit.
#[inline(always)]
pub(super) fn bytes_before(marks: u64) -> Option<usize> {
    (marks != 0).then_some(marks.trailing_zeros() as usize / 8)
}

/// Clears all but the first `count` of eight bytes.
#[inline(always)]
pub(super) fn first_bytes(bytes: u64, count: usize) -> u64 {
    bytes & !(u64::MAX << (8 * count))
}

#[derive(Clone, Copy)]
pub(super) struct Scanner<'s> {
    pub(super) text: &'s str,
    pub(super) at: usize,
}

impl<'s> Scanner<'s> {
    /// Calls a function that is not inlined. It gets a copy, so that this scanner can stay in registers.
    #[inline(always)]
    pub(super) fn apart<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut copy = *self;
        let result = read(&mut copy);
        self.at = copy.at;
        result
    }

    /// The next eight bytes, with the first as the lowest.
    #[inline(always)]
    pub(super) fn eight_bytes(&self) -> Option<u64> {
        Some(u64::from_le_bytes(*self.text.as_bytes().get(self.at..)?.first_chunk()?))
    }

    #[inline(always)]
    pub(super) fn sixteen_bytes(&self) -> Option<u128> {
        Some(u128::from_le_bytes(*self.text.as_bytes().get(self.at..)?.first_chunk()?))
    }

    /// The next byte, or NUL at the end.
    #[inline(always)]
    pub(super) fn peek(&self) -> u8 {
        self.ahead(0)
    }

    #[inline(always)]
    pub(super) fn ahead(&self, distance: usize) -> u8 {
        self.text.as_bytes().get(self.at + distance).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == byte;
        if is_there {
            self.at += 1;
        }
        is_there
    }

    /// Takes a comma and the blanks after it.
    #[inline(always)]
    pub(super) fn eat_comma(&mut self) -> bool {
        match self.rest() {
            [b',', b' ', b'%', ..] => self.at += 2,
            [b',', ..] => {
                self.at += 1;
                self.skip_blanks();
            }
            _ => return false,
        }
        true
    }

    /// The end of a unit that has no semicolon, if what follows cannot continue it.
    #[inline(always)]
    pub(super) fn open_end(&mut self) -> Option<u32> {
        let end = self.at as u32;
        self.skip_gap();
        (is_word(self.peek()) || matches!(self.peek(), b'.' | b'@' | b'{' | b'}')).then_some(end)
    }

    /// Takes a keyword and the blanks after it, of which there must be one.
    #[inline(always)]
    pub(super) fn eat_keyword<const N: usize>(&mut self, keyword: &[u8; N]) -> bool {
        let is_there =
            self.rest().first_chunk() == Some(keyword) && matches!(self.ahead(N), b' ' | b'\t');
        if is_there {
            self.at += N + 1;
            self.skip_blanks();
        }
        is_there
    }

    #[inline(always)]
    pub(super) fn rest(&self) -> &'s [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// Takes a line that holds only `.b8` and one byte, if the next line starts with a directive.
    #[inline(always)]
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

    #[inline(always)]
    pub(super) fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        let (bytes, mut at) = (self.text.as_bytes(), self.at);
        while at < bytes.len() && wanted(bytes[at]) {
            at += 1;
        }
        self.at = at;
    }

    #[inline(always)]
    pub(super) fn skip_blanks(&mut self) {
        self.skip_while(is_blank);
    }

    /// Skips white space and line comments.
    #[inline(always)]
    pub(super) fn skip_gap(&mut self) {
        self.skip_blanks();
        if self.peek() == b'/' {
            self.apart(Self::skip_comments);
        }
    }

    #[inline(never)]
    fn skip_comments(&mut self) {
        while let Some(comment) = self.rest().strip_prefix(b"//") {
            self.at += 2 + memchr::memchr(b'\n', comment).unwrap_or(comment.len());
            self.skip_blanks();
        }
    }

    #[inline(always)]
    pub(super) fn since(&self, start: usize) -> Span {
        Span::new(start as u32, self.at as u32)
    }

    #[inline(always)]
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
        self.skip_word();
        let word = &self.text.as_bytes()[start..self.at];
        (word != b"call" && !is_reserved(word)).then(|| self.since(start))
    }

    /// Names are long, and eight bytes at a time need one test of the bounds.
    #[inline(always)]
    pub(super) fn skip_word(&mut self) {
        let (chunks, _) = self.rest().as_chunks::<8>();
        for (whole, chunk) in chunks.iter().enumerate() {
            if let Some(length) = chunk.iter().position(|&byte| !is_word(byte)) {
                return self.at += 8 * whole + length;
            }
        }
        self.skip_while(is_word);
    }

    /// Skips modifiers such as `.shared::cta.u32`.
    #[inline]
    pub(super) fn skip_modifiers(&mut self) {
        while self.peek() == b'.' && self.ahead(1).is_ascii_alphanumeric() {
            self.at += 1;
            self.skip_word();
            while self.peek() == b':'
                && self.ahead(1) == b':'
                && self.ahead(2).is_ascii_alphanumeric()
            {
                self.at += 2;
                self.skip_while(|byte| is_word(byte) && byte != b'$');
            }
        }
    }

    /// Up to seven decimal digits, all read at once. A leading zero would make them octal.
    #[inline(always)]
    pub(super) fn few_digits(&mut self) -> Option<u32> {
        let bytes = self.eight_bytes()?;
        let values = bytes ^ (u64::from(b'0') * ONES);
        let above_nine = (values.wrapping_add((0x80 - 10) * ONES) | values) & (0x80 * ONES);
        let length = bytes_before(above_nine)?;
        let next = (bytes >> (8 * length)) as u8;
        if length == 0 || (length > 1 && values as u8 == 0) || is_word(next) || next == b'.' {
            return None;
        }
        self.at += length;
        // Each step joins neighbours: digits to pairs, pairs to fours, and those to the whole.
        let digits = values << (64 - 8 * length);
        let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
        Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32)
    }

    #[inline(never)]
    fn many_digits(&mut self) -> Option<i64> {
        let (start, first) = (self.at, self.peek());
        self.skip_word();
        let is_plain = first != b'0' && self.at - start <= DECIMAL_DIGITS && self.peek() != b'.';
        self.slice(self.since(start)).parse().ok().filter(|_| is_plain)
    }

    /// A decimal integer with an optional minus.
    #[inline(always)]
    pub(super) fn decimal(&mut self) -> Option<i64> {
        let sign = if self.eat(b'-') { -1 } else { 1 };
        let size = self.few_digits().map(i64::from).or_else(|| self.apart(Self::many_digits))?;
        Some(sign * size)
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
