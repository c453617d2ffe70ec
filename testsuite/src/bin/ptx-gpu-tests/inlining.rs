//! Inlined programs against nvlink's: random ones, the shapes in `data/inlining`, and `xmodule`.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::CUlimit;
use ptx_link::Inline;
use testsuite::gpu::{Gpu, Launch, compare};
use testsuite::inlining::{Shape, link, read, write};
use testsuite::random::{Language, Pack, THREADS, WORDS_PER_THREAD};
use testsuite::workloads::{Bench, build, compile};
use testsuite::{Tool, Trial, data, test};

const PACKS: [(&str, Language, u64); 2] =
    [("ptx", Language::Ptx, 27), ("cuda", Language::Cuda, 30)];
/// From `ptxas -c -O3` and nvlink 13.0, this PTX program does not end on an H100. That ptxas counts the
/// trips of a loop in a register that the whole warp shares, though threads leave the loop one by one.
const HANGS_AFTER_NVLINK: u64 = 1048;
const PROGRAMS_PER_PACK: u64 = 40;
/// Enough for the recursion in any random program.
const STACK_BYTES: usize = 8192;
const PATIENCE: Duration = Duration::from_secs(20);

/// `PTX_RANDOM_START` moves the seeds, to try programs that have not been tried.
pub(crate) fn tests() -> Vec<Trial> {
    let start = std::env::var("PTX_RANDOM_START").ok().and_then(|it| it.parse().ok()).unwrap_or(0);
    let mut tests = Shape::tests("inlining::shape", shape);
    tests.push(test("inlining::xmodule", xmodule));
    tests.push(test("inlining::hangs_after_nvlink", hangs_after_nvlink));
    for (name, language, packs) in PACKS {
        for pack in 0..packs {
            let first = start + pack * PROGRAMS_PER_PACK;
            let seeds = first..first + PROGRAMS_PER_PACK;
            let mode = if pack % 2 == 0 { Inline::CrossModule } else { Inline::All };
            let name = format!("inlining::random::{name}::{seeds:?}");
            tests.push(test(name, move || random_programs(language, seeds, mode)));
        }
    }
    tests
}

fn shape(shape: &Shape) -> Result<()> {
    let gpu = Gpu::open()?;
    let (arch, ptxas, scratch) = (gpu.arch()?, Tool::any("ptxas")?, tempfile::tempdir()?);
    let expected =
        ptxas.assemble_and_nvlink(&write(&shape.modules, scratch.path(), "ptx")?, &arch)?;
    let ours = ptxas.assemble(
        link(&shape.modules, Inline::CrossModule)?.module.to_string(),
        &arch,
        &[],
    )?;
    let expected = gpu.load(&expected)?.run_case()?;
    ensure!(expected.iter().any(|&word| word != 0), "the kernel writes nothing");
    compare(&gpu.load(&ours)?.run_case()?, &expected)
}

/// A fatbin with cubins, and one that leaves the compiling to the driver.
fn xmodule() -> Result<()> {
    let gpu = Gpu::open()?;
    let (arch, modules, bench) = (gpu.arch()?, data::xmodule()?, Bench::new(&gpu)?);
    let expected = gpu.load(&Tool::any("ptxas")?.assemble_and_nvlink(&modules, &arch)?)?;
    for targets in [&format!("sm_80,{arch},sm_120"), "compute_80"] {
        let ours = gpu.load(&build(&modules, &["--arch", targets])?)?;
        for kernel in ["nbody", "monte_carlo", "ray_march", "stencil", "activation"] {
            compare(&bench.output(&ours, kernel)?, &bench.output(&expected, kernel)?)
                .with_context(|| format!("`{kernel}` for {targets}"))?;
        }
    }
    Ok(())
}

