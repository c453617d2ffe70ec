//! Builds from relocatable parts, and how often they run ptxas.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ptx_link::{Build, Cache, Inline, Split};
use tempfile::TempDir;

use crate::Tool;
use crate::tools::output_folder;

/// The cubin that a build makes of `inputs`, and why it was assembled whole if it was.
pub fn build(
    inputs: &[PathBuf],
    ptxas: &Tool,
    arch: &str,
    split: Split,
    inline: Inline,
) -> Result<(Vec<u8>, Option<String>)> {
    let cache = Cache::new(cache_folder()?).with_limit(200 << 20);
    let mut build = Build::new();
    build
        .inputs(inputs)
        .arch(&format!("{}-real", arch.trim_start_matches("sm_")))
        .ptxas(ptxas.path());
    let built = build.split(split).inline(inline).cache(Some(cache)).build()?;
    let whole_because = built.assemblies().first().and_then(|it| it.whole_because.clone());
    Ok((built.cubin(arch.parse()?).context("no cubin")?, whole_because))
}

/// A cache that tests share, which spares hashing ptxas each time.
pub(crate) fn cache_folder() -> Result<PathBuf> {
    Ok(output_folder()?.join("parts-cache"))
}

/// A script that stands in for ptxas, and counts the runs that write a cubin.
pub struct PtxasCounter {
    folder: TempDir,
    script: PathBuf,
}

const SCRIPT: &str = r#"#!/bin/sh
here=$(dirname "$0")
case " $* " in *" module.ptx "*) echo >> "$here/starts" ;; esac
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
