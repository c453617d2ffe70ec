//! Random programs, built by `ptx build` and by NVIDIA's tools, must write the same.

mod batch;
pub(crate) mod launcher;

use std::collections::BTreeMap;
use std::env;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use object::{Object, ObjectSection};
use testsuite::gpu::Gpu;
use testsuite::random::Kernel;
use testsuite::{Trial, test};

use self::batch::{Batch, PROGRAMS, REGISTER_LIMIT, Recipe};
use self::launcher::{Run, largest_block, run};

const RERUNS: usize = 20;

/// `PTX_RANDOM_PROGRAMS` says how many to try, and `PTX_RANDOM_START` the first seed. A tenth as many again are tried
/// as a fatbin's PTX entry, a third of them from a lone module, and another tenth through `ptx link`. Half as many
/// small programs that only branch are tried both as a cubin and as an entry.
pub(crate) fn tests() -> Vec<Trial> {
    let setting =
        |name, default| env::var(name).ok().and_then(|it| it.parse().ok()).unwrap_or(default);
    let start: u64 = setting("PTX_RANDOM_START", 0);
    let end = start + setting("PTX_RANDOM_PROGRAMS", 2_000);
    let mut tests = Vec::new();
    for first in (start..end).step_by(PROGRAMS as usize) {
        let (seeds, pack) = (first..end.min(first + PROGRAMS), first / PROGRAMS);
        if pack.is_multiple_of(10) {
            let (seeds, has_cubin) = (seeds.clone(), pack.is_multiple_of(20));
            let recipe = Recipe::direct(pack.is_multiple_of(30));
            tests.push(test(format!("random::ptx_entry::{seeds:?}"), move || {
                same_as_nvlink(seeds, recipe, |it| it.ptx_entry(has_cubin))
            }));
        }
        if pack % 10 == 5 {
            let seeds = seeds.clone();
            let recipe =
                if pack % 40 == 5 { Recipe::direct(false) } else { Recipe::for_seed(first) };
            tests.push(test(format!("random::linked::{seeds:?}"), move || {
                same_as_nvlink(seeds, recipe, |it| it.linked())
            }));
        }
        if pack % 10 == 3 {
            let seeds = || first..end.min(first + 5 * PROGRAMS);
            let (for_cubin, for_entry) = (seeds(), seeds());
            tests.push(test(format!("random::branching::cubin::{for_cubin:?}"), move || {
                same_as_nvlink(for_cubin, Recipe::branching(), |it| it.ours())
            }));
            tests.push(test(format!("random::branching::ptx_entry::{for_entry:?}"), move || {
                same_as_nvlink(for_entry, Recipe::branching(), |it| it.ptx_entry(pack % 20 == 3))
            }));
        }
        tests.push(test(format!("random::cubin::{seeds:?}"), move || {
            same_as_nvlink(seeds, Recipe::for_seed(first), |it| it.ours())
        }));
    }
    tests
}

fn same_as_nvlink(
    seeds: Range<u64>,
    mut recipe: Recipe,
    build: impl Fn(&mut Batch) -> Result<PathBuf>,
) -> Result<()> {
    // The GPU is left to other tests while this one compiles.
    let arch = Gpu::open()?.arch()?;
    let mut batch = Batch::new(&recipe, seeds.clone(), &arch)?;
    let theirs = match batch.nvlink() {
        // A kernel with a limit may not call a function of another module that needs more.
        Err(error) if format!("{error:#}").contains("with max regcount") => {
            recipe = recipe.without(REGISTER_LIMIT);
            batch = Batch::new(&recipe, seeds.clone(), &arch)?;
            batch.nvlink()?
        }
        linked => linked?,
    };
    let ours = build(&mut batch)?;
    let mut faults = Vec::new();
    for kernel in &batch.kernels {
        let expected = run(&theirs, &kernel.name, kernel.threads)?;
        let actual = run(&ours, &kernel.name, expected.threads().unwrap_or(kernel.threads))?;
        if actual.is_as_good_as(&expected) {
            continue;
        }
        let verdict = format!("`{}`: nvlink's {expected}, ours {actual}", kernel.name);
        if varies(&theirs, kernel, &expected)? {
            eprintln!("{verdict}; nvlink's varies from run to run");
            continue;
        }
        let evidence = Evidence::gather(&recipe, &seeds, kernel, &arch)?;
        // At once, since a long run may be cut short.
        match evidence.against_nvidia(&recipe, &expected, &actual) {
            Some(finding) => eprintln!("{verdict}; {finding}"),
            None if evidence.unoptimised[0] != evidence.unfused[0]
                && code(&ours, kernel)? == code(&theirs, kernel)? =>
            {
                eprintln!("{verdict}; both have the same machine code, and nvlink's changes at -O0")
            }
            None if recipe.is_cuda() && debug_build_sides_with_us(&recipe, kernel, &arch)? => {
                eprintln!("{verdict}; nvlink's changes to ours when -G is switched")
            }
            None if recipe.is_cuda() && has_wrong_prototype(&recipe, kernel, &evidence, &arch)? => {
                eprintln!("{verdict}; nvcc has got a prototype wrong, and nvlink's changes at -O0")
            }
            None => {
                eprintln!("{verdict}; {evidence:?}");
                faults.push(verdict);
            }
        }
    }
    ensure!(faults.is_empty(), "{}\nbuilt as {recipe:?}", faults.join("\n"));
    Ok(())
}

