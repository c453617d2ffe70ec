use std::fs;
use std::path::PathBuf;

use ptx_toolchain::{Tool, ToolError};

use crate::fake::{ASSEMBLE, Machine};

fn first(machine: &Machine) -> PathBuf {
    machine.toolchain().find_ptxas(|_| true).unwrap().unwrap().path().to_owned()
}

#[test]
fn each_place_beats_the_ones_after_it() {
    let mut machine = Machine::new();
    let last_to_first = [
        ("HOME", "home", "home/.cache/ptxkit/toolchains/ptxas-12.9.86/nvidia/cuda_nvcc/bin/ptxas"),
        ("HOME", "home", "home/.cache/ptxkit/toolchains/ptxas-13.5.37/nvidia/cu13/bin/ptxas"),
        ("HOME", "home", "home/.local/lib/python3.9/site-packages/nvidia/cu13/bin/ptxas"),
        ("VIRTUAL_ENV", "v[1]", "v[1]/lib/python3.12/site-packages/nvidia/cu13/bin/ptxas"),
        ("PYTHONPATH", "site", "site/nvidia/cuda_nvcc/bin/ptxas"),
        ("CONDA_PREFIX", "conda", "conda/bin/ptxas"),
        ("PATH", "on path", "on path/ptxas"),
        ("CUDA_PATH", "path", "path/bin/ptxas"),
        ("CUDA_HOME", "cuda", "cuda/bin/ptxas"),
        ("PTXAS", "own/assembler", "own/assembler"),
    ];
    for (variable, value, program) in last_to_first {
        let program = machine.ptxas(program, "13.5.37", ASSEMBLE);
        machine.set(variable, value);
        assert_eq!(first(&machine), program);
    }
    let given = machine.ptxas("given/ptxas", "13.5.37", ASSEMBLE);
    let all = machine.toolchain().ptxas_path(machine.path("given")).all_ptxas().unwrap();
    assert_eq!(all.iter().map(|ptxas| ptxas.path()).collect::<Vec<_>>(), [given]);
}

#[test]
fn python_is_asked_for_its_wheels() {
    let mut machine = Machine::new();
    let ptxas = machine.ptxas("site/nvidia/cu13/bin/ptxas", "13.5.37", ASSEMBLE);
    machine.script("bin/python3", &format!("echo '{}'", machine.path("site").display()));
    machine.set("PATH", "bin");
    let found = machine.toolchain().find_ptxas(|found| found.path() == ptxas).unwrap();
    assert_eq!(found.unwrap().found_by(), "Python's sys.path");
}

#[test]
fn only_the_variables_that_the_search_reached_are_read() {
    let mut machine = Machine::new();
    machine.ptxas("cuda/bin/ptxas", "13.5.37", ASSEMBLE);
    machine.set("CUDA_HOME", "cuda");
    first(&machine);
    assert_eq!(machine.env.names_read(), ["CUDA_HOME", "PTXAS"]);
}

#[test]
fn each_target_finds_a_ptxas_that_supports_it() {
    let machine = Machine::new();
    let new = machine.ptxas("new/ptxas", "13.5.37", ASSEMBLE);
    let old = machine.ptxas("old/ptxas", "12.9.86", ASSEMBLE);
    let toolchain = machine.toolchain().ptxas_path(new).ptxas_path(old);
    let release_for = |target: &str| {
        let found = toolchain.find_ptxas(|ptxas| ptxas.supports(target.parse().unwrap())).unwrap();
        found.map(|ptxas| format!("{} {}", ptxas.release(), ptxas.newest_ptx().unwrap()))
    };
    assert_eq!(release_for("sm_90a").as_deref(), Some("13.5.37 9.5"));
    assert_eq!(release_for("sm_50").as_deref(), Some("12.9.86 8.8"));
    assert_eq!(release_for("sm_86"), None);
}

