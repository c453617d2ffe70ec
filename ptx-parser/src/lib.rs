//! Parse, check, lint, build and print NVIDIA PTX.

pub mod ast;
pub mod builder;
pub mod diagnostic;
pub mod flow;
mod format;
pub mod isa;
#[cfg(feature = "serde")]
mod json;
pub mod limits;
pub mod lint;
pub mod print;
pub mod scope;
pub mod source;
mod syntax;
pub mod target;
pub mod validate;

pub use ast::Module;
pub use diagnostic::{Code, Diagnostic, Diagnostics, Severity};
pub use format::format;
pub use source::{Place, Source, Span};
pub use syntax::{Parsed, parse};
pub use target::{Target, Version};
pub use validate::{CheckOptions, Checked, Requirements, check, validate};

/// Every code that this crate's diagnostics can have.
pub fn codes() -> impl Iterator<Item = &'static Code> {
    let own = [syntax::codes::ALL, builder::codes::ALL, validate::codes::ALL].into_iter().flatten().copied();
    own.chain(isa::codes()).chain(lint::rules().iter().map(|rule| rule.code()))
}
