//! The checks that ptxas makes, with messages that name the guilty place.

mod aliases;
mod arguments;
mod body;
mod calls;
pub(crate) mod codes;
mod damage;
mod debug;
mod directives;
mod features;
mod header;
mod initialisers;
mod memory;
mod names;
mod pragmas;
mod requirements;
mod signatures;
mod symbols;
mod validator;
mod variables;

pub(crate) use features::directive_gate;
pub use memory::memory_limits;
pub use requirements::{Need, Requirements};
pub use symbols::is_driver_function;

use self::damage::Damage;
use self::validator::Validator;
use crate::ast::{Function, Module};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::scope::Bindings;
use crate::source::{Source, Span};
use crate::syntax::Parsed;
use crate::target::Target;

/// What to check a module against. The default gives ptxas's verdict for the module's own `.target`.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    architectures: Vec<Target>,
    allow_newer: bool,
    defer_instructions: bool,
    pub(crate) unfinished: bool,
    pub(crate) excerpt: bool,
}

impl CheckOptions {
    /// Adds a real GPU that the module must assemble for.
    #[must_use]
    pub fn arch(mut self, real: Target) -> Self {
        self.architectures.push(real);
        self
    }

    /// Gives warnings in place of errors for what may only be newer than ptxkit: an unknown version, target or
    /// instruction, and every instruction that does not fit the table under such a version or target.
    #[must_use]
    pub fn allow_newer(mut self, allow: bool) -> Self {
        self.allow_newer = allow;
        self
    }

    /// Gives warnings in place of errors for every instruction that does not fit the table. This is for callers
    /// that run ptxas afterwards, which takes some forms that the manual does not have.
    #[must_use]
    pub fn defer_instructions(mut self, defer: bool) -> Self {
        self.defer_instructions = defer;
        self
    }

    /// Says that the text is being typed. An error then keeps the lint rules only from its own function.
    #[must_use]
    pub fn unfinished(mut self, unfinished: bool) -> Self {
        self.unfinished = unfinished;
        self
    }

    /// Says that statements were left out of the text, so that nothing is concluded from what it lacks.
    #[must_use]
    pub fn excerpt(mut self, excerpt: bool) -> Self {
        self.excerpt = excerpt;
        self
    }
}

/// What [`check`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// The statements that could be read.
    pub module: Module,
    /// The errors and warnings, in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
    /// As in [`Parsed::skipped`].
    pub skipped: Vec<Span>,
    /// As in [`Parsed::bodies`].
    pub bodies: Vec<Span>,
}

impl Checked {
    pub(crate) fn new(parsed: Parsed, diagnostics: Vec<Diagnostic>) -> Self {
        Self { module: parsed.module, diagnostics, skipped: parsed.skipped, bodies: parsed.bodies }
    }

    /// Whether there is no error.
    pub fn is_valid(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The module and the warnings, if there is no error.
    pub fn into_result(self) -> Result<(Module, Vec<Diagnostic>), Diagnostics> {
        if self.is_valid() {
            Ok((self.module, self.diagnostics))
        } else {
            Err(self.diagnostics.into())
        }
    }
}

/// Parses and validates a text. An error means that ptxas 13.5 refuses it.
///
/// Errors that only follow from a syntax error are left out.
///
/// ```
/// use ptx_parser::{CheckOptions, Source, check};
///
/// let source = Source::new("k.ptx", ".version 8.0 .target sm_90a .entry k() { ret; }");
/// assert!(check(&source, &CheckOptions::default()).is_valid());
///
/// let on_blackwell = check(&source, &CheckOptions::default().arch("sm_100".parse()?));
/// assert_eq!(on_blackwell.diagnostics[0].code.name(), "wrong-architecture");
/// # Ok::<(), ptx_parser::target::ParseTargetError>(())
/// ```
pub fn check(source: &Source, options: &CheckOptions) -> Checked {
    let parsed = crate::parse(source);
    let diagnostics = check_parsed(source, &parsed, options, &mut |_, _| {});
    Checked::new(parsed, diagnostics)
}

/// What is given each function as soon as it is validated, up to the first error. In an unfinished text it is
/// given each function that has none.
pub(crate) type Follower<'a> = &'a mut dyn FnMut(&Function, Bindings);

/// The syntax errors and what validation finds, in the order of the text.
pub(crate) fn check_parsed(
    source: &Source,
    parsed: &Parsed,
    options: &CheckOptions,
    follower: Follower,
) -> Vec<Diagnostic> {
    let found = Validator::run_with(
        &parsed.module,
        options,
        Damage::new(source, parsed, options.excerpt),
        follower,
    );
    let mut diagnostics = parsed.diagnostics.clone();
    diagnostics.extend(found.diagnostics);
    diagnostics.sort_by_key(Diagnostic::offset);
    diagnostics
}

/// Validates a tree, whether it was parsed, built or linked.
pub fn validate(module: &Module, options: &CheckOptions) -> Vec<Diagnostic> {
    Validator::run(module, options, Damage::default()).diagnostics
}
