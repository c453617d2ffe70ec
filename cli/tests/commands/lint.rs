//! `ptx lint` and its settings.

use crate::project::{BROKEN, CLEAN, HEADER, Project, run};

const SUSPECT: &str = ".visible .entry k()\n.reqntid 2048\n{\n    ret;\n}\n";
const RULE: &str = "impossible-launch-bounds";

#[test]
fn folders_come_in_a_stable_order_and_a_missing_file_stops_nothing() {
    let names = ["b/é.ptx", "a.PTX", "b/-.ptx", ".hidden/x.ptx", "notes.txt", "target/x.ptx"];
    let project = Project::with(&names.map(|name| (name, BROKEN)));
    project.write("target/CACHEDIR.TAG", "");
    let found =
        ["./a.PTX", "./b/-.ptx", "./b/é.ptx"].map(|name| format!("{name} error undeclared-name"));
    assert_eq!(project.lint(". -j 1"), (1, found.to_vec()));
    assert_eq!(project.lint(". a.PTX -j 8"), (1, found.to_vec()));
    let (status, found) = project.lint("gone.ptx a.PTX");
    assert_eq!(
        (status, found.join(", ").as_str()),
        (2, "gone.ptx error file-access, a.PTX error undeclared-name")
    );
    assert_eq!(Project::with(&[]).lint("."), (0, vec![". warning nothing-to-check".to_owned()]));
}

#[test]
#[cfg(unix)]
fn a_broken_link_in_a_folder_is_reported_and_a_loop_is_not_followed() {
    let project = Project::with(&[("k.ptx", CLEAN)]);
    for (to, link) in [("gone", "broken.ptx"), ("gone", "notes.txt"), (".", "loop.ptx")] {
        std::os::unix::fs::symlink(to, project.path(link)).unwrap();
    }
    assert_eq!(project.lint("."), (2, vec!["./broken.ptx error file-access".to_owned()]));
}

#[test]
fn each_format_tells_the_same() {
    let project = Project::with(&[(
        "k.ptx",
        &CLEAN.replace("ret;", ".reg .b32 %r<2>;\n    mov.u32 %r2, 0;"),
    )]);
    let outputs = ["human", "short", "json", "sarif"].map(|format| {
        let ran = project.ptx(&format!("lint k.ptx --format {format}"));
        assert_eq!(ran.status, 1);
        ran.stdout.replace(env!("CARGO_PKG_VERSION"), "VERSION") + &ran.stderr
    });
    insta::assert_snapshot!(outputs.join("\n"));
    assert_eq!(project.ptx("fmt k.ptx --format sarif").status, 2);
}

#[test]
fn flags_count_in_order_and_over_the_settings() {
    let project = Project::with(&[("k.ptx", SUSPECT)]);
    let level = |flags: &str| project.lint(&format!("k.ptx {flags}")).1.concat();
    let (warning, error) = (format!("k.ptx warning {RULE}"), format!("k.ptx error {RULE}"));
    assert_eq!(level("-j 1"), warning);
    assert_eq!(level("-D warnings"), error);
    assert_eq!(level("-A warnings"), "");
    assert_eq!(level(&format!("-D {RULE} -A correctness")), "");
    assert_eq!(level(&format!("-A correctness -D {RULE}")), error);

    project.write(
        "ptx.toml",
        format!("version = 1\n[lint]\nallow = ['{RULE}']\ndeny = ['correctness']"),
    );
    assert_eq!(level("-j 1"), "");
    assert_eq!(level(&format!("-W {RULE}")), warning);
    assert_eq!(level("--no-config"), warning);
    assert!(
        project
            .ptx("lint k.ptx -A divergent-barier")
            .stderr
            .contains("did you mean `divergent-barrier`")
    );
}

#[test]
fn the_nearest_settings_apply() {
    let project = Project::with(&[
        ("ptx.toml", "exclude = ['generated', '**/*.old.ptx']"),
        ("generated/k.ptx", BROKEN),
        ("a/k.old.ptx", BROKEN),
        ("turing/ptx.toml", "lint.arch = ['sm_75']"),
        ("turing/k.ptx", CLEAN),
    ]);
    assert_eq!(project.lint(".").1, ["./turing/k.ptx error wrong-architecture"]);
    assert_eq!(project.lint(". --arch sm_90"), (0, vec![]));
    assert_eq!(project.lint("generated/k.ptx").0, 1);
    assert_eq!(project.lint("generated/k.ptx --force-exclude"), (0, vec![]));
}

