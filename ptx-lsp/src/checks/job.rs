//! One run of the linter, which needs nothing of the server and so can go to another thread.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ptx_parser::lint::Level;
use ptx_parser::{CheckOptions, Source};
use ptx_workspace::{ConfigChoice, Configs, Error, Linter};

use super::excerpt::Excerpt;
use super::finding::Finding;
use super::outline::Outline;
use crate::document::Document;
use crate::text;

pub(crate) struct Job {
    revision: u64,
    path: PathBuf,
    subject: Subject,
}

enum Subject {
    Whole(Source),
    Part(Linter, Part),
}

/// An excerpt, and the bytes of the document for which its findings count.
pub(super) struct Part {
    excerpt: Excerpt,
    bytes: Range<usize>,
    has_rules: bool,
}

pub(crate) struct Report {
    pub(super) revision: u64,
    pub(super) findings: Vec<Finding>,
    pub(super) outcome: Outcome,
}

pub(super) enum Outcome {
    Whole(Option<(Linter, Outline)>),
    Part { bytes: Range<usize>, has_rules: bool },
}

impl Part {
    pub(super) fn errors(excerpt: Excerpt, bytes: Range<usize>) -> Self {
        Self { excerpt, bytes, has_rules: false }
    }

    pub(super) fn all(excerpt: Excerpt, bytes: Range<usize>) -> Self {
        Self { excerpt, bytes, has_rules: true }
    }
}

impl Job {
    pub(super) fn whole(revision: u64, document: &Document) -> Self {
        Self { revision, path: document.path.clone(), subject: Subject::Whole(document.source()) }
    }

    pub(super) fn part(revision: u64, document: &Document, linter: &Linter, part: Part) -> Self {
        Self { revision, path: document.path.clone(), subject: Subject::Part(linter.clone(), part) }
    }

    pub(crate) fn run(self) -> Report {
        let (findings, outcome) = match self.subject {
            Subject::Whole(source) => check_whole(&source, &self.path),
            Subject::Part(linter, part) => check_part(linter, part, &self.path),
        };
        Report { revision: self.revision, findings, outcome }
    }
}

/// What a file is checked against, as its `ptx.toml` says now, or `None` if that excludes it.
pub(crate) fn settings(path: &Path) -> Result<Option<Linter>, Error> {
    let mut configs = Configs::new(ConfigChoice::Nearest);
    let config = configs.of(path);
    match configs.take_errors().pop() {
        _ if configs.excludes_from_above(path) => Ok(None),
        Some(error) => Err(error),
        None => Ok(config.map(|it| it.linter.clone())),
    }
}

fn check_whole(source: &Source, path: &Path) -> (Vec<Finding>, Outcome) {
    let (linter, mut findings) = match settings(path) {
        Ok(None) => return (Vec::new(), Outcome::Whole(None)),
        Ok(Some(linter)) => (linter, Vec::new()),
        Err(error) => (Linter::default(), vec![Finding::of_settings(&error)]),
    };
    let linted = linter.lint_with(source, path, CheckOptions::default().unfinished(true));
    findings.extend(linted.diagnostics.iter().map(|it| Finding::new(it, |offset| offset)));
    (findings, Outcome::Whole(Some((linter, Outline::new(&linted)))))
}

fn check_part(mut linter: Linter, part: Part, path: &Path) -> (Vec<Finding>, Outcome) {
    let Part { excerpt, bytes, has_rules } = part;
    if !has_rules {
        linter.levels.set("all", Level::Allow).expect("`all` names every rule");
    }
    let (text, offsets) = excerpt.finish();
    let options = CheckOptions::default().unfinished(true).excerpt(true);
    let linted = linter.lint_with(&text::source(text), path, options);
    let placed = linted.diagnostics.iter().filter(|it| it.primary.is_some());
    let findings = placed.map(|it| Finding::new(it, |offset| offsets.in_document(offset)));
    let counts = |it: &Finding| {
        (bytes.start..=bytes.end).contains(&it.bytes.start) && (has_rules || !it.is_from_rule())
    };
    (findings.filter(counts).collect(), Outcome::Part { bytes, has_rules })
}
