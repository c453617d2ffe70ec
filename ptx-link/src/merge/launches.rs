//! Keeps a program that becomes one module from costing a kernel its launches.

use std::collections::BTreeSet;

use ptx_parser::ast::{Call, Directive, DirectiveKind, Function, Item, Name, Names, Operand};
use ptx_parser::{Module, is_driver_function};
use rustc_hash::FxHashSet;

use super::Merged;
use super::optimised::limit_registers;
use crate::plan::{Inlining, Restraints};
use crate::resolve::{Resolution, SymbolId};

/// With no more registers than this, a block can have 1,024 threads.
const ANY_BLOCK_REGISTERS: u32 = 64;

#[derive(Clone, Copy)]
pub(crate) enum Launches<'a> {
    /// The parts of a cubin have shown what that takes.
    Measured(&'a Restraints),
    /// No ptxas has seen the inlined code. Only kernels are changed, and each gets a limit on its registers.
    Guaranteed(&'a Restraints),
    /// Any function may be changed, and a kernel that is left without calls gets the same limit.
    Limited(&'a Remedies),
}

/// What assembling a module has shown that the next attempt needs.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Remedies {
    pub(crate) restraints: Restraints,
    /// The functions that ptxas is to call as if they were in another module.
    pub(crate) weakened: BTreeSet<SymbolId>,
    /// The functions that do without [fences](super::fences) after a recursion.
    pub(crate) unfenced: BTreeSet<SymbolId>,
    /// A function that needs too many registers with its rounding written down. The module then asks for `-c` instead.
    pub(crate) unpinned: Option<SymbolId>,
}

impl<'a> Launches<'a> {
    pub(super) fn may_inline_into(self, id: SymbolId, inlining: &Inlining<'_>) -> bool {
        let Inlining { resolution, graph, .. } = inlining;
        match self {
            _ if inlining.is_aggressive => true,
            _ if self.restraints().is_held(resolution.name(id)) => false,
            Self::Measured(_) => true,
            _ if graph.shares_unbounded_stack(id) => false,
            // The limit would make it spill where nvlink's code does not.
            _ if resolution.chosen(id).is_kernel() => {
                has_launch_bounds(resolution, id) || graph.pressure(id) <= ANY_BLOCK_REGISTERS
            }
            Self::Guaranteed(_) => false,
            Self::Limited(_) => true,
        }
    }

    pub(super) fn unfenced(self) -> BTreeSet<SymbolId> {
        if let Self::Limited(remedies) = self { remedies.unfenced.clone() } else { BTreeSet::new() }
    }

    pub(super) fn unpinned(self) -> Option<SymbolId> {
        if let Self::Limited(remedies) = self { remedies.unpinned } else { None }
    }

    pub(super) fn weakens(self, id: SymbolId) -> bool {
        matches!(self, Self::Limited(it) if it.weakened.contains(&id))
    }

    /// Gives the kernels their limits. Returns the functions whose registers may still have grown, because they
    /// are changed or `rewritten`, or ptxas now sees their callees.
    pub(super) fn limit_kernels(
        self,
        Merged { module, symbols, .. }: &mut Merged,
        inlining: &Inlining<'_>,
        is_changed: impl Fn(SymbolId) -> bool,
        rewritten: &FxHashSet<SymbolId>,
    ) -> Vec<SymbolId> {
        let (resolution, mut in_doubt) = (inlining.resolution, Vec::new());
        let sees_more = resolution.units.len() > 1 && !module.is_debug();
        let (Module { items, names, .. }, may_use_pointers) = (module, inlining.may_use_pointers());
        for item in items.iter_mut().filter(|_| !inlining.is_aggressive) {
            let Item::Function(function @ Function { body: Some(_), .. }) = item else { continue };
            let Some(&id) = symbols.get(&function.name) else { continue };
            let is_unbounded = !has_launch_bounds(resolution, id);
            // With `-c`, a limit on a kernel is an error if one of its callees needs more. ptxas counts among them
            // the functions that it only names, and 13.0 even unrelated ones if it names a table of functions.
            let takes_limit = function.is_kernel()
                && is_unbounded
                && is_changed(id)
                && match self {
                    Self::Measured(_) => false,
                    Self::Guaranteed(_) => true,
                    Self::Limited(_) => {
                        callees(function, names).next().is_none() && !may_use_pointers[id.0]
                    }
                };
            let unit = |id: SymbolId| resolution[id].chosen.unit;
            let is_foreign = |callee: Name| {
                symbols
                    .get(&callee)
                    .is_none_or(|&it| resolution.is_defined(it) && unit(it) != unit(id))
            };
            let may_differ = || {
                is_changed(id)
                    || rewritten.contains(&id)
                    || sees_more && callees(function, names).any(is_foreign)
            };
            in_doubt.extend((is_unbounded && !takes_limit && may_differ()).then_some(id));

            let measured = self.restraints().register_limit(resolution.name(id));
            let limit = measured.or(takes_limit.then_some(ANY_BLOCK_REGISTERS));
            // A directive would override a lower `--maxrregcount`.
            if let Some(registers) = limit.filter(|&it| !inlining.is_limited_to(id, it)) {
                keep_blocks(function, registers);
            }
        }
        in_doubt
    }

    pub(crate) fn restraints(self) -> &'a Restraints {
        match self {
            Self::Measured(restraints) | Self::Guaranteed(restraints) => restraints,
            Self::Limited(remedies) => &remedies.restraints,
        }
    }
}

fn has_launch_bounds(resolution: &Resolution, id: SymbolId) -> bool {
    resolution.chosen(id).function().is_some_and(|it| it.has_launch_bounds)
}

/// The function or register that each call names. The driver's own functions fit any block, and are left out.
fn callees(function: &Function, names: &Names) -> impl Iterator<Item = Name> {
    let of_body = function.body.iter().flat_map(move |body| {
        let calls =
            body.instructions().filter_map(move |(_, it)| Call::of(it, &body.operands, names));
        calls.map(|call| body.operands.get(call.callee))
    });
    of_body.filter_map(|callee| match callee {
        Operand::Name(name) if !is_driver_function(&names.string(name)) => Some(name),
        _ => None,
    })
}

/// Has a kernel take the blocks that so many registers allow. Launch bounds serve better than a `.maxnreg`, under which
/// ptxas takes all the registers that it may, and obeys a `setmaxnreg` that it would otherwise ignore.
fn keep_blocks(kernel: &mut Function, registers: u32) {
    use DirectiveKind::{MaxNReg, MaxNTid, MinNCtaPerSm, ReqNTid};
    let has = |kind| kernel.signature.directive(kind).is_some();
    if [MaxNReg, MaxNTid, MinNCtaPerSm, ReqNTid].into_iter().any(has) {
        return limit_registers(kernel, registers);
    }
    // Each of four register files has 512 registers for a lane, and holds up to eight warps of a block.
    let threads = 4 * 32 * (512 / registers).min(8);
    kernel.signature.directives.push(Directive::new(MaxNTid, [threads.into()]));
}
