//! A folder with its own home, cache and environment, in which commands run.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use fatbin_writer::Container;
use serde_json::Value;
use tempfile::TempDir;
use testsuite::{CommandExt, Release};

pub(super) const HEADER: &str = ".version 8.0\n.target sm_75\n.address_size 64\n";

/// A kernel that stores `value`.
pub(super) fn kernel(name: &str, value: u32) -> String {
    format!(
        ".visible .entry {name}(.param .u64 out)\n{{\n  .reg .u64 %out;\n  \
         ld.param.u64 %out, [out];\n  st.u32 [%out], {value};\n  ret;\n}}\n"
    )
}

pub(super) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the testsuite lies in the repository")
}

pub(super) fn on_path(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// Whether a ptxas is found even with an empty environment, so that its absence cannot be tested.
pub(super) fn has_system_cuda() -> bool {
    let listing = || Project::bare()?.ptx("toolchain list --format json")?.run();
    listing().is_ok_and(|listing| listing.contains(r#""tool":"ptxas""#))
}

pub(super) struct Project {
    root: TempDir,
    variables: Vec<(String, OsString)>,
}

/// How a command that was expected to fail ended.
pub(super) struct Failed {
    pub(super) status: i32,
    pub(super) diagnostics: Vec<Value>,
}

impl Project {
    /// A project on a machine without CUDA.
    pub(super) fn bare() -> Result<Self> {
        let mut project = Self { root: tempfile::tempdir()?, variables: Vec::new() };
        for (variable, folder) in [("HOME", "home"), ("TMPDIR", "tmp")] {
            fs::create_dir(project.path(folder))?;
            project.set(variable, project.path(folder));
        }
        project.set("PATH", "/usr/bin:/bin");
        Ok(project)
    }

    /// A project with the reference toolkit in `CUDA_HOME`, and `k.ptx` with one kernel.
    pub(super) fn new() -> Result<Self> {
        let mut project = Self::bare()?;
        project.set("CUDA_HOME", Release::REFERENCE.root()?);
        project.write("k.ptx", HEADER.to_owned() + &kernel("k", 1))?;
        Ok(project)
    }

    pub(super) fn set(&mut self, variable: &str, value: impl Into<OsString>) {
        self.variables.push((variable.to_owned(), value.into()));
    }

    pub(super) fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub(super) fn read(&self, relative: &str) -> Result<Vec<u8>> {
        fs::read(self.path(relative)).with_context(|| format!("cannot read {relative}"))
    }

    /// Writes a file that is newer than all that was built before, as a person's edit would be.
    pub(super) fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        await_next_file_time()?;
        let path = self.path(relative);
        fs::create_dir_all(path.parent().context("no folder")?)?;
        Ok(fs::write(path, contents)?)
    }

    pub(super) fn edit(&self, relative: &str, from: &str, to: &str) -> Result<()> {
        let text = String::from_utf8(self.read(relative)?)?;
        ensure!(text.contains(from), "{relative} has no {from}");
        self.write(relative, text.replace(from, to))
    }

    /// Copies a folder of the repository, without what was built in it.
    pub(super) fn copy(&self, folder: &str, relative: &str) -> Result<()> {
        for entry in fs::read_dir(repository().join(folder))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let (from, to) = (format!("{folder}/{name}"), format!("{relative}/{name}"));
            match fs::read(repository().join(&from)) {
                _ if ["target", "build", "Cargo.lock"].contains(&name.as_str()) => {}
                Ok(contents) => self.write(&to, contents)?,
                Err(_) => self.copy(&from, &to)?,
            }
        }
        Ok(())
    }

    /// A ptxas that runs `before_assembling` each time it is given a module, then the real one.
    pub(super) fn wrap_ptxas(&self, relative: &str, before_assembling: &str) -> Result<()> {
        let real = Release::REFERENCE.tool("ptxas")?;
        let real = real.path().display();
        self.write(
            "draft",
            format!(
                "#!/bin/sh\ncase $1 in -arch=*) {before_assembling};; esac\nexec '{real}' \"$@\"\n"
            ),
        )?;
        // Were it written from here, a child that another test starts could hold it open, and it would not run.
        self.command("install").args(["-D", "draft", relative]).run().map(drop)
    }

    pub(super) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).env_clear().envs(self.variables.iter().cloned());
        command
    }

    /// `ptx` with these arguments, which are separated by spaces.
    pub(super) fn ptx(&self, arguments: &str) -> Result<Command> {
        let mut command = self.command(testsuite::ptx()?.path());
        command.args(arguments.split_whitespace());
        Ok(command)
    }

    /// Runs `ptx build` and returns its JSON objects, the summary last.
    pub(super) fn build_verbosely(&self, arguments: &str) -> Result<Vec<Value>> {
        objects(&self.ptx(&format!("build --format json {arguments}"))?.run()?)
    }

    /// Runs `ptx build` and returns its summary.
    pub(super) fn build(&self, arguments: &str) -> Result<Value> {
        self.build_verbosely(arguments)?.pop().context("no summary")
    }

    pub(super) fn fail(&self, arguments: &str) -> Result<Failed> {
        let output = self.ptx(&format!("build --format json {arguments}"))?.output()?;
        let status = output.status.code().filter(|&code| code != 0);
        let status =
            status.with_context(|| format!("`{arguments}` ended with {}", output.status))?;
        Ok(Failed { status, diagnostics: objects(str::from_utf8(&output.stdout)?)? })
    }

    /// The entries of a fatbin, as in `sm_80 sm_90 compute_90`.
    pub(super) fn entries(&self, relative: impl AsRef<Path>) -> Result<String> {
        let bytes = fs::read(self.root.path().join(relative))?;
        let name = |entry: &fatbin_writer::Entry<'_>| {
            entry
                .target()
                .to_string()
                .replace("sm", if entry.kind().is_ptx() { "compute" } else { "sm" })
        };
        Ok(Container::parse(&bytes)?.entries().iter().map(name).collect::<Vec<_>>().join(" "))
    }
}

impl Failed {
    /// The exit status and the first error, as in `1 a.ptx:7 ptxas`.
    pub(super) fn summary(&self) -> String {
        let error =
            self.diagnostics.iter().find(|it| it["severity"] == "error").unwrap_or(&Value::Null);
        let text = |key: &str| error[key].as_str().unwrap_or_default();
        let place = error["line"].as_u64().map(|line| format!("{}:{line} ", text("file")));
        format!("{} {}{}", self.status, place.unwrap_or_default(), text("code"))
    }

    pub(super) fn mentions(&self, words: &str) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.to_string().contains(words))
    }
}

/// File times advance in steps of milliseconds, and Make, Ninja and Cargo miss a change that falls
/// into the same step as their last output.
fn await_next_file_time() -> Result<()> {
    let mut probe = tempfile::tempfile()?;
    let before = probe.metadata()?.modified()?;
    loop {
        probe.write_all(b".")?;
        if probe.metadata()?.modified()? > before {
            return Ok(());
        }
        thread::sleep(Duration::from_millis(1));
    }
}

fn objects(lines: &str) -> Result<Vec<Value>> {
    lines.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}
