//! Link and inline PTX modules, and build fatbins from build scripts.

mod demangle;
mod input;
mod libdevice;
mod link;
mod linker;
mod optimise;
#[allow(dead_code, reason = "`Build` is about to use it")]
mod split;

pub use input::{Input, MachineCode};
pub use link::MapEntry;
pub use linker::{Linked, Linker};
pub use optimise::{Decision, Inline, Outcome, ParseInlineError, Reason};
pub use split::Split;

/// Every code that this crate's own diagnostics can have.
pub fn codes() -> impl Iterator<Item = &'static ptx_parser::Code> {
    [link::codes::ALL].into_iter().flatten().copied()
}
