//! The JSON form of a diagnostic. Fields are only ever added.

use ptx_parser::diagnostic::printable;
use ptx_parser::{Diagnostic, Place};
use serde::Serialize;

#[derive(Serialize)]
#[serde(tag = "type", rename = "diagnostic")]
pub(super) struct Record<'a> {
    #[serde(flatten)]
    location: Location<'a>,
    severity: String,
    code: &'a str,
    message: &'a str,
    label: Option<&'a str>,
    related: Vec<Related<'a>>,
    help: &'a [String],
    fix: Option<Edit<'a>>,
}

#[derive(Default, Serialize)]
struct Location<'a> {
    file: &'a str,
    line: Option<usize>,
    column: Option<usize>,
    end_line: Option<usize>,
    end_column: Option<usize>,
}

#[derive(Serialize)]
struct Related<'a> {
    #[serde(flatten)]
    location: Location<'a>,
    message: &'a str,
}

#[derive(Serialize)]
struct Edit<'a> {
    #[serde(flatten)]
    location: Location<'a>,
    replacement: &'a str,
}

impl<'a> Record<'a> {
    pub(super) fn new(diagnostic: &'a Diagnostic) -> Self {
        let Diagnostic { severity, code, message, primary, related, help, fix, .. } = diagnostic;
        let file = diagnostic.file_name().unwrap_or_default();
        let related = related.iter().map(|label| Related {
            location: Location::new(&label.place),
            message: &label.message,
        });
        Self {
            location: match primary {
                Some(label) => Location::new(&label.place),
                None => Location { file, ..Location::default() },
            },
            severity: severity.to_string(),
            code: code.name(),
            message,
            label: primary.as_ref().map(|label| &*label.message).filter(|text| !text.is_empty()),
            related: related.collect(),
            help,
            fix: fix.as_ref().map(|fix| Edit {
                location: Location::new(&fix.place),
                replacement: &fix.replacement,
            }),
        }
    }
}

impl<'a> Location<'a> {
    fn new(place: &'a Place) -> Self {
        let end = end_of(place);
        Self {
            file: place.source().name(),
            line: Some(place.line()),
            column: Some(place.column()),
            end_line: Some(end.line()),
            end_column: Some(end.column()),
        }
    }
}

/// The object that `--format json` prints for a diagnostic.
pub fn diagnostic_record(diagnostic: &Diagnostic) -> serde_json::Value {
    serde_json::json!(Record::new(diagnostic))
}

/// The position just after a place.
pub(super) fn end_of(place: &Place) -> Place {
    place.source().place(place.range().end..place.range().end)
}

/// One line of JSON. The control characters that JSON itself lets through are escaped too.
pub(super) fn encode(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("every key that `ptx` prints is a string");
    let shown = printable(&json);
    if shown == json {
        return json;
    }
    let escape = |(c, shown): (char, char)| {
        if c == shown { c.to_string() } else { format!("\\u{:04x}", u32::from(c)) }
    };
    json.chars().zip(shown.chars()).map(escape).collect()
}
