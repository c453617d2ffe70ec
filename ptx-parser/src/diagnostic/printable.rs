//! Text from input, made safe to show.

use std::borrow::Cow;

/// Replaces each character that would steer a terminal or break the line with one visible character.
///
/// ```
/// assert_eq!(ptx_parser::diagnostic::printable("a\x1b[2J\n"), "a␛[2J␊");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.chars().all(|c| visible(c) == c) {
        text.into()
    } else {
        text.chars().map(visible).collect()
    }
}

fn visible(c: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    match c {
        '\t' => c,
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + u32::from(c)).unwrap_or('?'),
        // The other controls, the line separators, and the marks that reorder text.
        '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ => c,
    }
}
