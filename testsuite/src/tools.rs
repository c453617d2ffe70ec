//! Finding and running NVIDIA's programs and our own.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::Missing;

/// A CUDA release whose tools the tests compare with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Release {
    /// ptxas only; the last that assembles for sm_50 to sm_72.
    V12_9,
    /// ptxas, nvlink, fatbinary and nvcc.
    V13_0,
    /// Those, cuobjdump and nvdisasm.
    V13_5,
}

impl Release {
    /// The release whose verdicts we follow.
    pub const REFERENCE: Release = Release::V13_5;
    /// Every release, oldest first.
    pub const ALL: [Release; 3] = [Release::V12_9, Release::V13_0, Release::V13_5];

    /// The version, such as `13.5`.
    pub fn name(self) -> &'static str {
        match self {
            Release::V12_9 => "12.9",
            Release::V13_0 => "13.0",
            Release::V13_5 => "13.5",
        }
    }

    /// The program `name` of this release: from `PTX_REFERENCE_TOOLS`, or else from the installed
    /// toolkit if that is this release.
    pub fn tool(self, name: &str) -> Result<Tool, Missing> {
        self.in_wheels(name).or_else(|| self.is_installed().then(|| installed(name))?).ok_or_else(
            || Missing::Tool(format!("no {name} {}: set PTX_REFERENCE_TOOLS", self.name())),
        )
    }

    /// The folder that holds this release's `bin`, `include`, `lib` and `nvvm`.
    pub fn root(self) -> Result<PathBuf, Missing> {
        Ok(self.tool("ptxas")?.toolkit_root().to_owned())
    }

    fn in_wheels(self, name: &str) -> Option<Tool> {
        let package = if self == Release::V12_9 { "cuda_nvcc" } else { "cu13" };
        find_in(&wheels()?.join(self.name()).join("nvidia").join(package).join("bin"), name)
    }

    fn is_installed(self) -> bool {
        let version = installed("ptxas").and_then(|it| it.command().arg("--version").run().ok());
        version.is_some_and(|text| text.contains(&format!("release {},", self.name())))
    }
}

/// A program that was found.
#[derive(Debug, Clone)]
pub struct Tool(PathBuf);

impl Tool {
    /// The program `name` where the release does not matter: the installed toolkit's (`CUDA_HOME`,
    /// `PATH`), which suits the machine's driver, or else the oldest CUDA 13 reference tool.
    pub fn any(name: &str) -> Result<Tool, Missing> {
        installed(name)
            .or_else(|| Release::V13_0.in_wheels(name))
            .or_else(|| Release::V13_5.in_wheels(name))
            .ok_or_else(|| Missing::Tool(format!("no {name}: set PTX_REFERENCE_TOOLS")))
    }

    /// The program's absolute path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The folder above the program's own.
    pub fn toolkit_root(&self) -> &Path {
        self.0.ancestors().nth(2).unwrap_or(&self.0)
    }

    /// A command that starts the program.
    pub fn command(&self) -> Command {
        Command::new(&self.0)
    }

    /// Runs this ptxas on `ptx` and returns the cubin. A refusal is an error with its messages.
    pub fn assemble(&self, ptx: impl AsRef<[u8]>, arch: &str, options: &[&str]) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir()?;
        std::fs::write(scratch.path().join("in.ptx"), ptx)?;
        self.command()
            .current_dir(&scratch)
            .args(["-arch", arch, "in.ptx", "-o", "out.cubin"])
            .args(options)
            .run()?;
        Ok(std::fs::read(scratch.path().join("out.cubin"))?)
    }

    /// Runs this ptxas with `-c` on each input, then the nvlink beside it, and returns the cubin.
    pub fn assemble_and_nvlink(&self, inputs: &[PathBuf], arch: &str) -> Result<Vec<u8>> {
        self.assemble_and_nvlink_with(inputs, arch, &[])
    }

    /// The same, with more options for ptxas.
    pub fn assemble_and_nvlink_with(
        &self,
        inputs: &[PathBuf],
        arch: &str,
        options: &[&str],
    ) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir()?;
        let linked = scratch.path().join("linked.cubin");
        let mut nvlink = self.sibling("nvlink")?.command();
        nvlink.args(["-arch", arch, "-o"]).arg(&linked);
        for (index, input) in inputs.iter().enumerate() {
            let object = scratch.path().join(format!("{index}.cubin"));
            let mut ptxas = self.command();
            ptxas.args(options).args(["-c", "-arch", arch, "-o"]).arg(&object).arg(input).run()?;
            nvlink.arg(object);
        }
        nvlink.run()?;
        Ok(std::fs::read(linked)?)
    }

    /// The program `name` from the same folder.
    pub fn sibling(&self, name: &str) -> Result<Tool, Missing> {
        self.0
            .parent()
            .and_then(|folder| find_in(folder, name))
            .ok_or_else(|| Missing::Tool(format!("no {name} beside {}", self.0.display())))
    }
}

/// Running a command that has to succeed.
pub trait CommandExt {
    /// Returns the standard output, or an error with the command line and its messages.
    fn run(&mut self) -> Result<String>;
}

impl CommandExt for Command {
    fn run(&mut self) -> Result<String> {
        let output = self.output().with_context(|| format!("cannot start {self:?}"))?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{self:?} ended with {}\n{stdout}{stderr}", output.status);
        Ok(stdout.into_owned())
    }
}

/// Our `ptx` binary: `PTX_BINARY`, or the one that was built beside the running program.
pub fn ptx() -> Result<Tool> {
    if let Some(path) = env::var_os("PTX_BINARY") {
        return Ok(Tool(std::path::absolute(path)?));
    }
    find_in(&output_folder()?, "ptx").context("no `ptx` binary: run `cargo build -p ptxkit-cli`")
}

/// A library from NVIDIA's wheels, such as `libcurand.so.10`.
pub fn reference_library(name: &str) -> Result<PathBuf, Missing> {
    wheels()
        .map(|wheels| wheels.join("libs/nvidia/cu13/lib").join(name))
        .filter(|path| path.is_file())
        .ok_or_else(|| Missing::Tool(format!("no {name}: set PTX_REFERENCE_TOOLS")))
}

/// The folder of the running program, or for a test the one where cargo puts binaries.
pub(crate) fn output_folder() -> Result<PathBuf> {
    let mut folder = env::current_exe()?;
    folder.pop();
    if folder.ends_with("deps") {
        folder.pop();
    }
    Ok(folder)
}

fn wheels() -> Option<PathBuf> {
    env::var_os("PTX_REFERENCE_TOOLS").map(PathBuf::from)
}

fn installed(name: &str) -> Option<Tool> {
    let home = env::var_os("CUDA_HOME").map(|home| Path::new(&home).join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    home.into_iter().chain(env::split_paths(&path)).find_map(|folder| find_in(&folder, name))
}

fn find_in(folder: &Path, name: &str) -> Option<Tool> {
    let path = folder.join(format!("{name}{}", env::consts::EXE_SUFFIX));
    path.is_file().then(|| std::path::absolute(path).ok().map(Tool))?
}
