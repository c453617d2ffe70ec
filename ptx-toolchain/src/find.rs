//! Finding ptxas and its sibling tools.

use std::collections::HashMap;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ptx_parser::Target;

use super::places::{self, Pattern, Place, SEARCH_ORDER};
use super::{Cache, Env, Package, Ptxas, Runner, ToolError, install};

/// A program that stands in for one of NVIDIA's tools only prints this name when the variable of
/// this name is set. That keeps it from being taken for the tool, and so from starting itself.
pub const STAND_IN_QUERY: &str = "PTX_IS_STAND_IN";

/// One of NVIDIA's tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tool {
    /// The assembler.
    Ptxas,
    /// The compiler driver, for `.cu` files.
    Nvcc,
    /// The linker for machine code.
    Nvlink,
    /// The packer of fatbins.
    Fatbinary,
    /// The compiler library, with the libdevice bitcode beside it.
    Libnvvm,
}

impl Tool {
    /// The package whose installation provides the tool.
    pub fn package(self) -> Package {
        match self {
            Self::Ptxas | Self::Nvlink | Self::Fatbinary => Package::PTXAS,
            Self::Nvcc => Package::NVCC,
            Self::Libnvvm => Package::NVVM,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Ptxas => "ptxas",
            Self::Nvcc => "nvcc",
            Self::Nvlink => "nvlink",
            Self::Fatbinary => "fatbinary",
            Self::Libnvvm => "libnvvm",
        }
    }

