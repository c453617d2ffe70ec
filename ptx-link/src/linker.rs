//! The linker's options and its result.

use std::path::PathBuf;

use fatbin_writer::toolchain::Libdevice;
use ptx_parser::{Diagnostic, Diagnostics, Module, Target};
use rustc_hash::FxHashSet;

use crate::link::codes::LIBRARY_NOT_FOUND;
use crate::link::{self, Judge, MapEntry};
use crate::{Decision, Inline, Input, MachineCode};

/// Merges PTX modules into one by nvlink's rules, and inlines across them. It needs no CUDA installation.
///
/// ```
/// use ptx_link::{Input, Linker};
///
/// let header = ".version 8.0 .target sm_80 .address_size 64";
/// let library = Input::from_text("lib.ptx", format!("{header} .visible .func stop() {{ trap; }}"));
/// let main = Input::from_text("main.ptx", format!("{header} .extern .func stop(); .entry k() {{ call stop; }}"));
///
/// let linked = Linker::new().link(&[main, library])?;
/// let ptx = linked.module.to_string();
/// assert!(ptx.contains("trap;") && !ptx.contains("call"));
/// # Ok::<(), ptx_parser::Diagnostics>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Linker {
    pub(crate) arch: Option<Target>,
    pub(crate) inline: Option<Inline>,
    pub(crate) no_inline: Vec<String>,
    pub(crate) keep: Vec<String>,
    pub(crate) relocatable: bool,
    pub(crate) libdevice: Option<Libdevice>,
    pub(crate) judge: Judge,
    pub(crate) libraries: Vec<String>,
    library_folders: Vec<PathBuf>,
}

/// The result of a link.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Linked {
    /// The merged module. Its spans point into the inputs.
    pub module: Module,
    /// What is suspect, but did not stop the link.
    pub warnings: Vec<Diagnostic>,
    /// The inputs that are not in `module`, because they have no PTX. If there are any, `module` is relocatable.
    pub machine_code: Vec<MachineCode>,
    /// What became of each symbol.
    pub map: Vec<MapEntry>,
    /// What became of each call.
    pub decisions: Vec<Decision>,
}

impl Linker {
    /// A linker that keeps every kernel, inlines across modules, and leaves nothing undefined.
    pub fn new() -> Self {
        Self::default()
    }

    /// Links for this GPU: each input must suit it, and of several PTX entries in a fatbin the best is taken.
    ///
    /// The output's `.target` is still the lowest that its inputs allow.
    pub fn arch(&mut self, target: Target) -> &mut Self {
        self.arch = Some(target);
        self
    }

    /// Chooses which calls are inlined. A debug build is inlined only if this is called.
    pub fn inline(&mut self, mode: Inline) -> &mut Self {
        self.inline = Some(mode);
        self
    }

    /// Leaves calls of the functions that match a pattern alone. Patterns are those of [`Linker::keep`].
    pub fn no_inline(&mut self, pattern: impl Into<String>) -> &mut Self {
        self.no_inline.push(pattern.into());
        self
    }

    /// Keeps the symbols that match a pattern, and drops the other kernels with all that only they reach.
    ///
    /// A pattern is a PTX name or a demangled name without parameters, in which `*` stands for any text and `?`
    /// for one character.
    pub fn keep(&mut self, pattern: impl Into<String>) -> &mut Self {
        self.keep.push(pattern.into());
        self
    }

    /// Leaves undefined symbols `.extern`, and keeps every visible function, for a later link by ptxkit or nvlink.
    pub fn relocatable(&mut self, relocatable: bool) -> &mut Self {
        self.relocatable = relocatable;
        self
    }

    /// Takes undefined `__nv_*` functions from libdevice, which
    /// [`Toolchain::libdevice`](fatbin_writer::toolchain::Toolchain::libdevice) finds.
    pub fn libdevice(&mut self, libdevice: Libdevice) -> &mut Self {
        self.libdevice = Some(libdevice);
        self
    }

    /// Adds `libNAME.a` or `NAME.lib` after the other inputs, like `-l`. `:FILE` names the file exactly.
    pub fn library(&mut self, name: impl Into<String>) -> &mut Self {
        self.libraries.push(name.into());
        self
    }

    /// Adds a folder in which to look for libraries, like `-L`.
    pub fn library_folder(&mut self, folder: impl Into<PathBuf>) -> &mut Self {
        self.library_folders.push(folder.into());
        self
    }

    /// Links the inputs in the order given, and then the libraries.
    ///
    /// # Errors
    /// If an input is invalid, or the inputs do not fit together.
    pub fn link(&self, inputs: &[Input]) -> Result<Linked, Diagnostics> {
        let libraries = self.library_files()?.into_iter().map(Input::read);
        let mut inputs: Vec<_> =
            inputs.iter().cloned().map(Ok).chain(libraries).collect::<Result<_, _>>()?;
        // Build systems repeat archives to break cycles among them.
        let mut archives = FxHashSet::default();
        inputs.retain(|input| input.archive().is_none_or(|archive| archives.insert(archive)));
        link::link(self, &inputs)
    }

    /// The file of each library, once however often it is named.
    pub(crate) fn library_files(&self) -> Result<Vec<PathBuf>, Diagnostics> {
        let mut files = Vec::new();
        for name in &self.libraries {
            let file = self.find_library(name)?;
            if !files.contains(&file) {
                files.push(file);
            }
        }
        Ok(files)
    }

    fn find_library(&self, name: &str) -> Result<PathBuf, Diagnostics> {
        let files = name.strip_prefix(':').map_or_else(
            || vec![format!("lib{name}.a"), format!("{name}.lib")],
            |file| vec![file.into()],
        );
        let mut candidates = self
            .library_folders
            .iter()
            .flat_map(|folder| files.iter().map(|file| folder.join(file)));
        candidates.find(|path| path.is_file()).ok_or_else(|| {
            let folders: Vec<_> =
                self.library_folders.iter().map(|folder| folder.display().to_string()).collect();
            let help = if folders.is_empty() {
                "name its folder with `-L`".to_owned()
            } else {
                format!("looked for {} in {}", files.join(" and "), folders.join(", "))
            };
            Diagnostic::error(&LIBRARY_NOT_FOUND, format!("cannot find library `{name}`"))
                .with_help(help)
                .into()
        })
    }
}
