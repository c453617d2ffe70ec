//! The builder.

use std::ffi::OsString;
use std::fmt;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fatbin_writer::{ArchRequest, Compression, Driver, Host};
use ptx_parser::{Module, Target};
use ptx_toolchain::{Cache, Cancel, CudaOptions, Env, Package, Progress, Replacement};

use super::Built;
use super::files::{Destination, FileOptions};
use super::patterns::Pattern;
use super::pipeline::{self, Caller, Sink};
use super::sources::{Listed, Origin};
use crate::input::PtxasOptions;
use crate::{Error, Inline, InputCache, Linker, Split};

/// Links PTX and CUDA sources, assembles them for each target and packs a fatbin.
///
/// In a build script it works like `cc::Build`:
///
/// ```no_run
/// ptx_link::Build::new().input("kernels").cudarc_loader(true).compile("kernels");
/// ```
///
/// and the crate takes the result with `include!(concat!(env!("OUT_DIR"), "/kernels.rs"));`.
///
/// Anywhere else, [`build`](Self::build) returns the result in memory. For PTX alone, as for a
/// driver to compile, it needs no tool, though it may [ask ptxas](Linker::ask_ptxas):
///
/// ```
/// let built = ptx_link::Build::new()
///     .text("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k(.param .u64 p) { ret; }")
///     .arch("compute_80")
///     .build()?;
/// assert_eq!(built.kernels()[0].parameters[0].size, 8);
/// assert!(built.ptx().is_some_and(|ptx| ptx.contains(".entry k")));
/// # Ok::<(), ptx_link::Error>(())
/// ```
///
/// A `Build` and its clones remember the inputs of their last run, so that a program which builds again and again
/// parses only what has changed.
///
/// No setter fails. A value that cannot be used is reported when the build runs.
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub(super) listed: Vec<Listed>,
    pub(super) dependencies: Vec<String>,
    pub(super) excluded: Vec<Pattern>,
    /// Options for nvcc, each with the files that it is for.
    pub(super) file_options: Vec<(Pattern, String)>,
    /// Whether it is a module of one file, whose CUDA source is therefore a whole program.
    pub(super) is_one_file: bool,
    pub(super) arch: ArchRequest,
    pub(super) ignores_variables: bool,
    #[cfg(feature = "lint")]
    pub(super) levels: Option<ptx_parser::lint::Levels>,
    pub(super) linker: Linker,
    pub(super) report_inlining: bool,
    pub(super) cuda: CudaOptions,
    pub(super) ptxas_paths: Vec<PathBuf>,
    pub(super) ptxas_options: Vec<String>,
    pub(super) launcher: Option<Vec<OsString>>,
    pub(super) min_driver: Option<Driver>,
    pub(super) compression: Compression,
    pub(super) split: Split,
    pub(super) require_cubins: bool,
    pub(super) install_toolchain: bool,
    pub(super) jobs: Option<NonZero<usize>>,
    /// `None` leaves it to the environment.
    pub(super) cache: Option<Option<Cache>>,
    pub(super) env: Env,
    pub(super) cancel: Option<Cancel>,
    pub(super) listener: Listener,
    pub(super) files: FileOptions,
    pub(super) mistakes: Vec<String>,
    pub(super) input_cache: InputCache,
    /// The tools of a [`Jit`](super::Jit). Any other build searches anew on each run.
    pub(super) toolchain: Option<Arc<ptx_toolchain::Toolchain>>,
}

/// Something that a running [`Build`] tells its caller.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildEvent {
    /// This package is about to be downloaded, under [`Package::LICENCE`].
    Installing(Package),
    /// ptxas is about to start, or has finished a part.
    Assembling(Progress),
}

#[derive(Clone)]
pub(super) struct Listener(pub(super) Arc<dyn Fn(BuildEvent) + Send + Sync>);

impl Default for Listener {
    fn default() -> Self {
        Self(Arc::new(drop))
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Listener")
    }
}

/// # Running
impl Build {
    /// A build with no inputs, for the portable default targets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Builds in memory. It prints nothing, and writes only to the cache and to temporary files.
    ///
    /// # Errors
    /// [`Error::Input`] if the linker, nvcc or ptxas refuses the code. [`Error::Environment`] if a setting cannot
    /// be used, an input cannot be read, or a tool is missing or fails.
    pub fn build(&self) -> Result<Built, Error> {
        pipeline::run(self, Caller::Program)
    }

