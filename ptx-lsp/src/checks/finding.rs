//! A diagnostic as the server keeps it: by offsets that move with the edits, and without a copy of the text.

use std::ops::Range;
use std::path::Path;

use lsp_types::{
    DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, Location, Position,
};
use ptx_parser::diagnostic::{Fix, Label};
use ptx_parser::lint::{Group, Rule, rules};
use ptx_parser::{Diagnostic, Place, Severity};
use ptx_workspace::Error;

use crate::document::Document;
use crate::text::Edit;
use crate::uri;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Finding {
    pub(crate) bytes: Range<usize>,
    pub(crate) code: &'static str,
    pub(crate) repair: Option<Repair>,
    /// Whether its text has changed since it was found.
    pub(super) is_edited: bool,
    severity: Severity,
    message: String,
    related: Vec<(Site, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Repair {
    pub(crate) bytes: Range<usize>,
    pub(crate) replacement: String,
}

#[derive(Clone, Debug, PartialEq)]
enum Site {
    Here(Range<usize>),
    /// In a source file or a `ptx.toml`.
    Elsewhere(Location),
}

impl Finding {
    /// `in_document` turns an offset of the checked text into one of the document.
    pub(super) fn new(diagnostic: &Diagnostic, in_document: impl Fn(usize) -> usize) -> Self {
        let bytes =
            |place: &Place| in_document(place.range().start)..in_document(place.range().end);
        let related = |Label { place, message, .. }: &Label| {
            let is_here = place.source().name().is_empty();
            (if is_here { Site::Here(bytes(place)) } else { elsewhere(place) }, message.clone())
        };
        let repair =
            |fix: &Fix| Repair { bytes: bytes(&fix.place), replacement: fix.replacement.clone() };
        let help = diagnostic.help.iter().map(|help| format!("\nhelp: {help}"));
        Self {
            bytes: diagnostic.primary.as_ref().map_or(0..0, |label| bytes(&label.place)),
            code: diagnostic.code.name(),
            repair: diagnostic.fix.as_ref().or(diagnostic.suggestion.as_deref()).map(repair),
            is_edited: false,
            severity: diagnostic.severity,
            message: diagnostic.message.clone() + &help.collect::<String>(),
            related: diagnostic.related.iter().map(related).collect(),
        }
    }

    /// Says at the top of a document that its `ptx.toml` is of no use.
    pub(super) fn of_settings(error: &Error) -> Self {
        let (reason, place) = match error {
            Error::Config(found) => {
                (found.message.clone(), found.primary.as_ref().map(|it| &it.place))
            }
            Error::Io(error) => (error.to_string(), None),
        };
        Self {
            bytes: 0..0,
            code: "invalid-config",
            repair: None,
            is_edited: false,
            severity: Severity::Error,
            message: format!("ptx.toml is not used: {reason}"),
            related: place.map(|it| (elsewhere(it), reason)).into_iter().collect(),
        }
    }

    pub(crate) fn is_from_rule(&self) -> bool {
        self.rule().is_some()
    }

    fn rule(&self) -> Option<&'static Rule> {
        rules().iter().copied().find(|rule| rule.name() == self.code)
    }

    pub(super) fn follow(&mut self, edit: &Edit) {
        self.is_edited |= edit.touches(&self.bytes);
        self.bytes = edit.moved_range(&self.bytes);
        self.repair.take_if(|repair| self.is_edited || edit.touches(&repair.bytes));
        let sites = self.related.iter_mut().filter_map(|(site, _)| match site {
            Site::Here(bytes) => Some(bytes),
            Site::Elsewhere(_) => None,
        });
        for bytes in sites.chain(self.repair.as_mut().map(|repair| &mut repair.bytes)) {
            *bytes = edit.moved_range(bytes);
        }
    }

    pub(crate) fn diagnostic(&self, document: &Document) -> lsp_types::Diagnostic {
        let related = self.related.iter().map(|(site, message)| {
            let location = match site {
                Site::Here(bytes) => document.location(bytes),
                Site::Elsewhere(location) => location.clone(),
            };
            DiagnosticRelatedInformation::new(location, message.clone())
        });
        let is_unused = self.rule().is_some_and(|rule| rule.group() == Group::Unused);
        lsp_types::Diagnostic {
            range: document.text.range(&self.bytes),
            severity: Some(match self.severity {
                Severity::Error => DiagnosticSeverity::Error,
                Severity::Warning => DiagnosticSeverity::Warning,
                Severity::Note => DiagnosticSeverity::Information,
            }),
            code: Some(lsp_types::Code::String(self.code.to_owned())),
            code_description: None,
            source: Some("ptx".to_owned()),
            message: lsp_types::Message::String(self.message.clone()),
            tags: is_unused.then(|| vec![DiagnosticTag::Unnecessary]),
            related_information: (!self.related.is_empty()).then(|| related.collect()),
            data: None,
        }
    }
}

fn elsewhere(place: &Place) -> Site {
    let source = place.source();
    let position = |offset: usize| {
        let line = source.line_of(offset);
        let start = source.line_range(line).map_or(offset, |it| it.start);
        Position::new(line as u32 - 1, source.text()[start..offset].encode_utf16().count() as u32)
    };
    let range = lsp_types::Range::new(position(place.range().start), position(place.range().end));
    Site::Elsewhere(Location::new(uri::of_path(Path::new(source.name())), range))
}
