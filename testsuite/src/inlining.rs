//! The small programs in `data/inlining`, each a shape that the inliner has to get right.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ptx_link::{Inline, Input, Linked, Linker};

use crate::{Trial, data, test};

const HEADER: &str = ".version 8.3\n.target sm_75\n.address_size 64\n";

/// One file. A line `// module` starts each module, and the kernel is `test(out)`.
#[derive(Debug, Clone)]
pub struct Shape {
    /// The text of each module.
    pub modules: Vec<String>,
    /// The comments before the first module, in which `// key: value` states an expectation.
    preamble: String,
}

impl Shape {
    /// A test named `prefix::file` for each shape.
    pub fn tests(prefix: &str, body: fn(&Shape) -> Result<()>) -> Vec<Trial> {
        let paths = || -> Result<Vec<PathBuf>> {
            fs::read_dir(data::folder()?.join("inlining"))?.map(|it| Ok(it?.path())).collect()
        };
        let trial = |path: PathBuf| {
            let name = path.file_stem().unwrap_or_default().display();
            test(format!("{prefix}::{name}"), move || body(&Shape::read(&path)?))
        };
        match paths() {
            Ok(paths) => paths.into_iter().map(trial).collect(),
            Err(error) => vec![test(prefix, || Err(error))],
        }
    }

    fn read(path: &Path) -> Result<Shape> {
        let text = fs::read_to_string(path)?;
        let mut parts = text.split("// module\n");
        let preamble = parts.next().context("an empty file")?.to_owned();
        Ok(Shape { modules: parts.map(|body| format!("{HEADER}{body}")).collect(), preamble })
    }

    /// The value of each `// key: value` line of the preamble.
    pub fn stated<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let value =
            move |line: &'a str| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": ");
        self.preamble.lines().filter_map(value)
    }
}

/// Links modules given as text.
pub fn link(modules: &[String], mode: Inline) -> Result<Linked> {
    let input = |(index, text)| Input::from_text(format!("m{index}.ptx"), text);
    let inputs = Vec::from_iter(modules.iter().enumerate().map(input));
    Ok(Linker::new().ask_ptxas(false).inline(mode).link(&inputs)?)
}

/// Writes modules into `folder`, for a tool that takes files.
pub fn write(modules: &[String], folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let write = |(index, text)| {
        let path = folder.join(format!("m{index}.{extension}"));
        fs::write(&path, text)?;
        Ok(path)
    };
    modules.iter().enumerate().map(write).collect()
}

/// Reads modules from files.
pub fn read(paths: &[PathBuf]) -> Result<Vec<String>> {
    paths.iter().map(|path| Ok(fs::read_to_string(path)?)).collect()
}

/// `ptx link` with this ptxas to ask, and no cache.
pub fn link_command(ptxas: &Path) -> Result<std::process::Command> {
    let mut link = crate::ptx()?.command();
    link.env("PTXAS", ptxas).env("PTX_NO_CACHE", "1").arg("link");
    Ok(link)
}
