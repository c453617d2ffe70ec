//! When CUDA source is compiled again, against a shell script that stands in for nvcc.
#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use ptx_link::{Build, Cache};

/// Preprocesses by copying. Before it compiles, it notes its arguments and runs `meanwhile`.
const NVCC: &str = r#"#!/bin/sh
cd "${0%/bin/nvcc}"
words=$*
while [ $# -gt 0 ]; do
    case $1 in
    -o) output=$2 ;;
    --keep-dir) kept=$2 ;;
    esac
    shift
done
case " $words " in
*" --help "*) ;;
*" -fatbin -dryrun "*) echo '#$' "fatbinary -64 --cmdline=\"--compile-only $(cat for-ptxas) \"" ;;
*" -dryrun "*)
    printf '#$ %s\n' "CICC_PATH=$PWD/nvvm" "NVVMIR_LIBRARY_DIR=$PWD/nvvm" "NOISE=$$"
    echo '#$' cicc "$(cat profile) $words" ;;
*" -E "*) cp k.cu "$output" ;;
*)
    echo "$words" >> runs
    . ./meanwhile
    cp k.cu "$kept/k.cpp1.ii"
    echo ".version 8.0 .target sm_80 .entry $(cat k.cu)() { ret; }" > "$output" ;;
esac
"#;

fn write(root: &Path, name: &str, text: &str) {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn project(root: &Path) -> Build {
    for name in
        ["meanwhile", "for-ptxas", "profile", "nvvm/cicc", "nvvm/libdevice.10.bc", "bin/nvcc"]
    {
        write(root, name, "");
    }
    write(root, "k.cu", "first");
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
    build.input(root.join("k.cu"));
    build.env("NVCC", root.join("bin/nvcc")).env("CUDAHOSTCXX", "unused");
    build.arch("compute_80").cache(Some(Cache::new(root.join("cache"))));
    build
}

/// Builds, and returns the arguments of every compilation so far.
fn runs(build: &Build, root: &Path) -> Vec<String> {
    build.build().unwrap();
    fs::read_to_string(root.join("runs")).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn whatever_could_change_the_ptx_compiles_it_again() {
    let root = tempfile::tempdir().unwrap();
    let build = project(root.path());
    let runs = || runs(&build, root.path()).len();
    let mut expected = runs();
    for (file, matters) in [
        ("unrelated.h", false),
        ("k.cu", true),
        ("profile", true),
        ("nvvm/cicc", true),
        ("nvvm/libdevice.10.bc", true),
    ] {
        write(root.path(), file, "changed");
        expected += usize::from(matters);
        assert_eq!((runs(), runs()), (expected, expected), "{file}");
    }
}

#[test]
fn a_source_swapped_during_a_build_leaves_nothing_stale() {
    let root = tempfile::tempdir().unwrap();
    let build = project(root.path());
    let kernel = || build.build().unwrap().kernels()[0].name.clone();
    write(root.path(), "older.cu", "second");
    write(root.path(), "meanwhile", "mv older.cu k.cu; : > meanwhile");
    assert_eq!(kernel(), "second");
    write(root.path(), "k.cu", "first");
    assert_eq!(kernel(), "first");
}

#[test]
fn the_host_compiler_follows_the_variables_of_the_build() {
    let root = tempfile::tempdir().unwrap();
    let mut build = project(root.path());
    build.env("CUDAHOSTCXX", "").env("NVCC_CCBIN", "").env("HOST_CXX", "").env("CXX", "chosen++");
    assert!(runs(&build, root.path())[0].contains("-ccbin chosen++"));
    build.env("NVCC_PREPEND_FLAGS", "-O3 -ccbin=other++");
    assert!(!runs(&build, root.path())[1].contains("-ccbin"));
}

#[test]
fn what_nvcc_means_for_ptxas_stays_with_the_code() {
    let root = tempfile::tempdir().unwrap();
    let build = project(root.path());
    write(root.path(), "for-ptxas", "--fmad false -maxrregcount=32 -v");
    // The second build finds them in the cache.
    for _ in 0..2 {
        let built = build.build().unwrap();
        let fatbin = ptx_link::fatbin_writer::Container::parse(built.fatbin()).unwrap();
        assert_eq!(fatbin.entries()[0].ptxas_options(), "--fmad=false --maxrregcount=32");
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
