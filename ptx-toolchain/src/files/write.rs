//! Writing files so that they appear whole or not at all.

use std::fs;
use std::io::{self, Seek, Write};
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
    let files = files.iter().map(|(path, contents)| (path.as_ref(), contents.as_ref()));
    let (streams, files): (Vec<_>, Vec<_>) = files.partition(|(path, _)| is_stream(path));
    let mut replacements = Vec::new();
    for (path, contents) in files {
        let replacement = Replacement::new(path)?;
        replacement.fill(|file| file.write_all(contents))?;
        replacements.push(replacement);
    }
    // A stream is the likelier to fail, and until then no file has changed.
    for (path, contents) in streams {
        let stream = fs::File::options().append(true).open(path);
        stream.and_then(|mut it| it.write_all(contents)).map_err(ToolError::io("write", path))?;
    }
    replacements.into_iter().try_for_each(Replacement::commit)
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

/// The next contents of a file, which take its place in one step. Dropped without that, it leaves no trace.
#[derive(Debug)]
pub struct Replacement {
    file: fs::File,
    temporary: Temporary,
    /// As the user named it.
    path: PathBuf,
    destination: PathBuf,
}

impl Replacement {
    /// An empty one for `path`, which must not be a [stream](is_stream).
    pub fn new(path: &Path) -> Result<Self, ToolError> {
        let create = || {
            let existing = fs::metadata(path).ok();
            let destination = match &existing {
                Some(it) if it.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
                Some(_) => fs::canonicalize(path)?,
                None => end_of_links(path)?,
            };
            let folder = destination.parent().ok_or(io::ErrorKind::InvalidFilename)?;
            let (temporary, file) = Temporary::file(folder, &[])?;
            if let Some(metadata) = existing {
                file.set_permissions(metadata.permissions())?;
                #[cfg(unix)]
                keep_owner(&file, &metadata);
            }
            Ok(Self { file, temporary, path: path.to_owned(), destination })
        };
        create().map_err(ToolError::io("write", path))
    }

    /// Makes its contents what `write` writes.
    pub fn fill(
        &self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), ToolError> {
        let mut file = &self.file;
        let fill = || {
            // ext4 flushes a file that was truncated as soon as it is closed.
            if file.stream_position()? > 0 {
                file.set_len(0)?;
                file.rewind()?;
            }
            write(&mut file)
        };
        fill().map_err(ToolError::io("write", &self.path))
    }

    /// Puts it in the file's place.
    pub fn commit(self) -> Result<(), ToolError> {
        drop(self.file);
        self.temporary.persist(&self.destination).map_err(ToolError::io("write", &self.path))
    }
}
