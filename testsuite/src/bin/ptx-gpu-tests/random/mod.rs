//! Random programs, built by `ptx build` and by NVIDIA's tools, must write the same.

mod batch;
pub(crate) mod launcher;

use std::env;
use std::ops::Range;

use anyhow::{Result, ensure};
use testsuite::gpu::Gpu;
use testsuite::random::Kernel;
use testsuite::{Trial, test};

use self::batch::{Batch, PROGRAMS, Recipe};
use self::launcher::{Run, run};

/// `PTX_RANDOM_PROGRAMS` says how many to try, and `PTX_RANDOM_START` the first seed.
pub(crate) fn tests() -> Vec<Trial> {
    let setting =
        |name, default| env::var(name).ok().and_then(|it| it.parse().ok()).unwrap_or(default);
    let start: u64 = setting("PTX_RANDOM_START", 0);
    let end = start + setting("PTX_RANDOM_PROGRAMS", 2_000);
    let trial = |first: u64| {
        let seeds = first..end.min(first + PROGRAMS);
        test(format!("random::{seeds:?}"), move || same_as_nvlink(seeds))
    };
    (start..end).step_by(PROGRAMS as usize).map(trial).collect()
}

fn same_as_nvlink(seeds: Range<u64>) -> Result<()> {
    // The GPU is left to other tests while this one compiles.
    let arch = Gpu::open()?.arch()?;
    let recipe = Recipe::for_seed(seeds.start);
    let batch = Batch::new(&recipe, seeds, &arch)?;
    let (theirs, ours) = (batch.nvlink()?, batch.ours()?);
    let mut faults = Vec::new();
    for kernel in &batch.kernels {
        let expected = run(&theirs, &kernel.name, kernel.threads)?;
        let actual = run(&ours, &kernel.name, expected.threads().unwrap_or(kernel.threads))?;
        if actual.is_as_good_as(&expected) {
            continue;
        }
        let verdict = format!("`{}`: nvlink's {expected}, ours {actual}", kernel.name);
        match is_miscompiled(&recipe, kernel, &arch)? {
            true => eprintln!("{verdict}; ptxas contradicts itself there, and ours is as at -O0"),
            false => {
                // At once, since a long run may be cut short.
                eprintln!("{verdict}");
                faults.push(verdict);
            }
        }
    }
    ensure!(faults.is_empty(), "{}\nbuilt as {recipe:?}", faults.join("\n"));
    Ok(())
}

/// Whether nvlink's result is wrong and ours is not, as judged by unoptimised code. That fuses
/// nothing, so here the others do not either.
fn is_miscompiled(recipe: &Recipe, kernel: &Kernel, arch: &str) -> Result<bool> {
    let build =
        |option| Batch::new(&recipe.with_ptxas_option(option), kernel.seed..kernel.seed + 1, arch);
    let (unfused, unoptimised) = (build("--fmad=false")?, build("-O0")?);
    let cubins = [unoptimised.nvlink()?, unfused.nvlink()?, unfused.ours()?];
    let runs = |threads| {
        cubins.iter().map(|it| run(it, &kernel.name, threads)).collect::<Result<Vec<_>>>()
    };
    let threads = runs(kernel.threads)?.iter().filter_map(Run::threads).min();
    let runs = runs(threads.unwrap_or(kernel.threads))?;
    let outputs = Vec::from_iter(runs.iter().map(Run::output));
    Ok(outputs[0].is_some() && outputs[1] != outputs[0] && outputs[2] == outputs[0])
}
