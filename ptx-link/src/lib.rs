//! Link and inline PTX modules, and build fatbins from build scripts.

#[allow(dead_code, reason = "`Build` is about to use it")]
mod split;

pub use split::Split;
