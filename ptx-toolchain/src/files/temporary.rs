//! Temporary files and folders, listed so that a signal can have them removed at once.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

static PATHS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
/// Shared while a path is made or given up, and taken for good when the process ends.
static GATE: RwLock<()> = RwLock::new(());

/// A file or folder that is removed when this is dropped, or by [`Temporary::remove_all`].
#[derive(Debug)]
pub struct Temporary(PathBuf);

impl Temporary {
    /// A new folder in `parent`, which only this user can enter.
    pub fn folder(parent: &Path) -> io::Result<Self> {
        let _gate = enter();
        let folder = tempfile::TempDir::with_prefix_in("ptxkit-", std::path::absolute(parent)?)?;
        Ok(Self::listed(folder.keep()))
    }

    /// A new file in `folder`, with a new file's usual permissions.
    pub fn file(folder: &Path, contents: &[u8]) -> io::Result<(Self, File)> {
        let gate = enter();
        let file = tempfile::Builder::new()
            .prefix(".ptxkit-")
            .make_in(folder, |at| File::create_new(at))?;
        let (mut file, path) = file.keep()?;
        let this = Self::listed(path);
        drop(gate);
        file.write_all(contents)?;
        Ok((this, file))
    }

    /// Moves it to `destination`, replacing any file there.
    pub fn persist(self, destination: &Path) -> io::Result<()> {
        let _gate = enter();
        fs::rename(&self.0, destination).inspect(|()| _ = with_paths(|it| it.remove(&self.0)))
    }

    /// Removes all that exist. The process must end next, as any thread that needs one waits for ever.
    pub fn remove_all() {
        std::mem::forget(GATE.write());
        with_paths(std::mem::take).iter().for_each(|path| remove(path));
    }

    fn listed(path: PathBuf) -> Self {
        with_paths(|it| it.insert(path.clone()));
        Self(path)
    }
}

impl AsRef<Path> for Temporary {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _gate = enter();
        if with_paths(|it| it.remove(&self.0)) {
            remove(&self.0);
        }
    }
}

fn enter() -> RwLockReadGuard<'static, ()> {
    GATE.read().unwrap_or_else(PoisonError::into_inner)
}

fn with_paths<T>(work: impl FnOnce(&mut BTreeSet<PathBuf>) -> T) -> T {
    work(&mut PATHS.lock().unwrap_or_else(PoisonError::into_inner))
}

/// A tool that has just been killed may still finish creating a file, so a folder gets several tries.
fn remove(path: &Path) {
    const TRIES: usize = 3;
    _ = fs::remove_file(path).is_ok() || (0..TRIES).any(|_| fs::remove_dir_all(path).is_ok());
}