    /// The variable that names the program outright, as `CC` does a C compiler.
    fn variable(self) -> Option<&'static str> {
        match self {
            Self::Ptxas => Some("PTXAS"),
            Self::Nvcc => Some("NVCC"),
            Self::Nvlink => Some("NVLINK"),
            Self::Fatbinary | Self::Libnvvm => None,
        }
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The two files that turn calls of `__nv_*` functions into PTX.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Libdevice {
    /// The libnvvm shared library.
    pub libnvvm: PathBuf,
    /// `libdevice.10.bc`.
    pub bitcode: PathBuf,
}

impl Libdevice {
    /// Looks in the toolkit or wheel whose programs are in `bin`.
    fn beside(bin: &Path) -> Option<Self> {
        let root = bin.parent()?;
        let bitcode =
            Some(root.join("nvvm/libdevice/libdevice.10.bc")).filter(|path| path.is_file())?;
        let libraries = [
            "nvvm/lib64/libnvvm.so.4",
            "nvvm/lib64/libnvvm.so",
            "lib/libnvvm.so.4",
            "nvvm/bin/nvvm64_40_0.dll",
            "nvvm/bin/x64/nvvm64_40_0.dll",
            "bin/x86_64/nvvm64_40_0.dll",
        ];
        let libnvvm = libraries.iter().map(|name| root.join(name)).find(|path| path.is_file())?;
        Some(Self { libnvvm, bitcode })
    }
}

/// The CUDA installations of this machine.
///
/// A tool that is named outright, by [`ptxas_path`](Self::ptxas_path) or by the variable `PTXAS`,
/// `NVCC` or `NVLINK`, is the only one considered. Otherwise the search goes through `CUDA_HOME`,
/// `CUDA_PATH`, `PATH`, the conda environment, pip's wheels, what [`install`](Self::install)
/// fetched, and the standard folders, and stops at the first tool that will do.
#[derive(Debug)]
pub struct Toolchain {
    env: Env,
    runner: Runner,
    cache: Option<Cache>,
    ptxas_paths: Vec<PathBuf>,
    patterns: [OnceLock<Vec<Pattern>>; SEARCH_ORDER.len()],
    probed: Mutex<HashMap<PathBuf, Arc<Ptxas>>>,
    stand_ins: Mutex<HashMap<PathBuf, bool>>,
    native: Mutex<Vec<Target>>,
}

/// A program, and what led to it.
type Candidate = (PathBuf, &'static str);

impl Toolchain {
    /// Nothing is searched until a tool is asked for.
    pub fn new(env: &Env, runner: &Runner) -> Self {
        Self {
            env: env.clone(),
            runner: runner.clone(),
            cache: None,
            ptxas_paths: Vec::new(),
            patterns: Default::default(),
            probed: Mutex::default(),
            stand_ins: Mutex::default(),
            native: Mutex::default(),
        }
    }

    /// Remembers in `cache` what each ptxas supports, so that it is not asked on every build.
    #[must_use]
    pub fn cache(mut self, cache: Option<Cache>) -> Self {
        self.cache = cache;
        self
    }

    /// Uses this ptxas instead of searching. Repeat it to offer several, in order of preference.
    #[must_use]
    pub fn ptxas_path(mut self, path: impl Into<PathBuf>) -> Self {
        self.ptxas_paths.push(path.into());
        self
    }

    /// The first ptxas that `accept` agrees to, or `None` if it agrees to none of those there are.
    ///
    /// With no ptxas at all, the error is [`ToolError::NotFound`] and lists the places tried. One that
    /// does not run is passed over if it was found by searching and another does run.
    pub fn find_ptxas(
        &self,
        mut accept: impl FnMut(&Ptxas) -> bool,
    ) -> Result<Option<Arc<Ptxas>>, ToolError> {
        let named = self.named(Tool::Ptxas)?;
        let searching = named.is_empty();
        let searched = searching.then(|| self.search(Tool::Ptxas)).into_iter().flatten();
        let (mut any_ran, mut first_failure) = (false, None);
        for (path, found_by) in named.into_iter().chain(searched) {
            match self.probe(&path, found_by) {
                Ok(ptxas) if accept(&ptxas) => return Ok(Some(ptxas)),
                Ok(_) => any_ran = true,
                Err(error) if !searching || matches!(error, ToolError::Cancelled) => {
                    return Err(error);
                }
                Err(error) => first_failure = first_failure.or(Some(error)),
            }
        }
        self.runner.check_cancelled()?;
        if any_ran {
            Ok(None)
        } else {
            Err(first_failure.unwrap_or_else(|| self.not_found(Tool::Ptxas)))
        }
    }

    /// Every ptxas that runs, in order of preference, each once.
    pub fn all_ptxas(&self) -> Result<Vec<Arc<Ptxas>>, ToolError> {
        let mut all: Vec<Arc<Ptxas>> = Vec::new();
        // Each round takes the first one not yet taken. Answers are remembered, so rounds are cheap.
        while let Some(ptxas) =
            self.find_ptxas(|new| all.iter().all(|old| old.path() != new.path()))?
        {
            all.push(ptxas);
        }
        Ok(all)
    }

    /// The path of a tool. One in the same toolkit as a ptxas that was named outright comes first.
    pub fn find(&self, tool: Tool) -> Result<PathBuf, ToolError> {
        self.find_near(tool, None)
    }

    /// libcudadevrt.a, the library for dynamic parallelism, from the first installation that has it.
    pub fn device_runtime(&self) -> Result<Option<PathBuf>, ToolError> {
        const PLACES: [&str; 4] = [
            "lib64/libcudadevrt.a",
            "lib/libcudadevrt.a",
            "lib/x86_64-linux-gnu/libcudadevrt.a",
            "lib/x64/cudadevrt.lib",
        ];
        let mut folders =
            self.named_folders()?.into_iter().chain(self.folders().map(|(folder, _)| folder));
        Ok(folders.find_map(|bin| {
            PLACES.iter().filter_map(|it| Some(bin.parent()?.join(it))).find(|it| it.is_file())
        }))
    }

    /// Unless the tool is named outright, one beside `program` comes first.
    pub(super) fn find_near(
        &self,
        tool: Tool,
        program: Option<&Path>,
    ) -> Result<PathBuf, ToolError> {
        if tool == Tool::Libnvvm {
            return self.libdevice().map(|libdevice| libdevice.libnvvm);
        }
        // `ptx` as nvcc only adds to nvcc's work, but as nvlink it would come back here.
        let will_do = |path: &PathBuf| tool != Tool::Nvlink || !self.is_stand_in(path);
        if let Some(path) = self.named(tool)?.into_iter().map(|(path, _)| path).find(will_do) {
            return Ok(path);
        }
        let mut folders = self.named_folders()?;
        folders.splice(..0, program.and_then(Path::parent).map(Path::to_owned));
        let beside = folders.iter().filter_map(|folder| usable(folder, tool, true));
        let found = beside.chain(self.search(tool).map(|(path, _)| path)).find(will_do);
        found.ok_or_else(|| self.not_found(tool))
    }

    /// The program that a build would run if `ptx` did not stand in for it: the one named outright,
    /// or else the first on `PATH`, or else the first that the search finds.
    pub fn find_original(&self, tool: Tool) -> Result<PathBuf, ToolError> {
        // `make NVCC="ptx nvcc"` puts that into the environment too.
        let is_command = |name| self.env.text(name).is_some_and(|value| value.contains(' '));
        let named = match self.named(tool) {
            Err(_) if tool.variable().is_some_and(is_command) => Vec::new(),
            named => named?,
        };
        let path = self.env.paths("PATH");
        let on_path = path.iter().filter_map(|folder| places::program_in(folder, tool.name()));
        // A folder of links with a stand-in among them leads to its toolkit by the other links.
        let linked = path.iter().filter_map(|folder| {
            let ptxas = fs::canonicalize(places::program_in(folder, Tool::Ptxas.name())?).ok()?;
            usable(ptxas.parent()?, tool, true)
        });
        let searched = self.search(tool).map(|(path, _)| path);
        let mut all = named.into_iter().map(|it| it.0).chain(on_path).chain(linked).chain(searched);
        // Nothing stands in for ptxas, and asking would start it at every link.
        let is_original = |path: &PathBuf| tool == Tool::Ptxas || !self.is_stand_in(path);
        all.find(is_original).ok_or_else(|| self.not_found(tool))
    }

    /// Asking sees through links, copies and scripts alike.
    fn is_stand_in(&self, program: &Path) -> bool {
        let mut command = Command::new(program);
        command.arg("--version").env(STAND_IN_QUERY, "1");
        let ask = || self.runner.run(command).is_ok_and(|answer| answer.contains(STAND_IN_QUERY));
        let mut known = self.stand_ins.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(program.to_owned()).or_insert_with(ask)
    }

    /// libnvvm and libdevice, from the first installation that has both.
    pub fn libdevice(&self) -> Result<Libdevice, ToolError> {
        let mut folders =
            self.named_folders()?.into_iter().chain(self.folders().map(|(folder, _)| folder));
        folders
            .find_map(|folder| Libdevice::beside(&folder))
            .ok_or_else(|| self.not_found(Tool::Libnvvm))
    }

    /// The targets of this machine's GPUs, as `nvidia-smi` reports them. Nothing else probes a GPU.
    pub fn native_targets(&self) -> Result<Vec<Target>, ToolError> {
        let mut known = self.native.lock().unwrap_or_else(PoisonError::into_inner);
        if known.is_empty() {
            *known = self.ask_for_gpus()?;
        }
        Ok(known.clone())
    }

    fn ask_for_gpus(&self) -> Result<Vec<Target>, ToolError> {
        let no_gpu = |reason: String| {
            ToolError::Setting(format!(
                "`native` needs a GPU and its driver, and {reason}; name the targets instead, as in `sm_90`"
            ))
        };
        let mut command = Command::new("nvidia-smi");
        command.args(["--query-gpu=compute_cap", "--format=csv,noheader"]);
        let listing = self.runner.run(command).map_err(|error| match error {
            ToolError::Start { .. } => no_gpu("nvidia-smi is not installed".to_owned()),
            ToolError::Failed { log, .. } => no_gpu(format!("nvidia-smi says: {}", log.trim())),
            other => other,
        })?;
        let target = |line: &str| format!("sm_{}", line.trim().replace('.', "")).parse().ok();
        let mut targets: Vec<Target> = listing.lines().filter_map(target).collect();
        targets.sort_unstable();
        targets.dedup();
        if targets.is_empty() {
            Err(no_gpu("nvidia-smi lists none".to_owned()))
        } else {
            Ok(targets)
        }
    }

    /// The folder that holds what [`install`](Self::install) fetched, whether or not it exists yet.
    pub fn install_folder(&self) -> Option<PathBuf> {
        install::folder(&self.env)
    }

    /// Where `package` is, if it has been installed.
    pub fn installed(&self, package: Package) -> Option<PathBuf> {
        Some(self.install_folder()?.join(package.name())).filter(|folder| folder.is_dir())
    }

    /// Downloads `package` with pip or uv into the user's cache, unless it is there, and returns its folder.
    ///
    /// The files are NVIDIA's, under [`Package::LICENCE`]. Nothing else in this crate uses the network.
    pub fn install(&self, package: Package) -> Result<PathBuf, ToolError> {
        self.installed(package).map_or_else(|| install::fetch(package, &self.env, &self.runner), Ok)
    }

    fn named(&self, tool: Tool) -> Result<Vec<Candidate>, ToolError> {
        let (paths, found_by) = match tool.variable() {
            _ if tool == Tool::Ptxas && !self.ptxas_paths.is_empty() => {
                (self.ptxas_paths.clone(), "the path given")
            }
            Some(variable) => (self.env.paths(variable), variable),
            None => return Ok(Vec::new()),
        };
        paths.iter().map(|path| Ok((self.locate(path, tool, found_by)?, found_by))).collect()
    }

    /// The program that a user means by `path`: a file, a folder that holds it, or a name on `PATH`.
    fn locate(&self, path: &Path, tool: Tool, found_by: &str) -> Result<PathBuf, ToolError> {
        let on_path = || {
            let name = path.to_str().filter(|_| path.components().count() == 1)?;
            places::on_path(&self.env, name)
        };
        let file = Some(path.to_owned()).filter(|path| path.is_file());
        let found = file.or_else(|| places::program_in(path, tool.name())).or_else(on_path);
        found.and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
            ToolError::Setting(format!("there is no {tool} at {} ({found_by})", path.display()))
        })
    }

