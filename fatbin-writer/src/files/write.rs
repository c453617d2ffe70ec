//! Writing files so that they appear whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::Error;

/// Replaces the file at `path` in one step. If that fails, an earlier file is left as it was.
///
/// An existing file keeps its permissions, a symbolic link is followed, and a device or a pipe,
/// such as `/dev/stdout`, is written to directly.
pub fn write_file(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    write_files(&[(path.as_ref(), contents.as_ref())])
}

/// Like [`write_file`] for files that belong together: none is replaced until all are on the disk.
pub fn write_files(files: &[(&Path, &[u8])]) -> Result<(), Error> {
    let stage = |&(path, contents)| Staged::new(path, contents).map_err(Error::io("write", path));
    let staged = files.iter().map(stage).collect::<Result<Vec<_>, _>>()?;
    for (staged, (path, _)) in staged.into_iter().zip(files) {
        staged.commit().map_err(Error::io("write", path))?;
    }
    Ok(())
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
            None => std::path::absolute(path)?,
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
