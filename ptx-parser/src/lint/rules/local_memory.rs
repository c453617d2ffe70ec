//! `local-memory`

use crate::ast::{Space, StatementKind};
use crate::lint::Report;
use crate::lint::analysis::FunctionFacts;
use crate::lint::rule::declare_rule;
use crate::scope::Declaration;

declare_rule! {
    name: "local-memory",
    group: Performance,
    check: Function(check),
    summary: "A function keeps data in local memory.",
    reason: "
Local memory is a part of device memory, far slower than registers. Compilers use it for arrays with an index
that is not constant, and for variables whose address is taken. Spills come later, from ptxas, and do not show
in PTX.
",
    bad: "
.func (.reg .b32 entry) pick(.reg .b32 index) {
    .local .u32 table[2];
    st.local.u32 [table], 3;
    st.local.u32 [table+4], 7;
    ld.local.u32 entry, table[index];
}
",
    good: "
.func (.reg .b32 entry) pick(.reg .b32 index) {
    .reg .pred first;
    setp.eq.u32 first, index, 0;
    selp.u32 entry, 3, 7, first;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    let used = function.used_declarations();
    for (at, statement) in function.body.statements.iter().enumerate() {
        if let StatementKind::Variable(variable) = &statement.kind
            && variable.space == Space::Local
            && used.contains(&Declaration::Statement(at as u32))
        {
            let (name, bytes) =
                (function.names().display(variable.name), variable.size().unwrap_or(0));
            report.add(
                RULE.finding(format!(
                    "`{name}` takes {bytes} bytes of local memory for each thread"
                ))
                .at(function.outer.place(variable.name_span), "in device memory")
                .with_help("index arrays with constants only, or move the data to shared memory"),
            );
        }
    }
}
