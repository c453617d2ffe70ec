//! Where each name is written, and what it stands for there.

mod occurrence;
mod walk;

use std::ops::Range;

use ptx_parser::ast::{Module, Name, Statement, StatementKind};
use ptx_parser::scope::Globals;
use ptx_parser::{Span, TokenKind, tokens};

pub(crate) use self::occurrence::{Entity, Occurrence, Owner, Site};
use self::walk::Visit;
use crate::document::Document;

/// The names of one document.
pub(crate) struct Names<'m> {
    document: &'m Document,
    pub(crate) module: &'m Module,
    globals: Globals,
}

impl<'m> Names<'m> {
    pub(crate) fn of(document: &'m Document) -> Self {
        let module = &document.parsed().module;
        Self { document, module, globals: Globals::new(module) }
    }

    /// The bytes of the function that is this item, from its head to its closing brace.
    pub(crate) fn extent(&self, item: usize) -> Option<Range<usize>> {
        let (function, bodies) =
            (self.module.items[item].function()?, &self.document.parsed().bodies);
        let body = bodies.get(bodies.partition_point(|body| body.start < function.span.end));
        let end =
            body.filter(|_| function.body.is_some()).map_or(function.span.end, |body| body.end + 1);
        Some(function.span.range().start..(end as usize).min(self.document.text.as_str().len()))
    }

    /// The item of the function that holds `offset`.
    pub(crate) fn function_at(&self, offset: usize) -> Option<usize> {
        (0..self.module.items.len())
            .find(|&item| self.extent(item).is_some_and(|it| it.contains(&offset)))
    }

    /// The name under the cursor.
    pub(crate) fn at(&self, offset: usize) -> Option<Occurrence<'m>> {
        let (_, word) = self.document.text.token_at(offset).filter(|it| it.0 == TokenKind::Word)?;
        let written = self.document.text.as_str()[word.clone()].split('.').next()?;
        let (name, function) = (self.module.names.find_name(written)?, self.function_at(offset));
        let namesakes = self.find(
            |item| Some(item) == function,
            |it| it.name == name || it.is_range && it.name == name.unnumbered(),
        );
        let found =
            namesakes.iter().find(|it| it.bytes.start == word.start).cloned().or_else(|| {
                // A statement with a syntax error is not in the tree.
                self.document
                    .parsed()
                    .skipped
                    .iter()
                    .find(|span| span.range().contains(&word.start))?;
                let is_visible = |it: &&Occurrence| it.declares() && self.is_visible(it, offset);
                let entity =
                    Entity { name, is_range: false, ..namesakes.iter().rfind(is_visible)?.entity };
                Some(Occurrence {
                    entity,
                    site: Site::Use,
                    bytes: word.start..word.start + written.len(),
                    is_implied: false,
                })
            })?;
        let Owner::Debug(_) = found.entity.owner else { return Some(found) };
        let mut declarations =
            self.find(|_| true, |it| it.name == name).into_iter().filter(Occurrence::declares);
        let in_function = declarations.next_back().map_or(found.entity, |it| it.entity);
        Some(Occurrence { entity: in_function, ..found })
    }

    /// Whether a declaration counts at `offset`: it is a label or comes earlier, and its scope has not ended.
    fn is_visible(&self, declaration: &Occurrence, offset: usize) -> bool {
        let body = declaration
            .entity
            .function()
            .and_then(|item| self.module.items[item].function()?.body.as_ref());
        let between =
            |it: &&Statement| (declaration.bytes.start..offset).contains(&it.span.range().start);
        let depth = body.iter().flat_map(|body| &body.statements).filter(between).try_fold(
            0_usize,
            |depth, it| match it.kind {
                StatementKind::OpenScope => Some(depth + 1),
                StatementKind::CloseScope => depth.checked_sub(1),
                _ => Some(depth),
            },
        );
        depth.is_some()
            && (declaration.bytes.start < offset || matches!(declaration.site, Site::Definition))
    }

    /// Every place where `entity` is written, in the order of the text.
    pub(crate) fn occurrences(&self, entity: Entity) -> Vec<Occurrence<'m>> {
        let is_in_section =
            |it: Entity| it.owner == Owner::Debug(entity.name) && entity.function().is_some();
        let mut found = self.find(
            |item| entity.function().is_none_or(|own| own == item),
            |it| entity.finds(it) || is_in_section(it),
        );
        if found.iter().any(|it| is_in_section(it.entity) && it.declares()) {
            found.retain(|it| !is_in_section(it.entity));
        }
        found
    }

    /// The occurrences of the symbol `name`, if this module shares it with others.
    pub(crate) fn linked(&self, name: &str) -> Vec<Occurrence<'m>> {
        let found =
            self.module.names.find_name(name).map(|name| self.occurrences(self.symbol(name)));
        found.filter(|found| found.iter().any(Occurrence::links)).unwrap_or_default()
    }

    /// The occurrences that `wanted` takes, outside functions and in those whose items `enters` takes.
    pub(crate) fn find(
        &self,
        enters: impl Fn(usize) -> bool,
        wanted: impl Fn(Entity) -> bool,
    ) -> Vec<Occurrence<'m>> {
        let mut found = Vec::new();
        let visit: Visit<'_, 'm> = &mut |entity, site, span| {
            if wanted(entity) {
                let spelt = self.spelling(entity.name, span);
                found.push(Occurrence {
                    entity,
                    site,
                    is_implied: spelt.is_none(),
                    bytes: spelt.unwrap_or(span.range()),
                });
            }
        };
        for (at, item) in self.module.items.iter().enumerate() {
            self.item(item, visit);
            if let Some(function) = item.function().filter(|_| enters(at)) {
                self.function(at, function, visit);
            }
        }
        found.sort_by_key(|it| it.bytes.start);
        found
    }

    /// Where in `span`, which may be a whole operand or directive, the name stands.
    fn spelling(&self, name: Name, span: Span) -> Option<Range<usize>> {
        let (name, text) =
            (self.module.names.string(name), &self.document.text.as_str()[span.range()]);
        let is_it = |(kind, bytes): &(_, Range<usize>)| {
            *kind == TokenKind::Word && text[bytes.clone()].split('.').next() == Some(&name)
        };
        let start = span.range().start + tokens(text).find(is_it)?.1.start;
        Some(start..start + name.len())
    }
}
