//! Which findings count in a text that has errors, or parts left out.

use super::rule::Check;
use super::{Group, rules};
use crate::{Checked, Diagnostic};

/// Rules for functions have seen only sound ones. Those for the module have seen all of it.
pub(super) fn stands(finding: &Diagnostic, checked: &Checked) -> bool {
    let Some(rule) = rules().iter().find(|rule| rule.code() == finding.code) else { return true };
    if !matches!(rule.check, Check::Module(_)) {
        return true;
    }
    let concludes_from_absence = matches!(rule.group(), Group::Unused | Group::Portability);
    let errors = checked.diagnostics.iter().filter(|it| it.is_error());
    let mut faulty = errors
        .filter_map(|error| Some(error.primary.as_ref()?.place.range()))
        .chain(checked.skipped.iter().map(|span| span.range()));
    !concludes_from_absence && !faulty.any(|range| range.contains(&finding.offset()))
}
