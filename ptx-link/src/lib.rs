//! Link and inline PTX modules, and build fatbins from build scripts.
//!
//! [`Linker`] merges modules into one, and needs no CUDA. [`Build`] is the whole pipeline, from inputs through
//! ptxas to a fatbin: in a build script, to a file, or in memory.

mod build;
mod demangle;
mod input;
mod libdevice;
mod link;
mod linker;
mod optimise;
mod split;

pub use build::{Assembly, Build, BuildError, BuildEvent, Built, Kernel, Parameter};
pub use input::{Input, MachineCode};
pub use link::MapEntry;
pub use linker::{Linked, Linker};
pub use optimise::{Decision, Inline, Outcome, ParseInlineError, Reason};
pub use split::Split;

/// Every code that this crate's own diagnostics can have.
pub fn codes() -> impl Iterator<Item = &'static ptx_parser::Code> {
    [link::codes::ALL, build::codes::ALL].into_iter().flatten().copied()
}
