//! Assembles a linked module as its user will, and compares its kernels' registers with nvlink's.

use std::collections::BTreeMap;

use cubin::Usage;
use fatbin_writer::Cubin;
use ptx_parser::print::Printer;
use ptx_parser::{Diagnostic, Module, Severity, Target};
use ptx_toolchain::{Assembled, Job, JobError, ToolError};
use rustc_hash::FxHashMap;

use super::cubins::Link;
use super::launches::{self, Both};
use super::parts::{Workshop, ptxas_arguments};
use super::session::Session;
use super::{codes, objects};
use crate::codes::MORE_RESOURCES;
use crate::input::PtxasOptions;
use crate::merge::{Remedies, Whole};
use crate::plan::{Changes, Inlining, Restraints};
use crate::resolve::{Resolution, SymbolId};
use crate::{Error, demangle};

/// A module with more statements would keep ptxas busy for minutes, so the inlining that is in doubt is undone instead.
pub(super) const LARGEST_MODULE: usize = 100_000;

#[derive(Default)]
pub(super) struct Trial {
    pub(super) remedies: Remedies,
    /// Keeps nvlink's code from one round to the next.
    workshop: Workshop,
    /// Set once a kernel's limit may have made ptxas refuse the module.
    avoids_limits: bool,
    /// Set once no remedy is left for some kernel.
    has_given_up: bool,
}

impl Trial {
    /// Adds the next remedies that `whole` needs. If there are none, returns what still differs from nvlink's code.
    pub(super) fn run(
        &mut self,
        whole: &mut Whole,
        inlining: &Inlining<'_>,
        link: &Link<'_>,
        session: &mut Session<'_>,
    ) -> Result<Vec<Diagnostic>, Error> {
        let (resolution, target) = (inlining.resolution, link.target);
        let tried = self.remedies.clone();
        let Some(cubins) = assemble(whole, inlining, link, session)? else {
            self.retreat(whole, inlining);
            return Ok(Vec::new());
        };
        let object = cubin::Object::parse(&cubins[0].cubin).map_err(unreadable)?;
        let (after, everything) = (cubin::resources(&[object]), vec![true; resolution.len()]);
        let merged = Changes { inlining, is_changed: &everything, restraints: &tried.restraints };
        let suspects = launches::suspects(merged, &after, target);
        let heavy_as_whole = cubins.get(1).map(|it| heavy_callers(&it.cubin, inlining, target));
        let heavy_as_whole = heavy_as_whole.transpose()?.unwrap_or_default();
        let kernels = Vec::from_iter(suspects.iter().chain(heavy_as_whole.keys()).copied());
        if kernels.is_empty() {
            return Ok(Vec::new());
        }

        let plan = link.plan(false, Restraints::default(), session);
        // If ptxas refuses the inputs, nvlink has no launches to keep.
        let Some(baseline) =
            self.workshop.assembled(link.baseline(&plan, &kernels, session), session)?
        else {
            return Ok(Vec::new());
        };
        let files = objects::files(&baseline, false, &session.runner)?.unwrap_or_default();
        let before = cubin::resources(&objects::parse(&files, resolution, &session.runner)?);
        let both = [&before, &after];

        // Any kernel can take a limit, but a device function can only lose what is inlined into it.
        let has_remedy =
            |id: SymbolId| whole.has_inlined[id.0] || resolution.chosen(id).is_kernel();
        let is_changed = &Vec::from_iter(resolution.ids().map(has_remedy));
        let (changes, restraints) =
            (Changes { is_changed, ..merged }, &mut self.remedies.restraints);
        let over = launches::restrain(changes, &suspects, Vec::new(), both, target, restraints);
        for (id, registers) in heavy_as_whole {
            let was = launches::usage_before(id, resolution, &before);
            let limit = was.map(|it| launches::same_blocks(it.registers, target));
            let limit = limit.filter(|&it| registers > it);
            restraints.register_limits.extend(limit.map(|it| (resolution.name(id).to_owned(), it)));
        }
        restraints.register_limits.retain(|_, _| !self.avoids_limits);
        if self.remedies == tried && !over.is_empty() && !self.has_given_up {
            self.undo_merging(&over, whole, inlining);
        }
        let grown = launches::with_grown_frames(merged, both).into_iter();
        let over = over.into_iter().filter_map(|id| more_registers(id, resolution, both));
        Ok(over.chain(grown.filter_map(|id| larger_frame(id, resolution, both))).collect())
    }

    /// For the kernels that need too many registers with nothing inlined. What rules out a whole program comes last,
    /// and is taken back if it does not help.
    fn undo_merging(&mut self, over: &[SymbolId], whole: &Whole, inlining: &Inlining<'_>) {
        let (resolution, remedies) = (inlining.resolution, &mut self.remedies);
        let (is_reached, tried) =
            (inlining.graph.may_be_reached(over.iter().copied()), remedies.clone());
        let reached = || resolution.kept().filter(|id| is_reached[id.0]);
        remedies.weakened.extend(reached().filter(|&id| !resolution.chosen(id).is_kernel()));
        if *remedies == tried {
            remedies.unpinned =
                tried.unpinned.or_else(|| reached().find(|id| whole.rewritten.contains(id)));
            remedies.unfenced.extend(reached().filter(|id| whole.fences.added.contains(id)));
        }
        if *remedies == tried {
            remedies.unpinned.take_if(|id| is_reached[id.0]);
            remedies.unfenced.retain(|id| !is_reached[id.0]);
            self.has_given_up = true;
        }
    }

