//! The symbols that `--keep` and `--no-inline` name.

use ptx_parser::diagnostic::nearest_name;
use ptx_parser::{Diagnostic, Severity};
use rustc_hash::FxHashSet;
use wildmatch::WildMatch;

use super::{SymbolId, Table};
use crate::codes::UNMATCHED_PATTERN;
use crate::demangle;

/// Whether each symbol is to be kept, or `None` if there are no patterns.
pub(super) fn to_keep(
    table: &Table,
    patterns: &[String],
    errors: &mut Vec<Diagnostic>,
) -> Option<Vec<bool>> {
    let mut requested = (!patterns.is_empty()).then(|| vec![false; table.len()])?;
    matches(table, patterns, Severity::Error, errors)
        .into_iter()
        .for_each(|id| requested[id.0] = true);
    Some(requested)
}

pub(super) fn not_to_inline(
    table: &Table,
    patterns: &[String],
    warnings: &mut Vec<Diagnostic>,
) -> FxHashSet<SymbolId> {
    matches(table, patterns, Severity::Warning, warnings).into_iter().collect()
}

fn matches(
    table: &Table,
    patterns: &[String],
    unmatched: Severity,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<SymbolId> {
    let defined = table.ids().filter(|&id| !patterns.is_empty() && table.is_defined(id));
    let spellings = |id| {
        let name = table.chosen(id).name.clone();
        [(id, demangle::bare(&name)), (id, name)]
    };
    let names: Vec<_> = defined.flat_map(spellings).collect();
    let mut found = Vec::new();
    for pattern in patterns {
        let (glob, before) = (WildMatch::new(pattern), found.len());
        found.extend(names.iter().filter(|(_, name)| glob.matches(name)).map(|&(id, _)| id));
        if found.len() == before {
            let mut diagnostic = Diagnostic::new(
                unmatched,
                &UNMATCHED_PATTERN,
                format!("no symbol matches `{pattern}`"),
            );
            let nearest = nearest_name(pattern, names.iter().map(|(_, name)| name));
            diagnostic.help.extend(nearest.map(|name| format!("did you mean `{name}`?")));
            diagnostics.push(diagnostic);
        }
    }
    found
}
