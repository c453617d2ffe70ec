//! The ISA table as data, for programs that enumerate instructions, such as generators of tests.
//!
//! An [`Opcode`] has [`Form`]s, each with [`Slot`]s for modifiers, operands and [`Rule`]s. The `isa/README.md` of
//! this crate gives the notation that they are read from. A [`Mnemonic`](super::Mnemonic) has a [`Candidate`] for each
//! form that takes its modifiers.
//!
//! ```
//! use ptx_parser::isa::rows;
//!
//! let popc = rows::all().find(|opcode| opcode.name == "popc").unwrap();
//! assert_eq!(popc.forms[0].synopsis(popc.name), "popc.type d, a");
//! ```

pub use super::candidate::{Candidate, Group, Layout};
pub use super::catalogue::all;
pub use super::expected::Expected;
pub use super::gate::gate_holds;
pub use super::table::{
    Class, Condition, Count, Declaration, Demand, Flag, Flags, Form, Format, Gate, Item, Kind,
    Limit, Logic, Opcode, OperandTest, Operator, Pattern, Ranges, Rule, Slot, Steps, Test,
    TypeRule, Words,
};
