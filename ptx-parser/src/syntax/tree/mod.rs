//! The grammar's actions: they assemble the tree, and know what may stand where.

mod debug;
mod declarations;
mod header;
mod instructions;
mod literals;
mod structure;

pub(super) use declarations::Qualifier;

use super::Parsed;
use crate::ast::{
    Body, Directive, Function, Initial, IntermediateSource, Module, Operand, Operands, Section,
    Variable,
};
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::source::{Source, Span};
use crate::target::{Target, Version};

pub(crate) struct TreeBuilder<'s> {
    source: &'s Source,
    text: &'s str,
    module: Module,
    diagnostics: Vec<Diagnostic>,
    skipped: Vec<Span>,
    /// The last of these has no end yet while a function or section is open.
    bodies: Vec<Span>,
    stage: header::Stage,
    /// A function's head, until a brace or the next unit shows whether it has a body.
    head: Option<Head>,
    /// The function whose body is being read.
    open: Option<OpenFunction>,
    /// That body. Outside a function it only collects operands that nothing refers to.
    body: Body,
    section: Option<Section>,
    unit: Unit,
    /// Where the last whole unit ends, and how many diagnostics there were then.
    finished: (u32, usize),
    expanded_labels: usize,
    /// Where each unit ends, if the formatter wants to know.
    pub(super) unit_ends: Option<Vec<u32>>,
}

/// `None` stands for a function whose head has a syntax error. Its body is read and dropped.
type Head = Option<Function>;

struct OpenFunction {
    head: Head,
    /// The function's brace, then those of its open scopes.
    braces: Vec<Span>,
}

/// The parts of the unit being parsed. A unit changes the tree only in its last action, so it can be parsed again.
#[derive(Default)]
struct Unit {
    operands: Vec<(Operand, Span)>,
    qualifiers: Vec<(Qualifier, Span)>,
    /// What the qualifiers make of each variable in this declaration, or `Some(None)` if they are wrong.
    template: Option<Option<Variable>>,
    variables: Vec<Variable>,
    initialiser: Vec<Initial>,
    function: Option<Function>,
    directives: Vec<Directive>,
    numbers: Vec<i64>,
    code_blocks: Vec<IntermediateSource>,
    /// Whether a declaration in this unit was dropped.
    damaged: bool,
}

impl<'s> TreeBuilder<'s> {
    pub(super) fn new(source: &'s Source) -> Self {
        // These stand only if the header is missing, and cause the fewest further errors.
        let mut module = Module::new(Version::LATEST, Target::sm(90));
        module.header.address_size = None;
        module.sources.add(source.clone());
        Self {
            source,
            text: source.text(),
            module,
            diagnostics: Vec::new(),
            skipped: Vec::new(),
            bodies: Vec::new(),
            stage: header::Stage::Start,
            head: None,
            open: None,
            body: Body::default(),
            section: None,
            unit: Unit::default(),
            finished: (0, 0),
            expanded_labels: 0,
            unit_ends: None,
        }
    }

    pub(super) fn source(&self) -> &'s Source {
        self.source
    }

    pub(super) fn text(&self) -> &'s str {
        self.text
    }

    /// How many braces are open.
    pub(super) fn depth(&self) -> usize {
        self.open.as_ref().map_or(0, |open| open.braces.len()) + usize::from(self.in_section())
    }

    pub(super) fn in_section(&self) -> bool {
        self.section.is_some()
    }

    #[inline]
    pub(crate) fn finish_unit(&mut self, end: u32) {
        if self.unit.damaged {
            self.unit.damaged = false;
            self.skipped.push(Span::new(self.finished.0, end));
        }
        if let Some(ends) = &mut self.unit_ends {
            ends.push(end);
        }
        self.finished = (end, self.diagnostics.len());
    }

    /// Where the last whole unit ends.
    pub(super) fn position(&self) -> u32 {
        self.finished.0
    }

    /// The operands of the function being read.
    #[inline]
    pub(super) fn operands(&mut self) -> &mut Operands {
        &mut self.body.operands
    }

    /// Forgets what the shortcut read of a unit, before which the function had `operand_count` operands.
    pub(super) fn abandon_unit(&mut self, operand_count: usize) {
        self.unit.numbers.clear();
        self.body.operands.truncate(operand_count);
    }

    /// Forgets the unfinished unit and returns where it starts.
    pub(super) fn restart(&mut self) -> u32 {
        self.unit = Unit::default();
        self.diagnostics.truncate(self.finished.1);
        self.finished.0
    }

    /// Passes over a statement that has a syntax error.
    pub(super) fn skip(&mut self, statement: Span, is_function_head: bool) {
        self.pass_header_in(statement);
        if is_function_head {
            self.flush_head();
            self.head = Some(None);
        }
        self.skipped.push(statement);
        self.finish_unit(statement.end);
    }

    /// Passes over the rest of the text.
    pub(super) fn give_up(&mut self, reason: Diagnostic) {
        self.diagnostics.push(reason);
        self.skipped
            .push(Span::new(self.finished.0, u32::try_from(self.text.len()).unwrap_or(u32::MAX)));
        (self.stage, self.head, self.open, self.section) = (header::Stage::Items, None, None, None);
    }

    pub(super) fn has_too_many_errors(&self) -> bool {
        self.diagnostics.len() >= limits::DIAGNOSTICS
    }

    pub(super) fn report(&mut self, diagnostic: Diagnostic) {
        if !self.has_too_many_errors() {
            self.diagnostics.push(diagnostic);
        }
    }

    pub(super) fn finish(mut self) -> Parsed {
        let end = self.finished.0;
        self.leave_header(Span::new(end, end));
        self.flush_head();
        self.close_unclosed();
        let Self { module, diagnostics, skipped, bodies, .. } = self;
        Parsed { module, diagnostics, skipped, bodies }
    }

    fn start_body(&mut self, start: u32) {
        self.bodies.push(Span::new(start, start));
    }

    fn end_body(&mut self, end: u32) {
        if let Some(body) = self.bodies.last_mut() {
            body.end = end.max(body.start);
        }
    }

    #[cold]
    fn error(&mut self, code: &'static Code, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(code, message).at(self.source.place(span.range()), ""));
    }

    #[inline]
    fn slice(&self, span: Span) -> &'s str {
        &self.text[span.range()]
    }

    /// Checks a word that the grammar takes as any word.
    fn expect_word(&mut self, span: Span, word: &str) {
        let found = self.slice(span);
        if found != word {
            self.error(&super::codes::SYNTAX, span, format!("expected `{word}`, found `{found}`"));
        }
    }
}
