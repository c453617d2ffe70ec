//! The mnemonics, stems of names and `.loc` lines met so far, found by their bytes without reading them again.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::scanner::{ONES, Scanner, bytes_before, first_bytes};
use crate::ast::{Inlined, Name, Position, Symbol};
use crate::source::Span;
use crate::syntax::tree::TreeBuilder;

const MNEMONICS: usize = 256;
const STEMS: usize = 64;
const PREFIXES: usize = 4;
const LOCS: usize = 512;
/// A longer `.loc` line is read each time.
const LOC_BYTES: usize = 96;

type Loc = (Position, Option<Inlined>);

/// Caches in which a text has one slot, and pushes out what was there.
pub(super) struct Recent {
    mnemonics: [Option<(u128, Symbol)>; MNEMONICS],
    /// Those of registers.
    stems: [Option<(u64, Name)>; STEMS],
    /// The last few other stems, such as `$L__BB3_`.
    prefixes: [Prefix; PREFIXES],
    next_prefix: usize,
    /// Each with its text. Inlining and unrolling repeat the same few lines.
    locs: [Option<(Span, Loc)>; LOCS],
}

#[derive(Clone, Copy)]
struct Prefix {
    bytes: u128,
    mask: u128,
    stem: Option<(Name, usize)>,
}

impl Recent {
    pub(super) fn new() -> Self {
        Self {
            mnemonics: [None; MNEMONICS],
            stems: [None; STEMS],
            prefixes: [Prefix { bytes: 1, mask: 0, stem: None }; PREFIXES],
            next_prefix: 0,
            locs: [None; LOCS],
        }
    }

    /// Takes a mnemonic that is known and has a blank after it.
    #[inline(always)]
    pub(super) fn mnemonic(&self, s: &mut Scanner) -> Option<Symbol> {
        let (key, length) = mnemonic_key(s)?;
        let (known, symbol) = self.mnemonics[mnemonic_slot(key)]?;
        (known == key).then(|| s.at += length).map(|()| symbol)
    }

    /// Takes the modifiers of the mnemonic that begins at `start`.
    #[inline(never)]
    pub(super) fn new_mnemonic(
        &mut self,
        s: &mut Scanner,
        b: &mut TreeBuilder,
        start: usize,
    ) -> Symbol {
        s.skip_modifiers();
        let symbol = b.symbol(s.since(start));
        if let Some((key, length)) = mnemonic_key(&Scanner { at: start, ..*s })
            && start + length == s.at
        {
            self.mnemonics[mnemonic_slot(key)] = Some((key, symbol));
        }
        symbol
    }

    /// Takes a name such as `%rd12` whose stem is known, unless a selector follows.
    #[inline(always)]
    pub(super) fn register(&self, s: &mut Scanner) -> Option<Name> {
        let (key, length) = stem_key(s)?;
        let (_, stem) = self.stems[slot::<STEMS>(key)].filter(|&(known, _)| known == key)?;
        numbered(s, (stem, length))
    }

    /// Takes any name.
    #[inline(never)]
    pub(super) fn name(&mut self, s: &mut Scanner, b: &mut TreeBuilder) -> Option<Name> {
        let bytes = s.sixteen_bytes().unwrap_or(0);
        let prefix = self.prefixes.iter().find(|prefix| bytes & prefix.mask == prefix.bytes);
        if let Some(name) = prefix.and_then(|prefix| numbered(s, prefix.stem?)) {
            return Some(name);
        }
        let start = *s;
        let word = s.word()?;
        let name = b.name(word);
        let length = s.slice(word).trim_end_matches(|it: char| it.is_ascii_digit()).len();
        let stem = (name.unnumbered(), length);
        if length < size_of::<u128>() && numbered(&mut { start }, stem) == Some(name) {
            self.remember(&start, stem);
        }
        Some(name)
    }

    /// Takes the operands of a `.loc`, with `read` unless they fill the rest of a line that is known.
    #[inline(always)]
    pub(super) fn loc(
        &mut self,
        s: &mut Scanner,
        read: impl FnOnce(&mut Scanner, &mut Self) -> Option<Loc>,
    ) -> Option<Loc> {
        let (start, rest) = (s.at, s.rest());
        let line = &rest[..memchr::memchr(b'\n', &rest[..rest.len().min(LOC_BYTES)]).unwrap_or(0)];
        let slot = slot::<LOCS>(FxBuildHasher.hash_one(line));
        if let Some((known, loc)) = self.locs[slot]
            && s.text.as_bytes()[known.range()] == *line
        {
            s.at += line.len();
            return Some(loc);
        }
        let loc = read(s, self)?;
        if s.at == start + line.len() {
            self.locs[slot] = Some((s.since(start), loc));
        }
        Some(loc)
    }

    fn remember(&mut self, start: &Scanner, (stem, length): (Name, usize)) {
        if let Some((key, _)) = stem_key(start).filter(|&(_, letters)| letters == length) {
            self.stems[slot::<STEMS>(key)] = Some((key, stem));
        } else if let Some(bytes) = start.sixteen_bytes() {
            let mask = !(u128::MAX << (8 * length));
            self.prefixes[self.next_prefix] =
                Prefix { bytes: bytes & mask, mask, stem: Some((stem, length)) };
            self.next_prefix = (self.next_prefix + 1) % PREFIXES;
        }
    }
}

/// Takes a stem of this length, if a plain number ends the word after it.
#[inline(always)]
fn numbered(s: &mut Scanner, (stem, length): (Name, usize)) -> Option<Name> {
    let mut after = Scanner { at: s.at + length, ..*s };
    let number = after.few_digits()?;
    s.at = after.at;
    Some(stem.numbered(number))
}

/// The bytes before the next blank, if there are fewer than sixteen, and how many they are.
#[inline(always)]
fn mnemonic_key(s: &Scanner) -> Option<(u128, usize)> {
    let bytes = s.sixteen_bytes()?;
    let (low, high) = (bytes as u64, (bytes >> 64) as u64);
    // A borrow can mark a byte falsely only after one that is marked rightly.
    let blanks = |bytes: u64| bytes.wrapping_sub(0x21 * ONES) & !bytes & (0x80 * ONES);
    let marks = u128::from(blanks(low)) | u128::from(blanks(high)) << 64;
    let before = (marks & marks.wrapping_neg()) >> 7;
    (marks != 0).then(|| (bytes & (before - 1), marks.trailing_zeros() as usize / 8))
}

#[inline(always)]
fn mnemonic_slot(key: u128) -> usize {
    slot::<MNEMONICS>(key as u64 ^ ((key >> 64) as u64).rotate_left(29))
}

/// A `%` with the letters after it, if there are fewer than seven, and how many bytes that is.
#[inline(always)]
fn stem_key(s: &Scanner) -> Option<(u64, usize)> {
    let bytes = s.eight_bytes().filter(|&bytes| bytes as u8 == b'%')?;
    // Letters have this bit, and digits do not.
    let length = bytes_before(!bytes & (0x40 * ONES) << 8)?;
    Some((first_bytes(bytes, length), length))
}

#[inline(always)]
fn slot<const SLOTS: usize>(key: u64) -> usize {
    (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - SLOTS.ilog2())) as usize
}
