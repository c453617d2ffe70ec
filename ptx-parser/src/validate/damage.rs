//! What syntax errors took out of a tree, so that its absence is not reported again.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use crate::ast::{Name, Names};
use crate::source::Source;
use crate::syntax::Parsed;

#[derive(Default)]
pub(super) struct Damage<'a> {
    any: bool,
    header: bool,
    skipped: Vec<&'a str>,
    words: OnceCell<FxHashSet<Box<str>>>,
}

impl<'a> Damage<'a> {
    pub(super) fn new(source: &'a Source, parsed: &Parsed) -> Self {
        let header = &parsed.module.header;
        Self {
            any: !parsed.diagnostics.is_empty(),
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
