//! The default rules on real code, and the rules' claims about ptxas.

use std::fs;

use anyhow::{Result, ensure};
use ptx_parser::lint::{Levels, lint, rules};
use ptx_parser::{CheckOptions, Diagnostic, Source};
use testsuite::{CommandExt, Release, Trial, corpus, reference_library, test};

/// Both come from one line of CUDA that stores to `g[0]`, and a bulk reduction into `g` without a fence.
const REAL_FINDINGS: [&str; 2] = [
    "nvcc-13.0/tma.sm_90a.ptx:114:2 missing-proxy-fence",
    "nvcc-13.5/tma.sm_103a.lineinfo.ptx:176:2 missing-proxy-fence",
];

pub(crate) fn tests() -> Vec<Trial> {
    let mut tests = corpus::tests("lints::corpus", |_| true, only_real_findings);
    tests.push(test("lints::nvjpeg_is_clean", || library_is_clean("libnvjpeg.so.13")));
    tests.push(test("lints::only_older_releases_refuse", only_older_releases_refuse));
    tests
}

fn findings(source: &Source) -> Result<Vec<String>> {
    let (module, _) = ptx_parser::check(source, &CheckOptions::default()).into_result()?;
    let describe = |it: Diagnostic| Some(format!("{} {}", it.primary?.place, it.code));
    Ok(lint(&module, &Levels::default()).into_iter().filter_map(describe).collect())
}

fn only_real_findings(entry: &corpus::Entry) -> Result<()> {
    let found = findings(&Source::new(&entry.name, entry.text()?))?;
    let expected: Vec<_> =
        REAL_FINDINGS.into_iter().filter(|it| it.starts_with(&entry.name)).collect();
    ensure!(found == expected, "{found:#?}");
    Ok(())
}

fn library_is_clean(name: &str) -> Result<()> {
    let (library, folder) = (reference_library(name)?, tempfile::tempdir()?);
    let mut extract = Release::REFERENCE.tool("cuobjdump")?.command();
    extract.current_dir(&folder).args(["-xptx", "all"]).arg(library).run()?;
    let files = fs::read_dir(&folder)?.collect::<Result<Vec<_>, _>>()?;
    ensure!(!files.is_empty(), "{name} has no PTX");
    for path in files.iter().map(fs::DirEntry::path) {
        let found = findings(&Source::from_bytes(path.to_string_lossy(), &fs::read(&path)?))?;
        ensure!(found.is_empty(), "{found:#?}");
    }
    Ok(())
}

fn only_older_releases_refuse() -> Result<()> {
    let names = ["non-ascii-comment", "self-referential-initialiser"];
    for rule in rules().iter().filter(|rule| names.contains(&rule.name())) {
        for release in Release::ALL {
            let ptxas = release.tool("ptxas")?;
            let takes = |example| {
                let text = format!(".version 8.0\n.target sm_80\n.address_size 64\n{example}");
                ptxas.assemble(&text, "sm_80", &[]).is_ok()
            };
            let verdicts = (takes(rule.bad_example()), takes(rule.good_example()));
            let is_reference = release.name() == Release::REFERENCE.name();
            ensure!(verdicts == (is_reference, true), "{} with {}", rule.name(), release.name());
        }
    }
    Ok(())
}
