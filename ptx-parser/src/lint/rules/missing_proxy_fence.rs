//! `missing-proxy-fence`

use rustc_hash::FxHashSet;

use crate::ast::Space;
use crate::isa::Role;
use crate::lint::Report;
use crate::lint::analysis::{
    Arrival, Base, FunctionFacts, MemoryAccess, Number, Opcode, Operation, PathSearch, PathStep,
};
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "missing-proxy-fence",
    group: Correctness,
    check: Function(check),
    summary: "An asynchronous operation uses memory that an ordinary store wrote, without a proxy fence.",
    reason: "
Bulk copies, `wgmma` and `tcgen05` reach memory through the async proxy, and barriers order only what goes
through the generic one. Without `fence.proxy.async` between the store and the operation, that can see the old
contents. The fault depends on timing, so tests rarely show it.

The rule reports a path from the store to the operation that has no such fence and no call. A `cp.async`
without `.bulk` counts as an ordinary store.
",
    bad: "
.visible .entry flush(.param .u64 out) {
    .shared .align 16 .b8 stage[16];
    .reg .b64 %rd;
    ld.param.u64 %rd, [out];
    st.shared.v2.u64 [stage], {1, 2};
    bar.sync 0;
    cp.async.bulk.global.shared::cta.bulk_group [%rd], [stage], 16;
}
",
    good: "
.visible .entry flush(.param .u64 out) {
    .shared .align 16 .b8 stage[16];
    .reg .b64 %rd;
    ld.param.u64 %rd, [out];
    st.shared.v2.u64 [stage], {1, 2};
    fence.proxy.async.shared::cta;
    bar.sync 0;
    cp.async.bulk.global.shared::cta.bulk_group [%rd], [stage], 16;
}
",
}

/// The memory that an instruction touches, as far as that is known.
#[derive(Clone, Copy)]
struct Region {
    space: Space,
    base: Option<Base>,
    /// The first byte's offset, and the size if that is known.
    extent: Option<(Number, Option<u32>)>,
}

fn is_asynchronous(operation: Operation) -> bool {
    matches!(operation, Operation::BulkCopy { .. } | Operation::Wgmma | Operation::Tcgen05Read)
}

fn check(function: &FunctionFacts, report: &mut Report) {
    if !function.outer.has(is_asynchronous) {
        return;
    }
    let users = asynchronous_uses(function);
    let Some(mut search) = users.first().and_then(|_| PathSearch::new(function)) else { return };
    let stores = ordinary_stores(function);
    let copies_to_shared = |access: &MemoryAccess| {
        matches!(function.operation(access.statement), Operation::BulkCopy { .. })
            && (access.space, access.role) == (Some(Space::Shared), Role::Store)
    };
    let stores_fill_all = !function.accesses().iter().any(copies_to_shared);
    // The fence that a finding asks for also serves the operations after it.
    let mut mended = FxHashSet::default();
    for (user, used) in users {
        if mended.contains(&(user, used.space)) {
            continue;
        }
        let classify = |at| match function.operation(at) {
            Operation::Call => PathStep::Stop,
            Operation::Barrier | Operation::Mbarrier => PathStep::AnyThread,
            Operation::ProxyFence(space) if space.is_none_or(|it| it == used.space) => {
                PathStep::Stop
            }
            operation if is_asynchronous(operation) && mended.contains(&(at, used.space)) => {
                PathStep::Stop
            }
            _ if stores[at].is_some_and(|it| overlaps(function, it, used, stores_fill_all)) => {
                PathStep::Found
            }
            _ => PathStep::Pass,
        };
        if let Some(Arrival::Statement(store)) = search.back_from(user, false, classify) {
            report.add(describe(function, store, user, used));
            mended.insert((user, used.space));
        }
    }
}

