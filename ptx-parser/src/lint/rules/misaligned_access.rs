//! `misaligned-access`

use crate::lint::Report;
use crate::lint::analysis::{Base, FunctionFacts, MemoryAccess};
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "misaligned-access",
    group: Correctness,
    check: Function(check),
    summary: "An address into a known variable or parameter is not a multiple of the access size.",
    reason: "
An access of N bytes needs an address that is a multiple of N; `ldmatrix` and bulk copies need 16, and tensor
copies 128. ptxas assembles any other, and the kernel then stops with a misaligned address or silently drops
the low bits.

The rule follows addresses through registers, arithmetic and loops. It reports an offset that can never be
aligned, and an access that every thread makes if the addresses of neighbouring threads cannot both be.
",
    bad: "
.visible .entry fetch() {
    .shared .align 16 .b8 tile[256];
    .reg .b32 %r<4>;
    ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [tile+36];
}
",
    good: "
.visible .entry fetch() {
    .shared .align 16 .b8 tile[256];
    .reg .b32 %r<4>;
    ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [tile+32];
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    for access in function.accesses().iter().filter(|access| access.alignment > 1) {
        let Some((base, _)) = access.target() else { continue };
        let Some(label) =
            fault(function, access).filter(|_| !function.never_runs(access.statement))
        else {
            continue;
        };
        let (mnemonic, name) = (function.mnemonic(access.statement), function.base_name(base));
        let (needed, declared) = (access.alignment, function.alignment(base));
        let (what, declaration) = match base {
            Base::Pointee(..) => {
                (format!("what `{name}` points to"), "the pointer is passed here".into())
            }
            _ => (format!("`{name}`"), format!("aligned to {declared} bytes")),
        };
        let excess = access.address.number.remainder(needed.into());
        report.add_for(
            (function.function.name, base, needed, excess),
            RULE.finding(format!("`{mnemonic}` needs {needed}-byte alignment, but this address into {what} is misaligned"))
                .at(function.operand_place(access.operand), label)
                .with_related(function.base_place(base), declaration)
                .with_help(format!("make the offset a multiple of {needed}, or use narrower accesses")),
        );
    }
}

/// What is wrong with the address, if anything.
fn fault(function: &FunctionFacts, access: &MemoryAccess) -> Option<String> {
    let (base, offset) = access.target()?;
    let needed = u64::from(access.alignment);
    let modulus = needed.min(function.alignment(base)).min(1 << offset.known());
    match (offset.remainder(modulus), offset.constant()) {
        (Some(1..), Some(offset)) => {
            return Some(format!("offset {offset} is not a multiple of {modulus}"));
        }
        (Some(excess @ 1..), None) => {
            return Some(format!("always {excess} past a multiple of {modulus}"));
        }
        _ => {}
    }
    // An offset of which nothing is known is not worth the analysis of threads.
    let is_opaque = offset.known() == 0 && offset.high.abs_diff(offset.low) >= u32::MAX.into();
    if is_opaque
        || offset.remainder(needed).is_some()
        || !access.is_per_thread(function)
        || !function.always_runs(access.statement)
    {
        return None;
    }
    let step = function.variation(access.operand).step?.unsigned_abs();
    (u64::from(step) % needed != 0).then(|| format!("neighbouring threads are {step} bytes apart"))
}
