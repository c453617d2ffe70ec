//! What the linker reads: PTX, cubins, and files that hold them.

mod cache;
mod code;
mod declarations;
mod file;
mod load;
mod member;
mod on_disk;
mod options;
mod statics;
mod unit;

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fmt, fs};

use fatbin_writer::{FileKind, HostInfo, PassedOver};
use ptx_parser::{Diagnostic, Module, Source};
use ptx_toolchain::{Digest, Hasher, ToolError, is_stream, read_file};

pub use self::cache::InputCache;
pub(crate) use self::code::{Origin, Provenance, Ptx, SummaryStore};
pub(crate) use self::declarations::declaration_of;
use self::file::File;
pub(crate) use self::load::{Loaded, Validation, too_many_range_variables};
pub(crate) use self::member::Member;
use self::on_disk::OnDisk;
pub(crate) use self::options::PtxasOptions;
pub(crate) use self::unit::Unit;
use crate::Error;
use crate::codes::INVALID_INPUT;

/// A file's contents, shared by all that is read from it.
pub(crate) type Bytes = Arc<Vec<u8>>;

/// One input of a link. Clones are cheap, and share the work of parsing, checking and summarising.
///
/// ```
/// use ptx_link::Input;
///
/// let input = Input::from_text("empty.ptx", ".version 8.0 .target sm_80");
/// assert_eq!(input.name(), "empty.ptx");
/// ```
#[derive(Clone)]
pub struct Input(Arc<Contents>);

#[derive(Clone, Default)]
struct Contents {
    name: String,
    members: Vec<Arc<Member>>,
    /// The file, or those of its members, whose device code cannot be linked.
    passed_over: Vec<(String, PassedOver)>,
    /// What tells a static archive from others.
    archive: Option<OnceLock<Digest>>,
    /// The file, or for a thin archive the files that it names.
    files: Vec<Held>,
    named_files: Vec<PathBuf>,
}

/// What an input holds of one file.
#[derive(Clone)]
enum Held {
    Whole(Bytes),
    /// The part that concerns device code.
    Abridged(Bytes, PathBuf),
    /// Nothing, of a text.
    OnDisk(PathBuf),
}

impl Held {
    fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Whole(bytes) | Self::Abridged(bytes, _) => Some(bytes),
            Self::OnDisk(_) => None,
        }
    }
}

impl Input {
    /// PTX text, under the name that diagnostics will show.
    pub fn from_text(name: impl Into<String>, text: impl Into<String>) -> Self {
        Source::new(name, text).into()
    }

    /// A module that was parsed or built.
    pub fn from_module(name: impl Into<String>, module: Module) -> Self {
        Self::of_ptx(Ptx::new(name.into(), Origin::Tree(Box::new(module))))
    }

    /// The contents of a file: PTX, a fatbin, a cubin, a host object or a static archive. Any other file
    /// of a host link, such as a shared library, adds nothing.
    ///
    /// # Errors
    /// [`Error::Input`] if it is a damaged container. Errors in PTX come from the link.
    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Result<Self, Error> {
        Self::from_shared(name.into(), Arc::new(bytes.to_vec()))
    }

