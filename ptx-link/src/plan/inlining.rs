//! Which calls may be inlined, as far as summaries can tell. The optimiser has the last word.

use ptx_parser::ast::{Linkage, TargetOption};
use ptx_parser::scope::UseKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::CallGraph;
use super::tables::constant_tables;
use crate::input::{PtxasOptions, Unit};
use crate::optimise::{Fusing, MOST_TARGETS};
use crate::resolve::{Resolution, SymbolId};
use crate::{Decision, Inline, Linker, Outcome, Reason};

/// The most statements of a function that is assembled again with each part that calls it.
const LARGEST_COPY: u32 = 1_000;

/// For each function that ptxas is asked about, whether it fuses there as predicted.
pub(crate) type Probed = FxHashMap<SymbolId, bool>;

pub(crate) struct Inlining<'r> {
    pub(crate) resolution: &'r Resolution,
    pub(crate) graph: CallGraph,
    /// The mode, if one was asked for. Only then is a debug build inlined.
    pub(crate) mode: Option<Inline>,
    pub(crate) is_aggressive: bool,
    /// The size of the whole program.
    pub(crate) statements: usize,
    /// Whether any unit has line information.
    pub(crate) has_lines: bool,
    /// Code moves only between units of one class. A unit without PTX has none.
    pub(super) classes: Vec<Option<usize>>,
    is_debug: Vec<bool>,
    /// For each unit, whether ptxas fuses multiplications with additions.
    pub(super) contracts: Vec<bool>,
    /// For each unit, its `--maxrregcount`.
    register_limits: Vec<Option<u32>>,
    /// The variables that always hold their initial values.
    pub(crate) constant_tables: FxHashSet<SymbolId>,
    pub(crate) probed: Probed,
}

/// What has to agree for code to mean the same in another unit.
#[derive(PartialEq, Eq, Hash)]
struct Class {
    options: PtxasOptions,
    header_options: Vec<TargetOption>,
    is_32_bit: bool,
    has_dwarf: bool,
    /// The number of a unit that agrees with no other.
    peculiar: Option<usize>,
}

impl<'r> Inlining<'r> {
    /// For units that are assembled apart, each with its own options and then `options`.
    pub(crate) fn of_parts(
        resolution: &'r Resolution,
        linker: &Linker,
        options: &PtxasOptions,
    ) -> Self {
        let mut numbers = FxHashMap::default();
        let class = |(at, unit): (usize, &Unit)| {
            let (ptx, header) = (unit.ptx.as_ref()?, unit.summary.header.as_ref()?);
            let class = Class {
                options: ptx.options.and(options).effect(),
                header_options: header
                    .options
                    .iter()
                    .copied()
                    .filter(|&it| it != TargetOption::TexmodeUnified)
                    .collect(),
                is_32_bit: header.address_size == Some(32),
                has_dwarf: header.has_dwarf,
                peculiar: (header.switches_denormals || header.moves_constants).then_some(at),
            };
            let next = numbers.len();
            Some(*numbers.entry(class).or_insert(next))
        };
        let classes = resolution.units.iter().enumerate().map(class).collect();
        Self::new(
            resolution,
            linker,
            options,
            classes,
            resolution.units.iter().map(Unit::is_debug).collect(),
        )
    }

    /// For units that become one module.
    pub(crate) fn of_whole(
        resolution: &'r Resolution,
        linker: &Linker,
        options: &PtxasOptions,
    ) -> Self {
        let (count, is_debug) =
            (resolution.units.len(), resolution.units.iter().any(Unit::is_debug));
        Self::new(resolution, linker, options, vec![Some(0); count], vec![is_debug; count])
    }

    fn new(
        resolution: &'r Resolution,
        linker: &Linker,
        options: &PtxasOptions,
        classes: Vec<Option<usize>>,
        is_debug: Vec<bool>,
    ) -> Self {
        let contracts = |unit: &Unit| {
            !unit.is_debug()
                && unit.ptx.as_ref().is_some_and(|it| it.options.and(options).contracts())
        };
        let register_limit = |unit: &Unit| unit.ptx.as_ref()?.options.and(options).register_limit();
        let functions = resolution.kept().filter_map(|id| resolution.chosen(id).function());
        Self {
            resolution,
            graph: CallGraph::new(resolution),
            mode: linker.inline,
            is_aggressive: linker.aggressive,
            statements: functions.map(|it| it.statements as usize).sum(),
            has_lines: resolution
                .units
                .iter()
                .any(|unit| unit.summary.header.as_ref().is_some_and(|it| it.has_lines)),
            contracts: resolution.units.iter().map(contracts).collect(),
            register_limits: resolution.units.iter().map(register_limit).collect(),
            constant_tables: constant_tables(resolution),
            probed: Probed::default(),
            classes,
            is_debug,
        }
    }

