//! A module that passes alone through a relocatable link keeps its machine code.

use anyhow::{Context, Result, ensure};
use ptx_link::{Input, Linker};
use testsuite::corpus::{self, Entry};
use testsuite::{Release, Trial, is_full_sweep};

use crate::sections::code_and_data;

/// Larger modules take ptxas about a minute together, and are assembled only with `PTX_FULL_SWEEP=1`.
const QUICK_BYTES: usize = 30_000;

pub(super) fn tests() -> Vec<Trial> {
    let all = is_full_sweep();
    let mut tests = corpus::tests("link::prints_stably", |_| true, prints_stably);
    tests.extend(corpus::tests(
        "link::same_machine_code",
        |entry| all || entry.bytes <= QUICK_BYTES,
        same_machine_code,
    ));
    tests
}

fn relinked(text: String) -> Result<String> {
    Ok(Linker::new().relocatable(true).link(&[Input::from_text("m.ptx", text)])?.module.to_string())
}

fn prints_stably(entry: &Entry) -> Result<()> {
    let once = relinked(entry.text()?)?;
    ensure!(relinked(once.clone())? == once, "a second pass changed the text");
    Ok(())
}

fn same_machine_code(entry: &Entry) -> Result<()> {
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    let arch = entry.arch(Release::REFERENCE).context("the reference ptxas does not take it")?;
    let options: &[&str] = if entry.needs_relocatable { &["-c"] } else { &[] };
    let original = code_and_data(&ptxas.assemble(entry.text()?, arch, options)?)?;
    ensure!(!original.is_empty() || !entry.text()?.contains(".entry"), "no section was compared");
    ensure!(
        code_and_data(&ptxas.assemble(relinked(entry.text()?)?, arch, options)?)? == original,
        "the cubins differ"
    );
    Ok(())
}
