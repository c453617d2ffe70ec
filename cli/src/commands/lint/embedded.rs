//! The PTX inside fatbins, objects and libraries.

use std::path::Path;

use fatbin_writer::{Container, Entry, find_device_code};
use ptx_parser::{Diagnostic, Source, Target};
use ptx_workspace::Linter;

use super::nothing_found;
use crate::failure::Outcome;
use crate::files;
use crate::walk::Jobs;

/// Lints each PTX entry under a name such as `lib.a(k.o)[2.sm_80.ptx]`, numbered as `ptx inspect --extract` does.
pub(super) fn lint(
    path: &Path,
    bytes: &[u8],
    linter: &Linter,
    jobs: &Jobs,
    mut report: impl FnMut(Vec<Diagnostic>),
) -> Outcome {
    let file = files::display_name(path);
    let containers =
        find_device_code(bytes).map_err(|error| Diagnostic::from(error).in_file(&file))?;
    let entries = containers
        .iter()
        .flat_map(|container| container.entries().iter().map(move |entry| (container, entry)));
    let entries: Vec<_> =
        (1_usize..).zip(entries.filter(|(_, entry)| entry.kind().is_ptx())).collect();
    if entries.is_empty() {
        report(nothing_found(linter, path));
    }
    let results = jobs.map(&entries, |&(number, (container, entry))| {
        let member = container.member().map(|member| format!("({member})")).unwrap_or_default();
        let name = format!("{file}{member}[{number}.{}.ptx]", entry.target());
        let source = match entry.contents() {
            Ok(contents) => Source::from_bytes(name, &contents),
            Err(error) => return vec![Diagnostic::from(error).in_file(name)],
        };
        let architectures = responsibility(container, entry, &linter.architectures);
        let linter = Linter { levels: linter.levels.clone(), architectures };
        let mut diagnostics = linter.lint(&source, path).diagnostics;
        // There is no file in which to make the edit.
        diagnostics.iter_mut().for_each(|diagnostic| diagnostic.fix = None);
        diagnostics
    });
    results.for_each(report);
    Ok(())
}

/// The GPUs that an entry must serve: those that it is meant for, and those that nothing beside it serves.
fn responsibility(container: &Container, entry: &Entry, architectures: &[Target]) -> Vec<Target> {
    let serves = |entry: &Entry, real: Target| {
        let own = entry.target();
        if entry.kind().is_ptx() { own.assembles_for(real) } else { own.cubin_suits(real) }
    };
    let is_its = |&real: &Target| {
        serves(entry, real) || !container.entries().iter().any(|other| serves(other, real))
    };
    architectures.iter().copied().filter(is_its).collect()
}
