//! The plan: which inputs keep their cubins, which functions are optimised, and the parts that ptxas assembles.
//!
//! Like resolution, it reads summaries only.

mod advice;
mod call_graph;
mod groups;
mod hazards;
mod inlining;
mod keys;
mod restraints;
mod tables;
mod worth_parsing;

use fatbin_writer::Parallel;
use ptx_parser::Version;
use ptx_parser::ast::{Header, Linkage};
use ptx_toolchain::Digest;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::advice::advice_on_ptx;
pub(crate) use self::call_graph::CallGraph;
use self::call_graph::flood;
pub(crate) use self::inlining::{Inlining, Probed};
pub(crate) use self::keys::hash_definition;
pub(crate) use self::restraints::{Changes, Restraints};
pub(crate) use self::worth_parsing::worth_parsing;
use crate::merge::combine_headers;
use crate::resolve::{Resolution, Site, SymbolId};

/// How finely a build divides its inputs, so that an edit assembles only what it changes.
///
/// Functions that call each other inside one input always stay together, and so does a debug build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Split {
    /// Where that saves time, with small kernels in groups.
    #[default]
    Auto,
    /// Each kernel on its own, however small.
    Always,
    /// One run of ptxas for each input, with `--split-compile`.
    Never,
}

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) split: Split,
    /// Whether a cubin among the inputs will do. It does not if there are further options for ptxas.
    pub(crate) keeps_cubins: bool,
    /// Without it, the plan gives the code that nvlink would link.
    pub(crate) optimises: bool,
    /// The newest `.version` that ptxas reads.
    pub(crate) newest_version: Option<Version>,
}

pub(crate) struct Plan<'a> {
    pub(crate) inlining: &'a Inlining<'a>,
    /// In the order of their units.
    pub(crate) parts: Vec<Part>,
    /// For each unit, whether its own cubin is linked.
    pub(crate) keeps_cubin: Vec<bool>,
    settings: Settings,
    restraints: Restraints,
    is_optimised: Vec<bool>,
    /// Whether the optimiser sees each symbol's definition.
    is_imported: Vec<bool>,
    imports: Vec<Vec<usize>>,
    /// The recursive functions whose address their own unit takes. Only in those does ptxas bring the threads together
    /// again, so their parts have to take it too.
    pub(crate) taken_recursions: FxHashSet<Site>,
    /// The header of the optimised parts of each class.
    class_headers: FxHashMap<usize, Header>,
}

/// Definitions of one unit that ptxas assembles in one run.
pub(crate) struct Part {
    pub(crate) unit: usize,
    pub(crate) members: Vec<Site>,
    pub(crate) is_optimised: bool,
    /// Its statements, with a guess at those that inlining adds.
    pub(crate) weight: u64,
    pub(crate) key: Digest,
}

