//! The one rule that spans instructions: those of `tcgen05` in a function agree on `.cta_group`.

use super::Subject;
use crate::diagnostic::Diagnostic;
use crate::isa::codes;
use crate::isa::mnemonic::Mnemonic;
use crate::source::Span;

/// The `.cta_group` of a `tcgen05` instruction. That of a tensor copy is free to differ.
pub(super) fn of(mnemonic: &Mnemonic) -> Option<&'static str> {
    mnemonic
        .modifier("cta_group")
        .filter(|_| mnemonic.opcode().is_some_and(|it| it.starts_with("tcgen05.")))
}

/// The first `.cta_group` of the function being checked, and its instruction.
#[derive(Debug, Default)]
pub(super) struct FirstGroup(Option<(&'static str, Span)>);

impl FirstGroup {
    pub(super) fn compare(
        &mut self,
        group: &'static str,
        subject: Subject,
    ) -> Result<(), Box<Diagnostic>> {
        let (first, first_span) = *self.0.get_or_insert((group, subject.mnemonic_span()));
        if group == first {
            return Ok(());
        }
        let module = subject.site.module;
        let message = format!("this function uses both `.{first}` and `.{group}`");
        Err(Diagnostic::error(&codes::MIXED_CTA_GROUPS, message)
            .at(module.place(subject.mnemonic_span()), format!("has `.{group}`"))
            .with_related(module.place(first_span), format!("has `.{first}`"))
            .with_help("give every `tcgen05` instruction of a kernel the same `.cta_group`")
            .into())
    }
}
