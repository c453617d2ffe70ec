//! The entry that the driver picks for a GPU.

use std::fmt;

use ptx_parser::target::Suffix;
use ptx_parser::{Target, Version};

use super::Gpu;
use crate::arch::virtual_name;
use crate::{Compression, Container, CudaVersion, Driver, Entry, EntryKind};

/// What the driver does with a [`Container`] on one GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Load {
    /// It runs the cubin for this target.
    Cubin(Target),
    /// It compiles the PTX for this target first.
    Jit(Target),
    /// It returns an error.
    Fails(Failure),
}

/// Why the driver loads nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Failure {
    /// There is neither a cubin nor PTX, only LTO IR for instance.
    NoCode,
    /// Every entry is for a later GPU than this one.
    GpuTooOld,
    /// No cubin is of the GPU's major version and at most its minor version, and there is no PTX.
    NoPtx,
    /// No cubin fits, and all PTX is for later GPUs or has a suffix that excludes this one.
    NoUsablePtx,
    /// The best PTX has a `.version` that the driver does not know. No other entry is tried.
    PtxTooNew(Version),
    /// The best cubin is from a later major CUDA release than the driver.
    CubinTooNew(CudaVersion),
    /// The driver cannot decompress the best entry.
    Codec(Compression),
    /// Every entry that fits was packed with `--concat`, and the driver passes over those.
    Grouped,
    /// The driver does not run this GPU at all.
    GpuUnsupported,
    /// Every cubin that fits is a desktop GPU's on a Jetson, or the reverse, which takes CUDA 13.2.
    JetsonApart,
}

impl Failure {
    /// The `CUresult` that loading gives, where we have seen it.
    pub fn error_code(self) -> Option<u32> {
        match self {
            Self::NoCode | Self::GpuTooOld | Self::NoPtx | Self::NoUsablePtx => Some(209),
            Self::Grouped | Self::JetsonApart => Some(209),
            Self::PtxTooNew(_) => Some(222),
            Self::CubinTooNew(_) | Self::Codec(_) | Self::GpuUnsupported => None,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCode => write!(f, "there is no cubin or PTX"),
            Self::GpuTooOld => write!(f, "all code is for later GPUs"),
            Self::NoPtx => write!(f, "no cubin fits, and there is no PTX"),
            Self::NoUsablePtx => write!(f, "no cubin fits, and the PTX is for other GPUs"),
            Self::PtxTooNew(version) => write!(f, "the driver does not know PTX {version}"),
            Self::CubinTooNew(cuda) => write!(f, "the driver is too old for a CUDA {cuda} cubin"),
            Self::Codec(codec) => write!(f, "the driver is too old to read {codec}"),
            Self::Grouped => write!(f, "the driver is too old for entries packed with --concat"),
            Self::JetsonApart => {
                write!(f, "Jetson and desktop GPUs share no cubins before CUDA 13.2")
            }
            Self::GpuUnsupported => write!(f, "the driver does not support this GPU"),
        }
    }
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cubin(target) => write!(f, "cubin {target}"),
            Self::Jit(target) => write!(f, "JIT from PTX {}", virtual_name(*target)),
            Self::Fails(failure) => match failure.error_code() {
                Some(code) => write!(f, "nothing (error {code}): {failure}"),
                None => write!(f, "nothing: {failure}"),
            },
        }
    }
}

