//! Where the bodies and statements of a document are. It comes from a full parse, and moves with the edits.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use ptx_parser::ast::{Call, Data, Item, Module, Name, StatementKind};
use ptx_parser::{Span, TokenKind, tokens};
use ptx_workspace::Linted;

use super::excerpt::Excerpt;
use crate::text::Edit;

/// How many statements on each side of an edit are checked with it. An unfinished one runs into the next.
const NEIGHBOURS: usize = 2;

pub(super) struct Outline {
    bodies: Vec<Body>,
}

/// The text between the braces of a function or section.
struct Body {
    bytes: Range<usize>,
    is_section: bool,
    /// Each reaches to the next. The first starts with the body.
    statements: Vec<Statement>,
    /// The bodies of the functions that it calls.
    callees: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Statement {
    /// From the start of the body, so that an edit elsewhere does not move it.
    start: usize,
    role: Role,
}

/// What a statement means for the validity of the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// It has been edited, or had a syntax error.
    Unknown,
    /// It counts in later functions too.
    Lasting,
    /// It counts in its scope, as a declaration or a call does.
    Scoped,
    Label,
    Open,
    Close,
    Nothing,
}

/// Where an edit lies.
#[derive(Clone)]
pub(super) enum Region {
    /// In the body with this index.
    Function(usize),
    /// In the body with this index.
    Section(usize),
    /// In these bytes at module scope.
    Between(Range<usize>),
}

impl Outline {
    pub(super) fn new(linted: &Linted) -> Self {
        let body = |span: &Span| Body {
            bytes: span.range(),
            is_section: false,
            statements: Vec::new(),
            callees: Vec::new(),
        };
        let mut this = Self { bodies: linted.bodies.iter().map(body).collect() };
        let after =
            |item: &Item| linted.bodies.partition_point(|body| body.start < item.span().end);
        let definitions =
            linted.module.items.iter().filter(|it| it.function().is_some() && it.is_definition());
        let defined: HashMap<_, _> =
            definitions.filter_map(|it| Some((it.name()?, after(it)))).collect();
        for item in &linted.module.items {
            if let Some(body) = this.bodies.get_mut(after(item)) {
                body.add_statements_of(item, &linted.module, &defined);
            }
        }
        for span in &linted.skipped {
            if let Some(at) = this.body_with(&(span.range().start..span.range().start)) {
                this.bodies[at].add(*span, Role::Unknown);
            }
        }
        for body in &mut this.bodies {
            // The body of a function whose head is wrong is not in the tree.
            let role = if body.statements.is_empty() { Role::Unknown } else { Role::Nothing };
            body.statements.push(Statement { start: 0, role });
            body.statements.sort_by_key(|it| (it.start, it.role));
            body.statements.dedup_by_key(|it| it.start);
        }
        this
    }

    /// Returns `false` if the edit took a brace of a function or section, after which the outline is of no use.
    pub(super) fn follow(&mut self, edit: &Edit) -> bool {
        let own = self.body_with(&edit.removed);
        if own.is_none() && self.gap_with(&edit.removed, usize::MAX).is_none() {
            return false;
        }
        for (at, body) in self.bodies.iter_mut().enumerate() {
            if own == Some(at) {
                body.follow(edit);
            } else {
                body.bytes = edit.moved_range(&body.bytes);
            }
        }
        true
    }

    pub(super) fn region(&self, bytes: &Range<usize>, text_length: usize) -> Option<Region> {
        match self.body_with(bytes) {
            Some(at) if self.bodies[at].is_section => Some(Region::Section(at)),
            Some(at) => Some(Region::Function(at)),
            None => self.gap_with(bytes, text_length).map(Region::Between),
        }
    }

    pub(super) fn bytes(&self, body: usize) -> Range<usize> {
        self.bodies[body].bytes.clone()
    }

    /// The module with every body emptied.
    pub(super) fn declarations(&self, text: &str) -> Excerpt {
        self.excerpt(text, |_| None)
    }

    /// A function and all that it calls, since rules follow calls, each with its size.
    pub(super) fn reached(&self, body: usize) -> HashMap<usize, usize> {
        let (mut reached, mut next) = (HashMap::new(), vec![body]);
        while let Some(at) = next.pop() {
            if reached.insert(at, self.bodies[at].bytes.len()).is_none() {
                next.extend(&self.bodies[at].callees);
            }
        }
        reached
    }

    /// The module with every body emptied that this function does not reach.
    pub(super) fn function(&self, text: &str, body: usize) -> Excerpt {
        let reached = self.reached(body);
        self.excerpt(text, |at| reached.contains_key(&at).then(|| vec![self.bytes(at)]))
    }

    /// The statements around `edited` with all that their validity depends on, and their bytes.
    pub(super) fn statements(
        &self,
        text: &str,
        body: usize,
        edited: &Range<usize>,
    ) -> (Excerpt, Range<usize>) {
        let own = &self.bodies[body];
        let touched = own.touched(edited);
        let window = touched.start.saturating_sub(NEIGHBOURS)
            ..(touched.end + NEIGHBOURS).min(own.statements.len());
        let bytes = own.bytes_of(window.start).start..own.bytes_of(window.end - 1).end;
        (
            self.excerpt(text, |at| {
                (at == body).then(|| own.context(text, &window, &text[bytes.clone()]))
            }),
            bytes,
        )
    }

