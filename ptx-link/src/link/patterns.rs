//! The symbols that `--keep` and `--no-inline` name.

use ptx_parser::ast::Name;
use ptx_parser::{Diagnostic, Severity};
use rustc_hash::FxHashSet;
use wildmatch::WildMatch;

use super::codes::UNMATCHED_PATTERN;
use super::program::{Program, SymbolId};
use super::suggest;
use crate::demangle;

/// Whether each symbol is to be kept, or `None` if there are no patterns.
pub(super) fn to_keep(
    program: &Program<'_>,
    patterns: &[String],
    errors: &mut Vec<Diagnostic>,
) -> Option<Vec<bool>> {
    let mut requested = (!patterns.is_empty()).then(|| vec![false; program.symbols.len()])?;
    matches(program, patterns, Severity::Error, errors)
        .into_iter()
        .for_each(|id| requested[id.0] = true);
    Some(requested)
}

pub(super) fn not_to_inline(
    program: &Program<'_>,
    patterns: &[String],
    warnings: &mut Vec<Diagnostic>,
) -> FxHashSet<Name> {
    matches(program, patterns, Severity::Warning, warnings)
        .into_iter()
        .map(|id| program[id].name)
        .collect()
}

fn matches(
    program: &Program<'_>,
    patterns: &[String],
    unmatched: Severity,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<SymbolId> {
    let defined = program.ids().filter(|&id| !patterns.is_empty() && program.is_defined(id));
    let spellings = |id| {
        let name = program.written_name(id);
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
            let nearest =
                suggest::nearest(pattern, names.iter().map(|(_, name)| (name, name.as_str())));
            diagnostic.help.extend(nearest.map(|name| format!("did you mean `{name}`?")));
            diagnostics.push(diagnostic);
        }
    }
    found
}
