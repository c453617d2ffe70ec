//! How the linker's time and memory grow with the number of modules.

use std::fs;

use anyhow::Result;
use testsuite::measure::{Usage, median_usage};
use testsuite::ptx;

pub(crate) fn run() -> Result<()> {
    println!("| Modules | CPU time, ms | Peak memory, MB |\n|---|---|---|");
    let [few, many] = [100, 1000].map(link);
    let (few, many) = (few?, many?);
    println!(
        "| Ratio | {:.1} | {:.1} |",
        many.cpu_seconds / few.cpu_seconds,
        many.peak_bytes / few.peak_bytes
    );
    Ok(())
}

fn link(modules: usize) -> Result<Usage> {
    let scratch = tempfile::tempdir()?;
    let mut link = ptx()?.command();
    link.current_dir(&scratch).args(["link", "-o", "linked.ptx"]);
    for index in 0..modules {
        fs::write(scratch.path().join(format!("{index}.ptx")), module(index, modules))?;
        link.arg(format!("{index}.ptx"));
    }
    let usage = median_usage(&mut link, 9)?;
    println!("| {modules} | {:.1} | {:.1} |", usage.cpu_seconds * 1e3, usage.peak_bytes / 1e6);
    Ok(usage)
}

/// A kernel that calls the next module, with a weak function and private names that every module has.
fn module(index: usize, modules: usize) -> String {
    let next = (index + 1) % modules;
    let arithmetic = "mad.lo.u32 %x, %x, %x, 12345;\n".repeat(40);
    let function = |head: &str, rest: &str| {
        format!(
            "{head}(.param .b32 x) {{ .reg .b32 %x, %y; .loc 1 1 1\n ld.param.b32 %x, [x];\n{arithmetic}{rest} \
             st.param.b32 [r], %x; ret; }}\n"
        )
    };
    let call = |name: &str| {
        format!(
            "{{ .param .b32 a, b; st.param.b32 [a], %x; call (b), {name}, (a); ld.param.b32 %x, [b]; }}\n"
        )
    };
    [
        format!(".version 8.0\n.target sm_80\n.address_size 64\n.file 1 \"unit{index}.cu\"\n.global .u32 table = {index};\n"),
        format!(".extern .func (.param .b32 r) step{next}(.param .b32 x);\n"),
        function(".weak .func (.param .b32 r) everywhere", ""),
        function(".func (.param .b32 r) helper", "ld.global.u32 %y, [table]; add.u32 %x, %x, %y;"),
        function(&format!(".visible .func (.param .b32 r) step{index}"), &(call("helper") + &call("everywhere"))),
        format!(".visible .entry kernel{index}() {{ .reg .b32 %x; mov.u32 %x, %tid.x;\n"),
        call(&format!("step{next}")) + "st.global.u32 [table], %x; ret; }\n",
    ]
    .concat()
}
