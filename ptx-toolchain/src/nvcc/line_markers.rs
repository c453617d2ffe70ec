//! The lines with which a preprocessor says where its text comes from.

use std::collections::HashSet;
use std::path::Path;

/// The number of the next line, its file as it is quoted, and the flags: from `# 12 "k.cu" 2 3` or `#line 12 "k.cu"`.
pub(super) fn parse(line: &str) -> Option<(usize, &str, &str)> {
    let (number, rest) = line.strip_prefix('#')?.trim_start_matches("line").split_once('"')?;
    let (file, flags) = rest.rsplit_once('"')?;
    Some((number.trim().parse().ok()?, file, flags))
}

/// The files that the text was read from, in order.
pub(super) fn files(preprocessed: &str) -> Vec<String> {
    let mut seen = HashSet::new();
    let quoted =
        preprocessed.lines().filter_map(parse).map(|it| it.1).filter(|&it| seen.insert(it));
    // Others are `<built-in>`, or made up by `#line`.
    quoted.map(unescaped).filter(|file| Path::new(file).is_file()).collect()
}

/// clang writes the bytes beyond ASCII in octal.
pub(super) fn unescaped(quoted: &str) -> String {
    let (mut name, mut rest) = (Vec::new(), quoted.as_bytes());
    while let [first, after @ ..] = rest {
        let (byte, after) = match (first, after) {
            (b'\\', [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..]) => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), after)
            }
            (b'\\', [escaped, after @ ..]) => (*escaped, after),
            _ => (*first, after),
        };
        name.push(byte);
        rest = after;
    }
    String::from_utf8_lossy(&name).into_owned()
}

#[test]
fn escapes_are_undone() {
    assert_eq!(unescaped(r"C:\\caf\303\251 \\x.h"), r"C:\café \x.h");
}
