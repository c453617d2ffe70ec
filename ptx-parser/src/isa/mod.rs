//! The instruction set: what each mnemonic means, and whether an instruction is right.
//!
//! All of it interprets one table, the files in this crate's `isa/` folder.

mod assign;
mod candidate;
mod catalogue;
mod check;
pub(crate) mod codes;
mod complete;
mod directives;
mod expected;
mod explain;
mod files;
mod gate;
mod matching;
mod mnemonic;
mod operation;
mod place;
pub mod rows;
mod semantics;
mod special;
pub(crate) mod table;
#[cfg(feature = "builder")]
pub mod typed;

pub(crate) use check::Checker;
pub(crate) use codes::is_unknown;
pub use complete::{Continuation, continuations};
pub use directives::directives;
pub use explain::{explain, explain_instruction};
pub(crate) use gate::Requirement;
pub use mnemonic::{Mnemonic, Mnemonics, OperandUse};
pub use operation::{Comparison, Operation, Relation};
pub use semantics::{Float, Rounding, Semantics};
pub use special::SpecialRegister;
pub use table::Role;

/// The name of every instruction, such as `add` and `cp.async.bulk`.
pub fn opcodes() -> impl Iterator<Item = &'static str> {
    catalogue::names()
}
