//! What syntax errors took out of a tree, so that its absence is not reported again.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use crate::ast::{Function, Name, Names};
use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};
use crate::syntax::Parsed;

#[derive(Default)]
pub(super) struct Damage<'a> {
    any: bool,
    header: bool,
    /// Where the syntax errors are, ascending.
    errors: Vec<usize>,
    bodies: &'a [Span],
    skipped: Vec<&'a str>,
    words: OnceCell<FxHashSet<Box<str>>>,
}

impl<'a> Damage<'a> {
    pub(super) fn new(source: &'a Source, parsed: &'a Parsed, is_excerpt: bool) -> Self {
        let header = &parsed.module.header;
        let mut errors: Vec<_> = parsed.diagnostics.iter().map(Diagnostic::offset).collect();
        errors.sort_unstable();
        Self {
            any: is_excerpt || !errors.is_empty(),
            errors,
            bodies: &parsed.bodies,
            header: header.version_span.end == 0 || header.target.span.end == 0,
            skipped: parsed
                .skipped
                .iter()
                .filter_map(|span| source.text().get(span.range()))
                .collect(),
            words: OnceCell::new(),
        }
    }

    /// Whether anything at all may be missing.
    pub(super) fn any(&self) -> bool {
        self.any
    }

    /// Whether a function has a syntax error between its start and its closing brace.
    pub(super) fn is_in(&self, function: &Function) -> bool {
        let body = self.bodies.partition_point(|body| body.start < function.span.end);
        let first = self.errors.partition_point(|&at| at < function.span.start as usize);
        self.errors
            .get(first)
            .zip(self.bodies.get(body))
            .is_some_and(|(&at, body)| at <= body.end as usize)
    }

    /// Whether the version or target in the tree is only a stand-in.
    pub(super) fn hides_header(&self) -> bool {
        self.header
    }

    /// Whether a skipped statement may have declared or defined `name`.
    pub(super) fn hides(&self, name: Name, names: &Names) -> bool {
        let separates = |c: char| !c.is_ascii_alphanumeric() && !"_$%".contains(c);
        let words = self.words.get_or_init(|| {
            self.skipped.iter().flat_map(|text| text.split(separates)).map(Box::from).collect()
        });
        words.contains(names.text(name.stem())) || words.contains(&*names.string(name))
    }
}
