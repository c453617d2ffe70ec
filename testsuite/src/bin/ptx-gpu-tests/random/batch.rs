//! Compiling and linking a pack of random programs in both ways.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use fatbin_writer::{EntryKind, find_device_code};
use tempfile::TempDir;
use testsuite::inlining::write;
use testsuite::random::{Kernel, Language, MODULES, Pack};
use testsuite::workloads::compile;
use testsuite::{CommandExt, Tool, ptx};

/// The programs that share a set of modules.
pub(super) const PROGRAMS: u64 = 20;
pub(super) const REGISTER_LIMIT: &str = "-maxrregcount=64";
/// Options that nvcc passes to ptxas, and those that only its C++ compiler takes.
const PTXAS_OPTIONS: [&str; 6] = [
    "-fmad=false",
    "-Xptxas=--fmad=false",
    REGISTER_LIMIT,
    "-Xptxas=-O1",
    "-Xptxas=-dlcm=cg",
    "-lineinfo",
];
const CUDA_OPTIONS: [&str; 5] =
    ["-use_fast_math", "-use_fast_math", "-ftz=true", "-prec-div=false", "-G"];

/// How a pack is built.
#[derive(Debug, Clone)]
pub(super) struct Recipe {
    language: Language,
    /// nvcc's options for each module. Without them, the modules go to `ptxas -c` and `ptx build` as text.
    options: Option<[Vec<String>; MODULES]>,
    /// Whether to pass `--inline all`, which also inlines `-G` code. Otherwise the settings are the defaults.
    inlines_all: bool,
}

impl Recipe {
    /// nvcc takes far longer than ptxas, so most programs are PTX.
    pub(super) fn for_seed(seed: u64) -> Recipe {
        let pack = seed / PROGRAMS;
        let mut rng = Rng::with_seed(pack);
        let language = if pack % 10 == 9 { Language::Cuda } else { Language::Ptx };
        let mut choices = Vec::from(PTXAS_OPTIONS);
        choices.extend(CUDA_OPTIONS.into_iter().filter(|_| language == Language::Cuda));
        // Modules often agree, since nothing is inlined between those that do not.
        let common = rng.choice(&choices).filter(|_| rng.bool());
        let options = [(); MODULES].map(|()| {
            let own = rng.choice(&choices).filter(|_| rng.u32(..3) == 0);
            Vec::from_iter(own.or(common).map(|it| it.to_string()))
        });
        let inlines_all = rng.u32(..3) == 0;
        Recipe { language, options: matches!(pack % 10, 2 | 4 | 9).then_some(options), inlines_all }
    }

    /// For programs that may be compiled as one module.
    pub(super) fn direct() -> Recipe {
        Recipe { language: Language::DirectPtx, options: None, inlines_all: false }
    }

    pub(super) fn is_cuda(&self) -> bool {
        self.language == Language::Cuda
    }

    pub(super) fn has(&self, option: &str) -> bool {
        self.options.iter().flatten().flatten().any(|it| it == option)
    }

    pub(super) fn without(&self, option: &str) -> Recipe {
        let mut recipe = self.clone();
        recipe.options.iter_mut().flatten().for_each(|it| it.retain(|it| it != option));
        recipe
    }

    pub(super) fn with(&self, option: &str) -> Recipe {
        let mut options = self.without(option).options.unwrap_or_default();
        options.iter_mut().for_each(|it| it.push(option.to_owned()));
        Recipe { options: Some(options), ..*self }
    }
}

/// The inputs of both linkers.
pub(super) struct Batch {
    pub(super) kernels: Vec<Kernel>,
    inputs: Vec<PathBuf>,
    recipe: Recipe,
    arch: String,
    scratch: TempDir,
}

impl Batch {
    pub(super) fn new(recipe: &Recipe, seeds: Range<u64>, arch: &str) -> Result<Batch> {
        let (pack, scratch) = (Pack::new(recipe.language, seeds), tempfile::tempdir()?);
        let is_cuda = recipe.is_cuda();
        let mut inputs = write(&pack.modules, scratch.path(), if is_cuda { "cu" } else { "ptx" })?;
        for (input, own) in inputs.iter_mut().zip(recipe.options.iter().flatten()) {
            let (phase, extension) = if is_cuda { ("-c", "o") } else { ("-fatbin", "fatbin") };
            let options =
                [phase, "-w", "-arch", arch].into_iter().chain(own.iter().map(String::as_str));
            *input = compile(input, &Vec::from_iter(options), scratch.path(), extension)?;
        }
        Ok(Batch {
            kernels: pack.kernels,
            inputs,
            recipe: recipe.clone(),
            arch: arch.into(),
            scratch,
        })
    }

    pub(super) fn nvlink(&self) -> Result<PathBuf> {
        let (ptxas, cubin) = (Tool::any("ptxas")?, self.scratch.path().join("nvlink.cubin"));
        if self.recipe.options.is_none() {
            std::fs::write(&cubin, ptxas.assemble_and_nvlink(&self.inputs, &self.arch)?)?;
        } else {
            let mut nvlink = ptxas.sibling("nvlink")?.command();
            nvlink.args(["-arch", &self.arch]).args(&self.inputs).arg("-o").arg(&cubin).run()?;
        }
        Ok(cubin)
    }

    pub(super) fn ours(&self) -> Result<PathBuf> {
        let cubin = self.scratch.path().join("ours.cubin");
        self.build(&self.arch, &cubin)?.run()?;
        Ok(cubin)
    }

    /// The PTX entry of a fatbin, assembled as the driver would. Beside a cubin it has the limits that were measured.
    /// The kernels for which the entry would be left out are dropped.
    pub(super) fn ptx_entry(&mut self, has_cubin: bool) -> Result<PathBuf> {
        let lone = self.arch.replace("sm_", "compute_");
        let targets = if has_cubin { format!("{},{lone}", self.arch) } else { lone };
        let output = self.scratch.path().join("ours.fatbin");
        loop {
            let kept = Vec::from_iter(self.kernels.iter().map(|it| it.name.as_str())).join(",");
            let mut build = self.build(&targets, &output)?;
            let ended = build.args(["--format", "json", "--keep", &kept]).output()?;
            let said = String::from_utf8([ended.stdout, ended.stderr].concat())?;
            let Some(reason) = said.lines().find(|it| it.contains("no-ptx-entry")) else {
                ensure!(ended.status.success(), "{said}");
                break;
            };
            let is_named = |it: &Kernel| {
                ['`', '_'].iter().any(|end| reason.contains(&format!("`{}{end}", it.name)))
            };
            self.kernels.remove(self.kernels.iter().position(is_named).context(said.clone())?);
        }
        eprintln!("{} kernels have a PTX entry", self.kernels.len());
        let fatbin = std::fs::read(output)?;
        let containers = find_device_code(&fatbin)?;
        let mut entries = containers.iter().flat_map(|it| it.entries());
        let entry = entries.find(|it| it.kind() == EntryKind::Ptx).context("no PTX entry")?;
        let cubin = self.scratch.path().join("entry.cubin");
        std::fs::write(&cubin, Tool::any("ptxas")?.assemble(entry.contents()?, &self.arch, &[])?)?;
        Ok(cubin)
    }

    fn build(&self, targets: &str, output: &Path) -> Result<Command> {
        let mut build = ptx()?.command();
        build.args(["build", "--no-cache", "--arch", targets]);
        build.args(self.recipe.inlines_all.then_some("--inline=all"));
        build.arg("--ptxas").arg(Tool::any("ptxas")?.path());
        build.args(&self.inputs).arg("-o").arg(output);
        Ok(build)
    }
}
