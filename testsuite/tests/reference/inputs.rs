//! The tools and inputs that the other tests rely on are what they claim to be.

use anyhow::{Result, ensure};
use testsuite::{CommandExt, Release, Trial, corpus, data, test};

pub(crate) fn tests() -> Vec<Trial> {
    let release = |it: Release| test(format!("inputs::ptxas_{}", it.name()), move || version(it));
    let mut tests = Vec::from(Release::ALL.map(release));
    tests.push(test("inputs::corpus_matches_its_manifest", corpus_matches_its_manifest));
    tests.push(test("inputs::every_case_has_its_files", every_case_has_its_files));
    tests
}

fn version(release: Release) -> Result<()> {
    let version = release.tool("ptxas")?.command().arg("--version").run()?;
    ensure!(version.contains(&format!("V{}.", release.name())), "{version}");
    Ok(())
}

fn corpus_matches_its_manifest() -> Result<()> {
    for entry in corpus::entries()? {
        ensure!(entry.text()?.len() == entry.bytes, "{} has changed", entry.name);
    }
    Ok(())
}

fn every_case_has_its_files() -> Result<()> {
    let mut paths = data::xmodule()?;
    for kind in ["lint", "warnings", "link"] {
        for case in data::cases(kind)? {
            paths.extend(case.input_paths()?);
        }
    }
    paths.retain(|path| !path.is_file());
    ensure!(paths.is_empty(), "missing: {paths:?}");
    Ok(())
}
