//! Read and write CUDA fatbins and cubins. Nothing here needs CUDA.
//!
//! | To | Use |
//! |---|---|
//! | pack cubins and PTX | [`FatbinWriter`], [`Image`] |
//! | embed the result in a C or C++ program | [`HostObject`] |
//! | read the device code in any file | [`find_device_code`], [`Container`], [`Cubin`] |
//! | treat the files on a link line as nvlink does | [`passed_over`], [`HostInfo`], [`HostUses`] |
//! | learn which GPUs and drivers it serves | [`Coverage`], [`Container::load`], [`Driver`] |
//!
//! ```
//! use fatbin_writer::{Compression, Container, FatbinWriter, Image, Load};
//! use ptx_parser::Source;
//!
//! let ptx = Source::new("k.ptx", ".version 8.0 .target sm_80 .address_size 64 .entry k() { ret; }");
//! let mut writer = FatbinWriter::new(Compression::Lz4);
//! writer.add(Image::ptx(&ptx)?)?;
//! let fatbin = writer.finish()?;
//!
//! assert_eq!(Container::parse(&fatbin)?.load("H100".parse()?, None), Load::Jit("sm_80".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To make cubins with ptxas, use `Build` in `ptxkit-link`.
//!
//! The `zstd` feature, on by default, writes Zstandard entries. They are read without it.

mod arch;
mod codes;
mod compression;
mod cubin;
mod driver;
mod error;
mod fatbin;
mod find;
mod gpu;
mod host;
mod parallel;

pub use self::cubin::{Cubin, Kernel, Parameter};
pub use arch::{ArchRequest, Architectures, CubinRequest, PtxRequest};
pub use compression::Compression;
pub use driver::{CudaVersion, Driver};
pub use error::Error;
pub use fatbin::{Container, Entry, EntryKind, FatbinWriter, Image};
pub use find::{FileKind, device_code_ranges, find_device_code};
pub use gpu::{Coverage, CoverageRow, Failure, Gpu, Limiter, Load, Occupancy};
pub use host::{
    Embedding, Host, HostDefinition, HostInfo, HostObject, HostReferences, HostUses, PassedOver,
    abridge, host_definitions, is_device_runtime, link_only_source, passed_over,
    passed_over_members, prune_object, registration_source, thin_archive_members,
};
pub use parallel::Parallel;
/// The crate that targets, versions and diagnostics come from.
pub use ptx_parser;

/// The codes of this crate's diagnostics.
pub fn codes() -> impl Iterator<Item = &'static ptx_parser::Code> {
    codes::ALL.iter().copied()
}
