//! What nvcc prints, as diagnostics that point into the user's source.

use std::collections::HashSet;
use std::path::Path;

use ptx_parser::{CheckOptions, Diagnostic, Severity, Source};
use ptx_toolchain::{Message, NvccError, SourceFiles, ToolError};

use crate::Error;
use crate::build::{codes, tool_errors};

/// The PTX that was made from `file`, under the name that messages give it.
pub(super) fn generated(file: &Path, ptx: &[u8]) -> Source {
    Source::from_bytes(format!("{} (as PTX)", file.display()), ptx)
}

/// Adds the PTX that errors point into to `generated`.
pub(super) fn refusal(
    NvccError { error, ptx, .. }: NvccError,
    file: &Path,
    generated: &mut Vec<Source>,
) -> Error {
    let ToolError::Failed { log, .. } = &error else { return error.into() };
    let mut found = diagnostics(log, file);
    if let Some(ptx) = ptx {
        let source = self::generated(file, &ptx);
        found.extend(ptxas_errors(log, &source));
        generated.push(source);
    }
    if found.iter().any(|diagnostic| diagnostic.is_error() && diagnostic.primary.is_some()) {
        return Error::Input(found.into());
    }
    Error::environment(tool_errors::describe(&error).in_file(file.display().to_string()))
}

/// nvcc has ptxas check the PTX, which is where faulty inline assembly shows. Our own words stand in for those of
/// ptxas on each line where we see a fault too.
fn ptxas_errors(log: &str, source: &Source) -> Vec<Diagnostic> {
    let mut own = ptx_parser::check(source, &CheckOptions::default()).diagnostics;
    own.retain(Diagnostic::is_error);
    let line_of = |it: &Diagnostic| Some(it.primary.as_ref()?.place.line());
    let explained = HashSet::<_>::from_iter(own.iter().filter_map(line_of));
    let errors = Message::parse_log(log).into_iter().filter(|it| it.severity == Severity::Error);
    let said = Vec::from_iter(errors.filter_map(|it| Some((it.line? as usize, it.text))));
    own.retain(|it| said.iter().any(|&(line, _)| Some(line) == line_of(it)));
    let others =
        said.into_iter().filter(|(line, _)| !explained.contains(line)).map(|(line, text)| {
            let place = source.line_range(line).map(|range| source.place(range));
            Diagnostic::error(&codes::PTXAS, text).at(place, "")
        });
    own.into_iter().chain(others).take(ptx_parser::limits::DIAGNOSTICS).collect()
}

pub(super) fn diagnostics(log: &str, file: &Path) -> Vec<Diagnostic> {
    let mut files = SourceFiles::default();
    let messages = log.lines().filter_map(parse_message).take(ptx_parser::limits::DIAGNOSTICS);
    let diagnostics = messages.map(|(position, severity, text)| {
        let place = position.and_then(|(name, line)| files.place(name, line, 0));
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
