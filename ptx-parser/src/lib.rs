//! Parse, check, lint, build and print NVIDIA PTX. Nothing here needs CUDA.
//!
//! | To | Use |
//! |---|---|
//! | get ptxas's verdict, with better messages | [`check`], then [`Diagnostic::render`] |
//! | find what ptxas lets through | [`lint`] |
//! | read a module into a tree, and print it | [`parse`], [`ast`], [`print`](mod@print) |
//! | look instructions up, or match on them | [`isa`] |
//! | learn what names mean, and how control and data flow | [`scope`], [`flow`] |
//! | generate or rewrite PTX | [`builder`] |
//! | find the lowest `.version` and the targets that a module allows | [`Requirements`] |
//! | lay out text, keeping its comments | [`format()`] |
//!
//! ```
//! use ptx_parser::{CheckOptions, Source, check};
//!
//! let source = Source::new("k.ptx", ".version 8.0 .target sm_90 .entry k() { wgmma.fence.sync.aligned; }");
//! let checked = check(&source, &CheckOptions::default());
//! assert!(checked.diagnostics[0].to_string().contains("sm_90a"));
//! ```
//!
//! The feature `serde` makes [`Module`] serialisable.

pub mod ast;
pub mod builder;
pub mod diagnostic;
pub mod flow;
mod format;
#[doc(hidden)]
pub mod internal;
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
mod validate;

pub use ast::Module;
pub use diagnostic::{Code, Diagnostic, Diagnostics, Severity};
pub use format::format;
pub use source::{Place, Source, Span};
pub use syntax::{Parsed, parse};
pub use target::{Target, Version};
pub use validate::{CheckOptions, Checked, Need, Requirements, check, validate};

/// Every code that this crate's diagnostics can have.
pub fn codes() -> impl Iterator<Item = &'static Code> {
    let own = [syntax::codes::ALL, builder::codes::ALL, validate::codes::ALL, isa::codes::ALL]
        .into_iter()
        .flatten()
        .copied();
    own.chain(lint::rules().iter().map(|rule| rule.code()))
}