    /// Like [`build`](Self::build) for one real target, of which it makes only the cubin: [`Built::bytes`].
    ///
    /// # Errors
    /// Also if there are several targets.
    pub fn build_cubin(&self) -> Result<Built, Error> {
        pipeline::run(self, Caller::OneCubin(None))
    }

    /// Like [`build_cubin`](Self::build_cubin), but the cubin goes into `output` a section at a time, which takes
    /// less memory. The result lists no kernels.
    ///
    /// # Errors
    /// Also if `output` cannot be written.
    pub fn build_cubin_into(&self, output: &Replacement) -> Result<Built, Error> {
        pipeline::run_into(self, Sink { file: output, lists_kernels: false })
    }

    /// Compiles one CUDA source to PTX with line information, under this build's settings for nvcc.
    ///
    /// # Errors
    /// [`Error::Input`] if nvcc refuses the source, and [`Error::Environment`] if it cannot be run.
    pub fn cuda_to_ptx(
        &self,
        file: impl AsRef<Path>,
        target: ptx_parser::Target,
    ) -> Result<ptx_parser::Source, Error> {
        pipeline::cuda_to_ptx(self, file.as_ref(), target)
    }

    /// Builds, and writes `output` in the format that its name ends in: `.fatbin`, `.cubin`, or `.o`
    /// or `.a` with a C header beside it. A `.a` also gets the host code of CUDA sources.
    /// If anything fails, no file is changed.
    ///
    /// # Errors
    /// As for [`build`](Self::build). Also if an output cannot be written, or would replace an input.
    pub fn build_to(&self, output: impl AsRef<Path>) -> Result<Built, Error> {
        Destination::new(output.as_ref(), &self.files)?.build(self)
    }
}

/// # Inputs
impl Build {
    /// Adds a file, a folder or a glob.
    ///
    /// A file is PTX, CUDA source (`.cu`), a fatbin, a cubin, a host object or an archive. A folder
    /// stands for the `.ptx` files in and below it, or for the `.cu` files if it has no others. In a glob, `*`
    /// and `?` match within a name, and `**` matches any folders.
    #[doc(alias = "file")]
    pub fn input(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.add(Origin::Path(path.as_ref().to_owned()), Vec::new())
    }

    /// Adds several files or folders.
    #[doc(alias = "files")]
    pub fn inputs(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Self {
        paths.into_iter().fold(self, Self::input)
    }

    /// Leaves out of folders and globs the files whose path ends in this glob, such as `moe_*.cu` or `tests/**`.
    pub fn exclude(&mut self, pattern: impl AsRef<Path>) -> &mut Self {
        self.excluded.push(Pattern(pattern.as_ref().to_owned()));
        self
    }

    /// Adds a file or folder for some targets only, such as `"sm_90a"` or `"sm_80,sm_86"`.
    ///
    /// `sm_90` covers `sm_90a` too. Let the general version be `.weak`, or list its targets as well.
    pub fn input_for(&mut self, targets: &str, path: impl AsRef<Path>) -> &mut Self {
        match targets.split(',').map(|name| name.trim().parse()).collect() {
            Ok(only) => self.add(Origin::Path(path.as_ref().to_owned()), only),
            Err(error) => self.mistake(error),
        }
    }

    /// Adds PTX text, or the bytes of any other input but CUDA source. Messages call it `name`.
    pub fn text(&mut self, name: &str, contents: impl Into<Vec<u8>>) -> &mut Self {
        self.add(
            Origin::Bytes { name: name.to_owned(), bytes: Arc::new(contents.into()) },
            Vec::new(),
        )
    }

    /// Adds a module that was parsed or built in memory. Messages call it `name`.
    pub fn module(&mut self, name: &str, module: Module) -> &mut Self {
        self.add(Origin::Module { name: name.to_owned(), module: module.into() }, Vec::new())
    }

    /// In a build script: adds what the dependency with this `links` key [exports](Self::export).
    pub fn dependency(&mut self, links: &str) -> &mut Self {
        self.dependencies.push(links.to_owned());
        self
    }

    /// Adds a folder in which nvcc looks for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.cuda.includes.push(folder.as_ref().to_owned());
        self
    }

