//! What nvcc prints, as diagnostics that point into the user's source.

use std::path::Path;

use ptx_parser::{Diagnostic, Severity, Source};
use ptx_toolchain::{Message, NvccError, ToolError};

use crate::Error;
use crate::build::source_lines::{self, SourceFiles};
use crate::build::{codes, tool_errors};

/// Adds the PTX that errors point into to `generated`.
pub(super) fn refusal(
    NvccError { error, ptx, .. }: NvccError,
    file: &Path,
    generated: &mut Vec<Source>,
) -> Error {
    let ToolError::Failed { log, .. } = &error else { return error.into() };
    let mut found = diagnostics(log, file);
    if let Some(ptx) = ptx {
        let source = Source::from_bytes(source_lines::generated_name(file), &ptx);
        found.extend(ptxas_errors(log, &source));
        generated.push(source);
    }
    if found.iter().any(|diagnostic| diagnostic.is_error() && diagnostic.primary.is_some()) {
        return Error::Input(found.into());
    }
    Error::environment(tool_errors::describe(&error).in_file(file.display().to_string()))
}

/// nvcc has ptxas check the PTX, which is where faulty inline assembly shows.
fn ptxas_errors(log: &str, source: &Source) -> Vec<Diagnostic> {
    let errors = Message::parse_log(log).into_iter().filter(|it| it.severity == Severity::Error);
    let located = errors.filter_map(|message| {
        let place = source_lines::line_of(source, message.line? as usize);
        Some(Diagnostic::error(&codes::PTXAS, message.text).at(place, ""))
    });
    located.take(ptx_parser::limits::DIAGNOSTICS).collect()
}

pub(super) fn diagnostics(log: &str, file: &Path) -> Vec<Diagnostic> {
    let mut files = SourceFiles::default();
    let messages = log.lines().filter_map(parse_message).take(ptx_parser::limits::DIAGNOSTICS);
    let diagnostics = messages.map(|(position, severity, text)| {
        let place = position.and_then(|(name, line)| files.line(name, line));
        Diagnostic::new(severity, &codes::NVCC, text)
            .in_file(file.display().to_string())
            .at(place, "")
    });
    diagnostics.collect()
}

type Position<'a> = Option<(&'a str, usize)>;

/// Reads nvcc's `k.cu(6): warning #177-D: TEXT` and `nvcc warning : TEXT`, and the preprocessor's
/// `k.cu:1:10: fatal error: TEXT`.
fn parse_message(line: &str) -> Option<(Position<'_>, Severity, &str)> {
    if let Some(text) = line.strip_prefix("nvcc warning : ") {
        return Some((None, Severity::Warning, text));
    }
    let (place, rest) = line.split_once(": ").filter(|_| !line.starts_with(' '))?;
    let (kind, text) = rest.split_once(": ")?;
    let severity = match kind.split(" #").next()? {
        "error" | "fatal error" | "catastrophic error" => Severity::Error,
        "warning" => Severity::Warning,
        _ => return None,
    };
    let (name, number) = match place.strip_suffix(')') {
        Some(place) => place.rsplit_once('(')?,
        None => place.rsplit_once(':')?.0.rsplit_once(':')?,
    };
    Some((Some((name, number.parse().ok()?)), severity, text))
}
