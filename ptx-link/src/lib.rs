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
//! Cargo compiles a build script's dependencies with every clean build, so what few need is behind features:
//! `lint` for `Build::lint`, and `zstd` to write Zstandard entries.

mod build;
mod codes;
mod components;
mod demangle;
mod error;
mod input;
mod libdevice;
mod linker;
mod merge;
mod optimise;
mod plan;
mod resolve;
mod select;
mod summary;
mod timings;

pub use build::{Assembly, Build, BuildEvent, Built, Jit, Kernel, Parameter, ParameterKind};
pub use demangle::demangled;
pub use error::Error;
/// The crate that codecs, hosts and lists of architectures come from, and that reads what a build makes.
pub use fatbin_writer;
pub use input::{Input, InputCache};
pub use linker::{Linked, Linker};
pub use optimise::{Decision, Inline, Outcome, ParseInlineError, Reason};
pub use plan::Split;
/// The crate that modules, targets and diagnostics come from.
pub use ptx_parser;
#[doc(inline)]
pub use ptx_toolchain::{Cache, CacheUsage, Cancel, Package, Progress, Release};
pub use resolve::{MapEntry, SymbolKind};
pub use timings::Timing;

/// Starts the key of whatever this crate works out and keeps in the cache, so that no other release reads it.
const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), " ", env!("PTXKIT_SOURCES"));

/// Every code that this crate's own diagnostics can have.
pub fn codes() -> impl Iterator<Item = &'static ptx_parser::Code> {
    [codes::ALL, build::codes::ALL].into_iter().flatten().copied()
}

/// For fuzzing: if `bytes` read as a summary from the cache, that summary must be stored and read again unchanged.
#[cfg(feature = "verify")]
#[doc(hidden)]
pub fn check_summary_encoding(bytes: &[u8]) {
    if let Some(read) = summary::Summary::decode(bytes) {
        assert_eq!(summary::Summary::decode(&read.encode()), Some(read));
    }
}
