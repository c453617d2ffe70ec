//! `partial-warp`

use super::impossible_launch_bounds::block_size;
use crate::lint::Report;
use crate::lint::analysis::{ModuleFacts, WARP_THREADS, volume};
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "partial-warp",
    group: Performance,
    check: Module(check),
    summary: "A kernel's block size is not a multiple of 32.",
    reason: "
Threads run in warps of 32, so the last warp of every block has idle lanes that still take up registers and
issue slots. A block of one thread is taken to be meant.
",
    bad: "
.visible .entry step() .reqntid 100 {
    ret;
}
",
    good: "
.visible .entry step() .reqntid 128 {
    ret;
}
",
}

fn check(facts: &ModuleFacts, report: &mut Report) {
    for block in facts.module.functions().filter_map(|kernel| block_size(&kernel.signature)) {
        let threads = volume(block);
        if threads > 1 && !threads.is_multiple_of(WARP_THREADS) {
            let idle = WARP_THREADS - threads % WARP_THREADS;
            report.add(
                RULE.finding(format!(
                    "a block of {threads} threads leaves {idle} lanes of its last warp idle"
                ))
                .at(facts.place(block.span), "not a multiple of 32")
                .with_help(format!(
                    "{} threads take up the same room",
                    threads.saturating_add(idle)
                )),
            );
        }
    }
}
