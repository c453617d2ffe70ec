//! Moving what ptxas says about the text that we printed back to the user's own lines.

use std::cell::LazyCell;
use std::collections::HashMap;

use ptx_parser::{Diagnostic, Place, Severity, Target, limits};
use ptx_toolchain::{Message, ToolError};

use super::{codes, tool_errors};
use crate::Error;
use crate::merge::PartText;

/// A crash is blamed on this many of the kernels that were being assembled.
const SUSPECTS_SHOWN: usize = 4;

pub(super) fn relocate(messages: &[Message], text: &PartText) -> Vec<Diagnostic> {
    let definitions = LazyCell::new(|| {
        HashMap::<_, _>::from_iter(
            text.definitions.iter().map(|(name, span)| (name.as_str(), *span)),
        )
    });
    // A message about resources has no line, but names its kernel or variable in quotes.
    let named = |text: &str| {
        let mut quoted = text.split('\'').skip(1).step_by(2);
        quoted.find_map(|word| definitions.get(word).copied())
    };
    // A cycle of initialisers takes an `.extern` ahead of a definition, which ptxas remarks on.
    let is_ours = |it: &&Message| {
        it.text.starts_with("Unresolved extern variable") && named(&it.text).is_some()
    };
    let relocated =
        messages.iter().filter(|it| !is_ours(it)).take(limits::DIAGNOSTICS).map(|message| {
            let span = match message.line {
                Some(line) => Some(text.printed.origin(line as usize)),
                None if message.severity == Severity::Note => None,
                None => named(&message.text),
            };
            Diagnostic::new(message.severity, &codes::PTXAS, &message.text)
                .at(span.and_then(|it| text.sources.place(it)), "")
        });
    relocated.collect()
}

/// The messages of a ptxas that ended by itself and found fault with the module.
pub(super) fn refusal(error: &ToolError) -> Option<Vec<Message>> {
    let ToolError::Failed { status, log, .. } = error else { return None };
    let messages = Message::parse_log(log);
    let errors = || messages.iter().filter(|message| message.severity == Severity::Error);
    let is_about_itself = |message: &Message| {
        let text = message.text.to_ascii_lowercase();
        message.line.is_none()
            && ["option", "internal", "memory allocation"]
                .iter()
                .any(|word| text.split('\'').step_by(2).any(|unquoted| unquoted.contains(word)))
    };
    (status.code().is_some() && errors().count() > 0 && !errors().any(is_about_itself))
        .then_some(messages)
}

pub(super) fn failure(error: ToolError, text: &PartText, target: Target) -> Error {
    if let Some(messages) = refusal(&error) {
        let mut diagnostics = relocate(&messages, text);
        for diagnostic in diagnostics.iter_mut().filter(|diagnostic| diagnostic.is_error()) {
            diagnostic.help.push(format!("ptxas said this while assembling for {target}"));
            // Only a part from one input can blame that for an error without a place.
            if let [only] = text.sources.iter().collect::<Vec<_>>()[..] {
                diagnostic.file = Some(only.name().to_owned());
            }
        }
        return Error::Input(diagnostics.into());
    }
    let mut diagnostic = tool_errors::describe(&error);
    if matches!(error, ToolError::Failed { .. }) {
        let command = std::mem::replace(
            &mut diagnostic.message,
            format!("ptxas failed while assembling for {target}"),
        );
        diagnostic.help.insert(0, command);
        let mut suspects = kernels_in(text).take(SUSPECTS_SHOWN);
        diagnostic = diagnostic.at(suspects.next(), "it was given this kernel");
        diagnostic = suspects
            .fold(diagnostic, |diagnostic, place| diagnostic.with_related(place, "and this one"));
    }
    Error::environment(diagnostic)
}

fn kernels_in(text: &PartText) -> impl Iterator<Item = Place> {
    let heads = text.printed.text.lines().zip(1..).filter(|(line, _)| {
        line.starts_with('.') && !line.starts_with(".extern") && line.contains(".entry ")
    });
    heads.filter_map(|(_, number)| text.sources.place(text.printed.origin(number)))
}
