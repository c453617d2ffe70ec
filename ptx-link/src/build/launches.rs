//! Holds optimised code to the launches that the same kernels have after nvlink.
//!
//! Most kernels show by themselves that they launch with any block and that the driver sizes their stack.
//! Only for the others is nvlink's code looked at, which may take assembling it.

use std::collections::BTreeMap;

use cubin::{Resources, Usage};
use fatbin_writer::{Cubin, Kernel};
use ptx_parser::Target;
use rustc_hash::FxHashSet;

use crate::Error;
use crate::plan::{Inlining, Plan, Restraints};
use crate::resolve::SymbolId;

const MOST_WARPS: u32 = 32;
const MOST_REGISTERS: u32 = 255;
/// A thread's registers are allocated in units of this many.
const GRAIN: u32 = 8;
/// A multiprocessor has this many register files, and a block's warps are dealt out among them.
const PARTITIONS: u32 = 4;

/// The kernels that optimisation may have cost a launch.
pub(super) fn suspects(
    plan: &Plan<'_>,
    resources: &Resources<'_>,
    target: Target,
) -> Vec<SymbolId> {
    let (resolution, graph) = (plan.resolution(), &plan.inlining.graph);
    let is_affected = graph.may_reach(resolution.kept().filter(|&id| plan.is_optimised(id)));
    let is_suspect = |&id: &SymbolId| {
        let Some((usage, kernel)) =
            resources.get(resolution.name(id)).zip(resolution.chosen(id).function())
        else {
            return false;
        };
        // ptxas holds a kernel's own code to its bounds, but not the functions that it calls.
        let has_heavier_callee = usage.registers > usage.own_registers;
        let may_not_link = has_heavier_callee
            && (kernel.has_launch_bounds
                || kernel.has_register_limit
                || plan.register_limit(id).is_some());
        let may_not_launch = !kernel.has_launch_bounds && usage.registers > same_blocks(1, target);
        let may_overflow = usage.stack.is_none() || graph.shares_stack_with_alloca(id);
        may_not_link || may_overflow || may_not_launch && !plan.inlining.is_aggressive
    };
    resolution
        .kept()
        .filter(|&id| is_affected[id.0] && resolution.chosen(id).is_kernel())
        .filter(is_suspect)
        .collect()
}

