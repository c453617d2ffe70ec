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
*" -E "*) cp k.cu "$output"; cat preprocessor-says; echo >> preprocessed ;;
*)
    echo "$words" >> runs
    . ./meanwhile
    cat preprocessor-says compiler-says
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
    let names = "meanwhile for-ptxas profile nvvm/cicc nvvm/libdevice.10.bc bin/nvcc \
                 preprocessor-says compiler-says preprocessed";
    for name in names.split(' ') {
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
fn only_a_file_that_the_cache_may_have_is_preprocessed_first() {
    let root = tempfile::tempdir().unwrap();
    let build = project(root.path());
    write(
        root.path(),
        "compiler-says",
        "k.cu(1): warning #177-D: unused\n  int a;\n\nRemark: so\n",
    );
    let counts = || {
        let compiled = runs(&build, root.path()).len();
        (compiled, fs::read(root.path().join("preprocessed")).unwrap().len())
    };
    assert_eq!([counts(), counts()], [(1, 0), (1, 1)]);
}

#[test]
fn a_warning_of_the_preprocessor_goes_with_its_cause() {
    let root = tempfile::tempdir().unwrap();
    let build = project(root.path());
    let outcome = || {
        let warns =
            build.build().unwrap().warnings().iter().any(|it| it.message.contains("obsolete"));
        (warns, runs(&build, root.path()).len())
    };
    write(root.path(), "preprocessor-says", "k.cu:1:2: warning: #warning obsolete [-Wcpp]\n");
    assert_eq!(outcome(), (true, 1));
    write(root.path(), "preprocessor-says", "");
    assert_eq!(outcome(), (false, 2));
}

#[test]
fn a_file_that_an_option_names_is_watched_and_keyed() {
    let root = tempfile::tempdir().unwrap();
    let (build, file) = (project(root.path()), root.path().join("named"));
    let name = file.to_str().unwrap();
    let mut expected = 0;
    for build in [
        build.clone().nvcc_option("-optf").nvcc_option(name),
        build.clone().nvcc_option(format!("--apply-controls={name}")),
        build.clone().nvcc_option(format!("@{name}")),
    ] {
        for contents in ["-O2", "-O3"] {
            write(root.path(), "named", contents);
            expected += 1;
            assert!(build.build().unwrap().dependencies().contains(&file));
            assert_eq!(runs(build, root.path()).len(), expected);
        }
    }
}

#[test]
fn options_in_a_file_count_as_given() {
    let root = tempfile::tempdir().unwrap();
    let (mut build, file) = (project(root.path()), root.path().join("options"));
    write(root.path(), "options", "-rdc=false");
    build.env("NVCC_APPEND_FLAGS", format!("-O3 --options-file={}", file.display()));
    assert!(build.build().unwrap().dependencies().contains(&file));
    assert!(!runs(&build, root.path())[0].contains("-rdc=true"));
}

#[test]
fn the_driver_gets_the_words_of_an_options_file_for_ptxas_and_no_file_name() {
    let root = tempfile::tempdir().unwrap();
    let (mut build, file) = (project(root.path()), root.path().join("options"));
    write(root.path(), "options", "\u{feff}-O2\r\n--apply-controls \"some controls\"\r\n");
    let built = build.ptxas_option("-optf").ptxas_option(file.to_str().unwrap()).build().unwrap();
    let fatbin = ptx_link::fatbin_writer::Container::parse(built.fatbin()).unwrap();
    assert_eq!(fatbin.entries()[0].ptxas_options(), "-O2");
    assert!([file, "some controls".into()].iter().all(|it| built.dependencies().contains(it)));
}
