//! `unused-result`

use crate::flow::Liveness;
use crate::lint::Report;
use crate::lint::analysis::FunctionFacts;
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "unused-result",
    group: Unused,
    check: Function(check),
    summary: "An instruction only computes a value, and nothing reads that value.",
    reason: "
ptxas removes the instruction, so it costs nothing. But it often means that a later instruction reads the wrong
register.
",
    bad: "
.func (.reg .b32 next) advance(.reg .b32 index) {
    add.u32 next, index, 1;
    mov.u32 next, index;
}
",
    good: "
.func (.reg .b32 next) advance(.reg .b32 index) {
    add.u32 next, index, 1;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    let liveness = Liveness::new(&function.bindings, &function.cfg, &function.effects);
    for at in
        function.reachable().filter(|&at| function.effects.is_pure(at) && liveness.is_dead(at))
    {
        let Some(write) = function.effects.writes(at).first() else { continue };
        report.add(
            RULE.finding(format!(
                "the value written to `{}` is never read",
                function.local_name(write.register)
            ))
            .at(function.operand_place(write.operand), "never read"),
        );
    }
}
