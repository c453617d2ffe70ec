//! Reading inputs and writing outputs.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use ptx_parser::limits;

use crate::failure::{Failure, Outcome};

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
    contents.map_err(|error| Failure::io("read", path, &error))
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    if !file.metadata()?.is_file() {
        return read_stream(file);
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A pipe or device need not end, so it is read only up to the limit on PTX text.
fn read_stream(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut limited = stream.take(limits::SOURCE_BYTES as u64);
    limited.read_to_end(&mut bytes)?;
    if limited.limit() == 0 {
        return Err(io::Error::other(format!("it reaches the limit of {} bytes", bytes.len())));
    }
    Ok(bytes)
}

/// Replaces a file whole or not at all. It keeps its permissions, and a symbolic link to it stays one.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Outcome {
    replace(path, bytes).map_err(|error| Failure::io("write", path, &error))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // Renaming onto a device such as /dev/null would destroy it.
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(&path), |at| File::create_new(at))?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.persist(&path)?;
    Ok(())
}
