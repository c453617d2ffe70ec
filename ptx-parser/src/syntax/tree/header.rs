//! `.version`, `.target` and `.address_size`.

use super::TreeBuilder;
use crate::ast::{StatementKind, TargetDirective, TargetOption};
use crate::source::Span;
use crate::syntax::codes::{MISPLACED, SYNTAX};

/// How much of the header has been read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Start,
    Version,
    Target,
    Items,
}

impl TreeBuilder<'_> {
    pub(crate) fn version(&mut self, keyword: Span, number: Span) {
        match self.slice(number).parse() {
            Ok(version) if self.module.header.version_span == Span::NONE => {
                (self.module.header.version, self.module.header.version_span) = (version, number);
            }
            Ok(_) => self.error(
                &MISPLACED,
                keyword,
                "a module has one `.version`; join modules with `ptx link`",
            ),
            Err(error) => self.error(&SYNTAX, number, format!("{error}")),
        }
        self.stage = self.stage.max(Stage::Version);
    }

    pub(crate) fn target(&mut self, keyword: Span, words: &[Span]) {
        self.reach(Stage::Version, keyword);
        let directive = self.target_directive(keyword, words);
        if self.open.is_some() {
            let span = Span::new(keyword.start, words.last().map_or(keyword.end, |last| last.end));
            self.statement(StatementKind::Target(Box::new(directive)), span);
        } else if self.stage < Stage::Items {
            (self.module.header.target, self.stage) = (directive, Stage::Target);
        } else if self.module.header.target.span == Span::NONE {
            // Its absence from the header has been reported.
            self.module.header.target = directive;
        } else {
            self.error(&MISPLACED, keyword, "`.target` must come directly after `.version`");
        }
    }

    pub(crate) fn address_size(&mut self, keyword: Span, size: Span) {
        if self.stage == Stage::Items {
            return self.error(
                &MISPLACED,
                keyword,
                "`.address_size` must come once, directly after `.target`",
            );
        }
        self.leave_header(keyword);
        self.module.header.address_size = Some(self.small(size));
        self.module.header.address_size_span = size;
    }

    #[inline]
    pub(super) fn leave_header(&mut self, next: Span) {
        if self.stage != Stage::Items {
            self.reach(Stage::Target, next);
            self.stage = Stage::Items;
        }
    }

    /// Keeps a header directive with a syntax error from being reported as missing too.
    pub(super) fn pass_header_in(&mut self, skipped: Span) {
        for (keyword, stage) in [(".version", Stage::Version), (".target", Stage::Target)] {
            if self.stage < stage && self.slice(skipped).contains(keyword) {
                self.stage = stage;
            }
        }
    }

    fn reach(&mut self, stage: Stage, next: Span) {
        if self.stage == Stage::Start {
            self.error(&MISPLACED, next, "a module must start with `.version`");
        } else if self.stage < stage {
            self.error(&MISPLACED, next, "`.target` must come directly after `.version`");
        }
        self.stage = self.stage.max(stage);
    }

    fn target_directive(&mut self, keyword: Span, words: &[Span]) -> TargetDirective {
        let mut directive =
            TargetDirective { target: self.module.target(), options: Vec::new(), span: Span::NONE };
        for &word in words {
            match (TargetOption::from_keyword(self.slice(word)), self.slice(word).parse()) {
                (Some(option), _) => directive.options.push(option),
                (None, Ok(target)) => (directive.target, directive.span) = (target, word),
                (None, Err(error)) => self.error(&SYNTAX, word, format!("{error}")),
            }
        }
        let starts_with_option = words
            .first()
            .is_some_and(|&word| TargetOption::from_keyword(self.slice(word)).is_some());
        if starts_with_option && self.stage < Stage::Target {
            self.error(&SYNTAX, keyword, "`.target` must name the architecture first");
        } else if directive.span == Span::NONE && self.stage >= Stage::Target {
            directive.span = keyword;
        }
        directive
    }
}
