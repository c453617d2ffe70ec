//! The result of a build.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use fatbin_writer::{Compression, Container, EntryKind, FatbinWriter, Image};
use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::Release;

use super::Kernel;
use super::report::Report;
use crate::{Decision, Timing};

#[derive(Clone, Debug)]
pub(super) enum Contents {
    Fatbin(Vec<u8>),
    /// A bare cubin, which is packed only if someone asks for that.
    Cubin {
        target: Target,
        bytes: CubinBytes,
        fatbin: OnceLock<Vec<u8>>,
    },
}

#[derive(Clone, Debug)]
pub(super) enum CubinBytes {
    InMemory(Vec<u8>),
    /// The output, which is read back only if someone asks for that. It stays open, so it may be moved or replaced.
    InFile(Arc<(File, OnceLock<Vec<u8>>)>),
}

impl CubinBytes {
    pub(super) fn in_file(file: File) -> Self {
        Self::InFile(Arc::new((file, OnceLock::new())))
    }

    pub(super) fn get(&self) -> &[u8] {
        let read = |mut file: &File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map_or(Vec::new(), |_| bytes)
        };
        match self {
            Self::InMemory(bytes) => bytes,
            Self::InFile(shared) => shared.1.get_or_init(|| read(&shared.0)),
        }
    }
}

impl Contents {
    pub(super) fn cubin(target: Target, bytes: Vec<u8>) -> Self {
        Self::Cubin { target, bytes: CubinBytes::InMemory(bytes), fatbin: OnceLock::new() }
    }

    /// What goes into a file.
    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Fatbin(bytes) => bytes,
            Self::Cubin { bytes, .. } => bytes.get(),
        }
    }
}

/// What a [`Build`](crate::Build) made.
#[derive(Clone, Debug)]
pub struct Built {
    pub(super) contents: Contents,
    pub(super) kernels: Vec<Kernel>,
    pub(super) warnings: Vec<Diagnostic>,
    choices: Vec<Diagnostic>,
    pub(super) dependencies: Vec<PathBuf>,
    assemblies: Vec<Assembly>,
    decisions: Vec<Decision>,
    module_ids: Vec<String>,
    timings: Vec<Timing>,
}

/// How one cubin came about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assembly {
    /// The cubin's target.
    pub target: Target,
    /// The release of the ptxas that made it.
    pub ptxas: Release,
    /// The number of parts that it was linked from. An input's own cubin is none.
    pub parts: usize,
    /// How many times ptxas had to run, because the cache did not have a part.
    pub ptxas_runs: usize,
    /// Why the program was assembled as one module, as the rest of a sentence after "because".
    pub whole_because: Option<String>,
}

impl Built {
    pub(super) fn new(contents: Contents, kernels: Vec<Kernel>, report: Report) -> Self {
        Self {
            contents,
            kernels,
            warnings: report.warnings,
            choices: report.choices,
            dependencies: report.dependencies,
            assemblies: report.assemblies,
            decisions: report.decisions,
            module_ids: report.module_ids,
            timings: report.timings,
        }
    }

    /// A result without code.
    pub(super) fn empty(kernels: Vec<Kernel>, report: Report) -> Self {
        Self::new(Contents::Fatbin(Vec::new()), kernels, report)
    }

    /// The fatbin, for `cuModuleLoadData` or cudarc's `Ptx::from_binary`.
    /// [`Container::parse`] lists its entries.
    pub fn fatbin(&self) -> &[u8] {
        let pack = |cubin: &[u8], target| {
            let mut writer = FatbinWriter::new(Compression::None);
            writer.add(Image::cubin(cubin)?.labelled(target)?)?;
            writer.finish()
        };
        match &self.contents {
            Contents::Fatbin(fatbin) => fatbin,
            Contents::Cubin { target, bytes, fatbin } => {
                fatbin.get_or_init(|| pack(bytes.get(), *target).unwrap_or_default())
            }
        }
    }

    /// The bare cubin after [`build_cubin`](crate::Build::build_cubin), and otherwise the fatbin.
    pub fn bytes(&self) -> &[u8] {
        self.contents.bytes()
    }

    /// The cubin that was made for `target`. That for sm_90 is an sm_90a cubin if an input has code for sm_90a.
    pub fn cubin(&self, target: Target) -> Option<Vec<u8>> {
        let is_more_specific =
            |own: Target| own.number() == target.number() && own.includes(target);
        self.entry(EntryKind::Cubin, |own| own == target)
            .or_else(|| self.entry(EntryKind::Cubin, is_more_specific))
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

    /// How each cubin came about, unless it was linked from the inputs' own.
    pub fn assemblies(&self) -> &[Assembly] {
        &self.assemblies
    }

    /// What became of the calls, over all targets. Empty without [`report_inlining`](crate::Build::report_inlining).
    pub fn decisions(&self) -> &[Decision] {
        &self.decisions
    }

    /// The names under which host code registers the linked modules, in the order of the inputs. Empty
    /// without [`like_nvlink`](crate::Linker::like_nvlink).
    pub fn module_ids(&self) -> &[String] {
        &self.module_ids
    }

    /// What each phase took.
    pub fn timings(&self) -> &[Timing] {
        &self.timings
    }

    /// How many times ptxas had to assemble something.
    pub fn ptxas_runs(&self) -> usize {
        self.assemblies.iter().map(|assembly| assembly.ptxas_runs).sum()
    }

    fn entry(&self, kind: EntryKind, accept: impl Fn(Target) -> bool) -> Option<Vec<u8>> {
        let container = Container::parse(self.fatbin()).ok()?;
        let entry =
            container.entries().iter().find(|it| it.kind() == kind && accept(it.target()))?;
        Some(entry.contents().ok()?.into_owned())
    }
}
