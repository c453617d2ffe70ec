//! `maybe-uninitialised-register`

use rustc_hash::FxHashSet;

use super::uninitialised_register::is_certain;
use crate::flow::{Origin, Ssa, Value};
use crate::lint::Report;
use crate::lint::analysis::{FunctionFacts, PathSearch, PathStep};
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "maybe-uninitialised-register",
    group: Suspicious,
    check: Function(check),
    summary: "A register is read on a path that does not write it.",
    reason: "
The rule looks for a path from the function's start to the read on which every write is skipped. It knows that
two branches or guards on the same predicate, or on the same comparison, go the same way. It does not know that
`i < 4` follows from `i < 2`, so the path may be one that cannot happen.
",
    bad: "
.visible .entry clamp(.param .u64 out) {
    .reg .pred %p;
    .reg .b32 %r<2>;
    .reg .b64 %rd;
    ld.param.u64 %rd, [out];
    mov.u32 %r0, %tid.x;
    setp.lt.u32 %p, %r0, 8;
    @%p ld.u32 %r1, [%rd];
    st.u32 [%rd+4], %r1;
}
",
    good: "
.visible .entry clamp(.param .u64 out) {
    .reg .pred %p;
    .reg .b32 %r<2>;
    .reg .b64 %rd;
    ld.param.u64 %rd, [out];
    mov.u32 %r0, %tid.x;
    setp.lt.u32 %p, %r0, 8;
    @%p ld.u32 %r1, [%rd];
    @%p st.u32 [%rd+4], %r1;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    let Some((ssa, mut search)) = function.ssa().zip(PathSearch::new(function)) else { return };
    let (effects, doubtful) = (&function.effects, doubtful_values(function, ssa));
    let mut reported = FxHashSet::default();
    for at in function.reachable().filter(|&at| effects.is_known(at)) {
        for read in effects.reads(at) {
            if !doubtful[ssa.read_by(read.operand).index()]
                || reported.contains(&read.register)
                || function.only_passes_on(at, read)
                || function.is_alternative(at, read)
                || function.cancels(at, read)
                || is_certain(function, ssa, at, read)
            {
                continue;
            }
            let classify =
                |before| match effects.writes(before).iter().any(|it| it.register == read.register)
                {
                    true => PathStep::StopIfRuns,
                    false => PathStep::Pass,
                };
            if search.back_from(at, true, classify).is_some() {
                reported.insert(read.register);
                let name = function.local_name(read.register);
                report.add(
                    RULE.finding(format!("`{name}` may be read before it is written"))
                        .at(function.operand_place(read.operand), "not every path here writes it")
                        .with_help(format!("give `{name}` a value at the start, or guard the read as the write is guarded")),
                );
            }
        }
    }
}

/// For each value, whether it is undefined on some path through the graph.
fn doubtful_values(function: &FunctionFacts, ssa: &Ssa) -> Vec<bool> {
    let mut doubtful = vec![false; ssa.len()];
    doubtful[Value::UNDEFINED.index()] = true;
    // A shortest such path goes round no loop, so one pass will do.
    for &block in function.cfg.reverse_postorder() {
        let written =
            function.cfg.statements(block).flat_map(|at| Ssa::written_by(&function.effects, at));
        for value in ssa.merges(block).chain(written) {
            doubtful[value.index()] = match ssa.origin(value) {
                Origin::Merge { inputs, .. } => inputs.iter().any(|input| doubtful[input.index()]),
                Origin::Write { kept, .. } => kept.is_some_and(|kept| doubtful[kept.index()]),
                Origin::Undefined | Origin::Incoming => false,
            };
        }
    }
    doubtful
}
