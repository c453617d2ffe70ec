//! The linker's options and its result.

use std::path::PathBuf;

use fatbin_writer::Parallel;
use ptx_parser::{Diagnostic, Module, Target};
use ptx_toolchain::{Cancel, Env, Hasher, Libdevice, Runner, Toolchain};

use crate::build::confirmed_module;
use crate::codes::{LIBRARY_NOT_FOUND, NEEDS_RELOCATABLE};
use crate::input::{PtxasOptions, SummaryStore, Validation};
use crate::merge::Whole;
use crate::plan::Inlining;
use crate::resolve::{Resolution, SymbolId};
use crate::select::{Goal, Output, Selector, Services};
use crate::timings::Stopwatch;
use crate::{Decision, Error, Inline, Input, MapEntry, Timing, demangle, libdevice};

/// Merges PTX modules into one by nvlink's rules, and inlines across them. It needs no CUDA installation, but
/// [asks ptxas](Self::ask_ptxas) if there is one.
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
    pub(crate) like_nvlink: bool,
    pub(crate) kernels_used: Vec<String>,
    pub(crate) does_without_ptxas: bool,
    pub(crate) cancel: Option<Cancel>,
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
    /// What became of each symbol.
    pub map: Vec<MapEntry>,
    /// What became of each call.
    pub decisions: Vec<Decision>,
    /// What each phase took.
    pub timings: Vec<Timing>,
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
    /// their last bits, and a kernel may need too many registers for a large block. A build also holds heavy functions
    /// behind pointers to fewer registers, which raises occupancy but slows their short paths.
    pub fn aggressive(&mut self, aggressive: bool) -> &mut Self {
        self.aggressive = aggressive;
        self
    }

    /// Whether PTX that is written without a cubin is checked by a ptxas, if one is found. That is the default. It runs only where
    /// inlining could change a result's last bits or cost a kernel its largest block, and uses the cache as a build does.
    ///
    /// Without it no tool runs, and the output depends on the inputs alone.
    pub fn ask_ptxas(&mut self, ask: bool) -> &mut Self {
        self.does_without_ptxas = !ask;
        self
    }

    /// Lets another thread end the ptxas that [`link`](Self::link) runs. It then fails with [`Error::Cancelled`].
    pub fn cancel_with(&mut self, cancel: Cancel) -> &mut Self {
        self.cancel = Some(cancel);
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

    /// Treats the inputs as nvlink does under nvcc. Kernels that no host object launches are dropped. An unknown
    /// library, an object without `-rdc` and a module of an earlier device link are passed over in silence, and one
    /// without code for the target with a warning. There need be no device code at all.
    pub fn like_nvlink(&mut self, like_nvlink: bool) -> &mut Self {
        self.like_nvlink = like_nvlink;
        self
    }

    /// Counts the kernels whose mangled names contain `part` as launched, whatever host objects record, and drops
    /// the others that device code does not reach. This is nvlink's `--kernels-used`. An empty text keeps them all.
    pub fn kernels_used(&mut self, part: &str) -> &mut Self {
        self.kernels_used.push(format!("*{part}*"));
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
        let (mut warnings, mut stopwatch) = (Vec::new(), Stopwatch::default());
        let goal = Goal { arch: self.arch, output: Output::Module, validation: Validation::Strict };
        let services = &Standalone::new(self.wants_libdevice)?;
        let selector = Selector {
            linker: self,
            goal,
            services,
            diagnostics: &mut warnings,
            stopwatch: &mut stopwatch,
        };
        let resolution = selector.resolve(&inputs)?;
        let mut inlining = Inlining::of_whole(&resolution, self, &PtxasOptions::default());
        stopwatch.lap("plan");

        let Whole { module, decisions, gone, needs_relocatable, fences, .. } =
            confirmed_module(&mut inlining, self, &mut warnings)?;
        warnings.extend(how_to_assemble(&inlining, needs_relocatable));
        warnings.extend(fences.omitted.first().map(|&id| lacks_fence(id, &resolution)));
        let map = resolution.map(|name| gone.contains(name));
        stopwatch.lap("materialise");
        Ok(Linked { module, warnings, map, decisions, timings: stopwatch.timings })
    }

    /// Adds every setting that changes the output of a link, given its inputs.
    pub(crate) fn hash(&self, hash: &mut Hasher) {
        let Self {
            arch: _,
            inline,
            no_inline,
            keep,
            relocatable,
            aggressive,
            wants_libdevice,
            like_nvlink,
            kernels_used,
            // What ptxas has said is hashed in their place.
            does_without_ptxas: _,
            cancel: _,
            libraries: _,
            library_folders: _,
        } = self;
        hash.field(inline.map_or_else(String::new, |mode| mode.to_string()));
        hash.field(no_inline.join("\0")).field(keep.join("\0")).field(kernels_used.join("\0"));
        hash.field([*relocatable, *aggressive, *wants_libdevice, *like_nvlink].map(u8::from));
    }

    /// The file that each [`library`](Self::library) stands for, once however often it is named. One that
    /// exists only as a shared library has no device code to give, and is left out.
    ///
    /// # Errors
    /// [`Error::Environment`] if one is in none of the folders.
    pub fn library_files(&self) -> Result<Vec<PathBuf>, Error> {
        let mut files = Vec::new();
        for name in &self.libraries {
            let file = self.find_library(name)?.filter(|file| !files.contains(file));
            files.extend(file);
        }
        Ok(files)
    }

    fn find_library(&self, name: &str) -> Result<Option<PathBuf>, Error> {
        let files = name.strip_prefix(':').map_or_else(
            || vec![format!("lib{name}.a"), format!("{name}.lib")],
            |file| vec![file.into()],
        );
        let mut candidates = self
            .library_folders
            .iter()
            .flat_map(|folder| files.iter().map(|file| folder.join(file)));
        let found = candidates.find(|path| path.is_file());
        let is_shared = || {
            self.library_folders.iter().any(|folder| folder.join(format!("lib{name}.so")).is_file())
        };
        // Under nvcc the host linker takes the shared library, so the archive's modules are not in the program.
        let is_left_out = match found {
            Some(_) => self.like_nvlink && is_shared(),
            None => self.like_nvlink || is_shared(),
        };
        if is_left_out {
            return Ok(None);
        }
        found.map(Some).ok_or_else(|| {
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

/// What the user has to tell ptxas, for the module to behave as its inputs do after nvlink.
fn how_to_assemble(inlining: &Inlining<'_>, needs_relocatable: Option<String>) -> Vec<Diagnostic> {
    let relocatable = needs_relocatable.map(|why| {
        Diagnostic::note(
            &NEEDS_RELOCATABLE,
            format!("assemble the output with `ptxas -c` and link it, because {why}"),
        )
        .with_help("`ptx build` does both")
    });
    let options = match inlining.common_options(&PtxasOptions::default()) {
        Ok(options) if options.effect().is_empty() => None,
        Ok(options) => {
            let words = Vec::from_iter(options.effect().words()).join(" ");
            Some(Diagnostic::note(
                &NEEDS_RELOCATABLE,
                format!("assemble the output with `{words}`, as its inputs were"),
            ))
        }
        Err([one, other]) => {
            let message = format!(
                "{one} and {other} differ in their options for ptxas, or in `-G`, and the output can have only one set"
            );
            Some(
                Diagnostic::warning(&NEEDS_RELOCATABLE, message)
                    .with_help("`ptx build` gives each input its own"),
            )
        }
    };
    relocatable.into_iter().chain(options).collect()
}

fn lacks_fence(id: SymbolId, resolution: &Resolution) -> Diagnostic {
    let message = format!(
        "without `ptxas -c`, a barrier may not wait for the threads that leave the recursion in {}",
        demangle::quoted(&resolution.chosen(id).name)
    );
    Diagnostic::warning(&NEEDS_RELOCATABLE, message)
        .at(resolution.place(resolution[id].chosen), "")
        .with_help(
            "what prevents that elsewhere could change this function's rounding or registers",
        )
}

/// What resolves a link by itself: no cache, and no tool unless libdevice is asked for.
struct Standalone {
    runner: Runner,
    libdevice: Option<Libdevice>,
}

impl Standalone {
    fn new(wants_libdevice: bool) -> Result<Self, Error> {
        let env = Env::process();
        let runner = Runner::new(&env);
        let libdevice =
            wants_libdevice.then(|| Toolchain::new(&env, &runner).libdevice()).transpose()?;
        Ok(Self { runner, libdevice })
    }
}

impl Services for Standalone {
    fn threads(&self) -> &impl Parallel {
        &self.runner
    }

    fn summaries(&self) -> Option<&dyn SummaryStore> {
        None
    }

    fn compile_libdevice(&self, ir: &str) -> Result<Vec<u8>, Error> {
        self.libdevice
            .as_ref()
            .map_or(Ok(Vec::new()), |it| it.compile(ir))
            .map_err(libdevice::failed)
    }

    fn device_runtime(&self) -> Result<Option<Input>, Error> {
        Ok(None)
    }
}
