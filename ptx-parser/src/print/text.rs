//! Appends names and numbers by copies of a fixed length, which need no call. They are most of what is printed.

use crate::ast::{Name, Names, Symbol};

/// "000001002" and so on up to 999.
const TRIPLES: &str = {
    const DIGITS: [u8; 3000] = {
        let (mut digits, mut at) = ([b'0'; 3000], 0);
        while at < digits.len() {
            digits[at] += (at / 3 / [100, 10, 1][at % 3] % 10) as u8;
            at += 1;
        }
        digits
    };
    match str::from_utf8(&DIGITS) {
        Ok(text) => text,
        Err(_) => unreachable!(),
    }
};

/// Appends the first `length` bytes of `text`.
#[inline(always)]
fn push_start<const COPIED: usize>(out: &mut String, text: &str, length: usize) {
    match text.get(..COPIED).filter(|_| length <= COPIED) {
        Some(more) => {
            let end = out.len() + length;
            out.push_str(more);
            out.truncate(end);
        }
        None => out.push_str(&text[..length]),
    }
}

#[inline(always)]
pub(super) fn push_symbol(out: &mut String, names: &Names, symbol: Symbol) {
    let (text, length) = names.text_and_rest(symbol);
    push_start::<16>(out, text, length);
}

#[inline(always)]
pub(super) fn push_name(out: &mut String, names: &Names, name: Name) {
    push_symbol(out, names, name.stem());
    if let Some(number) = name.number() {
        push_number(out, number.into());
    }
}

#[inline(always)]
pub(super) fn push_number(out: &mut String, number: u64) {
    let (thousands, rest) = (number / 1000, (number % 1000) as usize);
    match thousands {
        0 => return push_small(out, rest),
        1..1000 => push_small(out, thousands as usize),
        _ => push_large(out, thousands),
    }
    out.push_str(&TRIPLES[3 * rest..][..3]);
}

#[inline(always)]
fn push_small(out: &mut String, number: usize) {
    let zeros = usize::from(number < 100) + usize::from(number < 10);
    push_start::<3>(out, &TRIPLES[3 * number + zeros..], 3 - zeros);
}

#[inline(never)]
fn push_large(out: &mut String, number: u64) {
    push_number(out, number);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_names_come_out_as_the_standard_library_writes_them() {
        let powers = (0..20).map(|exponent| 10_u64.pow(exponent));
        for number in (0..2100).chain(powers.flat_map(|it| [it - 1, it, it + 1])).chain([u64::MAX])
        {
            let mut out = String::new();
            push_number(&mut out, number);
            assert_eq!(out, number.to_string());
        }
        let mut names = Names::default();
        let texts =
            ["%r7", "fifteen_letters", "é", "sixteen_letters_", "seventeen_letters9", "last"];
        for (name, text) in texts.map(|text| (names.name(text), text)) {
            let mut out = String::new();
            push_name(&mut out, &names, name);
            assert_eq!(out, text);
        }
    }
}