    /// Defines a macro for nvcc.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.cuda
            .defines
            .push(value.into().map_or(name.to_owned(), |value| format!("{name}={value}")));
        self
    }

    /// Passes one argument to nvcc, such as `--use_fast_math` or `-lineinfo`.
    pub fn nvcc_option(&mut self, option: impl Into<String>) -> &mut Self {
        self.cuda.options.push(option.into());
        self
    }

    /// Passes several arguments to nvcc.
    pub fn nvcc_options(
        &mut self,
        options: impl IntoIterator<Item = impl Into<String>>,
    ) -> &mut Self {
        options.into_iter().fold(self, Self::nvcc_option)
    }

    /// Passes arguments to nvcc, after the others, for the files whose path ends in this glob.
    pub fn nvcc_options_for(
        &mut self,
        pattern: impl AsRef<Path>,
        options: impl IntoIterator<Item = impl Into<String>>,
    ) -> &mut Self {
        let pattern = Pattern(pattern.as_ref().to_owned());
        self.file_options.extend(options.into_iter().map(|it| (pattern.clone(), it.into())));
        self
    }

    pub(super) fn add(&mut self, origin: Origin, only: Vec<Target>) -> &mut Self {
        self.listed.push(Listed { origin, only });
        self
    }

    pub(super) fn user_options(&self) -> PtxasOptions {
        PtxasOptions::parse(self.ptxas_options.iter().map(String::as_str))
    }

    fn mistake(&mut self, error: impl fmt::Display) -> &mut Self {
        self.mistakes.push(error.to_string());
        self
    }
}

/// # Linking
impl Build {
    /// Sets which calls are inlined.
    pub fn inline(&mut self, inline: Inline) -> &mut Self {
        self.linker.inline(inline);
        self
    }

    /// Trades nvlink's rounding and block sizes for speed; see [`Linker::aggressive`].
    pub fn aggressive(&mut self, aggressive: bool) -> &mut Self {
        self.linker.aggressive(aggressive);
        self
    }

    /// Keeps only the kernels that match this name or glob, or another given here.
    pub fn keep(&mut self, pattern: impl Into<String>) -> &mut Self {
        self.linker.keep(pattern);
        self
    }

    /// Takes undefined `__nv_*` math functions from NVIDIA's libdevice.
    pub fn libdevice(&mut self, libdevice: bool) -> &mut Self {
        self.linker.libdevice(libdevice);
        self
    }

    /// Replaces all the settings of the link, the four above included. This is the way to the less common
    /// ones, such as libraries. The build sets the architecture itself.
    pub fn linker(&mut self, linker: Linker) -> &mut Self {
        self.linker = linker;
        self
    }

    /// Fills [`Built::decisions`]. The optimiser then runs even if nothing has changed.
    pub fn report_inlining(&mut self, report: bool) -> &mut Self {
        self.report_inlining = report;
        self
    }
}

/// # Targets
impl Build {
    /// Adds targets, in any spelling that [`ArchRequest`] reads, such as `"sm_80,sm_90"` or `"8.6+PTX"`.
    ///
    /// In a build script `CUDA_COMPUTE_CAP`, `CUDAARCHS` and `TORCH_CUDA_ARCH_LIST` choose other GPUs,
    /// but cancel no `a` or `f` suffix; elsewhere those apply when no target is set.
    /// With neither, the build makes a cubin for each GPU
    /// generation from sm_75 on that the inputs allow, and PTX for all the rest.
    pub fn arch(&mut self, targets: &str) -> &mut Self {
        match targets.parse() {
            Ok(request) => self.arch_request(request),
            Err(error) => self.mistake(error),
        }
    }

    /// Like [`arch`](Self::arch), for targets that are already parsed.
    pub fn arch_request(&mut self, request: ArchRequest) -> &mut Self {
        self.arch = std::mem::take(&mut self.arch).merge(request);
        self
    }

    /// Makes the output load on this driver, such as `"535"` or `"12.2"`, or fails and says why it cannot.
    pub fn min_driver(&mut self, driver: &str) -> &mut Self {
        match driver.parse() {
            Ok(driver) => self.min_driver = Some(driver),
            Err(error) => return self.mistake(error),
        }
        self
    }

    /// Fails where no ptxas can make a cubin, instead of warning and embedding PTX in its place.
    /// `PTX_REQUIRE_CUBINS=1` does the same.
    pub fn require_cubins(&mut self, require: bool) -> &mut Self {
        self.require_cubins = require;
        self
    }
}

/// # Tools
impl Build {
    /// Uses this ptxas instead of searching. Repeat it to offer several, in order of preference.
    pub fn ptxas(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.ptxas_paths.push(path.as_ref().to_owned());
        self
    }

