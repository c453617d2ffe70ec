//! Has ptxas check a program that is written as PTX, with no cubin to learn from.
//!
//! Rules settle most programs, and ptxas runs only for the rest. Without one the rules have the last word, but then
//! there is no nvlink to compare with either.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use ptx_parser::{Diagnostic, Target};
use rustc_hash::FxHashSet;

use super::cubins::Link;
use super::parts::Workshop;
use super::pipeline::Caller;
use super::session::Session;
use super::trial::{LARGEST_MODULE, Trial};
use super::{Build, launches, probes, versions};
use crate::codes::UNCONFIRMED;
use crate::merge::{self, Launches, Whole, combine_headers};
use crate::plan::{Inlining, Restraints};
use crate::resolve::{Resolution, SymbolId};
use crate::{Error, Linker};

/// A ptxas that is looked for when the first question comes up.
struct Witness<'r> {
    resolution: &'r Resolution,
    arch: Option<Target>,
    link: Option<Option<Link<'r>>>,
    /// Writing PTX needs no tool, so one that is broken only ends the questions.
    failure: Option<Diagnostic>,
}

impl<'r> Witness<'r> {
    fn new(resolution: &'r Resolution, arch: Option<Target>) -> Self {
        Self { resolution, arch, link: None, failure: None }
    }

    /// The default if there is no answer.
    fn ask<T: Default>(
        &mut self,
        session: &mut Session<'_>,
        question: impl FnOnce(&Link<'r>, &mut Session<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let answer = || {
            if self.link.is_none() {
                self.link = Some(link_to_ask(self.resolution, self.arch, session)?);
            }
            self.link.iter().flatten().next().map_or(Ok(T::default()), |it| question(it, session))
        };
        match answer() {
            Err(Error::Environment(causes) | Error::Input(causes)) => {
                let message = "ptxas could not check that linking keeps the results and launches";
                let warning = Diagnostic::warning(&UNCONFIRMED, message);
                self.failure =
                    Some(causes.iter().fold(warning, |it, cause| it.with_help(&cause.message)));
                self.link = Some(None);
                Ok(T::default())
            }
            answer => answer,
        }
    }

    /// Asks about those of `functions` whose fusion the rules cannot be trusted with.
    fn probe(
        &mut self,
        inlining: &mut Inlining<'_>,
        functions: impl IntoIterator<Item = SymbolId>,
        session: &mut Session<'_>,
    ) -> Result<(), Error> {
        let (resolution, mut by_unit) = (self.resolution, BTreeMap::<_, Vec<_>>::new());
        for id in functions {
            by_unit.entry(resolution[id].chosen.unit).or_default().push(id);
        }
        let by_unit = Vec::from_iter(by_unit.into_values());
        let hard =
            session.runner.try_map(&by_unit, |ids| merge::hard_to_predict(resolution, ids))?;
        let hard = hard.concat();
        if !hard.is_empty() {
            inlining.probed = self
                .ask(session, |link, session| probes::answers(resolution, &hard, link, session))?;
        }
        Ok(())
    }
}

