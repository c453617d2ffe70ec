//! Cubins linked from parts against `ptxas -c` on each input and nvlink, and what an edit reassembles.
//!
//! Each input is checked for one architecture, in turn. `PTX_FULL_SWEEP=1` checks every input for
//! every architecture and release, the large ones too, which takes many minutes.

mod edits;
mod frequencies;
mod inputs;
mod parity;
pub(crate) mod registers;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use fatbin_writer::{Cubin, Kernel};
use ptx_link::{Inline, Split};
use ptx_parser::Target;
use ptx_toolchain::{Env, Runner};
use testsuite::corpus::{self, Entry};
use testsuite::data::{self, Case};
use testsuite::library::Library;
use testsuite::parts::build;
use testsuite::{Release, Trial, is_full_sweep, test};

const TARGETS: [(Release, &str); 12] = [
    (Release::V13_5, "sm_75"),
    (Release::V13_5, "sm_80"),
    (Release::V13_5, "sm_90"),
    (Release::V13_5, "sm_100"),
    (Release::V13_5, "sm_110"),
    (Release::V13_5, "sm_120"),
    (Release::V13_0, "sm_90"),
    (Release::V13_0, "sm_100"),
    (Release::V12_9, "sm_60"),
    (Release::V12_9, "sm_86"),
    (Release::V12_9, "sm_90"),
    (Release::V12_9, "sm_75"),
];

/// Above this size a module takes ptxas a second or more.
const QUICK_BYTES: usize = 30_000;

pub(crate) fn tests() -> Vec<Trial> {
    let limit = if is_full_sweep() { usize::MAX } else { QUICK_BYTES };
    let wanted = |it: &Entry| !it.needs_relocatable && it.bytes < limit;
    let mut tests = corpus::tests("parts::corpus", wanted, corpus_module);
    let links = |case: &Case| case.expect == data::Expect::Ok;
    tests.extend(data::tests("parts::case", "link", links, link_case));
    let seeds = if is_full_sweep() { 40 } else { TARGETS.len() };
    let seeded = |seed| test(format!("parts::generated::{seed}"), move || generated(seed));
    tests.extend((0..seeds).map(seeded));
    if is_full_sweep() {
        tests.push(test("parts::manykernels", manykernels));
    }
    tests.extend(edits::tests());
    tests.extend(frequencies::tests());
    tests.extend(inputs::tests());
    tests.extend(parity::tests());
    tests.extend(registers::tests());
    tests
}

/// The releases and architectures that suit a module for `target`, or just the `turn`th of them.
fn targets(
    target: &str,
    accepts: impl Fn(Release) -> bool,
    turn: usize,
) -> Result<Vec<(Release, &str)>> {
    let own: Target = target.parse()?;
    let suits = |arch: &str| arch.parse().is_ok_and(|arch| own.assembles_for(arch));
    let mut all: Vec<_> =
        TARGETS.into_iter().filter(|&(it, arch)| accepts(it) && suits(arch)).collect();
    if all.is_empty() {
        all = Release::ALL.into_iter().filter(|&it| accepts(it)).map(|it| (it, target)).collect();
    }
    Ok(if is_full_sweep() { all } else { vec![all[turn % all.len()]] })
}

fn corpus_module(entry: &Entry) -> Result<()> {
    let targets = targets(&entry.target, |release| entry.arch(release).is_some(), entry.bytes)?;
    check(&entry.name, std::slice::from_ref(&entry.path), &targets)
}

fn link_case(case: &Case) -> Result<()> {
    let arch = case.arch.as_deref().context("a link case names its architecture")?;
    let targets = targets(arch, |release| release != Release::V12_9, case.name.len())?;
    check(&case.name, &case.input_paths()?, &targets)
}

fn generated(seed: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("library.ptx");
    std::fs::write(&path, Library::generate(seed as u64, 5).ptx)?;
    check("generated", &[path], &targets("sm_75", |_| true, seed)?)
}

fn manykernels() -> Result<()> {
    let targets = targets("sm_80", |release| release == Release::REFERENCE, 0)?;
    check("manykernels", &corpus::manykernels()?, &targets)
}

fn check(name: &str, inputs: &[PathBuf], targets: &[(Release, &str)]) -> Result<()> {
    let check_one = |&(release, arch): &(Release, &str)| {
        let ptxas = release.tool("ptxas")?;
        let context = || format!("{name} for {arch} with ptxas {}", release.name());
        build(inputs, &ptxas, arch, Split::Always, Inline::CrossModule).with_context(context)?;
        let (ours, whole_because) =
            build(inputs, &ptxas, arch, Split::Always, Inline::None).with_context(context)?;
        // The wheel of CUDA 12 has no nvlink, and we link a few inputs that nvlink refuses.
        match ptxas.assemble_and_nvlink(inputs, arch) {
            Ok(theirs) if whole_because.is_none() => compare(&ours, &theirs).with_context(context),
            _ => Ok(Cubin::parse(&ours).map(drop)?),
        }
    };
    Runner::new(&Env::default()).try_map(targets, check_one).map(drop)
}

/// The bytes of code differ where data lies elsewhere, and a caller learns of a definition's `.noreturn`.
fn compare(ours: &[u8], theirs: &[u8]) -> Result<()> {
    let kernels = |cubin| {
        let mut kernels = Cubin::parse(cubin)?.kernels().to_vec();
        kernels.sort_by(|one, other| one.name.cmp(&other.name));
        anyhow::Ok(kernels)
    };
    let (ours, theirs) = (kernels(ours)?, kernels(theirs)?);
    ensure!(
        ours.len() == theirs.len(),
        "{} kernels, and {} after nvlink",
        ours.len(),
        theirs.len()
    );
    for (ours, theirs) in ours.iter().zip(&theirs) {
        let facts = |it: &Kernel| (it.parameters.clone(), it.barriers, it.max_threads, it.cluster);
        ensure!(facts(ours) == facts(theirs), "{ours:?}, and after nvlink {theirs:?}");
        // nvlink also counts functions whose address only dead code takes.
        let stack = |it: &Kernel| it.stack.unwrap_or(u32::MAX);
        let is_within = ours.registers <= theirs.registers
            && stack(ours) <= stack(theirs)
            && ours.shared <= theirs.shared
            && ours.code_size <= theirs.code_size;
        ensure!(is_within, "{ours:?}, and after nvlink {theirs:?}");
    }
    Ok(())
}
