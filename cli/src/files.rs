//! Reading inputs and writing outputs.

use std::fs::File;
use std::io;
use std::path::Path;

use ptx_parser::Diagnostic;
use ptx_toolchain::{has_extension, is_stream, read_file, read_stream, write_file};

use crate::codes;
use crate::failure::{self, Outcome};

/// Whether a path is `-`, which stands for standard input or output.
pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The name of an input in diagnostics.
pub(crate) fn display_name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

/// The contents of a file, or of standard input for `-`.
pub(crate) fn read(path: &Path) -> Outcome<Vec<u8>> {
    let contents =
        if is_standard_stream(path) { read_stream(io::stdin()) } else { read_file(path) };
    contents.map_err(|error| failure::io("read", Path::new(&display_name(path)), error))
}

/// Refuses to write the report that `option` asks for over code. In `--map *.ptx` that is meant as an input.
pub(crate) fn check_report_name(option: &str, path: Option<&Path>) -> Outcome {
    match path.filter(|path| has_extension(path, &["ptx", "cu", "cubin", "fatbin", "o", "a"])) {
        Some(path) => Err(failure::usage(format!(
            "`{option}` takes the name of a file to write, and {} is named like an input",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// Puts `text` in place of the `original` bytes of an input. For standard input it returns what to print.
pub(crate) fn rewrite(
    path: &Path,
    original: &[u8],
    text: String,
    is_unchanged: bool,
) -> Outcome<Option<Vec<u8>>> {
    if is_unchanged && !is_standard_stream(path) {
        return Ok(None);
    }
    if text.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(original).is_err() {
        if is_unchanged {
            return Ok(Some(original.to_vec()));
        }
        let error = Diagnostic::error(
            &codes::UNDECODABLE,
            "this file is not valid UTF-8, so it is left as it is",
        );
        return Err(error.in_file(display_name(path)).into());
    }
    if is_standard_stream(path) {
        return Ok(Some(text.into()));
    }
    check_rewritable(path).map_err(|error| failure::io("write", path, error))?;
    write_file(path, text.as_bytes())?;
    Ok(None)
}

/// A file is replaced by renaming, which its own permissions would not stop.
fn check_rewritable(path: &Path) -> io::Result<()> {
    if is_stream(path) {
        return Err(io::Error::other("it is a pipe or device; `-` stands for standard input"));
    }
    if path.metadata()?.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    File::options().write(true).open(path).map(drop)
}
