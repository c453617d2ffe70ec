//! What the name of a file or folder says about it.

use std::path::Path;

/// Whether `path` ends in one of `extensions`, in either case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// Whether a search for sources passes over `path`: it is hidden, or it is tagged as a folder of build
/// products, as Cargo's `target` is.
pub fn is_hidden_or_built(path: &Path, is_folder: bool) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        || (is_folder && path.join("CACHEDIR.TAG").exists())
}
