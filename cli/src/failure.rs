//! Why a command stopped. The kind of [`Error`] decides its exit status.

use std::io;
use std::path::Path;

use ptx_link::Error;
use ptx_parser::Diagnostic;
use ptx_toolchain::ToolError;

use crate::codes;

/// How a command ended. After `Ok` the exit status is still 1 if an error was reported.
pub(crate) type Outcome<T = ()> = Result<T, Error>;

pub(crate) fn usage(message: impl Into<String>) -> Error {
    Error::Environment(Diagnostic::error(&codes::USAGE, message).into())
}

pub(crate) fn shared_stdout(one: &str, other: &str) -> Error {
    usage(format!("standard output cannot take both {one} and {other}"))
}

/// `verb` is what could not be done to `path`, such as "read".
pub(crate) fn io(verb: &'static str, path: &Path, error: io::Error) -> Error {
    ToolError::io(verb, path)(error).into()
}

/// A folder that cannot be searched, or a wrong `ptx.toml`, as the command reports it.
pub fn of_workspace(error: ptx_workspace::Error) -> Error {
    match error {
        ptx_workspace::Error::Io(error) => error.into(),
        ptx_workspace::Error::Config(diagnostic) => Error::Environment((*diagnostic).into()),
    }
}