fn describe(
    function: &FunctionFacts,
    store: usize,
    user: usize,
    used: Region,
) -> crate::Diagnostic {
    let what = match used.base {
        Some(base) if base.is_variable() => format!("`{}`", function.base_name(base)),
        _ => format!("`{}` memory", used.space),
    };
    let fence = if used.space == Space::Shared {
        "fence.proxy.async.shared::cta"
    } else {
        "fence.proxy.async.global"
    };
    RULE.finding(format!(
        "no `fence.proxy.async` stands between a store to {what} and this `{}`",
        function.mnemonic(user)
    ))
    .at(function.mnemonic_place(user), "goes through the async proxy")
    .with_related(function.mnemonic_place(store), "goes through the generic proxy")
    .with_help(format!("add `{fence};` after the store, before the barrier if there is one"))
}

fn region(function: &FunctionFacts, access: &MemoryAccess) -> Option<Region> {
    let space = access.actual_space(function)?;
    let is_tensor = function.operation(access.statement) == Operation::BulkCopy { tensor: true };
    let bytes = Some(access.bytes).filter(|&bytes| bytes > 0 && !is_tensor);
    Some(Region {
        space,
        base: access.address.base(),
        extent: access.target().map(|(_, at)| (at, bytes)),
    })
}

/// For each statement, what it writes through the generic proxy.
fn ordinary_stores(function: &FunctionFacts) -> Vec<Option<Region>> {
    let mut stores = vec![None; function.statement_count()];
    for access in function.accesses() {
        let is_ordinary = matches!(
            function.operation(access.statement),
            Operation::Store | Operation::Atomic | Operation::StoreMatrix | Operation::Copy
        );
        if is_ordinary && access.role != Role::Load {
            stores[access.statement] = region(function, access);
        }
    }
    stores
}

/// The statements that go through the async proxy, each with every region that it uses.
fn asynchronous_uses(function: &FunctionFacts) -> Vec<(usize, Region)> {
    let is_copied = |access: &&MemoryAccess| match function.operation(access.statement) {
        Operation::BulkCopy { .. } if access.is_mbarrier => false,
        Operation::BulkCopy { tensor } => !tensor || access.space == Some(Space::Shared),
        _ => false,
    };
    // Stores often fill in the edges of a copy's destination, so that counts only where it is exact.
    let counts = |access: &&MemoryAccess| {
        access.role != Role::Store || access.bytes > 0 && access.address.number.constant().is_some()
    };
    let copied = function.accesses().iter().filter(is_copied).filter(counts);
    let mut uses: Vec<_> =
        copied.filter_map(|it| Some((it.statement, region(function, it)?))).collect();
    let reads_matrices =
        |it: &Opcode| matches!(it.operation, Operation::Wgmma | Operation::Tcgen05Read);
    for at in function.reachable_where(reads_matrices) {
        let reads = function.effects.reads(at).iter();
        let descriptors = reads.filter(|read| function.bindings[read.register].ty.bits() == 64);
        uses.extend(descriptors.map(|descriptor| {
            let base =
                function.content(descriptor.operand).base().filter(|base| base.is_variable());
            (at, Region { space: Space::Shared, base, extent: None })
        }));
    }
    uses.sort_by_key(|&(at, _)| at);
    uses
}

/// Whether it is near-certain that a store writes what an asynchronous operation uses.
///
/// `stores_fill_all` says that no bulk copy brings data into shared memory, so it can only come from stores.
fn overlaps(function: &FunctionFacts, stored: Region, used: Region, stores_fill_all: bool) -> bool {
    let by_elimination = stores_fill_all && used.space == Space::Shared;
    let (base, same) = match (stored.base, used.base) {
        _ if stored.space != used.space => return false,
        (Some(a), Some(b)) => (a, a == b),
        _ => return by_elimination,
    };
    // Dynamic shared memory is a pool of many buffers, and a pointer may lead to many too.
    let one_buffer = function.size(base).is_some() || by_elimination;
    same && match (stored.extent, used.extent) {
        (Some((written, size)), Some((start, length))) => {
            let distance = written.add(start.negate());
            let reaches = distance.high > -i64::from(size.unwrap_or(1));
            let within = length
                .map_or(one_buffer || distance.low <= 0, |length| distance.low < length.into());
            let bounded = distance.high.abs_diff(distance.low) < 1 << 20;
            reaches && within && (one_buffer || bounded)
        }
        _ => one_buffer,
    }
}
