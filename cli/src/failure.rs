//! Why a command stopped, which decides its exit status.

use std::io;
use std::path::Path;

use fatbin_writer::internal::ToolError;
use ptx_link::Error;
use ptx_parser::{Diagnostic, Diagnostics};

use crate::codes;

/// How a command ended. After `Ok` the exit status is still 1 if an error was reported.
pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) enum Failure {
    /// Errors in the input: exit status 1.
    Input(Diagnostics),
    /// Wrong usage or environment: exit status 2.
    Environment(Diagnostics),
    /// Stopped by a signal: exit status 130.
    Interrupted,
}

impl Failure {
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::Environment(Diagnostic::error(&codes::USAGE, message).into())
    }

    pub(crate) fn shared_stdout(one: &str, other: &str) -> Self {
        Self::usage(format!("standard output cannot take both {one} and {other}"))
    }

    /// `verb` is what could not be done to `path`, such as "read".
    pub(crate) fn io(verb: &'static str, path: &Path, error: io::Error) -> Self {
        ToolError::io(verb, path)(error).into()
    }
}

impl From<Diagnostics> for Failure {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::Input(diagnostics)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Input(diagnostic.into())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(diagnostics) => Self::Input(diagnostics),
            Error::Cancelled => Self::Interrupted,
            other => Self::Environment(other.diagnostics().to_vec().into()),
        }
    }
}

impl From<ToolError> for Failure {
    fn from(error: ToolError) -> Self {
        Error::from(error).into()
    }
}
