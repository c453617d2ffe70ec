//! Writing files so that they appear whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Temporary;
use crate::ToolError;

/// Replaces the file at `path` in one step. If that fails, an earlier file is left as it was.
///
/// An existing file keeps its permissions and owner, a symbolic link is followed, and a
/// [stream](is_stream) is written to directly.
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

/// Whether `path` is written to and never replaced: a device, a pipe, or a name such as `/dev/stdout` for a
/// file that is open already, and that others may be writing to.
pub fn is_stream(path: &Path) -> bool {
    let is_descriptor = |link: PathBuf| {
        let folder = link.parent().and_then(|folder| fs::canonicalize(folder).ok());
        folder.is_some() && folder == fs::canonicalize("/dev/fd").ok()
    };
    fs::metadata(path)
        .is_ok_and(|it| !it.is_dir() && (!it.is_file() || links(path).any(is_descriptor)))
}

/// `path`, and what each symbolic link in turn leads to.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    /// As many as Linux follows.
    const LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(Path::new(".").join(path)), follow).take(LINKS)
}

/// Where a file that does not exist yet belongs, as `path` may be a link to it.
pub(super) fn end_of_links(path: &Path) -> io::Result<PathBuf> {
    let end = links(&std::path::absolute(path)?).last();
    end.filter(|end| !end.is_symlink()).ok_or_else(|| io::Error::other("its symbolic links loop"))
}

/// Only root can give a file away, and others can at most keep its group.
#[cfg(unix)]
fn keep_owner(file: &fs::File, earlier: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, None, Some(earlier.gid()));
    let _ = fchown(file, Some(earlier.uid()), None);
}

enum Staged<'a> {
    Replacement { temporary: Temporary, destination: PathBuf },
    Stream { path: &'a Path, contents: &'a [u8] },
}

impl<'a> Staged<'a> {
    fn new(path: &'a Path, contents: &'a [u8]) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        let destination = match &existing {
            Some(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Some(_) if is_stream(path) => return Ok(Self::Stream { path, contents }),
            Some(_) => fs::canonicalize(path)?,
            None => end_of_links(path)?,
        };
        let folder = destination.parent().ok_or(io::ErrorKind::InvalidFilename)?;
        let (temporary, file) = Temporary::file(folder, contents)?;
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions())?;
            #[cfg(unix)]
            keep_owner(&file, &metadata);
        }
        Ok(Self::Replacement { temporary, destination })
    }

    fn commit(self) -> io::Result<()> {
        match self {
            Self::Replacement { temporary, destination } => temporary.persist(&destination),
            Self::Stream { path, contents } => {
                fs::File::options().append(true).open(path)?.write_all(contents)
            }
        }
    }
}
