//! `wrong-state-space`

use crate::ast::{OperandId, Space};
use crate::lint::Report;
use crate::lint::analysis::{FunctionFacts, Opcode, Operation, Window};
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "wrong-state-space",
    group: Correctness,
    check: Function(check),
    summary: "An address of one state space is used as an address of another.",
    reason: "
`mov` gives a variable's address within its own space, `cvta` turns that into a generic address, and `cvta.to`
turns it back. Once an address is in a register, ptxas no longer knows which kind it is, and the access goes to
the wrong memory or faults.

Global addresses are the same as generic ones on every GPU, so mixing those two is not reported. The generic
address of a kernel's parameter is a global one too.
",
    bad: "
.visible .entry publish() {
    .shared .u32 flag;
    .reg .b64 %rd;
    mov.u64 %rd, flag;
    st.u32 [%rd], 1;
}
",
    good: "
.visible .entry publish() {
    .shared .u32 flag;
    .reg .b64 %rd;
    mov.u64 %rd, flag;
    st.shared.u32 [%rd], 1;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    for access in function.accesses() {
        let Some(window) = access.address.window else { continue };
        if !fits(window, access.space) {
            add(function, access.statement, access.operand, access.space, report);
        }
    }
    let converts = |opcode: &Opcode| {
        matches!(opcode.operation, Operation::ToGeneric(_) | Operation::FromGeneric(_))
    };
    for at in function.reachable_where(converts) {
        let (expected, space) = match function.operation(at) {
            Operation::ToGeneric(space) => (Some(space), space),
            Operation::FromGeneric(space) => (None, space),
            _ => continue,
        };
        let Some(operand) = function.instruction(at).and_then(|(it, _)| it.operands.get(1)) else {
            continue;
        };
        let is_wrong = |window: Window| {
            // Code that tests a pointer with `isspacep` converts it to every space that it might be in.
            !fits(window, expected) || !is_within(window, space) && function.always_runs(at)
        };
        if function.content(operand).window.is_some_and(is_wrong) {
            add(function, at, operand, Some(space), report);
        }
    }
}

/// Whether an address will do for an instruction on a space, or with `None` for a generic one.
fn fits(window: Window, expected: Option<Space>) -> bool {
    match expected {
        None => window.generic || window.space == Space::Global,
        Some(space) => is_within(window, space) && (!window.generic || space == Space::Global),
    }
}

/// Among generic addresses, the window of a kernel's parameters lies inside that of global memory.
fn is_within(window: Window, space: Space) -> bool {
    window.space == space
        || window.generic && (window.space, space) == (Space::Param, Space::Global)
}

fn add(
    function: &FunctionFacts,
    statement: usize,
    operand: OperandId,
    used_as: Option<Space>,
    report: &mut Report,
) {
    let content = function.content(operand);
    let Some(window) = content.window.filter(|_| !function.never_runs(statement)) else { return };
    let (mnemonic, space) = (function.mnemonic(statement), window.space);
    let wanted = match (function.operation(statement), used_as) {
        (Operation::FromGeneric(space), _) => format!("a generic address of `{space}` memory"),
        (_, Some(space)) => format!("a `{space}` address"),
        (_, None) => "a generic address".into(),
    };
    let actual = match window.generic {
        true => format!("a generic address of `{space}` memory"),
        false => format!("a `{space}` address"),
    };
    let into =
        content.base().filter(|base| base.is_variable()).map(|base| function.base_name(base));
    let into = into.map_or(String::new(), |name| format!(", in `{name}`"));
    let help = match (window.generic, used_as.is_none_or(|it| it == space)) {
        (_, false) => format!("use `{space}` on the instruction, or an address of the other space"),
        (true, true) => {
            format!("use the address from before `cvta`, or convert it back with `cvta.to{space}`")
        }
        (false, true) => {
            format!("use it as a `{space}` address, or convert it with `cvta{space}` first")
        }
    };
    report.add_for(
        (function.function.name, window.since, content.base(), used_as),
        RULE.finding(format!("`{mnemonic}` takes {wanted}, but this is {actual}{into}"))
            .at(function.operand_place(operand), actual)
            .with_related(
                function.statement_place(window.since as usize),
                "the address comes from here",
            )
            .with_help(help),
    );
}
