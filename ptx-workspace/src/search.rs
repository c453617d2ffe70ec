//! The files that a list of paths stands for.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::WalkBuilder;
use ptx_toolchain::{ToolError, has_extension, is_hidden_or_built};

use crate::{Config, ConfigChoice, Configs, Error};

/// What to look for in folders.
#[derive(Clone, Debug)]
pub struct Search {
    /// The endings of the files, without their dots.
    pub extensions: &'static [&'static str],
    /// Where the settings, and so the exclusions, come from.
    pub config: ConfigChoice,
    /// Whether exclusions also hold for the paths that are named.
    pub force_exclude: bool,
    /// The path whose settings `-`, which is standard input, takes.
    pub standard_input: Option<PathBuf>,
}

/// The result of a [`Search`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Found {
    /// Each file once, with its settings. A file whose settings are wrong is left out.
    pub files: Vec<(PathBuf, Arc<Config>)>,
    /// Whether there was nothing to take or to leave out.
    pub is_empty: bool,
    /// The folders and settings that could not be read.
    pub errors: Vec<Error>,
}

/// What the walker's filter shares with the search.
struct Exclusions {
    configs: Configs,
    has_excluded: bool,
}

impl Search {
    /// Takes each named file, and searches each named folder in the order of its names.
    ///
    /// Hidden entries, links to folders and subfolders with a `CACHEDIR.TAG` are passed over. A `.gitignore` has no
    /// say, since PTX is mostly generated.
    pub fn run(&self, paths: &[PathBuf]) -> Found {
        let configs = Configs::new(self.config.clone());
        let shared = Arc::new(Mutex::new(Exclusions { configs, has_excluded: false }));
        let state = || shared.lock().expect("nothing panics under the lock");
        let (mut found, mut errors) = (Vec::new(), Vec::new());
        for path in paths {
            if self.force_exclude && state().configs.excludes_from_above(self.standing_for(path)) {
                state().has_excluded = true;
            } else if path.as_os_str() == "-" || !path.is_dir() {
                found.push(path.clone());
            } else {
                for entry in self.walk(path, Arc::clone(&shared)) {
                    match entry {
                        Ok(entry) if entry.depth() == 0 || is_folder(&entry) => {}
                        Ok(entry) => found.push(entry.into_path()),
                        Err(error) => errors.push(unreadable(error, path)),
                    }
                }
            }
        }
        let Exclusions { configs, has_excluded } = &mut *state();
        let is_empty = found.is_empty() && !*has_excluded;
        let mut seen = HashSet::new();
        found.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
        let files = found
            .into_iter()
            .filter_map(|path| configs.of(self.standing_for(&path)).map(|it| (path, it)))
            .collect();
        errors.extend(configs.take_errors());
        Found { files, is_empty, errors }
    }

    fn standing_for<'p>(&'p self, path: &'p Path) -> &'p Path {
        self.standard_input.as_deref().filter(|_| path.as_os_str() == "-").unwrap_or(path)
    }

    fn walk(&self, folder: &Path, shared: Arc<Mutex<Exclusions>>) -> ignore::Walk {
        let extensions = self.extensions;
        let is_wanted = move |entry: &ignore::DirEntry| {
            let (path, is_folder) = (entry.path(), is_folder(entry));
            // A broken link counts, so that it is reported and not taken to be in order.
            let is_input = || has_extension(path, extensions) && (path.is_file() || !path.exists());
            if is_hidden_or_built(path, is_folder) || !(is_folder || is_input()) {
                return false;
            }
            let mut state = shared.lock().expect("nothing panics under the lock");
            let is_excluded = state.configs.excludes(path);
            state.has_excluded |= is_excluded;
            !is_excluded
        };
        let mut walk = WalkBuilder::new(folder);
        walk.standard_filters(false).sort_by_file_name(Ord::cmp).filter_entry(is_wanted).build()
    }
}

fn is_folder(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn unreadable(error: ignore::Error, searched: &Path) -> Error {
    let path = if let ignore::Error::WithPath { path, .. } = &error { path } else { searched };
    let cause = error.io_error().map_or(io::ErrorKind::Other, io::Error::kind);
    Error::Io(ToolError::io("read", path)(cause.into()))
}
