//! Functions, scopes, and the choice of where a finished unit goes.

use std::{iter, mem};

use super::{OpenFunction, TreeBuilder};
use crate::ast::{
    Alias, Argument, Body, Data, Directive, DirectiveKind, Function, Item, Name, Pragma, Signature,
    Statement, StatementKind, Symbol,
};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::codes::{MISPLACED, SYNTAX};

/// The most operands for which copying a body is cheaper than growing new buffers.
const REUSED_OPERANDS: usize = 1 << 15;

impl TreeBuilder<'_> {
    pub(crate) fn function_head(
        &mut self,
        span: Span,
        results: u32,
        (name, name_span): (Name, Span),
    ) {
        self.leave_header(span);
        self.flush_head();
        let signature = self.take_signature(results);
        let mut function = self.unit.function.take().filter(|_| !self.unit.damaged);
        if let Some(function) = &mut function {
            (function.name, function.name_span, function.span) = (name, name_span, span);
            function.signature = signature;
            if function.is_kernel() && results > 0 {
                self.error(&SYNTAX, function.signature.results[0].span, "a kernel has no results");
            }
        }
        self.head = Some(function);
    }

    pub(crate) fn directive(&mut self, keyword: Span, arguments: Vec<Argument>, end: u32) {
        let span = Span::new(keyword.start, end);
        let kind = DirectiveKind::from_keyword(self.slice(keyword));
        self.unit.directives.extend(kind.map(|kind| Directive { kind, arguments, span }));
    }

    pub(crate) fn attach_directives(&mut self) {
        for directive in mem::take(&mut self.unit.directives) {
            match &mut self.head {
                Some(Some(function)) => function.signature.directives.push(directive),
                Some(None) => {}
                None => {
                    let message = format!(
                        "`{}` belongs between a function's parameters and its body",
                        directive.kind
                    );
                    self.error(&MISPLACED, directive.span, message);
                }
            }
        }
    }

    pub(crate) fn pragma(&mut self, span: Span, strings: Vec<Symbol>) {
        // After a device function's head, which takes none, a pragma is the next statement.
        if self.head.as_ref().is_some_and(|head| head.as_ref().is_none_or(Function::is_kernel)) {
            let arguments = strings.into_iter().map(Argument::String).collect();
            self.unit.directives.push(Directive { kind: DirectiveKind::Pragma, arguments, span });
            self.attach_directives();
        } else if self.open.is_some() {
            self.statement(StatementKind::Pragma(Box::new(Pragma { strings, span })), span);
        } else {
            self.item(Item::Pragma(Pragma { strings, span }));
        }
    }

    pub(crate) fn alias(
        &mut self,
        (name, name_span): (Name, Span),
        (target, target_span): (Name, Span),
    ) {
        self.item(Item::Alias(Alias { name, target, name_span, target_span }));
    }

    pub(crate) fn label(&mut self, (name, span): (Name, Span)) {
        if self.in_section() {
            self.data(Data::Label(name), span);
        } else {
            self.statement(StatementKind::Label(name), span);
        }
    }

    pub(crate) fn call_prototype(&mut self, (name, span): (Name, Span), results: u32, end: u32) {
        let signature = Box::new(self.take_signature(results));
        if !self.unit.damaged {
            self.statement(
                StatementKind::CallPrototype(name, signature),
                Span::new(span.start, end),
            );
        }
    }

    pub(crate) fn open_brace(&mut self, brace: Span) {
        if let Some(head) = self.head.take() {
            self.close_unclosed();
            self.body.operands.truncate(0);
            self.start_body(brace.end);
            self.open = Some(OpenFunction { head, braces: vec![brace] });
        } else if let Some(open) = &mut self.open {
            open.braces.push(brace);
            self.statement(StatementKind::OpenScope, brace);
        } else {
            self.open_stray_body(brace);
        }
    }

    pub(crate) fn close_brace(&mut self, brace: Span) {
        self.flush_head();
        if let Some(section) = self.section.take() {
            self.end_body(brace.start);
            return self.module.items.push(Item::Section(section));
        }
        match &mut self.open {
            None => self.error(&SYNTAX, brace, "this `}` closes nothing"),
            Some(open) if open.braces.len() == 1 => self.close_function(brace.start),
            Some(open) => {
                open.braces.pop();
                self.statement(StatementKind::CloseScope, brace);
            }
        }
    }

    pub(crate) fn semicolon(&mut self, span: Span) {
        match self.head.take() {
            Some(Some(prototype)) => self.prototype(prototype),
            Some(None) => {}
            None => self.error(&SYNTAX, span, "this `;` ends no statement"),
        }
    }

    #[inline(always)]
    pub(crate) fn statement(&mut self, kind: StatementKind, span: Span) {
        self.statement_with(|| kind, span);
    }

    /// Makes the statement once there is room for it. One that waits on the stack is slow to copy.
    #[inline(always)]
    pub(crate) fn statement_with(&mut self, kind: impl FnOnce() -> StatementKind, span: Span) {
        if (self.open.is_some() && self.head.is_none()) || self.enter_body(span) {
            self.body.statements.extend(iter::once_with(|| Statement { kind: kind(), span }));
        }
    }

    /// Ends a prototype before a statement, and says whether the statement is in a function.
    #[cold]
    fn enter_body(&mut self, statement: Span) -> bool {
        self.flush_head();
        let is_inside = self.open.is_some();
        if !is_inside {
            self.open_stray_body(statement);
        }
        is_inside
    }

    pub(super) fn item(&mut self, item: Item) {
        self.leave_header(item.span());
        self.flush_head();
        if self.open.is_some() {
            self.error(&MISPLACED, item.span(), "this directive belongs outside functions");
        }
        self.close_unclosed_section();
        self.module.items.push(item);
    }

    /// A head that no brace follows is a prototype. ptxas needs its semicolon only for a kernel.
    pub(super) fn flush_head(&mut self) {
        let Some(Some(prototype)) = self.head.take() else { return };
        if prototype.is_kernel() {
            self.error(
                &SYNTAX,
                prototype.name_span,
                "expected a body or `;` after this kernel's head",
            );
        }
        self.prototype(prototype);
    }

    fn prototype(&mut self, prototype: Function) {
        if self.open.is_some() {
            let span = prototype.span;
            self.statement(StatementKind::Prototype(Box::new(prototype)), span);
        } else {
            self.item(Item::Function(prototype));
        }
    }

    /// Reports and closes a function or section that is still open where it cannot be.
    pub(super) fn close_unclosed(&mut self) {
        self.close_unclosed_section();
        let Some(open) = &self.open else { return };
        let (scopes, innermost) = (open.braces.len() - 1, open.braces[open.braces.len() - 1]);
        if open.head.is_some() {
            self.error(&SYNTAX, innermost, "this `{` is never closed");
        }
        self.body
            .statements
            .extend((0..scopes).map(|_| Statement::from(StatementKind::CloseScope)));
        self.close_function(self.last_statement_end());
    }

    fn close_unclosed_section(&mut self) {
        if let Some(section) = self.section.take() {
            self.error(&SYNTAX, section.span, "this section is never closed");
            self.end_body(self.position());
            self.module.items.push(Item::Section(section));
        }
    }

    /// Where an unclosed function ends: before the head of the next one, which has been read by now.
    fn last_statement_end(&self) -> u32 {
        let statement = self.body.statements.iter().map(|it| it.span.end).rfind(|&end| end > 0);
        statement.max(self.skipped.last().map(|it| it.end)).unwrap_or(0)
    }

    fn close_function(&mut self, end: u32) {
        self.end_body(end);
        let mut body = Body::default();
        if self.body.operands.len() < REUSED_OPERANDS {
            // Copied out at its exact size, so that the buffers serve the next function.
            body.statements.append(&mut self.body.statements);
            body.operands = self.body.operands.clone();
        } else {
            mem::swap(&mut body, &mut self.body);
            body.statements.shrink_to_fit();
            body.operands.shrink_to_fit();
        }
        if let Some(mut function) = self.open.take().and_then(|open| open.head) {
            function.body = Some(body);
            self.module.items.push(Item::Function(function));
        }
    }

    /// Reads on as if in a function, so that one missing head or brace gives one error.
    #[cold]
    fn open_stray_body(&mut self, first: Span) {
        self.leave_header(first);
        let error = Diagnostic::error(&MISPLACED, "this belongs inside a function body");
        let help = "look above for a missing `{` or function head, or for a `}` too many";
        self.report(error.at(self.source.place(first.range()), "").with_help(help));
        if !self.in_section() {
            self.start_body(first.start);
            self.open = Some(OpenFunction { head: None, braces: vec![first] });
        }
    }

    fn take_signature(&mut self, results: u32) -> Signature {
        let mut variables = mem::take(&mut self.unit.variables);
        let parameters = variables.split_off(variables.len().min(results as usize));
        Signature {
            results: variables,
            parameters,
            directives: mem::take(&mut self.unit.directives),
        }
    }
}
