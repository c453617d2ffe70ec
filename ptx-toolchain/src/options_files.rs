//! `--options-file`, which all of NVIDIA's tools read alike.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ptx_parser::Source;

use crate::{ToolError, read_file};

const SPELLINGS: [&str; 2] = ["--options-file", "-optf"];

/// How many options files one command line may read, and how much in all. That ends one that names itself.
const MOST_FILES: usize = 1_000;
const MOST_BYTES: usize = 64 << 20;

/// A command line with each `--options-file` replaced by the words in its files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Expanded {
    /// The words.
    pub words: Vec<OsString>,
    /// The files that were read.
    pub files: Vec<PathBuf>,
}

impl Expanded {
    /// Reads the files that `words` name, and those that these name.
    pub fn new(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self, ToolError> {
        let mut pending = Vec::from_iter(words.into_iter().map(Into::into));
        pending.reverse();
        let (mut expanded, mut bytes_read) = (Self::default(), 0);
        while let Some(word) = pending.pop() {
            let after = |name: &&str| word.as_encoded_bytes().strip_prefix(name.as_bytes());
            let list = match SPELLINGS.iter().find_map(after) {
                Some([b'=', list @ ..]) => list.to_vec(),
                Some([]) => pending.pop().map(OsString::into_encoded_bytes).ok_or_else(|| {
                    ToolError::Setting("`--options-file` needs a value".to_owned())
                })?,
                _ => {
                    expanded.words.push(word);
                    continue;
                }
            };
            for name in list.rsplit(|&byte| byte == b',') {
                let path = PathBuf::from(os_string(name.to_vec()));
                let bytes = read_file(&path).map_err(ToolError::io("read", &path))?;
                bytes_read += bytes.len();
                if expanded.files.len() >= MOST_FILES || bytes_read > MOST_BYTES {
                    return Err(ToolError::Setting(format!(
                        "the options file {} leads back to itself, or to more than {MOST_BYTES} bytes",
                        path.display()
                    )));
                }
                pending.extend(words_in(&path, bytes)?.into_iter().rev());
                expanded.files.push(path);
            }
        }
        Ok(expanded)
    }
}

fn words_in(path: &Path, mut bytes: Vec<u8>) -> Result<Vec<OsString>, ToolError> {
    if matches!(bytes[..], [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        bytes = Source::from_bytes("", &bytes).text().trim_start_matches('\u{feff}').into();
    }
    let unclosed = || ToolError::Setting(format!("a quote in {} is never closed", path.display()));
    split_words(&bytes).ok_or_else(unclosed)
}

/// Splits as NVIDIA's tools do, which know neither single quotes nor comments. `None` if a quote stays open.
pub fn split_words(text: &[u8]) -> Option<Vec<OsString>> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), Vec::new(), false);
    let mut bytes = text.iter().copied().chain([b' ']);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' if cfg!(unix) => word.extend(bytes.next()),
            _ if is_quoted || !byte.is_ascii_whitespace() => word.push(byte),
            _ if word.is_empty() => {}
            _ => words.push(os_string(std::mem::take(&mut word))),
        }
    }
    // A backslash at the very end has taken the space that ends the last word.
    words.extend(word.pop().filter(|_| !word.is_empty()).map(|_| os_string(word)));
    (!is_quoted).then_some(words)
}

/// What a tool printed or a file holds, as an argument. Unix takes any bytes there.
pub fn os_string(bytes: Vec<u8>) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&bytes).into_owned().into();
}
