//! Link and inline PTX modules, and build fatbins from build scripts.
//!
//! [`Linker`] merges modules into one, and needs no CUDA. [`Build`] is the whole pipeline, from inputs through
//! ptxas to a fatbin: in a build script, to a file, or in memory.
//!
//! ```no_run
//! // build.rs
//! ptx_link::Build::new().input("kernels").compile("kernels");
//! ```
//!
//! The `zstd` feature reads and writes Zstandard entries, which the objects and archives of nvcc 13 have. It is
//! off by default, because Cargo compiles a build script's dependencies with every clean build.

mod build;
mod demangle;
mod error;
mod graph;
mod input;
mod libdevice;
mod link;
mod linker;
mod optimise;
mod split;

pub use build::{Assembly, Build, BuildEvent, Built, Kernel, Parameter};
pub use error::Error;
/// The crate that codecs, hosts and lists of architectures come from, and that reads what a build makes.
pub use fatbin_writer;
pub use input::{Input, MachineCode};
pub use link::{MapEntry, SymbolKind};
pub use linker::{Linked, Linker};
pub use optimise::{Decision, Inline, Outcome, ParseInlineError, Reason};
/// The crate that modules, targets and diagnostics come from.
pub use ptx_parser;
#[doc(inline)]
pub use ptx_toolchain::{Cache, CacheUsage, Cancel, Package, Progress, Release};
pub use split::Split;

/// Every code that this crate's own diagnostics can have.
pub fn codes() -> impl Iterator<Item = &'static ptx_parser::Code> {
    [link::codes::ALL, build::codes::ALL].into_iter().flatten().copied()
}
