//! The whole program as one module: the output of `ptx link`, and the PTX entry of a fatbin.

use ptx_parser::ast::{Call, Function, Item, Name, Names, Operand};
use ptx_parser::scope::{Globals, References};
use ptx_parser::{Diagnostic, Module, Target, is_driver_function, memory_limits};
use rustc_hash::FxHashSet;

use super::optimised::limit_registers;
use super::{Form, Merged, combine_headers, kept_calls, merge, recursion, sweep};
use crate::error::stop_on_error;
use crate::plan::{Inlining, Restraints};
use crate::resolve::SymbolId;
use crate::{Decision, Error, Inline, Outcome};

/// With no more registers than this, a block can have 1,024 threads.
const ANY_BLOCK_REGISTERS: u32 = 64;

/// How inlining is kept from costing a kernel its launches.
#[derive(Clone, Copy)]
pub(crate) enum Launches<'a> {
    /// ptxas has shown what that takes.
    Measured(&'a Restraints),
    /// No ptxas has seen the code. Only kernels are changed, and each gets a limit on its registers.
    Guaranteed,
    /// Any function may be changed, and a kernel that is left without calls gets the same limit.
    Limited,
}

pub(crate) struct Whole {
    pub(crate) module: Module,
    pub(crate) decisions: Vec<Decision>,
    /// The functions whose last use was inlined.
    pub(crate) gone: FxHashSet<String>,
    /// Why it has to be assembled with `-c`: the rest of a sentence after "because".
    pub(crate) needs_relocatable: Option<String>,
}

/// Every unit has PTX.
pub(crate) fn whole(
    inlining: &Inlining<'_>,
    launches: Launches<'_>,
    arch: Option<Target>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Whole, Error> {
    let resolution = inlining.resolution;
    let mut header = combine_headers(&resolution.units, warnings);
    stop_on_error(warnings)?;
    let lone = if let [unit] = &resolution.units[..] { unit.loaded() } else { None };
    if let Some(loaded) = lone {
        header = loaded.module.header.clone();
    }
    let form =
        if lone.is_some() && inlining.mode != Some(Inline::All) { Form::Lone } else { Form::Whole };
    let sites = resolution.kept().filter(|&id| form == Form::Lone || resolution.is_defined(id));
    let sites = Vec::from_iter(sites.map(|id| resolution[id].chosen));
    let mut merged = merge(resolution, &sites, header, form, warnings)?;
    let mut needs_relocatable = inlining.needs_relocatable().filter(|_| !resolution.is_relocatable);
    merged.is_whole = !resolution.is_relocatable && needs_relocatable.is_none();

    let (mut decisions, mut gone) = (Vec::new(), FxHashSet::default());
    if form == Form::Whole && inlining.mode != Some(Inline::None) {
        let roots = merged.symbols.iter().filter(|(_, id)| resolution.marks.is_root(**id));
        let roots = Vec::from_iter(roots.map(|(name, _)| *name));
        decisions = inline(&mut merged, inlining, &roots, launches);
        if !decisions.is_empty() {
            gone = sweep::unused_functions(&mut merged.module, &roots);
        }
    }
    if !inlining.is_aggressive && !resolution.is_relocatable {
        recursion::fence_calls(&mut merged, inlining);
        let changed = changed(&decisions);
        let doubt = kept_calls::isolate(&mut merged, inlining, |it| changed.contains(it));
        needs_relocatable = needs_relocatable.or(doubt);
    }

    let module = merged.module;
    if lone.is_none() || arch.is_some() {
        let (globals, references) = (Globals::new(&module), std::cell::OnceCell::new());
        let references = || references.get_or_init(|| References::new(&module, &globals));
        warnings.extend(memory_limits(&module, &globals, references, arch.as_slice()));
    }
    stop_on_error(warnings)?;
    Ok(Whole { module, decisions, gone, needs_relocatable })
}

fn inline(
    merged: &mut Merged,
    inlining: &Inlining<'_>,
    roots: &[Name],
    launches: Launches<'_>,
) -> Vec<Decision> {
    let Inlining { resolution, graph, .. } = inlining;
    if inlining.is_aggressive {
        return merged.optimise(inlining, roots, &|_| true);
    }
    if let Launches::Measured(restraints) = launches {
        let decisions =
            merged.optimise(inlining, roots, &|id| !restraints.is_held(resolution.name(id)));
        for (id, kernel, _) in kernels(merged) {
            restraints
                .register_limit(resolution.name(id))
                .into_iter()
                .for_each(|it| limit_registers(kernel, it));
        }
        return decisions;
    }

    let is_guaranteed = matches!(launches, Launches::Guaranteed);
    let is_bounded = |id| resolution.chosen(id).function().is_some_and(|it| it.has_launch_bounds);
    let may_change = |id| match resolution.chosen(id).is_kernel() {
        _ if graph.shares_unbounded_stack(id) => false,
        // The limit would make it spill where nvlink's code does not.
        true => is_bounded(id) || graph.pressure(id) <= ANY_BLOCK_REGISTERS,
        false => !is_guaranteed,
    };
    let decisions = merged.optimise(inlining, roots, &may_change);

    let changed = changed(&decisions);
    for (id, kernel, names) in kernels(merged) {
        if changed.contains(resolution.name(id))
            && !is_bounded(id)
            && (is_guaranteed || !has_calls(kernel, names))
        {
            limit_registers(kernel, ANY_BLOCK_REGISTERS);
        }
    }
    decisions
}

/// The functions that something was inlined into.
fn changed(decisions: &[Decision]) -> FxHashSet<&str> {
    let inlined = decisions.iter().filter(|it| !matches!(it.outcome, Outcome::Kept(_)));
    inlined.map(|it| it.caller.as_str()).collect()
}

fn kernels(merged: &mut Merged) -> impl Iterator<Item = (SymbolId, &mut Function, &Names)> {
    let (Module { items, names, .. }, symbols) = (&mut merged.module, &merged.symbols);
    let names = &*names;
    items.iter_mut().filter_map(move |item| match item {
        Item::Function(it) if it.is_kernel() && it.body.is_some() => {
            Some((symbols[&it.name], it, names))
        }
        _ => None,
    })
}

/// The driver's own functions fit any block.
fn has_calls(kernel: &Function, names: &Names) -> bool {
    let Some(body) = &kernel.body else { return false };
    let mut calls = body.instructions().filter_map(|(_, it)| Call::of(it, &body.operands, names));
    calls.any(|call| !matches!(body.operands.get(call.callee), Operand::Name(it) if is_driver_function(&names.string(it))))
}
