//! Quick fixes.

use lsp_types::{CodeAction, CodeActionKind, CodeActionParams, TextEdit, WorkspaceEdit};

use super::formatting::edits_to;
use super::{Refusal, shortened};
use crate::checks::{Finding, settings};
use crate::document::Document;
use crate::text::touch;
use crate::workspace::Workspace;

pub(super) const FIX_ALL: &str = "source.fixAll";

pub(super) fn actions(
    workspace: &Workspace,
    params: &CodeActionParams,
) -> Result<Vec<CodeAction>, Refusal> {
    let open = workspace.get(&params.text_document.uri)?;
    let (document, text, only) =
        (&open.document, &open.document.text, params.context.only.as_ref());
    let is_named =
        |kind: &str| only.into_iter().flatten().any(|it| kind.starts_with(&it.to_string()));
    let mut actions = Vec::new();
    if only.is_none() || is_named("quickfix") {
        let asked = text.bytes(params.range);
        let lines = text.line_around(asked.start).start..text.line_around(asked.end).end;
        for finding in open.checks.findings().iter().filter(|it| touch(&it.bytes, &lines)) {
            actions
                .extend(repair(document, finding).into_iter().chain(allowance(document, finding)));
        }
    }
    // It checks the whole text several times, and editors ask for actions whenever the cursor moves.
    if is_named(FIX_ALL) {
        actions.extend(fix_all(document));
    }
    Ok(actions)
}

fn repair(document: &Document, finding: &Finding) -> Option<CodeAction> {
    let repair = finding.repair.as_ref()?;
    let [old, new] = [&document.text.as_str()[repair.bytes.clone()], &repair.replacement]
        .map(|it| shortened(it.trim(), 40));
    let title = match (&*old, &*new) {
        ("", _) => format!("Insert `{new}`"),
        (_, "") => format!("Remove `{old}`"),
        _ => format!("Change `{old}` to `{new}`"),
    };
    let action =
        quick_fix(title, document, finding, document.text.edit(&repair.bytes, &repair.replacement));
    Some(CodeAction { is_preferred: Some(true), ..action })
}

fn allowance(document: &Document, finding: &Finding) -> Option<CodeAction> {
    let (text, rule) = (&document.text, finding.is_from_rule().then_some(finding.code)?);
    let line = text.line_around(finding.bytes.start);
    let written = &text.as_str()[line.clone()];
    let indent = &written[..written.len() - written.trim_start().len()];
    let comment = format!("{indent}// ptx-lint: allow({rule}){}", text.line_end());
    Some(quick_fix(
        format!("Allow `{rule}` here"),
        document,
        finding,
        text.edit(&(line.start..line.start), comment),
    ))
}

fn fix_all(document: &Document) -> Option<CodeAction> {
    let (linter, source) = (settings(&document.path).ok()??, document.source());
    let diagnostics = linter.lint(&source, &document.path).diagnostics;
    let fixed = Some(linter.fix(source, diagnostics, &document.path)).filter(|it| it.fixes > 0)?;
    let edits = edits_to(&document.text, fixed.source.text());
    Some(action("Apply all safe repairs".to_owned(), CodeActionKind::SourceFixAll, document, edits))
}

fn quick_fix(title: String, document: &Document, finding: &Finding, edit: TextEdit) -> CodeAction {
    let action = action(title, CodeActionKind::QuickFix, document, vec![edit]);
    CodeAction { diagnostics: Some(vec![finding.diagnostic(document)]), ..action }
}

fn action(
    title: String,
    kind: CodeActionKind,
    document: &Document,
    edits: Vec<TextEdit>,
) -> CodeAction {
    let edit = WorkspaceEdit {
        changes: Some([(document.uri.clone(), edits)].into()),
        ..WorkspaceEdit::default()
    };
    CodeAction { title, kind: Some(kind), edit: Some(edit), ..CodeAction::default() }
}
