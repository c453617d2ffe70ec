//! Globs for the names of files: `*` and `?` within a name, and `**` for any folders.

use std::path::{Component, Path, PathBuf};

use wildmatch::WildMatch;

#[derive(Clone, Debug)]
pub(super) struct Pattern(pub(super) PathBuf);

impl Pattern {
    pub(super) fn is_glob(path: &Path) -> bool {
        parts(path).any(|part| part.contains(['*', '?']))
    }

    /// The folder that all matches lie in, and how far below it they can be.
    pub(super) fn reach(&self) -> (PathBuf, usize) {
        let folder = self.0.ancestors().find(|it| !Self::is_glob(it)).unwrap_or(Path::new(""));
        let depth = parts(&self.0).count() - parts(folder).count();
        (folder.to_owned(), if parts(&self.0).any(|it| it == "**") { usize::MAX } else { depth })
    }

    pub(super) fn matches(&self, path: &Path) -> bool {
        self.matches_from(path, false)
    }

    /// Whether it matches the file's name, or that with some of the folders before it.
    pub(super) fn matches_end(&self, path: &Path) -> bool {
        self.matches_from(path, true)
    }

    fn matches_from(&self, path: &Path, starts_anywhere: bool) -> bool {
        let names = Vec::from_iter(parts(path));
        // Whether the pattern so far can end after that many names.
        let mut ends = Vec::from_iter((0..=names.len()).map(|at| at == 0 || starts_anywhere));
        for part in parts(&self.0) {
            let glob = WildMatch::new(&part);
            let ends_at = |at: usize| match &*part {
                "**" => ends[..=at].contains(&true),
                _ => at > 0 && ends[at - 1] && glob.matches(&names[at - 1]),
            };
            ends = (0..=names.len()).map(ends_at).collect();
        }
        ends[names.len()]
    }
}

fn parts(path: &Path) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    let named =
        path.components().filter(|it| !matches!(it, Component::CurDir | Component::Prefix(_)));
    named.map(|it| it.as_os_str().to_string_lossy())
}
