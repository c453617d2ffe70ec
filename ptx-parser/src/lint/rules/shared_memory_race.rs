//! `shared-memory-race`

use crate::Diagnostic;
use crate::lint::Report;
use crate::lint::analysis::FunctionFacts;
use crate::lint::rule::declare_rule;
use crate::lint::simulation::{AccessKind, Race};

declare_rule! {
    name: "shared-memory-race",
    group: Correctness,
    check: Function(check),
    summary: "Two threads reach the same shared bytes, one of them writing, and no barrier orders them.",
    reason: "
What is read, or what is left in memory, then depends on which thread comes first. The usual cause is a missing
`bar.sync` (`__syncthreads()`): between filling a tile and using it, or between using it and filling it again.

The rule runs one block of each kernel on unknown inputs, through its loops and calls. It knows the barriers of
blocks and warps, named barriers, mbarriers, atomics and asynchronous copies. It reports a race only with two
threads and the byte that both reach, and says which block it took: without `.reqntid` or `.maxntid`, the
largest that fits the kernel's arrays.
",
    bad: "
.visible .entry reverse() .reqntid 64 {
    .shared .u32 tile[64];
    .reg .b32 %t, %tile, %at;
    mov.u32 %t, %tid.x;
    mov.u32 %tile, tile;
    mad.lo.s32 %at, %t, 4, %tile;
    st.shared.u32 [%at], %t;
    mad.lo.s32 %at, %t, -4, %tile;
    ld.shared.u32 %t, [%at+252];
}
",
    good: "
.visible .entry reverse() .reqntid 64 {
    .shared .u32 tile[64];
    .reg .b32 %t, %tile, %at;
    mov.u32 %t, %tid.x;
    mov.u32 %tile, tile;
    mad.lo.s32 %at, %t, 4, %tile;
    st.shared.u32 [%at], %t;
    bar.sync 0;
    mad.lo.s32 %at, %t, -4, %tile;
    ld.shared.u32 %t, [%at+252];
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    if function.function.is_kernel() {
        for race in function.simulate(false).races {
            // Kernels that call the same function share its races.
            let cause = race.accesses.map(|it| it.span.start);
            report.add_for(cause, describe(function, &race));
        }
    }
}

/// A thread's index or a block's size, without the axes that the block does not have.
pub(super) fn coordinates(numbers: [usize; 3], block: [usize; 3], separator: &str) -> String {
    let axes = block.iter().rposition(|&extent| extent > 1).unwrap_or(0) + 1;
    numbers[..axes].iter().map(usize::to_string).collect::<Vec<_>>().join(separator)
}

fn describe(function: &FunctionFacts, race: &Race) -> Diagnostic {
    let [earlier, later] = race.accesses;
    let name = function.names().display(race.variable.name);
    let byte = race.offset.map_or("a byte".into(), |offset| format!("byte {offset}"));
    let [first, second] = race.accesses.map(|it| {
        let verb = match it.kind {
            AccessKind::Read => "reads",
            AccessKind::Write => "writes",
            AccessKind::Update => "updates",
        };
        format!("thread {} {verb}", coordinates(it.thread, race.block, ","))
    });
    let help = match race.is_within_warp {
        _ if earlier.is_in_flight => {
            "wait for the copy to complete, and then for the other threads"
        }
        _ if earlier.span == later.span && earlier.kind == AccessKind::Write => {
            "let only one thread store there, or put a barrier between the stores"
        }
        true => {
            "put `bar.sync` (`__syncthreads()`) between the two, or `bar.warp.sync` (`__syncwarp()`) if the threads are always in one warp"
        }
        false => "put `bar.sync` (`__syncthreads()`) between the two",
    };
    let (kernel, block) = (
        function.names().display(function.function.name),
        coordinates(race.block, race.block, " x "),
    );
    let data = if race.depends_on_data { ", for some inputs" } else { "" };
    let when = if earlier.is_in_flight { " asynchronously" } else { "" };
    RULE.finding(format!("{second} {byte} of `{name}`, which {first}, with no barrier between"))
        .at(function.outer.place(later.span), format!("{second} it here"))
        .with_related(function.outer.place(earlier.span), format!("{first} it here{when}"))
        .with_help(help)
        .with_help(format!("this happens when `{kernel}` runs in blocks of {block} threads{data}"))
}
