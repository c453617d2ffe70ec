//! `out-of-bounds-access`

use crate::lint::analysis::{FunctionFacts, MemoryAccess, Number};
use crate::lint::rule::declare_rule;
use crate::lint::{Report, Rule};

declare_rule! {
    name: "out-of-bounds-access",
    group: Correctness,
    check: Function(check),
    summary: "An access lies outside the variable or parameter that its address is taken from.",
    reason: "
It reads or overwrites whatever lies next, and nothing checks that when the kernel runs.

The rule reports an access whose every possible offset is out of bounds, and one that every thread makes if
`.reqntid` shows that the first or last thread is out of bounds. Arrays without a size are checked only for
negative offsets. An access behind a test of a run-time length is left to `maybe-out-of-bounds-access`.
",
    bad: "
.visible .entry last() {
    .shared .u32 counts[8];
    st.shared.u32 [counts+32], 0;
}
",
    good: "
.visible .entry last() {
    .shared .u32 counts[8];
    st.shared.u32 [counts+28], 0;
}
",
}

/// No loop is unrolled this far past the end of its array.
const UNROLLED_BYTES: i64 = 1 << 16;

fn check(function: &FunctionFacts, report: &mut Report) {
    find(&RULE, false, function, report);
}

/// Reports either the accesses that a test of a length may keep from running, or the others.
pub(super) fn find(
    rule: &'static Rule,
    may_not_run: bool,
    function: &FunctionFacts,
    report: &mut Report,
) {
    for access in function.accesses().iter().filter(|access| access.bytes > 0) {
        let Some((base, offset)) = access.target().filter(|(base, _)| base.is_variable()) else {
            continue;
        };
        let size = function.size(base);
        let end = size.and_then(|size| i64::try_from(size).ok());
        let last_start = end.map_or(i64::MAX, |end| end - i64::from(access.bytes));
        let (first, who) = match offset {
            Number { low, .. } if low > last_start => (low, ""),
            Number { high, .. } if high < 0 => (high, ""),
            Number { low, high, .. } if low >= 0 && high <= last_start => continue,
            _ if !covers_its_range(function, access, offset) => continue,
            Number { low, high, .. } => (if low < 0 { low } else { high }, "one thread "),
        };
        let is_near = (-UNROLLED_BYTES..last_start.saturating_add(UNROLLED_BYTES)).contains(&first);
        let is_tested = is_near
            && function.is_behind_length_test(access.statement, offset.constant().is_some());
        if is_tested != may_not_run || function.never_runs(access.statement) {
            continue;
        }
        let (mnemonic, name) = (function.mnemonic(access.statement), function.base_name(base));
        let side = if first < 0 { "before the start" } else { "past the end" };
        let last = first.saturating_add(i64::from(access.bytes) - 1);
        let further =
            if offset.constant().is_none() && who.is_empty() { ", or further out" } else { "" };
        let declaration =
            size.map_or("declared here".into(), |size| format!("`{name}` has {size} bytes"));
        report.add_for(
            (function.function.name, base, side),
            rule.finding(format!("`{mnemonic}` is out of bounds: it reaches {side} of `{name}`"))
                .at(
                    function.operand_place(access.operand),
                    format!("{who}touches bytes {first} to {last}{further}"),
                )
                .with_related(function.base_place(base), declaration),
        );
    }
}

/// Whether the threads of a block are certain to make the access at both ends of its range.
fn covers_its_range(function: &FunctionFacts, access: &MemoryAccess, offset: Number) -> bool {
    let Some([threads, ..]) = function.shape.required else { return false };
    let width = offset.high.abs_diff(offset.low);
    width.is_multiple_of((threads - 1).max(1))
        && access.is_per_thread(function)
        && function.always_runs(access.statement)
        && function
            .variation(access.operand)
            .step
            .is_some_and(|step| u64::from(step.unsigned_abs()) * (threads - 1) == width)
}
