//! What ptxas makes of a linked recursion when it is assembled as a whole program.

use anyhow::{Result, ensure};
use ptx_link::{Input, Linker};
use testsuite::{CommandExt, Release, Trial, test};

pub(super) fn tests() -> Vec<Trial> {
    let cases = [
        ("in_the_caller", "call (r), walk, (r); bar.sync 0;"),
        ("two_calls_up", "call (r), enter, (r); bar.sync 0;"),
        ("in_a_later_callee", "call (r), walk, (r); call wait; st.u32 [p+4], r; call wait;"),
    ];
    let trial = |(name, code)| {
        test(format!("link::a_warp_gathers_for_a_barrier::{name}"), move || gathers(code))
    };
    cases.map(trial).into()
}

fn gathers(code: &str) -> Result<()> {
    let text = format!(
        ".version 8.0 .target sm_80 .address_size 64
        .func (.reg .b32 y) walk(.reg .b32 x) {{ .reg .pred q;
            mov.b32 y, x; setp.lt.u32 q, x, 2; @q ret;
            sub.u32 y, x, 1; call (y), walk, (y); mul.lo.u32 y, y, x; }}
        .func (.reg .b32 y) enter(.reg .b32 x) {{ call (y), walk, (x); add.u32 y, y, 1; }}
        .func wait() {{ bar.sync 0; }}
        .entry k(.param .u64 out) {{ .reg .b64 p; .reg .b32 r;
            ld.param.u64 p, [out]; mov.u32 r, %tid.x; {code} st.u32 [p], r; }}"
    );
    let linked =
        Linker::new().ask_ptxas(false).link(&[Input::from_text("k.ptx", text)])?.module.to_string();
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("k.ptx"), linked)?;
    let run = |tool, arguments: &[&str]| {
        Release::REFERENCE.tool(tool)?.command().current_dir(&folder).args(arguments).run()
    };
    run("ptxas", &["-arch=sm_90", "k.ptx", "-o", "k.cubin"])?;
    let listing = run("nvdisasm", &["-c", "k.cubin"])?;
    let before_barrier = listing.split("BAR.SYNC").next().unwrap_or_default();
    let since_call = before_barrier.rsplit("CALL.").next().unwrap_or_default();
    ensure!(since_call.contains("WARPSYNC"), "{listing}");
    Ok(())
}
