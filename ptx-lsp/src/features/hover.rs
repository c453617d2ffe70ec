//! What the word under the cursor is.

use std::ops::Range;

use lsp_types::{Contents, Hover, MarkupContent, MarkupKind, TextDocumentPositionParams};
use ptx_parser::ast::Space;
use ptx_parser::{TokenKind, isa};
use ptx_workspace::source_lines;

use super::{Refusal, shortened};
use crate::document::Document;
use crate::names::{Names, Occurrence, Site};
use crate::workspace::Workspace;

const SHOWN_CHARACTERS: usize = 2000;

pub(super) fn hover(
    workspace: &Workspace,
    params: &TextDocumentPositionParams,
) -> Result<Option<Hover>, Refusal> {
    let (document, offset) = workspace.cursor(params)?;
    let names = Names::of(document);
    let described = match names.at(offset) {
        Some(found) => Some((name(document, &names, &found), found.bytes)),
        None => document.text.token_at(offset).and_then(|(kind, bytes)| {
            let is_word = matches!(kind, TokenKind::Word | TokenKind::Directive);
            Some((is_word.then(|| word(document, &names, &bytes))??, bytes))
        }),
    };
    Ok(described.map(|(value, bytes)| Hover {
        contents: Contents::MarkupContent(MarkupContent { kind: MarkupKind::Markdown, value }),
        range: Some(document.text.range(&bytes)),
    }))
}

fn name(document: &Document, names: &Names, found: &Occurrence) -> String {
    let (text, written) = (document.text.as_str(), names.module.names.string(found.entity.name));
    let occurrences = names.occurrences(found.entity);
    let declaration = occurrences
        .iter()
        .find(|it| it.defines())
        .or_else(|| occurrences.iter().find(|it| it.declares()));
    let mut parts =
        Vec::from_iter(ptx_link::demangled(&written).map(|plain| fenced("cpp", &plain)));
    if let Some(declaration) = declaration {
        let (bytes, size) = match declaration.site {
            Site::Variable(it) => (it.span.range(), it.size().filter(|_| it.space != Space::Reg)),
            Site::Function(it) => (it.span.range(), None),
            _ => (document.text.line_around(declaration.bytes.start), None),
        };
        let line = document.text.position(declaration.bytes.start).line + 1;
        let size = size
            .map(|bytes| format!(" It takes {bytes} byte{}.", if bytes == 1 { "" } else { "s" }));
        parts.push(fenced("ptx", text[bytes].trim()));
        parts.push(format!("Declared on line {line}.{}", size.unwrap_or_default()));
    }
    if parts.is_empty() { format!("`{written}` is not declared.") } else { parts.join("\n\n") }
}

/// A mnemonic, a directive or a special register.
fn word(document: &Document, names: &Names, bytes: &Range<usize>) -> Option<String> {
    let (module, written) = (names.module, &document.text.as_str()[bytes.clone()]);
    let in_tree = || {
        let body = module.items[names.function_at(bytes.start)?].function()?.body.as_ref()?;
        let (instruction, _) = body
            .statements
            .iter()
            .filter_map(|it| Some((it.instruction()?, it.span)))
            .find(|(it, span)| it.mnemonic_span(*span).range().contains(&bytes.start))?;
        isa::explain_instruction(instruction, &body.operands, &module.names)
    };
    let explanation = in_tree().or_else(|| isa::explain(written));
    let mut text =
        explanation.or_else(|| ptx_link::demangled(written).map(|plain| fenced("cpp", &plain)))?;
    if !written.starts_with('%') {
        let lines = source_lines(module, bytes.clone(), &document.path).into_iter();
        for (line, relation) in
            lines.zip(["Compiled from", "Inlined at"]).filter(|_| written != ".file")
        {
            text += &format!(
                "\n{relation}\n{}\n",
                fenced("text", &format!("{}:{}", line.name, line.line))
            );
        }
    }
    Some(text)
}

/// Text of the user's as a block of code, with a fence that nothing in it can close.
fn fenced(language: &str, text: &str) -> String {
    let text = shortened(text, SHOWN_CHARACTERS);
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}
