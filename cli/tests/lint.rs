//! `ptx lint`, `ptx fmt` and `ptx explain`, as a user runs them.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";
const CLEAN: &str = ".visible .entry k()\n{\n    ret;\n}\n";
const BROKEN: &str = ".visible .entry k()\n{\n    bra nowhere;\n}\n";
const SUSPECT: &str = ".visible .entry k()\n.reqntid 2048\n{\n    ret;\n}\n";
const RULE: &str = "impossible-launch-bounds";

struct Project(TempDir);

struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Project {
    /// A folder with these files. Those that end in `.ptx` get a header.
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        for (name, text) in files {
            let header = if name.to_lowercase().ends_with(".ptx") { HEADER } else { "" };
            project.write(name, format!("{header}{text}"));
        }
        project
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ptx"));
        command
            .current_dir(&self.0)
            .args(arguments.split(' '))
            .env_remove("CLICOLOR_FORCE")
            .env_remove("NO_COLOR");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn ptx(&self, arguments: &str) -> Ran {
        run(self.command(arguments), "")
    }

    /// The status, and the file, severity and code of each finding.
    fn lint(&self, arguments: &str) -> (i32, Vec<String>) {
        let ran = self.ptx(&format!("lint --format json {arguments}"));
        let finding = |line: &str| {
            let record: Value = serde_json::from_str(line).unwrap();
            ["file", "severity", "code"].map(|key| record[key].as_str().unwrap()).join(" ")
        };
        (ran.status, ran.stdout.lines().map(finding).collect())
    }
}

fn run(mut command: Command, input: &str) -> Ran {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        status: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

#[test]
fn folders_come_in_a_stable_order_and_a_missing_file_stops_nothing() {
    let names = ["b/é.ptx", "a.PTX", "b/-.ptx", ".hidden/x.ptx", "notes.txt"];
    let project = Project::with(&names.map(|name| (name, BROKEN)));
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

    let piped = run(project.command("lint --fix -"), &format!("{HEADER}// é\n{CLEAN}"));
    assert!(piped.status == 0 && piped.stdout.is_ascii() && piped.stdout.ends_with(CLEAN));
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
#[cfg(target_os = "linux")]
fn lost_output_is_no_panic() {
    let project = Project::with(&[("k.ptx", BROKEN)]);
    let into = |stdout: Stdio| {
        let mut command = project.command("lint k.ptx --format json");
        command.stdout(stdout);
        run(command, "")
    };
    let closed = into(std::io::pipe().unwrap().1.into());
    assert_eq!((closed.status, closed.stderr.as_str()), (1, ""));
    let full = into(fs::File::create("/dev/full").unwrap().into());
    assert!(full.status == 2 && full.stderr.contains("cannot write to standard output"));
}

#[test]
#[cfg(target_os = "linux")]
fn input_past_a_limit_is_refused_in_little_time_and_memory() {
    for text in
        ["{".repeat(5_000_000), "? ;\n".repeat(1_000_000), ".reg .b32 r<4000000000>;".to_owned()]
    {
        let project = Project::with(&[("k.ptx", &format!(".entry k() {{ {text} }}"))]);
        let script = "ulimit -v 400000 && ulimit -t 60 && exec \"$0\" lint --format short k.ptx";
        let mut shell = Command::new("sh");
        let output = shell
            .current_dir(&project.0)
            .args(["-c", script, env!("CARGO_BIN_EXE_ptx")])
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("limit-exceeded"));
    }
}

#[test]
fn a_huge_text_is_refused_unread() {
    let project = Project::with(&[("k.ptx", CLEAN)]);
    let file = fs::File::options().write(true).open(project.0.path().join("k.ptx")).unwrap();
    file.set_len(8 << 30).unwrap();
    assert_eq!(project.lint("k.ptx"), (1, vec!["k.ptx error file-too-large".to_owned()]));
}

#[test]
fn fmt_rewrites_only_what_it_can_read() {
    let project = Project::with(&[
        ("messy.ptx", ".visible .entry k(){ret ;}"),
        ("syntax.ptx", ".entry k(){ret}"),
    ]);
    project.write("latin1.ptx", [HEADER.as_bytes(), b"  // caf\xE9\n"].concat());
    let before = ["messy.ptx", "syntax.ptx", "latin1.ptx"].map(|name| project.read(name));
    assert!(
        project.ptx("fmt --check messy.ptx").status == 1 && project.read("messy.ptx") == before[0]
    );

    assert_eq!(project.ptx("fmt .").status, 1);
    assert_eq!(project.read("messy.ptx"), format!("{HEADER}{CLEAN}").as_bytes());
    assert_eq!([project.read("syntax.ptx"), project.read("latin1.ptx")], before[1..]);
    assert_eq!(project.ptx("fmt --check messy.ptx").status, 0);
    assert_eq!(
        run(project.command("fmt -"), str::from_utf8(&before[0]).unwrap()).stdout,
        format!("{HEADER}{CLEAN}")
    );
}

#[test]
fn explain_knows_every_kind_of_name() {
    let project = Project::with(&[]);
    let kinds = [
        (RULE, "rule"),
        ("unused", "group"),
        ("shared-limit", "code"),
        ("ld.global.u32", "instruction"),
    ];
    for (name, kind) in
        kinds.into_iter().chain([("%tid", "instruction"), ("8.7", "version"), ("targets", "list")])
    {
        let answer: Value =
            serde_json::from_str(&project.ptx(&format!("explain {name} --format json")).stdout)
                .unwrap();
        assert_eq!(answer["kind"], kind);
    }
    insta::assert_snapshot!(
        project.ptx("explain sm_100f").stdout + &project.ptx("explain shared-limti").stderr
    );
    assert!(project.ptx("completions bash").stdout.contains("--no-config"));
}
