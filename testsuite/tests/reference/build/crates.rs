//! Crates in the shapes that real ones have: a static library with host code, and a module for each file.

use std::fs;

use anyhow::{Context, Result};
use fatbin_writer::find_device_code;
use testsuite::{CommandExt, Release, Trial};

use super::cargo::{cargo, check, output, reruns};
use super::project::Project;
use super::trials;

pub(super) fn tests() -> Vec<Trial> {
    trials![
        a_library_links_into_a_program_and_another_checkout_compiles_nothing,
        each_file_is_a_module,
        a_crate_for_an_old_rust_gets_ptx_texts_and_lints,
        host_code_is_archived_or_reported,
    ]
}

fn example(name: &str, manifest: &str) -> Result<Project> {
    let mut project = Project::new()?;
    project.copy(&format!("examples/{name}"), "app")?;
    project.write("app/Cargo.toml", format!("[package]\nname = 'app'\n{manifest}"))?;
    project.set("CUDAARCHS", "90-real");
    Ok(project)
}

fn a_library_links_into_a_program_and_another_checkout_compiles_nothing() -> Result<()> {
    let shared = Project::bare()?;
    let (nvcc, runs) = (Release::REFERENCE.tool("nvcc")?, shared.path("runs"));
    let count =
        format!(r#"case "$*" in *-dryrun*) ;; *-MD*) echo >> '{}' ;; esac"#, runs.display());
    shared
        .write("draft", format!("#!/bin/sh\n{count}\nexec '{}' \"$@\"\n", nvcc.path().display()))?;
    shared.command("install").args(["draft", "nvcc"]).run()?;
    let checkout = || {
        let mut project = example("build-script-library", "edition = '2024'")?;
        project.set("NVCC", shared.path("nvcc"));
        project.set("PTX_CACHE_DIR", shared.path("cache"));
        anyhow::Ok(project)
    };

    let first = checkout()?;
    cargo(&first, "build")?.run()?;
    // Without a GPU it gets no further than the runtime's first call.
    let printed = first.command(first.path("app/target/debug/app")).output()?.stdout;
    assert!(printed.starts_with(b"the slope is 3"));
    let program = first.read("app/target/debug/app")?;
    let containers = find_device_code(&program)?;
    assert!(containers.iter().flat_map(|it| it.entries()).all(|it| !it.kind().is_ptx()));
    let linked = containers.iter().find(|it| !it.is_relocatable()).context("no device link")?;
    let cubin = linked.entries()[0].contents()?;
    assert!(!cubin.windows(14).any(|it| it == b".text._Z5curve"), "the call is inlined");

    let second = checkout()?;
    check(&second)?;
    assert_eq!(shared.read("runs")?.len(), 2);
    assert!(
        fs::read(output(&first, "libcurves.a")?)? == fs::read(output(&second, "libcurves.a")?)?
    );
    assert!(!reruns(&second)?);

    // Only the host's text has this line.
    second.edit(
        "app/cuda/curve.cu",
        "SLOPE; }\n",
        "SLOPE; }\n#ifndef __CUDA_ARCH__\nint more;\n#endif\n",
    )?;
    check(&second)?;
    assert_eq!(shared.read("runs")?.len(), 3);
    Ok(())
}

fn each_file_is_a_module() -> Result<()> {
    let project =
        example("build-script-modules", "edition = '2024'\n[lints.rust]\nunused = 'deny'")?;
    let printed = check(&project)?;
    assert!(!printed.contains("warning"), "{printed}");
    let fatbin = fs::read(output(&project, "kernels.fill.fatbin")?)?;
    let containers = find_device_code(&fatbin)?;
    let cubin = containers[0].entries()[0].contents()?;
    assert!(cubin.windows(8).any(|it| it == b"\0filled\0"), "a private name stays");

    let failed = project.fail("app/kernels --arch compute_90 -o k.fatbin")?;
    assert_eq!(failed.summary(), "1 app/kernels/unary/../common.cuh:2 duplicate-symbol");
    assert!(failed.mentions("`static`") && failed.mentions("compile_modules"));
    Ok(())
}

fn a_crate_for_an_old_rust_gets_ptx_texts_and_lints() -> Result<()> {
    let mut project = example("build-script-modules", "edition = '2021'\nrust-version = '1.70'")?;
    project.set("CUDAARCHS", "80;90");
    let script = r#"fn main() {
        let mut build = ptx_link::Build::new();
        // The text of a lone file is not refused for what a whole program does to a recursion.
        let recursion = ".version 8.0 .target sm_80 .func f() { call f; } .entry r() { call f; }";
        build.input("kernels").exclude("unary/**").clone().text("recursion.ptx", recursion).compile_ptx("ptx");
        build.exclude("*.cu").text("wide.ptx", ".version 8.0 .target sm_80 .entry k() .reqntid 2048 { ret; }");
        build.lint(Default::default()).compile("wide");
        build.shared_types("crate").compile("twin");
    }"#;
    project.write("app/build.rs", script)?;
    let newer = "#if __CUDA_ARCH__ >= 900\n__global__ void hopper() {}\n#endif\nstatic";
    project.edit("app/kernels/fill.cu", "static", newer)?;
    let main = r#"include!(concat!(env!("OUT_DIR"), "/ptx.rs")); include!(concat!(env!("OUT_DIR"), "/wide.rs"));
        mod twin { include!(concat!(env!("OUT_DIR"), "/twin.rs")); }
        fn main() { print!("{FILL} {}", kernels::k == twin::kernels::k); }"#;
    project.write("app/src/main.rs", main)?;
    let printed = check(&project)?;
    assert!(printed.contains("the PTX for sm_80 lacks the kernel `hopper()`"), "{printed}");
    assert!(printed.contains("impossible-launch-bounds"), "{printed}");
    assert!(fs::read_to_string(output(&project, "fill.ptx")?)?.contains(" filled;"));
    assert!(fs::read_to_string(output(&project, "recursion.ptx")?)?.contains("call f;"));
    Ok(())
}

fn host_code_is_archived_or_reported() -> Result<()> {
    let project = Project::new()?;
    project
        .write("x.cu", "__global__ void k() {}\nextern \"C\" void launch() { k<<<1, 1>>>(); }\n")?;
    let printed = project.build_verbosely("x.cu --arch sm_90 -o x.fatbin")?;
    assert_eq!(
        (&printed[0]["code"], &printed[0]["line"]),
        (&"host-code-left-out".into(), &2.into())
    );

    assert_eq!(project.build_verbosely("x.cu --arch sm_90 -o libx.a")?.len(), 1);
    let symbols = project.command("nm").arg("libx.a").run()?;
    assert!(symbols.contains("T launch") && symbols.contains("R x_fatbin"), "{symbols}");

    // A link reads only the device code of an object, and the archive still has to get all of it.
    project
        .write("y.cu", "__global__ void l() {}\nextern \"C\" void start() { l<<<1, 1>>>(); }\n")?;
    project.ptx("nvcc -arch=sm_90 -dc y.cu")?.run()?;
    project.build_verbosely("x.cu y.o --arch sm_90 -o libx.a")?;
    let symbols = project.command("nm").arg("libx.a").run()?;
    assert!(symbols.contains("T launch") && symbols.contains("T start"), "{symbols}");
    Ok(())
}
