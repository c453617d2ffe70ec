//! Writing files so that they appear whole or not at all.

use std::fs;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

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

/// If it fails, writing is only slower, or fails too.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn allocate(file: &fs::File, size: u64) {
    use std::os::fd::AsRawFd;
    let size = size.try_into().unwrap_or(0);
    // SAFETY: the call touches no memory, and the file is open.
    unsafe { libc::fallocate(file.as_raw_fd(), libc::FALLOC_FL_KEEP_SIZE, 0, size) };
}

#[cfg(not(target_os = "linux"))]
fn allocate(_file: &fs::File, _size: u64) {}

/// The next contents of a file, which take its place in one step. Dropped without that, it leaves no trace.
#[derive(Debug)]
pub struct Replacement {
    /// As the user named it.
    path: PathBuf,
    destination: PathBuf,
    /// It is made as late as can be, since a process that is killed leaves it behind.
    temporary: OnceLock<(Temporary, fs::File)>,
}

impl Replacement {
    /// An empty one for `path`, which must not be a [stream](is_stream).
    pub fn new(path: &Path) -> Result<Self, ToolError> {
        let destination = match fs::metadata(path) {
            Ok(it) if it.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(_) => fs::canonicalize(path),
            Err(_) => end_of_links(path),
        };
        let destination = destination.map_err(ToolError::io("write", path))?;
        Ok(Self { path: path.to_owned(), destination, temporary: OnceLock::new() })
    }

    fn temporary(&self) -> Result<&(Temporary, fs::File), ToolError> {
        if let Some(made) = self.temporary.get() {
            return Ok(made);
        }
        let made = self.create()?;
        Ok(self.temporary.get_or_init(|| made))
    }

    fn create(&self) -> Result<(Temporary, fs::File), ToolError> {
        let create = || {
            let folder = self.destination.parent().ok_or(io::ErrorKind::InvalidFilename)?;
            let (temporary, file) = Temporary::file(folder, &[])?;
            if let Ok(metadata) = fs::metadata(&self.destination) {
                file.set_permissions(metadata.permissions())?;
                #[cfg(unix)]
                keep_owner(&file, &metadata);
            }
            Ok((temporary, file))
        };
        create().map_err(ToolError::io("write", &self.path))
    }

    /// Makes its contents what `write` writes.
    pub fn fill(
        &self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), ToolError> {
        let mut file = &self.temporary()?.1;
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

    /// Like [`fill`](Self::fill), but takes room for all `size` bytes first. ext4 then does not start writing the file
    /// out when it replaces another, so this is for what can be made again after a power cut.
    pub fn fill_allocated(
        &self,
        size: u64,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), ToolError> {
        let file = &self.temporary()?.1;
        self.fill(|out| {
            allocate(file, size);
            write(out)
        })
    }

    /// A handle for reading, which outlives it and shares its position.
    pub fn reader(&self) -> Result<fs::File, ToolError> {
        self.temporary()?.1.try_clone().map_err(ToolError::io("read", &self.path))
    }

    /// Puts it in the file's place.
    pub fn commit(mut self) -> Result<(), ToolError> {
        let (temporary, file) = self.temporary.take().map_or_else(|| self.create(), Ok)?;
        drop(file);
        temporary.persist(&self.destination).map_err(ToolError::io("write", &self.path))
    }
}
