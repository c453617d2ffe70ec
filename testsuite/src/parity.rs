//! Programs that a linker can easily make worse than nvlink does, from `data/cases/parity`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use tempfile::TempDir;

use crate::{CommandExt, Release, Tool, Trial, data, ptx, test};

/// A `case.json`, whose keys `data/README.md` describes.
#[derive(Debug, Deserialize)]
pub struct Parity {
    #[serde(skip)]
    folder: PathBuf,
    prepare: Vec<String>,
    nvidia: Vec<String>,
    ours: String,
    /// Whether the text from `ptx link` has to be right as a whole program too.
    #[serde(default)]
    is_right_whole: bool,
    /// How `test` is launched.
    #[serde(default)]
    pub launch: Shape,
    /// What it writes after nvlink.
    pub output: Vec<u32>,
}

/// A launch of `test(out, arg)`.
#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct Shape {
    /// Blocks.
    pub grid: u32,
    /// Threads in each.
    pub block: u32,
    /// Bytes of dynamic shared memory.
    pub smem: u32,
    /// The second argument.
    pub arg: u64,
}

impl Default for Shape {
    fn default() -> Self {
        Self { grid: 1, block: 32, smem: 1024, arg: 0 }
    }
}

/// A case whose inputs have been compiled.
pub struct Prepared<'c> {
    case: &'c Parity,
    scratch: TempDir,
}

/// A test named `prefix::case` for each case.
pub fn tests(prefix: &str, body: fn(&Parity) -> Result<()>) -> Vec<Trial> {
    let trial = |folder: PathBuf| {
        test(format!("{prefix}::{}", folder.file_name().unwrap_or_default().display()), move || {
            let case = serde_json::from_str(&fs::read_to_string(folder.join("case.json"))?)?;
            body(&Parity { folder, ..case })
        })
    };
    let folders = || {
        fs::read_dir(data::folder()?.join("cases/parity"))?
            .map(|it| Ok(it?.path()))
            .collect::<Result<Vec<_>>>()
    };
    match folders() {
        Ok(folders) => folders.into_iter().map(trial).collect(),
        Err(error) => vec![test(prefix, || Err(error))],
    }
}

impl Parity {
    /// Whether it links more than one file.
    pub fn has_several_modules(&self) -> bool {
        self.ours.contains(" b.")
    }

    /// Compiles the inputs in a copy of the case's folder.
    pub fn prepare(&self) -> Result<Prepared<'_>> {
        let prepared = Prepared { case: self, scratch: tempfile::tempdir()? };
        for file in fs::read_dir(&self.folder)? {
            let file = file?;
            fs::copy(file.path(), prepared.scratch.path().join(file.file_name()))?;
        }
        self.prepare.iter().try_for_each(|line| prepared.run(line).map(drop))?;
        Ok(prepared)
    }
}

impl Prepared<'_> {
    /// nvlink's cubin.
    pub fn theirs(&self) -> Result<Vec<u8>> {
        self.case
            .nvidia
            .iter()
            .map(|line| self.run(line))
            .collect::<Result<Vec<_>>>()?
            .pop()
            .context("no command")
    }

    /// The cubin or fatbin of a default `ptx build`.
    pub fn ours(&self) -> Result<Vec<u8>> {
        self.run(&self.case.ours)
    }

    /// A fatbin of PTX alone, if the inputs are PTX.
    pub fn ptx_entry(&self) -> Result<Option<Vec<u8>>> {
        let line = self
            .case
            .ours
            .replace("--arch sm_90 -o ours.cubin", "--arch compute_90 -o entry.fatbin");
        match line.contains(" a.ptx").then(|| self.run(&line)).transpose() {
            Err(error) if error.to_string().contains("error[no-ptx-entry]") => Ok(None),
            entry => entry,
        }
    }

    /// The text from `ptx link`, if the driver has to get that right.
    pub fn linked_text(&self) -> Result<Option<Vec<u8>>> {
        self.case.is_right_whole.then(|| self.run("ptx link a.ptx b.ptx -o linked.ptx")).transpose()
    }

    /// Returns the file that the command's last word names.
    fn run(&self, line: &str) -> Result<Vec<u8>> {
        // nvlink 13.0 crashes on one of the cases.
        let toolkit = Release::REFERENCE.tool("nvcc").or_else(|_| Tool::any("nvcc"))?;
        let words = Vec::from_iter(line.split(' '));
        let mut command =
            if words[0] == "ptx" { ptx()? } else { toolkit.sibling(words[0])? }.command();
        command.args(&words[1..]).current_dir(&self.scratch);
        command
            .env("CUDA_HOME", toolkit.toolkit_root())
            .env("PTX_CACHE_DIR", crate::parts::cache_folder()?);
        // The wheels keep libcudadevrt.a where their nvcc does not look.
        command.env(
            "NVCC_APPEND_FLAGS",
            format!("-L{}", toolkit.toolkit_root().join("lib").display()),
        );
        command.env_remove("TORCH_CUDA_ARCH_LIST").run()?;
        Ok(fs::read(self.scratch.path().join(words[words.len() - 1]))?)
    }
}
