//! `ptx` in the place of NVIDIA's tools, which scripts play here.

use std::os::unix::fs::symlink;
use std::process::Command;

use fatbin_writer::Container;

use crate::project::{CLEAN, Project, Ran};

const PTX: &str = env!("CARGO_BIN_EXE_ptx");

/// Says how it was started, and ends with a status of its own.
const ECHO: &str = r#"printf '%s|' "${0##*/}" "$@"; exit 7"#;

fn script(project: &Project, name: &str, body: &str) {
    project.write("draft", format!("#!/bin/sh\n{body}\n"));
    // A file that this process wrote may still be open in a child that another test is starting.
    let mut install = Command::new("install");
    assert!(
        install
            .arg("-D")
            .args(["draft", name].map(|it| project.path(it)))
            .status()
            .unwrap()
            .success()
    );
}

/// A toolkit on `PATH`, behind a link and a script that both lead to `ptx`.
fn machine() -> Project {
    let project = Project::with(&[("k.ptx", CLEAN), ("links/.keep", "")]);
    for tool in ["nvcc", "nvlink", "fatbinary"] {
        script(&project, &format!("toolkit/{tool}"), ECHO);
        script(&project, &format!("scripts/{tool}"), &format!("exec '{PTX}' {tool} \"$@\""));
        symlink(PTX, project.path(&format!("links/{tool}"))).unwrap();
    }
    project
}

fn shell(project: &Project, line: &str) -> Ran {
    let folders = ["links", "scripts", "toolkit"].map(|folder| project.path(folder));
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).current_dir(project.path("")).env_clear().env("PTX", PTX);
    shell.env("PATH", std::env::join_paths(folders).unwrap()).env("TMPDIR", project.path(""));
    shell.env("PTX_NVCC", env!("CARGO_BIN_EXE_ptx-nvcc"));
    let output = shell.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        status: output.status.code().unwrap(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

#[test]
fn what_only_nvidia_can_do_reaches_its_tool_unchanged() {
    let project = machine();
    for (line, passed, note) in [
        ("nvlink -dlto 'a b.o' @x", "nvlink|-dlto|a b.o|@x|", ""),
        ("$PTX nvlink --arch=compute_90 a.o", "nvlink|--arch=compute_90|a.o|", ""),
        ("PTX_OPT=off scripts/nvlink -optf absent", "nvlink|-optf|absent|", ""),
        ("nvlink -r a.o", "nvlink|-r|a.o|", "`--relocatable-link`"),
        ("nvlink --from-the-future=1", "nvlink|--from-the-future=1|", "`--from-the-future=1`"),
        ("fatbinary --concat", "fatbinary|--concat|", ""),
        (
            "fatbinary --image3=kind=nvvm,sm=90,file=x",
            "fatbinary|--image3=kind=nvvm,sm=90,file=x|",
            "",
        ),
        ("NVCC='ptx nvcc' nvcc --version", "nvcc|--version|", ""),
        ("$PTX_NVCC -c @a.cu", "nvcc|-c|@a.cu|", ""),
        ("$PTX toolkit/nvcc -c a.cu", "nvcc|-c|a.cu|", ""),
    ] {
        let ran = shell(&project, line);
        assert_eq!((ran.status, &*ran.stdout), (7, passed), "{line}: {}", ran.stderr);
        assert!(ran.stderr.contains(note) && ran.stderr.is_empty() == note.is_empty(), "{line}");
    }
}

#[test]
fn a_wrong_command_line_is_named_and_ends_with_1() {
    let project = machine();
    project.write("loop", "-optf loop");
    project.write("open", "\"a.o");
    for (line, cause) in [
        ("nvlink k.ptx -o x", "`--arch`"),
        ("nvlink -arch=sm_90 k.ptx", "`-o`"),
        ("nvlink -arch=sm_90 -o x", "no inputs"),
        ("nvlink k.ptx -arch", "needs a value"),
        ("nvlink -optf loop", "leads back to itself"),
        ("nvlink -optf open", "never closed"),
        ("PTX_OPT=fast nvlink", "expected off, on or aggressive"),
        ("fatbinary --create=x --compress-mode=best", "`--compress-mode`"),
        ("fatbinary --create=k.ptx --image3=kind=ptx,sm=80,file=k.ptx", "k.ptx"),
    ] {
        let ran = shell(&project, line);
        assert!(ran.status == 1 && ran.stderr.contains(cause), "{line}: {}", ran.stderr);
    }
}

#[test]
fn options_files_are_read_as_nvidia_reads_them() {
    let project = machine();
    project.write("outer", "\u{feff}--create \"it's a.fatbin\"\r\n-optf=inner\r\n");
    project.write("inner", r#"--ident=a\ \"b\" "--image=profile=compute_80,file=k.ptx""#);
    assert_eq!(shell(&project, "fatbinary --options-file outer").status, 0);
    let fatbin = project.read("it's a.fatbin");
    assert_eq!(Container::parse(&fatbin).unwrap().entries()[0].identifier(), "a \"b\"");
}

#[test]
fn nvcc_gets_its_profile_and_our_links_which_are_then_removed() {
    let project = machine();
    let nvcc = r##"case $1 in
        --version) ;;
        --dryrun) printf '#$ %s\n' 'INCLUDES="-I/a b" ' 'PATH=/usr/bin:/bin' 'nvlink "a.o"' >&2 ;;
        *) link=$(command -v nvlink); echo "$*|$INCLUDES|$(readlink "$link")|$link"; exit 3 ;;
    esac"##;
    script(&project, "toolkit/nvcc", nvcc);
    let ran = shell(&project, "nvcc -Xptxas -v a.o");
    let (seen, link) = ran.stdout.trim().rsplit_once('|').unwrap();
    let ptx = std::fs::canonicalize(PTX).unwrap();
    let expected = format!("--dont-use-profile -Xptxas -v a.o|\"-I/a b\" |{}", ptx.display());
    assert_eq!((ran.status, seen, &*ran.stderr), (3, &*expected, ""));
    assert!(!std::path::Path::new(link).parent().unwrap().exists());
    assert!(shell(&project, "nvcc -v a.o").stderr.starts_with("#$ INCLUDES=\"-I/a b\" \n"));
}
