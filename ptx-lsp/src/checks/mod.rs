//! Diagnostics while typing.
//!
//! A small text is checked whole after every edit. In a large one the check widens in steps: the statements around the
//! edit at once, then their function with the rules, and the whole text when typing pauses. Every step is the check of
//! `ptx lint`, on an excerpt, and replaces the findings in its part of the text. So the last step leaves exactly what
//! the command finds, and a new rule needs nothing here.

mod excerpt;
mod finding;
mod job;
mod outline;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ptx_workspace::Linter;

pub(crate) use self::finding::Finding;
pub(crate) use self::job::{Job, Report, settings};
use self::job::{Outcome, Part};
use self::outline::{Outline, Region};
use crate::document::Document;
use crate::text::{Edit, touch};

/// Up to this size, checking a text takes about a millisecond.
const SMALL_TEXT_BYTES: usize = 1 << 16;
/// Up to this size, a function with its callees costs little more than the statements around an edit.
const SMALL_FUNCTION_BYTES: usize = 1 << 14;
/// How long after the last edit the whole text is checked.
const PAUSE: Duration = Duration::from_millis(250);

/// The next step.
enum Due {
    /// The first check of a document.
    Opening,
    /// The statements around these bytes.
    Statements(Range<usize>),
    /// The body with this index in the outline.
    Function(usize),
    Module(Instant),
    Nothing,
}

/// What is known to be wrong with one document, and what is left to check.
pub(crate) struct Checks {
    findings: Vec<Finding>,
    /// The settings and the structure at the last check of the whole. There are none for a file that is excluded, or
    /// after an edit across functions.
    basis: Option<(Linter, Outline)>,
    due: Due,
    /// Stands for the text and the settings. A report for another revision is stale.
    revision: u64,
    is_published: bool,
}

/// Unique among all documents, as one may be closed and opened while its check runs.
fn new_revision() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Checks {
    pub(crate) fn new() -> Self {
        Self {
            findings: Vec::new(),
            basis: None,
            due: Due::Opening,
            revision: new_revision(),
            is_published: false,
        }
    }

    pub(crate) fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub(crate) fn edited(&mut self, edit: &Edit) {
        (self.revision, self.is_published) = (new_revision(), false);
        self.findings.iter_mut().for_each(|finding| finding.follow(edit));
        self.basis.take_if(|(_, outline)| !outline.follow(edit));
        let earlier = match &self.due {
            Due::Statements(bytes) => edit.moved_range(bytes),
            _ => edit.inserted.clone(),
        };
        self.due = Due::Statements(
            earlier.start.min(edit.inserted.start)..earlier.end.max(edit.inserted.end),
        );
    }

    pub(crate) fn settings_changed(&mut self) {
        // Every other step leads to a check of the whole anyway.
        if let Due::Nothing = self.due {
            (self.revision, self.due) = (new_revision(), Due::Module(Instant::now()));
        }
    }

    /// The check that answers the edits since the last call, if one is quick enough.
    pub(crate) fn immediate(&mut self, document: &Document) -> Option<Job> {
        let (text, after_pause) = (document.text.as_str(), Due::Module(Instant::now() + PAUSE));
        let edited = match &self.due {
            Due::Statements(edited) if text.len() > SMALL_TEXT_BYTES => edited.clone(),
            Due::Opening | Due::Statements(_) => return Some(self.whole(document)),
            _ => return None,
        };
        self.due = Due::Module(Instant::now());
        let (linter, outline) = self.basis.as_ref()?;
        let (part, due) = match outline.region(&edited, text.len())? {
            Region::Between(bytes) => {
                (Part::errors(outline.declarations(text), bytes), after_pause)
            }
            Region::Function(body)
                if outline.reached(body).values().sum::<usize>() <= SMALL_FUNCTION_BYTES =>
            {
                (Part::all(outline.function(text, body), outline.bytes(body)), after_pause)
            }
            region @ (Region::Function(body) | Region::Section(body)) => {
                let (excerpt, bytes) = outline.statements(text, body, &edited);
                let next = if let Region::Function(_) = region {
                    Due::Function(body)
                } else {
                    after_pause
                };
                (Part::errors(excerpt, bytes), next)
            }
        };
        self.due = due;
        Some(Job::part(self.revision, document, linter, part))
    }

    /// When [`Self::background`] has something to do.
    pub(crate) fn due_at(&self) -> Option<Instant> {
        match self.due {
            Due::Function(_) => Some(Instant::now()),
            Due::Module(at) => Some(at),
            Due::Opening | Due::Statements(_) | Due::Nothing => None,
        }
    }

    /// The next wider check.
    pub(crate) fn background(&mut self, document: &Document) -> Job {
        let (&Due::Function(body), Some((linter, outline))) = (&self.due, &self.basis) else {
            return self.whole(document);
        };
        self.due = Due::Module(Instant::now() + PAUSE);
        let part = Part::all(outline.function(document.text.as_str(), body), outline.bytes(body));
        Job::part(self.revision, document, linter, part)
    }

    fn whole(&mut self, document: &Document) -> Job {
        self.due = Due::Nothing;
        Job::whole(self.revision, document)
    }

    /// Takes in a report, and says whether the editor needs to hear of it.
    pub(crate) fn accept(&mut self, report: Report) -> bool {
        if report.revision != self.revision {
            return false;
        }
        let mut findings = report.findings;
        match report.outcome {
            Outcome::Whole(basis) => self.basis = basis,
            Outcome::Part { bytes, has_rules } => {
                let is_replaced = |it: &Finding| {
                    touch(&(it.bytes.start..it.bytes.start), &bytes)
                        && (has_rules || !it.is_from_rule() || it.is_edited)
                };
                findings.extend(self.findings.iter().filter(|it| !is_replaced(it)).cloned());
                findings.sort_by_key(|finding| finding.bytes.start);
            }
        }
        let is_news = !self.is_published || findings != self.findings;
        (self.findings, self.is_published) = (findings, true);
        is_news
    }
}

#[cfg(test)]
mod tests;
