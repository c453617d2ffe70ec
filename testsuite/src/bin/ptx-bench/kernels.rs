//! Kernel time, code size and ptxas time of our link, beside nvlink's and that of `nvcc -dlto`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use fatbin_writer::{Cubin, Kernel};
use ptx_link::{Inline, Outcome};
use ptx_toolchain::{Env, Runner};
use testsuite::Tool;
use testsuite::gpu::{Gpu, Program};
use testsuite::inlining::{link, read};
use testsuite::measure::{geometric_mean, median, seconds};
use testsuite::workloads::{Bench, Fusion, Workload, build};

/// Each variant is timed this often, in turn with the others, and its best time counts.
const TURNS: usize = 2;
const PTXAS_RUNS: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only the workloads with these names
    workloads: Vec<String>,
    /// Build for this architecture and run nothing, which needs no GPU
    #[arg(long, value_name = "ARCH")]
    build_only: Option<String>,
}

/// One workload, linked in every way.
struct Built {
    name: String,
    modules: Vec<PathBuf>,
    /// nvlink's, `-dlto`'s, ours without inlining, ours, and ours as PTX for the driver to compile.
    images: [Vec<u8>; 5],
    /// nvlink's and ours, where nothing is fused.
    unfused: [Vec<u8>; 2],
    _scratch: [tempfile::TempDir; 2],
}

/// What ptxas makes of one of our links.
struct Assembled {
    seconds: f64,
    cubin: Cubin,
    calls_kept: usize,
}

struct Timing {
    /// In microseconds, in the order of [`Built::images`].
    times: [f64; 5],
    /// How our outputs compare with nvlink's; `None` if they differ.
    agreement: Option<&'static str>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let gpu = args.build_only.is_none().then(Gpu::open).transpose()?;
    let arch =
        gpu.as_ref().map(Gpu::arch).transpose()?.or(args.build_only.clone()).unwrap_or_default();
    let mut workloads = Workload::all()?;
    workloads.retain(|it| args.workloads.is_empty() || args.workloads.contains(&it.name));
    ensure!(!workloads.is_empty(), "no workload has such a name");
    let built = Runner::new(&Env::process()).try_map(&workloads, |it| Built::new(it, &arch))?;
    let bench = gpu.as_ref().map(|gpu| anyhow::Ok((gpu, Bench::new(gpu)?))).transpose()?;

    println!("Times in µs; code in bytes and ptxas in ms, each without inlining → with it.\n");
    println!(
        "| Kernel | nvlink | -dlto | Not inlined | Inlined | As PTX | ÷ nvlink | ÷ -dlto | Output | Code | Stack | ptxas |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|---|--:|--:|--:|");
    let mut all_agree = true;
    for workload in &built {
        all_agree &= workload.report(&arch, bench.as_ref())?;
    }
    ensure!(all_agree, "some outputs differ from nvlink's");
    Ok(())
}

impl Built {
    fn new(workload: &Workload, arch: &str) -> Result<Built> {
        let (ptxas, scratch) = (Tool::any("ptxas")?, [tempfile::tempdir()?, tempfile::tempdir()?]);
        let modules = workload.modules(Fusion::Allowed, scratch[0].path())?;
        let images = [
            ptxas.assemble_and_nvlink(&modules, arch)?,
            workload.link_time_optimised(arch, scratch[0].path())?,
            build(&modules, &["--arch", arch, "--inline", "none"])?,
            build(&modules, &["--arch", arch])?,
            build(&modules, &["--arch", "compute_80"])?,
        ];
        let plain = workload.modules(Fusion::Forbidden, scratch[1].path())?;
        let unfused = [ptxas.assemble_and_nvlink(&plain, arch)?, build(&plain, &["--arch", arch])?];
        Ok(Built { name: workload.name.clone(), modules, images, unfused, _scratch: scratch })
    }

