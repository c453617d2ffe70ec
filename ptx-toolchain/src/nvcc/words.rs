//! Making sure that nvcc takes each argument for what it is.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::ToolError;

/// nvcc hands its arguments to a shell inside double quotes, and escapes none of this.
pub(super) fn inert(word: &OsStr) -> Result<&OsStr, ToolError> {
    let text = word.to_string_lossy();
    let escapes_a_quote = cfg!(unix) && (text.contains("\\\"") || text.ends_with('\\'));
    if text.contains(['$', '`']) || escapes_a_quote { Err(shell_syntax(word)) } else { Ok(word) }
}

/// In a file's name, nvcc does not always escape a double quote either.
pub(super) fn inert_path(path: &Path) -> Result<&OsStr, ToolError> {
    let word = path.as_os_str();
    if word.as_encoded_bytes().contains(&b'"') { Err(shell_syntax(word)) } else { inert(word) }
}

fn shell_syntax(word: &OsStr) -> ToolError {
    ToolError::Setting(format!(
        "{word:?} cannot be given to nvcc, which would let a shell interpret it"
    ))
}

/// nvcc splits the values of `-I` and `-D` at commas.
pub(super) fn one_value(word: &OsStr) -> OsString {
    word.to_str().map_or_else(|| word.to_owned(), |text| text.replace(',', "\\,").into())
}

pub(super) fn not_an_option(file: &Path) -> PathBuf {
    if file.to_string_lossy().starts_with('-') {
        Path::new(".").join(file)
    } else {
        file.to_owned()
    }
}

/// Which spelling of an option is among `words`, which may be one argument or a variable's value.
pub(super) fn option_among(words: &OsStr, spellings: [&'static str; 2]) -> Option<&'static str> {
    let words = words.to_string_lossy();
    spellings.into_iter().find(|&name| words.split([' ', '\t', '=']).any(|word| word == name))
}
