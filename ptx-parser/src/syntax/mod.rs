//! Text to tree: a logos lexer, a lalrpop grammar with a shortcut for plain statements, and recovery at statement boundaries.

pub(crate) mod codes;
mod constant;
mod foreign;
pub(crate) mod lexer;
mod messages;
mod recovery;
mod shortcut;
mod tokens;
mod tree;

#[rustfmt::skip]
#[allow(clippy::all, unreachable_pub, unused)]
#[path = "generated/grammar.rs"]
mod grammar;
#[rustfmt::skip]
#[allow(clippy::all, unused)]
#[path = "generated/token.rs"]
pub(crate) mod token;

use crate::ast::Module;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::limits;
use crate::source::{Source, Span};
pub(crate) use messages::too_many_errors;
use shortcut::Shortcut;
pub use tokens::{TokenKind, tokens};
use tree::TreeBuilder;

/// What [`parse`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parsed {
    /// The statements that could be read.
    pub module: Module,
    /// The syntax errors, in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
    /// The text that is missing from the tree because of those errors.
    pub skipped: Vec<Span>,
    /// The text between the braces of each function and section, in order. An unclosed one ends with its last statement.
    pub bodies: Vec<Span>,
}

impl Parsed {
    /// The module, if there was no syntax error.
    pub fn into_result(self) -> Result<Module, Diagnostics> {
        if self.diagnostics.is_empty() { Ok(self.module) } else { Err(self.diagnostics.into()) }
    }
}

/// Reads PTX text into a tree, reporting every syntax error. It checks nothing but syntax.
///
/// ```
/// use ptx_parser::{Source, parse};
///
/// let source = Source::new("k.ptx", ".version 8.0 .target sm_80 .entry k() { ret; }");
/// let module = parse(&source).into_result()?;
/// assert_eq!(module.target().to_string(), "sm_80");
/// assert_eq!(module.functions().count(), 1);
/// # Ok::<(), ptx_parser::Diagnostics>(())
/// ```
pub fn parse(source: &Source) -> Parsed {
    let mut builder = TreeBuilder::new(source);
    run(&mut builder);
    builder.finish()
}

/// Where each statement, label, brace and head of a text without syntax errors ends.
#[cfg(feature = "format")]
pub(crate) fn unit_ends(source: &Source) -> Result<Vec<u32>, Diagnostics> {
    let mut builder = TreeBuilder::new(source);
    builder.unit_ends = Some(Vec::new());
    run(&mut builder);
    let ends = builder.unit_ends.take().unwrap_or_default();
    builder.finish().into_result().map(|_| ends)
}

fn run(builder: &mut TreeBuilder) {
    let source = builder.source();
    match too_large(source).or_else(|| foreign::recognise(source)) {
        Some(refusal) => builder.give_up(refusal),
        None => recovery::parse_all(builder, Some(Shortcut::new())),
    }
}

fn too_large(source: &Source) -> Option<Diagnostic> {
    (source.text().len() > limits::SOURCE_BYTES).then(|| {
        let message =
            format!("the text is larger than the limit of {} bytes", limits::SOURCE_BYTES);
        Diagnostic::error(&codes::LIMIT_EXCEEDED, message).in_file(source.name())
    })
}
