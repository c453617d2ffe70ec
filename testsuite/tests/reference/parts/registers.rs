//! The registers that kernels get beside calls that stay.

use std::fs;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use fatbin_writer::{Cubin, Gpu};
use ptx_link::{Build, Inline, Outcome, Reason};
use testsuite::inlining::{link, read, write};
use testsuite::random::{Language, Pack};
use testsuite::workloads::{Workload, build};
use testsuite::{Release, Tool, Trial, test};

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

pub(super) fn tests() -> Vec<Trial> {
    vec![
        test("parts::registers::an_aggressive_build_limits_an_outlier_unless_it_spills", outliers),
        test("parts::registers::only_what_costs_a_launch_keeps_its_calls", only_the_cause_is_held),
        test("parts::registers::merged_calls_keep_their_blocks", merged_calls),
        test("parts::registers::a_ptx_entry_keeps_its_blocks", ptx_entry),
    ]
}

/// A function behind a pointer that holds `live` values at once, over `filler` other instructions.
fn with_outlier(live: u32, filler: usize, kernel_directive: &str) -> [String; 2] {
    let each =
        |text: &str| String::from_iter((0..live).map(|it| text.replace('#', &it.to_string())));
    let (loads, stores) =
        (each("ld.volatile.u32 v#, [p+4*#];\n"), each("st.volatile.u32 [p+4*#], v#;\n"));
    let filler = "mad.lo.u32 v0, v0, v0, v1;\n".repeat(filler);
    let heavy = format!(
        "{HEADER}.extern .func small();
        .func heavy(.reg .b64 p) {{ .reg .b32 v<{live}>; call small; {loads}{filler}{stores} }}
        .visible .global .u64 pointer = heavy;"
    );
    let kernel = format!(
        "{HEADER}.extern .global .u64 pointer; .visible .func small() {{ ret; }}
        .entry k(.param .b64 data) {kernel_directive} {{ .reg .b64 f, p; ld.param.b64 p, [data]; ld.global.u64 f, [pointer];
        shape: .callprototype _(.reg .b64 _); call f, (p), shape; }}"
    );
    [heavy, kernel]
}

/// As a whole program, ptxas 13.0 gives this kernel 66 registers, where the cubin has 53.
fn ptx_entry() -> Result<()> {
    let (pack, scratch) = (Pack::new(Language::DirectPtx, 806_018..806_019), tempfile::tempdir()?);
    let (files, ptxas) =
        (write(&pack.modules, scratch.path(), "ptx")?, Release::V13_0.tool("ptxas")?);
    let built = Build::new()
        .inputs(&files)
        .arch("sm_90,compute_90")
        .ptxas(ptxas.path())
        .cache(None)
        .build()?;
    let whole = ptxas.assemble(built.ptx().context("no PTX entry")?, "sm_90", &[])?;
    let theirs = ptxas.assemble_and_nvlink(&files, "sm_90")?;
    keeps_blocks(&Cubin::parse(&whole)?, &Cubin::parse(&theirs)?)
}

fn outliers() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let check = |modules: &[PathBuf], option: &str, expected: RangeInclusive<u32>| {
        let options = ["--arch", "sm_90"].into_iter().chain(option.split_whitespace());
        let cubin = build(modules, &Vec::from_iter(options), "cubin")?;
        let registers = Cubin::parse(&cubin)?.kernels()[0].registers;
        ensure!(expected.contains(&registers), "{registers} registers, not {expected:?} {option}");
        Ok(())
    };
    let workload = Workload::all()?.into_iter().find(|it| it.name == "outlier");
    let modules = workload.context("no such workload")?.modules(scratch.path())?;
    check(&modules, "", 169..=255)?;
    check(&modules, "--aggressive", 0..=128)?;
    check(&modules, "--aggressive --ptxas-options=--maxrregcount=255", 169..=255)?;
    check(&modules, "--aggressive --inline=none", 169..=255)?;
    for (modules, expected) in [
        (with_outlier(132, 8000, ""), 132..=168),
        (with_outlier(132, 8000, ".maxnreg 240"), 169..=240),
        (with_outlier(180, 8000, ""), 180..=255),
    ] {
        check(&write(&modules, scratch.path(), "ptx")?, "--aggressive", expected)?;
    }
    Ok(())
}

/// Inlining would cost `narrow` its largest block. `wide` has none to lose, and its pointer has another prototype.
fn only_the_cause_is_held() -> Result<()> {
    let holding = |live: u32, inner: &str| {
        let each =
            |text: &str| String::from_iter((0..live).map(|it| text.replace('#', &it.to_string())));
        let (loads, stores) =
            (each("ld.volatile.u32 v#, [p+4*#];"), each("st.volatile.u32 [p+4*#], v#;"));
        format!("{{ .reg .b32 v<{live}>; {loads} {inner} {stores} }}")
    };
    let library = format!("{HEADER}.visible .func inner(.reg .b64 p) {}", holding(40, ""));
    let user = format!(
        "{HEADER}.extern .func inner(.reg .b64 p);
        .func light(.reg .b64 p) {} .func heavy(.reg .b64 p, .reg .b32 n) {}
        .visible .global .u64 pointers[2] = {{light, heavy}};
        .entry narrow() {{ .reg .b64 f; ld.global.u64 f, [pointers]; one: .callprototype _(.reg .b64 _); call f, (f), one; }}
        .entry wide() {{ .reg .b64 f; ld.global.u64 f, [pointers+8]; two: .callprototype _(.reg .b64 _, .reg .b32 _); call f, (f, 1), two; }}",
        holding(24, "call inner, (p);"),
        holding(180, "call inner, (p);")
    );
    let mut build = Build::new();
    build.text("library.ptx", library).text("user.ptx", user).arch("90-real").report_inlining(true);
    let built = build.ptxas(Tool::any("ptxas")?.path()).cache(None).build()?;
    let outcome =
        |caller| built.decisions().iter().find(|it| it.caller == caller).map(|it| it.outcome);
    ensure!(
        [outcome("light"), outcome("heavy")]
            == [Outcome::Kept(Reason::Resources), Outcome::Inlined].map(Some),
        "{:?}",
        built.decisions()
    );
    Ok(())
}

/// The output of `ptx link`, assembled with `-c`.
fn merged_calls() -> Result<()> {
    let (scratch, ptxas) = (tempfile::tempdir()?, Tool::any("ptxas")?);
    let modules = write(&Pack::new(Language::Ptx, 20_660..20_680).modules, scratch.path(), "ptx")?;
    let merged = scratch.path().join("merged.ptx");
    fs::write(&merged, link(&read(&modules)?, Inline::None)?.module.to_string())?;
    let nvlink = |inputs: &[PathBuf]| {
        anyhow::Ok(Cubin::parse(&ptxas.assemble_and_nvlink(inputs, "sm_90")?)?)
    };
    let (theirs, ours) = (nvlink(&modules)?, nvlink(&[merged])?);
    keeps_blocks(&ours, &theirs)
}

/// Each of nvlink's kernels is among ours, and takes blocks as large on sm_90.
pub(crate) fn keeps_blocks(ours: &Cubin, theirs: &Cubin) -> Result<()> {
    let gpu = "sm_90".parse::<Gpu>()?;
    for other in theirs.kernels() {
        let own =
            ours.kernels().iter().find(|it| it.name == other.name).context("a kernel is lost")?;
        ensure!(
            gpu.largest_block(own) >= gpu.largest_block(other),
            "{own:?}, and after nvlink {other:?}"
        );
    }
    Ok(())
}
