//! `ptx diff` on cubins, beside what ptxas says of them.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testsuite::{CommandExt, Release, Trial, ptx, test};

pub(crate) fn tests() -> Vec<Trial> {
    vec![test("diff::a_change_is_measured_and_gated", a_change_is_measured_and_gated)]
}

/// A kernel that holds `values` registers across a barrier, beside one that stays as it is.
fn module(values: usize, stack: usize, shared: usize) -> String {
    let each = |line: &dyn Fn(usize) -> String| (0..values).map(line).collect::<String>();
    let loads = each(&|n| format!("ld.volatile.global.u32 %r{n}, [p+{}];\n", 4 * n));
    let stores =
        each(&|n| format!("st.volatile.global.u32 [p+{}], %r{};\n", 4 * n, values - 1 - n));
    format!(
        ".version 8.0 .target sm_80 .address_size 64 .visible .entry still() {{ ret; }}
        .visible .entry work(.param .u64 data) {{
        .local .align 4 .b8 depot[{stack}]; .shared .align 4 .b8 tile[{shared}];
        .reg .b64 p, q; .reg .b32 %r<{values}>;
        ld.param.u64 p, [data]; {loads} bar.sync 0; {stores}
        cvta.local.u64 q, depot; st.global.u64 [p], q;
        st.volatile.shared.u32 [tile], %r0; ret; }}"
    )
}

fn a_change_is_measured_and_gated() -> Result<()> {
    let (folder, ptxas) = (tempfile::tempdir()?, Release::REFERENCE.tool("ptxas")?);
    let mut registers = Vec::new();
    for (name, text) in [("old", module(8, 16, 64)), ("new", module(100, 64, 1024))] {
        fs::write(folder.path().join(format!("{name}.ptx")), text)?;
        for arch in ["sm_80", "sm_90"] {
            let arguments = format!("-v -arch {arch} {name}.ptx -o {name}.{arch}.cubin");
            let log = String::from_utf8(
                ptxas.command().current_dir(&folder).args(arguments.split(' ')).output()?.stderr,
            )?;
            let used = log
                .split("Used ")
                .skip(1)
                .filter_map(|it| it.split(' ').next()?.parse::<u64>().ok());
            registers.push(used.max().context(log.clone())?);
        }
    }
    let command = |arguments: &str| -> Result<_> {
        let mut command = ptx()?.command();
        command.current_dir(&folder).args(arguments.split(' '));
        Ok(command)
    };
    for name in ["old", "new"] {
        command(&format!(
            "pack {name}.sm_80.cubin {name}.sm_90.cubin {name}.ptx -o {name}.fatbin"
        ))?
        .run()?;
    }
    let printed = command("diff old.fatbin new.fatbin --format json")?.run()?;
    let kernels: Vec<Value> =
        printed.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    ensure!(
        kernels.iter().map(|it| &it["change"]).eq(&[
            "unchanged",
            "changed",
            "unchanged",
            "changed"
        ]
        .map(Value::from)),
        "{printed}"
    );
    for (at, work) in [&kernels[1], &kernels[3]].into_iter().enumerate() {
        let both = |key: &str| json!([work["old"][key], work["new"][key]]);
        ensure!(both("registers") == json!([registers[at], registers[at + 2]]), "{work}");
        ensure!(both("stack") == json!([16, 64]) && both("shared") == json!([64, 1024]), "{work}");
    }
    fs::write(
        folder.path().join("gate.toml"),
        "[diff.tolerance]\ncode-size = '5%'\n[diff.limit]\noccupancy = 50",
    )?;
    for (arguments, errors) in [
        ("old.fatbin new.fatbin --tolerance registers=8", 2),
        ("old.fatbin new.fatbin --tolerance stack=48,shared=960", 0),
        ("old.fatbin new.fatbin --tolerance stack=47,shared=959,occupancy=10 --gpu H100", 3),
        ("old.fatbin new.fatbin --config gate.toml", 4),
        ("old.fatbin new.fatbin --config gate.toml --kernel still", 0),
        ("new.fatbin old.fatbin --config gate.toml", 0),
        ("old.sm_80.cubin new.sm_90.cubin --tolerance registers=8", 1),
        ("old.fatbin old.sm_80.cubin --tolerance removed=0", 1),
        ("old.sm_80.cubin old.ptx --limit stack=1000", 1),
    ] {
        let output = command(&format!("diff {arguments} --format github"))?.output()?;
        let printed = String::from_utf8(output.stdout)?;
        ensure!(
            printed.matches("::error ").count() == errors
                && output.status.success() == (errors == 0),
            "{arguments}: {printed}"
        );
    }
    Ok(())
}
