//! The one place where the environment is read.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};

/// The process's environment variables, with overrides, and a record of the ones that were read.
///
/// The record is what lets a build script tell Cargo exactly which variables it depends on.
/// Clones share it.
///
/// ```
/// use ptx_toolchain::Env;
///
/// let env = Env::process().with("CUDA_HOME", "/opt/cuda");
/// assert_eq!(env.var("CUDA_HOME"), Some("/opt/cuda".into()));
/// assert_eq!(env.names_read(), ["CUDA_HOME"]);
/// ```
#[derive(Clone, Debug)]
pub struct Env {
    overrides: BTreeMap<String, OsString>,
    read: Arc<Mutex<BTreeSet<String>>>,
}

impl Env {
    /// The variables of this process.
    pub fn process() -> Self {
        Self { overrides: BTreeMap::new(), read: Arc::default() }
    }

    /// Overrides one variable, here and for the tools that are started. An empty value unsets it.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.overrides.insert(name.to_owned(), value.into());
        self
    }

    /// The same variables with a record of their own, for settings that cannot change an output.
    #[must_use]
    pub fn untracked(&self) -> Self {
        Self { overrides: self.overrides.clone(), read: Arc::default() }
    }

    /// The value of a variable. An empty one counts as unset.
    #[allow(clippy::disallowed_methods)]
    pub fn var(&self, name: &str) -> Option<OsString> {
        self.read.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
        let value = self.overrides.get(name).cloned().or_else(|| std::env::var_os(name));
        value.filter(|value| !value.is_empty())
    }

    /// The value of a variable as text.
    pub fn text(&self, name: &str) -> Option<String> {
        self.var(name).map(|value| value.to_string_lossy().into_owned())
    }

    /// The value of a variable as a path.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.var(name).map(PathBuf::from)
    }

    /// The variables that were asked for so far, set or not, in alphabetical order.
    pub fn names_read(&self) -> Vec<String> {
        self.read.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// The entries of a list such as `PATH`.
    pub(super) fn paths(&self, name: &str) -> Vec<PathBuf> {
        let list = self.var(name).unwrap_or_default();
        std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect()
    }

    /// Passes the overrides on to a tool, unless the command sets the variable itself.
    pub(super) fn apply_to(&self, command: &mut Command) {
        for (name, value) in &self.overrides {
            if command.get_envs().any(|(set, _)| set == name.as_str()) {
                continue;
            }
            if value.is_empty() {
                command.env_remove(name);
            } else {
                command.env(name, value);
            }
        }
    }
}

impl Default for Env {
    fn default() -> Self {
        Self::process()
    }
}