    fn named_folders(&self) -> Result<Vec<PathBuf>, ToolError> {
        let named = self.named(Tool::Ptxas)?;
        Ok(named.iter().filter_map(|(path, _)| Some(path.parent()?.to_owned())).collect())
    }

    fn places(&self) -> impl Iterator<Item = (Place, &[Pattern])> {
        SEARCH_ORDER.iter().zip(&self.patterns).map(|(&place, patterns)| {
            (place, patterns.get_or_init(|| place.patterns(&self.env, &self.runner)).as_slice())
        })
    }

    fn folders(&self) -> impl Iterator<Item = (PathBuf, Place)> {
        self.places().flat_map(|(place, patterns)| {
            patterns.iter().flat_map(Pattern::folders).map(move |folder| (folder, place))
        })
    }

    fn search(&self, tool: Tool) -> impl Iterator<Item = Candidate> {
        self.folders().filter_map(move |(folder, place)| {
            let path = usable(&folder, tool, place.holds_wheels())?;
            Some((std::path::absolute(path).ok()?, place.label()))
        })
    }

    fn probe(&self, path: &Path, found_by: &'static str) -> Result<Arc<Ptxas>, ToolError> {
        // One program is often reached by several paths, such as /usr/local/cuda and its target.
        let file = fs::canonicalize(path).map_err(ToolError::io("read", path))?;
        let mut probed = self.probed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(ptxas) = probed.get(&file) {
            return Ok(ptxas.clone());
        }
        let ptxas = Arc::new(Ptxas::probe(
            path.to_owned(),
            found_by,
            &self.env,
            &self.runner,
            self.cache.as_ref(),
        )?);
        probed.insert(file, ptxas.clone());
        Ok(ptxas)
    }

    fn not_found(&self, tool: Tool) -> ToolError {
        let mut unset: Vec<&str> = tool.variable().into_iter().collect();
        let mut tried = Vec::new();
        for (place, patterns) in self.places() {
            let folders: Vec<_> = patterns.iter().map(Pattern::describe).collect();
            if folders.is_empty() {
                unset.push(place.label());
            } else {
                tried.push(format!("{}: {}", place.label(), folders.join(", ")));
            }
        }
        if !unset.is_empty() {
            tried.insert(0, format!("{}: not set", unset.join(", ")));
        }
        ToolError::NotFound { tool, tried }
    }
}

/// The wheel that holds ptxas holds nvcc too, which is of no use without cicc from another wheel.
fn usable(folder: &Path, tool: Tool, may_be_wheel: bool) -> Option<PathBuf> {
    if tool == Tool::Nvcc && may_be_wheel {
        places::program_in(&folder.parent()?.join("nvvm/bin"), "cicc")?;
    }
    places::program_in(folder, tool.name())
}
