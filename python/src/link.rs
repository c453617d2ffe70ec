//! `link` and `build`.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::LazyLock;

use fatbin_writer::{Container, EntryKind};
use ptx_link::{Build, Built, Decision, Error, InputCache, Linker};
use ptx_parser::Diagnostic;
use ptx_workspace::known_target;
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::diagnostics::{self, parse, wrong_argument};
use crate::source::Source;
use crate::worker;

/// Shared by all calls and threads. A parsed module takes a few times the size of its text.
static INPUTS: LazyLock<InputCache> = LazyLock::new(|| InputCache::with_spare_bytes(32 << 20));

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct LinkOptions {
    inline: Option<String>,
    no_inline: Vec<String>,
    aggressive: bool,
    keep: Vec<String>,
    libdevice: bool,
    kernels_used: Vec<String>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct BuildOptions {
    arch: Vec<String>,
    min_driver: Option<String>,
    compress: String,
    ptxas: Vec<PathBuf>,
    ptxas_options: Vec<String>,
    nvcc_options: Vec<String>,
    jobs: Option<isize>,
    cache: bool,
    inline_report: bool,
    /// Makes one cubin, and no PTX for later GPUs.
    only_cubin: bool,
}

/// The PTX, and the report.
#[pyfunction]
pub(crate) fn link(
    py: Python<'_>,
    sources: Vec<Source>,
    options: LinkOptions,
    arch: Option<String>,
    relocatable: bool,
    ask_ptxas: bool,
) -> PyResult<(String, String)> {
    worker::run(py, move |cancel| {
        let mut linker = options.linker()?;
        linker.relocatable(relocatable).ask_ptxas(ask_ptxas).cancel_with(cancel);
        if let Some(arch) = arch {
            // There may be no ptxas to tell a new GPU from a slip.
            linker.arch(known_target(&arch).map_err(|it| wrong_argument("arch", it))?);
        }
        let open = |Source(path, contents): &Source| match contents {
            Some(bytes) => INPUTS.from_bytes(path.display().to_string(), &**bytes),
            None => INPUTS.read(path),
        };
        let inputs: Result<Vec<_>, _> = sources.iter().map(open).collect();
        INPUTS.trim();
        let linked = linker.link(&inputs?)?;
        Ok((linked.module.to_string(), report(&linked.warnings, &linked.decisions).to_string()))
    })
}

/// The fatbin, each cubin with its target, and the report.
type Output = (Vec<u8>, Vec<(String, Vec<u8>)>, String);

#[pyfunction]
pub(crate) fn build(
    py: Python<'_>,
    sources: Vec<Source>,
    linking: LinkOptions,
    options: BuildOptions,
) -> PyResult<Output> {
    worker::run(py, move |cancel| {
        let mut build = options.build()?;
        build.linker(linking.linker()?).input_cache(INPUTS.clone()).cancel_with(cancel);
        for Source(path, contents) in &sources {
            match contents {
                Some(bytes) => build.text(&path.display().to_string(), &**bytes),
                None => build.input(path),
            };
        }
        let built = if options.only_cubin { build.build_cubin() } else { build.build() }?;
        let mut report = report(built.warnings(), built.decisions());
        report["kernels"] = built.kernels().iter().map(|it| it.name.as_str()).collect();
        report["ptxas_runs"] = built.ptxas_runs().into();
        let cubins = cubins(&built).map_err(Diagnostic::from)?;
        Ok((built.fatbin().to_vec(), cubins, report.to_string()))
    })
}

fn cubins(built: &Built) -> Result<Vec<(String, Vec<u8>)>, fatbin_writer::Error> {
    let fatbin = Container::parse(built.fatbin())?;
    let cubins = fatbin.entries().iter().filter(|entry| entry.kind() == EntryKind::Cubin);
    cubins.map(|entry| Ok((entry.target().to_string(), entry.contents()?.into()))).collect()
}

fn report(warnings: &[Diagnostic], decisions: &[Decision]) -> Value {
    let decision = |Decision { caller, callee, calls, outcome, .. }: &Decision| {
        json!({
            "caller": caller, "callee": callee, "calls": calls, "outcome": outcome.code(),
        })
    };
    let inlining = Value::from_iter(decisions.iter().map(decision));
    json!({ "warnings": diagnostics::records(warnings), "inlining": inlining })
}

impl LinkOptions {
    fn linker(&self) -> Result<Linker, Error> {
        let mut linker = Linker::new();
        linker.libdevice(self.libdevice).aggressive(self.aggressive);
        parse("inline", self.inline.as_deref())?.into_iter().fold(&mut linker, Linker::inline);
        self.no_inline.iter().fold(&mut linker, Linker::no_inline);
        self.keep.iter().fold(&mut linker, Linker::keep);
        self.kernels_used.iter().fold(&mut linker, |linker, part| linker.kernels_used(part));
        Ok(linker)
    }
}

impl BuildOptions {
    fn build(&self) -> Result<Build, Error> {
        let mut build = Build::new();
        build.require_cubins(true).report_inlining(self.inline_report);
        build.compression(self.compress.parse().map_err(|it| wrong_argument("compress", it))?);
        self.arch.iter().fold(&mut build, |build, arch| build.arch(arch));
        self.min_driver.iter().fold(&mut build, |build, driver| build.min_driver(driver));
        self.ptxas.iter().fold(&mut build, Build::ptxas);
        self.ptxas_options.iter().fold(&mut build, Build::ptxas_option);
        self.nvcc_options.iter().fold(&mut build, Build::nvcc_option);
        if let Some(jobs) = self.jobs {
            let jobs = usize::try_from(jobs).ok().and_then(NonZero::new);
            build.jobs(jobs.ok_or_else(|| wrong_argument("jobs", "it must be at least 1"))?);
        }
        if !self.cache {
            build.cache(None);
        }
        Ok(build)
    }
}
