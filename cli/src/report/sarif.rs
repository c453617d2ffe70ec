//! Diagnostics as a SARIF 2.1.0 log, which code-scanning services read.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ptx_parser::{Code, Diagnostic, Place};
use serde_json::{Value, json};

use super::json::end_of;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The results so far. A log is one document, so it is printed at the end.
#[derive(Default)]
pub(super) struct Log {
    rules: Vec<&'static Code>,
    results: Vec<Value>,
}

impl Log {
    pub(super) fn add(&mut self, diagnostic: &Diagnostic) {
        let Diagnostic { severity, code, message, primary, related, help, fix, .. } = diagnostic;
        let rule =
            self.rules.iter().position(|rule| rule.name() == code.name()).unwrap_or_else(|| {
                self.rules.push(code);
                self.rules.len() - 1
            });
        let lines: Vec<_> = std::iter::once(message.clone())
            .chain(help.iter().map(|help| format!("help: {help}")))
            .collect();
        let own = match primary {
            Some(label) => Some(location(label.place.source().name(), Some(&label.place))),
            None => diagnostic.file_name().map(|file| location(file, None)),
        };
        let related = related.iter().enumerate().map(|(id, label)| {
            let mut related = location(label.place.source().name(), Some(&label.place));
            (related["id"], related["message"]) = (id.into(), text(&label.message));
            related
        });
        let fixes = fix.iter().filter(|fix| is_file(fix.place.source().name())).map(|fix| {
            let replacement = json!({ "deletedRegion": region(&fix.place), "insertedContent": { "text": fix.replacement } });
            let file = artifact(fix.place.source().name());
            json!({ "artifactChanges": [{ "artifactLocation": file, "replacements": [replacement] }] })
        });
        self.results.push(json!({
            "ruleId": code.name(),
            "ruleIndex": rule,
            "level": severity.to_string(),
            "message": text(&lines.join("\n")),
            "locations": Vec::from_iter(own),
            "relatedLocations": related.collect::<Vec<_>>(),
            "fixes": fixes.collect::<Vec<_>>(),
        }));
    }

    /// `is_complete` says whether every input could be checked.
    pub(super) fn finish(self, is_complete: bool) -> Value {
        let rules = self.rules.iter().map(|code| {
            let explanation = escape_braces(code.explanation());
            json!({
                "id": code.name(),
                "shortDescription": { "text": escape_braces(code.summary()) },
                "fullDescription": { "text": explanation },
                "help": { "text": explanation, "markdown": explanation },
            })
        });
        let driver = json!({ "name": "ptxkit", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>() });
        let mut run = json!({
            "tool": { "driver": driver },
            "invocations": [{ "executionSuccessful": is_complete }],
            "columnKind": "unicodeCodePoints",
        });
        run["results"] = self.results.into();
        let mut log = json!({ "$schema": SCHEMA, "version": "2.1.0" });
        log["runs"] = vec![run].into();
        log
    }
}

/// In SARIF `{0}` is a placeholder.
fn escape_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// A message in which nothing from the input reads as a placeholder or as a link, `[text](target)`.
fn text(message: &str) -> Value {
    let mut text = escape_braces(message);
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    json!({ "text": text })
}

/// Standard input and the entries of containers have names that are no paths.
fn is_file(name: &str) -> bool {
    Path::new(name).is_file() || !name.ends_with(['>', ')', ']'])
}

/// A place in an entry is given as the container's file, with the entry as a logical location.
fn location(name: &str, place: Option<&Place>) -> Value {
    if is_file(name) {
        let mut location = json!({ "physicalLocation": { "artifactLocation": artifact(name) } });
        place.inspect(|it| location["physicalLocation"]["region"] = region(it));
        return location;
    }
    let line = place.map_or(String::new(), |it| format!(":{}:{}", it.line(), it.column()));
    let mut location =
        json!({ "logicalLocations": [{ "fullyQualifiedName": format!("{name}{line}") }] });
    let mut containers = name.match_indices(['(', '[']).map(|(at, _)| &name[..at]);
    if let Some(container) = containers.find(|it| Path::new(it).is_file()) {
        location["physicalLocation"] = json!({ "artifactLocation": artifact(container) });
    }
    location
}

fn artifact(file: &str) -> Value {
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let encoded =
        utf8_percent_encode(path.trim_start_matches("./").trim_start_matches('/'), ESCAPED);
    let scheme = if Path::new(file).is_absolute() { "file:///" } else { "" };
    json!({ "uri": format!("{scheme}{encoded}") })
}

fn region(place: &Place) -> Value {
    let end = end_of(place);
    json!({ "startLine": place.line(), "startColumn": place.column(), "endLine": end.line(), "endColumn": end.column() })
}
