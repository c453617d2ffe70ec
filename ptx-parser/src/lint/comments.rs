//! Levels that comments set: `// ptx-lint: allow(rule, group) and any reason`.

use std::ops::{Range, RangeInclusive};

use super::levels::select;
use super::{Level, rules};
use crate::ast::{Item, Module};
use crate::source::{Place, Source, Span};

const MARKER: &str = "ptx-lint:";

/// One comment that addresses the linter.
pub(super) struct Comment<'a> {
    /// From the marker to the end of the list, or of the marker if there is no list.
    pub(super) range: Range<usize>,
    /// `None` if the marker is not followed by a level and a list.
    pub(super) setting: Option<(Level, &'a str)>,
}

impl<'a> Comment<'a> {
    /// The comments of a text, in order.
    pub(super) fn all(text: &'a str) -> impl Iterator<Item = Self> {
        let opens_comment = |&start: &usize| {
            let before = text[..start].trim_end_matches([' ', '\t']);
            before.ends_with("//") || before.ends_with("/*")
        };
        memchr::memmem::find_iter(text.as_bytes(), MARKER).filter(opens_comment).map(|start| {
            let after = start + MARKER.len();
            let parsed = Self::parse(&text[after..]);
            let length = parsed.map_or(0, |(.., length)| length);
            Self {
                range: start..after + length,
                setting: parsed.map(|(level, list, _)| (level, list)),
            }
        })
    }

    /// The level, the list, and the length of both.
    fn parse(text: &'a str) -> Option<(Level, &'a str, usize)> {
        let end = text.find([')', '\n', ':'])?;
        let (level, list) = text[..=end].strip_suffix(')')?.split_once('(')?;
        Some((Level::from_name(level.trim())?, list, end + 1))
    }

    /// The names in the list.
    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.setting.into_iter().flat_map(|(_, list)| list.split(',').map(str::trim))
    }
}

/// The level that comments give each rule on one line.
type Settings = [Option<Level>; rules::ALL.len()];

const UNSET: Settings = [None; rules::ALL.len()];

/// The levels that a module's comments set.
pub(super) struct Comments {
    /// The texts that have such comments, with the settings of each line from 0 on.
    sources: Vec<(Source, Vec<Settings>)>,
    switched_on: [bool; rules::ALL.len()],
    /// Whether there is any, well-formed or not.
    pub(super) are_present: bool,
}

impl Comments {
    pub(super) fn read(module: &Module) -> Self {
        let switched_on = [false; rules::ALL.len()];
        let mut this = Self { sources: Vec::new(), switched_on, are_present: false };
        module.sources.iter().for_each(|source| this.read_source(source));
        if !this.sources.is_empty() {
            this.extend_over_statements(module);
        }
        this
    }

    /// Whether a comment anywhere makes a rule warn or deny.
    pub(super) fn switch_on(&self, rule: usize) -> bool {
        self.switched_on[rule]
    }

    pub(super) fn level(&self, rule: usize, place: &Place) -> Option<Level> {
        self.sources[self.source_of(place)?].1.get(place.line())?[rule]
    }

    fn source_of(&self, place: &Place) -> Option<usize> {
        self.sources
            .iter()
            .position(|(source, _)| std::ptr::eq(source.text(), place.source().text()))
    }

    fn read_source(&mut self, source: &Source) {
        let mut lines = Vec::new();
        for comment in Comment::all(source.text()) {
            self.are_present = true;
            let Some((level, _)) = comment.setting else { continue };
            lines.resize(source.line_of(source.text().len()) + 1, UNSET);
            for rule in comment.names().flat_map(select).flatten() {
                lines[source.line_of(comment.range.start)][rule] = Some(level);
                self.switched_on[rule] |= level != Level::Allow;
            }
        }
        // A comment on a line of its own is meant for the code below it.
        for line in 1..lines.len().saturating_sub(1) {
            let text = source.line_range(line).map_or("", |range| source.text()[range].trim());
            if text.is_empty()
                || text.starts_with("//")
                || text.starts_with("/*") && text.ends_with("*/")
            {
                let above = lines[line];
                fill(&mut lines[line + 1], &above);
            }
        }
        self.sources.extend((!lines.is_empty()).then(|| (source.clone(), lines)));
    }

    /// Lets a comment on any line of a statement or header count for the whole, from the inside out.
    fn extend_over_statements(&mut self, module: &Module) {
        // The variables of one declaration all start where it does, so the last one covers the others.
        let start = |item: &Item| item.variable().map(|variable| variable.span.start);
        let declarations = module.items.chunk_by(|a, b| start(a).is_some() && start(a) == start(b));
        for item in declarations.filter_map(<[_]>::last) {
            match (item.function(), item.variable()) {
                (Some(function), _) => {
                    let statements = function.body.as_ref().map_or(&[][..], |it| &it.statements);
                    let together = statements.chunk_by(|a, b| a.span.start == b.span.start);
                    for last in together.filter_map(<[_]>::last) {
                        self.extend(module, last.span, last.span);
                    }
                    let end = statements.last().map_or(function.span.end, |last| last.span.end);
                    self.extend(module, function.span, Span::new(function.span.start, end));
                }
                (_, Some(variable)) => {
                    let end =
                        variable.addresses().last().map_or(variable.span.end, |it| it.span.end);
                    self.extend(module, variable.span, Span::new(variable.span.start, end));
                }
                _ => {}
            }
        }
        if let Some((source, version)) = self.lines(module, module.header.version_span) {
            let lines = &mut self.sources[source].1;
            let settings = lines[*version.start()];
            lines.iter_mut().for_each(|line| fill(line, &settings));
        }
    }

    fn extend(&mut self, module: &Module, from: Span, over: Span) {
        let (Some((source, from)), Some((_, over))) =
            (self.lines(module, from), self.lines(module, over))
        else {
            return;
        };
        let (lines, mut settings) = (&mut self.sources[source].1, UNSET);
        lines[from].iter().for_each(|line| fill(&mut settings, line));
        if settings != UNSET {
            lines.get_mut(over).into_iter().flatten().for_each(|line| fill(line, &settings));
        }
    }

    fn lines(&self, module: &Module, span: Span) -> Option<(usize, RangeInclusive<usize>)> {
        let place = module.place(span)?;
        Some((self.source_of(&place)?, place.line()..=place.source().line_of(place.range().end)))
    }
}

/// Takes the levels of `outer` for the rules that have none yet.
fn fill(settings: &mut Settings, outer: &Settings) {
    for (level, outer) in settings.iter_mut().zip(outer) {
        *level = level.or(*outer);
    }
}
