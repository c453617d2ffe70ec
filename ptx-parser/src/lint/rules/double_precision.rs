//! `double-precision`

use crate::flow::has_opcode;
use crate::lint::Report;
use crate::lint::analysis::{FunctionFacts, Operation};
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "double-precision",
    group: Performance,
    check: Function(check),
    summary: "A function whose data is all `.f32` computes in `.f64`.",
    reason: "
Most GPUs run `.f64` at a small fraction of the speed of `.f32`. The usual cause is a literal such as `0.5`
where `0.5f` was meant. The rule reports a function that widens an `.f32`, computes in `.f64`, narrows a result
again, and never loads or stores an `.f64`.
",
    bad: "
.func (.reg .f32 tenth) scale(.reg .f32 x) {
    .reg .f64 wide;
    cvt.f64.f32 wide, x;
    mul.f64 wide, wide, 0.1;
    cvt.rn.f32.f64 tenth, wide;
}
",
    good: "
.func (.reg .f32 tenth) scale(.reg .f32 x) {
    mul.f32 tenth, x, 0.1;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    let (mut widens, mut narrows, mut computes) = (None, None, Vec::new());
    for at in function.reachable().filter(|&at| function.mnemonic(at).contains(".f64")) {
        let mnemonic = function.mnemonic(at);
        match function.operation(at) {
            Operation::Load | Operation::Store | Operation::Atomic => return,
            Operation::Move | Operation::Select => {}
            _ if !has_opcode(mnemonic, "cvt") => computes.push(at),
            _ if mnemonic.contains(".f64.f32") => widens = widens.or(Some(at)),
            _ if mnemonic.contains(".f32.f64") => narrows = Some(at),
            _ => {}
        }
    }
    if let (Some(widens), Some(narrows), Some(&first)) = (widens, narrows, computes.first()) {
        let name = function.names().display(function.function.name);
        report.add(
            RULE.finding(format!("`{name}` works on `.f32` data but computes in `.f64`"))
                .at(
                    function.mnemonic_place(first),
                    format!("1 of {} in this function", computes.len()),
                )
                .with_related(function.mnemonic_place(widens), "widened here")
                .with_related(function.mnemonic_place(narrows), "narrowed here")
                .with_help("look for a double-precision literal or function in the source"),
        );
    }
}
