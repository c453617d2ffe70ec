//! `ptx link` as a command: its outputs and exit statuses, and the options that `build` has too.

use serde_json::Value;

use crate::project::{CLEAN, Project};

#[test]
fn an_unknown_architecture_gets_a_warning() {
    let ran = Project::with(&[("k.ptx", CLEAN)]).ptx("link k.ptx --arch sm_900 -o out.ptx");
    assert!(
        ran.status == 0 && ran.stderr.contains("sm_900 is not a known target"),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_failure_names_its_cause_and_changes_no_file() {
    let bad = ".extern .func missing(); .entry bad() { call missing; }";
    let project = Project::with(&[
        ("k.ptx", CLEAN),
        ("bad.ptx", bad),
        ("out.ptx", "// earlier"),
        ("map", "earlier"),
    ]);
    let contents = || ["k.ptx", "out.ptx", "map"].map(|name| project.read(name));
    let before = contents();
    for (arguments, status, cause) in [
        ("bad.ptx -o out.ptx", 1, "undefined function `missing`"),
        ("absent.ptx -o out.ptx", 2, "absent.ptx"),
        ("-lnone -o out.ptx", 2, "cannot find library"),
        ("@absent -o out.ptx", 2, "`@FILE`"),
        ("k.ptx -o ./k.ptx", 2, "would replace"),
        ("k.ptx -o map --map ./map", 2, "would replace"),
        ("-L. -l:out.ptx -o out.ptx", 2, "would replace an input"),
        ("k.ptx -o absent/k.ptx --map map", 2, "cannot write"),
        ("k.ptx -o k.cubin --map map", 2, "use `ptx build`"),
        ("k.ptx -o - --map -", 2, "both the map and the module"),
        ("k.ptx -o - --map map --inline-report", 2, "both the report"),
    ] {
        let said = project.printed(&format!("link {arguments}"), status);
        assert!(said.contains(cause), "{arguments}: {said}");
        assert_eq!(contents(), before);
    }
}

#[test]
fn an_option_that_lacks_its_file_does_not_overwrite_the_first_input() {
    let project = Project::with(&[("a.ptx", ".entry a() { ret; }"), ("b.ptx", CLEAN)]);
    let before = project.read("a.ptx");
    for command in ["link -o out.ptx --map", "build --arch compute_80 -o out.fatbin --depfile"] {
        assert!(project.printed(&format!("{command} a.ptx b.ptx"), 2).contains("like an input"));
        assert_eq!(project.read("a.ptx"), before);
    }
}

#[test]
fn the_map_is_json_when_that_is_asked_for() {
    let project = Project::with(&[("k.ptx", CLEAN)]);
    let map = project.printed("link k.ptx --format json --map - -o out.ptx", 0);
    let entry: Value = serde_json::from_str(&map).unwrap();
    assert_eq!((&entry["name"], &entry["kept"]), (&"k".into(), &true.into()));
    assert!(String::from_utf8(project.read("out.ptx")).unwrap().contains(".entry k()"));
}

#[test]
fn link_and_build_report_the_same_inlining() {
    let each = |line: fn(&str) -> String| ["f", "g", "h"].map(line).concat();
    let library = each(|name| format!(".visible .func {name}() {{ ret; }}"));
    let prototypes = each(|name| format!(".extern .func {name}();"));
    let kernel = format!("{prototypes} .entry k() {{ {} }}", each(|name| format!("call {name};")));
    let project = Project::with(&[("library.ptx", &library), ("k.ptx", &kernel)]);
    for command in ["link -o out.ptx", "build -q --arch compute_80,compute_90 -o out.fatbin"] {
        let command = format!("{command} k.ptx library.ptx --no-inline f,h");
        assert_eq!(project.printed(&command, 0), "");
        assert!(project.printed(&format!("{command} --inline-report"), 0).contains("k -> g"));

        let report = project.printed(&format!("{command} --inline-report --format json"), 0);
        let outcome = |line| serde_json::from_str::<Value>(line).unwrap()["outcome"].take();
        assert_eq!(
            Vec::from_iter(report.lines().map(outcome)),
            ["excluded", "inlined", "excluded"]
        );
    }
}

#[test]
fn an_output_replaces_nothing_that_the_user_wrote() {
    let project = Project::with(&[("k.ptx", CLEAN), ("k.cu", "source"), ("words", "k.ptx")]);
    let before = ["k.ptx", "k.cu", "words"].map(|it| project.read(it));
    for arguments in [
        "link k.ptx -o k.cu",
        "pack k.ptx -o k.cu",
        "link @words -o words",
        "link @words -o o.ptx --map words",
    ] {
        assert_eq!(project.ptx(arguments).status, 2, "{arguments}");
    }
    #[cfg(target_os = "linux")]
    assert_eq!(project.ptx_after("exec <k.ptx", "link - -o k.ptx").status, 2);
    assert_eq!(["k.ptx", "k.cu", "words"].map(|it| project.read(it)), before);
}
