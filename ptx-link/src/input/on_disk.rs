//! A file of PTX whose text is not kept, since a build after an edit needs only the hash of most inputs.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::{Digest, read_file};

use super::invalid;

pub(crate) struct OnDisk {
    path: PathBuf,
    pub(super) digest: Digest,
    pub(super) size: usize,
    pub(super) target: Target,
    /// Set once the file has turned out to hold something else.
    failure: OnceLock<Box<Diagnostic>>,
}

impl OnDisk {
    pub(super) fn new(path: &Path, digest: Digest, size: usize, target: Target) -> Self {
        Self { path: path.to_owned(), digest, size, target, failure: OnceLock::new() }
    }

    /// The text that was hashed.
    pub(super) fn read(&self, name: &str) -> Result<Vec<u8>, &Diagnostic> {
        let why = match read_file(&self.path) {
            Ok(text) if Digest::of(&text) == self.digest => return Ok(text),
            Ok(_) => "it was changed during the build".to_owned(),
            Err(error) => format!("it cannot be read a second time: {error}"),
        };
        Err(self.failure.get_or_init(|| invalid(name, why).with_help("run the build again").into()))
    }

    pub(super) fn failure(&self) -> Option<&Diagnostic> {
        self.failure.get().map(Box::as_ref)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use ptx_toolchain::Cache;

    use crate::input::Validation;
    use crate::{Input, InputCache, Linker};

    fn text(kernel: &str) -> String {
        format!(".version 8.0 .target sm_80 .entry {kernel}() {{ ret; }}{}", " ".repeat(40_000))
    }

    #[test]
    fn a_file_that_changes_after_its_summary_was_found_fails_that_build_only() {
        let folder = tempfile::tempdir().unwrap();
        let (path, inputs) = (folder.path().join("k.ptx"), InputCache::default());
        let summaries = Cache::new(folder.path());
        let summarise = |input: &Input| {
            _ = input.members()[0]
                .lone_ptx()
                .unwrap()
                .summary(Validation::Strict, Some(&summaries));
        };
        summarise(&Input::from_text("k.ptx", text("first")));
        let other = Input::from_text("other.ptx", text("other"));
        let link = |input| Linker::new().link(&[input, other.clone()]);

        fs::write(&path, text("first")).unwrap();
        let input = inputs.read_for_one_build(&path).unwrap();
        summarise(&input);
        fs::write(&path, text("later")).unwrap();
        assert!(link(input).unwrap_err().to_string().contains("changed during the build"));

        fs::write(&path, text("first")).unwrap();
        let linked = link(inputs.read_for_one_build(&path).unwrap()).unwrap();
        assert!(linked.module.to_string().contains("first"));
    }
}
