//! Inlined programs against nvlink's: the shapes in `data/inlining`, and `xmodule`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use testsuite::gpu::{Gpu, compare};
use testsuite::inlining::{Shape, link_command, write};
use testsuite::workloads::{Bench, build};
use testsuite::{Tool, Trial, data, test};

pub(crate) fn tests() -> Vec<Trial> {
    let mut tests = Shape::tests("inlining::shape", shape);
    tests.extend(Shape::tests("inlining::whole_shape", whole_shape));
    tests.push(test("inlining::xmodule", xmodule));
    tests
}

fn shape(shape: &Shape) -> Result<()> {
    same_as_nvlink(shape, |modules, arch| build(modules, &["--arch", arch], "cubin"))
}

/// The driver compiles the output of `ptx link`, unless that asks for `ptxas -c`.
fn whole_shape(shape: &Shape) -> Result<()> {
    same_as_nvlink(shape, |modules, arch| {
        let (ptxas, linked) = (Tool::any("ptxas")?, modules[0].with_file_name("linked.ptx"));
        let ended = link_command(ptxas.path())?.args(modules).arg("-o").arg(&linked).output()?;
        let said = String::from_utf8(ended.stderr)?;
        ensure!(ended.status.success(), "{said}");
        match said.contains("needs-relocatable") {
            true => ptxas.assemble_and_nvlink(&[linked], arch),
            false => Ok(std::fs::read(linked)?),
        }
    })
}

fn same_as_nvlink(shape: &Shape, link: impl Fn(&[PathBuf], &str) -> Result<Vec<u8>>) -> Result<()> {
    let (arch, scratch) = (Gpu::open()?.arch()?, tempfile::tempdir()?);
    let modules = write(&shape.modules, scratch.path(), "ptx")?;
    let expected = Tool::any("ptxas")?.assemble_and_nvlink(&modules, &arch)?;
    let (ours, gpu) = (link(&modules, &arch)?, Gpu::open()?);
    let expected = gpu.load(&expected)?.run_case()?;
    ensure!(expected.iter().any(|&word| word != 0), "the kernel writes nothing");
    compare(&gpu.load(&ours)?.run_case()?, &expected)
}

/// A fatbin with cubins, and one that leaves the compiling to the driver.
fn xmodule() -> Result<()> {
    let gpu = Gpu::open()?;
    let (arch, modules, bench) = (gpu.arch()?, data::xmodule()?, Bench::new(&gpu)?);
    let expected = gpu.load(&Tool::any("ptxas")?.assemble_and_nvlink(&modules, &arch)?)?;
    for targets in [&format!("sm_80,{arch},sm_120"), "compute_80"] {
        let ours = gpu.load(&build(&modules, &["--arch", targets], "fatbin")?)?;
        for kernel in ["nbody", "monte_carlo", "ray_march", "stencil", "activation"] {
            compare(&bench.output(&ours, kernel)?, &bench.output(&expected, kernel)?)
                .with_context(|| format!("`{kernel}` for {targets}"))?;
        }
    }
    Ok(())
}
