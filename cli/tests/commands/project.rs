//! A folder of files, and `ptx` run in it.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const PTX: &str = env!("CARGO_BIN_EXE_ptx");

pub(crate) const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";
pub(crate) const CLEAN: &str = ".visible .entry k()\n{\n    ret;\n}\n";
pub(crate) const BROKEN: &str = ".visible .entry k()\n{\n    bra nowhere;\n}\n";

pub(crate) struct Project(TempDir);

pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    /// A folder with these files. Those that end in `.ptx` get a header.
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        for (name, text) in files {
            let header = if name.to_lowercase().ends_with(".ptx") { HEADER } else { "" };
            project.write(name, format!("{header}{text}"));
        }
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `ptx` with these arguments, which are separated by spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        self.prepared(Command::new(PTX), arguments)
    }

    /// Runs `ptx` after some lines of `sh`, which set limits.
    #[cfg(target_os = "linux")]
    pub(crate) fn ptx_after(&self, script: &str, arguments: &str) -> Ran {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{script} && exec \"$0\" \"$@\""), PTX]);
        run(self.prepared(shell, arguments), "")
    }

    fn prepared(&self, mut command: Command, arguments: &str) -> Command {
        command
            .current_dir(&self.0)
            .args(arguments.split(' '))
            .env("PTX_NO_CACHE", "1")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("NO_COLOR");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn ptx(&self, arguments: &str) -> Ran {
        run(self.command(arguments), "")
    }

    /// Runs `ptx`, which must end with `status`, and returns all that it printed.
    #[track_caller]
    pub(crate) fn printed(&self, arguments: &str, status: i32) -> String {
        let ran = self.ptx(arguments);
        let printed = ran.stdout + &ran.stderr;
        assert_eq!(ran.status, status, "{arguments}: {printed}");
        printed
    }

    /// The status, and the file, severity and code of each finding.
    pub(crate) fn lint(&self, arguments: &str) -> (i32, Vec<String>) {
        let ran = self.ptx(&format!("lint --format json {arguments}"));
        let finding = |line: &str| {
            let record: Value = serde_json::from_str(line).unwrap();
            ["file", "severity", "code"].map(|key| record[key].as_str().unwrap()).join(" ")
        };
        (ran.status, ran.stdout.lines().map(finding).collect())
    }
}

pub(crate) fn run(mut command: Command, input: impl AsRef<[u8]>) -> Ran {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        status: output.status.code().unwrap(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}
