//! Temporary files and folders, listed so that a signal can have them removed at once.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};

static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// Shared while a path is made or given up, and taken for good when the process ends.
static GATE: RwLock<()> = RwLock::new(());

/// A file or folder that is removed when this is dropped, or by [`Temporary::remove_all`].
#[derive(Debug)]
pub struct Temporary(PathBuf);

impl Temporary {
    /// A new folder in `parent`, which only this user can enter.
    pub fn folder(parent: &Path) -> io::Result<Self> {
        let _gate = enter();
        #[cfg_attr(not(unix), allow(unused_mut))]
        let (path, mut builder) = (fresh_name(parent, "ptxkit-")?, fs::DirBuilder::new());
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.create(&path).map(|()| Self::listed(path))
    }

    /// A new file in `folder`, with a new file's usual permissions.
    pub fn file(folder: &Path, contents: &[u8]) -> io::Result<(Self, File)> {
        let gate = enter();
        let path = fresh_name(folder, ".ptxkit-")?;
        let (mut file, this) = (File::create_new(&path)?, Self::listed(path));
        drop(gate);
        file.write_all(contents)?;
        Ok((this, file))
    }

    /// Moves it to `destination`, replacing any file there.
    pub fn persist(self, destination: &Path) -> io::Result<()> {
        let _gate = enter();
        fs::rename(&self.0, destination).inspect(|()| _ = self.unlist())
    }

    /// Removes all that exist. The process must end next, as any thread that needs one waits for ever.
    pub fn remove_all() {
        std::mem::forget(GATE.write());
        std::mem::take(&mut *paths()).iter().for_each(|path| remove(path));
    }

    fn listed(path: PathBuf) -> Self {
        paths().push(path.clone());
        Self(path)
    }

    /// Returns whether it was still listed.
    fn unlist(&self) -> bool {
        paths().extract_if(.., |path| *path == self.0).next().is_some()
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
        if self.unlist() {
            remove(&self.0);
        }
    }
}

/// The crate tempfile would add a tenth to the cost of compiling a build script.
fn fresh_name(folder: &Path, prefix: &str) -> io::Result<PathBuf> {
    let random = RandomState::new().hash_one(std::process::id());
    Ok(std::path::absolute(folder)?.join(format!("{prefix}{random:016x}")))
}

fn enter() -> RwLockReadGuard<'static, ()> {
    GATE.read().unwrap_or_else(PoisonError::into_inner)
}

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A tool that has just been killed may still finish creating a file, so a folder gets several tries.
fn remove(path: &Path) {
    const TRIES: usize = 3;
    _ = fs::remove_file(path).is_ok() || (0..TRIES).any(|_| fs::remove_dir_all(path).is_ok());
}
