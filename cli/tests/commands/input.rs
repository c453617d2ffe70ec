//! Files as people have them, given to every command that reads PTX.

use crate::project::{BROKEN, CLEAN, HEADER, Project, run};

/// Each takes its input last, and needs no tool.
const COMMANDS: [&str; 7] = [
    "lint",
    "lint --fix",
    "fmt --check",
    "link -o out.ptx",
    "build --arch compute_80 -q -o out.fatbin",
    "pack -o packed.fatbin",
    "inspect",
];

fn utf_16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

/// The ways in which editors, shells and compilers save a text.
fn as_saved(text: &str) -> [Vec<u8>; 6] {
    let crlf = text.replace('\n', "\r\n");
    [
        format!("\u{feff}{text}").into(),
        utf_16(&crlf, u16::to_le_bytes),
        utf_16(text, u16::to_be_bytes),
        format!("{text}\0").into(),
        format!("{crlf}\0\r\n").into(),
        crlf.into(),
    ]
}

/// Gives each command `name`, and returns what `link`, `build` and `pack` made.
fn outputs(project: &Project, name: &str) -> [Vec<u8>; 3] {
    for arguments in COMMANDS {
        let mut command = project.command(arguments);
        command.args(["--", name]);
        let ran = run(command, "");
        assert_eq!((ran.status, ran.stderr.as_str()), (0, ""), "{arguments} {name:?}");
        assert!(arguments != "inspect" || ran.stdout.contains("\n  k()\n"), "{}", ran.stdout);
    }
    ["out.ptx", "out.fatbin", "packed.fatbin"].map(|output| project.read(output))
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let project = Project::with(&[("k.ptx", CLEAN)]);
    let clean = outputs(&project, "k.ptx");
    for saved in as_saved(&format!("{HEADER}{CLEAN}")) {
        project.write("k.ptx", &saved);
        assert_eq!(outputs(&project, "k.ptx"), clean);
        assert_eq!(project.read("k.ptx"), saved);
        let printed = run(project.command("fmt -"), saved).stdout;
        assert_eq!(printed.replace('\r', ""), format!("{HEADER}{CLEAN}"));
    }
}

#[test]
fn nor_do_they_in_settings_and_response_files() {
    let project = Project::with(&[("a k.ptx", CLEAN)]);
    let arguments = as_saved("# a comment\n'a k.ptx'\n--format short\n");
    for (settings, arguments) in as_saved("[lint]\narch = ['sm_75']\n").iter().zip(arguments) {
        project.write("ptx.toml", settings);
        project.write("arguments", arguments);
        let said = project.ptx("lint @arguments").stderr;
        assert!(said.starts_with("a k.ptx:2:") && said.contains("wrong-architecture"), "{said}");
    }
}

#[test]
fn names_change_nothing() {
    let project = Project::with(&[("k.ptx", CLEAN)]);
    let clean = outputs(&project, "k.ptx");
    for name in ["-é k.PTX", "@k.ptx", "sm_90=k.ptx", "$(k)"] {
        project.write(name, project.read("k.ptx"));
        assert_eq!(outputs(&project, name), clean);
    }
}

#[test]
fn a_foreign_file_is_called_what_it_is() {
    let project = Project::with(&[]);
    let files: [(&[u8], _); 6] = [
        (b".\0v\0e\0r\0", "this file is binary data"),
        (b"", "this file is empty"),
        (b"__global__ void k() {}\n", "this file is CUDA C++ source"),
        (b"; ModuleID = 'k'\n", "this file is LLVM IR"),
        (b"BC\xC0\xDE", "this file is LLVM bitcode"),
        (b"\xEDCN\x7F\0\0\0\0", "this file is NVIDIA's LTO IR"),
    ];
    for (contents, what) in files {
        project.write("k.ptx", contents);
        for command in COMMANDS {
            let ran = project.ptx(&format!("{command} --format short k.ptx"));
            assert!(ran.status == 1 && ran.stderr.contains(what), "{command}: {}", ran.stderr);
        }
    }
}

#[test]
fn invalid_ptx_is_listed_and_extracted_but_loads_nowhere() {
    let project = Project::with(&[("name.ptx", BROKEN), ("syntax.ptx", ".entry k() {\nret }")]);
    for (name, line) in [("name", 6), ("syntax", 5)] {
        assert_eq!(project.ptx(&format!("pack --no-check {name}.ptx -o {name}.fatbin")).status, 0);
        let ran = project.ptx(&format!("inspect {name}.fatbin --extract ."));
        assert!(ran.stderr.contains(&format!("entry 1, line {line}: ")), "{}", ran.stderr);
        assert!(ran.status == 1 && ran.stdout.contains("k()") && !ran.stdout.contains("JIT"));
        assert!(project.path(&format!("{name}.1.sm_80.ptx")).exists());
    }
    project.write("newer.ptx", ".version 12.0\n.target sm_80\n.entry k() { new <syntax> }");
    assert_eq!(project.ptx("inspect newer.ptx").status, 0);
}

#[test]
#[cfg(target_os = "linux")]
fn input_past_a_limit_is_refused_in_little_time_and_memory() {
    for text in ["{".repeat(1_000_000), ".reg .b32 r<4000000000>;".into()] {
        let project = Project::with(&[("k.ptx", &format!(".entry k() {{ {text} }}"))]);
        for command in COMMANDS {
            let limits = "ulimit -v 400000 && ulimit -t 60";
            let ran = project.ptx_after(limits, &format!("{command} --format short k.ptx"));
            let said = ran.stderr;
            assert!(ran.status == 1 && said.contains("limit-exceeded"), "{command}: {said}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn errors_stop_at_their_limit() {
    let errors = "? ;\n".repeat(1_000_000);
    let project = Project::with(&[("k.ptx", &format!(".entry k() {{ {errors} }}"))]);
    let ran = project.ptx_after("ulimit -v 400000 && ulimit -t 60", "lint --format short k.ptx");
    assert!(ran.status == 1 && ran.stderr.contains("limit-exceeded"));
}

#[test]
fn a_huge_text_is_refused_unread() {
    let project = Project::with(&[("k.ptx", CLEAN)]);
    let file = std::fs::File::options().write(true).open(project.path("k.ptx")).unwrap();
    file.set_len(8 << 30).unwrap();
    for command in COMMANDS {
        let said = project.printed(&format!("{command} --format short k.ptx"), 1);
        assert!(said.starts_with("k.ptx: error[file-too-large]"), "{command}: {said}");
    }
}

#[test]
fn a_missing_file_is_the_same_error_everywhere() {
    let project = Project::with(&[]);
    for command in COMMANDS {
        let said = project.printed(&format!("{command} --format short k.ptx"), 2);
        assert!(said.starts_with("k.ptx: error[file-access]: cannot read"), "{command}: {said}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_pipe_in_a_folder_is_passed_over() {
    let project = Project::with(&[("in/k.ptx", CLEAN)]);
    assert_eq!(
        project.ptx_after("mkfifo in/pipe.ptx", "build in --arch compute_80 -o k.fatbin").status,
        0
    );
}
