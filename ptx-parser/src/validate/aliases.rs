//! `.alias`

use super::codes::INVALID_ALIAS;
use super::features::Feature;
use super::signatures::difference;
use super::symbols::{Declared, First};
use super::validator::Validator;
use crate::ast::{Alias, Function, Linkage, Name};
use crate::source::Span;

impl<'a> Validator<'a> {
    pub(super) fn alias(&mut self, alias: &Alias) {
        self.require(Feature::ALIAS, alias.name_span);
        let named = self.aliased_function(alias.name, alias.name_span);
        let target = self.aliased_function(alias.target, alias.target_span);
        if let Some(entry) =
            self.symbols.get_mut(&(alias.name, false)).filter(|entry| entry.definition.is_none())
        {
            (entry.definition, entry.is_alias) = (Some(alias.name_span), true);
        }
        let (Some((function, named)), Some((target, declared))) = (named, target) else { return };
        let (span, related, fault) = if let Some(definition) = named.definition {
            (alias.name_span, definition, "it has a definition already".to_owned())
        } else if alias.name == alias.target {
            (alias.target_span, Span::NONE, "they are the same function".to_owned())
        } else if declared.is_alias {
            (
                alias.target_span,
                declared.definition.unwrap_or_default(),
                "that is an alias itself".to_owned(),
            )
        } else if let Some(linkage @ (Linkage::Extern | Linkage::Weak)) = target.linkage {
            (alias.target_span, target.name_span, format!("that is `{linkage}`"))
        } else if let Some(difference) = difference(&target.signature, &function.signature) {
            (alias.target_span, target.name_span, format!("that has {difference}"))
        } else {
            return;
        };
        let (name, target) = (self.text(alias.name), self.text(alias.target));
        self.error(
            &INVALID_ALIAS,
            span,
            format!("`{name}` cannot be an alias of `{target}`: {fault}"),
        )
        .related(related, "declared here");
    }

    /// One side of an alias, which must be a device function that is already declared.
    fn aliased_function(&mut self, name: Name, span: Span) -> Option<(&'a Function, Declared<'a>)> {
        let Some(&declared) = self.symbols.get(&(name, false)) else {
            self.undeclared_global(name, span);
            return None;
        };
        let kind = match declared.first {
            First::Function(function) if !function.is_kernel() => {
                return Some((function, declared));
            }
            First::Function(_) => "a kernel",
            First::Variable(_) => "a variable",
        };
        let message =
            format!("`{}` is {kind}, and only device functions have aliases", self.text(name));
        self.error(&INVALID_ALIAS, span, message).related(declared.first.span(), "declared here");
        None
    }
}
