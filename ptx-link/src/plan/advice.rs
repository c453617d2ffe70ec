//! Telling the user which inputs would gain if they had PTX.

use std::collections::BTreeSet;

use ptx_parser::Diagnostic;
use ptx_parser::scope::UseKind;

use crate::codes::NOT_OPTIMISED;
use crate::resolve::Draft;

/// How many inputs the note names.
const NAMED: usize = 3;

/// A note on the units without PTX that stand at either end of a call between units.
pub(crate) fn advice_on_ptx(Draft { table, marks, .. }: &Draft) -> Option<Diagnostic> {
    let is_ordinary =
        |at: usize| !table.units[at].member.is_device_runtime() && !table.units[at].is_debug();
    let mut lacking = BTreeSet::new();
    for caller in table.ids().filter(|&id| marks.keeps(id)) {
        let from = table[caller].chosen;
        let calls = table.edges(from).filter(|edge| edge.kind == UseKind::Call);
        for callee in calls.map(|edge| table.id(edge.to)) {
            let ends = [from.unit, table[callee].chosen.unit];
            if table.is_defined(callee)
                && !table.is_defined_in(callee, from.unit)
                && ends.into_iter().all(is_ordinary)
            {
                lacking.extend(ends.into_iter().filter(|&at| table.units[at].source().is_none()));
            }
        }
    }
    let source = table.units[*lacking.first()?].cubin.as_ref()?.source_target()?;
    let mut names =
        Vec::from_iter(lacking.iter().take(NAMED).map(|&at| table.units[at].name())).join(", ");
    if lacking.len() > NAMED {
        names += &format!(" and {} more", lacking.len() - NAMED);
    }
    let message =
        format!("some calls between files are not inlined, because there is no PTX in {names}");
    let arch = format!("compute_{}{}", source.number(), source.suffix());
    let help = format!("compile with `ptx nvcc`, or add `-gencode arch={arch},code={arch}`");
    Some(Diagnostic::note(&NOT_OPTIMISED, message).with_help(help))
}
