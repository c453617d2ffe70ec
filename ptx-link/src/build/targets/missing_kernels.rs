//! Kernels that some of the GPUs which load the output would lack.

use std::collections::{BTreeMap, BTreeSet};

use fatbin_writer::{Container, EntryKind, Gpu};
use ptx_parser::{Diagnostic, Severity, Target};

use super::joined;
use crate::build::codes;
use crate::build::report::Report;
use crate::build::sources::Listed;
use crate::demangle;
use crate::resolve::Resolution;

/// How many kernels a warning names.
const NAMED: usize = 8;

/// What one entry of the fatbin was made from.
pub(in crate::build) struct Program<'r, 'c> {
    pub(in crate::build) target: Target,
    pub(in crate::build) resolution: &'r Resolution,
    pub(in crate::build) cubin: Option<&'c [u8]>,
}

/// The kernels of each entry, in ascending order, with its target and whether it is a cubin.
pub(in crate::build) struct KernelCoverage<'r>(Vec<(Target, bool, Kernels<'r>)>);

impl<'r> KernelCoverage<'r> {
    pub(in crate::build) fn of(programs: &[Program<'r, '_>]) -> Self {
        let entry = |it: &Program<'r, '_>| (it.target, it.cubin.is_some(), kernels(it.resolution));
        Self(programs.iter().filter(|_| programs.len() > 1).map(entry).collect())
    }

    pub(in crate::build) fn report(&self, fatbin: &[u8], sources: &[Listed], report: &mut Report) {
        if self.0.array_windows().all(|[one, other]| one.2.keys().eq(other.2.keys())) {
            return;
        }
        let Ok(container) = Container::parse(fatbin) else { return };
        let loaded_by = |gpu: Gpu| {
            let entry = container.entry_for(gpu, None)?;
            let mut of_kind = self.0.iter().filter(|it| it.1 == (entry.kind() == EntryKind::Cubin));
            // PTX may keep a lower `.target` than was asked for.
            Some(&of_kind.find(|it| it.0 >= entry.target())?.2)
        };
        let gpus =
            Vec::from_iter(Gpu::known().chain([Gpu::LATER]).map(|gpu| (gpu, loaded_by(gpu))));

        let mut groups = BTreeMap::<_, BTreeSet<&str>>::new();
        for (&name, &input) in self.0.iter().flat_map(|it| &it.2) {
            let lacks = |own: Option<&Kernels<'_>>| own.is_some_and(|own| !own.contains_key(name));
            let runs = gpus.chunk_by(|one, other| lacks(one.1) == lacks(other.1));
            let runs =
                runs.filter(|run| lacks(run[0].1)).map(|run| (run[0].0, run[run.len() - 1].0));
            let source = sources.iter().position(|it| input.starts_with(&it.name()));
            groups.entry((source, Vec::from_iter(runs))).or_default().insert(name);
        }
        for ((source, runs), names) in groups.into_iter().filter(|((_, runs), _)| !runs.is_empty())
        {
            let gpus = joined(runs.into_iter().map(range_name));
            let lacking = the_kernels(names).unwrap_or_default();
            let message = format!("{gpus} would load the output, but lack {lacking}");
            let source = source.map(|at| &sources[at]);
            let is_meant = source.is_some_and(|it| !it.only.is_empty());
            let severity = if is_meant { Severity::Note } else { Severity::Warning };
            let mut finding = Diagnostic::new(severity, &codes::KERNEL_MISSING, message);
            finding.file = source.map(Listed::name);
            report.warn([finding]);
        }
    }
}

/// Each kernel's name, with that of its input.
type Kernels<'r> = BTreeMap<&'r str, &'r str>;

fn kernels(resolution: &Resolution) -> Kernels<'_> {
    let defined = resolution.kept().filter(|&id| resolution.is_defined(id));
    let kernels = defined.filter(|&id| resolution.chosen(id).is_kernel());
    let kernels =
        kernels.map(|id| (resolution.name(id), &resolution.units[resolution[id].chosen.unit]));
    let own = kernels.filter(|(_, unit)| !unit.member.is_device_runtime());
    own.map(|(name, unit)| (name, unit.name())).collect()
}

fn range_name((first, last): (Gpu, Gpu)) -> String {
    match (first, last) {
        (Gpu::LATER, _) => "later GPUs".to_owned(),
        (_, Gpu::LATER) => format!("{first} and later"),
        _ if first == last => first.to_string(),
        _ => format!("{first} to {last}"),
    }
}

/// Such as "the kernels `a`, `b`". `None` if there are none.
pub(in crate::build) fn the_kernels<'n>(
    names: impl IntoIterator<Item = &'n str>,
) -> Option<String> {
    let mut names = names.into_iter();
    let named = Vec::from_iter(names.by_ref().take(NAMED).map(demangle::quoted));
    match (named.len(), names.count()) {
        (0, _) => None,
        (1, _) => Some(format!("the kernel {}", named[0])),
        (_, 0) => Some(format!("the kernels {}", joined(named))),
        (_, more) => Some(format!("the kernels {} and {more} more", joined(named))),
    }
}
