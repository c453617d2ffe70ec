//! The variables that list GPUs, and code that a target would lose. Virtual targets take none of NVIDIA's tools.

use std::fs;

use fatbin_writer::{ArchRequest, Container};
use ptx_link::{Build, Built};
use tempfile::TempDir;

fn kernel(name: &str, target: &str) -> String {
    format!(
        ".version 8.8\n.target {target}\n.address_size 64\n.visible .entry {name}() {{ ret; }}\n"
    )
}

/// A build of one kernel for `target`, in which only CUDAARCHS is set.
fn build(target: &str, listed: &str) -> (Build, TempDir) {
    let (mut build, folder) = (Build::new(), tempfile::tempdir().unwrap());
    ArchRequest::VARIABLES.iter().for_each(|name| _ = build.env(name, ""));
    build.text("k.ptx", kernel("k", target)).env("CUDAARCHS", listed).env("OUT_DIR", folder.path());
    (build, folder)
}

fn add_for(build: &mut Build, folder: &TempDir, target: &str) {
    let file = folder.path().join(format!("{target}.ptx"));
    fs::write(&file, kernel("special", target)).unwrap();
    build.input_for(target, file);
}

fn entries(built: &Built) -> String {
    let container = Container::parse(built.fatbin()).unwrap();
    Vec::from_iter(container.entries().iter().map(|it| it.target().to_string())).join(" ")
}

fn warnings(built: &Built) -> String {
    Vec::from_iter(built.warnings().iter().map(ToString::to_string)).join("\n")
}

#[test]
fn a_variable_cancels_no_suffix() {
    let (of_input, _folder) = build("sm_90a", "90-virtual");
    assert_eq!(entries(&of_input.build().unwrap()), "sm_90a");

    let (mut of_script, _folder) = build("sm_80", "80-virtual;90-virtual;103-virtual");
    of_script.arch("compute_90a,compute_100f");
    assert_eq!(entries(&of_script.try_compile("k").unwrap()), "sm_80 sm_90a sm_100f");
    assert_eq!(
        of_script.targets().unwrap(),
        ["sm_80", "sm_90a", "sm_100f"].map(|it| it.parse().unwrap())
    );

    let (mut of_restriction, folder) = build("sm_80", "90-virtual");
    add_for(&mut of_restriction, &folder, "sm_90a");
    let built = of_restriction.build().unwrap();
    assert_eq!((&*entries(&built), built.kernels().len()), ("sm_90 sm_90a", 2));
}

#[test]
fn a_listed_gpu_that_cannot_be_served_is_skipped_unless_it_is_the_last() {
    let built = build("sm_80", "70-virtual;75-virtual;90-virtual").0.build().unwrap();
    assert_eq!(entries(&built), "sm_90");
    for gpu in ["sm_70", "sm_75"] {
        assert!(warnings(&built).contains(&format!("{gpu}, which CUDAARCHS lists, is skipped")));
    }
    let built = build("sm_90a", "80-virtual;90-virtual;120-virtual").0.build().unwrap();
    assert_eq!((&*entries(&built), built.warnings().len()), ("sm_90a", 2));

    let (mut restricted, folder) = (Build::new(), tempfile::tempdir().unwrap());
    add_for(restricted.env("CUDA_COMPUTE_CAP", "80-virtual;90-virtual"), &folder, "sm_90a");
    assert_eq!(entries(&restricted.build().unwrap()), "sm_90a");

    let error = build("sm_80", "70-virtual;75-virtual").0.build().unwrap_err().to_string();
    assert!(error.contains("error[wrong-target]") && error.contains("sm_75 comes from CUDAARCHS"));
}

#[test]
fn a_target_that_the_caller_names_is_never_skipped() {
    let error = build("sm_80", "90").0.arch("compute_75,compute_80").build().unwrap_err();
    assert!(error.diagnostics()[0].help.contains(&"sm_75 comes from the option `arch`".to_owned()));
}

#[test]
fn a_fault_in_the_code_is_not_blamed_on_the_gpus() {
    let (mut build, _folder) = build("sm_80", "80-virtual;90-virtual");
    let error = build.text("again.ptx", kernel("k", "sm_80")).build().unwrap_err();
    assert!(
        matches!(error.diagnostics(), [only] if only.code.name() == "duplicate-symbol"),
        "{error}"
    );
}

#[test]
fn an_unused_input_and_a_missing_kernel_are_reported() {
    let (mut build, folder) = build("sm_80", "80-virtual");
    add_for(&mut build, &folder, "sm_90a");
    let said = warnings(&build.build().unwrap());
    assert!(
        said.contains("sm_90a.ptx: warning[unused-input]") && said.contains("CUDAARCHS"),
        "{said}"
    );

    let said = warnings(&build.arch("compute_80,compute_90a").build().unwrap());
    let expected =
        "sm_80 to sm_89, sm_100 and later would load the output, but lack the kernel `special`";
    assert!(said.contains(expected), "{said}");
}
