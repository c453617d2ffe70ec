//! Changes PTX by whole words and statements, which keeps far more of it valid than changing bytes does.

use std::ops::Range;

/// The body of a `fuzz_mutator!`: changes the first `size` bytes of `data`, and returns the new size.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut state = u64::from(seed);
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound.max(1)
    };
    let text = &data[..size];
    let (one, other) = (below(size), below(size));
    let (replaced, new) = match below(8) {
        0 => (statement(text, one), 0..0),
        1 | 2 => (statement(text, one).start..statement(text, one).start, statement(text, other)),
        3..=5 => (word(text, one), similar_word(text, word(text, one), other)),
        _ => return libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    };
    let changed = [&text[..replaced.start], &text[new], &text[replaced.end..]].concat();
    let size = changed.len().min(max_size);
    data[..size].copy_from_slice(&changed[..size]);
    size
}

fn statement(text: &[u8], at: usize) -> Range<usize> {
    let inside = around(text, at, |byte| !b";\n".contains(&byte));
    inside.start..text.len().min(inside.end + 1)
}

/// A name, number or modifier, with the dot before it.
fn word(text: &[u8], at: usize) -> Range<usize> {
    let word = around(text, at, |byte| byte.is_ascii_alphanumeric() || b"_$%".contains(&byte));
    word.start - usize::from(text[..word.start].ends_with(b"."))..word.end
}

/// The next word from `at` on that starts with the same kind of character as `model`.
fn similar_word(text: &[u8], model: Range<usize>, at: usize) -> Range<usize> {
    let kind = |word: &Range<usize>| {
        text.get(word.start).map(|byte| (byte.is_ascii_digit(), *byte == b'.', *byte == b'%'))
    };
    let mut words = (at..text.len()).take(256).map(|at| word(text, at));
    words.find(|word| !word.is_empty() && kind(word) == kind(&model)).unwrap_or(model)
}

fn around(text: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> Range<usize> {
    let before = text[..at].iter().rev().take_while(|&&byte| belongs(byte)).count();
    at - before..at + text[at..].iter().take_while(|&&byte| belongs(byte)).count()
}
