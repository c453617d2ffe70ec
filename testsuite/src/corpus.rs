//! The corpus: modules from many compilers, kept outside the repository and named by `PTX_CORPUS`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};

use crate::{Missing, Release, Trial, test};

/// One row of the corpus's `MANIFEST.tsv`.
#[derive(Debug, Clone)]
pub struct Entry {
    /// The path inside the corpus, such as `zig/zig_hash.sm_80.ptx`.
    pub name: String,
    /// The absolute path.
    pub path: PathBuf,
    /// The module's `.target`.
    pub target: String,
    /// Whether ptxas takes it only with `-c`.
    pub needs_relocatable: bool,
    /// The file's size.
    pub bytes: usize,
    accepted_by: String,
}

impl Entry {
    /// The module's text.
    pub fn text(&self) -> Result<String> {
        fs::read_to_string(&self.path).with_context(|| format!("cannot read {}", self.name))
    }

    /// The architecture for which the ptxas of `release` accepts the module, if it does.
    pub fn arch(&self, release: Release) -> Option<&str> {
        self.accepted_by.split(',').find_map(|acceptance| {
            let mut fields = acceptance.split(':');
            (fields.next() == Some(release.name())).then(|| fields.next())?
        })
    }

    fn parse(folder: &Path, row: &str) -> Result<Entry> {
        let fields: Vec<_> = row.split('\t').collect();
        let [name, _, _, _, target, needs_c, accepted_by, bytes, ..] = fields[..] else {
            bail!("too few columns in the manifest: {row}");
        };
        Ok(Entry {
            name: name.to_owned(),
            path: folder.join(name),
            target: target.to_owned(),
            needs_relocatable: needs_c == "yes",
            bytes: bytes.parse()?,
            accepted_by: accepted_by.to_owned(),
        })
    }
}

/// The corpus's folder.
pub fn folder() -> Result<PathBuf> {
    let folder = env::var_os("PTX_CORPUS").filter(|folder| !folder.is_empty());
    let folder = folder.ok_or_else(|| Missing::Corpus("no corpus: set PTX_CORPUS".into()))?;
    Ok(std::path::absolute(folder)?)
}

/// Every module of the corpus.
pub fn entries() -> Result<Vec<Entry>> {
    let folder = folder()?;
    let manifest = folder.join("MANIFEST.tsv");
    let manifest = fs::read_to_string(&manifest)
        .with_context(|| format!("cannot read {}", manifest.display()))?;
    manifest.lines().skip(1).map(|row| Entry::parse(&folder, row)).collect()
}

/// A test named `prefix::file` for each module that `wanted` picks; without the corpus, a single
/// skipped one.
pub fn tests(
    prefix: &str,
    wanted: impl Fn(&Entry) -> bool,
    body: fn(&Entry) -> Result<()>,
) -> Vec<Trial> {
    let trial = |entry: Entry| test(format!("{prefix}::{}", entry.name), move || body(&entry));
    match entries() {
        Ok(entries) => entries.into_iter().filter(wanted).map(trial).collect(),
        Err(error) => vec![test(prefix, || Err(error))],
    }
}

/// The eight modules of `bench/manykernels`, which lies beside the corpus's folder.
pub fn manykernels() -> Result<Vec<PathBuf>> {
    let folder = folder()?.with_file_name("bench").join("manykernels");
    if !folder.is_dir() {
        bail!(Missing::Corpus(format!("no {}", folder.display())));
    }
    Ok((0..8).map(|unit| folder.join(format!("u{unit}.ptx"))).collect())
}
