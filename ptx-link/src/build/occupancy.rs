//! Keeps a heavy function behind a pointer from deciding how many warps of a kernel fit on a multiprocessor.
//!
//! A kernel gets the registers of the heaviest function that it may call, whether or not it ever does. ptxas sees
//! that function alone, and so spends registers on it for a small gain. Such a function is assembled again with
//! fewer, and stays so if it does not spill.
//!
//! Only an aggressive build does this. The function then saves more of its caller's registers on entry, so a kernel
//! that mostly takes a short path through it is slower than after nvlink.

use std::collections::BTreeMap;

use cubin::Usage;
use ptx_toolchain::{Ptxas, Runner};
use rustc_hash::{FxHashMap, FxHashSet};

use super::objects;
use super::parts::Order;
use crate::Error;
use crate::plan::Plan;
use crate::resolve::SymbolId;

/// The most registers with which 16 and 12 warps fit. Without a limit it may be 8.
const LIMITS: [u32; 2] = [128, 168];
/// With fewer registers, a function saves more of its caller's. Its frame may gain a byte for so many bytes of code,
/// which makes the stores and loads 2% of its instructions.
const CODE_PER_SAVED_BYTE: u64 = 400;
/// The oldest ptxas that is known to mark its spills in the cubin.
const MARKS_SPILLS: (u32, u32) = (12, 9);

/// The most registers of functions, by their names in the output.
pub(super) type Limits = BTreeMap<String, u32>;
/// The needs of each symbol that is a function.
pub(super) type Usages = Vec<Option<Needs>>;

#[derive(Clone, Copy)]
pub(super) struct Needs {
    usage: Usage,
    code_size: u64,
    spills: bool,
}

/// The limits to put on `order`. `measure` assembles it with some, and gives `None` if ptxas refuses.
pub(super) fn limits(
    order: &Order<'_>,
    runner: &Runner,
    mut measure: impl FnMut(&Limits) -> Result<Option<Usages>, Error>,
) -> Result<Limits, Error> {
    let (plan, candidates, mut limits) = (order.plan, candidates(order), Limits::new());
    if candidates.is_empty() {
        return Ok(limits);
    }
    let before = usages(order, runner)?;
    for limit in LIMITS {
        let adding = |candidates: &FxHashSet<SymbolId>| {
            let outliers = outliers(plan, candidates, &before, limit).into_iter();
            let added = outliers.map(|id| (plan.resolution().name(id).to_owned(), limit));
            Limits::from_iter(added.chain(limits.clone()))
        };
        let tried = adding(&candidates);
        if tried != limits
            && let Some(after) = measure(&tried)?
            && is_harmless(plan, &before, &after)
        {
            let fits = |id: &SymbolId| {
                before[id.0].zip(after[id.0]).is_some_and(|(was, now)| fits(was, now, limit))
            };
            limits = adding(&candidates.iter().copied().filter(fits).collect());
        }
    }
    Ok(limits)
}

pub(super) fn usages(order: &Order<'_>, runner: &Runner) -> Result<Usages, Error> {
    let resolution = order.plan.resolution();
    let files = objects::files(order, false, runner)?.unwrap_or_default();
    let objects = objects::parse(&files, resolution, runner)?;
    let resources = cubin::resources(&objects);
    let spills = objects.iter().enumerate().flat_map(|(at, object)| {
        object.spills().map(move |(it, spills)| ((at, it.name), (it.size, spills)))
    });
    let spills = FxHashMap::from_iter(spills);
    let needs = |name| {
        let usage = *resources.get(name)?;
        let (code_size, spills) = spills.get(&(usage.object, name)).copied().unwrap_or_default();
        Some(Needs { usage, code_size, spills })
    };
    // A private function has its own name in its unit's cubin.
    let of_symbol = |id| needs(resolution.name(id)).or_else(|| needs(&resolution.chosen(id).name));
    Ok(resolution.ids().map(|id| of_symbol(id).filter(|_| resolution.marks.keeps(id))).collect())
}

/// The functions behind a pointer that can be assembled again, and for which the user has set no limit.
fn candidates(order: &Order<'_>) -> FxHashSet<SymbolId> {
    let plan = order.plan;
    let (resolution, graph) = (plan.resolution(), &plan.inlining.graph);
    let marks_spills =
        order.ptxas.map(Ptxas::release).is_some_and(|it| (it.major, it.minor) >= MARKS_SPILLS);
    if !plan.inlining.is_aggressive || !marks_spills {
        return FxHashSet::default();
    }
    let is_behind_pointer =
        graph.may_be_reached(resolution.kept().filter(|&id| graph.is_address_taken(id)));
    let is_free = |id: SymbolId| {
        let at = resolution[id].chosen.unit;
        let unit = &resolution.units[at];
        unit.ptx.is_some() && !unit.is_debug() && !order.limits_registers(at)
    };
    resolution.kept().filter(|&id| is_behind_pointer[id.0] && is_free(id)).collect()
}

/// The functions that have to be held to `limit` for some kernel to come down to it. One that may reach a heavy
/// function other than the `candidates` cannot, and one that gains nothing from inlining keeps nvlink's code.
fn outliers(
    plan: &Plan<'_>,
    candidates: &FxHashSet<SymbolId>,
    usages: &Usages,
    limit: u32,
) -> Vec<SymbolId> {
    let (resolution, graph) = (plan.resolution(), &plan.inlining.graph);
    let heavy = resolution
        .kept()
        .filter(|id| usages[id.0].is_some_and(|it| it.usage.own_registers > limit));
    let (mut outliers, others): (Vec<_>, Vec<_>) = heavy.partition(|id| candidates.contains(id));
    if outliers.is_empty() {
        return outliers;
    }
    let stays_heavy = graph.may_reach(others.into_iter());
    let is_affected = graph.may_reach(resolution.kept().filter(|&id| plan.is_optimised(id)));
    let gains = |&id: &SymbolId| {
        resolution.chosen(id).function().is_some_and(|it| it.is_kernel && !it.has_register_limit)
            && is_affected[id.0]
            && !stays_heavy[id.0]
            && usages[id.0].is_some_and(|it| it.usage.registers > limit)
    };
    let is_reached = graph.may_be_reached(resolution.kept().filter(gains));
    outliers.retain(|id| is_reached[id.0]);
    outliers
}

/// A limit holds for a whole part, and can change any function in it.
fn is_harmless(plan: &Plan<'_>, before: &Usages, after: &Usages) -> bool {
    let (resolution, graph) = (plan.resolution(), &plan.inlining.graph);
    resolution.kept().all(|id| {
        let Some((was, now)) = before[id.0].zip(after[id.0]) else { return true };
        let (was, now) = (was.usage, now.usage);
        let may_overflow = was.is_under_unbounded_kernel || graph.shares_stack_with_alloca(id);
        // Of weak copies, the one with the fewest registers wins.
        let may_be_another = resolution[id].is_contested && now.own_registers != was.own_registers;
        let is_heavier = resolution.chosen(id).is_kernel() && now.registers > was.registers;
        !(may_overflow && now.frame > was.frame || may_be_another || is_heavier)
    })
}

/// Whether a function has come down to `limit` at little cost. Spills can overflow the L1 cache that the added warps
/// share, and then cost more than those gain.
fn fits(was: Needs, now: Needs, limit: u32) -> bool {
    let saved = u64::from(now.usage.frame.saturating_sub(was.usage.frame));
    now.usage.own_registers <= limit && !now.spills && saved * CODE_PER_SAVED_BYTE <= now.code_size
}
