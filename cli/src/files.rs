//! Reading inputs and writing outputs.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use ptx_parser::Diagnostic;
use ptx_toolchain::{check_outputs, has_extension, is_stream, read_file, read_stream, write_file};

use crate::failure::{self, Outcome};
use crate::{codes, response_files};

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
    match path.filter(|path| has_extension(path, &["ptx", "cubin", "fatbin", "o", "a"])) {
        Some(path) => Err(failure::usage(format!(
            "`{option}` takes the name of a file to write, and {} is named like an input",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// Refuses outputs that are named like source code, or that the command reads without naming them as inputs.
pub(crate) fn check_unlisted_inputs<'p>(
    outputs: impl IntoIterator<Item = &'p PathBuf>,
    inputs: &[PathBuf],
) -> Outcome {
    const SOURCES: [&str; 12] =
        ["cu", "cuh", "c", "cc", "cpp", "cxx", "h", "hpp", "hxx", "rs", "py", "ll"];
    let outputs = Vec::from_iter(outputs.into_iter().filter(|it| !is_standard_stream(it)));
    if let Some(source) = outputs.iter().find(|it| has_extension(it, &SOURCES)) {
        return Err(failure::usage(format!(
            "the output {} is named like source code",
            source.display()
        )));
    }
    let redirected =
        inputs.iter().any(|it| is_standard_stream(it)).then(|| PathBuf::from("/dev/stdin"));
    Ok(check_outputs(outputs, response_files::paths().into_iter().chain(redirected))?)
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
    let Some(contents) = with_original_bytes(text, original) else {
        let error = Diagnostic::error(
            &codes::UNDECODABLE,
            "this file would lose bytes, so it is left as it is",
        );
        return if is_unchanged {
            Ok(Some(original.to_vec()))
        } else {
            Err(error.in_file(display_name(path)).into())
        };
    };
    if is_standard_stream(path) {
        return Ok(Some(contents));
    }
    check_rewritable(path, original).map_err(|error| failure::io("write", path, error))?;
    write_file(path, contents)?;
    Ok(None)
}

/// Puts back the bytes that did not decode, such as a comment in GBK. `None` if the text outside ASCII has changed.
fn with_original_bytes(text: String, original: &[u8]) -> Option<Vec<u8>> {
    if !text.contains(char::REPLACEMENT_CHARACTER) || str::from_utf8(original).is_ok() {
        return Some(text.into());
    }
    let is_alike = |a: &u8, b: &u8| a.is_ascii() == b.is_ascii();
    let original = original.strip_prefix("\u{feff}".as_bytes()).unwrap_or(original);
    let mut runs = original.chunk_by(is_alike).filter(|it| !it.is_ascii());
    let restored = text.as_bytes().chunk_by(is_alike).map(|run| match run.is_ascii() {
        true => Some(run),
        false => runs.next().filter(|it| String::from_utf8_lossy(it).as_bytes() == run),
    });
    let restored = restored.collect::<Option<Vec<_>>>()?.concat();
    runs.next().is_none().then_some(restored)
}

/// A file is replaced by renaming, which its own permissions would not stop.
fn check_rewritable(path: &Path, original: &[u8]) -> io::Result<()> {
    if is_stream(path) {
        return Err(io::Error::other("it is a pipe or device; `-` stands for standard input"));
    }
    if path.metadata()?.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    if read_file(path)? != original {
        return Err(io::Error::other("it has changed since it was read"));
    }
    File::options().write(true).open(path).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_was_saved_meanwhile_stays() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "saved").unwrap();
        assert!(rewrite(file.path(), b"read", "formatted".into(), false).is_err());
        assert_eq!(read(file.path()).unwrap(), b"saved");
    }
}
