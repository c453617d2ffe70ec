//! The notation of `isa/*.isa`, which `isa/README.md` specifies, and its reader.
//!
//! The generator compiles this folder too, so nothing in it may refer to the rest of the crate.

mod cursor;
mod describe;
mod logic;
mod model;
mod operands;
mod read;
mod scope;
mod types;

pub(crate) use describe::alternatives;
pub use logic::{Condition, Count, Gate, Limit, Logic, OperandTest, Operator, Test};
pub use model::{
    Declaration, Demand, Flag, Flags, Form, Item, Kind, Opcode, Pattern, Ranges, Role, Rule, Slot,
    Steps, TypeRule, Words,
};
pub(crate) use read::{Family, TableError};
pub(crate) use scope::Scope;
pub use types::{Class, Format};
