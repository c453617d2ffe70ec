//! Writing entries out. File names take nothing from the input's contents but numbers, and an
//! existing name is replaced and never followed, so nothing lands outside the folder.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use fatbin_writer::EntryKind;
use ptx_toolchain::Temporary;

use super::Listed;
use crate::failure::{self, Outcome};
use crate::files;

pub(super) struct Extraction {
    folder: PathBuf,
}

/// A file that is written, but not yet under its name. Dropping it removes it.
pub(super) struct Staged {
    temporary: Temporary,
    path: PathBuf,
}

impl Extraction {
    pub(super) fn new(folder: &Path) -> Outcome<Self> {
        fs::create_dir_all(folder).map_err(|error| failure::io("create", folder, error))?;
        Ok(Self { folder: folder.to_owned() })
    }

    /// Gives each entry a name such as `input.2.sm_90.cubin`, counting each ending by itself.
    pub(super) fn name_files(&self, input: &Path, entries: &mut [Listed<'_>]) {
        let stem = input.file_stem().filter(|_| !files::is_standard_stream(input));
        let mut counts = HashMap::new();
        for listed in entries {
            let ending = match listed.entry.kind() {
                EntryKind::Cubin => "cubin",
                EntryKind::Ptx | EntryKind::RelocatablePtx => "ptx",
                EntryKind::LtoIr => "ltoir",
                _ => "bin",
            };
            let count = counts.entry(ending).and_modify(|count| *count += 1).or_insert(1usize);
            let mut name = stem.unwrap_or("stdin".as_ref()).to_owned();
            name.push(format!(".{count}.{}.{ending}", listed.entry.target()));
            listed.extracted_to = Some(self.folder.join(name));
        }
    }

    pub(super) fn stage(&self, path: &Path, contents: &[u8]) -> Outcome<Staged> {
        let (temporary, _) = Temporary::file(&self.folder, contents)
            .map_err(|error| failure::io("write", path, error))?;
        Ok(Staged { temporary, path: path.to_owned() })
    }
}

impl Staged {
    pub(super) fn commit(self) -> Outcome {
        self.temporary.persist(&self.path).map_err(|error| failure::io("write", &self.path, error))
    }
}
