//! Programs that launch with `<<<…>>>`, linked by `ptx nvcc`.

use anyhow::{Result, ensure};
use testsuite::drop_in::{GENERATORS, SCENARIOS, Workspace};
use testsuite::gpu::Gpu;
use testsuite::{CommandExt, Tool, Trial, test};

pub(crate) fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for (objects, compiler) in [("our_objects", "ptx nvcc"), ("nvcc_objects", "nvcc")] {
        tests.extend(SCENARIOS.map(|(name, script)| {
            test(format!("drop_in::{objects}::{name}"), move || {
                let workspace = workspace()?;
                workspace.shell(script)?.env("COMPILER", compiler).run()?;
                passes(&workspace, "./program")
            })
        }));
    }
    tests.extend(GENERATORS.map(|generator| {
        test(format!("drop_in::cmake::{generator}"), move || {
            let workspace = workspace()?;
            workspace.build_with_cmake(generator)?;
            passes(&workspace, "build/with_static")?;
            passes(&workspace, "build/with_shared")
        })
    }));
    tests
}

fn workspace() -> Result<Workspace> {
    drop(Gpu::open()?);
    Workspace::new(Tool::any("nvcc")?)
}

fn passes(workspace: &Workspace, program: &str) -> Result<()> {
    let printed = workspace.run(program)?;
    ensure!(printed == "ok\n", "{program} printed {printed}");
    Ok(())
}
