//! Parse, check, lint, build and print NVIDIA PTX.

pub mod ast;
pub mod diagnostic;
pub mod limits;
pub mod scope;
pub mod source;
pub mod target;

pub use ast::Module;
pub use diagnostic::{Code, Diagnostic, Diagnostics, Severity};
pub use source::{Place, Source, Span};
pub use target::{Target, Version};
