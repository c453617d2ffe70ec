//! What every command prints, and what happens when that is lost.

use serde_json::Value;

use crate::project::{BROKEN, CLEAN, Project, run};

const BUILD: &str = "build k.ptx --arch compute_80";

#[test]
fn every_json_object_has_a_type() {
    let project = Project::with(&[("k.ptx", CLEAN), ("bad.ptx", BROKEN)]);
    let objects = |arguments: &str| -> Vec<Value> {
        let printed = project.ptx(&format!("{arguments} --format json")).stdout;
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    assert_eq!(objects("lint bad.ptx")[0]["type"], "diagnostic");

    let built = &objects(&format!("{BUILD} -o k.fatbin"))[0];
    let [entry, gpu] = &objects("inspect k.fatbin --gpu sm_90")[..] else { panic!() };
    assert_eq!([built, entry, gpu].map(|it| &it["type"]), ["build", "entry", "gpu"]);
    assert_eq!([&built["entries"][0], entry, gpu].map(|it| &it["arch"]), ["sm_80"; 3]);
    assert_eq!([built, entry].map(|it| &it["kernels"][0]["name"]), ["k"; 2]);
}

#[test]
fn json_is_never_mixed_with_the_contents_of_a_file() {
    let project = Project::with(&[("k.ptx", CLEAN)]);
    let build = format!("{BUILD} -o -");
    for command in ["fmt -", "lint --fix -", "link k.ptx -o -", "pack k.ptx -o -", &build] {
        let ran = project.ptx(&format!("{command} --format json"));
        let error: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!((ran.status, &error["code"]), (2, &"usage".into()), "{command}");
    }
}

#[test]
fn options_for_a_file_are_refused_without_one() {
    let project = Project::with(&[("k.ptx", CLEAN)]);
    for option in ["--depfile k.d", "--symbol k", "--host aarch64", "--inline-report"] {
        let ran = project.ptx(&format!("{BUILD} -o - {option}"));
        assert_eq!((ran.status, ran.stdout.as_str()), (2, ""), "{option}");
    }
}

#[test]
fn a_dash_is_never_taken_for_the_name_of_a_file() {
    let project = Project::with(&[("k.ptx", CLEAN)]);
    for option in ["--depfile -", "--only sm_80=-"] {
        let said = project.printed(&format!("{BUILD} -o k.fatbin {option}"), 2);
        assert!(said.contains("cannot take `-`") && !project.path("-").exists(), "{said}");
    }
}

#[test]
fn an_unknown_option_with_one_dash_is_named_whole() {
    for (command, option) in
        [("lint", "-arch=sm_90"), ("build -Xptxas -dlcm=cg", "-dlto"), ("link", "-x")]
    {
        let said = Project::with(&[]).printed(&format!("{command} k.ptx {option}"), 2);
        assert!(said.contains(&format!("unexpected argument '{option}'")), "{said}");
    }
}

#[test]
#[cfg(unix)]
fn names_cannot_steer_the_terminal_or_start_a_line() {
    const NAME: &str = "\x1b]0;x\x07\nforged";
    let project = Project::with(&[("k.ptx", CLEAN), (&format!("{NAME}.ptx"), CLEAN)]);
    for arguments in [
        format!("lint --arch sm_75 {NAME}.ptx"),
        format!("lint --{NAME}"),
        format!("lint k.ptx -A {NAME}"),
        format!("lint @{NAME}"),
        format!("explain {NAME}"),
        format!("inspect {NAME}.ptx --extract {NAME}.d"),
        format!("{BUILD} -o {NAME}.fatbin"),
    ] {
        let mut command = project.command(&arguments);
        command.env("CLICOLOR_FORCE", "1");
        let ran = run(command, "");
        let shown = ran.stdout + &ran.stderr;
        let is_tame = !shown.contains("\x1b]") && !shown.contains("\nforged");
        assert!(is_tame && shown.contains("forged"), "{arguments:?}: {shown:?}");
    }
}

#[cfg(target_os = "linux")]
mod lost {
    use std::fs::File;
    use std::process::Stdio;

    use super::*;
    use crate::project::Ran;

    fn full() -> Stdio {
        File::create("/dev/full").unwrap().into()
    }

    fn printing_into(stdout: Stdio, project: &Project, arguments: &str) -> Ran {
        let mut command = project.command(arguments);
        command.stdout(stdout);
        run(command, "")
    }

    #[test]
    fn a_closed_pipe_is_no_fault_and_a_full_disk_is_named() {
        let build = format!("{BUILD} -o -");
        for (command, status) in [
            ("lint bad.ptx --format json", 1),
            ("link k.ptx -o -", 0),
            ("link k.ptx -o out.ptx --map -", 0),
            ("pack k.ptx -o -", 0),
            (&build, 0),
            ("inspect k.ptx", 0),
            ("explain add", 0),
            ("lint --help", 0),
            ("--version", 0),
        ] {
            let project = Project::with(&[("k.ptx", CLEAN), ("bad.ptx", BROKEN)]);
            let full = printing_into(full(), &project, command);
            assert!(full.status == 2 && full.stderr.contains("cannot write to standard output"));
            assert!(!project.path("out.ptx").exists());

            let closed = printing_into(std::io::pipe().unwrap().1.into(), &project, command);
            assert_eq!((closed.status, closed.stderr.as_str()), (status, ""), "{command}");
        }
    }

    #[test]
    fn standard_output_under_another_name_keeps_what_it_had() {
        for command in ["link k.ptx", "pack k.ptx", BUILD] {
            let project = Project::with(&[("k.ptx", CLEAN), ("log", "earlier\n")]);
            let output = if command.starts_with("link") { "out.ptx" } else { "out.fatbin" };
            project.printed(&format!("{command} -o {output}"), 0);
            let expected = [project.read("log"), project.read(output)].concat();

            let log = File::options().append(true).open(project.path("log")).unwrap();
            std::fs::remove_file(project.path(output)).unwrap();
            std::os::unix::fs::symlink("/dev/fd/1", project.path(output)).unwrap();
            let ran = printing_into(log.into(), &project, &format!("{command} -o {output}"));
            assert_eq!((ran.status, project.read("log")), (0, expected), "{command}");
        }
    }

    #[test]
    fn a_build_that_has_replaced_its_output_has_succeeded() {
        let project = Project::with(&[("k.ptx", CLEAN)]);
        let ran = printing_into(full(), &project, &format!("{BUILD} -o k.fatbin"));
        assert!(ran.status == 0 && ran.stderr.starts_with("warning: cannot write"));
        assert!(project.path("k.fatbin").exists());

        let mut warns = project.command(&format!("{BUILD} -o k.fatbin --no-inline nothing"));
        warns.stderr(full());
        assert_eq!(run(warns, "").status, 0);
    }

    #[test]
    fn a_write_that_fails_leaves_the_files_as_they_were() {
        let project = Project::with(&[("k.ptx", ".entry k(){ret;} // é"), ("out.fatbin", "old")]);
        let contents = || {
            let files = project.path(".").read_dir().unwrap();
            let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
            std::collections::BTreeSet::from_iter(names.map(|name| (project.read(&name), name)))
        };
        let (before, build) = (contents(), format!("{BUILD} -o out.fatbin"));
        for command in [
            "fmt k.ptx",
            "lint --fix k.ptx",
            "link k.ptx -o out.ptx",
            "pack k.ptx -o out.fatbin",
            "inspect k.ptx --extract .",
            &build,
        ] {
            let ran = project.ptx_after("trap '' XFSZ && ulimit -f 0", command);
            assert!(ran.status == 2 && ran.stderr.contains("cannot write"), "{}", ran.stderr);
            assert_eq!(contents(), before, "{command}");
        }
    }
}