impl<'a> Container<'a> {
    /// The entry that is picked for `gpu`, by `driver` or else one that is new enough: the closest
    /// cubin, or else the closest PTX.
    pub fn entry_for(&self, gpu: Gpu, driver: Option<Driver>) -> Option<&Entry<'a>> {
        let is_seen = |entry: &&Entry<'_>| driver.is_none_or(|driver| entry.is_seen_by(driver));
        let last = Driver::known().rfind(|driver| driver.supports(gpu.target()));
        let mixes = driver.or(last).is_some_and(Driver::mixes_jetson_cubins);
        let is_apart = |entry: &Entry<'_>| {
            entry.kind() == EntryKind::Cubin && gpu.is_apart_from(entry.target())
        };
        let usable = self.entries().iter().filter(is_seen).filter(|entry| serves(entry, gpu));
        let usable = usable.filter(|entry| mixes || !is_apart(entry));
        // Of equals, the first in the file wins.
        usable.rev().max_by_key(|it| (it.kind() == EntryKind::Cubin, !is_apart(it), it.target()))
    }

    /// What happens when the container is loaded on `gpu`, under `driver` or else one that is new
    /// enough.
    ///
    /// ```
    /// use fatbin_writer::{Failure, Load, find_device_code};
    ///
    /// let ptx = &find_device_code(b".version 9.1\n.target sm_80\n")?[0];
    /// assert!(matches!(ptx.load("H100".parse()?, None), Load::Jit(_)));
    /// let on_580 = ptx.load("H100".parse()?, Some("580".parse()?));
    /// assert!(matches!(on_580, Load::Fails(Failure::PtxTooNew(_))));
    /// # Ok::<(), fatbin_writer::Error>(())
    /// ```
    pub fn load(&self, gpu: Gpu, driver: Option<Driver>) -> Load {
        if driver.is_some_and(|driver| !driver.supports(gpu.target())) {
            return Load::Fails(Failure::GpuUnsupported);
        }
        let Some(entry) = self.entry_for(gpu, driver) else {
            return Load::Fails(self.why_nothing(gpu));
        };
        match driver.and_then(|driver| entry.obstacle(driver)) {
            Some(failure) => Load::Fails(failure),
            None if entry.kind() == EntryKind::Cubin => Load::Cubin(entry.target()),
            None => Load::Jit(entry.target()),
        }
    }

    fn why_nothing(&self, gpu: Gpu) -> Failure {
        match self.entries().iter().find(|entry| serves(entry, gpu)) {
            Some(entry) if entry.is_grouped() => return Failure::Grouped,
            Some(_) => return Failure::JetsonApart,
            None => {}
        }
        let is_code =
            |entry: &&Entry<'_>| entry.kind() == EntryKind::Cubin || entry.kind().is_ptx();
        let mut code = self.entries().iter().filter(is_code).filter(|it| !it.is_link_only());
        match code.clone().map(|entry| Gpu::of(entry.target())).min() {
            None => Failure::NoCode,
            Some(oldest) if oldest > gpu => Failure::GpuTooOld,
            Some(_) if code.any(|entry| entry.kind().is_ptx()) => Failure::NoUsablePtx,
            Some(_) => Failure::NoPtx,
        }
    }
}

impl Entry<'_> {
    /// The oldest driver that can use this entry, or `None` if it is newer than all we know.
    pub fn min_driver(&self) -> Option<Driver> {
        Driver::known().find(|&driver| self.is_seen_by(driver) && self.obstacle(driver).is_none())
    }

    fn is_seen_by(&self, driver: Driver) -> bool {
        !self.is_grouped() || driver.reads_groups()
    }

    fn obstacle(&self, driver: Driver) -> Option<Failure> {
        if !driver.reads(self.compression()) {
            return Some(Failure::Codec(self.compression()));
        }
        if let Some(version) = self.ptx_version() {
            return (version > driver.ptx_version()).then_some(Failure::PtxTooNew(version));
        }
        let toolkit = self.cubin().ok()??.toolkit()?;
        (!driver.loads_cubins_from(toolkit.major.into())).then_some(Failure::CubinTooNew(toolkit))
    }
}

fn serves(entry: &Entry<'_>, gpu: Gpu) -> bool {
    let itself = gpu.target().with_suffix(Suffix::Arch);
    match (entry.kind(), entry.target().suffix()) {
        _ if entry.is_link_only() => false,
        // Machine code carries as far as a family target does.
        (EntryKind::Cubin, Suffix::None) => {
            entry.target().with_suffix(Suffix::Family).assembles_for(itself)
        }
        (EntryKind::Cubin | EntryKind::Ptx | EntryKind::RelocatablePtx, _) => {
            entry.target().assembles_for(itself)
        }
        _ => false,
    }
}
