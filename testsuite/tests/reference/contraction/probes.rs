//! A build asks ptxas what it fuses. So it inlines where the rules are in doubt, and keeps calls where they are wrong.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use ptx_link::{Build, BuildEvent, Built, Input, Linker, Outcome, Reason};
use ptx_toolchain::Cache;
use testsuite::inlining::{link_command, write};
use testsuite::random::{Language, Pack};
use testsuite::{CommandExt, Release, Trial, test};

use super::{Case, DOUBTFUL, HEADER, arithmetic, disassemble, listing, modules};

/// The rules take this product for a constant. ptxas does not fold the `fma`, and fuses the product.
const MISPREDICTED: &str =
    "mov.T s, 0.7; fma.rm.T s, s, 252.0, 12582913.0; mul.T m, s, 1.7; add.T r, m, a;";
const PREDICTED: &str = "mul.T m, a, b; add.T r, m, c;";

pub(super) fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for release in [Release::V13_0, Release::V13_5] {
        let name = format!("contraction::probes::same_instructions::{}", release.name());
        tests.push(test(name, move || same_instructions(release)));
    }
    tests.push(test("contraction::probes::every_generation", every_generation));
    tests.push(test("contraction::probes::answers_are_cached", answers_are_cached));
    tests.push(test("contraction::probes::ptx_entry", ptx_entry));
    tests.push(test("contraction::probes::without_cubins", without_cubins));
    tests.push(test("contraction::probes::rival_quotients", rival_quotients));
    tests
}

fn build(modules: &[String; 2], release: Release, arch: &str) -> Result<Build> {
    let mut build = Build::new();
    build
        .ptxas(release.tool("ptxas")?.path())
        .cache(None)
        .arch(arch)
        .keep("g*")
        .report_inlining(true);
    build.text("callees.ptx", &*modules[0]).text("callers.ptx", &*modules[1]);
    Ok(build)
}

fn outcome(built: &Built, index: usize) -> Option<Outcome> {
    built.decisions().iter().find(|it| it.caller == format!("g{index}")).map(|it| it.outcome)
}

fn wrong_and_right() -> [String; 2] {
    modules(&[MISPREDICTED, PREDICTED].map(|it| Case::alone(".f32", it)))
}

fn check_wrong_and_right(built: &Built) -> Result<()> {
    let expected = [Outcome::Kept(Reason::Rounding), Outcome::Inlined].map(Some);
    ensure!([0, 1].map(|it| outcome(built, it)) == expected, "{:?}", built.decisions());
    Ok(())
}

/// Unrolling may change how often an instruction occurs, but not whether.
fn same_instructions(release: Release) -> Result<()> {
    let cases = DOUBTFUL.map(|it| Case::alone(".f32", it));
    let mut modules = modules(&cases);
    // A cubin keeps only the functions that a kernel reaches.
    let take = |it| format!("mov.b64 a, g{it}; st.volatile.global.b64 [a], a;");
    modules[1] +=
        &format!(".entry g() {{ .reg .b64 a; {} }}", String::from_iter((0..cases.len()).map(take)));
    let built = build(&modules, release, "sm_90")?.build_cubin()?;
    let (apart, linked) = (disassemble(&modules[0], release)?, listing(built.bytes())?);
    let kinds = |code: &[String]| {
        BTreeSet::from_iter(arithmetic(code.iter()).into_keys().map(str::to_owned))
    };
    let inlined = (0..cases.len()).filter(|&it| outcome(&built, it) == Some(Outcome::Inlined));
    for index in inlined.clone() {
        let (expected, actual) =
            (kinds(&apart[&format!("f{index}")]), kinds(&linked[&format!("g{index}")]));
        ensure!(actual == expected, "{}: {actual:?}, not {expected:?}", DOUBTFUL[index]);
    }
    ensure!(inlined.count() >= 5, "{:?}", built.decisions());
    Ok(())
}

fn every_generation() -> Result<()> {
    let modules = wrong_and_right().map(|it| it.replace("sm_90", "sm_50"));
    let inputs = modules.each_ref().map(|it| Input::from_text("m.ptx", it));
    let unchecked = Linker::new().ask_ptxas(false).relocatable(true).link(&inputs)?.decisions;
    ensure!(unchecked.iter().all(|it| it.outcome == Outcome::Inlined), "the rules have caught up");
    let older = ["sm_52", "sm_61", "sm_70"].map(|it| (Release::V12_9, it));
    let newer = ["sm_80", "sm_90", "sm_100", "sm_120"].map(|it| (Release::V13_5, it));
    for (release, arch) in older.into_iter().chain(newer) {
        check_wrong_and_right(&build(&modules, release, arch)?.build_cubin()?)?;
    }
    Ok(())
}

