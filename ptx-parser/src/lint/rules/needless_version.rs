//! `needless-version`

use crate::lint::Report;
use crate::lint::analysis::ModuleFacts;
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "needless-version",
    group: Portability,
    check: Module(check),
    summary: "`.version` is higher than anything in the module needs.",
    reason: "
A driver or ptxas refuses a version newer than its own, whatever the module uses. Compilers write their newest
version, so the module fails on machines whose driver is older than the toolkit.

`--fix` writes the lowest version that works.
",
    bad: "
.version 9.0
.target sm_80
",
    good: "
.version 7.0
.target sm_80
",
}

fn check(facts: &ModuleFacts, report: &mut Report) {
    let (module, requirements) = (facts.module, facts.requirements());
    let (written, target) = (module.version(), module.target());
    let Some(lowest) = requirements.lowest_version(target).filter(|&it| it < written) else {
        return;
    };
    let (subject, span) = match requirements.version_reason(target) {
        Some(need) => (need.subject().to_owned(), need.span()),
        None => (format!("`{target}`"), module.header.target.span),
    };
    let place = facts.place(module.header.version_span);
    report.add(
        RULE.finding(format!("`.version {written}` is higher than needed: {lowest} will do"))
            .at(place.clone(), "shuts out older drivers")
            .with_related(facts.place(span), format!("{subject} needs {lowest}"))
            .with_fix(place, lowest.to_string()),
    );
}
