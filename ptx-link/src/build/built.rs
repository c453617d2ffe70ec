//! The result of a build.

use std::path::PathBuf;

use fatbin_writer::{Container, EntryKind};
use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::Release;

use super::Kernel;
use super::report::Report;
use crate::Decision;

/// What a [`Build`](crate::Build) made.
#[derive(Clone, Debug)]
pub struct Built {
    pub(super) fatbin: Vec<u8>,
    pub(super) kernels: Vec<Kernel>,
    pub(super) warnings: Vec<Diagnostic>,
    choices: Vec<Diagnostic>,
    pub(super) dependencies: Vec<PathBuf>,
    assemblies: Vec<Assembly>,
    decisions: Vec<Decision>,
}

/// How one cubin came about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assembly {
    /// The cubin's target.
    pub target: Target,
    /// The release of the ptxas that made it.
    pub ptxas: Release,
    /// The number of parts that it was joined from, or 1.
    pub parts: usize,
    /// How many of those ptxas had to assemble, because the cache did not have them.
    pub ptxas_runs: usize,
    /// Why the module was not split by kernel, as the rest of a sentence after "because".
    pub whole_because: Option<String>,
}

impl Built {
    pub(super) fn new(fatbin: Vec<u8>, kernels: Vec<Kernel>, report: Report) -> Self {
        let Report { warnings, choices, dependencies, assemblies, decisions, .. } = report;
        Self { fatbin, kernels, warnings, choices, dependencies, assemblies, decisions }
    }

    /// The fatbin, for `cuModuleLoadData` or cudarc's `Ptx::from_binary`.
    /// [`Container::parse`] lists its entries.
    pub fn fatbin(&self) -> &[u8] {
        &self.fatbin
    }

    /// The cubin that was made for `target`.
    pub fn cubin(&self, target: Target) -> Option<Vec<u8>> {
        self.entry(EntryKind::Cubin, |own| own == target)
    }

    /// The text of the first PTX entry, which is the one for the lowest target.
    pub fn ptx(&self) -> Option<String> {
        String::from_utf8(self.entry(EntryKind::Ptx, |_| true)?).ok()
    }

    /// The kernels of all targets together, in the order of the inputs.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Warnings and notes from the linker and the tools.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Notes on what the build chose, and why, for a verbose mode.
    pub fn choices(&self) -> &[Diagnostic] {
        &self.choices
    }

    /// The files and folders that the result depends on: inputs, headers, libraries and tools.
    pub fn dependencies(&self) -> &[PathBuf] {
        &self.dependencies
    }

    /// How each cubin came about. Empty if the whole result came from the cache.
    pub fn assemblies(&self) -> &[Assembly] {
        &self.assemblies
    }

    /// What became of the calls, over all targets. Empty without [`report_inlining`](crate::Build::report_inlining).
    pub fn decisions(&self) -> &[Decision] {
        &self.decisions
    }

    /// How many times ptxas had to assemble something.
    pub fn ptxas_runs(&self) -> usize {
        self.assemblies.iter().map(|assembly| assembly.ptxas_runs).sum()
    }

    pub(super) fn entry(
        &self,
        kind: EntryKind,
        accept: impl Fn(Target) -> bool,
    ) -> Option<Vec<u8>> {
        let container = Container::parse(&self.fatbin).ok()?;
        let entry =
            container.entries().iter().find(|it| it.kind() == kind && accept(it.target()))?;
        Some(entry.contents().ok()?.into_owned())
    }
}
