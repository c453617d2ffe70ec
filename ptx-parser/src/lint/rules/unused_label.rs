//! `unused-label`

use rustc_hash::FxHashSet;

use crate::ast::StatementKind;
use crate::lint::Report;
use crate::lint::analysis::FunctionFacts;
use crate::lint::rule::declare_rule;
use crate::scope::Binding;

declare_rule! {
    name: "unused-label",
    group: Unused,
    check: Function(check),
    summary: "Nothing refers to a label.",
    reason: "
It may mean that a branch goes to the wrong label. Modules with debug sections, whose labels mark places for
the debugger, are left alone.

`--fix` removes the label.
",
    bad: "
.visible .entry idle() {
START:
    ret;
}
",
    good: "
.visible .entry idle() {
    ret;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    if function.outer.has_sections {
        return;
    }
    let used: FxHashSet<_> = function.used_bindings().collect();
    for (at, statement) in function.body.statements.iter().enumerate() {
        let StatementKind::Label(name) = statement.kind else { continue };
        if used.contains(&Binding::Label(at as u32)) {
            continue;
        }
        let place = function.statement_place(at);
        let finding = RULE
            .finding(format!("nothing refers to the label `{}`", function.names().display(name)));
        let whole = place.as_ref().and_then(with_colon);
        report.add(finding.at(place, "never used").with_fix(whole, ""));
    }
}

/// A label and its colon; its whole line if nothing else stands there.
fn with_colon(label: &crate::Place) -> Option<crate::Place> {
    let (text, start) = (label.source().text(), label.range().start);
    let rest =
        text[start + label.text().trim_end_matches(':').len()..].trim_start().strip_prefix(':')?;
    let before = text[..start].trim_end_matches([' ', '\t']);
    let next_line = rest.trim_start_matches([' ', '\t', '\r']).strip_prefix('\n');
    Some(label.source().place(match next_line.filter(|_| before.ends_with('\n')) {
        Some(next_line) => before.len()..text.len() - next_line.len(),
        None => start..text.len() - rest.len(),
    }))
}
