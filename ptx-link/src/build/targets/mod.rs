//! Which entries a build makes: from the caller, the environment, or the portable default.

mod arch_dependent;
mod listing;
mod missing_kernels;
mod suffixes;

use std::collections::BTreeMap;

use fatbin_writer::{ArchRequest, Gpu};
use ptx_parser::target::Suffix;
use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::ToolError;

pub(super) use self::arch_dependent::{follow_kernels, kernels_in};
use self::listing::Asker;
pub(super) use self::listing::{Listing, Skipped};
pub(super) use self::missing_kernels::{KernelCoverage, Program, the_kernels};
use super::codes;
use super::pipeline::Caller;
use super::session::Session;
use super::sources::Listed;
use crate::{Error, Input};

/// A cubin or a PTX entry to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) target: Target,
    /// The virtual architecture that the inputs are compiled and linked for.
    pub(super) source: Target,
    /// Whether it is left out if the inputs need a more specific target.
    pub(super) optional: bool,
    /// Whether it is PTX in a build that lacks a cubin for want of a ptxas.
    pub(super) stands_in: bool,
}

impl Entry {
    pub(super) fn new(target: Target) -> Self {
        Self { target, source: target, optional: false, stands_in: false }
    }
}

#[derive(Debug, Default)]
pub(super) struct Entries {
    pub(super) cubins: Vec<Entry>,
    pub(super) ptx: Vec<Entry>,
}

impl Entries {
    pub(super) fn only_ptx(entry: Entry) -> Self {
        Self { cubins: Vec::new(), ptx: vec![entry] }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.cubins.iter().chain(&self.ptx)
    }
}

/// What to make of these sources. `inputs` has one element for each: `None` for CUDA source.
pub(super) fn choose(
    sources: &[Listed],
    inputs: &[Option<Input>],
    session: &mut Session<'_>,
) -> Result<Entries, Error> {
    let request = Request::new(session)?;
    let mut entries = request.resolve(sources, inputs)?;
    let is_variable = session.listing.is_from_variable();
    // A variable and `native` name GPUs, which says nothing against the code that is for them alone.
    let names_a_gpu = |target: Target| is_variable || request.native.contains(&target);
    let restricted = sources.iter().flat_map(|it| &it.only).chain(&session.listing.needed);
    let restricted = Vec::from_iter(restricted.copied());
    let needed = match floor(sources, inputs) {
        Some(floor) if floor.suffix() != Suffix::None => vec![floor],
        _ => session.listing.overridden.clone(),
    };
    suffixes::keep(&mut entries, names_a_gpu, &needed, &restricted);
    session.listing.settle(&mut entries);
    Ok(entries)
}

