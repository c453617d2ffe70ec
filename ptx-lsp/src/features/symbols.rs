//! The outline that editors show.

use std::ops::Range;

use lsp_types::{DocumentSymbol, DocumentSymbolParams, SymbolKind};
use ptx_parser::ast::{Function, Item, Module, Name, Space, StatementKind, Variable};

use super::Refusal;
use crate::document::Document;
use crate::names::Names;
use crate::workspace::Workspace;

pub(super) fn symbols(
    workspace: &Workspace,
    params: &DocumentSymbolParams,
) -> Result<Vec<DocumentSymbol>, Refusal> {
    let document = &workspace.get(&params.text_document.uri)?.document;
    let names = Names::of(document);
    let outline = Outline { document, module: names.module };
    let symbol = |(at, item): (usize, &Item)| match item {
        Item::Function(function) => Some(outline.function(function, names.extent(at)?)),
        Item::Variable(variable) => Some(outline.variable(variable)),
        Item::Alias(alias) => Some(outline.named(
            alias.name,
            SymbolKind::Function,
            ".alias".to_owned(),
            alias.name_span.range(),
        )),
        Item::Section(section) => {
            let name = names.module.names.text(section.name).to_owned();
            Some(outline.symbol(
                name,
                SymbolKind::Namespace,
                ".section".to_owned(),
                section.span.range(),
            ))
        }
        _ => None,
    };
    Ok(names.module.items.iter().enumerate().filter_map(symbol).collect())
}

struct Outline<'d> {
    document: &'d Document,
    module: &'d Module,
}

impl Outline<'_> {
    /// With its parameters, its variables in memory, and its labels.
    fn function(&self, function: &Function, extent: Range<usize>) -> DocumentSymbol {
        let parameters = function.signature.results.iter().chain(&function.signature.parameters);
        let statements = function.body.iter().flat_map(|body| &body.statements);
        let inner = statements.filter_map(|statement| match &statement.kind {
            StatementKind::Variable(it) if !matches!(it.space, Space::Reg | Space::Param) => {
                Some(self.variable(it))
            }
            &StatementKind::Label(name) => {
                Some(self.named(name, SymbolKind::Key, "label".to_owned(), statement.span.range()))
            }
            _ => None,
        });
        let detail = format!(
            "{}{}",
            function.kind,
            if function.body.is_some() { "" } else { ", prototype" }
        );
        DocumentSymbol {
            range: self.document.text.range(&extent),
            children: Some(parameters.map(|it| self.variable(it)).chain(inner).collect()),
            ..self.named(function.name, SymbolKind::Function, detail, function.name_span.range())
        }
    }

    fn variable(&self, variable: &Variable) -> DocumentSymbol {
        let kind = if variable.space == Space::Const {
            SymbolKind::Constant
        } else {
            SymbolKind::Variable
        };
        self.named(
            variable.name,
            kind,
            format!("{} {}", variable.space, variable.ty),
            variable.name_span.range(),
        )
    }

    fn named(
        &self,
        name: Name,
        kind: SymbolKind,
        detail: String,
        bytes: Range<usize>,
    ) -> DocumentSymbol {
        let name = self.module.names.string(name);
        match ptx_link::demangled(&name) {
            Some(plain) => self.symbol(name, kind, format!("{detail} {plain}"), bytes),
            None => self.symbol(name, kind, detail, bytes),
        }
    }

    #[allow(deprecated, reason = "the field has to be given")]
    fn symbol(
        &self,
        name: String,
        kind: SymbolKind,
        detail: String,
        bytes: Range<usize>,
    ) -> DocumentSymbol {
        let range = self.document.text.range(&bytes);
        DocumentSymbol {
            name,
            detail: Some(detail),
            kind,
            tags: None,
            deprecated: None,
            range,
            selection_range: range,
            children: None,
        }
    }
}
