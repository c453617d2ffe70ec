//! Renaming. What could change the meaning of a module is refused.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use lsp_types::{RenameParams, TextDocumentPositionParams, TextEdit, WorkspaceEdit};
use ptx_parser::isa::SpecialRegister;
use ptx_parser::scope::Declaration;
use ptx_parser::{Source, TokenKind, parse, tokens};

use super::Refusal;
use super::navigation::for_each_linked;
use crate::document::Document;
use crate::names::{Entity, Names, Occurrence, Owner, Site};
use crate::workspace::Workspace;

pub(super) fn prepare(
    workspace: &Workspace,
    params: &TextDocumentPositionParams,
) -> Result<Option<lsp_types::Range>, Refusal> {
    let (document, offset) = workspace.cursor(params)?;
    Ok(Names::of(document).at(offset).map(|found| document.text.range(&found.bytes)))
}

pub(super) fn rename(
    workspace: &Workspace,
    params: &RenameParams,
) -> Result<WorkspaceEdit, Refusal> {
    let (document, offset) = workspace.cursor(&params.text_document_position_params)?;
    let (names, new) = (Names::of(document), params.new_name.trim());
    let entity = names
        .at(offset)
        .ok_or_else(|| Refusal("there is no declared name here".to_owned()))?
        .entity;
    if names.module.names.string(entity.name) == new {
        return Ok(WorkspaceEdit::default());
    }
    check_spelling(new, entity.is_range)?;
    let own = names.occurrences(entity);
    let mut changes = vec![(document.uri.clone(), edits(document, entity, &own, new))];
    for_each_linked(workspace, document, &own, |other, found| {
        changes.push((other.uri.clone(), edits(other, found[0].entity, found, new)));
    });
    if own.iter().any(Occurrence::links) {
        workspace.for_each_other(document, new, |other| {
            if !Names::of(other).linked(new).is_empty() {
                changes.push((other.uri.clone(), Err(taken(other, new))));
            }
        });
    }
    let changes: Result<HashMap<_, _>, _> =
        changes.into_iter().map(|(uri, edits)| Ok((uri, edits?))).collect();
    Ok(WorkspaceEdit { changes: Some(changes?), ..WorkspaceEdit::default() })
}

fn check_spelling(new: &str, is_range: bool) -> Result<(), Refusal> {
    let is_one_word = tokens(new).eq([(TokenKind::Word, 0..new.len())]);
    let declaration = Source::new("", format!(".version 8.0 .target sm_80 .global .b8 {new};"));
    if !is_one_word || !parse(&declaration).diagnostics.is_empty() {
        Err(Refusal(format!("`{new}` cannot be a name in PTX")))
    } else if SpecialRegister::ALL.iter().any(|it| it.name() == new)
        || SpecialRegister::named(new).is_some()
    {
        Err(Refusal(format!("`{new}` is a special register")))
    } else if is_range && stem(new) != new {
        Err(Refusal("the name of a range cannot end in a digit".to_owned()))
    } else {
        Ok(())
    }
}

/// The edits of one module, in which `entity` is written at `found`.
fn edits(
    document: &Document,
    entity: Entity,
    found: &[Occurrence],
    new: &str,
) -> Result<Vec<TextEdit>, Refusal> {
    let (names, text) = (Names::of(document), document.text.as_str());
    let own_function = entity.function().and_then(|item| names.extent(item));
    let scope = own_function
        .filter(|extent| found.iter().all(|it| extent.contains(&it.bytes.start)))
        .unwrap_or(0..text.len());
    if words(text, &scope).any(|(word, at)| {
        clashes(word, new, entity.is_range, text[at.end..].trim_start().starts_with('<'))
    }) {
        return Err(taken(document, new));
    }
    check_all_are_known(document, &names, entity, &scope)?;
    let edit = |it: &Occurrence| match it.site {
        _ if it.is_implied => {
            Err(refusal(document, it.bytes.start, "names it as a part of a range"))
        }
        // One register leaves its range, and gets a declaration of its own.
        Site::Variable(range) if it.entity.is_range && !entity.is_range => match it.entity.owner {
            Owner::Local(_, Declaration::Statement(_)) => {
                let end = range.span.range().end;
                Ok(document.text.edit(&(end..end), format!(", {new}")))
            }
            _ => Err(refusal(
                document,
                it.bytes.start,
                "declares it in a range, which can be renamed only as a whole",
            )),
        },
        _ => {
            let number = it.entity.name.number().filter(|_| entity.is_range);
            Ok(document
                .text
                .edit(&it.bytes, number.map_or(new.to_owned(), |number| format!("{new}{number}"))))
        }
    };
    let mut edits: Vec<_> = found.iter().map(edit).collect::<Result<_, _>>()?;
    edits.dedup();
    Ok(edits)
}

/// Whether `new` could come to mean what `word` means, or the other way round.
fn clashes(word: &str, new: &str, new_is_range: bool, word_is_range: bool) -> bool {
    word == new || (new_is_range || word_is_range) && stem(word) == stem(new)
}

/// A statement with a syntax error is not in the tree, so a name in it would be left behind.
fn check_all_are_known(
    document: &Document,
    names: &Names,
    entity: Entity,
    scope: &Range<usize>,
) -> Result<(), Refusal> {
    if document.parsed().diagnostics.is_empty() {
        return Ok(());
    }
    let old = names.module.names.string(entity.name);
    let known = names.find(|_| true, |it| it.name.stem() == entity.name.stem());
    let known: HashSet<_> = known.iter().map(|it| it.bytes.start).collect();
    let is_old = |word: &str| word == old || entity.is_range && stem(word) == old;
    match words(document.text.as_str(), scope)
        .find(|(word, at)| is_old(word) && !known.contains(&at.start))
    {
        Some((_, at)) => Err(refusal(
            document,
            at.start,
            "has the name in code with a syntax error; mend that first",
        )),
        None => Ok(()),
    }
}

/// The words in `scope`, each without its selector or modifiers. A mnemonic's first word counts too, which is safe.
fn words<'t>(text: &'t str, scope: &Range<usize>) -> impl Iterator<Item = (&'t str, Range<usize>)> {
    let words = tokens(&text[scope.clone()]).filter(|(kind, _)| *kind == TokenKind::Word);
    let places = words.map(|(_, it)| scope.start + it.start..scope.start + it.end);
    places.filter_map(|at| Some((text[at.clone()].split('.').next()?, at)))
}

fn stem(name: &str) -> &str {
    name.trim_end_matches(|it: char| it.is_ascii_digit())
}

fn taken(document: &Document, new: &str) -> Refusal {
    Refusal(format!("the name `{new}` is taken in {}", document.path.display()))
}

fn refusal(document: &Document, offset: usize, reason: &str) -> Refusal {
    Refusal(format!(
        "{}:{} {reason}",
        document.path.display(),
        document.text.position(offset).line + 1
    ))
}
