//! A module as one link sees it: the forms that were chosen for the target, and their summary.

use std::sync::Arc;

use fatbin_writer::Parallel;
use ptx_parser::{Diagnostic, Place, Target};

use super::code::MachineCode;
use super::{Loaded, Member, Ptx, SummaryStore, Validation};
use crate::Error;
use crate::summary::Summary;

/// From this size on, all threads work on the summary of one module.
const LARGE_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct Unit {
    pub(crate) member: Arc<Member>,
    /// What nvlink would take.
    pub(crate) cubin: Option<Arc<MachineCode>>,
    /// The PTX that `summary` describes. Without it, the summary is that of the cubin.
    pub(crate) ptx: Option<Arc<Ptx>>,
    pub(crate) summary: Arc<Summary>,
    pub(crate) validation: Validation,
}

impl Unit {
    /// A unit whose summary is still to be made.
    pub(crate) fn new(
        member: &Arc<Member>,
        cubin: Option<&Arc<MachineCode>>,
        ptx: Option<&Arc<Ptx>>,
        validation: Validation,
    ) -> Self {
        let (member, cubin, ptx) = (member.clone(), cubin.cloned(), ptx.cloned());
        Self { member, cubin, ptx, summary: Arc::default(), validation }
    }

    pub(crate) fn name(&self) -> &str {
        &self.member.name
    }

    /// The `.target` of its PTX, or else the target of its cubin.
    pub(crate) fn target(&self) -> Target {
        let of_ptx = self.summary.header.as_ref().map(|header| header.target);
        of_ptx.or(self.cubin.as_ref().map(|cubin| cubin.target())).unwrap_or(Target::sm(10))
    }

    /// Its PTX, or else the PTX that its cubin was made from.
    pub(crate) fn source(&self) -> Option<&Arc<Ptx>> {
        self.ptx.as_ref().or_else(|| self.member.source_of(self.cubin.as_ref()?))
    }

    /// The tree that the summary describes. This parses it, so it is for errors and for parts that have changed.
    pub(crate) fn loaded(&self) -> Option<&Loaded> {
        self.try_load().ok()?
    }

    /// Like [`loaded`](Self::loaded), for those who cannot do without the tree.
    pub(crate) fn try_load(&self) -> Result<Option<&Loaded>, Error> {
        let Some(ptx) = &self.ptx else { return Ok(None) };
        let loaded = ptx.load(self.validation);
        ptx.check_unchanged().map(|()| Some(loaded))
    }

    pub(crate) fn is_parsed(&self) -> bool {
        self.ptx.as_ref().is_some_and(|ptx| ptx.is_parsed(self.validation))
    }

    pub(crate) fn diagnostics(&self) -> &[Diagnostic] {
        self.ptx.as_ref().map_or(&[], |ptx| ptx.diagnostics(self.validation))
    }

    pub(crate) fn is_debug(&self) -> bool {
        match (&self.summary.header, &self.cubin) {
            (Some(header), _) => header.is_debug(),
            (None, cubin) => cubin.as_ref().is_some_and(|it| it.stored.entry().is_debug()),
        }
    }

    pub(crate) fn has_dwarf(&self) -> bool {
        self.summary.header.as_ref().is_some_and(|header| header.has_dwarf)
    }

    pub(crate) fn place_of_target(&self) -> Option<Place> {
        let module = &self.loaded()?.module;
        module.place(module.header.target.span)
    }

    /// Makes the summaries that [`summarise`](Self::summarise) then returns.
    pub(crate) fn summarise_all(
        units: &[Self],
        store: Option<&dyn SummaryStore>,
        threads: &impl Parallel,
    ) {
        let is_large = |ptx: &&Arc<Ptx>| ptx.size() >= LARGE_BYTES;
        threads.map(units, |unit| match unit.ptx.as_ref().filter(is_large) {
            Some(ptx) => ptx.prepare_summary(unit.validation, store),
            None => _ = unit.summarise(store),
        });
        for unit in units {
            if let Some(ptx) = unit.ptx.as_ref().filter(is_large) {
                ptx.summary_by(unit.validation, store, &|it| Summary::of_large_ptx(it, threads));
            }
        }
    }

    pub(crate) fn summarise(
        &self,
        store: Option<&dyn SummaryStore>,
    ) -> Result<Arc<Summary>, Box<Diagnostic>> {
        match (&self.ptx, &self.cubin) {
            (Some(ptx), _) => Ok(ptx.summary(self.validation, store).clone()),
            (None, Some(cubin)) => cubin.summary(),
            (None, None) => Ok(Arc::default()),
        }
    }
}