    /// Why `caller` must go on calling `callee`. `is_revealed` says that the call is through a pointer,
    /// in code that has been changed since its compiler saw it.
    pub(crate) fn refusal(
        &self,
        caller: SymbolId,
        callee: SymbolId,
        is_revealed: bool,
    ) -> Option<Reason> {
        let resolution = self.resolution;
        let body = resolution.with_body(callee);
        let (home, away) = (resolution[caller].chosen.unit, resolution[body].chosen.unit);
        let either = |holds: &dyn Fn(SymbolId) -> bool| holds(callee) || holds(body);
        let is_weak = either(&|id| resolution.chosen(id).linkage == Some(Linkage::Weak));
        let was_visible = home == away || is_weak && resolution.is_defined_in(body, home);
        let is_read = self.classes[home].is_some() && self.classes[away].is_some();
        let refusals = [
            (
                !resolution.is_defined(body) || resolution.chosen(body).is_kernel(),
                Reason::Undefined,
            ),
            (self.mode.is_none() && self.is_debug[home], Reason::Debug),
            (
                self.mode == Some(Inline::None)
                    || either(&|id| resolution.not_to_inline.contains(&id)),
                Reason::Excluded,
            ),
            (was_visible && !is_revealed && self.mode != Some(Inline::All), Reason::SameModule),
            (!is_read, Reason::MachineCode),
            (self.classes[home] != self.classes[away], Reason::Options),
            (
                is_weak && resolution.is_relocatable
                    || resolution[body].is_contested
                    || resolution[caller].is_contested,
                Reason::Replaceable,
            ),
            (self.graph.is_recursive(body), Reason::Recursive),
            (self.graph.may_interleave(caller), Reason::Divergence),
            (
                [caller, body].map(|it| self.fusing(it)).contains(&Fusing::Mispredicted),
                Reason::Rounding,
            ),
        ];
        refusals.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }

    pub(crate) fn fusing(&self, id: SymbolId) -> Fusing {
        match self.probed.get(&id) {
            _ if !self.contracts[self.resolution[id].chosen.unit] => Fusing::Off,
            None => Fusing::Unchecked,
            Some(true) => Fusing::Confirmed,
            Some(false) => Fusing::Mispredicted,
        }
    }

    /// Whether the options for ptxas hold a function to so many registers.
    pub(crate) fn is_limited_to(&self, id: SymbolId, registers: u32) -> bool {
        self.register_limits[self.resolution[id].chosen.unit].is_some_and(|it| it <= registers)
    }

    /// The kernels without launch bounds that call a function of the program.
    pub(crate) fn unbounded_callers(&self) -> impl Iterator<Item = SymbolId> {
        let resolution = self.resolution;
        resolution.kept().filter(move |&id| {
            resolution.chosen(id).function().is_some_and(|it| it.is_kernel && !it.has_launch_bounds)
                && self.graph.callees(id).any(|it| resolution.is_defined(it))
        })
    }

    /// The functions in which ptxas may fuse, and whose rounding has to be written down: those on either side of a call that
    /// may be inlined, and in a module that may be assembled `as_whole`, of any call.
    pub(crate) fn to_pin(&self, as_whole: bool) -> Vec<SymbolId> {
        let resolution = self.resolution;
        let may_fuse = |&id: &SymbolId| self.may_fuse(id);
        if self.is_aggressive || !resolution.kept().any(|id| may_fuse(&id)) {
            return Vec::new();
        }
        let mut is_pinned = vec![false; resolution.len()];
        for caller in resolution.kept().filter(|&id| resolution.chosen(id).function().is_some()) {
            for (callee, is_direct) in self.candidates(caller) {
                let body = resolution.with_body(callee);
                if as_whole && resolution.is_defined(body)
                    || self.refusal(caller, callee, !is_direct).is_none()
                {
                    (is_pinned[caller.0], is_pinned[body.0]) = (true, true);
                }
            }
        }
        resolution.kept().filter(|id| is_pinned[id.0]).filter(may_fuse).collect()
    }

