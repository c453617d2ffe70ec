//! `Build` for virtual targets, which takes none of NVIDIA's tools.

use std::fs;

use fatbin_writer::Container;
use ptx_link::{Build, Cancel, Error, Input, ParameterKind};
use ptx_parser::{Source, limits, parse};

fn module(version: &str, target: &str, items: &str) -> String {
    format!(".version {version}\n.target {target}\n.address_size 64\n{items}\n")
}

fn kernel(name: &str) -> String {
    module("8.0", "sm_75", &format!(".visible .entry {name}() {{ ret; }}"))
}

fn header_of(build: &mut Build) -> String {
    build.build().unwrap().ptx().unwrap().lines().take(2).collect::<Vec<_>>().join(" ")
}

fn complaint(build: &mut Build) -> String {
    build.build().unwrap_err().to_string()
}

#[test]
fn text_and_trees_are_linked_in_memory() {
    let library = module("8.0", "sm_75", ".visible .func stop() { trap; }");
    let library = parse(&Source::new("library", library)).into_result().unwrap();
    let parameters = ".param .u8 a, .param .f64 b, .param .align 4 .b8 c[12], .param .u16 d, .param .align 64 .b8 map[128]";
    let user = module(
        "8.0",
        "sm_75",
        &format!(".extern .func stop(); .entry k({parameters}) {{ call stop; }}"),
    );
    let cache = tempfile::tempdir().unwrap();
    let mut build = Build::new();
    build
        .text("user", user)
        .module("library", library)
        .arch("compute_80")
        .env("PTX_CACHE_DIR", cache.path());

    let built = build.build().unwrap();
    assert!(built.ptx().unwrap().contains("trap;"));
    assert_eq!(
        built.kernels()[0].offsets().collect::<Vec<_>>(),
        [Some(0), Some(8), Some(16), Some(28), None]
    );
    assert!(built.dependencies().is_empty() && built.warnings().is_empty());
    assert_eq!(fs::read_dir(&cache).unwrap().count(), 0);
}

#[test]
fn a_folder_gives_its_ptx_in_name_order() {
    let folder = tempfile::tempdir().unwrap();
    for (file, name) in [
        ("z.PTX", "z"),
        ("sub/m.ptx", "m"),
        ("a.ptx", "a"),
        (".hidden.ptx", "no"),
        ("target/t.ptx", "no"),
    ] {
        let path = folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, kernel(name)).unwrap();
    }
    fs::write(folder.path().join("target/CACHEDIR.TAG"), "").unwrap();
    fs::write(folder.path().join("a.cu"), "the source of a.ptx").unwrap();
    let built = Build::new().input(&folder).arch("compute_80").build().unwrap();
    assert_eq!(
        built.kernels().iter().map(|kernel| &kernel.name).collect::<Vec<_>>(),
        ["a", "m", "z"]
    );
    assert_eq!(built.dependencies().len(), 5);
    assert!(built.warnings()[0].to_string().contains("a.cu: warning[unused-input]"));
}

#[test]
fn globs_and_exclusions_choose_files() {
    let folder = tempfile::tempdir().unwrap();
    for file in ["a", "ab", "sub/c", "sub/deep/d", "tests/e"] {
        let path = folder.path().join(file).with_extension("ptx");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, kernel(file.rsplit('/').next().unwrap())).unwrap();
    }
    let chosen = |inputs: &[&str], excluded: &str| {
        let mut build = Build::new();
        build.inputs(inputs.iter().map(|it| folder.path().join(it))).exclude(excluded);
        let built = build.arch("compute_80").build().map_err(|error| error.to_string())?;
        Ok::<_, String>(Vec::from_iter(built.kernels().iter().map(|it| &*it.name)).join(" "))
    };
    assert_eq!(chosen(&["*.ptx"], "none").unwrap(), "a ab");
    assert_eq!(chosen(&["?.ptx", "*/*.ptx"], "none").unwrap(), "a c e");
    assert_eq!(chosen(&["**/*.ptx"], "a*.ptx").unwrap(), "c d e");
    assert_eq!(chosen(&[""], "sub/**").unwrap(), "a ab e");
    assert_eq!(chosen(&["sub/c.ptx", "sub", "**/d.ptx"], "c.ptx").unwrap(), "c d");
    assert!(chosen(&["*.cu"], "none").unwrap_err().contains("no file matches"));
}