    /// `filling` gives what to keep of each body that is not emptied.
    fn excerpt(&self, text: &str, filling: impl Fn(usize) -> Option<Vec<Range<usize>>>) -> Excerpt {
        let (mut excerpt, mut copied) = (Excerpt::default(), 0);
        for (at, body) in self.bodies.iter().enumerate() {
            excerpt.push(text, copied..body.bytes.start);
            if let Some(filling) = filling(at) {
                filling.into_iter().for_each(|bytes| excerpt.push(text, bytes));
            } else if !body.is_section {
                let lasting =
                    body.statements.iter().enumerate().filter(|(_, it)| it.role == Role::Lasting);
                lasting.for_each(|(at, _)| excerpt.push(text, body.bytes_of(at)));
            }
            copied = body.bytes.end;
        }
        excerpt.push(text, copied..text.len());
        excerpt
    }

    fn body_with(&self, bytes: &Range<usize>) -> Option<usize> {
        let at =
            self.bodies.partition_point(|body| body.bytes.start <= bytes.start).checked_sub(1)?;
        (bytes.end <= self.bodies[at].bytes.end).then_some(at)
    }

    /// The text between two bodies, without their braces, if it holds `bytes`.
    fn gap_with(&self, bytes: &Range<usize>, text_length: usize) -> Option<Range<usize>> {
        let next = self.bodies.partition_point(|body| body.bytes.start <= bytes.start);
        let start = next.checked_sub(1).map_or(0, |at| self.bodies[at].bytes.end + 1);
        let end = self.bodies.get(next).map_or(text_length, |body| body.bytes.start - 1);
        (start <= bytes.start && bytes.end <= end).then_some(start..end)
    }
}

impl Body {
    fn add_statements_of(&mut self, item: &Item, module: &Module, defined: &HashMap<Name, usize>) {
        if let Item::Section(section) = item {
            self.is_section = true;
            for entry in &section.entries {
                self.add(
                    entry.span,
                    if let Data::Label(_) = entry.data { Role::Label } else { Role::Nothing },
                );
            }
        }
        let Some(body) = item.function().and_then(|function| function.body.as_ref()) else {
            return;
        };
        for statement in &body.statements {
            let role = match &statement.kind {
                StatementKind::Instruction(it)
                    if let Some(call) = Call::of(it, &body.operands, &module.names) =>
                {
                    self.callees.extend(
                        body.operands.get(call.callee).name().and_then(|it| defined.get(&it)),
                    );
                    Role::Scoped
                }
                StatementKind::Instruction(_) | StatementKind::Loc(..) => Role::Nothing,
                StatementKind::Label(_) => Role::Label,
                StatementKind::OpenScope => Role::Open,
                StatementKind::CloseScope => Role::Close,
                StatementKind::Target(_) | StatementKind::Prototype(_) => Role::Lasting,
                _ => Role::Scoped,
            };
            self.add(statement.span, role);
        }
    }

    fn add(&mut self, span: Span, role: Role) {
        let start = span.range().start;
        if self.bytes.contains(&start) {
            self.statements.push(Statement { start: start - self.bytes.start, role });
        }
    }

    fn follow(&mut self, edit: &Edit) {
        let (touched, base) = (self.touched(&edit.removed), self.bytes.start);
        self.statements[touched.start].role = Role::Unknown;
        self.statements.drain(touched.start + 1..touched.end);
        for statement in &mut self.statements[touched.start + 1..] {
            statement.start = edit.moved(base + statement.start) - base;
        }
        self.bytes.end = self.bytes.end - edit.removed.end + edit.inserted.end;
    }

    /// The statements that overlap or meet `bytes`, which are in the body.
    fn touched(&self, bytes: &Range<usize>) -> Range<usize> {
        let started =
            |at: usize| self.statements.partition_point(|it| self.bytes.start + it.start <= at);
        started(bytes.start.saturating_sub(1)).saturating_sub(1)..started(bytes.end)
    }

    fn bytes_of(&self, statement: usize) -> Range<usize> {
        let start = |at| {
            self.statements
                .get(at)
                .map_or(self.bytes.end, |it: &Statement| self.bytes.start + it.start)
        };
        start(statement)..start(statement + 1)
    }

    /// The statements in `window`, whose text is `written`, and those outside that it may refer to.
    fn context(&self, text: &str, window: &Range<usize>, written: &str) -> Vec<Range<usize>> {
        let words = tokens(written).filter(|(kind, _)| *kind == TokenKind::Word);
        let words: HashSet<_> = words.map(|(_, bytes)| &written[bytes]).collect();
        // What a closed scope holds does not count, unless it is among the first `needed` of `kept`.
        let (mut kept, mut scopes, mut needed) = (Vec::new(), Vec::new(), 0);
        for (at, statement) in self.statements.iter().enumerate() {
            let is_needed = window.contains(&at) || statement.role <= Role::Lasting;
            let is_kept = match statement.role {
                Role::Open => {
                    scopes.push(kept.len());
                    true
                }
                Role::Close => match scopes.pop() {
                    Some(open) if open >= needed && !is_needed => {
                        kept.truncate(open);
                        false
                    }
                    _ => true,
                },
                Role::Label => text[self.bytes_of(at)]
                    .split(':')
                    .next()
                    .is_some_and(|it| words.contains(it.trim_end())),
                role => role == Role::Scoped,
            };
            if is_kept || is_needed {
                kept.push(self.bytes_of(at));
            }
            needed = if is_needed { kept.len() } else { needed };
        }
        kept
    }
}
