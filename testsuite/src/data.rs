//! The cases and sample programs under `testsuite/data`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::tools::output_folder;
use crate::{CommandExt, Release, Trial, test};

/// The worst severity that a case has to give.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expect {
    /// Nothing is wrong.
    Ok,
    /// A warning and no error.
    Warning,
    /// An error.
    Error,
    /// Any clean answer.
    Either,
}

/// A folder of inputs with its `case.json`, whose keys `data/README.md` describes.
#[derive(Debug, Clone, Deserialize)]
pub struct Case {
    /// The folder's name.
    #[serde(skip)]
    pub name: String,
    /// The folder's absolute path.
    #[serde(skip)]
    pub folder: PathBuf,
    /// `lint` or `link`.
    pub command: String,
    /// The inputs' names, in order. [`Case::input_paths`] has the files.
    pub inputs: Vec<String>,
    /// The value of `--arch`; every link case has one.
    pub arch: Option<String>,
    /// The worst severity.
    pub expect: Expect,
    /// The input that a diagnostic points to, if not the first.
    pub file: Option<String>,
    /// The line that a diagnostic points to.
    pub line: Option<u32>,
    /// Words that the diagnostics contain.
    pub mentions: Vec<String>,
    /// What the kernel `test` writes; see [`Program::run_case`](crate::gpu::Program::run_case).
    pub output: Option<Vec<u32>>,
}

impl Case {
    /// The inputs' absolute paths, in order.
    pub fn input_paths(&self) -> Result<Vec<PathBuf>> {
        let arch = self.arch.as_deref().unwrap_or("sm_90");
        self.inputs.iter().map(|name| kept_or_compiled(&self.folder, name, arch)).collect()
    }

    fn read(folder: PathBuf) -> Result<Case> {
        let json = fs::read_to_string(folder.join("case.json"))?;
        let case = serde_json::from_str(&json).with_context(|| folder.display().to_string())?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Case { name, folder, ..case })
    }
}

/// The data folder: in the package under cargo, and otherwise below the current folder.
pub fn folder() -> Result<PathBuf> {
    let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| "testsuite".into());
    Path::new(&package).join("data").canonicalize().context("run this from the repository's root")
}

/// The cases of one kind (`lint`, `warnings` or `link`), by name.
pub fn cases(kind: &str) -> Result<Vec<Case>> {
    let folders = fs::read_dir(folder()?.join("cases").join(kind))?;
    let mut cases = folders.map(|entry| Case::read(entry?.path())).collect::<Result<Vec<_>>>()?;
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(cases)
}

/// A test named `prefix::case` for each case of one kind that `wanted` picks.
pub fn tests(
    prefix: &str,
    kind: &str,
    wanted: impl Fn(&Case) -> bool,
    body: fn(&Case) -> Result<()>,
) -> Vec<Trial> {
    let trial = |case: Case| test(format!("{prefix}::{}", case.name), move || body(&case));
    match cases(kind) {
        Ok(cases) => cases.into_iter().filter(wanted).map(trial).collect(),
        Err(error) => vec![test(prefix, || Err(error))],
    }
}

/// The modules of `xmodule`: `vec.ptx`, `physics.ptx` and `kernels.ptx`.
pub fn xmodule() -> Result<Vec<PathBuf>> {
    let folder = folder()?.join("xmodule");
    let names = ["vec.ptx", "physics.ptx", "kernels.ptx"];
    names.iter().map(|name| kept_or_compiled(&folder, name, "sm_80")).collect()
}

/// PTX with libdevice code in it cannot be kept in the repository, so it is made from its source.
fn kept_or_compiled(folder: &Path, name: &str, arch: &str) -> Result<PathBuf> {
    let kept = folder.join(name);
    if kept.exists() {
        return Ok(kept);
    }
    let made = output_folder()?.join("compiled-data").join(folder.file_name().unwrap_or_default());
    fs::create_dir_all(&made)?;
    // Other tests may be reading the same file, so it is replaced in one step.
    let fresh = tempfile::NamedTempFile::new_in(&made)?;
    let mut nvcc = Release::V13_0.tool("nvcc")?.command();
    nvcc.args(["-rdc=true", "-ptx", "-arch", arch, "-o"]).arg(fresh.path());
    nvcc.arg(kept.with_extension("cu")).run()?;
    fresh.persist(made.join(name))?;
    Ok(made.join(name))
}
