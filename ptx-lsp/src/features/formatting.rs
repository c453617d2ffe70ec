//! `ptx fmt` on a document.

use lsp_types::{DocumentFormattingParams, TextEdit};

use super::Refusal;
use crate::checks::settings;
use crate::text::Text;
use crate::workspace::Workspace;

/// Like the command, it leaves alone a text with a syntax error, and one that `ptx.toml` excludes or may exclude.
pub(super) fn format(
    workspace: &Workspace,
    params: &DocumentFormattingParams,
) -> Result<Option<Vec<TextEdit>>, Refusal> {
    let document = &workspace.get(&params.text_document.uri)?.document;
    let is_included =
        settings(&document.path).map_err(|error| Refusal(error.to_string()))?.is_some();
    let formatted = is_included.then(|| ptx_parser::format(&document.source()).ok()).flatten();
    Ok(formatted.map(|formatted| edits_to(&document.text, &formatted)))
}

/// What turns `text` into `new`.
pub(super) fn edits_to(text: &Text, new: &str) -> Vec<TextEdit> {
    let (removed, inserted) = text.difference(new);
    if removed.is_empty() && inserted.is_empty() {
        Vec::new()
    } else {
        vec![text.edit(&removed, inserted)]
    }
}
