//! `ptx nvcc`. The GPU tests run what it builds.

use anyhow::{Context, Result, ensure};
use fatbin_writer::{EntryKind, find_device_code};
use testsuite::drop_in::{GENERATORS, SCENARIOS, Workspace};
use testsuite::{Trial, is_full_sweep, test};

use super::{section, workspace};

pub(super) fn tests() -> Vec<Trial> {
    let mut tests = vec![test("stand_in::nvcc::keeps_ptx_for_the_link_alone", keeps_ptx)];
    for generator in &GENERATORS[..if is_full_sweep() { 2 } else { 1 }] {
        tests.push(test(format!("stand_in::nvcc::cmake::{generator}"), || {
            let workspace = workspace()?;
            workspace.build_with_cmake(generator)?;
            ensure!(!has_call(&workspace, "build/with_static")?, "nothing was inlined");
            Ok(())
        }));
    }
    for (name, script) in SCENARIOS.into_iter().filter(|_| is_full_sweep()) {
        let builds = move || workspace()?.run(script).map(drop);
        tests.push(test(format!("stand_in::nvcc::builds::{name}"), builds));
    }
    tests
}

/// Whether the linked machine code calls a function.
fn has_call(workspace: &Workspace, program: &str) -> Result<bool> {
    let fatbins = section(workspace, program, ".nv_fatbin")?.context("no device code")?;
    std::fs::write(workspace.path("linked.fatbin"), fatbins)?;
    let listing = workspace.run("cuobjdump -sass linked.fatbin")?;
    ensure!(listing.contains("EXIT"), "there is no kernel");
    Ok(listing.contains("CALL"))
}

fn keeps_ptx() -> Result<()> {
    let workspace = workspace()?;
    workspace.run(
        "objects basic $sass; ld -r basic_callee.o basic_main.o -o merged.o
         ptx nvcc $sass basic_*.o -o ours; PTX_OPT=off ptx nvcc $sass basic_*.o -o off
         COMPILER=nvcc; objects basic $sass; nvcc $sass basic_*.o -o theirs",
    )?;
    let object = std::fs::read(workspace.path("merged.o"))?;
    for module in find_device_code(&object)? {
        let entries: Vec<_> =
            module.entries().iter().map(|it| (it.kind(), it.is_link_only())).collect();
        assert_eq!(entries, [(EntryKind::Cubin, false), (EntryKind::Ptx, true)]);
    }
    let same = |left, right, name| -> Result<bool> {
        Ok(section(&workspace, left, name)? == section(&workspace, right, name)?)
    };
    assert!(same("ours", "theirs", "__nv_relfatbin")? && same("off", "theirs", ".nv_fatbin")?);
    assert_eq!(section(&workspace, "ours", ".ptxkit.link_only")?, None);
    assert!(!has_call(&workspace, "ours")? && has_call(&workspace, "theirs")?);

    // Objects from plain nvcc link too, and the user learns what would make them faster.
    let printed = workspace.run("ptx nvcc $sass -dlink basic_*.o -o linked.o 2>&1")?;
    assert!(printed.contains("code=compute_90"), "{printed}");
    Ok(())
}