pub(super) fn report_unused(sources: &[Listed], entries: &Entries, session: &mut Session<'_>) {
    for source in sources.iter().filter(|it| !entries.all().any(|entry| it.is_for(entry.source))) {
        let mut built = Vec::from_iter(entries.all().map(|entry| entry.source));
        built.sort_unstable();
        built.dedup();
        let message = format!(
            "no target uses this input: it is for {}, and the build is for {}",
            joined(&source.only),
            joined(&built)
        );
        let warning = Diagnostic::warning(&codes::UNUSED_INPUT, message).in_file(source.name());
        session.report.warn([warning]);
    }
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// The targets, as far as they are known before the inputs are parsed.
#[derive(Debug)]
pub(super) struct Request {
    /// Empty for the portable default.
    asked: ArchRequest,
    asker: Asker,
    native: Vec<Target>,
    /// What `all` and the default choose from.
    available: Vec<Target>,
}

impl Request {
    /// Downloads the ptxas that it needs, if the build may.
    pub(super) fn new(session: &mut Session<'_>) -> Result<Self, Error> {
        let mut request = Self::named(session)?;
        if request.is_open() {
            session.provide_ptxas(Target::OLDEST_IN_CUDA_13)?;
            request.available = available(session, request.asked.wants_all())?;
        } else {
            request
                .candidates()?
                .into_iter()
                .try_for_each(|target| session.provide_ptxas(target))?;
        }
        Ok(request)
    }

    fn named(session: &mut Session<'_>) -> Result<Self, Error> {
        let (asked, asker) = asked_for(session)?;
        session.listing.asker = asker;
        if let Asker::Variable(_) = asker {
            let own = session.build.arch.resolve(&Gpu::PORTABLE, &[]).unwrap_or_default();
            let (cubins, ptx) = (own.cubins().iter(), own.ptx().iter().filter(|it| !it.optional));
            session.listing.overridden =
                cubins.map(|it| it.target).chain(ptx.map(|it| it.target)).collect();
        }
        let native = match asked.wants_native().then(|| session.toolchain.native_targets()) {
            Some(Err(ToolError::Setting(reason))) => return Err(asker.refusal(reason)),
            found => found.transpose()?.unwrap_or_default(),
        };
        Ok(Self { asked, asker, native, available: Vec::new() })
    }

    fn resolve(&self, sources: &[Listed], inputs: &[Option<Input>]) -> Result<Entries, Error> {
        let floor = self.is_open().then(|| floor(sources, inputs)).flatten();
        if self.asked.is_empty() {
            return Ok(self.portable(floor, sources, inputs));
        }
        let supported: Vec<Target> = self
            .available
            .iter()
            .copied()
            .filter(|it| floor.is_none_or(|floor| it.number() >= floor.number()))
            .collect();
        let wanted =
            self.asked.resolve(&supported, &self.native).map_err(|it| self.asker.refusal(it))?;
        let cubins = wanted
            .cubins()
            .iter()
            .map(|it| Entry { source: it.source.unwrap_or(it.target), ..Entry::new(it.target) });
        let ptx =
            wanted.ptx().iter().map(|it| Entry { optional: it.optional, ..Entry::new(it.target) });
        Ok(Entries { cubins: cubins.collect(), ptx: ptx.collect() })
    }

    /// Whether the targets depend on what ptxas supports and on the inputs.
    fn is_open(&self) -> bool {
        self.asked.is_empty() || self.asked.wants_all()
    }

    fn candidates(&self) -> Result<Vec<Target>, Error> {
        Ok(self.resolve(&[], &[])?.cubins.iter().map(|entry| entry.target).collect())
    }

    /// The PTX is for the lowest target, so that it serves every GPU that has no cubin.
    fn portable(
        &self,
        floor: Option<Target>,
        sources: &[Listed],
        inputs: &[Option<Input>],
    ) -> Entries {
        let mut cubins: Vec<Target> =
            sources.iter().flat_map(|source| source.only.iter().copied()).collect();
        if let Some(plain) = floor.filter(|floor| floor.suffix() == Suffix::None) {
            cubins.extend(self.available.iter().filter(|target| **target >= plain));
        }
        cubins.extend(floor.filter(|floor| *floor >= Target::OLDEST_IN_CUDA_13));
        // Code for `sm_90a` is there to be used, and machine code serves only its own GPUs.
        let members = || {
            general(sources, inputs)
                .flatten()
                .flat_map(Input::members)
                .filter(|it| !it.is_device_runtime())
        };
        let labels = members().flat_map(|it| {
            it.labels().filter(|label| label.suffix() != Suffix::None || it.lowest_ptx().is_none())
        });
        let is_served = |target: Target| {
            members().all(|it| {
                it.serves(target) || it.labels().any(|own| own.number() == target.number())
            })
        };
        cubins.extend(labels.filter(|it| floor.is_none_or(|floor| floor.assembles_for(*it))));
        if cubins.iter().any(|&it| is_served(it)) {
            cubins.retain(|&it| is_served(it));
        }
        cubins.sort_unstable();
        cubins.dedup();
        Entries {
            cubins: cubins.into_iter().map(Entry::new).collect(),
            ptx: floor.into_iter().map(Entry::new).collect(),
        }
    }
}

/// The lowest target that suits all the sources that are for every target, if there are any.
pub(super) fn floor(sources: &[Listed], inputs: &[Option<Input>]) -> Option<Target> {
    let of_input = |input: Option<&Input>| {
        let members =
            input.into_iter().flat_map(Input::members).filter(|it| !it.is_device_runtime());
        Vec::from_iter(
            members
                .filter_map(|it| it.lowest_ptx())
                .chain(input.is_none().then_some(Target::OLDEST_IN_CUDA_13)),
        )
    };
    let needs = general(sources, inputs).flat_map(of_input);
    // If they have none in common, the linker says so.
    needs.reduce(|one, other| one.combined_with(other).unwrap_or(one.max(other)))
}

/// The inputs that are for every target.
fn general<'i>(
    sources: &[Listed],
    inputs: &'i [Option<Input>],
) -> impl Iterator<Item = Option<&'i Input>> {
    sources
        .iter()
        .zip(inputs)
        .filter(|(source, _)| source.only.is_empty())
        .map(|(_, input)| input.as_ref())
}