#[test]
fn parameters_are_told_apart_by_type_use_and_mangled_name() {
    use ParameterKind::*;
    let items = "
        .entry plain(.param .u64 a, .param .u64 .ptr b, .param .u64 c, .param .u32 d, .param .f32 e, .param .b32 f) {
            .reg .b64 p; .reg .b64 q;
            ld.param.u64 p, [a]; cvta.to.global.u64 q, p; st.global.u8 [q], 0; ret;
        }
        .entry _Z1kIfEvPKT_mS0_6__half1SIiiE(
            .param .b64 a, .param .b64 b, .param .b32 c, .param .align 2 .b8 d[2], .param .b8 e[1]) { ret; }";
    let mut build = Build::new();
    build.text("k", module("8.0", "sm_80", items)).arch("compute_80").cudarc_loader(true);
    let built = build.build().unwrap();
    let kinds = |at: usize| Vec::from_iter(built.kernels()[at].parameters.iter().map(|it| it.kind));
    assert_eq!(kinds(0), [Pointer, Pointer, IntegerOrPointer, Integer, Float, Unknown]);
    assert_eq!(kinds(1), [Pointer, Integer, Float, Float, Unknown]);
}

#[test]
fn ptx_is_raised_to_its_target_unless_that_could_change_it() {
    let header = |text: String, arch| header_of(Build::new().text("k", text).arch(arch));
    assert_eq!(header(kernel("k"), "compute_120"), ".version 8.7 .target sm_120");
    assert_eq!(
        header(module("6.0", "sm_60", ".entry k() { ret; }"), "compute_90"),
        ".version 6.0 .target sm_60"
    );
    let dropped_since = ".entry k() { .reg .b32 r; shfl.up.b32 r, r, 1, 0; }";
    assert_eq!(
        header(module("6.3", "sm_75", dropped_since), "compute_90"),
        ".version 6.3 .target sm_75"
    );
}

#[test]
fn a_minimum_driver_holds_newer_gpus_to_their_own_first_driver() {
    let mut build = Build::new();
    build.text("k", kernel("k").replace("8.0", "9.5")).arch("compute_120").min_driver("535");
    assert!(complaint(&mut build).contains("older than sm_120"));

    let built = build.arch("compute_90").build().unwrap();
    let container = Container::parse(built.fatbin()).unwrap();
    let versions = container.entries().iter().map(|entry| entry.ptx_version().unwrap().to_string());
    assert_eq!(versions.collect::<Vec<_>>(), ["8.2", "8.7"]);
}

#[test]
fn an_unknown_instruction_of_a_later_version_passes_but_keeps_its_version() {
    let mut build = Build::new();
    build.text("k", module("9.9", "sm_90", ".entry k() { frobnicate; }")).arch("compute_90");
    assert!(build.build().unwrap().ptx().unwrap().contains("frobnicate"));
    assert!(complaint(build.min_driver("580")).contains("k:4:14: error[driver-too-old]"));
}

#[test]
fn without_ptxas_an_invalid_instruction_is_an_error() {
    for instruction in ["add.u32 x, x", "mvo.b32 x, 1", "mov.bb32 x, 1"] {
        let text = module("8.0", "sm_80", &format!(".entry k() {{ .reg .f32 x; {instruction}; }}"));
        let error = Build::new().text("k", text).arch("compute_80").build().unwrap_err();
        let is_one_error =
            matches!(&error, Error::Input(all) if all.len() == 1 && all[0].is_error());
        assert!(is_one_error, "{error}");
    }
}

#[test]
fn wrong_settings_are_named() {
    let valid = || Build::new().text("k", kernel("k")).clone();
    assert!(complaint(Build::new().arch("compute_80")).contains("no inputs"));
    assert!(complaint(valid().arch("sm_9O")).contains("sm_9O"));
    assert!(complaint(valid().min_driver("new")).contains("`new` is not a driver"));
    assert!(complaint(valid().input_for("hopper", "k.ptx")).contains("hopper"));
    assert!(complaint(valid().env("CUDA_COMPUTE_CAP", "fast")).contains("CUDA_COMPUTE_CAP"));
    assert!(complaint(valid().dependency("other")).contains("build script"));
    let outside_cargo = valid().env("OUT_DIR", "").try_compile("k").unwrap_err();
    assert!(outside_cargo.to_string().contains("OUT_DIR"));
    assert!(valid().try_compile("../k").unwrap_err().to_string().contains("not a file name"));
}

