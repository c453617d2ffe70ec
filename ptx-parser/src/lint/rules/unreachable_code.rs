//! `unreachable-code`

use crate::lint::Report;
use crate::lint::analysis::{FunctionFacts, Operation};
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "unreachable-code",
    group: Unused,
    check: Function(check),
    summary: "No path leads to an instruction.",
    reason: "
It often means that a branch has lost its guard or goes to the wrong label. A spare `bra`, `ret`, `exit` or
`trap`, as compilers leave behind, is not reported.
",
    bad: "
.visible .entry done(.param .u64 out) {
    .reg .b64 %rd;
    ld.param.u64 %rd, [out];
    ret;
    st.u32 [%rd], 1;
}
",
    good: "
.visible .entry done(.param .u64 out) {
    .reg .b64 %rd;
    ld.param.u64 %rd, [out];
    st.u32 [%rd], 1;
    ret;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    // The last reachable instruction, until something after it has been reported.
    let mut jump = None;
    for (at, _) in function.body.instructions() {
        if function.cfg.is_reachable(function.cfg.block_of(at)) {
            jump = Some(at);
        } else if !matches!(
            function.operation(at),
            Operation::Branch | Operation::Return | Operation::Exit
        ) && let Some(jump) = jump.take()
        {
            report.add(
                RULE.finding("this code is unreachable")
                    .at(function.statement_place(at), "nothing branches here")
                    .with_related(function.statement_place(jump), "control never goes past this"),
            );
        }
    }
}