fn random_programs(language: Language, seeds: Range<u64>, mode: Inline) -> Result<()> {
    // The GPU is left to other tests while this one compiles.
    let arch = Gpu::open()?.arch()?;
    let (ptxas, scratch) = (Tool::any("ptxas")?, tempfile::tempdir()?);
    let lines = if seeds.start.is_multiple_of(3) { "-lineinfo" } else { "-w" };
    let pack = Pack::new(
        language,
        seeds.filter(|&seed| !matches!((language, seed), (Language::Ptx, HANGS_AFTER_NVLINK))),
    );
    let files = match language {
        Language::Ptx => write(&pack.modules, scratch.path(), "ptx")?,
        Language::Cuda => {
            let options = ["-ptx", "-arch", &arch, "--fmad=false", lines];
            let sources = write(&pack.modules, scratch.path(), "cu")?;
            sources
                .iter()
                .map(|it| compile(it, &options, scratch.path(), "ptx"))
                .collect::<Result<_>>()?
        }
    };
    let modules = read(&files)?;
    let ours = |mode| ptxas.assemble(link(&modules, mode)?.module.to_string(), &arch, &[]);
    let nvlink = |level| ptxas.assemble_and_nvlink_with(&files, &arch, &[level]);
    let expected = outputs(&nvlink("-O3")?, &pack, "nvlink's")?;
    let actual = outputs(&ours(mode)?, &pack, "our")?;
    let unlike = |theirs: Vec<Vec<u32>>| {
        let kernels = pack.kernels.iter().zip(theirs).zip(&actual);
        BTreeSet::from_iter(kernels.filter(|((_, theirs), ours)| theirs != *ours).map(|it| it.0.0))
    };
    let differing = unlike(expected);
    if differing.is_empty() {
        return Ok(());
    }
    // ptxas has faults of its own, which show as two results for the same modules.
    let wrong = &differing & &unlike(outputs(&nvlink("-O0")?, &pack, "nvlink's unoptimised")?);
    ensure!(
        wrong.is_empty(),
        "{wrong:?} differ from nvlink's; inlining changes {:?}",
        unlike(outputs(&ours(Inline::None)?, &pack, "our merged")?)
    );
    eprintln!("nvlink's {differing:?} differ from its own at -O0, which are like ours");
    Ok(())
}

/// The program that its pack leaves out, against nvlink's result at `-O0`.
fn hangs_after_nvlink() -> Result<()> {
    let arch = Gpu::open()?.arch()?;
    let (ptxas, scratch) = (Tool::any("ptxas")?, tempfile::tempdir()?);
    let pack = Pack::new(Language::Ptx, [HANGS_AFTER_NVLINK]);
    let files = write(&pack.modules, scratch.path(), "ptx")?;
    let theirs = ptxas.assemble_and_nvlink_with(&files, &arch, &["-O0"])?;
    let linked = link(&pack.modules, Inline::CrossModule)?;
    let ours = ptxas.assemble(linked.module.to_string(), &arch, &[])?;
    let expected = outputs(&theirs, &pack, "nvlink's unoptimised")?;
    compare(&outputs(&ours, &pack, "our")?.concat(), &expected.concat())
}

fn outputs(cubin: &[u8], pack: &Pack, whose: &str) -> Result<Vec<Vec<u32>>> {
    let gpu = Gpu::open()?;
    gpu.stream().context().set_limit(CUlimit::CU_LIMIT_STACK_SIZE, STACK_BYTES)?;
    let program = gpu.load(cubin)?;
    let output = |kernel: &String| {
        let out = gpu.upload(&[0_u32; (THREADS * WORDS_PER_THREAD) as usize])?;
        let shape = Launch { blocks: 1, threads: THREADS, shared_bytes: 0 };
        let what = format!("{whose} `{kernel}`");
        watched(&what, || program.launch(kernel, shape, &[gpu.address(&out)]))
            .context(what.clone())?;
        let words = gpu.download(&out)?;
        ensure!(words.iter().any(|&word| word != 0), "`{kernel}` writes nothing");
        Ok(words)
    };
    pack.kernels.iter().map(output).collect()
}

/// Nothing but the end of the process stops a kernel, so one that hangs ends the whole run.
fn watched<T>(what: &str, launch: impl FnOnce() -> T) -> T {
    let (running, watch) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            if watch.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                eprintln!("{what} does not end");
                process::exit(1);
            }
        });
        let result = launch();
        drop(running);
        result
    })
}