/// The output of [`Linker::link`].
pub(crate) fn confirmed_module(
    inlining: &mut Inlining<'_>,
    linker: &Linker,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Whole, Error> {
    let (resolution, arch, mut trial) = (inlining.resolution, linker.arch, Trial::default());
    if !may_ask(inlining, linker) {
        return merge::whole(inlining, Launches::Limited(&trial.remedies), arch, warnings);
    }
    let build = Build { linker: linker.clone(), cancel: linker.cancel.clone(), ..Build::new() };
    let (session, mut witness) =
        (&mut Session::new(&build, Caller::Program)?, Witness::new(resolution, arch));
    let as_whole = !resolution.is_relocatable && inlining.needs_relocatable().is_none();
    let mut to_pin = BTreeSet::from_iter(inlining.to_pin(as_whole));
    if !resolution.is_relocatable {
        to_pin.extend(inlining.fusing_around_recursion(&inlining.may_recurse()));
    }
    witness.probe(inlining, to_pin, session)?;
    // Each round that does not finish adds a remedy or gives one up for good, so they come to an end.
    loop {
        let (remedies, mut found) = (trial.remedies.clone(), warnings.clone());
        let mut whole = merge::whole(inlining, Launches::Limited(&remedies), arch, &mut found)?;
        if !whole.in_doubt.is_empty() {
            found
                .extend(witness.ask(session, |link, session| {
                    trial.run(&mut whole, inlining, link, session)
                })?);
        }
        if trial.remedies == remedies {
            *warnings = found.into_iter().chain(witness.failure).collect();
            return Ok(whole);
        }
    }
}

/// What ptxas has shown of a PTX entry without a cubin.
#[derive(Default)]
pub(super) struct Confirmed {
    /// The limits that keep its kernels' blocks.
    pub(super) restraints: Restraints,
    /// The entry and its warnings, if it had to be merged to find that out, and needs no limit.
    pub(super) merged: Mutex<Option<(Whole, Vec<Diagnostic>)>>,
}

/// Also tells `inlining` what is fused in the entry.
pub(super) fn entry(
    inlining: &mut Inlining<'_>,
    target: Target,
    session: &mut Session<'_>,
) -> Result<Confirmed, Error> {
    if !may_ask(inlining, &session.build.linker) {
        return Ok(Confirmed::default());
    }
    let mut witness = Witness::new(inlining.resolution, Some(target));
    let to_pin = inlining.to_pin(true);
    witness.probe(inlining, to_pin, session)?;
    let (mut restraints, merged) = (Restraints::default(), merged_with_calls(inlining, target));
    let kernels = merged.as_ref().map_or(Vec::new(), |it| kernels_in_doubt(inlining, &it.0));
    if !kernels.is_empty() {
        restraints.register_limits = witness.ask(session, |link, session| {
            let plan = link.plan(false, Restraints::default(), session);
            let baseline =
                Workshop::default().assembled(link.baseline(&plan, &kernels, session), session)?;
            let Some(baseline) = baseline else { return Ok(BTreeMap::new()) };
            let mut limits = launches::limits_after(&baseline, inlining, &session.runner)?;
            let names =
                FxHashSet::from_iter(kernels.iter().map(|&id| inlining.resolution.name(id)));
            limits.retain(|name, _| names.contains(name.as_str()));
            Ok(limits)
        })?;
    }
    session.report.warn(witness.failure);
    let merged = Mutex::new(merged.filter(|_| restraints.register_limits.is_empty()));
    Ok(Confirmed { restraints, merged })
}

/// An entry with no limit but those by rule, if ptxas could have more to say about it.
fn merged_with_calls(inlining: &Inlining<'_>, target: Target) -> Option<(Whole, Vec<Diagnostic>)> {
    inlining.unbounded_callers().next().filter(|_| inlining.statements <= LARGEST_MODULE)?;
    let (unrestrained, mut warnings) = (Launches::Guaranteed(&Restraints::default()), Vec::new());
    // Whoever writes the entry reports what is wrong with it.
    let whole = merge::whole(inlining, unrestrained, Some(target), &mut warnings).ok()?;
    whole.needs_relocatable.is_none().then_some((whole, warnings))
}

/// The kernels that get no limit by rule, and may need more registers than after nvlink.
fn kernels_in_doubt(inlining: &Inlining<'_>, whole: &Whole) -> Vec<SymbolId> {
    let is_affected = inlining.graph.may_reach(whole.in_doubt.iter().copied());
    inlining
        .unbounded_callers()
        .filter(|id| is_affected[id.0] && !whole.has_inlined[id.0])
        .collect()
}

/// ptxas is asked about relocatable code, which it cannot make without the ABI.
fn may_ask(inlining: &Inlining<'_>, linker: &Linker) -> bool {
    !linker.does_without_ptxas && !inlining.is_aggressive && inlining.lacks_abi().is_none()
}

/// The program as nvlink would get it, with a ptxas that takes it. `None` if there is no such ptxas.
fn link_to_ask<'r>(
    resolution: &'r Resolution,
    arch: Option<Target>,
    session: &mut Session<'_>,
) -> Result<Option<Link<'r>>, Error> {
    let own = combine_headers(&resolution.units, &mut Vec::new()).target.target;
    let current = arch.unwrap_or(own).max(Target::OLDEST_IN_CUDA_13);
    for target in arch.into_iter().chain([current]) {
        if let Ok((ptxas, newest_version)) =
            versions::ptxas_that_reads(resolution, target, session)?
        {
            session.report.depend_on(ptxas.path());
            let build = session.build;
            let inlining = Inlining::of_parts(resolution, &build.linker, &build.user_options());
            let ptxas = Some(ptxas);
            return Ok(Some(Link { target, inputs: &[], inlining, ptxas, newest_version }));
        }
    }
    Ok(None)
}
