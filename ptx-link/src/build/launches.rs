//! Holds optimised code to the launches that the same kernels have after nvlink.
//!
//! Most kernels show by themselves that they launch with any block and that the driver sizes their stack.
//! Only for the others is nvlink's code looked at, which may take assembling it.

use std::collections::BTreeMap;

use cubin::{Resources, Usage};
use ptx_parser::Target;
use ptx_toolchain::Runner;

use super::objects;
use super::parts::Order;
use crate::Error;
use crate::plan::{Changes, Inlining, Restraints};
use crate::resolve::{Resolution, SymbolId};

const MOST_WARPS: u32 = 32;
const MOST_REGISTERS: u32 = 255;
/// A thread's registers are allocated in units of this many.
const GRAIN: u32 = 8;
/// A multiprocessor has this many register files, and a block's warps are dealt out among them.
const PARTITIONS: u32 = 4;

/// What the functions need in nvlink's code, and in ours.
pub(super) type Both<'r> = [&'r Resources<'r>; 2];

/// The kernels that optimisation may have cost a launch. Under a later link, any function that it keeps can do so.
pub(super) fn suspects(
    changes: Changes<'_>,
    resources: &Resources<'_>,
    target: Target,
) -> Vec<SymbolId> {
    let Inlining { resolution, graph, is_aggressive, .. } = changes.inlining;
    let is_affected = graph.may_reach(changes.functions());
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
                || changes.register_limit(id).is_some());
        let may_not_launch = !kernel.has_launch_bounds && usage.registers > same_blocks(1, target);
        let may_overflow = usage.stack.is_none() || graph.shares_stack_with_alloca(id);
        may_not_link || may_overflow || may_not_launch && !is_aggressive
    };
    let is_entry = |id| {
        resolution.chosen(id).is_kernel()
            || resolution.is_relocatable && resolution.marks.is_root(id)
    };
    resolution.kept().filter(|&id| is_affected[id.0] && is_entry(id)).filter(is_suspect).collect()
}

/// What a function needs in nvlink's code, where a private one has its own name.
pub(super) fn usage_before<'r>(
    id: SymbolId,
    resolution: &Resolution,
    before: &'r Resources<'_>,
) -> Option<&'r Usage> {
    before.get(resolution.name(id)).or_else(|| before.get(&resolution.chosen(id).name))
}

/// The changed functions whose frames have grown on a stack that the driver cannot size.
pub(super) fn with_grown_frames(changes: Changes<'_>, [before, after]: Both<'_>) -> Vec<SymbolId> {
    let Inlining { resolution, graph, .. } = changes.inlining;
    let has_grown = |&id: &SymbolId| {
        after.get(resolution.name(id)).is_some_and(|now| {
            (now.is_under_unbounded_kernel || graph.shares_stack_with_alloca(id))
                && usage_before(id, resolution, before).is_none_or(|was| now.frame > was.frame)
        })
    };
    changes.functions().filter(has_grown).collect()
}

/// Adds what it takes to give the suspects back their registers, and holds `held` in any case. Returns those that have too many.
pub(super) fn restrain(
    changes: Changes<'_>,
    suspects: &[SymbolId],
    mut held: Vec<SymbolId>,
    [before, after]: Both<'_>,
    target: Target,
    restraints: &mut Restraints,
) -> Vec<SymbolId> {
    let Inlining { resolution, graph, is_aggressive, .. } = changes.inlining;
    let now = |id| after.get(resolution.name(id));
    let was = |id| usage_before(id, resolution, before);
    let (mut over, limited) = (Vec::new(), restraints.register_limits.len());
    for &kernel in suspects {
        let (Some(now), Some(was), Some(function)) =
            (now(kernel), was(kernel), resolution.chosen(kernel).function())
        else {
            continue;
        };
        let for_launches = match function.has_launch_bounds || *is_aggressive {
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
            && function.is_kernel
            && changes.has(kernel)
            && changes.register_limit(kernel).is_none()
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
        let is_cause = graph.may_be_reached(heavy.iter().copied().filter(|&id| !changes.has(id)));
        held.extend(heavy.into_iter().filter(|&id| changes.has(id)));
        held.extend(changes.functions().filter(|id| is_cause[id.0]));
    }
    // A kernel that no limit has helped gets nvlink's code throughout, as does one whose cause is not found.
    let is_stuck = held.is_empty() && restraints.register_limits.len() == limited;
    let is_reached = graph.may_be_reached(over.iter().filter(|it| it.2 || is_stuck).map(|it| it.1));
    held.extend(changes.functions().filter(|id| is_reached[id.0]));
    restraints.held.extend(held.into_iter().map(|id| resolution.name(id).to_owned()));
    over.into_iter().map(|it| it.1).collect()
}

/// A whole program can need more registers for its calls than the same code in parts, whose kernels have `registers`.
/// These limits keep their blocks.
pub(super) fn limits_as_whole(
    inlining: &Inlining<'_>,
    registers: impl Fn(&str) -> Option<u32>,
    target: Target,
) -> BTreeMap<String, u32> {
    let limit_of = |id| {
        let name = inlining.resolution.name(id);
        let limit = same_blocks(registers(name)?, target);
        (limit < MOST_REGISTERS).then(|| (name.to_owned(), limit))
    };
    inlining.unbounded_callers().filter_map(limit_of).collect()
}

/// The same, for parts that are not linked.
pub(super) fn limits_after(
    parts: &Order<'_>,
    inlining: &Inlining<'_>,
    runner: &Runner,
) -> Result<BTreeMap<String, u32>, Error> {
    let files = objects::files(parts, false, runner)?.unwrap_or_default();
    let resources = cubin::resources(&objects::parse(&files, parts.plan.resolution(), runner)?);
    Ok(limits_as_whole(inlining, |name| resources.get(name).map(|it| it.registers), parts.target))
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
pub(super) fn same_blocks(registers: u32, target: Target) -> u32 {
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
