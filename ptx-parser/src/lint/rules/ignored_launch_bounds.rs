//! `ignored-launch-bounds`

use super::impossible_launch_bounds::{
    Fault, THREAD_REGISTERS, block_size, cluster, describe, occupied, registers, threads,
};
use crate::ast::{Directive, DirectiveKind, Signature};
use crate::lint::Report;
use crate::lint::analysis::{ModuleFacts, volume};
use crate::lint::rule::declare_rule;
use crate::target::Target;

declare_rule! {
    name: "ignored-launch-bounds",
    group: Performance,
    check: Module(check),
    summary: "A kernel's limits or hints allow more than the GPU has.",
    reason: "
`.maxntid`, `.maxnreg` and `.maxclusterrank` are upper bounds, and `.minnctapersm` is a hint. One that the GPU
cannot reach stops no launch by itself, but the kernel is not tuned as its author meant.
",
    bad: "
.visible .entry crowded() .maxntid 1024 .minnctapersm 4 {
    ret;
}
",
    good: "
.visible .entry crowded() .maxntid 1024 .minnctapersm 2 {
    ret;
}
",
}

fn check(facts: &ModuleFacts, report: &mut Report) {
    for kernel in facts.module.functions().filter(|it| it.is_kernel() && it.body.is_some()) {
        let signature = &kernel.signature;
        let block = (signature.directive(DirectiveKind::MaxNTid).and_then(threads))
            .or_else(|| register_limit(signature))
            .or_else(|| residency(signature, facts.module.target()));
        let cluster = signature.directive(DirectiveKind::MaxClusterRank).and_then(cluster);
        for fault in block.into_iter().chain(cluster) {
            report.add(describe(&RULE, facts, kernel, fault));
        }
    }
}

fn register_limit(signature: &Signature) -> Option<Fault<'_>> {
    let limit = signature.directive(DirectiveKind::MaxNReg)?;
    if volume(limit) > THREAD_REGISTERS + 1 {
        let help = format!("a thread has at most {THREAD_REGISTERS} registers");
        return Some((limit, None, format!("`.maxnreg` allows {} registers", volume(limit)), help));
    }
    let is_impossible = |block: &&Directive| {
        block.kind == DirectiveKind::ReqNTid && registers(limit, block, 1).is_some()
    };
    let block = block_size(signature).filter(|block| !is_impossible(block))?;
    registers(limit, block, signature.directive(DirectiveKind::MinNCtaPerSm).map_or(1, volume))
}

fn residency(signature: &Signature, target: Target) -> Option<Fault<'_>> {
    let (least, block) =
        (signature.directive(DirectiveKind::MinNCtaPerSm)?, block_size(signature)?);
    let (most_threads, most_blocks) = multiprocessor(target);
    let (blocks, most) = (volume(least), most_blocks.min(most_threads / occupied(block)));
    (blocks > most).then(|| {
        let message = format!("`.minnctapersm` asks for {blocks} blocks of {} threads", volume(block));
        let help = format!(
            "a multiprocessor of {target} holds at most {most_threads} threads and {most_blocks} blocks, so {most} of these"
        );
        (least, Some(block), message, help)
    })
}

/// The threads and blocks that one multiprocessor holds.
fn multiprocessor(target: Target) -> (u64, u64) {
    match target.number() {
        ..50 => (2048, 16),
        75 => (1024, 16),
        86..=88 => (1536, 16),
        89 | 101 | 110 | 120 | 121 => (1536, 24),
        _ => (2048, 32),
    }
}
