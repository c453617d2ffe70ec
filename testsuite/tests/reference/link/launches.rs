//! The kernels of a linked module take the blocks that they take after nvlink.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use fatbin_writer::Cubin;
use ptx_link::Build;
use testsuite::inlining::{link_command, write};
use testsuite::random::{Language, Pack};
use testsuite::{CommandExt, Release, Trial, test};

use crate::parts::registers::keeps_blocks;

const HEADER: &str = ".version 8.0 .target sm_80 .address_size 64\n";

pub(super) fn tests() -> Vec<Trial> {
    // Each of these random programs loses a block with ptxas 13.0 unless it gets this remedy.
    let programs = [
        ("keeps_calls", Language::Ptx, 1_100_004),
        ("limits_the_kernel", Language::Ptx, 1_102_065),
        ("weakens_a_callee", Language::DirectPtx, 1_100_039),
        ("leaves_rounding_open", Language::DirectPtx, 1_103_038),
    ];
    let trial = |(name, language, seed)| {
        test(format!("link::launches::{name}"), move || is_remedied(language, seed))
    };
    let mut tests = Vec::from(programs.map(trial));
    tests.push(test("link::launches::drops_a_fence", drops_a_fence));
    tests.push(test("link::launches::function_pointers_rule_out_a_limit", function_pointers));
    tests.push(test("link::launches::a_larger_frame_is_reported", larger_frame));
    tests.push(test("link::launches::a_lost_block_is_reported", lost_block));
    tests.push(test("link::launches::a_large_module_keeps_its_calls", large_module));
    tests.push(test("link::launches::an_entry_without_a_cubin_gets_bounds", entry_alone));
    tests.push(test("link::launches::ptxas_is_needed_only_in_doubt", only_in_doubt));
    tests
}

fn link(ptxas: &Path, modules: &[String], folder: &Path) -> Result<Command> {
    let mut link = link_command(ptxas)?;
    link.current_dir(folder)
        .args(["--arch=sm_90", "-o", "out.ptx"])
        .args(write(modules, folder, "ptx")?);
    Ok(link)
}

/// What `ptx link` says, and whether its output keeps the blocks in each way that it may be assembled.
fn outcome(modules: &[String], options: &[&str]) -> Result<(String, Result<()>)> {
    let (scratch, ptxas) = (tempfile::tempdir()?, Release::V13_0.tool("ptxas")?);
    let ended = link(ptxas.path(), modules, scratch.path())?.args(options).output()?;
    let said = String::from_utf8(ended.stderr)?;
    ensure!(ended.status.success(), "{said}");
    let output = scratch.path().join("out.ptx");
    let theirs = ptxas.assemble_and_nvlink(&write(modules, scratch.path(), "ptx")?, "sm_90")?;
    let mut ours = vec![ptxas.assemble_and_nvlink(std::slice::from_ref(&output), "sm_90")?];
    if !said.contains("needs-relocatable") {
        ours.push(ptxas.assemble(std::fs::read(output)?, "sm_90", &[])?);
    }
    let compare = |it: &Vec<u8>| keeps_blocks(&Cubin::parse(it)?, &Cubin::parse(&theirs)?);
    Ok((said, ours.iter().try_for_each(compare)))
}

fn is_remedied(language: Language, seed: u64) -> Result<()> {
    let modules = Pack::new(language, seed..seed + 1).modules;
    ensure!(outcome(&modules, &["--no-ptxas"])?.1.is_err(), "the program needs no remedy");
    outcome(&modules, &[])?.1
}

/// With every product rounded, the fence is the only change to this recursion.
fn drops_a_fence() -> Result<()> {
    let rounded = |text: String| text.replace("mul.f", "mul.rn.f");
    let modules = Pack::new(Language::Ptx, 1_107_458..1_107_459).modules.map(rounded);
    ensure!(outcome(&modules, &["--no-ptxas"])?.1.is_err(), "the program needs no remedy");
    let (said, blocks) = outcome(&modules, &[])?;
    ensure!(said.contains("a barrier may not wait"), "{said}");
    blocks
}

/// Each has a kernel whose calls are all inlined. One still lists their targets, and the other names a table.
fn function_pointers() -> Result<()> {
    outcome(&Pack::new(Language::Ptx, 1_101_286..1_101_287).modules, &[])?.1?;
    outcome(&Pack::new(Language::Ptx, 1_307_100..1_307_120).modules, &["--inline=all"])?.1
}

/// Another module takes the address of this recursion.
fn larger_frame() -> Result<()> {
    let (said, blocks) = outcome(&Pack::new(Language::Ptx, 1_100_159..1_100_160).modules, &[])?;
    ensure!(said.contains("`p1100159_f1` takes 32 bytes") && said.contains("24 after"), "{said}");
    blocks
}

/// No remedy helps this recursion, so it keeps its fence.
fn lost_block() -> Result<()> {
    let (said, blocks) = outcome(&Pack::new(Language::Ptx, 1_109_351..1_109_352).modules, &[])?;
    ensure!(said.contains("needs 75 registers, and 70") && !said.contains("barrier"), "{said}");
    ensure!(blocks.is_err());
    Ok(())
}

/// `outer` stays a call, so only ptxas could tell what inlining `inner` does to it.
fn calls(filler: usize) -> [String; 2] {
    let user = format!(
        ".extern .func inner(); .func outer() {{ call inner; }} .entry k() {{ call outer; }} .entry other() {{ {} }}",
        "membar.cta;".repeat(filler)
    );
    [user.as_str(), ".visible .func inner() { membar.gl; }"].map(|it| format!("{HEADER}{it}"))
}

fn large_module() -> Result<()> {
    let (scratch, ptxas) = (tempfile::tempdir()?, Release::V13_0.tool("ptxas")?);
    for (filler, is_inlined) in [(1, true), (100_001, false)] {
        let report =
            link(ptxas.path(), &calls(filler), scratch.path())?.arg("--inline-report").run()?;
        ensure!(report.contains("outer -> inner (1x): inlined") == is_inlined, "{report}");
    }
    Ok(())
}

fn entry_alone() -> Result<()> {
    let ([user, library], mut build) = (calls(0), Build::new());
    build.text("user.ptx", user).text("library.ptx", library).arch("compute_90").cache(None);
    let text = build.ptxas(Release::V13_0.tool("ptxas")?.path()).build()?.ptx();
    ensure!(text.as_ref().is_some_and(|it| it.matches(".maxntid 1024").count() == 1), "{text:?}");
    Ok(())
}

fn only_in_doubt() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let modules = [
        ".visible .func (.reg .f32 y) f(.reg .f32 x) { .reg .f32 m; mul.f32 m, x, x; add.f32 y, m, x; }",
        ".extern .func (.reg .f32 y) f(.reg .f32 x); .entry k(.param .b64 at) { .reg .b64 p; .reg .f32 r;
        ld.param.b64 p, [at]; ld.f32 r, [p]; call (r), f, (r); st.f32 [p], r; }",
    ];
    let modules = modules.map(|it| format!("{HEADER}{it}"));
    let link = || link(&scratch.path().join("no-such-ptxas"), &modules, scratch.path());
    for (options, warns) in
        [(&[][..], false), (&["--no-inline=f"], true), (&["--no-inline=f", "--no-ptxas"], false)]
    {
        let ended = link()?.args(options).output()?;
        let said = String::from_utf8(ended.stderr)?;
        ensure!(
            ended.status.success() && said.contains("[unconfirmed]") == warns,
            "{options:?}: {said}"
        );
    }
    Ok(())
}