    /// Passes one argument to ptxas, such as `-O2`, and records it with the PTX for the driver.
    pub fn ptxas_option(&mut self, option: impl Into<String>) -> &mut Self {
        self.ptxas_options.push(option.into());
        self
    }

    /// Starts ptxas through another program, such as `["sccache"]`, or directly if `words` is empty.
    ///
    /// The default is `PTX_LAUNCHER`, and in a build script `RUSTC_WRAPPER` if that is sccache.
    pub fn launcher(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> &mut Self {
        self.launcher = Some(words.into_iter().map(Into::into).collect());
        self
    }

    /// Downloads the tools that turn out to be missing, with pip, into the user's cache.
    pub fn install_toolchain(&mut self, install: bool) -> &mut Self {
        self.install_toolchain = install;
        self
    }

    /// Sets whether kernels are assembled apart, so that an edit reassembles only what it changes.
    pub fn split(&mut self, split: Split) -> &mut Self {
        self.split = split;
        self
    }

    /// Runs at most this many tools at once. A jobserver may allow fewer.
    pub fn jobs(&mut self, jobs: NonZero<usize>) -> &mut Self {
        self.jobs = Some(jobs);
        self
    }

    /// Uses this cache, or none, instead of the one that the environment describes.
    ///
    /// ```
    /// use ptx_link::{Build, Cache};
    ///
    /// Build::new().cache(Some(Cache::new("target/cubins").with_limit(100 << 20)));
    /// ```
    pub fn cache(&mut self, cache: Option<Cache>) -> &mut Self {
        self.cache = Some(cache);
        self
    }

    /// Keeps parsed inputs in `cache`, which other builds and links can share.
    pub fn input_cache(&mut self, cache: InputCache) -> &mut Self {
        self.input_cache = cache;
        self
    }

    /// Overrides an environment variable for this build and its tools. An empty value unsets it.
    pub fn env(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.env = std::mem::take(&mut self.env).with(name, value);
        self
    }

    /// Lets another thread stop the build.
    ///
    /// ```
    /// use ptx_link::{Build, Cancel, Error};
    ///
    /// let cancel = Cancel::new();
    /// let mut build = Build::new();
    /// build.text("k.ptx", ".version 8.0 .target sm_80").arch("compute_80").cancel_with(cancel.clone());
    /// cancel.cancel();
    /// assert_eq!(build.build().unwrap_err(), Error::Cancelled);
    /// ```
    pub fn cancel_with(&mut self, cancel: Cancel) -> &mut Self {
        self.cancel = Some(cancel);
        self
    }

    /// Calls `listener` as the build goes on, from any thread.
    pub fn on_event(&mut self, listener: impl Fn(BuildEvent) + Send + Sync + 'static) -> &mut Self {
        self.listener = Listener(Arc::new(listener));
        self
    }
}

/// # Outputs
impl Build {
    /// Sets how the fatbin's entries are stored.
    pub fn compression(&mut self, compression: Compression) -> &mut Self {
        self.compression = compression;
        self
    }

    /// Adds to the generated Rust a `Module` for cudarc 0.19, with a typed method for each kernel.
    /// The crate needs cudarc with its `driver` and `nvrtc` features.
    pub fn cudarc_loader(&mut self, loader: bool) -> &mut Self {
        self.files.cudarc_loader = loader;
        self
    }

    /// Has the generated Rust take `Kernel`, `ByValue` and its other types from another generated file, which
    /// the crate includes at this path, such as `"crate::gpu"`.
    pub fn shared_types(&mut self, path: &str) -> &mut Self {
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_')
        };
        if !path.trim_start_matches("::").split("::").all(is_name) {
            return self.mistake(format!("{path:?} is not the path of a Rust module"));
        }
        self.files.shared_types = Some(path.to_owned());
        self
    }

    /// Has [`build_to`](Self::build_to) also write a depfile for Make, Ninja or CMake.
    pub fn depfile(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.files.depfile = Some(path.as_ref().to_owned());
        self
    }

    /// Sets what the symbols of a `.o` or `.a` output start with, instead of the file's name.
    pub fn symbol(&mut self, name: &str) -> &mut Self {
        self.files.symbol = Some(name.to_owned());
        self
    }

    /// Sets the processor of a `.o` or `.a` output, instead of this machine's.
    pub fn host(&mut self, host: Host) -> &mut Self {
        self.files.host = Some(host);
        self
    }
}
