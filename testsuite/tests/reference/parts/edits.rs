//! What `ptx build` reassembles after an edit, and that its output does not depend on the cache.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use testsuite::parts::PtxasCounter;
use testsuite::{CommandExt, Release, Trial, ptx, test};

pub(super) fn tests() -> Vec<Trial> {
    vec![
        test("parts::an_edit_starts_one_ptxas", || an_edit_starts_one_ptxas(24)),
        test("parts::an_edit_starts_one_ptxas_among_ten_times_the_kernels", || {
            an_edit_starts_one_ptxas(240)
        }),
        test("parts::a_flag_keeps_the_module_whole", a_flag_keeps_the_module_whole),
    ]
}

/// Kernels as nvcc numbers them: labels by the function's position, calls through the module.
/// The edit adds a call to the second kernel, and with it a function before all others.
fn library(kernels: usize, edited: bool) -> String {
    let mut text = String::from(".version 8.0\n.target sm_80\n.address_size 64\n");
    text += ".visible .global .u32 total;\n.const .u32 step = 3;\n";
    if edited {
        text += ".func added() { membar.cta; ret; }\n";
    }
    for kernel in 0..kernels {
        let number = kernel + usize::from(edited);
        let call = if edited && kernel == 1 { "call.uni added, ();" } else { "" };
        let work =
            "mad.lo.u32 %r1, %r1, %r1, %r2;\n".repeat(if kernel % 12 == 1 { 220 } else { 3 });
        text += &format!(
            ".visible .entry kernel{kernel}(.param .u32 n) {{
            .reg .b32 %r<3>; .reg .pred %p;
            ld.param.u32 %r1, [n]; ld.const.u32 %r2, [step];
            setp.eq.u32 %p, %r1, {kernel}; @%p bra $L__BB{number}_2;
            {work} {call} red.global.add.u32 [total], %r1;
            $L__BB{number}_2: ret; }}\n"
        );
    }
    text
}

/// Builds `text`, and returns the fatbin and what `-v` said.
fn build(text: &str, ptxas: &Path, cache: &Path, flags: &[&str]) -> Result<(Vec<u8>, String)> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("library.ptx"), text)?;
    let mut ptx = ptx()?.command();
    ptx.current_dir(&folder).env("PTX_CACHE_DIR", cache).args(["build", "library.ptx", "-v"]);
    ptx.args(["--format", "json", "--arch", "sm_90", "-o", "out.fatbin", "--ptxas"]).arg(ptxas);
    let said = ptx.args(flags).run()?;
    Ok((fs::read(folder.path().join("out.fatbin"))?, said))
}

fn an_edit_starts_one_ptxas(kernels: usize) -> Result<()> {
    let counter = PtxasCounter::new(&Release::REFERENCE.tool("ptxas")?)?;
    let (cache, empty_cache) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (before, _) = build(&library(kernels, false), counter.path(), cache.path(), &[])?;
    let cold = counter.starts()?;
    ensure!(cold > 2 && cold < kernels / 2, "{cold} runs for {kernels} kernels, most of them tiny");

    let edited = library(kernels, true);
    let (after, _) = build(&edited, counter.path(), cache.path(), &[])?;
    let runs = counter.starts()? - cold;
    ensure!(runs == 1, "the edit started ptxas {runs} times");
    ensure!(after != before, "the edit is lost");

    let (afresh, _) = build(&edited, counter.path(), empty_cache.path(), &["-j", "1"])?;
    ensure!(after == afresh, "the output depends on the cache or the number of jobs");
    Ok(())
}

fn a_flag_keeps_the_module_whole() -> Result<()> {
    let counter = PtxasCounter::new(&Release::REFERENCE.tool("ptxas")?)?;
    let cache = tempfile::tempdir()?;
    let (_, said) =
        build(&library(24, false), counter.path(), cache.path(), &["--split", "never"])?;
    ensure!(said.contains("linked from 1 parts"), "{said}");
    ensure!(counter.starts()? == 1);
    Ok(())
}
