//! `unused-parameter`

use crate::lint::Report;
use crate::lint::analysis::FunctionFacts;
use crate::lint::rule::declare_rule;
use crate::scope::Declaration;

declare_rule! {
    name: "unused-parameter",
    group: Unused,
    check: Function(check),
    summary: "A function never uses one of its parameters.",
    reason: "
It often means that another parameter is loaded twice.
",
    bad: "
.visible .entry copy(.param .u64 from, .param .u64 to) {
    .reg .b64 %rd<3>;
    ld.param.u64 %rd0, [from];
    ld.param.u64 %rd1, [from];
    ld.u64 %rd2, [%rd0];
    st.u64 [%rd1], %rd2;
}
",
    good: "
.visible .entry copy(.param .u64 from, .param .u64 to) {
    .reg .b64 %rd<3>;
    ld.param.u64 %rd0, [from];
    ld.param.u64 %rd1, [to];
    ld.u64 %rd2, [%rd0];
    st.u64 [%rd1], %rd2;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    let used = function.used_declarations();
    for (index, parameter) in function.function.signature.parameters.iter().enumerate() {
        if !used.contains(&Declaration::Parameter(index as u32)) {
            report.add(
                RULE.finding(format!(
                    "the parameter `{}` is never used",
                    function.names().display(parameter.name)
                ))
                .at(function.outer.place(parameter.name_span), "never used"),
            );
        }
    }
}