/// Gives a cubin the suffix of the most specific code that an input has for its GPU, which nvlink would take too.
pub(super) fn follow_inputs(
    entries: &mut Entries,
    inputs: &BTreeMap<Target, Vec<Input>>,
    session: &mut Session<'_>,
) {
    for entry in &mut entries.cubins {
        let members = inputs[&entry.source]
            .iter()
            .flat_map(Input::members)
            .filter(|it| !it.is_device_runtime());
        // A `Jit` has one target for all its modules, of which only some may need the suffix.
        let is_jit = session.build.toolchain.is_some();
        let labels = members.flat_map(|it| it.labels().chain(it.lowest_ptx().filter(|_| is_jit)));
        let labels = labels.filter(|it| it.number() == entry.target.number());
        if let Some(best) =
            labels.max_by_key(|it| it.suffix()).filter(|it| it.suffix() > entry.target.suffix())
        {
            session.report.choose(format!(
                "{} is linked as {best}, because an input has code for that",
                entry.target
            ));
            entry.target = best;
        }
    }
    // Of two for one target, the one whose sources are compiled for it comes first.
    entries.cubins.sort_by_key(|entry| (entry.target, std::cmp::Reverse(entry.source)));
    entries.cubins.dedup_by_key(|entry| entry.target);
}

/// The lowest virtual target that was named, without a suffix, so that its PTX suits all the others.
pub(super) fn lowest_asked_for(session: &mut Session<'_>) -> Result<Option<Target>, Error> {
    let request = Request::named(session)?;
    if request.is_open() {
        return Ok(None);
    }
    let entries = request.resolve(&[], &[])?;
    Ok(entries.all().map(|entry| Target::sm(entry.source.number())).min())
}

/// A script is part of the source, so the environment overrides it. Other callers have the last word.
fn asked_for(session: &Session<'_>) -> Result<(ArchRequest, Asker), Error> {
    let (own, is_script) = (&session.build.arch, matches!(session.caller, Caller::Script { .. }));
    if !own.is_empty() && !is_script {
        return Ok((own.clone(), Asker::Caller));
    }
    for name in ArchRequest::VARIABLES.into_iter().filter(|_| !session.build.ignores_variables) {
        let (value, asker) = (session.env.text(name).unwrap_or_default(), Asker::Variable(name));
        let listed = ArchRequest::from_variable(&value).map_err(|error| asker.refusal(error))?;
        if !listed.is_empty() {
            return Ok((listed, asker));
        }
    }
    Ok((own.clone(), if own.is_empty() { Asker::Nobody } else { Asker::Script }))
}

/// `all` draws on every ptxas, the default on the first that suits the driver. With no ptxas the
/// usual targets stand in, and the build says later that it cannot make their cubins.
fn available(session: &Session<'_>, wants_all: bool) -> Result<Vec<Target>, Error> {
    let mut targets = Vec::new();
    if wants_all {
        let all = match session.toolchain.all_ptxas() {
            Err(ToolError::NotFound { .. }) => Vec::new(),
            found => found?,
        };
        for &target in all.iter().flat_map(|ptxas| ptxas.targets()) {
            if !targets.contains(&target) && session.ptxas_for(target, |_| true)?.is_some() {
                targets.push(target);
            }
        }
    } else if let Some(ptxas) = session.ptxas_for(Target::OLDEST_IN_CUDA_13, |_| true)? {
        targets.extend(Gpu::PORTABLE.into_iter().filter(|&target| ptxas.supports(target)));
    }
    Ok(if targets.is_empty() { Gpu::PORTABLE.to_vec() } else { targets })
}