/// The machine code of each function of a program.
fn code(cubin: &Path, kernel: &Kernel) -> Result<BTreeMap<String, Vec<u8>>> {
    let (bytes, mut code) = (std::fs::read(cubin)?, BTreeMap::new());
    for section in object::File::parse(&*bytes)?.sections() {
        if section.name()?.starts_with(".text.") && section.name()?.contains(&kernel.name) {
            code.insert(section.name()?.to_owned(), section.data()?.to_vec());
        }
    }
    Ok(code)
}

/// ptxas can make a race of a program that has none, where threads of a warp yield to each other.
fn varies(cubin: &Path, kernel: &Kernel, first: &Run) -> Result<bool> {
    for _ in (0..RERUNS).filter(|_| first.output().is_some()) {
        if run(cubin, &kernel.name, kernel.threads)?.output() != first.output() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// nvcc can give a function another calling convention than its callers expect, and under `-G` ptxas can lose
/// bytes of a result. Either shows as a difference between a debug build and another, if nothing is fused.
fn debug_build_sides_with_us(recipe: &Recipe, kernel: &Kernel, arch: &str) -> Result<bool> {
    let unfused = recipe.with("-fmad=false");
    // ptxas refuses `-G` beside `-O1`.
    let debug = unfused.without("-Xptxas=-O1").with("-G");
    let switched = if recipe.has("-G") { unfused.without("-G") } else { debug };
    let build = |recipe| Batch::new(recipe, kernel.seed..kernel.seed + 1, arch);
    let (unfused, switched) = (build(&unfused)?, build(&switched)?);
    let [theirs, ours, judge] =
        outputs([unfused.nvlink()?, unfused.ours()?, switched.nvlink()?], kernel)?;
    Ok(judge.is_some() && ours == judge && theirs != judge)
}

/// nvlink's code then depends on what happens to be in a register, and so changes at `-O0`. Ours must not.
fn has_wrong_prototype(
    recipe: &Recipe,
    kernel: &Kernel,
    evidence: &Evidence,
    arch: &str,
) -> Result<bool> {
    let batch = Batch::new(recipe, kernel.seed..kernel.seed + 1, arch)?;
    let Evidence { unoptimised, unfused } = evidence;
    let ours_is_steady = unfused[1].is_some() && unoptimised[1] == unfused[1];
    Ok(ours_is_steady && unoptimised[0] != unfused[0] && batch.has_wrong_prototype()?)
}

/// What a kernel writes in each cubin, with as many threads as all allow.
fn outputs<const N: usize>(cubins: [PathBuf; N], kernel: &Kernel) -> Result<[Option<u64>; N]> {
    let (mut threads, mut outputs) = (kernel.threads, [None; N]);
    for cubin in &cubins {
        threads = threads.min(largest_block(cubin, &kernel.name)?);
    }
    for (output, cubin) in outputs.iter_mut().zip(&cubins) {
        *output = run(cubin, &kernel.name, threads)?.output();
    }
    Ok(outputs)
}

/// What one program writes after nvlink, and after `ptx build`. `None` if it hangs or faults.
#[derive(Debug)]
struct Evidence {
    unoptimised: [Option<u64>; 2],
    /// Optimised, but with nothing fused, as in unoptimised code.
    unfused: [Option<u64>; 2],
}

impl Evidence {
    /// The whole pack is built, since the other programs decide which cubins are kept, and where the code lies.
    fn gather(recipe: &Recipe, seeds: &Range<u64>, kernel: &Kernel, arch: &str) -> Result<Self> {
        let build = |option| Batch::new(&recipe.with(option), seeds.clone(), arch);
        let (unoptimised, unfused) = (build("-Xptxas=-O0")?, build("-Xptxas=--fmad=false")?);
        let cubins =
            [unoptimised.nvlink()?, unoptimised.ours()?, unfused.nvlink()?, unfused.ours()?];
        let [a, b, c, d] = outputs(cubins, kernel)?;
        Ok(Self { unoptimised: [a, b], unfused: [c, d] })
    }

    /// How NVIDIA's tools are at fault, if nvlink's result is wrong by the standard of its own unoptimised code.
    fn against_nvidia(&self, recipe: &Recipe, nvlink: &Run, ours: &Run) -> Option<&'static str> {
        if recipe.is_cuda() && nvlink.output().is_none() && self.unoptimised[0].is_none() {
            return Some("nvlink's fails even at -O0, so nvcc has miscompiled it");
        }
        let right = self.unoptimised[0].filter(|_| self.unoptimised[1] == self.unoptimised[0])?;
        let ours_is_right = [self.unfused[1], ours.output()].contains(&Some(right));
        match [self.unfused[0] == Some(right), ours_is_right] {
            [false, true] => Some("ptxas miscompiles nvlink's code, and ours is as at -O0"),
            // Where the two agree, ptxas has only folded an approximation that it leaves at -O0.
            [false, false] if self.unfused[0].is_none() || self.unfused[0] != self.unfused[1] => {
                Some("ptxas miscompiles the code of both, which agree at -O0")
            }
            _ => nvlink.output().is_none().then_some("nvlink's fails only when it is optimised"),
        }
    }
}