    /// Prints a row for each kernel and one for all, and returns whether the outputs were right.
    fn report(&self, arch: &str, bench: Option<&(&Gpu, Bench)>) -> Result<bool> {
        let (merged, inlined) =
            (self.assemble(Inline::None, arch)?, self.assemble(Inline::CrossModule, arch)?);
        let mut timings = Vec::new();
        for (before, after) in by_name(&merged.cubin).into_iter().zip(by_name(&inlined.cubin)) {
            let timing =
                bench.map(|(gpu, bench)| self.time(&after.name, gpu, bench)).transpose()?;
            let agreement = timing.as_ref().map_or("", |it| it.agreement.unwrap_or("DIFFERS"));
            let stack = |it: &Kernel| it.stack.map_or("?".to_owned(), |bytes| bytes.to_string());
            println!(
                "| {} | {} | {agreement} | {} → {} | {} → {} | |",
                after.name,
                cells(timing.as_ref().map(|it| it.times)),
                before.code_size,
                after.code_size,
                stack(before),
                stack(after),
            );
            timings.extend(timing);
        }
        let mean = |column: usize| {
            geometric_mean(&Vec::from_iter(timings.iter().map(|it| it.times[column])))
        };
        println!(
            "| **{}**, geometric mean; {} calls kept | {} | | | | {:.0} → {:.0} |",
            self.name,
            inlined.calls_kept,
            cells(bench.map(|_| std::array::from_fn(mean))),
            merged.seconds * 1e3,
            inlined.seconds * 1e3,
        );
        Ok(timings.iter().all(|it| it.agreement.is_some()))
    }

    fn assemble(&self, mode: Inline, arch: &str) -> Result<Assembled> {
        let (ptxas, linked) = (Tool::any("ptxas")?, link(&read(&self.modules)?, mode)?);
        let (text, mut cubin) = (linked.module.to_string(), Vec::new());
        let mut run = || seconds(|| ptxas.assemble(&text, arch, &[]).map(|bytes| cubin = bytes));
        let seconds = median((0..PTXAS_RUNS).map(|_| run()).collect::<Result<_>>()?);
        let kept = linked.decisions.iter().filter(|it| matches!(it.outcome, Outcome::Kept(_)));
        Ok(Assembled {
            seconds,
            cubin: Cubin::parse(&cubin)?,
            calls_kept: kept.map(|it| it.calls).sum(),
        })
    }

    fn time(&self, kernel: &str, gpu: &Gpu, bench: &Bench) -> Result<Timing> {
        let load =
            |images: &[Vec<u8>]| images.iter().map(|it| gpu.load(it)).collect::<Result<Vec<_>>>();
        let (programs, unfused) = (load(&self.images)?, load(&self.unfused)?);
        let mut times = [f64::INFINITY; 5];
        for (column, program) in programs.iter().enumerate().cycle().take(TURNS * programs.len()) {
            times[column] = times[column].min(bench.time(program, kernel)?);
        }
        let same = |a: &Program, b: &Program| {
            anyhow::Ok(bench.output(a, kernel)? == bench.output(b, kernel)?)
        };
        let agreement = if same(&programs[0], &programs[3])? && same(&programs[0], &programs[4])? {
            Some("same")
        } else {
            same(&unfused[0], &unfused[1])?.then_some("same unfused")
        };
        Ok(Timing { times, agreement })
    }
}

fn by_name(cubin: &Cubin) -> Vec<&Kernel> {
    let mut kernels = Vec::from_iter(cubin.kernels());
    kernels.sort_by_key(|kernel| &kernel.name);
    kernels
}

/// The five times, and ours as a share of nvlink's and of `-dlto`'s.
fn cells(times: Option<[f64; 5]>) -> String {
    let Some(times @ [nvlink, lto, _, ours, _]) = times else { return ["-"; 7].join(" | ") };
    let times = times.map(|time| format!("{time:.1}")).join(" | ");
    format!("{times} | {:.3} | {:.3}", ours / nvlink, ours / lto)
}
