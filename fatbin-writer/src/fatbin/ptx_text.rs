//! PTX as a fatbin stores it. Nothing here needs the text to parse, since ptxas may know more
//! than we do.

use ptx_parser::{Target, Version};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The text without a byte-order mark or the NULs that end it in a fatbin or from NVRTC.
pub(crate) fn trim(text: &[u8]) -> &[u8] {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    &text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// The `.version` and `.target` with which a module starts.
pub(crate) fn header(text: &[u8]) -> Option<(Version, Target)> {
    let mut rest = trim(text);
    let mut word = || next_word(&mut rest);
    word().filter(|&word| word == ".version")?;
    let version = word()?.parse().ok()?;
    word().filter(|&word| word == ".target")?;
    let mut options = std::iter::from_fn(word).take_while(|word| !word.starts_with('.'));
    Some((version, options.find_map(|option| option.parse().ok())?))
}

fn next_word<'a>(text: &mut &'a [u8]) -> Option<&'a str> {
    loop {
        let skipped = match **text {
            [b'#', ..] => line_length(text),
            [first, ..] if first == b',' || is_space(first) => 1,
            _ => comment_length(text),
        };
        if skipped == 0 {
            break;
        }
        *text = &text[skipped..];
    }
    let length = text.iter().take_while(|&&byte| byte == b'.' || is_word(byte)).count();
    let (word, rest) = text.split_at(length);
    *text = rest;
    str::from_utf8(word).ok().filter(|word| !word.is_empty())
}

/// Drops comments and repeated blanks, byte for byte as fatbinary does, except that CRLF becomes LF
/// and that comments and strings are those that ptxas sees.
pub(super) fn minify(text: &[u8]) -> Vec<u8> {
    let mut output = Vec::with_capacity(text.len() + 1);
    let (mut at, mut previous, mut in_string) = (0, b' ', false);
    while let Some(&byte) = text.get(at) {
        let comment = if byte == b'/' && !in_string { comment_length(&text[at..]) } else { 0 };
        if comment > 0 {
            at += comment;
            previous = b'/';
            if [output.last(), text.get(at)].iter().all(|side| side.is_some_and(|&b| is_word(b))) {
                output.push(b' ');
            }
            continue;
        }
        in_string = byte != b'\n' && in_string != (byte == b'"');
        let is_spare = match byte {
            b' ' | b'\t' => is_space(previous),
            b'\r' => text.get(at + 1) == Some(&b'\n'),
            _ => false,
        };
        if in_string || !is_spare {
            output.push(byte);
        }
        (at, previous) = (at + 1, byte);
    }
    output
}

/// The length of the comment at the start of `text`, or 0.
fn comment_length(text: &[u8]) -> usize {
    match text {
        [b'/', b'/', ..] => line_length(text),
        [b'/', b'*', rest @ ..] => {
            memchr::memmem::find(rest, b"*/").map_or(text.len(), |end| end + 4)
        }
        _ => 0,
    }
}

fn line_length(text: &[u8]) -> usize {
    memchr::memchr(b'\n', text).unwrap_or(text.len())
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minified(text: &str) -> String {
        String::from_utf8(minify(text.as_bytes())).unwrap()
    }

    #[test]
    fn blanks_and_comments_go_as_in_fatbinary() {
        let text = "\t .a  b\t\tc // x\n \x0c\x0b d /* a\n */  e \"  // q \"  f\n";
        assert_eq!(minified(text), ".a b\tc \n\x0c\x0bd  e \"  // q \" f\n");
    }

    #[test]
    fn comments_never_change_the_meaning() {
        assert_eq!(minified("bra/**//**/done;"), "bra done;");
        assert_eq!(minified("a /*/ still a comment */;"), "a ;");
        assert_eq!(minified("a; // b\r trap;\r\nc;\r\n"), "a; \nc;\n");
        assert_eq!(minified(r#""C:\" "a/*b" "*/" // c"#), r#""C:\" "a/*b" "*/" "#);
    }

    #[test]
    fn the_header_is_not_taken_from_a_comment() {
        let text =
            b"// .version 1.0\n#line 1\n.version/**/8.10 .target debug, sm_90a\n.address_size 64";
        assert_eq!(header(text), Some((Version::new(8, 10), "sm_90a".parse().unwrap())));
        assert_eq!(header(b".version 8.0\n.target debug\n.entry sm_80"), None);
    }
}