fn answers_are_cached() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let run = |modules: &[String; 2]| {
        let runs = Arc::new(AtomicUsize::new(0));
        let counter = runs.clone();
        let mut build = build(modules, Release::V13_5, "sm_90")?;
        build.cache(Some(Cache::new(folder.path()))).on_event(move |event| {
            if matches!(event, BuildEvent::Assembling(it) if it.done > 0) {
                counter.fetch_add(1, Ordering::Relaxed);
            }
        });
        let built = build.build_cubin()?;
        anyhow::Ok((built, runs.load(Ordering::Relaxed)))
    };
    let ((cold, _), (warm, runs)) = (run(&wrong_and_right())?, run(&wrong_and_right())?);
    check_wrong_and_right(&warm)?;
    ensure!(runs == 0 && warm.bytes() == cold.bytes(), "{runs} runs");

    // The answer belongs to the code, and not to the function's name.
    let (swapped, _) = run(&modules(&[PREDICTED, MISPREDICTED].map(|it| Case::alone(".f32", it))))?;
    ensure!(outcome(&swapped, 0) == Some(Outcome::Inlined));
    ensure!(outcome(&swapped, 1) == Some(Outcome::Kept(Reason::Rounding)));
    Ok(())
}

/// In a whole program even a call that stays needs its rounding written down.
fn ptx_entry() -> Result<()> {
    for (body, has_entry) in [(MISPREDICTED, false), (PREDICTED, true)] {
        let [callee, caller] = Case::alone(".f32", body).texts(0);
        let (callee, caller) =
            (format!("{HEADER}{callee}"), caller.split_once(";\n").unwrap_or_default().1);
        for modules in
            [[callee.clone() + caller, HEADER.to_owned()], modules(&[Case::alone(".f32", body)])]
        {
            let built = build(&modules, Release::V13_5, "sm_90,compute_90")?.build()?;
            let says_why =
                built.warnings().iter().any(|it| it.message.contains("rounding in `f0`"));
            ensure!((built.ptx().is_some(), says_why) == (has_entry, !has_entry), "{body}");
        }
    }
    Ok(())
}

fn without_cubins() -> Result<()> {
    let [wrong, right] = [MISPREDICTED, PREDICTED].map(|it| modules(&[Case::alone(".f32", it)]));
    ensure!(build(&right, Release::V13_5, "compute_90")?.build().is_ok());
    let error = build(&wrong, Release::V13_5, "compute_90")?.build().err();
    ensure!(error.is_some_and(|it| it.to_string().contains("rounding in `f0`")));

    let (scratch, ptxas) = (tempfile::tempdir()?, Release::V13_5.tool("ptxas")?);
    let files = write(&wrong_and_right(), scratch.path(), "ptx")?;
    for (options, inlined) in [(&["--arch=sm_90"][..], 1), (&[], 1), (&["--no-ptxas"], 2)] {
        let mut link = link_command(ptxas.path())?;
        link.current_dir(&scratch)
            .args(["-r", "--inline-report", "-o", "out.ptx"])
            .args(options)
            .args(&files);
        let report = link.run()?;
        ensure!(report.matches("): inlined").count() == inlined, "{options:?}: {report}");
    }
    Ok(())
}

/// This kernel adds two quotients. ptxas fuses the first, and the machine code would fit either.
fn rival_quotients() -> Result<()> {
    let (pack, scratch) = (Pack::new(Language::Ptx, 1_306_714..1_306_715), tempfile::tempdir()?);
    let mut link = link_command(Release::V13_0.tool("ptxas")?.path())?;
    link.current_dir(&scratch).args(["--arch=sm_90", "--inline-report", "-o", "out.ptx"]);
    let report = link.args(write(&pack.modules, scratch.path(), "ptx")?).run()?;
    let of_kernel = report.lines().filter(|it| it.starts_with("p1306714 ->"));
    ensure!(of_kernel.filter(|it| it.contains("ptxas fuses")).count() == 2, "{report}");
    Ok(())
}
