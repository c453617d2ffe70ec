//! Compiling and linking a pack of random programs in both ways.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use fatbin_writer::{EntryKind, find_device_code};
use ptx_link::{Inline, Input, Linker};
use ptx_parser::{Source, parse};
use tempfile::TempDir;
use testsuite::inlining::{link_command, write};
use testsuite::random::{Kernel, Language, MODULES, Pack, STAYS_A_CALL};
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
    /// Whether both linkers get the modules merged into one.
    is_lone: bool,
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
        let options = matches!(pack % 10, 2 | 4 | 9).then_some(options);
        Recipe { language, options, inlines_all, is_lone: false }
    }

    /// For programs that may be compiled as one module.
    pub(super) fn direct(is_lone: bool) -> Recipe {
        Recipe { language: Language::DirectPtx, options: None, inlines_all: false, is_lone }
    }

    pub(super) fn branching() -> Recipe {
        Recipe { language: Language::BranchingPtx, ..Recipe::direct(false) }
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

fn ptx_entry_of(path: &Path) -> Result<Vec<u8>> {
    let file = std::fs::read(path)?;
    let containers = find_device_code(&file)?;
    let mut entries = containers.iter().flat_map(|it| it.entries());
    let entry = entries.find(|it| it.kind() == EntryKind::Ptx).context("no PTX entry")?;
    Ok(entry.contents()?.to_vec())
}

fn merged(pack: &Pack) -> Result<String> {
    let inputs = Vec::from_iter(pack.modules.iter().map(|it| Input::from_text("m.ptx", it)));
    Ok(Linker::new()
        .ask_ptxas(false)
        .inline(Inline::None)
        .relocatable(true)
        .link(&inputs)?
        .module
        .to_string())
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
        let modules = if recipe.is_lone { vec![merged(&pack)?] } else { pack.modules.to_vec() };
        let mut inputs = write(&modules, scratch.path(), if is_cuda { "cu" } else { "ptx" })?;
        // A cubin that seems to come from other PTX than the fatbin's would be linked as it is.
        let targets = match is_cuda {
            true => format!("-arch={arch}"),
            false => format!("-gencode=arch=compute_75,code=[{arch},compute_75]"),
        };
        for (input, own) in inputs.iter_mut().zip(recipe.options.iter().flatten()) {
            let (phase, extension) = if is_cuda { ("-c", "o") } else { ("-fatbin", "fatbin") };
            let options = [phase, "-w", &targets].into_iter().chain(own.iter().map(String::as_str));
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

    /// Whether nvcc has aligned a parameter differently in two modules, so that nvlink passes it in the wrong registers.
    pub(super) fn has_wrong_prototype(&self) -> Result<bool> {
        let mut alignments = HashMap::new();
        for object in &self.inputs {
            let source = Source::from_vec("m.ptx", ptx_entry_of(object)?);
            let module = parse(&source).module;
            for function in module.functions().filter(|it| it.linkage.is_some()) {
                let own =
                    Vec::from_iter(function.signature.parameters.iter().map(|it| it.alignment()));
                let first =
                    alignments.entry(module.names.string(function.name)).or_insert(own.clone());
                if *first != own {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    pub(super) fn ours(&self) -> Result<PathBuf> {
        let cubin = self.scratch.path().join("ours.cubin");
        self.build(&self.arch, &cubin)?.run()?;
        Ok(cubin)
    }

    /// The output of `ptx link`, assembled with `-c`.
    pub(super) fn linked(&self) -> Result<PathBuf> {
        let (ptxas, module) = (Tool::any("ptxas")?, self.scratch.path().join("linked.ptx"));
        let mut link = link_command(ptxas.path())?;
        link.args(["--arch", &self.arch]);
        link.args(self.recipe.inlines_all.then_some("--inline=all"));
        link.args(&self.inputs).arg("-o").arg(&module).run()?;
        let cubin = module.with_extension("cubin");
        std::fs::write(&cubin, ptxas.assemble_and_nvlink(&[module], &self.arch)?)?;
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
        let cubin = self.scratch.path().join("entry.cubin");
        std::fs::write(
            &cubin,
            Tool::any("ptxas")?.assemble(ptx_entry_of(&output)?, &self.arch, &[])?,
        )?;
        Ok(cubin)
    }

    fn build(&self, targets: &str, output: &Path) -> Result<Command> {
        let mut build = ptx()?.command();
        build.args(["build", "--no-cache", "--arch", targets]);
        build.args(self.recipe.inlines_all.then_some("--inline=all"));
        build.args(self.recipe.is_cuda().then(|| format!("--no-inline=*{STAYS_A_CALL}*")));
        build.arg("--ptxas").arg(Tool::any("ptxas")?.path());
        build.args(&self.inputs).arg("-o").arg(output);
        Ok(build)
    }
}
