//! The instruction set: what each mnemonic means, and whether an instruction is right.
//!
//! All of it interprets one table, the files in this crate's `isa/` folder.

mod assign;
mod candidate;
mod catalogue;
mod check;
pub(crate) mod codes;
mod expected;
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
