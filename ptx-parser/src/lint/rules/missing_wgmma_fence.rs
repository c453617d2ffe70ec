//! `missing-wgmma-fence`

use crate::ast::Operand;
use crate::flow::Access;
use crate::lint::Report;
use crate::lint::analysis::{Arrival, FunctionFacts, Operation, PathSearch, PathStep};
use crate::lint::rule::declare_rule;
use crate::scope::{Binding, LocalId};

declare_rule! {
    name: "missing-wgmma-fence",
    group: Correctness,
    check: Function(check),
    summary: "No `wgmma.fence` stands before a `wgmma.mma_async` that needs one.",
    reason: "
The fence must come before a warpgroup's first `wgmma.mma_async`, and after anything else that uses its
accumulators or its fragments of A. Only a chain of the same shape on the same accumulators needs none between.
Without it the result is undefined. Some releases of ptxas add the fence themselves, at a cost in speed.
",
    bad: "
.visible .entry product(.param .u64 a, .param .u64 b) {
    .reg .b32 %d<2>;
    .reg .b64 %a, %b;
    ld.param.u64 %a, [a];
    ld.param.u64 %b, [b];
    wgmma.fence.sync.aligned;
    mov.b64 {%d0, %d1}, 0;
    wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%d0, %d1}, %a, %b, 1, 1, 1, 0, 0;
}
",
    good: "
.visible .entry product(.param .u64 a, .param .u64 b) {
    .reg .b32 %d<2>;
    .reg .b64 %a, %b;
    ld.param.u64 %a, [a];
    ld.param.u64 %b, [b];
    mov.b64 {%d0, %d1}, 0;
    wgmma.fence.sync.aligned;
    wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%d0, %d1}, %a, %b, 1, 1, 1, 0, 0;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    if !function.outer.has(|operation| operation == Operation::Wgmma) {
        return;
    }
    let mut products =
        function.reachable_where(|opcode| opcode.operation == Operation::Wgmma).peekable();
    let Some(mut search) = products.peek().and_then(|_| PathSearch::new(function)) else { return };
    for product in products {
        let registers = matrix_registers(function, product);
        let classify = |at| match (function.operation(at), clash(function, at, &registers)) {
            (Operation::WgmmaFence | Operation::Call, _) => PathStep::Stop,
            (_, None) => PathStep::Pass,
            (Operation::Wgmma, _) if shape(function, at) != shape(function, product) => {
                PathStep::Found
            }
            // What is wrong further up has been reported for that instruction.
            (Operation::Wgmma, _) if matrix_registers(function, at) == registers => PathStep::Stop,
            (Operation::Wgmma, _) => PathStep::Pass,
            _ => PathStep::Found,
        };
        // The caller of a function may have run the fence.
        match search.back_from(product, function.function.is_kernel(), classify) {
            Some(Arrival::Statement(at)) => {
                report.add(describe(function, product, clash(function, at, &registers)))
            }
            Some(Arrival::Entry) => report.add(describe(function, product, None)),
            None => {}
        }
    }
}

/// A statement's use of one of the registers. A read by `mov` is none, as ptxas removes such copies.
fn clash<'a>(
    function: &'a FunctionFacts,
    statement: usize,
    registers: &[LocalId],
) -> Option<&'a Access> {
    let reads = match function.operation(statement) {
        Operation::Move | Operation::Wgmma => &[],
        _ => function.effects.reads(statement),
    };
    let mut uses = function.effects.writes(statement).iter().chain(reads);
    uses.find(|it| registers.binary_search(&it.register).is_ok())
}

/// The accumulators and the fragments of A, sorted.
fn matrix_registers(function: &FunctionFacts, product: usize) -> Vec<LocalId> {
    let pool = &function.body.operands;
    let operands =
        function.instruction(product).into_iter().flat_map(|(it, _)| it.operands.iter().take(2));
    let members = operands
        .filter(|&id| matches!(pool.get(id), Operand::Vector(_)))
        .flat_map(|id| pool.get(id).children().iter());
    let mut registers: Vec<_> = members
        .filter_map(|id| match function.bindings[id] {
            Binding::Register(register) => Some(register),
            _ => None,
        })
        .collect();
    registers.sort_unstable();
    registers
}

fn shape<'a>(function: &FunctionFacts<'a>, product: usize) -> Option<&'a str> {
    function.mnemonic(product).split('.').find(|word| word.starts_with("m64"))
}

fn describe(
    function: &FunctionFacts,
    product: usize,
    earlier: Option<&Access>,
) -> crate::Diagnostic {
    let finding = match earlier {
        Some(earlier) => {
            let name = function.local_name(earlier.register);
            RULE.finding(format!(
                "no `wgmma.fence` stands between a use of `{name}` and this `wgmma.mma_async`"
            ))
            .with_related(function.operand_place(earlier.operand), "used here")
        }
        None => RULE.finding("no `wgmma.fence` stands before the first `wgmma.mma_async`"),
    };
    finding
        .at(function.mnemonic_place(product), "uses its registers asynchronously")
        .with_help("add `wgmma.fence.sync.aligned;` just before it")
}
