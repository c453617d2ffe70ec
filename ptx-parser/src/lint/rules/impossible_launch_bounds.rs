//! `impossible-launch-bounds`

use crate::Diagnostic;
use crate::ast::{Directive, DirectiveKind, Function, Signature};
use crate::lint::analysis::{BLOCK_THREADS, ModuleFacts, WARP_THREADS, volume};
use crate::lint::rule::declare_rule;
use crate::lint::{Report, Rule};

declare_rule! {
    name: "impossible-launch-bounds",
    group: Correctness,
    check: Module(check),
    summary: "A kernel's directives demand more than the GPU has.",
    reason: "
A block has at most 1024 threads (64 along z), and a cluster 16 blocks. A block's 65,536 registers are split among
four schedulers, so they are handed out to four warps at a time. ptxas assembles a kernel that demands more, and
every launch then fails; with `.maxnreg`, once the kernel takes the registers that it is allowed.

Directives that only set a limit are left to `ignored-launch-bounds`.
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
pub(super) const THREAD_REGISTERS: u64 = 255;
/// A thread's registers are handed out in eights, and to this many threads at a time.
const REGISTER_UNIT: u64 = 8;
const THREAD_UNIT: u64 = 4 * WARP_THREADS;
pub(super) const CLUSTER_BLOCKS: u64 = 16;

/// The guilty directive, one that it clashes with, the message and the help.
pub(super) type Fault<'a> = (&'a Directive, Option<&'a Directive>, String, String);

fn check(facts: &ModuleFacts, report: &mut Report) {
    for kernel in facts.module.functions().filter(|it| it.is_kernel() && it.body.is_some()) {
        let directive = |kind| kernel.signature.directive(kind);
        let block = directive(DirectiveKind::ReqNTid).and_then(|block| {
            threads(block).or_else(|| registers(directive(DirectiveKind::MaxNReg)?, block, 1))
        });
        for fault in
            block.into_iter().chain(directive(DirectiveKind::ReqNCtaPerCluster).and_then(cluster))
        {
            report.add(describe(&RULE, facts, kernel, fault));
        }
    }
}

pub(super) fn describe(
    rule: &'static Rule,
    facts: &ModuleFacts,
    kernel: &Function,
    fault: Fault,
) -> Diagnostic {
    let ((guilty, other, message, help), name) = (fault, facts.module.names.display(kernel.name));
    rule.finding(format!("the launch bounds of `{name}` cannot be met: {message}"))
        .at(facts.place(guilty.span), "more than the GPU has")
        .with_related(other.and_then(|it| facts.place(it.span)), "the size of the block")
        .with_help(help)
}

pub(super) fn block_size(signature: &Signature) -> Option<&Directive> {
    signature.directive(DirectiveKind::ReqNTid).or(signature.directive(DirectiveKind::MaxNTid))
}

/// The threads that a block takes up, which are whole warps.
pub(super) fn occupied(block: &Directive) -> u64 {
    volume(block).min(BLOCK_THREADS).next_multiple_of(WARP_THREADS).max(WARP_THREADS)
}

pub(super) fn threads(block: &Directive) -> Option<Fault<'_>> {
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

pub(super) fn registers<'a>(
    limit: &'a Directive,
    block: &'a Directive,
    blocks: u64,
) -> Option<Fault<'a>> {
    let each = volume(limit).min(THREAD_REGISTERS);
    let threads = (occupied(block) * blocks.clamp(1, BLOCK_THREADS)).next_multiple_of(THREAD_UNIT);
    let needed = each.next_multiple_of(REGISTER_UNIT) * threads;
    (needed > REGISTER_FILE).then(|| {
        let times = if blocks > 1 {
            format!(", times {blocks} blocks of `.minnctapersm`,")
        } else {
            String::new()
        };
        let message = format!(
            "`.maxnreg {}` for the {} threads of `{}`{times} takes {needed} registers",
            volume(limit),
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

pub(super) fn cluster(size: &Directive) -> Option<Fault<'_>> {
    let blocks = volume(size);
    (blocks > CLUSTER_BLOCKS).then(|| {
        let help = format!(
            "no GPU has clusters of more than {CLUSTER_BLOCKS} blocks, and only 8 are portable"
        );
        (size, None, format!("`{}` asks for a cluster of {blocks} blocks", size.kind), help)
    })
}