    pub(crate) fn may_fuse(&self, id: SymbolId) -> bool {
        self.contracts[self.resolution[id].chosen.unit]
            && self.resolution.chosen(id).function().is_some_and(|it| it.may_fuse)
    }

    /// Whether anything may be inlined into a function.
    pub(crate) fn gains(&self, id: SymbolId) -> bool {
        let is_indirect = self.graph.calls_indirectly(id);
        self.graph.makes_calls(id)
            && self.candidates(id).any(|(callee, is_direct)| {
                (is_direct || is_indirect) && self.refusal(id, callee, false).is_none()
            })
    }

    /// The functions that the optimiser has to see to improve this one, each once.
    pub(super) fn imports(&self, id: SymbolId) -> Vec<SymbolId> {
        if self.resolution.with_body(id) != id {
            return vec![self.resolution.with_body(id)];
        }
        // A small function of the same module comes along, though it stays a call.
        let admitted = self.candidates(id).filter(|&(callee, is_direct)| {
            self.refusal(id, callee, !is_direct || self.is_copyable(callee)).is_none()
        });
        let mut seen = FxHashSet::default();
        admitted.map(|(callee, _)| callee).filter(|&callee| seen.insert(callee)).collect()
    }

    /// Whether a part that calls this function may have a private copy of it. ptxas then knows which
    /// registers the call leaves alone, as it did in the module that the call was inlined from.
    pub(super) fn is_copyable(&self, id: SymbolId) -> bool {
        let (global, graph) = (self.resolution.chosen(id), &self.graph);
        global.function().is_some_and(|it| !it.is_kernel && it.statements <= LARGEST_COPY)
            && !global.is_weak()
            && self.resolution.with_body(id) == id
            && !graph.is_address_taken(id)
            // The frames of copies are not compared with nvlink's.
            && !graph.shares_unbounded_stack(id)
    }

    /// What a function calls, then what a pointer in it may turn out to be. With each, whether it is called.
    pub(super) fn candidates(&self, id: SymbolId) -> impl Iterator<Item = (SymbolId, bool)> {
        let resolution = self.resolution;
        let named = resolution
            .edges(resolution[id].chosen)
            .map(|it| (resolution.id(it.to), it.kind == UseKind::Call));
        let shapes = resolution.chosen(id).function().into_iter().flat_map(|it| &it.indirect_calls);
        let few =
            shapes.map(|&shape| self.graph.targets(shape)).filter(|it| it.len() <= MOST_TARGETS);
        named
            .filter(|&(it, _)| resolution.chosen(it).function().is_some())
            .chain(few.flatten().map(|&it| (it, false)))
    }

    /// Units whose options differ are not even parsed, which is then not the cause.
    fn explain(&self, caller: SymbolId, callee: SymbolId) -> Reason {
        let resolution = self.resolution;
        let options = |id: SymbolId| {
            Some(resolution.units[resolution[id].chosen.unit].source()?.options.effect())
        };
        let differ =
            || options(caller).zip(options(callee)).is_some_and(|(one, other)| one != other);
        match self.refusal(caller, callee, false) {
            Some(Reason::MachineCode) if differ() => Reason::Options,
            reason => reason.unwrap_or(Reason::Resources),
        }
    }

    /// The report on a function that the optimiser does not change.
    pub(crate) fn kept_calls(&self, id: SymbolId) -> impl Iterator<Item = Decision> {
        let resolution = self.resolution;
        let decision = move |callee: Option<SymbolId>, calls, reason| Decision {
            caller: resolution.name(id).to_owned(),
            callee: callee.map(|it| resolution.name(it).to_owned()),
            calls,
            outcome: Outcome::Kept(reason),
        };
        let direct = resolution
            .edges(resolution[id].chosen)
            .filter(|edge| edge.kind == UseKind::Call)
            .map(move |edge| {
                let callee = resolution.id(edge.to);
                decision(Some(callee), edge.count as usize, self.explain(id, callee))
            });
        let indirect = resolution.chosen(id).function().map_or(0, |it| it.indirect_calls.len());
        direct.chain((indirect > 0).then(|| decision(None, indirect, Reason::Indirect)))
    }
}
