//! Read and write CUDA fatbins and cubins, and drive ptxas.
//!
//! | To | Use |
//! |---|---|
//! | pack cubins and PTX | [`FatbinWriter`], [`Image`] |
//! | embed the result in a C or C++ program | [`HostObject`] |
//! | read the device code in any file | [`find_device_code`], [`Container`], [`Cubin`] |
//! | learn which GPUs and drivers it serves | [`Coverage`], [`Container::load`], [`Driver`] |
//! | understand a list of architectures | [`ArchRequest`] |
//! | join cubins that were assembled apart | [`join`] |
//! | find and run ptxas | [`toolchain`] |
//!
//! Only the last needs any of NVIDIA's software. The `zstd` feature, on by default, reads and writes
//! Zstandard entries, which nvcc 13 makes unless told otherwise.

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
pub mod join;
pub mod toolchain;

pub use arch::{ArchRequest, Architectures, CubinRequest, PtxRequest};
pub use compression::Compression;
pub use cubin::{Cubin, Kernel, Parameter};
pub use driver::{CudaVersion, Driver};
pub use error::Error;
pub use fatbin::{Container, Entry, EntryKind, FatbinWriter, Image};
pub use find::{FileKind, find_device_code};
pub use gpu::{Coverage, CoverageRow, Failure, Gpu, Limiter, Load, Occupancy};
pub use host::{Host, HostObject};

/// The codes of this crate's diagnostics.
pub fn codes() -> impl Iterator<Item = &'static ptx_parser::Code> {
    codes::ALL.iter().copied()
}
