//! `unused-variable`

use crate::ast::StatementKind;
use crate::lint::Report;
use crate::lint::analysis::FunctionFacts;
use crate::lint::rule::declare_rule;
use crate::scope::Declaration;

declare_rule! {
    name: "unused-variable",
    group: Unused,
    check: Function(check),
    summary: "A function declares a register or variable that it never uses.",
    reason: "
It is clutter at best, and at worst another name was written in its place. A range such as `%r<8>` is reported
only if none of its registers is used.
",
    bad: "
.visible .entry clear() {
    .shared .u32 total, count;
    st.shared.u32 [total], 0;
}
",
    good: "
.visible .entry clear() {
    .shared .u32 total;
    st.shared.u32 [total], 0;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    let used = function.used_declarations();
    for (at, statement) in function.body.statements.iter().enumerate() {
        if let StatementKind::Variable(variable) = &statement.kind
            && !used.contains(&Declaration::Statement(at as u32))
        {
            let count = variable.count.map_or(String::new(), |count| format!("<{count}>"));
            report.add(
                RULE.finding(format!(
                    "`{}{count}` is never used",
                    function.names().display(variable.name)
                ))
                .at(function.outer.place(variable.name_span), "never used"),
            );
        }
    }
}