    /// Reads a file, and the members of a thin archive, as [`Input::from_bytes`] does.
    ///
    /// # Errors
    /// Also if it is PTX past the limit on size, and [`Error::Environment`] if it cannot be read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read_with(path.as_ref(), &Self::from_shared)
    }

    /// The name given at creation.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// [`Input::read`], in which `open` makes the input of each file's name and contents.
    fn read_with(
        path: &Path,
        open: &dyn Fn(String, Bytes) -> Result<Self, Error>,
    ) -> Result<Self, Error> {
        let open_abridged = |name: &str, path: &Path| {
            let file = path.is_file().then(|| fs::File::open(path).ok())??;
            let bytes = Arc::new(fatbin_writer::abridge(file)?);
            let held = Held::Abridged(bytes.clone(), path.to_owned());
            Some(open(name.to_owned(), bytes).map(|input| input.holding(held)))
        };
        let name = path.display().to_string();
        if let Some(input) = open_abridged(&name, path) {
            return input;
        }
        let bytes = read(path)?;
        let listed =
            fatbin_writer::thin_archive_members(&bytes).map_err(|it| invalid(&name, it))?;
        let Some(listed) = listed else { return open(name, bytes) };

        let mut archive = Hasher::new("thin archive");
        let mut all = Contents { name, ..Contents::default() };
        for file in listed.iter().map(|file| path.with_file_name("").join(file)) {
            let name = format!("{}({})", all.name, file.display());
            let member = open_abridged(&name, &file).unwrap_or_else(|| open(name, read(&file)?))?;
            all.members.extend_from_slice(&member.0.members);
            all.passed_over.extend_from_slice(&member.0.passed_over);
            all.files.extend_from_slice(&member.0.files);
            member.0.files.iter().filter_map(Held::bytes).for_each(|it| _ = archive.field(it));
            all.named_files.push(file);
        }
        all.archive = Some(archive.finish().into());
        Ok(Self(Arc::new(all)))
    }

    pub(crate) fn from_shared(name: String, bytes: Bytes) -> Result<Self, Error> {
        let files = vec![Held::Whole(bytes.clone())];
        let mut contents = Contents { name, files, ..Contents::default() };
        let (name, kind) = (&contents.name, FileKind::of(&bytes));
        let passed_over = fatbin_writer::passed_over(&bytes);
        match (passed_over, kind) {
            // Its PTX can still be linked.
            (None | Some(PassedOver::WholeProgram), Some(kind)) if kind != FileKind::Ptx => {
                let file = File::open(bytes.clone()).map_err(|it| invalid(name, it))?;
                contents.members = Member::all_in(name, &file, passed_over.is_some())?;
            }
            // LLVM bitcode is read as text too, to be called what it is.
            (None, _) | (Some(PassedOver::HostCode), None) => {
                let ptx = Ptx::new(name.clone(), Origin::Bytes(bytes.clone()));
                let mut member = Member::of_ptx(ptx);
                member.is_ignored_by_nvlink = passed_over.is_some();
                contents.members.push(Arc::new(member));
            }
            (Some(why), Some(FileKind::Archive)) if why.has_device_code() => {}
            (Some(why), _) => contents.passed_over.push((name.clone(), why)),
        }
        if kind == Some(FileKind::Archive) {
            contents.archive = Some(OnceLock::new());
            let is_linked = contents.members.iter().any(|member| member.is_ignored_by_nvlink);
            let members = fatbin_writer::passed_over_members(&bytes).into_iter();
            let members =
                members.filter(|(_, why)| !(is_linked && *why == PassedOver::WholeProgram));
            contents.passed_over.extend(members.map(|(it, why)| (format!("{name}({it})"), why)));
        }
        Ok(Self(Arc::new(contents)))
    }

    pub(crate) fn of_ptx(ptx: Ptx) -> Self {
        let (name, members) = (ptx.name.clone(), vec![Arc::new(Member::of_ptx(ptx))]);
        Self(Arc::new(Contents { name, members, ..Contents::default() }))
    }

    /// `None` unless `text`, which has this `digest`, is PTX that can be read again from `path`.
    fn on_disk(path: &Path, text: &[u8], digest: Digest) -> Option<Self> {
        /// A smaller text costs less to keep than to ask about its file.
        const LEAST_BYTES: usize = 32 << 10;

        let is_ptx = text.len() >= LEAST_BYTES && FileKind::of(text) == Some(FileKind::Ptx);
        let target = is_ptx.then(|| code::target_in_header(text))??;
        if !path.is_file() || is_stream(path) {
            return None;
        }
        let origin = Origin::OnDisk(OnDisk::new(path, digest, text.len(), target));
        let input = Self::of_ptx(Ptx::new(path.display().to_string(), origin));
        Some(input.holding(Held::OnDisk(path.to_owned())))
    }

    fn holding(&self, file: Held) -> Self {
        Self(Arc::new(Contents { files: vec![file], ..(*self.0).clone() }))
    }

    /// Fails if a text that was not kept has changed, so that what was made from its tree is incomplete.
    pub(crate) fn check_unchanged(&self) -> Result<(), Error> {
        self.members().iter().filter_map(|it| it.lone_ptx()).try_for_each(Ptx::check_unchanged)
    }

    pub(crate) fn members(&self) -> &[Arc<Member>] {
        &self.0.members
    }

    pub(crate) fn passed_over(&self) -> &[(String, PassedOver)] {
        &self.0.passed_over
    }

    pub(crate) fn archive(&self) -> Option<Digest> {
        // It has to be the same for a file, which is abridged, and for a copy in memory.
        let digest = || {
            let file = &self.0.files[0];
            let (bytes, is_whole) =
                (file.bytes().unwrap_or_default(), matches!(file, Held::Whole(_)));
            let abridged = is_whole.then(|| fatbin_writer::abridge(Cursor::new(bytes))).flatten();
            Hasher::new("archive").field(abridged.as_deref().unwrap_or(bytes)).finish()
        };
        Some(*self.0.archive.as_ref()?.get_or_init(digest))
    }

    /// The contents of its files, which are read again unless it holds them whole.
    pub(crate) fn files(&self) -> impl Iterator<Item = Result<Bytes, Error>> {
        self.0.files.iter().map(|file| match file {
            Held::Whole(bytes) => Ok(bytes.clone()),
            Held::Abridged(_, path) | Held::OnDisk(path) => read(path),
        })
    }

    /// The files that a thin archive names.
    pub(crate) fn named_files(&self) -> &[PathBuf] {
        &self.0.named_files
    }

    /// What its files say of their host code. Any PTX counts as a file that says nothing.
    pub(crate) fn host_info(&self) -> Result<Vec<HostInfo>, Error> {
        const ANY_PTX: &[u8] = b".version 8.0 .target sm_75";
        let files = self.0.files.iter().map(|file| file.bytes().unwrap_or(ANY_PTX));
        let in_memory = self.0.files.is_empty() && !self.0.members.is_empty();
        let files = files.chain(in_memory.then_some(ANY_PTX));
        files
            .map(|bytes| HostInfo::read(bytes).map_err(|it| invalid(self.name(), it).into()))
            .collect()
    }
}

impl From<Source> for Input {
    fn from(source: Source) -> Self {
        Self::of_ptx(Ptx::new(source.name().to_owned(), Origin::Source(source)))
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Input").field(&self.name()).finish()
    }
}

fn read(path: &Path) -> Result<Bytes, Error> {
    Ok(Arc::new(read_file(path).map_err(ToolError::io("read", path))?))
}

fn invalid(name: &str, why: impl fmt::Display) -> Diagnostic {
    Diagnostic::error(&INVALID_INPUT, why.to_string()).in_file(name)
}
