use std::fs;

use ptx_toolchain::Package;

use crate::fake::{ASSEMBLE, Machine};

/// A script for pip or uv that puts a ptxas and its requirements under `--target`, and then runs `ending`.
fn installer(machine: &Machine, ending: &str) -> String {
    let ptxas = machine.ptxas("wheel/ptxas", "13.5.37", ASSEMBLE);
    format!(
        r#"[ "$1" != -c ] || exit 0; while [ "$1" != --target ]; do shift; done
        mkdir -p "$2/nvidia/cu13/bin"; cp '{}' "$2/nvidia/cu13/bin"; cp "$4" "$2/asked"; {ending}"#,
        ptxas.display()
    )
}

fn with_pip(ending: &str) -> Machine {
    let mut machine = Machine::new();
    machine.script("bin/python3", &installer(&machine, ending));
    machine.set("PATH", "bin");
    machine
}

#[test]
fn the_pinned_wheel_is_fetched_once_and_then_found() {
    let machine = with_pip("");
    let toolchain = machine.toolchain();
    let folder = toolchain.install(Package::PTXAS).unwrap();
    assert!(machine.calls().last().unwrap().contains(" --require-hashes "));
    assert_eq!(toolchain.install(Package::PTXAS).unwrap(), folder);
    assert_eq!(machine.calls(), [""; 0]);
    assert!(toolchain.find_ptxas(|_| true).unwrap().unwrap().path().starts_with(folder));
}

#[test]
fn every_wheel_is_asked_for_by_its_hashes() {
    let machine = with_pip("");
    for &package in Package::ALL {
        let folder = machine.toolchain().install(package).unwrap();
        let asked = fs::read_to_string(folder.join("asked")).unwrap();
        let mut pinned =
            Vec::from_iter(asked.lines().map(|it| it.split_once(" --hash=sha256:").unwrap().0));
        let mut wheels = package.wheels().to_vec();
        pinned.sort_unstable();
        wheels.sort_unstable();
        assert_eq!(pinned, wheels);
    }
}

#[test]
fn without_pip_uv_installs() {
    let mut machine = Machine::new();
    machine.script("bin/python3", "exit 1");
    machine.script("bin/uv", &installer(&machine, ""));
    machine.set("PATH", "bin");
    assert!(machine.toolchain().install(Package::PTXAS).unwrap().join("nvidia").is_dir());
    assert!(machine.calls().last().unwrap().starts_with("pip install --no-python-downloads "));
}

#[test]
fn without_pip_and_uv_a_temporary_environment_installs() {
    let mut machine = Machine::new();
    let with_pip = machine.script("python with pip", &installer(&machine, ""));
    let venv = format!(
        r#"[ "$2" = venv ] && mkdir -p "$3/bin" && ln -s '{}' "$3/bin/python""#,
        with_pip.display()
    );
    machine.script("bin/python3", &venv);
    machine.set("PATH", "bin");
    let folder = machine.toolchain().install(Package::PTXAS).unwrap();
    assert!(folder.join("nvidia").is_dir());
    assert_eq!(fs::read_dir(folder.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn without_python_and_uv_the_error_names_both() {
    let error = Machine::new().toolchain().install(Package::PTXAS).unwrap_err();
    assert!(error.to_string().contains("Python or uv"), "{error}");
}

#[test]
fn a_failed_download_leaves_nothing_and_shows_why() {
    let machine = with_pip("echo 'ERROR: no route to the index'; exit 1");
    let toolchain = machine.toolchain();
    let error = toolchain.install(Package::PTXAS).unwrap_err();
    assert!(error.to_string().contains("no route to the index"), "{error}");
    assert_eq!(fs::read_dir(toolchain.install_folder().unwrap()).unwrap().count(), 0);
}

#[test]
fn packages_go_by_tool_release_or_both() {
    let named = |name: &str| name.parse::<Package>().ok();
    for name in ["ptxas", "13", "13.5", "13.5.37", "ptxas-13.5.37"] {
        assert_eq!(named(name), Some(Package::PTXAS), "{name}");
    }
    assert_eq!(named("12.9"), Some(Package::PTXAS_12));
    assert_eq!(named("nvvm"), Some(Package::NVVM));
    assert_eq!(named("nvcc-13.5"), Some(Package::NVCC));
    for name in ["", "1", "13.50", "nvcc-12.9", "--index-url"] {
        assert_eq!(named(name), None, "{name}");
    }
}
