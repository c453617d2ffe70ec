//! The linker's options and its result.

use std::path::PathBuf;

use ptx_parser::{Diagnostic, Module, Target};
use ptx_toolchain::{Env, Libdevice, Runner, Toolchain};
use rustc_hash::FxHashSet;

use crate::graph::Graph;
use crate::link::codes::LIBRARY_NOT_FOUND;
use crate::link::{self, Judge, MapEntry};
use crate::{Decision, Error, Inline, Input, MachineCode};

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
/// # Ok::<(), ptx_link::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Linker {
    pub(crate) arch: Option<Target>,
    pub(crate) inline: Option<Inline>,
    pub(crate) no_inline: Vec<String>,
    pub(crate) aggressive: bool,
    pub(crate) keep: Vec<String>,
    pub(crate) relocatable: bool,
    pub(crate) wants_libdevice: bool,
    /// Its files, once they have been found.
    pub(crate) libdevice: Option<Libdevice>,
    pub(crate) judge: Judge,
    libraries: Vec<String>,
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

    /// Optimises across calls as freely as `nvcc -dlto`. Floating-point results may then differ from nvlink's in
    /// their last bits, and a kernel may need too many registers for a large block.
    pub fn aggressive(&mut self, aggressive: bool) -> &mut Self {
        self.aggressive = aggressive;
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

    /// Takes undefined `__nv_*` math functions from NVIDIA's libdevice, which is looked for like ptxas:
    /// under `CUDA_HOME`, beside the tools on `PATH`, in pip's wheels and so on.
    pub fn libdevice(&mut self, libdevice: bool) -> &mut Self {
        self.wants_libdevice = libdevice;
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
    /// [`Error::Input`] if an input is invalid, or the inputs do not fit together. [`Error::Environment`] if a
    /// library or libdevice cannot be found or read.
    pub fn link(&self, inputs: &[Input]) -> Result<Linked, Error> {
        let mut inputs = inputs.to_vec();
        for file in self.library_files()? {
            inputs.push(Input::read(file)?);
        }
        let mut linker = self.clone();
        if self.wants_libdevice {
            let env = Env::process();
            linker.libdevice = Some(Toolchain::new(&env, &Runner::new(&env)).libdevice()?);
        }
        Ok(linker.link_found(inputs)?.0)
    }

    /// Links once the libraries are among the inputs and libdevice has been found.
    pub(crate) fn link_found(&self, mut inputs: Vec<Input>) -> Result<(Linked, Graph), Error> {
        // Build systems repeat archives to break cycles among them.
        let mut archives = FxHashSet::default();
        inputs.retain(|input| input.archive().is_none_or(|archive| archives.insert(archive)));
        link::link(self, &inputs)
    }

    /// The file that each [`library`](Self::library) stands for, once however often it is named.
    ///
    /// # Errors
    /// [`Error::Environment`] if one is in none of the folders.
    pub fn library_files(&self) -> Result<Vec<PathBuf>, Error> {
        let mut files = Vec::new();
        for name in &self.libraries {
            let file = self.find_library(name)?;
            if !files.contains(&file) {
                files.push(file);
            }
        }
        Ok(files)
    }

    fn find_library(&self, name: &str) -> Result<PathBuf, Error> {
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
            let message = format!("cannot find library `{name}`");
            Error::environment(Diagnostic::error(&LIBRARY_NOT_FOUND, message).with_help(help))
        })
    }
}
