//! C and C++ programs that are linked with our objects and archives.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use testsuite::gpu::Gpu;
use testsuite::{CommandExt, Tool, Trial, data, ptx, test};

pub(crate) fn tests() -> Vec<Trial> {
    let programs = [("driver_api.c", "kernels.o"), ("runtime_api.cpp", "libkernels.a")];
    let trial =
        |(source, output)| test(format!("embedding::{source}"), move || runs(source, output));
    programs.map(trial).into()
}

fn runs(source: &str, output: &str) -> Result<()> {
    let (folder, scratch) = (data::folder()?.join("containers"), tempfile::tempdir()?);
    let mut build = ptx()?.command();
    build.current_dir(&scratch).env("PTX_CACHE_DIR", scratch.path());
    build.arg("build").arg(folder.join("squares.ptx")).args(["-o", output]);
    build.args(["--arch", "sm_80,sm_90", "--min-driver", "580", "--ptxas"]);
    build.arg(Tool::any("ptxas")?.path()).run()?;
    std::fs::rename(
        scratch.path().join(output).with_extension("h"),
        scratch.path().join("kernels.h"),
    )?;
    let program = compile(&folder.join(source), &scratch.path().join(output), scratch.path())?;

    let _gpu = Gpu::open()?;
    let printed = Command::new(program).run()?;
    ensure!(printed == "7 8 11 16\n", "the program printed {printed}");
    Ok(())
}

fn compile(source: &Path, object: &Path, folder: &Path) -> Result<PathBuf> {
    let nvcc = Tool::any("nvcc")?.path().canonicalize()?;
    let toolkit = nvcc.ancestors().nth(2).unwrap_or(&nvcc);
    let uses_runtime = source.extension().is_some_and(|ending| ending == "cpp");
    let triple = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let mut settings = cc::Build::new();
    settings.cargo_metadata(false).target(&triple).host(&triple).opt_level(1).debug(false);
    settings.cpp(uses_runtime).include(toolkit.join("include")).include(folder);

    let program = folder.join("program");
    let mut compiler = settings.try_get_compiler()?.to_command();
    compiler.arg(source).arg(object).arg("-o").arg(&program).arg("-Wl,--fatal-warnings");
    if uses_runtime {
        compiler.arg("-L").arg(toolkit.join("lib")).arg("-L").arg(toolkit.join("lib64"));
        compiler.args(["-lcudart_static", "-lpthread", "-lrt"]);
    }
    compiler.arg("-ldl").run()?;
    Ok(program)
}
