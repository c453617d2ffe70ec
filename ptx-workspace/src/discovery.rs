//! Which `ptx.toml` a file takes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Config, Error};

/// The name of the file with the settings for its folder and those below.
pub const CONFIG_FILE: &str = "ptx.toml";

/// Where settings come from.
#[derive(Clone, Debug, Default)]
pub enum ConfigChoice {
    /// The `ptx.toml` in each file's folder, or else the nearest above it.
    #[default]
    Nearest,
    /// This file.
    File(PathBuf),
    /// No file.
    Defaults,
}

/// The settings of any file. Each folder is looked at, and each `ptx.toml` read, only once.
#[derive(Debug, Default)]
pub struct Configs {
    choice: ConfigChoice,
    /// The canonical form of each folder as it was given.
    canonical: HashMap<PathBuf, PathBuf>,
    /// By canonical folder, or under the empty path where all files have the same.
    settings: HashMap<PathBuf, Option<Arc<Config>>>,
    errors: Vec<Error>,
}

impl Configs {
    /// Nothing is read until it is needed.
    pub fn new(choice: ConfigChoice) -> Self {
        Self { choice, ..Self::default() }
    }

    /// The settings of a file, which need not exist. If they are wrong, [`Self::take_errors`] says why.
    pub fn of(&mut self, path: &Path) -> Option<Arc<Config>> {
        let ConfigChoice::Nearest = self.choice else { return self.chosen() };
        let folder = self.folder_of(path);
        let mut passed = Vec::new();
        let found = folder.ancestors().find_map(|above| {
            if let Some(known) = self.settings.get(above) {
                return Some(known.clone());
            }
            passed.push(above.to_owned());
            let file = above.join(CONFIG_FILE);
            file.is_file().then(|| self.read(&file))
        });
        let config = found.unwrap_or_else(|| Some(Arc::default()));
        self.settings.extend(passed.into_iter().map(|folder| (folder, config.clone())));
        config
    }

    /// Whether a search passes over this file or folder. A folder's own `ptx.toml` has no say in that.
    pub fn excludes(&mut self, path: &Path) -> bool {
        self.of(path).is_some_and(|config| config.excludes(&self.absolute(path)))
    }

    /// Whether a search from further up would pass over this path, or a folder that it is in.
    pub fn excludes_from_above(&mut self, path: &Path) -> bool {
        self.absolute(path).ancestors().any(|it| self.excludes(it))
    }

    /// What was wrong with the files read since the last call.
    pub fn take_errors(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.errors)
    }

    fn chosen(&mut self) -> Option<Arc<Config>> {
        if let Some(known) = self.settings.get(Path::new("")) {
            return known.clone();
        }
        let config = match self.choice.clone() {
            ConfigChoice::File(file) => self.read(&file),
            _ => Some(Arc::default()),
        };
        self.settings.insert(PathBuf::new(), config.clone());
        config
    }

    fn read(&mut self, file: &Path) -> Option<Arc<Config>> {
        let config = Config::read(file, self.folder_of(file));
        config.map(Arc::new).map_err(|error| self.errors.push(error)).ok()
    }

    /// The canonical folder of a file, as far as that exists.
    fn folder_of(&mut self, path: &Path) -> PathBuf {
        let folder = Path::new(".").join(path.parent().unwrap_or(path));
        let resolve = |folder: &PathBuf| {
            let mut resolved = folder.ancestors().filter_map(|above| {
                Some(above.canonicalize().ok()?.join(folder.strip_prefix(above).ok()?))
            });
            resolved.next().map_or_else(|| folder.clone(), |it| it.components().collect())
        };
        self.canonical.entry(folder).or_insert_with_key(resolve).clone()
    }

    /// A link keeps its own name, which is the one that a pattern means.
    fn absolute(&mut self, path: &Path) -> PathBuf {
        match path.file_name() {
            Some(name) => self.folder_of(path).join(name),
            None => path.canonicalize().unwrap_or_else(|_| path.to_owned()),
        }
    }
}
