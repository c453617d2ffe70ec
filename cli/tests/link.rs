//! `ptx link` as a command: its outputs and exit statuses.

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

const MODULE: &str = ".version 8.0 .target sm_80 .address_size 64 .entry k() { ret; }";

/// A folder with a good and a bad input, and an earlier output.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let bad =
        MODULE.replace(".entry k() {", ".extern .func missing(); .entry bad() { call missing;");
    for (name, text) in [("-é k.PTX", MODULE), ("bad.ptx", &bad), ("out.ptx", "earlier")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn link(folder: &TempDir, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_ptx"))
        .current_dir(folder)
        .arg("link")
        .args(arguments)
        .output()
        .unwrap()
}

#[test]
fn a_failure_names_its_cause_and_changes_no_file() {
    let folder = folder();
    for (arguments, status, cause) in [
        (&["bad.ptx", "-o", "out.ptx"][..], 1, "undefined function `missing`"),
        (&["absent.ptx", "-o", "out.ptx"], 2, "absent.ptx"),
        (&["-lnone", "-o", "out.ptx"], 2, "cannot find library"),
        (&["@absent", "-o", "out.ptx"], 2, "`@FILE`"),
        (&["./-é k.PTX", "-o", "./-é k.PTX"], 2, "would replace"),
        (&["./-é k.PTX", "-o", "out.ptx", "--map", "./out.ptx"], 2, "would replace"),
        (&["-L.", "-l:out.ptx", "-o", "out.ptx"], 2, "would replace an input"),
        (&["./-é k.PTX", "-o", "absent/k.ptx", "--map", "out.ptx"], 2, "cannot write"),
        (&["./-é k.PTX", "-o", "k.cubin", "--map", "out.ptx"], 2, "use `ptx build`"),
    ] {
        let output = link(&folder, arguments);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && said.contains(cause),
            "{arguments:?}: {said}"
        );
        assert_eq!(fs::read_to_string(folder.path().join("out.ptx")).unwrap(), "earlier");
        assert_eq!(fs::read_to_string(folder.path().join("-é k.PTX")).unwrap(), MODULE);
    }
}

#[test]
fn the_map_is_json_when_that_is_asked_for() {
    let folder = folder();
    let output =
        link(&folder, &["--format", "json", "--map", "-", "-o", "out.ptx", "--", "-é k.PTX"]);
    let entry: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&entry["name"], &entry["kept"]), (&"k".into(), &true.into()));
    assert!(fs::read_to_string(folder.path().join("out.ptx")).unwrap().contains(".entry k()"));
}
