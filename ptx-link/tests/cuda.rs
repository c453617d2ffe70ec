//! When CUDA source is compiled again, against a shell script that stands in for nvcc.
#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use ptx_link::{Build, Cache};

/// Notes that it ran, and claims that the source includes `sub/config.h` from the second include folder.
const NVCC: &str = r#"#!/bin/sh
root=${0%/bin/nvcc}
while [ $# -gt 0 ]; do
    case $1 in
    -o) echo >> "$root/runs"; echo '.version 8.0 .target sm_80 .entry k() { ret; }' > "$2" ;;
    -MF) printf 'k.ptx : %s \\\n    %s\n' "$root/src/k.cu" "$root/second/sub/config.h" > "$2" ;;
    esac
    shift
done
"#;

fn write(root: &Path, name: &str, text: &str) {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn project(root: &Path) -> Build {
    for name in ["src/k.cu", "second/sub/config.h", "nvvm/bin/cicc", "bin/nvcc"] {
        write(root, name, "");
    }
    write(root, "draft", NVCC);
    // Written from here, the script could still be open in a child that another test is starting.
    assert!(
        Command::new("install")
            .current_dir(root)
            .args(["draft", "bin/nvcc"])
            .status()
            .unwrap()
            .success()
    );
    let mut build = Build::new();
    build.input(root.join("src/k.cu")).include(root.join("first")).include(root.join("second"));
    build.env("NVCC", root.join("bin/nvcc")).env("CUDAHOSTCXX", "unused");
    build.arch("compute_80").cache(Some(Cache::new(root.join("cache"))));
    build
}

#[test]
fn whatever_could_change_the_ptx_compiles_it_again() {
    let root = tempfile::tempdir().unwrap();
    let build = project(root.path());
    let runs = || {
        build.build().unwrap();
        fs::read(root.path().join("runs")).unwrap().len()
    };
    let mut expected = runs();
    for (file, matters) in [
        ("src/unrelated.h", false),
        ("first/sub/unrelated.h", false),
        ("second/sub/config.h", true),
        ("first/sub/config.h", true),
        ("src/sub/config.h", true),
        ("nvvm/bin/cicc", true),
    ] {
        write(root.path(), file, "changed");
        expected += usize::from(matters);
        assert_eq!((runs(), runs()), (expected, expected), "{file}");
    }
}

#[test]
fn options_in_a_file_are_refused() {
    let root = tempfile::tempdir().unwrap();
    let build = project(root.path());
    for build in [
        build.clone().nvcc_option("-optf").nvcc_option("options"),
        build.clone().nvcc_option("--options-file=options"),
        build.clone().env("NVCC_APPEND_FLAGS", "-O3 -optf options"),
    ] {
        assert!(build.build().unwrap_err().to_string().contains("give the options themselves"));
    }
}
