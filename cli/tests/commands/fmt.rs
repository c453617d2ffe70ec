//! `ptx fmt`

use std::fs;

use crate::project::{CLEAN, HEADER, Project, run};

const MESSY: &str = ".visible .entry k(){ret ;}";

#[test]
fn fmt_rewrites_only_what_it_can_read() {
    let project = Project::with(&[("messy.ptx", MESSY), ("syntax.ptx", ".entry k(){ret}")]);
    project.write("latin1.ptx", [HEADER.as_bytes(), b"  // caf\xE9 \xBC\xC6\xCB\xA0\n"].concat());
    let before = ["messy.ptx", "syntax.ptx"].map(|name| project.read(name));
    assert!(
        project.ptx("fmt --check messy.ptx").status == 1 && project.read("messy.ptx") == before[0]
    );

    assert_eq!(project.ptx("fmt .").status, 1);
    assert_eq!(project.read("messy.ptx"), format!("{HEADER}{CLEAN}").as_bytes());
    assert_eq!(project.read("syntax.ptx"), before[1]);
    assert_eq!(
        project.read("latin1.ptx"),
        [HEADER.as_bytes(), b"// caf\xE9 \xBC\xC6\xCB\xA0\n"].concat()
    );
    assert_eq!(project.ptx("fmt --check messy.ptx").status, 0);
    assert_eq!(run(project.command("fmt -"), &before[0]).stdout, format!("{HEADER}{CLEAN}"));
}

#[test]
fn a_read_only_file_is_left_alone() {
    let project = Project::with(&[("k.ptx", &format!("// é\n{MESSY}"))]);
    let (before, path) = (project.read("k.ptx"), project.path("k.ptx"));
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(path, permissions).unwrap();
    for command in ["fmt k.ptx", "lint --fix k.ptx"] {
        let ran = project.ptx(command);
        assert!(ran.status == 2 && ran.stderr.contains("read-only"), "{}", ran.stderr);
        assert_eq!(project.read("k.ptx"), before);
    }
    assert!(project.ptx("lint --fix k.ptx").stderr.contains("non-ascii-comment"));
}

/// Root can do both, and anyone else neither: give a file away, and write to one that only its group may.
#[test]
#[cfg(unix)]
fn a_file_keeps_its_owner_and_is_rewritten_only_by_those_who_may_write_to_it() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let project = Project::with(&[("k.ptx", MESSY)]);
    let path = project.path("k.ptx");
    let _ = chown(&path, Some(1), Some(1));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o464)).unwrap();
    let owner = || path.metadata().map(|it| (it.uid(), it.gid())).unwrap();
    let (before, may_write) = (owner(), fs::File::options().write(true).open(&path).is_ok());
    project.printed("fmt k.ptx", if may_write { 0 } else { 2 });
    assert_eq!(owner(), before);
}

#[test]
#[cfg(target_os = "linux")]
fn a_link_is_followed_and_a_pipe_is_not_written_to() {
    let project = Project::with(&[("k.ptx", MESSY)]);
    let piped = run(project.command("fmt /dev/stdin"), project.read("k.ptx"));
    assert!(piped.status == 2 && piped.stderr.contains("pipe"), "{}", piped.stderr);

    std::os::unix::fs::symlink("k.ptx", project.path("link.ptx")).unwrap();
    assert_eq!(project.ptx("fmt link.ptx").status, 0);
    assert!(project.path("link.ptx").is_symlink());
    assert_eq!(project.read("k.ptx"), format!("{HEADER}{CLEAN}").as_bytes());
}

#[test]
fn settings_are_chosen_as_for_lint() {
    let project =
        Project::with(&[("k.ptx", MESSY), ("ptx.toml", "exclude = ['*']"), ("other.toml", "")]);
    let status = |flags| project.ptx(&format!("fmt . {flags}")).status;
    let flags = ["--check", "--check --no-config", "--check --config other.toml"];
    assert_eq!(flags.map(status), [0, 1, 1]);
    assert!(Project::with(&[]).ptx("fmt .").stderr.contains("nothing-to-check"));
}

#[test]
fn diff_prints_a_patch_and_writes_nothing() {
    let text = format!(
        ".entry a()\n{{\n  ret;\n}}\n{}\n\n{MESSY}",
        CLEAN.replace(" k", " b").replace("ret;", "exit;\n    ".repeat(6).trim_end())
    );
    let project = Project::with(&[("k.ptx", &text), ("clean.ptx", CLEAN)]);
    let (before, ran) = (project.read("k.ptx"), project.ptx("fmt --diff k.ptx clean.ptx"));
    assert!(ran.status == 1 && project.read("k.ptx") == before);
    insta::assert_snapshot!(ran.stdout);
    assert_eq!(project.printed("fmt --diff clean.ptx", 0), "");
}

#[test]
fn standard_input_takes_the_name_and_settings_of_a_file() {
    let project = Project::with(&[("sub/ptx.toml", "exclude = ['vendor']\nlint.arch = ['sm_75']")]);
    let text = format!("{HEADER}{MESSY}");
    let piped = |arguments: &str| run(project.command(arguments), &text);
    let linted = piped("lint --stdin-filename sub/new/k.ptx --format short");
    assert!(
        linted.stderr.starts_with("sub/new/k.ptx:2:9: error[wrong-architecture]"),
        "{}",
        linted.stderr
    );
    assert_eq!(piped("fmt - --stdin-filename sub/vendor/k.ptx").stdout, format!("{HEADER}{CLEAN}"));
    for command in ["fmt", "lint --fix"] {
        assert_eq!(
            piped(&format!("{command} - --stdin-filename sub/vendor/k.ptx --force-exclude")).stdout,
            text
        );
    }
    assert_eq!(project.ptx("fmt sub --stdin-filename k.ptx").status, 2);
}
