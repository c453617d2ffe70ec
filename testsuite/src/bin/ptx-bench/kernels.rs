//! Kernel time and code size of our builds, beside nvlink's and those of `nvcc -dlto`.

use anyhow::{Context, Result, ensure};
use fatbin_writer::Cubin;
use ptx_link::{Inline, Outcome};
use ptx_toolchain::{Env, Runner};
use testsuite::Tool;
use testsuite::gpu::Gpu;
use testsuite::inlining::{link, read};
use testsuite::measure::geometric_mean;
use testsuite::workloads::{Bench, Workload, build};

/// Each variant is timed this often, in turn with the others, and its best time counts.
const TURNS: usize = 2;
const NVLINK: usize = 0;
const LTO: usize = 1;
const OURS: usize = 2;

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
    /// nvlink's, `-dlto`'s, ours, and ours with `--aggressive`.
    cubins: [Vec<u8>; 4],
    calls_kept: usize,
}

struct Timing {
    /// In microseconds, in the order of [`Built::cubins`].
    times: [f64; 4],
    /// Whether the output has nvlink's bits.
    agrees: [bool; 4],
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

    println!(
        "| Kernel | nvlink | -dlto | Default | Aggressive | ÷ nvlink | ÷ -dlto | ÷ aggressive | Other bits than nvlink | Code | Stack |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|---|--:|--:|");
    let mut all_agree = true;
    for workload in &built {
        all_agree &= workload.report(bench.as_ref())?;
    }
    ensure!(all_agree, "some outputs differ from nvlink's");
    Ok(())
}

impl Built {
    fn new(workload: &Workload, arch: &str) -> Result<Built> {
        let scratch = tempfile::tempdir()?;
        let modules = workload.modules(scratch.path())?;
        let cubins = [
            Tool::any("ptxas")?.assemble_and_nvlink(&modules, arch)?,
            workload.link_time_optimised(arch, scratch.path())?,
            build(&modules, &["--arch", arch], "cubin")?,
            build(&modules, &["--arch", arch, "--aggressive"], "cubin")?,
        ];
        let decisions = link(&read(&modules)?, Inline::CrossModule)?.decisions;
        let kept = decisions.iter().filter(|it| matches!(it.outcome, Outcome::Kept(_)));
        Ok(Built { name: workload.name.clone(), cubins, calls_kept: kept.map(|it| it.calls).sum() })
    }

    /// Prints a row for each kernel and one for all, and returns whether our outputs were nvlink's.
    fn report(&self, bench: Option<&(&Gpu, Bench)>) -> Result<bool> {
        let (lto, ours) = (Cubin::parse(&self.cubins[LTO])?, Cubin::parse(&self.cubins[OURS])?);
        let mut kernels = Vec::from_iter(ours.kernels());
        kernels.sort_by_key(|kernel| &kernel.name);
        let mut timings = Vec::new();
        for kernel in kernels {
            let theirs = lto.kernels().iter().find(|it| it.name == kernel.name);
            let theirs = theirs.context("-dlto has lost a kernel")?;
            let timing =
                bench.map(|(gpu, bench)| self.time(&kernel.name, gpu, bench)).transpose()?;
            let names = ["nvlink", "-dlto", "DEFAULT", "aggressive"].into_iter();
            let differing = names.zip(timing.iter().flat_map(|it| it.agrees)).filter(|it| !it.1);
            let stacks =
                [theirs, kernel].map(|it| it.stack.map_or("?".into(), |it| it.to_string()));
            println!(
                "| {} | {} | {} | {} / {} | {} |",
                kernel.name,
                cells(timing.as_ref().map(|it| it.times)),
                Vec::from_iter(differing.map(|it| it.0)).join(", "),
                theirs.code_size,
                kernel.code_size,
                stacks.join(" / "),
            );
            timings.extend(timing);
        }
        let mean = |column: usize| {
            geometric_mean(&Vec::from_iter(timings.iter().map(|it| it.times[column])))
        };
        let means = cells(bench.map(|_| std::array::from_fn(mean)));
        println!(
            "| **{}**, geometric mean; {} calls kept | {means} | | | |",
            self.name, self.calls_kept
        );
        Ok(timings.iter().all(|it| it.agrees[OURS]))
    }

    fn time(&self, kernel: &str, gpu: &Gpu, bench: &Bench) -> Result<Timing> {
        let programs = self.cubins.iter().map(|it| gpu.load(it)).collect::<Result<Vec<_>>>()?;
        let mut times = [f64::INFINITY; 4];
        for (column, program) in programs.iter().enumerate().cycle().take(TURNS * programs.len()) {
            times[column] = times[column].min(bench.time(program, kernel)?);
        }
        let outputs =
            programs.iter().map(|it| bench.output(it, kernel)).collect::<Result<Vec<_>>>()?;
        Ok(Timing { times, agrees: std::array::from_fn(|at| outputs[at] == outputs[NVLINK]) })
    }
}

/// The four times, and our default's as a share of each other.
fn cells(times: Option<[f64; 4]>) -> String {
    let Some(times @ [nvlink, lto, ours, aggressive]) = times else { return ["-"; 7].join(" | ") };
    let shares = [nvlink, lto, aggressive].map(|other| format!("{:.3}", ours / other));
    format!("{} | {}", times.map(|time| format!("{time:.1}")).join(" | "), shares.join(" | "))
}
