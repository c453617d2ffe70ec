//! `large-cluster`

use super::impossible_launch_bounds::CLUSTER_BLOCKS;
use crate::ast::DirectiveKind;
use crate::lint::Report;
use crate::lint::analysis::{ModuleFacts, volume};
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "large-cluster",
    group: Portability,
    check: Module(check),
    summary: "A kernel requires a cluster of more than 8 blocks.",
    reason: "
Only some GPUs have such clusters, and even there the launch fails unless the host has set the kernel's
attribute `CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED`.
",
    bad: "
.visible .entry gather() .reqnctapercluster 4, 4 {
    ret;
}
",
    good: "
.visible .entry gather() .reqnctapercluster 4, 2 {
    ret;
}
",
}

const PORTABLE_BLOCKS: u64 = 8;

fn check(facts: &ModuleFacts, report: &mut Report) {
    for kernel in facts.module.functions() {
        let Some(size) = kernel.signature.directive(DirectiveKind::ReqNCtaPerCluster) else {
            continue;
        };
        let blocks = volume(size);
        if PORTABLE_BLOCKS < blocks && blocks <= CLUSTER_BLOCKS {
            report.add(
                RULE.finding(format!("a cluster of {blocks} blocks is not portable"))
                    .at(facts.place(size.span), "more than 8 blocks")
                    .with_help(format!(
                        "every GPU that has clusters allows {PORTABLE_BLOCKS} blocks"
                    )),
            );
        }
    }
}
