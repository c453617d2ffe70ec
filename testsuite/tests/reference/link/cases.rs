//! Each link case gets its verdict, and what links also assembles.

use anyhow::{Result, ensure};
use ptx_link::{Inline, Input, Linker};
use ptx_parser::{Diagnostic, Severity};
use testsuite::data::{self, Case, Expect};
use testsuite::{Release, Trial};

pub(super) fn tests() -> Vec<Trial> {
    data::tests("link::case", "link", |_| true, gets_its_verdict)
}

fn gets_its_verdict(case: &Case) -> Result<()> {
    let arch = case.arch.as_deref().unwrap_or("sm_90");
    let inputs = case.input_paths()?.iter().map(Input::read).collect::<Result<Vec<_>, _>>()?;
    for mode in [Inline::None, Inline::CrossModule] {
        let diagnostics = match Linker::new().arch(arch.parse()?).inline(mode).link(&inputs) {
            Ok(linked) => {
                Release::REFERENCE.tool("ptxas")?.assemble(linked.module.to_string(), arch, &[])?;
                linked.warnings
            }
            Err(errors) => errors.diagnostics().to_vec(),
        };
        check(case, &diagnostics)?;
    }
    Ok(())
}

fn check(case: &Case, diagnostics: &[Diagnostic]) -> Result<()> {
    // How the output is to be assembled is no verdict on the inputs.
    let verdicts = diagnostics.iter().filter(|found| found.code.name() != "needs-relocatable");
    let worst = match verdicts.map(|found| found.severity).max() {
        Some(Severity::Error) => Expect::Error,
        Some(Severity::Warning) => Expect::Warning,
        _ => Expect::Ok,
    };
    ensure!(
        [worst, Expect::Either].contains(&case.expect),
        "expected {:?}, got {diagnostics:#?}",
        case.expect
    );
    let words: String =
        diagnostics.iter().map(|found| format!("{found} {:?}", found.help)).collect();
    for word in &case.mentions {
        ensure!(words.contains(word), "nothing mentions `{word}` in {words}");
    }
    if let Some(line) = case.line {
        let place = format!("{}:{line}:", case.file.as_ref().unwrap_or(&case.inputs[0]));
        ensure!(words.contains(&place), "nothing points at {place} in {words}");
    }
    Ok(())
}
