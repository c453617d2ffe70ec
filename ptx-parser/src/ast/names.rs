//! Interned text: mnemonics, strings and identifiers.

use std::fmt;
use std::hash::BuildHasher;
use std::num::NonZeroU32;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// A text interned in one module's [`Names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(NonZeroU32);

impl Symbol {
    #[inline]
    pub(super) fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    /// A dense index below [`Names::len`], for side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// An identifier of one module, held as a stem and a trailing number: `%r12` is `%r` and 12.
///
/// Registers then need no entry each, and `%r<100>` declares a range of numbers. Two names of one module are
/// equal when their text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    stem: Symbol,
    number: u32,
}

const NO_NUMBER: u32 = u32::MAX;
/// Nine digits always fit a `u32`.
const NUMBER_DIGITS: usize = 9;

impl Name {
    /// The text before the trailing number. Leading zeros of the number belong to it.
    #[inline]
    pub fn stem(self) -> Symbol {
        self.stem
    }

    /// The trailing number.
    #[inline]
    pub fn number(self) -> Option<u32> {
        (self.number != NO_NUMBER).then_some(self.number)
    }

    /// The member of `self<count>` with this number. `self` must not end in a digit, and `number` has at most
    /// nine digits.
    #[inline]
    #[must_use]
    pub fn numbered(self, number: u32) -> Self {
        Self { stem: self.stem, number }
    }

    /// The stem alone: the name that a `<count>` declaration of this name has.
    #[inline]
    #[must_use]
    pub fn unnumbered(self) -> Self {
        self.numbered(NO_NUMBER)
    }

    #[inline(always)]
    pub(super) fn to_bits(self) -> u64 {
        self.stem.0.get() as u64 | (self.number as u64) << 32
    }

    #[inline(always)]
    pub(super) fn from_bits(bits: u64) -> Self {
        let stem = NonZeroU32::new(bits as u32).unwrap_or(NonZeroU32::MIN);
        Self { stem: Symbol(stem), number: (bits >> 32) as u32 }
    }

    pub(crate) fn with_stem(self, stem: Symbol) -> Self {
        Self { stem, number: self.number }
    }
}

/// The interner of one module.
#[derive(Clone, Debug, Default)]
pub struct Names {
    text: String,
    /// The byte range of each symbol in `text`.
    ranges: Vec<(usize, usize)>,
    table: HashTable<Symbol>,
}

impl Names {
    /// Interns a mnemonic, a string or another text that is no identifier.
    #[inline]
    pub fn symbol(&mut self, text: &str) -> Symbol {
        self.find_symbol(text).unwrap_or_else(|| self.insert(text))
    }

    /// The symbol of a text, if it was interned.
    #[inline]
    pub fn find_symbol(&self, text: &str) -> Option<Symbol> {
        self.table.find(hash(text), |&symbol| self.bytes(symbol) == text.as_bytes()).copied()
    }

    /// Interns an identifier.
    pub fn name(&mut self, text: &str) -> Name {
        let (stem, number) = split_number(text);
        Name { stem: self.symbol(stem), number }
    }

    /// The name of an identifier. `None` means that the module does not use it; `Some` does not mean that it does.
    pub fn find_name(&self, text: &str) -> Option<Name> {
        let (stem, number) = split_number(text);
        Some(Name { stem: self.find_symbol(stem)?, number })
    }

    /// The text of a symbol of this interner.
    #[inline]
    pub fn text(&self, symbol: Symbol) -> &str {
        let (start, end) = self.ranges[symbol.index()];
        &self.text[start..end]
    }

    /// The text of a name of this interner.
    pub fn display(&self, name: Name) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| {
            f.write_str(self.text(name.stem))?;
            name.number().map_or(Ok(()), |number| write!(f, "{number}"))
        })
    }

    /// The text of a name of this interner, as a new string.
    pub fn string(&self, name: Name) -> String {
        let stem = self.text(name.stem);
        name.number().map_or_else(|| stem.to_owned(), |number| format!("{stem}{number}"))
    }

    /// How many symbols there are.
    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    /// Whether there are no symbols.
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// The text of a symbol with all that is stored after it, and the length of the symbol.
    #[inline]
    pub(crate) fn text_and_rest(&self, symbol: Symbol) -> (&str, usize) {
        let (start, end) = self.ranges[symbol.index()];
        (&self.text[start..], end - start)
    }

    /// Every text, in the order of [`Symbol::index`].
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.ranges.iter().map(|&(start, end)| &self.text[start..end])
    }

    #[inline]
    pub(crate) fn bytes(&self, symbol: Symbol) -> &[u8] {
        let (start, end) = self.ranges[symbol.index()];
        &self.text.as_bytes()[start..end]
    }

    #[inline(never)]
    fn insert(&mut self, new: &str) -> Symbol {
        let Self { text, ranges, table } = self;
        let symbol = Symbol::new(ranges.len());
        ranges.push((text.len(), text.len() + new.len()));
        text.push_str(new);
        table.insert_unique(hash(new), symbol, |symbol| {
            let (start, end) = ranges[symbol.index()];
            hash(&text[start..end])
        });
        symbol
    }
}

#[inline]
fn hash(text: &str) -> u64 {
    FxBuildHasher.hash_one(text)
}

/// Splits off the longest trailing number that prints back as written.
#[inline]
fn split_number(text: &str) -> (&str, u32) {
    let bytes = text.as_bytes();
    let mut start = bytes.len();
    while start > 0 && bytes[start - 1].is_ascii_digit() && bytes.len() - start < NUMBER_DIGITS {
        start -= 1;
    }
    if start == bytes.len() {
        return (text, NO_NUMBER);
    }
    while start + 1 < bytes.len() && bytes[start] == b'0' {
        start += 1;
    }
    let number =
        bytes[start..].iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
    (&text[..start], number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_print_as_written() {
        let mut names = Names::default();
        for text in ["%r", "%r0", "%r12", "%r007", "%r000", "x12345678901234", "$L__BB0_3"] {
            let name = names.name(text);
            assert_eq!(names.string(name), text);
            assert_eq!(names.find_name(text), Some(name));
        }
        assert_eq!(names.name("%r").numbered(12), names.name("%r12"));
    }
}