/// Adds what it takes to give the suspects back their launches. `before` describes nvlink's code.
pub(super) fn restrain(
    plan: &Plan<'_>,
    suspects: &[SymbolId],
    [before, after]: [&Resources<'_>; 2],
    target: Target,
    restraints: &mut Restraints,
) {
    let (resolution, graph) = (plan.resolution(), &plan.inlining.graph);
    let now = |id| after.get(resolution.name(id));
    // A private function has its own name in its unit's cubin.
    let was =
        |id| before.get(resolution.name(id)).or_else(|| before.get(&resolution.chosen(id).name));
    let optimised = Vec::from_iter(resolution.kept().filter(|&id| plan.is_optimised(id)));
    let mut held = Vec::from_iter(optimised.iter().copied().filter(|&id| {
        let has_grown = |now: &Usage| was(id).is_none_or(|was| now.frame > was.frame);
        now(id).is_some_and(|now| {
            (now.is_under_unbounded_kernel || graph.shares_stack_with_alloca(id)) && has_grown(now)
        })
    }));

    let (mut over, limited) = (Vec::new(), restraints.register_limits.len());
    for &kernel in suspects {
        let (Some(now), Some(was), Some(function)) =
            (now(kernel), was(kernel), resolution.chosen(kernel).function())
        else {
            continue;
        };
        let for_launches = match function.has_launch_bounds || plan.inlining.is_aggressive {
            true => MOST_REGISTERS,
            false => same_blocks(was.registers, target),
        };
        // Either count is known to be within the kernel's own limit.
        let has_limit = function.has_launch_bounds || function.has_register_limit;
        let limit = for_launches.min(if has_limit {
            was.registers.max(now.own_registers)
        } else {
            MOST_REGISTERS
        });
        if now.own_registers > limit
            && plan.is_optimised(kernel)
            && plan.register_limit(kernel).is_none()
        {
            restraints.register_limits.insert(resolution.name(kernel).to_owned(), limit);
            over.push((limit, kernel, false));
        } else if now.registers > limit {
            over.push((limit, kernel, now.own_registers > limit));
        }
    }

    over.sort_unstable();
    for kernels in over.chunk_by(|one, other| one.0 == other.0) {
        let is_reached = graph.may_be_reached(kernels.iter().map(|it| it.1));
        // Few of the functions behind pointers count for a kernel, and none that is or was heavier than it.
        let is_within = |usage: Option<&Usage>, of_kernels: Option<u32>| {
            usage.is_none_or(|it| Some(it.registers) <= of_kernels)
        };
        let most_now = kernels.iter().filter_map(|it| Some(now(it.1)?.registers)).max();
        let most_before = kernels.iter().filter_map(|it| Some(was(it.1)?.registers)).max();
        let is_heavy = |id: SymbolId| {
            !resolution.chosen(id).is_kernel()
                && now(id).is_some_and(|it| it.own_registers > kernels[0].0)
                && is_within(now(id), most_now)
                && is_within(was(id), most_before)
        };
        let heavy =
            Vec::from_iter(resolution.kept().filter(|&id| is_reached[id.0] && is_heavy(id)));
        // ptxas keeps a caller's values out of the registers of a callee beside it, so unchanged code can grow too.
        let is_cause =
            graph.may_be_reached(heavy.iter().copied().filter(|&id| !plan.is_optimised(id)));
        held.extend(heavy.into_iter().filter(|&id| plan.is_optimised(id)));
        held.extend(optimised.iter().filter(|id| is_cause[id.0]));
    }
    // A kernel that no limit has helped gets nvlink's code throughout, as does one whose cause is not found.
    let is_stuck = held.is_empty() && restraints.register_limits.len() == limited;
    let is_reached = graph.may_be_reached(over.iter().filter(|it| it.2 || is_stuck).map(|it| it.1));
    held.extend(optimised.iter().filter(|id| is_reached[id.0]));
    restraints.held.extend(held.into_iter().map(|id| resolution.name(id).to_owned()));
}

/// A whole program can need more registers for its calls than the same code in `cubin`. These limits keep the blocks of the
/// kernels that are near one. A kernel that is far below would be slowed, since ptxas takes what a limit offers.
pub(super) fn limits_as_whole(inlining: &Inlining<'_>, cubin: &[u8]) -> BTreeMap<String, u32> {
    let (resolution, Ok(cubin)) = (inlining.resolution, Cubin::parse(cubin)) else {
        return BTreeMap::new();
    };
    let is_open = |&id: &SymbolId| {
        resolution.chosen(id).function().is_some_and(|it| !it.has_launch_bounds)
            && inlining.graph.callees(id).next().is_some()
    };
    let open =
        FxHashSet::from_iter(resolution.kept().filter(is_open).map(|id| resolution.name(id)));
    let limit_of = |kernel: &Kernel| {
        let limit = same_blocks(kernel.registers, cubin.target());
        let is_near = limit < MOST_REGISTERS && 4 * kernel.registers >= 3 * limit;
        (is_near && open.contains(kernel.name.as_str())).then(|| (kernel.name.clone(), limit))
    };
    cubin.kernels().iter().filter_map(limit_of).collect()
}

/// If `error` is that a kernel calls a function with more registers than it may have, limits all that the kernel
/// may call. nvlink leaves that to the user. Any other error is passed on, and so is one that stays.
pub(super) fn fit_callees(
    error: Error,
    inlining: &Inlining<'_>,
    restraints: &mut Restraints,
) -> Result<(), Error> {
    let (resolution, before) = (inlining.resolution, restraints.callee_limits.clone());
    for (kernel, limit) in error.diagnostics().iter().filter_map(|it| exceeded_limit(&it.message)) {
        let is_reached = inlining
            .graph
            .may_be_reached(resolution.kept().filter(|&id| resolution.name(id) == kernel));
        for id in
            resolution.kept().filter(|&id| is_reached[id.0] && !resolution.chosen(id).is_kernel())
        {
            let own =
                restraints.callee_limits.entry(resolution.name(id).to_owned()).or_insert(limit);
            *own = limit.min(*own);
        }
    }
    if restraints.callee_limits == before { Err(error) } else { Ok(()) }
}

/// The kernel and its limit, as ptxas, nvlink and our own linker state them.
fn exceeded_limit(message: &str) -> Option<(&str, u32)> {
    let (kernel, rest) = message
        .split_once("' with max regcount of ")
        .or_else(|| message.split_once("` may have "))?;
    Some((kernel.rsplit(['\'', '`']).next()?, rest.split(' ').next()?.parse().ok()?))
}

/// The most registers that allow every block that `registers` allow.
fn same_blocks(registers: u32, target: Target) -> u32 {
    let per_block: u32 = if matches!(target.number(), 53 | 62) { 32 << 10 } else { 64 << 10 };
    let per_lane = per_block / PARTITIONS / 32;
    let warps =
        (per_lane / registers.max(1).next_multiple_of(GRAIN)).clamp(1, MOST_WARPS / PARTITIONS);
    (per_lane / warps / GRAIN * GRAIN).min(MOST_REGISTERS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_the_steps_of_the_largest_block() {
        let limits =
            [1, 64, 65, 73, 81, 97, 129, 169, 255].map(|it| same_blocks(it, Target::sm(90)));
        assert_eq!(limits, [64, 64, 72, 80, 96, 128, 168, 255, 255]);
        assert_eq!(same_blocks(20, Target::sm(62)), 32);
    }
}
