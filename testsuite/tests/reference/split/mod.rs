//! Cubins joined from parts against ptxas on the whole module, and what an edit reassembles.
//!
//! Each input is checked for one architecture, in turn. `PTX_FULL_SWEEP=1` checks every input for
//! every architecture and release, the large ones too, which takes many minutes.

mod edits;
mod meaning;
mod refusals;
mod ties;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ptx_link::{Input, Linker, Split};
use ptx_parser::Target;
use ptx_toolchain::{Env, Runner};
use testsuite::corpus::{self, Entry};
use testsuite::data::{self, Case};
use testsuite::library::Library;
use testsuite::split::{Outcome, build};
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
    (Release::V12_9, "sm_120"),
];

/// The reasons that docs/splitting.md gives for the inputs here. Any other fails the test.
const KNOWN_REASONS: [&str; 9] = [
    "debug or line information",
    "is taken",
    "indirect call",
    "is an alias",
    "too few kernels",
    "treats the whole module",
    "texmode_independent",
    "`txq`",
    "__cuda_syscall_tex_grad",
];

/// Above this size a module takes ptxas a second or more.
const QUICK_BYTES: usize = 30_000;

pub(crate) fn tests() -> Vec<Trial> {
    let limit = if is_full_sweep() { usize::MAX } else { QUICK_BYTES };
    // The large modules with debug information would only be assembled whole, slowly.
    let is_slow_for_nothing =
        |it: &Entry| it.bytes > QUICK_BYTES && it.text().is_ok_and(|text| text.contains("\t.file"));
    let wanted = |it: &Entry| !it.needs_relocatable && it.bytes < limit && !is_slow_for_nothing(it);
    let mut tests = corpus::tests("split::corpus", wanted, corpus_module);
    let links = |case: &Case| case.expect == data::Expect::Ok;
    tests.extend(data::tests("split::case", "link", links, link_case));
    let seeds = if is_full_sweep() { 40 } else { TARGETS.len() };
    let seeded = |seed| test(format!("split::generated::{seed}"), move || generated(seed));
    tests.extend((0..seeds).map(seeded));
    if is_full_sweep() {
        tests.push(test("split::manykernels", manykernels));
    }
    tests.extend(edits::tests());
    tests.extend(refusals::tests());
    tests.extend(ties::tests());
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
    check(&entry.name, std::slice::from_ref(&entry.path), &targets, &KNOWN_REASONS)
}

fn link_case(case: &Case) -> Result<()> {
    let arch = case.arch.as_deref().context("a link case names its architecture")?;
    let targets = targets(arch, |release| release != Release::V12_9, case.name.len())?;
    check(&case.name, &case.input_paths()?, &targets, &KNOWN_REASONS)
}

fn generated(seed: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("library.ptx");
    std::fs::write(&path, Library::generate(seed as u64, 5).ptx)?;
    check("generated", &[path], &targets("sm_75", |_| true, seed)?, &[])
}

fn manykernels() -> Result<()> {
    let targets = targets("sm_80", |release| release == Release::REFERENCE, 0)?;
    check("manykernels", &corpus::manykernels()?, &targets, &[])
}

fn check(
    name: &str,
    inputs: &[PathBuf],
    targets: &[(Release, &str)],
    excuses: &[&str],
) -> Result<()> {
    let check_one = |&(release, arch): &(Release, &str)| {
        let ptxas = release.tool("ptxas")?;
        let Outcome { cubin, whole_because } = build(inputs, &ptxas, arch, Split::Always)?;
        let context = format!("{name} for {arch} with ptxas {}", release.name());
        if is_full_sweep() {
            println!("{context}: {}", whole_because.as_deref().unwrap_or("joined"));
        }
        if let Some(reason) = whole_because {
            ensure!(excuses.iter().any(|it| reason.contains(it)), "{context}: {reason}");
            return Ok(());
        }
        let whole = ptxas.assemble(linked(inputs, arch)?, arch, &[])?;
        meaning::compare(&cubin, &whole).context(context)
    };
    Runner::new(&Env::default()).try_map(targets, check_one).map(drop)
}

fn linked(inputs: &[PathBuf], arch: &str) -> Result<String> {
    let inputs = inputs.iter().map(Input::read).collect::<Result<Vec<_>, _>>()?;
    Ok(Linker::new().arch(arch.parse()?).link(&inputs)?.module.to_string())
}
