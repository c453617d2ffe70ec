//! Whether a `.cu` file would still include the same text as when it was last compiled.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use fatbin_writer::internal::Hasher;

/// A digest of the `sources` of one compilation, and of the files in the searched `folders` that could be
/// included in their place. `None` if a source cannot be read.
pub(super) fn state<'a>(
    sources: &[PathBuf],
    folders: impl Iterator<Item = &'a Path>,
) -> Option<String> {
    let mut hasher = Hasher::new("sources");
    for file in sources {
        hasher.field(fs::read(file).ok()?);
    }
    for rival in folders.flat_map(|folder| namesakes(sources, folder)) {
        hasher.field(rival.as_os_str().as_encoded_bytes());
    }
    (!sources.is_empty()).then(|| hasher.finish().to_string())
}

/// nvcc does not say how an `#include` was spelt, so every tail of a source's path is tried.
fn namesakes(sources: &[PathBuf], folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let names: HashSet<_> = entries.map(|entry| entry.file_name()).collect();
    let mut found = Vec::new();
    for source in sources {
        let starts = source.iter().enumerate().filter(|(_, name)| names.contains(*name));
        let tails = starts.map(|(at, _)| source.iter().skip(at).collect::<PathBuf>());
        found.extend(tails.map(|tail| folder.join(tail)).filter(|path| path.is_file()));
    }
    found
}
