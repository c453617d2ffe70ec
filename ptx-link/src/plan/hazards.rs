//! Where ptxas gives a whole program other behaviour than relocatable code, or the reverse.

use std::collections::BTreeSet;

use ptx_parser::scope::UseKind;
use rustc_hash::FxHashSet;

use super::Inlining;
use crate::demangle::quoted;
use crate::input::{PtxasOptions, Unit};
use crate::resolve::{Site, SymbolId};

/// nvlink starts dynamic shared memory at a multiple of this, whatever its declaration asks for.
const DYNAMIC_ALIGNMENT: u64 = 16;

impl Inlining<'_> {
    /// Why the program, as one module, has to be assembled with `-c`: the rest of a sentence after "because".
    pub(crate) fn needs_relocatable(&self) -> Option<String> {
        let (resolution, graph) = (self.resolution, &self.graph);
        if self.lacks_abi().is_some() {
            return None;
        }
        let is_strict = |id: SymbolId| {
            resolution.chosen(id).is_dynamic_shared() && self.alignment(id) > DYNAMIC_ALIGNMENT
        };
        let has_several_kernels =
            resolution.kept().filter(|&id| resolution.chosen(id).is_kernel()).nth(1).is_some();
        let pads_others = has_several_kernels && self.kernels_to_align().is_empty();
        let of_symbol = |id| {
            let what = match () {
                () if graph.is_recursive(id) => "is recursive",
                () if graph.calls_indirectly(id) => "calls through a pointer",
                () if graph.is_address_taken(id) => "has its address taken",
                () if pads_others && is_strict(id) => {
                    "would have the shared memory of every kernel padded"
                }
                () => return None,
            };
            Some(format!("{} {what}", quoted(&resolution.chosen(id).name)))
        };
        // Threads of a warp that wait for each other get their turns only from sm_70 on.
        let headers = || resolution.units.iter().filter_map(|unit| unit.summary.header.as_ref());
        let may_wait =
            headers().all(|it| it.target.number() < 70) && headers().any(|it| it.may_poll);
        let in_lockstep = || {
            may_wait.then(|| {
                "its threads may wait for each other, under a target below sm_70".to_owned()
            })
        };
        resolution.kept().find_map(of_symbol).or_else(in_lockstep)
    }

    /// The units that declare a function with other alignments than its definition has, as nvcc does for some recursions.
    /// Their own cubins pass those values in the wrong registers.
    pub(super) fn misaligning_units(&self) -> impl Iterator<Item = usize> {
        let resolution = self.resolution;
        let alignments = |site: Site| {
            let signature = resolution.global(site).function()?.signature.as_ref()?;
            Some(Vec::from_iter(signature.iter().flatten().map(|it| it.alignment)))
        };
        let disputed = resolution.kept().filter(|&id| resolution.discord(id).is_some());
        disputed.flat_map(move |id| {
            let defined = alignments(resolution[id].chosen);
            let differs = move |&site: &Site| {
                alignments(site).zip(defined.as_ref()).is_some_and(|(it, defined)| it != *defined)
            };
            resolution.declarations(id).filter(differs).map(|site| site.unit)
        })
    }

    /// The recursive functions whose address is taken in their own unit, even by something that is dropped.
    pub(super) fn taken_recursions(&self) -> FxHashSet<Site> {
        let resolution = self.resolution;
        let recursive = resolution.kept().filter(|&id| self.graph.recurses_in_view(id));
        let units = recursive.flat_map(|id| &resolution[id].sites).map(|site| site.unit);
        // A debug build is not divided.
        let units = units.filter(|&unit| !resolution.units[unit].has_dwarf());
        let sites = BTreeSet::from_iter(units).into_iter().flat_map(|it| resolution.sites_of(it));
        let taken =
            sites.flat_map(|it| resolution.edges(it)).filter(|it| it.kind == UseKind::Address);
        taken.map(|it| it.to).filter(|&it| self.graph.recurses_in_view(resolution.id(it))).collect()
    }

    /// For each symbol, whether a call of it may run a recursion.
    pub(crate) fn may_recurse(&self) -> Vec<bool> {
        self.graph.may_reach(self.resolution.kept().filter(|&id| self.graph.is_recursive(id)))
    }

    /// The functions with such a call, and with products that ptxas may fuse.
    pub(crate) fn fusing_around_recursion(&self, may_recurse: &[bool]) -> Vec<SymbolId> {
        let callers =
            self.resolution.kept().filter(|&id| self.graph.callees(id).any(|it| may_recurse[it.0]));
        callers.filter(|&id| self.may_fuse(id)).collect()
    }

    /// For each symbol, whether it may run code that names a function other than to call it, or a table of them.
    pub(crate) fn may_use_pointers(&self) -> Vec<bool> {
        let (resolution, graph) = (self.resolution, &self.graph);
        let used = |id| resolution.uses(id).map(|edge| resolution.id(edge.to));
        let holds = |id| used(id).any(|it| graph.is_address_taken(it));
        let holds = Vec::from_iter(resolution.ids().map(holds));
        let names_one = |&id: &SymbolId| {
            graph.calls_indirectly(id) || holds[id.0] || used(id).any(|it| holds[it.0])
        };
        graph.may_reach(resolution.kept().filter(names_one))
    }

    /// Why no such module can be assembled with `-c`.
    pub(crate) fn lacks_abi(&self) -> Option<&str> {
        self.resolution
            .units
            .iter()
            .find_map(|unit| unit.summary.header.as_ref()?.lacks_abi.as_deref())
    }

    /// The options that suit all the code when it is one module, or the names of two units that differ.
    pub(crate) fn common_options(&self, later: &PtxasOptions) -> Result<PtxasOptions, [&str; 2]> {
        let resolution = self.resolution;
        let with_code = resolution
            .kept()
            .filter(|&id| resolution.is_defined(id) && resolution.chosen(id).function().is_some());
        let with_code = BTreeSet::from_iter(with_code.map(|id| resolution[id].chosen.unit));
        let mut units = with_code.into_iter().map(|unit| &resolution.units[unit]);
        let settings = |unit: &Unit| {
            (unit.ptx.as_ref().map(|it| it.options.and(later).effect()), unit.is_debug())
        };
        let Some(first) = units.next() else { return Ok(PtxasOptions::default()) };
        match units.find(|unit| settings(unit) != settings(first)) {
            Some(other) => Err([first.name(), other.name()]),
            None => Ok(first.ptx.as_ref().map(|it| it.options.clone()).unwrap_or_default()),
        }
    }

    /// The kernels whose dynamic shared memory asks for more alignment than the link of cubins may give it,
    /// since static variables come first. With each, the largest alignment that any such memory asks for.
    pub(crate) fn kernels_to_align(&self) -> Vec<(SymbolId, u64)> {
        let resolution = self.resolution;
        let asked = |id| {
            let dynamic = resolution
                .uses(id)
                .map(|it| resolution.global(it.to))
                .filter(|it| it.is_dynamic_shared());
            dynamic
                .filter_map(|it| Some(it.data()?.alignment))
                .max()
                .filter(|&it| it > DYNAMIC_ALIGNMENT)
        };
        let Some(alignment) = resolution.kept().filter_map(asked).max() else { return Vec::new() };
        let has_static = |&id: &SymbolId| {
            resolution.chosen(id).function().is_some_and(|it| it.has_shared)
                || resolution
                    .uses(id)
                    .map(|it| resolution.chosen(resolution.id(it.to)))
                    .any(|it| it.is_shared() && it.is_defined)
        };
        let asks = self.graph.may_reach(resolution.kept().filter(|&id| asked(id).is_some()));
        let shifts = self.graph.may_reach(resolution.kept().filter(has_static));
        let kernels = resolution
            .kept()
            .filter(|&id| resolution.chosen(id).is_kernel() && asks[id.0] && shifts[id.0]);
        kernels.map(|id| (id, alignment)).collect()
    }

    fn alignment(&self, id: SymbolId) -> u64 {
        let declarations = self.resolution.declarations(id);
        declarations
            .filter_map(|site| Some(self.resolution.global(site).data()?.alignment))
            .max()
            .unwrap_or(1)
    }
}
