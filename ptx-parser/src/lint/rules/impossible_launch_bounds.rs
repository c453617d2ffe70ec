//! `impossible-launch-bounds`

use crate::ast::{Directive, DirectiveKind, Signature};
use crate::lint::Report;
use crate::lint::analysis::{BLOCK_THREADS, ModuleFacts, WARP_THREADS, volume};
use crate::lint::rule::declare_rule;
use crate::target::Target;

declare_rule! {
    name: "impossible-launch-bounds",
    group: Correctness,
    check: Module(check),
    summary: "A kernel's directives ask for more than the GPU has.",
    reason: "
A block has at most 1024 threads (64 along z) and 65,536 registers, a thread 255 registers, and a cluster 16
blocks. One multiprocessor holds a limited number of blocks and threads. ptxas assembles a kernel that asks for
more; its launch then fails, or the directive is ignored.
",
    bad: "
.visible .entry heavy() .reqntid 1024 .maxnreg 128 {
    ret;
}
",
    good: "
.visible .entry heavy() .reqntid 512 .maxnreg 128 {
    ret;
}
",
}

const BLOCK_DEPTH: u64 = 64;
const REGISTER_FILE: u64 = 65_536;
const THREAD_REGISTERS: u64 = 255;
/// A thread's registers are handed out in eights.
const REGISTER_UNIT: u64 = 8;
pub(super) const CLUSTER_BLOCKS: u64 = 16;

/// The guilty directive, one that it clashes with, the message and the help.
type Fault<'a> = (&'a Directive, Option<&'a Directive>, String, String);

fn check(facts: &ModuleFacts, report: &mut Report) {
    for kernel in facts.module.functions().filter(|it| it.is_kernel() && it.body.is_some()) {
        let (signature, name) = (&kernel.signature, facts.module.names.display(kernel.name));
        let block = threads(signature)
            .or_else(|| registers(signature))
            .or_else(|| residency(signature, facts.module.target()));
        for (guilty, other, message, help) in block.into_iter().chain(cluster(signature)) {
            report.add(
                RULE.finding(format!("the launch bounds of `{name}` cannot be met: {message}"))
                    .at(facts.place(guilty.span), "more than the GPU has")
                    .with_related(
                        other.and_then(|it| facts.place(it.span)),
                        "the size of the block",
                    )
                    .with_help(help),
            );
        }
    }
}

pub(super) fn block_size(signature: &Signature) -> Option<&Directive> {
    signature.directive(DirectiveKind::ReqNTid).or(signature.directive(DirectiveKind::MaxNTid))
}

/// The threads that a block takes up, which are whole warps.
fn occupied(block: &Directive) -> u64 {
    volume(block).min(BLOCK_THREADS).next_multiple_of(WARP_THREADS).max(WARP_THREADS)
}

fn threads(signature: &Signature) -> Option<Fault<'_>> {
    let block = block_size(signature)?;
    let (kind, count) = (block.kind, volume(block));
    let depth = block.integers().nth(2).filter(|_| kind == DirectiveKind::ReqNTid);
    let (message, help) = match depth {
        _ if count > BLOCK_THREADS => (
            format!("`{kind}` asks for {count} threads"),
            format!("a block has at most {BLOCK_THREADS} threads"),
        ),
        Some(depth) if depth > BLOCK_DEPTH => (
            format!("`{kind}` asks for {depth} threads along z"),
            format!("a block has at most {BLOCK_DEPTH} threads along z"),
        ),
        _ => return None,
    };
    Some((block, None, message, help))
}

fn registers(signature: &Signature) -> Option<Fault<'_>> {
    let limit = signature.directive(DirectiveKind::MaxNReg)?;
    let each = volume(limit);
    if each > THREAD_REGISTERS.next_multiple_of(REGISTER_UNIT) {
        let help = format!("a thread has at most {THREAD_REGISTERS} registers");
        return Some((limit, None, format!("`.maxnreg` allows {each} registers"), help));
    }
    let block = block_size(signature)?;
    let blocks = signature.directive(DirectiveKind::MinNCtaPerSm).map_or(1, volume).max(1);
    let threads = occupied(block).saturating_mul(blocks);
    let needed = each.next_multiple_of(REGISTER_UNIT).saturating_mul(threads);
    (needed > REGISTER_FILE).then(|| {
        let times = if blocks > 1 {
            format!(", times {blocks} blocks of `.minnctapersm`,")
        } else {
            String::new()
        };
        let message = format!(
            "`.maxnreg {each}` for the {} threads of `{}`{times} takes {needed} registers",
            volume(block),
            block.kind
        );
        let most = REGISTER_FILE / threads / REGISTER_UNIT * REGISTER_UNIT;
        let help = format!(
            "there are {REGISTER_FILE} registers: use fewer threads, or at most `.maxnreg {most}`"
        );
        (limit, Some(block), message, help)
    })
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

fn cluster(signature: &Signature) -> Option<Fault<'_>> {
    let size = signature
        .directive(DirectiveKind::ReqNCtaPerCluster)
        .or(signature.directive(DirectiveKind::MaxClusterRank))?;
    let blocks = volume(size);
    (blocks > CLUSTER_BLOCKS).then(|| {
        let help = format!(
            "no GPU has clusters of more than {CLUSTER_BLOCKS} blocks, and only 8 are portable"
        );
        (size, None, format!("`{}` asks for a cluster of {blocks} blocks", size.kind), help)
    })
}
