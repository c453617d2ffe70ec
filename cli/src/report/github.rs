//! A diagnostic as a workflow command of GitHub Actions, which shows it beside its line.

use ptx_parser::diagnostic::printable;
use ptx_parser::{Diagnostic, Severity};

use super::json::end_of;

pub(super) fn annotation(diagnostic: &Diagnostic) -> String {
    let command = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let file =
        diagnostic.file_name().map(|name| ("file", name.trim_start_matches("./").to_owned()));
    let mut properties = Vec::from_iter(file);
    if let Some(place) = diagnostic.primary.as_ref().map(|label| &label.place) {
        let end = end_of(place);
        let lines = [("line", place.line()), ("endLine", end.line())];
        // GitHub takes columns only within one line.
        let columns = [("col", place.column()), ("endColumn", end.column())]
            .into_iter()
            .filter(|_| end.line() == place.line());
        properties.extend(
            lines.into_iter().chain(columns).map(|(key, number)| (key, number.to_string())),
        );
    }
    properties.push(("title", diagnostic.code.name().to_owned()));
    let property = |(key, value): &(&str, String)| {
        format!("{key}={}", escaped(value).replace(':', "%3A").replace(',', "%2C"))
    };
    // A job's log shows only the message, which therefore names the place too.
    let related =
        diagnostic.related.iter().map(|label| format!("{}: {}", label.place, label.message));
    let help = diagnostic.help.iter().map(|help| format!("help: {help}"));
    let lines: Vec<_> = [diagnostic.to_string()]
        .into_iter()
        .chain(related)
        .chain(help)
        .map(|it| escaped(&it))
        .collect();
    format!(
        "::{command} {}::{}",
        Vec::from_iter(properties.iter().map(property)).join(","),
        lines.join("%0A")
    )
}

/// No line end is left, so the text cannot start a command of its own.
fn escaped(text: &str) -> String {
    printable(text).replace('%', "%25")
}
