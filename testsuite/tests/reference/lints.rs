//! The default rules on real code, and the rules' claims about ptxas.

use std::fs;

use anyhow::{Context, Result, ensure};
use ptx_parser::lint::{Levels, lint, rules};
use ptx_parser::{CheckOptions, Diagnostic, Source};
use testsuite::{CommandExt, Release, Trial, corpus, reference_library, test};

/// `atomics.cu` reads a sum that other threads are still adding to. `tma.cu` stores to `g[0]`, and then starts a bulk
/// reduction into `g` without a fence.
const REAL_FINDINGS: [&str; 5] = [
    "clang-22/atomics.sm_80.ptx:88:2 shared-memory-race",
    "nvcc-13.5/atomics.sm_90.ptx:106:2 shared-memory-race",
    "nvrtc-11.8/atomics.sm_60.ptx:103:2 shared-memory-race",
    "nvcc-13.0/tma.sm_90a.ptx:114:2 missing-proxy-fence",
    "nvcc-13.5/tma.sm_103a.lineinfo.ptx:176:2 missing-proxy-fence",
];

pub(crate) fn tests() -> Vec<Trial> {
    let mut tests = corpus::tests("lints::corpus", |_| true, only_real_findings);
    tests.push(test("lints::nvjpeg_is_clean", || library_is_clean("libnvjpeg.so.13")));
    tests.push(test("lints::only_older_releases_refuse", only_older_releases_refuse));
    tests.push(test("lints::removed_barriers", removed_barriers));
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

/// The barriers of `data/races/kernels.cu` that order nothing. The labels are a model's.
const NEEDLESS_BARRIERS: [&str; 4] =
    ["private_slots<1>", "private_slots<2>", "scan<3>", "wavefront<1>"];

fn removed_barriers() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut nvcc = Release::REFERENCE.tool("nvcc")?.command();
    nvcc.current_dir(&folder).args(["-arch=sm_90", "-ptx"]);
    nvcc.arg(testsuite::data::folder()?.join("races/kernels.cu")).run()?;
    let source = Source::new("kernels.ptx", fs::read_to_string(folder.path().join("kernels.ptx"))?);
    let module = ptx_parser::check(&source, &CheckOptions::default()).into_result()?.0;
    let found = lint(&module, &Levels::default());
    let kernels = Vec::from_iter(module.functions().filter(|it| it.is_kernel()));
    ensure!(kernels.len() == 78, "{} kernels", kernels.len());
    for mangled in kernels.iter().map(|it| module.names.string(it.name)) {
        let (name, number) = mangled.split_once("ILi").context("a kernel is no template")?;
        let name = format!("{}<{}>", name[2..].trim_start_matches(char::is_numeric), &number[..1]);
        let races = !name.ends_with("<0>") && !NEEDLESS_BARRIERS.contains(&&*name);
        let is_reported = found.iter().flat_map(|it| &it.help).any(|it| it.contains(&mangled));
        ensure!(is_reported == races, "{name}: reported is {is_reported}");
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