#[test]
fn a_broken_ptxas_is_passed_over_unless_it_was_named() {
    let mut machine = Machine::new();
    let broken = machine.script("broken/bin/ptxas", "echo something else");
    let working = machine.ptxas("bin/ptxas", "13.5.37", ASSEMBLE);
    machine.set("CUDA_HOME", "broken");
    machine.set("PATH", "bin");
    assert_eq!(first(&machine), working);
    for (path, complaint) in
        [(broken, "is not ptxas"), (machine.path("absent"), "there is no ptxas at")]
    {
        let error = machine.toolchain().ptxas_path(path).find_ptxas(|_| true).unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
}

#[test]
fn a_ptxas_is_questioned_once_and_identified_by_content() {
    let machine = Machine::new();
    let like_a_real_one = format!("{ASSEMBLE}; exit # {}\n", "x".repeat(1 << 20));
    let identity = |path| {
        machine.toolchain().ptxas_path(path).find_ptxas(|_| true).unwrap().unwrap().identity()
    };
    let original = identity(machine.ptxas("a/ptxas", "13.5.37", &like_a_real_one));
    assert!(!machine.calls().is_empty());
    assert_eq!(identity(machine.path("a/ptxas")), original);
    assert_eq!(machine.calls(), [""; 0]);

    assert_eq!(identity(machine.ptxas("copy/ptxas", "13.5.37", &like_a_real_one)), original);
    assert_ne!(
        identity(machine.ptxas("a/ptxas", "13.5.37", &like_a_real_one.replace("xx", "yy"))),
        original
    );
}

#[test]
fn a_wrapper_changes_with_what_it_starts() {
    let machine = Machine::new();
    let start = format!("exec '{}' \"$@\"", machine.path("inner").display());
    let manager = machine.script("manager", &format!("{start}\n{}", "#".repeat(2 << 20)));
    std::os::unix::fs::symlink(manager, machine.path("link")).unwrap();
    for wrapper in [machine.script("script", &start), machine.path("link")] {
        let identity_with = |release| {
            machine.ptxas("inner", release, ASSEMBLE);
            let found = machine.toolchain().ptxas_path(&wrapper).find_ptxas(|_| true);
            found.unwrap().unwrap().identity()
        };
        assert_ne!(identity_with("13.0.88"), identity_with("13.5.37"), "{wrapper:?}");
    }
}

#[test]
fn nvcc_from_a_wheel_needs_cicc_and_libdevice_needs_both_files() {
    let mut machine = Machine::new();
    machine.set("PYTHONPATH", "site");
    let nvcc = machine.script("site/nvidia/cu13/bin/nvcc", "");
    let bitcode = machine.script("site/nvidia/cu13/nvvm/libdevice/libdevice.10.bc", "");
    assert_ne!(machine.toolchain().find(Tool::Nvcc).ok(), Some(nvcc.clone()));
    assert_ne!(
        machine.toolchain().libdevice().ok().map(|found| found.bitcode),
        Some(bitcode.clone())
    );

    machine.script("site/nvidia/cu13/nvvm/bin/cicc", "");
    let libnvvm = machine.script("site/nvidia/cu13/lib/libnvvm.so.4", "");
    assert_eq!(machine.toolchain().find(Tool::Nvcc).unwrap(), nvcc);
    let found = machine.toolchain().libdevice().unwrap();
    assert_eq!((found.libnvvm, found.bitcode), (libnvvm, bitcode));
}

#[test]
fn native_targets_come_from_nvidia_smi() {
    let mut machine = Machine::new();
    fs::create_dir(machine.path("bin")).unwrap();
    machine.set("PATH", "bin");
    assert!(matches!(machine.toolchain().native_targets(), Err(ToolError::Setting(_))));
    machine.script("bin/nvidia-smi", "printf '12.0\\n8.6\\n12.0\\n'");
    let targets = machine.toolchain().native_targets().unwrap();
    assert_eq!(targets, ["sm_86".parse().unwrap(), "sm_120".parse().unwrap()]);
}
