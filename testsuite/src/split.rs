//! Builds that show how a module was split, and how often ptxas ran.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ptx_link::{Build, Cache, Split};
use ptx_parser::{Source, parse};
use tempfile::TempDir;

use crate::Tool;
use crate::tools::output_folder;

/// What a build for one architecture made.
pub struct Outcome {
    /// The machine code.
    pub cubin: Vec<u8>,
    /// Why the build did not join the cubin from parts.
    pub whole_because: Option<String>,
}

/// Links and assembles `inputs`.
pub fn build(inputs: &[PathBuf], ptxas: &Tool, arch: &str, split: Split) -> Result<Outcome> {
    let mut build = Build::new();
    // The cache spares hashing ptxas each time. It would answer for the whole build, splitting and
    // joining included, if the inputs were not given as trees.
    let cache = Cache::new(output_folder()?.join("split-cache"));
    build.arch(arch).ptxas(ptxas.path()).split(split).cache(Some(cache));
    for path in inputs {
        let name = path.display().to_string();
        build.module(&name, parse(&Source::new(&name, fs::read_to_string(path)?)).into_result()?);
    }
    let built = build.build()?;
    let assembly = built.assemblies().first().context("nothing was assembled")?;
    Ok(Outcome {
        cubin: built.cubin(arch.parse()?).context("no cubin")?,
        whole_because: assembly.whole_because.clone(),
    })
}

/// A script that stands in for ptxas, and counts the runs that write a cubin.
pub struct PtxasCounter {
    folder: TempDir,
    script: PathBuf,
}

const SCRIPT: &str = r#"#!/bin/sh
here=$(dirname "$0")
case " $* " in *" -o "*) echo >> "$here/starts" ;; esac
exec "$here/real" "$@"
"#;

impl PtxasCounter {
    /// Wraps `ptxas`.
    #[cfg(unix)]
    pub fn new(ptxas: &Tool) -> Result<Self> {
        use crate::CommandExt;
        let folder = tempfile::tempdir()?;
        let (source, script) = (folder.path().join("source"), folder.path().join("ptxas"));
        std::os::unix::fs::symlink(ptxas.path(), folder.path().join("real"))?;
        fs::write(folder.path().join("starts"), "")?;
        fs::write(&source, SCRIPT)?;
        // Written by this process, the script could still be open in another test's child.
        std::process::Command::new("install").arg(&source).arg(&script).run()?;
        Ok(Self { folder, script })
    }

    /// Counting needs a POSIX shell.
    #[cfg(not(unix))]
    pub fn new(_: &Tool) -> Result<Self> {
        Err(crate::Missing::Tool("no POSIX shell".into()).into())
    }

    /// The script, to use as ptxas.
    pub fn path(&self) -> &Path {
        &self.script
    }

    /// The runs so far.
    pub fn starts(&self) -> Result<usize> {
        Ok(fs::read(self.folder.path().join("starts"))?.len())
    }
}