#[test]
fn an_exclusion_may_be_spelt_as_for_other_tools() {
    for spelling in ["old", "old/", "./old", "/old"] {
        let settings = format!("exclude = ['{spelling}']");
        let project = Project::with(&[("ptx.toml", &settings), ("old/k.ptx", BROKEN)]);
        assert_eq!(project.lint("."), (0, vec![]), "{spelling}");
    }
}

#[test]
fn a_wildcard_stands_for_a_character_and_gitignore_has_no_say() {
    let project = Project::with(&[
        ("ptx.toml", "exclude = ['?.ptx', '[à-ü]x.ptx', 'a{1}.ptx']"),
        (".gitignore", "*.ptx"),
        (".ignore", "*.ptx"),
    ]);
    for name in ["é.ptx", "öx.ptx", "a{1}.ptx", "a1.ptx"] {
        project.write(name, format!("{HEADER}{BROKEN}"));
    }
    assert_eq!(project.lint(".").1, ["./a1.ptx error undeclared-name"]);
}

#[test]
fn an_excluded_folder_is_not_entered_unless_it_is_named() {
    let project = Project::with(&[
        ("ptx.toml", "exclude = ['vendor']"),
        ("vendor/plain/k.ptx", BROKEN),
        ("vendor/own/ptx.toml", ""),
        ("vendor/own/k.ptx", BROKEN),
        ("vendor/wrong/ptx.toml", "="),
        ("vendor/wrong/k.ptx", BROKEN),
    ]);
    for skipped in [".", "vendor/own/k.ptx --force-exclude", "vendor/plain --force-exclude"] {
        assert_eq!(project.lint(skipped), (0, vec![]), "{skipped}");
    }
    assert_eq!(project.lint("vendor/plain").1, ["vendor/plain/k.ptx error undeclared-name"]);
    assert_eq!(project.lint(". vendor/own/k.ptx").1, ["vendor/own/k.ptx error undeclared-name"]);
}

#[test]
fn an_exclusion_that_could_not_do_what_it_says_is_refused() {
    for spelling in ["!new", "{old,older}", r"old\k.ptx", "../old", ".", ""] {
        let settings = format!("exclude = ['{spelling}']");
        let project = Project::with(&[("ptx.toml", &settings), ("old/k.ptx", CLEAN)]);
        assert!(project.printed("fmt .", 2).contains("invalid-config"), "{spelling}");
    }
}

#[test]
fn bad_settings_are_reported_once_and_stop_only_their_own_files() {
    let project = Project::with(&["a/k.ptx", "a/b/k.ptx", "c/k.ptx"].map(|name| (name, BROKEN)));
    project.write("a/ptx.toml", "=");
    let (status, found) = project.lint(".");
    assert!(status == 2 && found[0].ends_with("ptx.toml error invalid-config"), "{found:?}");
    assert_eq!(found[1..], ["./c/k.ptx error undeclared-name"]);
}

#[test]
fn bad_settings_are_pointed_at() {
    let reports = [
        "version = 2\nnew = 1",
        "[lint]\ndeni = []",
        "lint.deny = ['nonsense']",
        "lint.arch = ['sm_1']",
        "= 1",
    ]
    .map(|settings| {
        let ran = Project::with(&[("k.ptx", CLEAN), ("my.toml", settings)])
            .ptx("lint k.ptx --config my.toml --format short");
        assert_eq!(ran.status, 2);
        ran.stderr
    });
    insta::assert_snapshot!(reports.concat());
}

#[test]
fn fix_repairs_valid_files_only() {
    let project = Project::with(&[
        ("good.ptx", &format!("// “quoted”\n{CLEAN}")),
        ("bad.ptx", &format!("// é\n{BROKEN}")),
    ]);
    let bad = project.read("bad.ptx");
    assert_eq!(project.lint(". --fix"), (1, vec!["./bad.ptx error undeclared-name".to_owned()]));
    assert!(project.read("good.ptx").is_ascii() && project.read("bad.ptx") == bad);

    let piped = run(project.command("lint --fix -"), format!("{HEADER}// é\n{CLEAN}"));
    assert!(piped.status == 0 && piped.stdout.is_ascii() && piped.stdout.ends_with(CLEAN));

    let latin1 = [HEADER.as_bytes(), b"// caf\xE9\n", BROKEN.as_bytes()].concat();
    let piped = run(project.command("lint --fix -"), latin1);
    assert!(piped.stdout.ends_with(BROKEN) && piped.stderr.contains("undeclared-name"));
}

