use std::fs;

use ptx_toolchain::Package;

use crate::fake::{ASSEMBLE, Machine};

/// A machine whose pip puts a ptxas under `--target` and then runs `ending`.
fn with_pip(ending: &str) -> Machine {
    let mut machine = Machine::new();
    let ptxas = machine.ptxas("wheel/ptxas", "13.5.37", ASSEMBLE);
    let body = format!(
        r#"[ "$1" = -m ] || exit; while [ "$1" != --target ]; do shift; done
        mkdir -p "$2/nvidia/cu13/bin"; cp '{}' "$2/nvidia/cu13/bin"; {ending}"#,
        ptxas.display()
    );
    machine.script("bin/python3", &body);
    machine.set("PATH", "bin");
    machine
}

#[test]
fn the_pinned_wheel_is_fetched_once_and_then_found() {
    let machine = with_pip("");
    let toolchain = machine.toolchain();
    let folder = toolchain.install(Package::PTXAS).unwrap();
    assert_eq!(toolchain.install(Package::PTXAS).unwrap(), folder);
    let calls = machine.calls();
    assert!(calls.len() == 1 && calls[0].ends_with(" nvidia-cuda-nvcc==13.5.37"), "{calls:?}");
    assert!(toolchain.find_ptxas(|_| true).unwrap().unwrap().path().starts_with(folder));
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
