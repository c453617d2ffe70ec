//! Writing files so that they appear whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::toolchain::ToolError;

/// Replaces the file at `path` in one step. If that fails, an earlier file is left as it was.
///
/// An existing file keeps its permissions, a symbolic link is followed, and a device or a pipe,
/// such as `/dev/stdout`, is written to directly.
pub fn write_file(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<(), ToolError> {
    write_files(&[(path, contents)])
}

/// Like [`write_file`] for files that belong together: none is replaced until all are on the disk.
pub fn write_files(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<(), ToolError> {
    let mut staged = Vec::new();
    for (path, contents) in files {
        let path = path.as_ref();
        staged.push((
            path,
            Staged::new(path, contents.as_ref()).map_err(ToolError::io("write", path))?,
        ));
    }
    // A stream is the likelier to fail, and until then no file has changed.
    staged.sort_by_key(|(_, staged)| matches!(staged, Staged::Replacement { .. }));
    staged.into_iter().try_for_each(|(path, it)| it.commit().map_err(ToolError::io("write", path)))
}

/// Where a file that does not exist yet belongs, as `path` may be a link to it.
pub(super) fn end_of_links(path: &Path) -> io::Result<PathBuf> {
    /// As many as Linux follows.
    const LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let end = std::iter::successors(Some(std::path::absolute(path)?), follow).take(LINKS).last();
    end.filter(|end| !end.is_symlink()).ok_or_else(|| io::Error::other("its symbolic links loop"))
}

enum Staged<'a> {
    Replacement { temporary: TempPath, destination: PathBuf },
    Stream { path: &'a Path, contents: &'a [u8] },
}

impl<'a> Staged<'a> {
    fn new(path: &'a Path, contents: &'a [u8]) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        let destination = match &existing {
            Some(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Some(metadata) if !metadata.is_file() => return Ok(Self::Stream { path, contents }),
            Some(_) => fs::canonicalize(path)?,
            None => end_of_links(path)?,
        };
        let folder = destination.parent().ok_or(io::ErrorKind::InvalidFilename)?;
        // Opened by us so that it gets a new file's usual permissions, not a temporary file's.
        let create = |path: &Path| fs::File::create_new(path);
        let mut file = tempfile::Builder::new().prefix(".ptxkit-").make_in(folder, create)?;
        file.as_file_mut().write_all(contents)?;
        if let Some(metadata) = existing {
            file.as_file().set_permissions(metadata.permissions())?;
        }
        Ok(Self::Replacement { temporary: file.into_temp_path(), destination })
    }

    fn commit(self) -> io::Result<()> {
        match self {
            Self::Replacement { temporary, destination } => Ok(temporary.persist(destination)?),
            Self::Stream { path, contents } => fs::write(path, contents),
        }
    }
}
