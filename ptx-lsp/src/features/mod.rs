//! The requests that the server answers, one module for each kind.

mod actions;
mod completion;
mod formatting;
mod hover;
mod navigation;
mod rename;
mod symbols;

use lsp_server::ErrorCode;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::workspace::Workspace;

/// Why a request that is well formed cannot be met, in words for the user.
pub(crate) struct Refusal(pub(crate) String);

type Answer = Result<Value, (ErrorCode, String)>;

pub(crate) fn capabilities() -> Value {
    const INCREMENTAL: u8 = 2;
    json!({
        "textDocumentSync": { "openClose": true, "change": INCREMENTAL, "save": true },
        "codeActionProvider": { "codeActionKinds": ["quickfix", actions::FIX_ALL] },
        "completionProvider": { "triggerCharacters": [".", "%"] },
        "definitionProvider": true,
        "documentFormattingProvider": true,
        "documentHighlightProvider": true,
        "documentSymbolProvider": true,
        "hoverProvider": true,
        "referencesProvider": true,
        "renameProvider": { "prepareProvider": true },
        "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
    })
}

pub(crate) fn answer(workspace: &Workspace, method: &str, params: Value) -> Answer {
    match method {
        "textDocument/codeAction" => call(actions::actions, workspace, params),
        "textDocument/completion" => call(completion::complete, workspace, params),
        "textDocument/definition" => call(navigation::definition, workspace, params),
        "textDocument/documentHighlight" => call(navigation::highlights, workspace, params),
        "textDocument/documentSymbol" => call(symbols::symbols, workspace, params),
        "textDocument/formatting" => call(formatting::format, workspace, params),
        "textDocument/hover" => call(hover::hover, workspace, params),
        "textDocument/prepareRename" => call(rename::prepare, workspace, params),
        "textDocument/references" => call(navigation::references, workspace, params),
        "textDocument/rename" => call(rename::rename, workspace, params),
        _ => Err((ErrorCode::MethodNotFound, format!("there is no request `{method}`"))),
    }
}

fn call<P: DeserializeOwned, R: Serialize>(
    handler: fn(&Workspace, &P) -> Result<R, Refusal>,
    workspace: &Workspace,
    params: Value,
) -> Answer {
    let params = serde_json::from_value(params)
        .map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
    let result = handler(workspace, &params)
        .map_err(|Refusal(reason)| (ErrorCode::RequestFailed, reason))?;
    Ok(json!(result))
}

/// The start of a text that may be as long as the file.
fn shortened(text: &str, characters: usize) -> String {
    text.char_indices()
        .nth(characters)
        .map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