#[test]
fn findings_show_the_line_they_were_compiled_from() {
    let body = ".file 1 \"k.cu\"\n.file 2 \"secret\"\n.entry k()\n{\n.loc 1 2 5\nbra a;\n\
        .loc 2 1 1, function_name s, inlined_at 1 2 5\nbra b;\n}\n.section .debug_str { s: .b8 0 }\n";
    let project = Project::with(&[
        ("src/k.ptx", body),
        ("src/k.cu", "void k() {\n    jump();\n}\n"),
        ("src/secret", "key"),
    ]);
    insta::assert_snapshot!(project.ptx("lint src").stderr);
}

#[test]
fn ptx_is_found_inside_a_fatbin() {
    let project = Project::with(&[("80.ptx", SUSPECT)]);
    project.write("90.ptx", format!(".version 8.0\n.target sm_90\n{CLEAN}"));
    assert_eq!(project.ptx("pack 90.ptx 80.ptx -o k.fatbin").status, 0);
    assert_eq!(
        project.lint("k.fatbin --arch sm_86"),
        (0, vec![format!("k.fatbin[2.sm_80.ptx] warning {RULE}")])
    );
    assert_eq!(project.lint("k.fatbin --arch sm_75").0, 1);
    project.write("cut.fatbin", &project.read("k.fatbin")[..100]);
    assert_eq!(project.lint("cut.fatbin").0, 1);
}

#[test]
fn colour_is_asked_for_and_input_cannot_add_any() {
    let project = Project::with(&[("k.ptx", "\x1b[31m \u{9b}")]);
    let has_escapes = |arguments: &str, variables: &[(&str, &str)]| {
        let mut command = project.command(arguments);
        command.envs(variables.iter().copied());
        let ran = run(command, "");
        (ran.stdout + &ran.stderr).contains(['\x1b', '\u{9b}'])
    };
    for format in ["human", "short", "json", "sarif"] {
        assert!(!has_escapes(&format!("lint k.ptx --format {format}"), &[]));
    }
    assert!(has_escapes("lint k.ptx --color always", &[]));
    assert!(has_escapes("lint k.ptx", &[("CLICOLOR_FORCE", "1")]));
    assert!(!has_escapes("lint k.ptx", &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn an_annotation_is_one_line_whatever_its_file_is_called() {
    let body = CLEAN.replace("ret;", ".reg .b32 %r<2>;\n    mov.u32 %r2, 0;");
    let project = Project::with(&[("a,b%.ptx", &body), ("s.ptx", SUSPECT)]);
    let ran = project.ptx("lint . --format github");
    assert_eq!(ran.status, 1);
    insta::assert_snapshot!(ran.stdout);
    let mut command = project.command("lint --format github --stdin-filename");
    command.arg("k\n::error::.ptx");
    assert_eq!(run(command, project.read("s.ptx")).stdout.lines().count(), 1);
}

#[test]
fn sarif_names_only_files_as_artifacts() {
    let project = Project::with(&[("k.ptx", BROKEN)]);
    let log = |ran: crate::project::Ran| {
        serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()["runs"][0].take()
    };
    let piped = log(run(project.command("lint - --format sarif"), project.read("k.ptx")));
    assert!(piped["tool"]["driver"]["rules"][0]["fullDescription"]["text"].is_string());
    assert!(piped["results"][0]["locations"][0]["physicalLocation"].is_null());

    let mut writer = fatbin_writer::FatbinWriter::new(fatbin_writer::Compression::Lz4);
    writer.add(fatbin_writer::Image::ptx_unchecked(project.read("k.ptx")).unwrap()).unwrap();
    project.write("k.fatbin", writer.finish().unwrap());
    let location =
        log(project.ptx("lint k.fatbin --format sarif"))["results"][0]["locations"][0].take();
    assert_eq!(
        location["physicalLocation"],
        serde_json::json!({ "artifactLocation": { "uri": "k.fatbin" } })
    );
}
