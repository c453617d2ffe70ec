//! Diagnostics on their way to Python.

use std::fmt::Display;
use std::str::FromStr;

use ptx_link::Error;
use ptx_parser::Diagnostic;
use ptx_parser::diagnostic::Style;
use ptx_toolchain::ToolError;
use pyo3::prelude::*;
use serde_json::Value;

/// The command's JSON for each, with the text that it prints for people.
pub(crate) fn records(diagnostics: &[Diagnostic]) -> Value {
    let record = |diagnostic| {
        let mut record = ptx_cli::diagnostic_record(diagnostic);
        record["rendered"] = diagnostic.render(Style::Plain).trim_end().into();
        record
    };
    diagnostics.iter().map(record).collect()
}

pub(crate) fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let class = if matches!(error, Error::Input(_)) { "InputError" } else { "SetupError" };
    let json = records(error.diagnostics()).to_string();
    py.import("ptxkit._diagnostics")
        .and_then(|module| module.getattr(class)?.call_method1("_from_json", (json,)))
        .map_or_else(|failure| failure, PyErr::from_value)
}

pub(crate) fn wrong_argument(name: &str, problem: impl Display) -> Error {
    ToolError::Setting(format!("invalid value for `{name}`: {problem}")).into()
}

/// The value of the argument `name`, if it was given.
pub(crate) fn parse<T: FromStr<Err: Display>>(
    name: &str,
    text: Option<&str>,
) -> Result<Option<T>, Error> {
    text.map(str::parse).transpose().map_err(|problem| wrong_argument(name, problem))
}
