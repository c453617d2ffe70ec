//! What one run of a build has to report.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ptx_parser::{Diagnostic, Severity};

use super::{Assembly, codes};
use crate::{Decision, Timing};

/// What a run finds out on its way, for [`Built`](super::Built).
#[derive(Default)]
pub(super) struct Report {
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) choices: Vec<Diagnostic>,
    pub(super) dependencies: Vec<PathBuf>,
    pub(super) assemblies: Vec<Assembly>,
    pub(super) decisions: Vec<Decision>,
    pub(super) module_ids: Vec<String>,
    pub(super) timings: Vec<Timing>,
    said: HashSet<String>,
    listed: HashSet<PathBuf>,
}

impl Report {
    /// Each target meets the same warnings. They are kept once.
    pub(super) fn warn(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            let is_statistic =
                diagnostic.severity == Severity::Note && diagnostic.code == &codes::PTXAS;
            if is_statistic || self.said.insert(diagnostic.to_string()) {
                self.warnings.push(diagnostic);
            }
        }
    }

    /// Each target's link mostly decides alike. Only what is new is kept.
    pub(super) fn decide(&mut self, mut decisions: Vec<Decision>) {
        let known: HashSet<_> = self.decisions.iter().map(Decision::to_string).collect();
        decisions.retain(|decision| !known.contains(&decision.to_string()));
        self.decisions.extend(decisions);
    }

    /// Takes over what another thread has found.
    pub(super) fn absorb(&mut self, other: Self) {
        self.warn(other.warnings);
        self.choices.extend(other.choices);
        self.decide(other.decisions);
    }

    pub(super) fn choose(&mut self, message: String) {
        if self.choices.last().is_none_or(|last| last.message != message) {
            self.choices.push(Diagnostic::note(&codes::BUILD_CHOICE, message));
        }
    }

    pub(super) fn depend_on(&mut self, path: &Path) {
        if self.listed.insert(path.to_owned()) {
            self.dependencies.push(path.to_owned());
        }
    }
}