    /// For a module that cannot be measured: undoes the inlining that is in doubt, and after that drops the limits.
    fn retreat(&mut self, whole: &Whole, Inlining { resolution, graph, .. }: &Inlining<'_>) {
        let Restraints { held, register_limits, .. } = &mut self.remedies.restraints;
        let inlined =
            Vec::from_iter(whole.in_doubt.iter().copied().filter(|id| whole.has_inlined[id.0]));
        if inlined.is_empty() {
            self.avoids_limits = true;
            return register_limits.clear();
        }
        let is_reached = graph.may_be_reached(inlined.into_iter());
        let reached = resolution.kept().filter(|id| is_reached[id.0]);
        held.extend(reached.map(|id| resolution.name(id).to_owned()));
    }
}

/// The module with `-c`, and then as a whole program if it may be one. `None` if it is too large, or ptxas refuses it.
fn assemble(
    Whole { module, needs_relocatable, .. }: &mut Whole,
    inlining: &Inlining<'_>,
    link: &Link<'_>,
    session: &Session<'_>,
) -> Result<Option<Vec<Assembled>>, Error> {
    let Some(ptxas) = link.ptxas.as_ref().filter(|_| statements(module) <= LARGEST_MODULE) else {
        return Ok(None);
    };
    let declared = module.version();
    module.header.version = declared.min(link.newest_version.unwrap_or(declared));
    let text = Printer::module(module).text;
    module.header.version = declared;

    let options = inlining.common_options(&PtxasOptions::default()).unwrap_or_default();
    let as_whole = ptxas_arguments(&options, module.is_debug(), &[]);
    let relocatable = [&as_whole[..], &["--compile-only".to_owned()]].concat();
    let may_be_whole = needs_relocatable.is_none() && !inlining.resolution.is_relocatable;
    let ways = [&relocatable].into_iter().chain(may_be_whole.then_some(&as_whole));
    // `--split-compile` would give functions other registers.
    let jobs = ways.map(|it| Job::new(ptxas, &text, link.target).options(it));
    match session.assembler().assemble(&Vec::from_iter(jobs)) {
        Ok(cubins) => Ok(Some(cubins)),
        Err(JobError { error: ToolError::Failed { status, .. }, .. })
            if status.code().is_some() =>
        {
            Ok(None)
        }
        Err(failure) => Err(failure.error.into()),
    }
}

/// The registers of the kernels with calls that do not take every block in a whole program's `cubin`.
fn heavy_callers(
    cubin: &[u8],
    inlining: &Inlining<'_>,
    target: Target,
) -> Result<BTreeMap<SymbolId, u32>, Error> {
    let cubin = Cubin::parse(cubin).map_err(unreadable)?;
    let heavy = cubin.kernels().iter().filter(|it| it.registers > launches::same_blocks(1, target));
    let heavy = FxHashMap::from_iter(heavy.map(|it| (it.name.as_str(), it.registers)));
    let registers = |id| Some((id, *heavy.get(inlining.resolution.name(id))?));
    Ok(inlining.unbounded_callers().filter_map(registers).collect())
}

fn more_registers(id: SymbolId, resolution: &Resolution, both: Both<'_>) -> Option<Diagnostic> {
    let [was, now] = usages(id, resolution, both)?.map(|it| it.registers);
    let what =
        format!("needs {now} registers, and {was} after nvlink, so large blocks fail to launch");
    Some(difference(Severity::Warning, id, &what, resolution))
}

fn larger_frame(id: SymbolId, resolution: &Resolution, both: Both<'_>) -> Option<Diagnostic> {
    let [was, now] = usages(id, resolution, both)?.map(|it| it.frame);
    let what =
        format!("takes {now} bytes of a stack that the driver cannot size, and {was} after nvlink");
    Some(difference(Severity::Note, id, &what, resolution))
}

fn usages<'r>(
    id: SymbolId,
    resolution: &Resolution,
    [before, after]: Both<'r>,
) -> Option<[&'r Usage; 2]> {
    Some([launches::usage_before(id, resolution, before)?, after.get(resolution.name(id))?])
}

fn difference(severity: Severity, id: SymbolId, what: &str, resolution: &Resolution) -> Diagnostic {
    let message =
        format!("in one module, {} {what}", demangle::quoted(&resolution.chosen(id).name));
    Diagnostic::new(severity, &MORE_RESOURCES, message)
        .at(resolution.place(resolution[id].chosen), "")
        .with_help("`ptx build` assembles the inputs apart, and keeps nvlink's figure")
}

fn statements(module: &Module) -> usize {
    module.functions().flat_map(|it| &it.body).map(|it| it.statements.len()).sum()
}

fn unreadable(error: impl ToString) -> Error {
    Error::environment(Diagnostic::error(&codes::PTXAS, error.to_string()))
}
