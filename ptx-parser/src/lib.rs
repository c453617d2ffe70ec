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
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `lint` | on | [`lint`] |
//! | `format` | on | [`format()`] |
//! | `builder` | on | [`builder`] and [`isa::typed`], and the feature `lint` |
//! | `serde` | off | `Serialize` for [`Module`] |

pub mod ast;
#[cfg(feature = "builder")]
pub mod builder;
pub mod diagnostic;
// Some of its private queries serve only the rules.
#[cfg_attr(not(feature = "lint"), allow(dead_code, unused_imports))]
pub mod flow;
#[cfg(feature = "format")]
mod format;
pub mod isa;
#[cfg(feature = "serde")]
mod json;
pub mod limits;
#[cfg(feature = "lint")]
pub mod lint;
pub mod print;
pub mod scope;
pub mod source;
mod syntax;
pub mod target;
mod validate;

pub use ast::Module;
pub use diagnostic::{Code, Diagnostic, Diagnostics, Severity};
#[cfg(feature = "format")]
pub use format::format;
pub use source::{Place, Source, Span};
pub use syntax::{Parsed, TokenKind, parse, tokens};
pub use target::{Target, Version};
pub use validate::{
    CheckOptions, Checked, Need, Requirements, check, is_driver_function, memory_limits, validate,
};

/// Every code that this crate's diagnostics can have.
pub fn codes() -> impl Iterator<Item = &'static Code> {
    let lists = [
        syntax::codes::ALL,
        #[cfg(feature = "builder")]
        builder::codes::ALL,
        validate::codes::ALL,
        isa::codes::ALL,
    ];
    let codes = lists.into_iter().flatten().copied();
    #[cfg(feature = "lint")]
    let codes = codes.chain(lint::rules().iter().map(|rule| rule.code()));
    codes
}
