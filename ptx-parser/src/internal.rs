//! What only ptxkit's own crates and tests need. It may change in any release.

pub use crate::isa::check::Checker;
pub use crate::isa::codes::is_unknown;
pub use crate::isa::gate::Requirement;
pub use crate::validate::{is_driver_function, memory_limits};

/// The codes of the diagnostics that [`Checker`] gives.
pub const INSTRUCTION_CODES: &[&crate::Code] = crate::isa::codes::ALL;

/// The code for a GPU architecture that the table lacks.
pub static UNKNOWN_TARGET: &crate::Code = &crate::validate::codes::UNKNOWN_TARGET;

/// The ISA table as data, for the tests that draw instructions from it.
pub mod rows {
    pub use crate::isa::candidate::{Candidate, Group, Layout};
    pub use crate::isa::catalogue::all;
    pub use crate::isa::expected::Expected;
    pub use crate::isa::gate::gate_holds;
    pub use crate::isa::table::*;
}
