//! Linking: one module for each virtual target, shared between targets where it would be the same.

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use fatbin_writer::FileKind;
use ptx_parser::{Diagnostic, Module, Target};

use super::session::Session;
use super::sources::{self, Given, Origin};
use super::targets::Entries;
use super::{Kernel, codes, source_lines};
use crate::graph::Graph;
use crate::link::Judge;
use crate::{Error, Input, Linker, MachineCode};

/// The result of one link.
pub(super) struct Unit {
    pub(super) module: Module,
    pub(super) graph: Graph,
    /// What only nvlink can add to it.
    pub(super) machine_code: Vec<MachineCode>,
    /// Whether the link warned. An instruction that ptxkit finds invalid is only a warning there.
    pub(super) is_suspect: bool,
    /// The indices of its sources, if they give the same PTX whatever the target.
    fixed_sources: Option<Vec<usize>>,
}

pub(super) struct Units {
    pub(super) list: Vec<Unit>,
    by_target: BTreeMap<Target, usize>,
}

impl Units {
    /// `inputs` has one element for each source: `None` for CUDA source, which is compiled here.
    pub(super) fn link(
        sources: &[Given],
        inputs: &[Option<Input>],
        entries: &Entries,
        session: &mut Session<'_>,
    ) -> Result<Self, Error> {
        let mut is_optional: BTreeMap<Target, bool> = BTreeMap::new();
        for entry in entries.cubins.iter().chain(&entries.ptx) {
            *is_optional.entry(entry.source).or_insert(true) &= entry.optional;
        }
        let mut compiled = compile_cuda(sources, is_optional.keys().copied(), session)?;
        let mut linker = session.build.linker.clone();
        if linker.wants_libdevice {
            linker.libdevice = Some(session.libdevice()?);
        }

        let mut units = Self { list: Vec::new(), by_target: BTreeMap::new() };
        for (target, is_optional) in is_optional {
            session.runner.check_cancelled()?;
            // No ptxas will see an optional entry, and what is wrong with it is not worth a warning.
            linker.judge = if is_optional { Judge::Table } else { Judge::Ptxas };
            let chosen: Vec<usize> =
                (0..sources.len()).filter(|&at| sources[at].is_for(target)).collect();
            let input = |&at: &usize| inputs[at].clone().or_else(|| compiled.remove(&(at, target)));
            let inputs: Vec<Input> = chosen.iter().filter_map(input).collect();
            let is_fixed =
                !linker.wants_libdevice && chosen.iter().all(|&at| is_plain_ptx(&sources[at]));
            match units.add(target, &inputs, is_fixed.then_some(chosen), &mut linker, session) {
                Err(_) if is_optional => session
                    .report
                    .choose(format!("the inputs do not suit {target}, so it gets no PTX")),
                result => result?,
            }
        }
        Ok(units)
    }

    fn add(
        &mut self,
        target: Target,
        inputs: &[Input],
        fixed_sources: Option<Vec<usize>>,
        linker: &mut Linker,
        session: &mut Session<'_>,
    ) -> Result<(), Error> {
        if inputs.is_empty() {
            return Err(Error::setting(format!("none of the inputs is for {target}")));
        }
        let serves = |unit: &Unit| {
            fixed_sources.is_some()
                && unit.fixed_sources == fixed_sources
                && unit.module.target().assembles_for(target)
        };
        let index = self.list.iter().position(serves).unwrap_or(self.list.len());
        if index == self.list.len() {
            let (linked, graph) = linker.arch(target).link_found(inputs.to_vec())?;
            let is_suspect = !linked.warnings.is_empty();
            session.report.warn(linked.warnings);
            if session.build.report_inlining {
                session.report.decide(linked.decisions);
            }
            self.list.push(Unit {
                module: linked.module,
                graph,
                machine_code: linked.machine_code,
                is_suspect,
                fixed_sources,
            });
        }
        self.by_target.insert(target, index);
        Ok(())
    }

    /// `None` for an optional target that the inputs do not suit.
    pub(super) fn index_of(&self, target: Target) -> Option<usize> {
        self.by_target.get(&target).copied()
    }

    /// The kernels of all units, each once.
    pub(super) fn kernels(&self) -> Result<Vec<Kernel>, Error> {
        let mut kernels: Vec<Kernel> = Vec::new();
        let mut first_seen = HashMap::new();
        for module in self.list.iter().map(|unit| &unit.module) {
            for (kernel, function) in Kernel::all_in(module) {
                let place = module.place(function.name_span);
                match first_seen.entry(kernel.name.clone()) {
                    Slot::Vacant(slot) => {
                        slot.insert((kernels.len(), place));
                        kernels.push(kernel);
                    }
                    Slot::Occupied(first) if kernels[first.get().0].launches_like(&kernel) => {}
                    Slot::Occupied(first) => {
                        let message = format!(
                            "the kernel `{}` takes different parameters on different targets",
                            kernel.name
                        );
                        let error = Diagnostic::error(&codes::KERNEL_SIGNATURES_DIFFER, message)
                            .at(place, "");
                        return Err(error
                            .with_related(first.remove().1, "the version for a lower target")
                            .into());
                    }
                }
            }
        }
        Ok(kernels)
    }
}

fn is_plain_ptx(source: &Given) -> bool {
    match &source.origin {
        Origin::Bytes { bytes, .. } => matches!(FileKind::of(bytes), Some(FileKind::Ptx) | None),
        Origin::Module { .. } => true,
        Origin::Path(_) => false,
    }
}

/// The PTX of each CUDA source for each target, by the source's index and the target.
fn compile_cuda(
    sources: &[Given],
    targets: impl Iterator<Item = Target>,
    session: &mut Session<'_>,
) -> Result<HashMap<(usize, Target), Input>, Error> {
    let (mut keys, mut jobs): (Vec<_>, Vec<(&Path, Target)>) = (Vec::new(), Vec::new());
    for target in targets {
        for (index, source) in
            sources.iter().enumerate().filter(|(_, source)| source.is_for(target))
        {
            if let Some(file) = source.cuda_source() {
                keys.push((index, target));
                jobs.push((file, target));
            }
        }
    }
    let texts = sources::compile(&jobs, session)?;
    let parse = |((key, (file, _)), text): ((_, (&Path, _)), Vec<u8>)| {
        Ok((key, Input::from_bytes(source_lines::generated_name(file), &text)?))
    };
    keys.into_iter().zip(jobs).zip(texts).map(parse).collect()
}
