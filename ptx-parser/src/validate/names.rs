//! Names that mean nothing where they are used, and what the writer may have meant.

use super::body::Scope;
use super::codes::{UNDECLARED_NAME, USED_BEFORE_DECLARATION};
use super::validator::Validator;
use crate::ast::{Item, Name, StatementKind, Variable};
use crate::diagnostic::nearest_name;
use crate::isa::SpecialRegister;
use crate::source::Span;

const OPTIX: &str = "OptiX supplies this intrinsic when it compiles the module, which is not meant for ptxas or a linker";

impl<'a> Validator<'a> {
    pub(super) fn is_special_register(&self, name: Name) -> bool {
        SpecialRegister::of(name, &self.module.names).is_some()
    }

    pub(super) fn undeclared_global(&mut self, name: Name, span: Span) {
        if !self.damage.hides(name, &self.module.names) && !self.declared_later(name, span) {
            let candidates = self.module.items[..self.position].iter().map(Item::name);
            let (text, meant) = (self.text(name), self.similar(name, candidates));
            self.error(&UNDECLARED_NAME, span, format!("`{text}` is not declared"))
                .did_you_mean(&text, meant);
        }
    }

    /// Reports a name once in each function.
    #[cold]
    pub(super) fn undeclared(&mut self, scope: &mut Scope<'a, '_>, name: Name, span: Span) {
        if !scope.undeclared.insert(name)
            || self.damage.hides(name, &self.module.names)
            || self.declared_later(name, span)
        {
            return;
        }
        let text = self.text(name);
        let message = format!("`{text}` is not declared");
        let (related, meant) = match self.near_miss(scope, name, span) {
            Some(related) => (Some(related), None),
            None if text.starts_with("_optix_") || text.starts_with("_rt_") => {
                (None, Some(OPTIX.into()))
            }
            None => {
                let locals = scope.bindings.locals().map(|(_, local)| Some(local.name));
                let labels = scope.body.statements.iter().map(|statement| statement.kind.label());
                let globals = self.module.items.iter().map(Item::name);
                (None, self.similar(name, locals.chain(labels).chain(globals)))
            }
        };
        let may_be_new_register =
            text.starts_with('%') && related.is_none() && self.is_newer_than_table();
        let error = if may_be_new_register {
            self.unknown(&UNDECLARED_NAME, span, message)
        } else {
            self.error(&UNDECLARED_NAME, span, message)
        };
        let (related, label) = related.unwrap_or_default();
        error.related(related, label).did_you_mean(&text, meant);
    }

    /// Reports a name of the module that is declared only further down, and says whether it was one.
    fn declared_later(&mut self, name: Name, span: Span) -> bool {
        let Some(global) =
            self.globals.find(name).filter(|&id| self.globals[id].first > self.position)
        else {
            return false;
        };
        let item = &self.module.items[self.globals[global].first];
        let help = if item.function().is_some() {
            "put a prototype before this use"
        } else {
            "move the declaration up"
        };
        self.used_before_declaration(name, span, item.span(), help);
        true
    }

    pub(super) fn used_before_declaration(
        &mut self,
        name: Name,
        span: Span,
        declaration: Span,
        help: &str,
    ) {
        self.error(
            &USED_BEFORE_DECLARATION,
            span,
            format!("`{}` is used before its declaration", self.text(name)),
        )
        .related(declaration, "declared here")
        .hint(help);
    }

    /// A declaration in this function that nearly covers the use, and why it does not.
    fn near_miss(
        &mut self,
        scope: &Scope<'a, '_>,
        name: Name,
        span: Span,
    ) -> Option<(Span, String)> {
        self.suggestion_budget = self.suggestion_budget.checked_sub(scope.body.statements.len())?;
        let out_of_reach = |at: Span| {
            let why = if at > span {
                "declared only here, after the use"
            } else {
                "declared in a scope that has ended"
            };
            (at, why.to_owned())
        };
        scope.body.statements.iter().find_map(|statement| match &statement.kind {
            StatementKind::Variable(variable) => match **variable {
                Variable { count: None, name: declared, name_span, .. } if declared == name => {
                    Some(out_of_reach(name_span))
                }
                Variable { count: Some(count), name: stem, name_span, .. }
                    if stem == name.unnumbered() =>
                {
                    Some(match (name.number()?, count.checked_sub(1)) {
                        (number, _) if number < count => out_of_reach(name_span),
                        (_, Some(last)) => (
                            name_span,
                            format!("this range ends at `{}`", self.text(stem.numbered(last))),
                        ),
                        (_, None) => (name_span, "this range is empty".to_owned()),
                    })
                }
                _ => None,
            },
            other => (other.label() == Some(name))
                .then(|| (statement.span, "this label is in another scope".to_owned())),
        })
    }

    /// A statement or item without a name is `None`, as passing over it uses up the budget too.
    fn similar(
        &mut self,
        name: Name,
        candidates: impl Iterator<Item = Option<Name>>,
    ) -> Option<String> {
        let (names, text) = (&self.module.names, self.text(name));
        let affordable = candidates.take(self.suggestion_budget);
        let others = affordable.inspect(|_| self.suggestion_budget -= 1).flatten();
        // Spelling out a long mangled name is costly.
        let comparable = others.filter(|other| names.bytes(other.stem()).len() <= 2 * text.len());
        let nearest = nearest_name(&text, comparable.map(|other| names.string(other)))?;
        (nearest != text).then_some(nearest)
    }
}
