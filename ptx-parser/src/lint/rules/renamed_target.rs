//! `renamed-target`

use crate::lint::Report;
use crate::lint::analysis::ModuleFacts;
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "renamed-target",
    group: Compatibility,
    check: Module(check),
    summary: "The target has another name in newer releases.",
    reason: "
From PTX 9.0 on, `sm_101` is called `sm_110`, with any suffix. ptxas 13 still reads the old name after `.target`,
but no longer takes it as an architecture to assemble for.

`--fix` writes the new name if the module's `.version` has it.
",
    bad: "
.version 9.0
.target sm_101a
",
    good: "
.version 9.0
.target sm_110a
",
}

fn check(facts: &ModuleFacts, report: &mut Report) {
    let (old, place) = (facts.module.target(), facts.place(facts.module.header.target.span));
    let Some((new, since)) = old.renamed().and_then(|new| Some((new, new.first_version()?))) else {
        return;
    };
    let finding = RULE
        .finding(format!("`{old}` is called `{new}` from PTX {since} on"))
        .at(place.clone(), "the old name");
    report.add(if facts.module.version() >= since {
        finding.with_help(format!("write `.target {new}`")).with_fix(place, new.to_string())
    } else {
        finding.with_help(format!(
            "for CUDA 13 and later, write `.version {since}` and `.target {new}`"
        ))
    });
}
