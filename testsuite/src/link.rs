//! Runs of the linker that several kinds of test share.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ptx_parser::{Module, Source};

use crate::{CommandExt, Tool, data, ptx};

/// Files of `data/link`.
pub fn samples(names: &[&str]) -> Result<Vec<PathBuf>> {
    let folder = data::folder()?.join("link");
    Ok(names.iter().map(|name| folder.join(name)).collect())
}

/// The text that `ptx link` makes of the inputs. libdevice comes from the toolkit of [`Tool::any`].
pub fn with_ptx(inputs: &[PathBuf], options: &[&str]) -> Result<String> {
    let mut link = ptx()?.command();
    if options.contains(&"--libdevice") {
        link.env("CUDA_HOME", Tool::any("nvcc")?.toolkit_root());
    }
    link.args(["link", "-o", "-"]).args(options).args(inputs).run()
}

/// The tree of a text that has no syntax error.
pub fn parsed(text: &str) -> Result<Module> {
    Ok(ptx_parser::parse(&Source::new("linked.ptx", text)).into_result()?)
}

/// The cubin that `ptx build` makes of `dynamic.cu`, as a host object, and libcudadevrt.a; and what it said.
pub fn with_device_runtime(arch: &str) -> Result<(Vec<u8>, String)> {
    let (nvcc, scratch) = (Tool::any("nvcc")?, tempfile::tempdir()?);
    let mut compile = nvcc.command();
    compile
        .current_dir(&scratch)
        .args(["-dc", "-arch", arch, "-o", "dynamic.o"])
        .args(samples(&["dynamic.cu"])?)
        .run()?;

    let mut build = ptx()?.command();
    build
        .current_dir(&scratch)
        .env("PTX_CACHE_DIR", scratch.path())
        .env("CUDA_HOME", nvcc.toolkit_root());
    build.args(["build", "dynamic.o", "-lcudadevrt", "--arch", arch, "-o", "out.cubin"]);
    for folder in ["lib", "lib64"] {
        build.arg("-L").arg(nvcc.toolkit_root().join(folder));
    }
    let output = build.output().context("cannot start ptx")?;
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "{said}");
    Ok((fs::read(scratch.path().join("out.cubin"))?, said))
}
