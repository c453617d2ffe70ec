//! Which entries a build makes: from the caller, the environment, or the portable default.

use std::sync::Arc;

use fatbin_writer::ArchRequest;
use ptx_parser::Target;
use ptx_parser::target::Suffix;
use ptx_toolchain::{Ptxas, ToolError};

use super::pipeline::Caller;
use super::session::{OLDEST_IN_CUDA_13, Session};
use super::sources::Given;
use crate::{Error, Input};

/// The first that is set counts.
const VARIABLES: [&str; 3] = ["CUDA_COMPUTE_CAP", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST"];

/// One cubin for each generation of desktop and data-centre GPUs.
const PORTABLE: [Target; 5] =
    [Target::sm(75), Target::sm(80), Target::sm(90), Target::sm(100), Target::sm(120)];

/// A cubin or a PTX entry to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) target: Target,
    /// The virtual architecture that the inputs are compiled and linked for.
    pub(super) source: Target,
    /// Whether it is left out if the inputs need a more specific target.
    pub(super) optional: bool,
}

impl Entry {
    pub(super) fn new(target: Target) -> Self {
        Self { target, source: target, optional: false }
    }
}

#[derive(Debug, Default)]
pub(super) struct Entries {
    pub(super) cubins: Vec<Entry>,
    pub(super) ptx: Vec<Entry>,
}

/// The targets, as far as they are known before the inputs are parsed.
#[derive(Debug)]
pub(super) struct Request {
    /// Empty for the portable default.
    asked: ArchRequest,
    native: Vec<Target>,
    /// What `all` and the default choose from.
    available: Vec<Target>,
}

impl Request {
    pub(super) fn new(session: &Session<'_>) -> Result<Self, Error> {
        let mut request = Self::named(session)?;
        if request.is_open() {
            session.provide_ptxas(OLDEST_IN_CUDA_13)?;
            request.available = available(session, request.asked.wants_all())?;
        } else {
            request
                .candidates()?
                .into_iter()
                .try_for_each(|target| session.provide_ptxas(target))?;
        }
        Ok(request)
    }

    fn named(session: &Session<'_>) -> Result<Self, Error> {
        let asked = asked_for(session)?;
        let native =
            if asked.wants_native() { session.toolchain.native_targets()? } else { Vec::new() };
        Ok(Self { asked, native, available: Vec::new() })
    }

    /// The first choice of ptxas for each target that may get a cubin.
    pub(super) fn first_choices(
        &self,
        session: &Session<'_>,
    ) -> Result<Vec<Option<Arc<Ptxas>>>, Error> {
        self.candidates()?.into_iter().map(|target| session.ptxas_for(target, |_| true)).collect()
    }

    /// The entries, given the [`floor`] of the sources.
    pub(super) fn resolve(
        &self,
        floor: Option<Target>,
        sources: &[Given],
    ) -> Result<Entries, Error> {
        if self.asked.is_empty() {
            return Ok(self.portable(floor, sources));
        }
        let supported: Vec<Target> = self
            .available
            .iter()
            .copied()
            .filter(|it| floor.is_none_or(|floor| it.number() >= floor.number()))
            .collect();
        let wanted = self
            .asked
            .resolve(&supported, &self.native)
            .map_err(|it| Error::setting(it.to_string()))?;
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
        if self.asked.is_empty() {
            return Ok(self.available.clone());
        }
        Ok(self.resolve(None, &[])?.cubins.iter().map(|entry| entry.target).collect())
    }

    /// The PTX is for the lowest target, so that it serves every GPU that has no cubin.
    fn portable(&self, floor: Option<Target>, sources: &[Given]) -> Entries {
        let mut cubins: Vec<Target> =
            sources.iter().flat_map(|source| source.only.iter().copied()).collect();
        if let Some(plain) = floor.filter(|floor| floor.suffix() == Suffix::None) {
            cubins.extend(self.available.iter().filter(|target| **target >= plain));
        }
        cubins.extend(floor.filter(|floor| *floor >= OLDEST_IN_CUDA_13));
        cubins.sort_unstable();
        cubins.dedup();
        Entries {
            cubins: cubins.into_iter().map(Entry::new).collect(),
            ptx: floor.into_iter().map(Entry::new).collect(),
        }
    }
}

/// The lowest target that suits all the sources that are for every target, if there are any.
pub(super) fn floor(sources: &[Given], inputs: &[Option<Input>]) -> Option<Target> {
    let general = sources.iter().zip(inputs).filter(|(source, _)| source.only.is_empty());
    let needs = general
        .map(|(_, input)| input.as_ref().and_then(Input::target).unwrap_or(OLDEST_IN_CUDA_13));
    // If they have none in common, the linker says so.
    needs.reduce(|one, other| one.combined_with(other).unwrap_or(one.max(other)))
}

/// The lowest virtual target that was named, without a suffix, so that its PTX suits all the others.
pub(super) fn lowest_asked_for(session: &Session<'_>) -> Result<Option<Target>, Error> {
    let request = Request::named(session)?;
    if request.is_open() {
        return Ok(None);
    }
    let entries = request.resolve(None, &[])?;
    Ok(entries
        .cubins
        .iter()
        .chain(&entries.ptx)
        .map(|entry| Target::sm(entry.source.number()))
        .min())
}

/// A script is part of the source, so the environment overrides it. Other callers have the last word.
fn asked_for(session: &Session<'_>) -> Result<ArchRequest, Error> {
    let own = &session.build.arch;
    if !own.is_empty() && !matches!(session.caller, Caller::Script { .. }) {
        return Ok(own.clone());
    }
    let Some((name, value)) =
        VARIABLES.iter().find_map(|name| Some((name, session.env.text(name)?)))
    else {
        return Ok(own.clone());
    };
    value.parse().map_err(|error| Error::setting(format!("{name} cannot be used: {error}")))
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
    } else if let Some(ptxas) = session.ptxas_for(OLDEST_IN_CUDA_13, |_| true)? {
        targets.extend(PORTABLE.into_iter().filter(|&target| ptxas.supports(target)));
    }
    Ok(if targets.is_empty() { PORTABLE.to_vec() } else { targets })
}
