//! Many modules through one `Jit`.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use ptx_link::Build;
use ptx_parser::builder::{ModuleBuilder, Scalar};
use ptx_parser::{Module, Target};
use testsuite::{CommandExt, Release};

const LIBRARY: &str =
    ".version 7.0 .target sm_80 .address_size 64 .visible .func known(.param .b32 x) { ret; }";

fn calling(function: &str, argument: u32) -> Result<Module> {
    let mut module = ModuleBuilder::new(Target::sm(80));
    let function = module.declare(function, &[u32::TYPE], None);
    module.kernel(&format!("k{argument}")).call_void(function, &[argument.into()]);
    Ok(module.finish()?)
}

pub(super) fn finds_its_tools_once() -> Result<()> {
    let (folder, real) = (tempfile::tempdir()?, Release::REFERENCE.tool("ptxas")?);
    for (name, body) in [("ptxas", r#"exec "$REAL_PTXAS" "$@""#), ("nvidia-smi", "echo 9.0")] {
        // A file that this process has written cannot be run while another test's child still has it open.
        let draft = folder.path().join("draft");
        fs::write(&draft, format!("#!/bin/sh\necho {name} \"$*\" >> \"$CALLS\"\n{body}\n"))?;
        Command::new("install").arg(draft).arg(folder.path().join(name)).run()?;
    }
    let (calls, mut build) = (folder.path().join("calls"), Build::new());
    build.env("PATH", folder.path()).env("REAL_PTXAS", real.path()).env("CALLS", &calls);
    build
        .text("library.ptx", LIBRARY)
        .arch("native")
        .ptxas(folder.path().join("ptxas"))
        .cache(None);
    let questions = || -> Result<usize> {
        Ok(fs::read_to_string(&calls)?.lines().filter(|call| !call.contains(".cubin")).count())
    };

    let jit = build.jit()?;
    let (first, asked) = (jit.cubin("first", calling("known", 0)?)?, questions()?);
    let modules = [calling("known", 1)?, calling("unknown", 2)?, calling("known", 3)?];
    let [one, two, three] = &jit.cubins(modules.map(|module| ("next", module)))[..] else {
        anyhow::bail!("not one result for each module")
    };
    let mut hopper = ModuleBuilder::new("sm_90a".parse()?);
    hopper.kernel("k").wgmma_fence();
    let specific = jit.cubin("hopper", hopper.finish()?)?.assemblies()[0].target;
    ensure!(specific.to_string() == "sm_90a", "the cubin is for {specific}");
    ensure!(asked >= 2 && questions()? == asked, "the tools were questioned again");
    for (built, name) in [(one, "k1"), (three, "k3")] {
        ensure!(built.as_ref().is_ok_and(|it| it.kernels()[0].name == name), "{built:?}");
    }
    ensure!(two.as_ref().is_err_and(|error| error.to_string().contains("unknown")), "{two:?}");
    let alone = build.module("first", calling("known", 0)?).build_cubin()?;
    ensure!(first.bytes() == alone.bytes() && questions()? > asked, "a plain build differs");
    Ok(())
}
