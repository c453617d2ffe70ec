//! The instruction set: what each mnemonic means, and whether an instruction is right.
//!
//! All of it interprets one table, the files in this crate's `isa/` folder.

mod assign;
mod candidate;
mod catalogue;
mod check;
mod codes;
mod expected;
mod files;
mod gate;
mod matching;
mod mnemonic;
mod place;
mod special;
mod table;
pub mod typed;

pub use check::Checker;
pub use gate::Requirement;
pub use mnemonic::{Mnemonic, Mnemonics, OperandUse};
pub use special::SpecialRegister;
pub use table::Role;

use crate::Code;

/// The table as data, for the tests that draw instructions from it. Not a stable interface.
#[doc(hidden)]
pub mod rows {
    pub use super::candidate::{Candidate, Group, Layout};
    pub use super::expected::Expected;
    pub use super::gate::gate_holds;
    pub use super::table::*;

    /// Every instruction.
    pub fn all() -> impl Iterator<Item = &'static Opcode> {
        super::catalogue::all()
    }
}

/// The name of every instruction, such as `add` and `cp.async.bulk`.
pub fn opcodes() -> impl Iterator<Item = &'static str> {
    catalogue::names()
}

/// The codes of the diagnostics that [`Checker`] gives.
pub fn codes() -> impl Iterator<Item = &'static Code> {
    codes::ALL.iter().copied()
}

/// Whether `code` says only that the table lacks an instruction or modifier, which a newer ptxas may have.
pub fn is_unknown(code: &Code) -> bool {
    [&codes::UNKNOWN_INSTRUCTION, &codes::UNKNOWN_MODIFIER].contains(&code)
}

/// Describes, in Markdown, an instruction's forms and gates, or a special register.
///
/// `name` may be a whole mnemonic, or the start that several instructions share, such as `mbarrier`.
///
/// ```
/// let text = ptx_parser::isa::explain("popc.b64").unwrap();
/// assert!(text.contains("popc.type d, a"));
/// ```
pub fn explain(name: &str) -> Option<String> {
    let listed = || SpecialRegister::ALL.iter().find(|register| register.name() == name);
    let whole = name.split('.').next().unwrap_or(name);
    if let Some(register) = SpecialRegister::named(whole).or_else(listed) {
        return Some(format!("# {}\n\n{}", register.name(), register.reference()));
    }
    let longer = |it: &&str| it.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
    let related: Vec<_> = opcodes().filter(longer).map(|it| format!("`{it}`")).collect();
    let own =
        if related.is_empty() { catalogue::starting(name).next() } else { catalogue::named(name) };
    let entry = own.map(|opcode| format!("# {}\n\n{}", opcode.name, opcode.reference()));
    let others = (!related.is_empty())
        .then(|| format!("Instructions that start with `{name}`: {}.\n", related.join(", ")));
    entry.into_iter().chain(others).reduce(|entry, others| format!("{entry}\n{others}"))
}