#[test]
fn a_cancelled_build_writes_nothing() {
    let (folder, cancel) = (tempfile::tempdir().unwrap(), Cancel::new());
    cancel.cancel();
    let mut build = Build::new();
    let result = build
        .text("k", kernel("k"))
        .arch("compute_80")
        .cancel_with(cancel)
        .build_to(folder.path().join("k.fatbin"));
    assert!(matches!(result, Err(Error::Cancelled)));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_link_and_a_build_say_the_same_of_a_file_that_they_cannot_take() {
    let folder = tempfile::tempdir().unwrap();
    let [absent, huge] = ["absent.ptx", "huge.ptx"].map(|name| folder.path().join(name));
    fs::File::create(&huge).unwrap().set_len(limits::SOURCE_BYTES as u64 + 1).unwrap();
    for (path, code, is_input) in [(absent, "file-access", false), (huge, "file-too-large", true)] {
        let error = Input::read(&path).unwrap_err();
        let diagnostic = &error.diagnostics()[0];
        assert_eq!((diagnostic.code.name(), diagnostic.file_name()), (code, path.to_str()));
        assert_eq!(matches!(error, Error::Input(_)), is_input);
        assert_eq!(Build::new().input(&path).arch("compute_80").build().unwrap_err(), error);
    }
}

#[test]
fn inlining_is_reported_once_for_all_targets() {
    let mut build = Build::new();
    build.text("library", module("8.0", "sm_75", ".visible .func stop() { trap; }"));
    build.text("user", module("8.0", "sm_75", ".extern .func stop(); .entry k() { call stop; }"));
    // Another input gives the second target a link of its own.
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hopper.ptx"), kernel("hopper")).unwrap();
    build.input_for("sm_90", &folder).arch("compute_80,compute_90");
    assert_eq!(build.build().unwrap().decisions(), []);
    let built = build.report_inlining(true).build().unwrap();
    let lines: Vec<_> = built.decisions().iter().map(ToString::to_string).collect();
    assert_eq!(lines, ["k -> stop (1x): inlined"]);
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["k.ptx", "k.fatbin"].map(|name| folder.path().join(name));
    fs::write(&input, kernel("k")).unwrap();
    for (depfile, victim) in [(&input, "an input"), (&output, "another output")] {
        let result =
            Build::new().input(&input).arch("compute_80").depfile(depfile).build_to(&output);
        assert!(result.unwrap_err().to_string().ends_with(victim));
        assert!(!output.exists() && fs::read_to_string(&input).unwrap() == kernel("k"));
    }
}

#[test]
fn the_public_types_can_cross_threads() {
    fn error<T: std::error::Error + Clone + PartialEq + Send + Sync + 'static>() {}
    fn value<T: std::fmt::Debug + Clone + Send + Sync>() {}
    error::<Error>();
    error::<ptx_link::ParseInlineError>();
    value::<(Build, ptx_link::Built, ptx_link::BuildEvent, ptx_link::Cache, Cancel)>();
    value::<(Input, ptx_link::Linker, ptx_link::Linked)>();
}

#[test]
#[cfg(unix)]
fn a_broken_link_in_a_folder_counts_only_if_it_names_a_source() {
    let (folder, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let link = |name| std::os::unix::fs::symlink("absent", folder.path().join(name)).unwrap();
    fs::write(folder.path().join("k.ptx"), kernel("k")).unwrap();
    let mut build = Build::new();
    build.input(folder.path()).arch("compute_80").env("PTX_CACHE_DIR", cache.path());

    link("compile_commands.json");
    assert_eq!(build.build().unwrap().kernels().len(), 1);
    link("generated.ptx");
    assert!(complaint(&mut build).contains("generated.ptx"));
}
