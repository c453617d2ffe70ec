//! Where ptxas puts the blocks that print an error.

use anyhow::{Result, ensure};
use ptx_link::{Inline, Split};
use testsuite::inlining::write;
use testsuite::parts::build;
use testsuite::{CommandExt, Release, Trial, test};

pub(super) fn tests() -> Vec<Trial> {
    let trial = |release: Release| {
        test(format!("parts::checks_move_out_of_the_way::{}", release.name()), move || {
            ensure!(order("9.0", release)? == "FFFFPPPP");
            ensure!(order("8.8", release)? == "FPFPFPFP");
            Ok(())
        })
    };
    [Release::V13_0, Release::V13_5].map(trial).into()
}

/// An `F` for each `fma` and a `P` for each `printf` of a function that inlines four of each.
fn order(version: &str, release: Release) -> Result<String> {
    let header = format!(".version {version} .target sm_90 .address_size 64\n");
    let step = ".func (.reg .f32 y) step(.reg .f32 x, .reg .b64 p)";
    let library = format!(
        "{header}.extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
        .visible {step} {{ .reg .f32 w; .reg .pred a, b; .param .b64 text, values; .param .b32 count;
        ld.volatile.f32 w, [p]; fma.rn.f32 y, x, w, w; setp.num.f32 a, y, y; setp.gt.f32 b, w, x; and.pred a, a, b; @a bra L;
        st.param.b64 [text], p; st.param.b64 [values], p; call (count), vprintf, (text, values); L: ret; }}"
    );
    let user = format!(
        "{header}.extern {step};
        .func steps(.reg .b64 p) {{ .reg .f32 v; ld.f32 v, [p]; {} st.f32 [p], v; }}
        .entry k(.param .b64 data) {{ .reg .b64 p; ld.param.b64 p, [data]; call steps, (p); }}",
        "call (v), step, (v, p);".repeat(4)
    );
    let scratch = tempfile::tempdir()?;
    let inputs = write(&[library, user], scratch.path(), "ptx")?;
    let (cubin, _) =
        build(&inputs, &release.tool("ptxas")?, "sm_90", Split::Auto, Inline::CrossModule)?;
    let path = scratch.path().join("out.cubin");
    std::fs::write(&path, cubin)?;
    let listing = Release::V13_5.tool("nvdisasm")?.command().arg("-c").arg(path).run()?;
    let letter = |line: &str| {
        let is_print = line.contains("CALL") && line.contains("vprintf");
        line.contains("FFMA").then_some('F').or(is_print.then_some('P'))
    };
    Ok(listing.lines().filter_map(letter).collect())
}
