//! Definitions, references, and the source that a line was compiled from.

use lsp_types::{
    DocumentHighlight, Location, Position, Range, ReferenceParams, TextDocumentPositionParams,
};
use ptx_workspace::{SourceLine, source_lines};

use super::Refusal;
use crate::document::Document;
use crate::names::{Names, Occurrence};
use crate::uri;
use crate::workspace::Workspace;

/// For a name, its definition in this module or else in the others. Anywhere else on a line, the source of that line.
pub(super) fn definition(
    workspace: &Workspace,
    params: &TextDocumentPositionParams,
) -> Result<Vec<Location>, Refusal> {
    let (document, offset) = workspace.cursor(params)?;
    let names = Names::of(document);
    let Some(found) = names.at(offset) else {
        let lines = source_lines(names.module, document.text.line_around(offset), &document.path);
        return Ok(lines.iter().filter_map(source_location).collect());
    };
    let own = names.occurrences(found.entity);
    let mut definitions = locations(document, &own, Occurrence::defines);
    if definitions.is_empty() {
        for_each_linked(workspace, document, &own, |other, found| {
            definitions.extend(locations(other, found, Occurrence::defines))
        });
    }
    Ok(if definitions.is_empty() {
        locations(document, &own, Occurrence::declares)
    } else {
        definitions
    })
}

pub(super) fn references(
    workspace: &Workspace,
    params: &ReferenceParams,
) -> Result<Vec<Location>, Refusal> {
    let (document, offset) = workspace.cursor(&params.text_document_position_params)?;
    let (names, with_declarations) = (Names::of(document), params.context.include_declaration);
    let own = names.at(offset).map(|found| names.occurrences(found.entity)).unwrap_or_default();
    let mut references = locations(document, &own, |it| with_declarations || !it.declares());
    for_each_linked(workspace, document, &own, |other, found| {
        references.extend(locations(other, found, |it| with_declarations || !it.declares()));
    });
    Ok(references)
}

pub(super) fn highlights(
    workspace: &Workspace,
    params: &TextDocumentPositionParams,
) -> Result<Vec<DocumentHighlight>, Refusal> {
    let (document, offset) = workspace.cursor(params)?;
    let names = Names::of(document);
    let own = names.at(offset).map(|found| names.occurrences(found.entity)).unwrap_or_default();
    Ok(own.iter().map(|it| DocumentHighlight::new(document.text.range(&it.bytes), None)).collect())
}

/// If the occurrences in `document` are those of a symbol with linkage, calls `visit` with those of each other module.
pub(super) fn for_each_linked(
    workspace: &Workspace,
    document: &Document,
    own: &[Occurrence],
    mut visit: impl FnMut(&Document, &[Occurrence]),
) {
    let Some(declaration) = own.iter().find(|it| it.links()) else { return };
    let name = &document.text.as_str()[declaration.bytes.clone()];
    workspace.for_each_other(document, name, |other| {
        let found = Names::of(other).linked(name);
        if !found.is_empty() {
            visit(other, &found);
        }
    });
}

fn locations<'m>(
    document: &Document,
    found: &[Occurrence<'m>],
    wanted: impl Fn(&Occurrence<'m>) -> bool,
) -> Vec<Location> {
    found.iter().filter(|it| wanted(it)).map(|it| document.location(&it.bytes)).collect()
}

fn source_location(line: &SourceLine) -> Option<Location> {
    let position = Position::new(line.line - 1, line.column.saturating_sub(1));
    Some(Location::new(uri::of_path(line.path.as_ref()?), Range::new(position, position)))
}
