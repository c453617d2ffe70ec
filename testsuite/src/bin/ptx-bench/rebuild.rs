//! A cold `ptx build` of manykernels: how much of it is ours, and what is left when nothing has changed.

use anyhow::{Context, Result};
use ptx_link::{Build, Cache};
use testsuite::measure::{median, seconds};
use testsuite::{CommandExt, Release, corpus};

const ROUNDS: usize = 5;

pub(crate) fn run() -> Result<()> {
    let (inputs, ptxas, ptx) =
        (corpus::manykernels()?, Release::REFERENCE.tool("ptxas")?, testsuite::ptx()?);
    let (mut cold, mut unchanged, mut own, mut tools) = (Vec::new(), Vec::new(), 0.0, 0.0);
    for _ in 0..ROUNDS {
        let scratch = tempfile::tempdir()?;
        let mut command = ptx.command();
        command.arg("build").args(&inputs).args(["--arch", "sm_90", "--ptxas"]).arg(ptxas.path());
        command
            .arg("-o")
            .arg(scratch.path().join("out.fatbin"))
            .env("PTX_CACHE_DIR", scratch.path().join("command"));
        cold.push(seconds(|| command.run().map(drop))?);
        unchanged.push(seconds(|| command.run().map(drop))?);

        // The same pipeline in this process, whose time the kernel counts apart from its children's.
        let mut build = Build::new();
        build
            .inputs(&inputs)
            .arch("sm_90")
            .ptxas(ptxas.path())
            .cache(Some(Cache::new(scratch.path().join("library"))));
        let before = CpuTime::now()?;
        build.build_to(scratch.path().join("out.fatbin"))?;
        let after = CpuTime::now()?;
        own += after.own - before.own;
        tools += after.children - before.children;
    }
    let (cold, unchanged) = (median(cold), median(unchanged));
    println!("manykernels for sm_90, {ROUNDS} rounds");
    println!("cold build       {cold:.3} s");
    println!(
        "unchanged build  {unchanged:.3} s, {:.1}% of cold (at most 5%)",
        100.0 * unchanged / cold
    );
    let (share, rounds) = (100.0 * own / (own + tools), ROUNDS as f64);
    println!(
        "CPU time, cold   {:.3} s ours, {:.3} s ptxas: {share:.1}% ours (under 5%)",
        own / rounds,
        tools / rounds
    );
    Ok(())
}

/// User and system time so far, in seconds.
pub(crate) struct CpuTime {
    own: f64,
    pub(crate) children: f64,
}

impl CpuTime {
    pub(crate) fn now() -> Result<Self> {
        const TICKS_PER_SECOND: f64 = 100.0;
        let stat =
            std::fs::read_to_string("/proc/self/stat").context("this benchmark needs Linux")?;
        let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks: Vec<f64> =
            after_name.skip(11).take(4).map(str::parse).collect::<Result<_, _>>()?;
        let sum = |pair: &[f64]| pair.iter().sum::<f64>() / TICKS_PER_SECOND;
        Ok(Self { own: sum(&ticks[..2]), children: sum(&ticks[2..]) })
    }
}