/// The source lines of a part. ptxas sees only their positions in this table.
pub(crate) struct LineTable {
    pub(crate) lines: Vec<u32>,
    starts: FxHashMap<Site, u32>,
    is_written: bool,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        inlining: &'a Inlining<'a>,
        settings: Settings,
        restraints: Restraints,
        threads: &impl Parallel,
    ) -> Self {
        let resolution = inlining.resolution;
        let gains = |id| {
            settings.optimises
                && resolution.marks.keeps(id)
                && inlining.gains(id)
                && !restraints.is_held(resolution.name(id))
        };
        let is_optimised = Vec::from_iter(resolution.ids().map(gains));
        let has_any = is_optimised.contains(&true);
        let is_function =
            |id| resolution.marks.keeps(id) && resolution.chosen(id).function().is_some();
        let imports_of = |id| {
            if is_function(id) {
                inlining.imports(id).iter().map(|it| it.0).collect()
            } else {
                Vec::new()
            }
        };
        let imports = Vec::from_iter(resolution.ids().filter(|_| has_any).map(imports_of));
        let mut is_imported = flood(&imports, (0..resolution.len()).filter(|&it| is_optimised[it]));
        is_imported.resize(resolution.len(), false);

        let mut keeps_cubin = Vec::from_iter(
            resolution
                .units
                .iter()
                .map(|it| it.cubin.is_some() && (settings.keeps_cubins || it.ptx.is_none())),
        );
        for id in resolution
            .ids()
            .filter(|&id| restraints.callee_limits.contains_key(resolution.name(id)))
        {
            resolution.definitions(id).for_each(|site| {
                keeps_cubin[site.unit] &= resolution.units[site.unit].ptx.is_none()
            });
        }
        for id in resolution.ids().filter(|id| is_imported[id.0]) {
            // What is private to a cubin cannot be named from outside it.
            let mut named = resolution.uses(id).map(|edge| resolution.id(edge.to)).chain([id]);
            if is_optimised[id.0] || named.any(|it| !resolution[it].is_public) {
                keeps_cubin[resolution[id].chosen.unit] = false;
            }
        }
        for unit in inlining.misaligning_units().filter(|_| settings.optimises) {
            keeps_cubin[unit] = false;
        }
        // Below sm_70, the target of any one cubin can decide how the threads of all are scheduled.
        let header =
            |id: SymbolId| resolution.units[resolution[id].chosen.unit].summary.header.as_ref();
        if resolution
            .kept()
            .any(|id| is_optimised[id.0] && header(id).is_some_and(|it| it.target.number() >= 70))
        {
            for (unit, keeps) in keeps_cubin.iter_mut().enumerate() {
                *keeps &= !groups::is_dead_weight(resolution, unit, &is_imported);
            }
        }

        let mut classes = FxHashMap::<_, Vec<_>>::default();
        for (unit, class) in resolution.units.iter().zip(&inlining.classes).filter(|_| has_any) {
            class.iter().for_each(|&class| classes.entry(class).or_default().push(unit));
        }
        let class_headers = classes
            .into_iter()
            .map(|(class, units)| (class, combine_headers(units, &mut Vec::new())))
            .collect();
        let mut plan = Self {
            inlining,
            parts: Vec::new(),
            keeps_cubin,
            settings,
            restraints,
            is_optimised,
            is_imported,
            imports,
            taken_recursions: inlining.taken_recursions(),
            class_headers,
        };

        let (digests, minor_size) = (plan.hash_imports(), groups::minor_size(resolution));
        let assembled =
            Vec::from_iter((0..resolution.units.len()).filter(|&unit| !plan.keeps_cubin[unit]));
        plan.parts = threads
            .map(&assembled, |&unit| plan.divide(unit, &digests, minor_size))
            .into_iter()
            .flatten()
            .collect();
        plan
    }

    pub(crate) fn resolution(&self) -> &'a Resolution {
        self.inlining.resolution
    }

    pub(crate) fn is_optimised(&self, id: SymbolId) -> bool {
        self.is_optimised[id.0]
    }

    pub(crate) fn changes(&self) -> Changes<'_> {
        Changes {
            inlining: self.inlining,
            is_changed: &self.is_optimised,
            restraints: &self.restraints,
        }
    }

    /// Whether a part that has this among its [`sources`](Self::sources) calls a private copy of it.
    pub(crate) fn is_copied(&self, id: SymbolId) -> bool {
        let resolution = self.resolution();
        self.inlining.is_copyable(id)
            && !resolution.units[resolution[id].chosen.unit].has_dwarf()
            && !self.restraints.callee_limits.contains_key(resolution.name(id))
    }

    /// The most registers that the device functions of a part may have, if that is less than ptxas would give them.
    pub(crate) fn callee_limit(&self, part: &Part) -> Option<u32> {
        let names =
            part.members.iter().map(|&site| self.resolution().name(self.resolution().id(site)));
        names.filter_map(|name| self.restraints.callee_limits.get(name).copied()).min()
    }

    /// Every definition is visible to the other parts, under a name that no other symbol has.
    pub(crate) fn linkage(&self, site: Site) -> Linkage {
        match self.resolution().global(site).linkage {
            // No copy in a cubin may win over the one whose private variables inlined code shares.
            Some(Linkage::Weak) if self.is_imported[self.resolution().id(site).0] => {
                Linkage::Visible
            }
            linkage => linkage.unwrap_or(Linkage::Visible),
        }
    }

    pub(crate) fn header(&self, part: &Part) -> Header {
        let of_class = self.inlining.classes[part.unit]
            .filter(|_| part.is_optimised)
            .map(|it| self.class_headers[&it].clone());
        let mut header = of_class.unwrap_or_else(|| {
            combine_headers([&self.resolution().units[part.unit]], &mut Vec::new())
        });
        header.version = header.version.min(self.settings.newest_version.unwrap_or(header.version));
        header
    }

    /// The batch that a part can be optimised in together with others.
    pub(crate) fn shared_batch(&self, part: &Part) -> Option<usize> {
        let resolution = self.resolution();
        // One module cannot hold two copies of a function.
        let has_rival =
            || part.members.iter().any(|&site| resolution[resolution.id(site)].is_contested);
        self.inlining.classes[part.unit].filter(|_| {
            part.is_optimised && !resolution.units[part.unit].has_dwarf() && !has_rival()
        })
    }

    /// The members of the parts, and then all that may be inlined into them.
    pub(crate) fn sources<'p>(&self, parts: impl Iterator<Item = &'p Part>) -> Vec<Site> {
        let resolution = self.resolution();
        let mut sites = Vec::from_iter(parts.flat_map(|part| &part.members).copied());
        let mut seen = FxHashSet::from_iter(sites.iter().map(|&site| resolution.id(site).0));
        let mut pending = Vec::from_iter(
            sites.iter().map(|&site| resolution.id(site).0).filter(|&id| self.is_optimised[id]),
        );
        let mut expanded = FxHashSet::default();
        while let Some(function) = pending.pop() {
            if !expanded.insert(function) {
                continue;
            }
            for &import in &self.imports[function] {
                sites.extend(seen.insert(import).then(|| resolution[SymbolId(import)].chosen));
                pending.push(import);
            }
        }
        sites
    }

    /// `None` if the part has no line information, or has it as it was written.
    pub(crate) fn line_table(&self, part: &Part) -> Option<LineTable> {
        let resolution = self.resolution();
        if !self.inlining.has_lines || resolution.units[part.unit].has_dwarf() {
            return None;
        }
        let mut table = LineTable {
            lines: Vec::new(),
            starts: FxHashMap::default(),
            is_written: self.restraints.has_real_lines,
        };
        for site in self.sources([part].into_iter()) {
            table.starts.insert(site, table.lines.len() as u32);
            table.lines.extend(resolution.global(site).function().iter().flat_map(|it| &it.lines));
        }
        Some(table)
    }

    fn divide(&self, unit: usize, digests: &[Digest], minor_size: u64) -> Vec<Part> {
        let resolution = self.resolution();
        let is_member = |&site: &Site| {
            let id = resolution.id(site);
            // Each part defines the shared variables that it uses.
            let is_for_cubin = || resolution[id].sites.iter().any(|it| self.keeps_cubin[it.unit]);
            resolution.marks.keeps(id)
                && resolution.may_win(site)
                && (!resolution.global(site).is_shared() || is_for_cubin())
        };
        let statements =
            |site| resolution.global(site).function().map_or(0, |it| u64::from(it.statements));
        let weight = |site| {
            let id = resolution.id(site);
            let imports =
                self.imports.get(id.0).filter(|_| self.is_optimised(id)).into_iter().flatten();
            statements(site)
                + imports.map(|&it| statements(resolution[SymbolId(it)].chosen)).sum::<u64>()
        };
        let members = resolution.sites_of(unit).filter(is_member).collect();
        let part = |members: Vec<Site>| {
            let is_optimised = members.iter().any(|&site| self.is_optimised(resolution.id(site)));
            let weight = members.iter().map(|&site| weight(site)).sum();
            let part = Part { unit, members, is_optimised, weight, key: Digest::default() };
            Part { key: self.key(&part, digests), ..part }
        };
        groups::divide(resolution, members, self.settings.split, minor_size, weight)
            .into_iter()
            .map(part)
            .collect()
    }
}

impl LineTable {
    /// Whether the part's cubin has positions in this table in the place of lines.
    pub(crate) fn is_pending(&self) -> bool {
        !self.is_written && !self.lines.is_empty()
    }

    /// What ptxas is told for a function's line 1, 2 and so on.
    pub(crate) fn number(&self, function: Site, line: u32) -> u32 {
        let position = self.starts.get(&function).map_or(0, |start| start + line);
        if self.is_written { self.real(position) } else { position }
    }

    /// The line at a position. 0 stands for no line.
    pub(crate) fn real(&self, position: u32) -> u32 {
        position.checked_sub(1).and_then(|at| self.lines.get(at as usize)).copied().unwrap_or(0)
    }
}
