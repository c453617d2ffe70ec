//! `divergent-collective`

use super::divergent_barrier::describe;
use crate::lint::Report;
use crate::lint::analysis::{Collective, FunctionFacts};
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "divergent-collective",
    group: Correctness,
    check: Function(check),
    summary: "Only some threads reach an instruction that a whole warp or warpgroup must run.",
    reason: "
`mma`, `ldmatrix` and every other `.aligned` instruction need all threads of the warp, and `wgmma` and
`setmaxnreg` all of the warpgroup. `shfl.sync`, `vote.sync`, `redux.sync`, `match.sync`, `elect.sync` and
`bar.warp.sync` wait for every lane in their mask; the rule reports them when that is the full mask. If threads
skip such an instruction and carry on, the kernel can hang or compute with garbage.

Matrix instructions also need the threads that have exited. That is reported where the exit depends only on the
thread's index, not on an argument.
",
    bad: "
.visible .entry broadcast(.param .u64 out) {
    .reg .pred %low;
    .reg .b32 %r;
    .reg .b64 %rd;
    ld.param.u64 %rd, [out];
    mov.u32 %r, %laneid;
    setp.lt.u32 %low, %r, 16;
    @%low shfl.sync.idx.b32 %r, %r, 0, 31, 0xffffffff;
    st.u32 [%rd], %r;
}
",
    good: "
.visible .entry broadcast(.param .u64 out) {
    .reg .pred %low;
    .reg .b32 %r;
    .reg .b64 %rd;
    ld.param.u64 %rd, [out];
    mov.u32 %r, %laneid;
    setp.lt.u32 %low, %r, 16;
    @%low shfl.sync.idx.b32 %r, %r, 0, 31, 0x0000ffff;
    st.u32 [%rd], %r;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    for found in function.divergences().iter().filter(|it| it.op.kind != Collective::Barrier) {
        let cause = (function.function.name, found.condition);
        report.add_for(
            cause,
            describe(&RULE, function, found).with_help(match found.op.kind {
                Collective::Members => {
                    "move it to where every lane passes, or leave the absent lanes out of its mask"
                }
                _ => "move it to where every thread passes, and guard only the use of its result",
            }),
        );
    }
}
