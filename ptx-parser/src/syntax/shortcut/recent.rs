//! The mnemonics and register stems met so far, found by their bytes without scanning or interning them again.

use super::scanner::{ONES, Scanner, bytes_before, first_bytes};
use crate::ast::{Name, Symbol};
use crate::syntax::tree::TreeBuilder;

const MNEMONICS: usize = 256;
const STEMS: usize = 64;

/// Two caches in which a text has one slot, and pushes out what was there.
pub(super) struct Recent {
    mnemonics: [Option<(u128, Symbol)>; MNEMONICS],
    stems: [Option<(u64, Name)>; STEMS],
}

impl Recent {
    pub(super) fn new() -> Self {
        Self { mnemonics: [None; MNEMONICS], stems: [None; STEMS] }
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
        let mut after = Scanner { at: s.at + length, ..*s };
        let number = after.few_digits()?;
        s.at = after.at;
        Some(stem.numbered(number))
    }

    /// Takes any name.
    #[inline(never)]
    pub(super) fn new_name(&mut self, s: &mut Scanner, b: &mut TreeBuilder) -> Option<Name> {
        let (stem, word) = (stem_key(s), s.word()?);
        let name = b.name(word);
        // The key stands for the stem if the rest of the word is a number.
        if let Some((key, length)) = stem.filter(|&(_, length)| length < word.range().len())
            && (Scanner { at: word.start as usize + length, ..*s }).few_digits().is_some()
        {
            self.stems[slot::<STEMS>(key)] = Some((key, name.unnumbered()));
        }
        Some(name)
    }
}

/// The bytes before the next blank, if there are fewer than sixteen, and how many they are.
#[inline(always)]
fn mnemonic_key(s: &Scanner) -> Option<(u128, usize)> {
    let bytes = u128::from_le_bytes(*s.rest().first_chunk()?);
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
