//! `divergent-barrier`

use crate::Diagnostic;
use crate::lint::analysis::{Collective, Divergence, FunctionFacts, Operation, ThreadScope};
use crate::lint::rule::declare_rule;
use crate::lint::{Report, Rule};

declare_rule! {
    name: "divergent-barrier",
    group: Correctness,
    check: Function(check),
    summary: "Only some threads reach an aligned barrier, while others carry on.",
    reason: "
All threads of a warp must run the same `bar` or `barrier.aligned` instruction, and without a thread count so
must all warps of the block. Otherwise the kernel can hang, or pass the barrier early.

Threads that exit are not waited for, so an early `ret` from a kernel is fine. So is a condition that is the
same throughout each warp, if the barrier has a thread count or the other warps run a barrier of their own.
",
    bad: "
.visible .entry exchange(.param .u64 out) {
    .reg .pred %odd;
    .reg .b32 %r<2>;
    .reg .b64 %rd;
    ld.param.u64 %rd, [out];
    mov.u32 %r0, %tid.x;
    and.b32 %r1, %r0, 1;
    setp.ne.u32 %odd, %r1, 0;
    @%odd bra READ;
    st.u32 [%rd], %r0;
    bar.sync 0;
READ:
    ld.u32 %r1, [%rd];
}
",
    good: "
.visible .entry exchange(.param .u64 out) {
    .reg .pred %odd;
    .reg .b32 %r<2>;
    .reg .b64 %rd;
    ld.param.u64 %rd, [out];
    mov.u32 %r0, %tid.x;
    and.b32 %r1, %r0, 1;
    setp.ne.u32 %odd, %r1, 0;
    @%odd bra READ;
    st.u32 [%rd], %r0;
READ:
    bar.sync 0;
    ld.u32 %r1, [%rd];
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    for found in function.divergences().iter().filter(|it| it.op.kind == Collective::Barrier) {
        let cause = (function.function.name, found.condition);
        report.add_for(
            cause,
            describe(&RULE, function, found).with_help(match found.splits {
                ThreadScope::Warp => "move the barrier to where every thread passes",
                _ => "move the barrier to where every thread passes, or give it a thread count",
            }),
        );
    }
}

pub(super) fn describe(
    rule: &'static Rule,
    function: &FunctionFacts,
    found: &Divergence,
) -> Diagnostic {
    let (mnemonic, scope) = (function.names().text(found.op.mnemonic), found.splits.name());
    let label = match function.operation(found.statement) {
        Operation::Call => format!("this call runs `{mnemonic}`"),
        _ => format!("the whole {} must run this", found.op.scope.name()),
    };
    rule.finding(format!("only some threads of a {scope} reach this `{mnemonic}`"))
        .at(function.mnemonic_place(found.statement), label)
        .with_related(
            function.operand_place(found.condition),
            format!("this differs within a {scope}"),
        )
}
