//! Who asked for a build's targets, and which of the GPUs that a variable lists are skipped.

use std::fmt;

use ptx_parser::target::Suffix;
use ptx_parser::{Diagnostic, Severity, Target};

use super::{Entries, Entry, joined};
use crate::Error;
use crate::build::codes;
use crate::codes::WRONG_TARGET;
use crate::error::stop_on_error;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Asker {
    #[default]
    Nobody,
    Caller,
    Script,
    Variable(&'static str),
}

impl Asker {
    pub(super) fn refusal(self, reason: impl fmt::Display) -> Error {
        Error::setting(match self {
            Self::Variable(name) => format!("{name} cannot be used: {reason}"),
            _ => reason.to_string(),
        })
    }
}

/// A listed GPU that an earlier attempt could not serve.
#[derive(Clone)]
pub(in crate::build) struct Skipped {
    number: u16,
    pub(in crate::build) warning: Diagnostic,
    /// Whether the GPU is the cause for certain. Otherwise the code may be wrong for all of them.
    pub(in crate::build) is_certain: bool,
}

/// The targets of one attempt at a build.
#[derive(Default)]
pub(in crate::build) struct Listing {
    pub(super) asker: Asker,
    /// The targets that the script names, if a variable has taken their place.
    pub(super) overridden: Vec<Target>,
    pub(in crate::build) skipped: Vec<Skipped>,
    /// The `a` and `f` targets that earlier attempts found the code to need.
    pub(in crate::build) needed: Vec<Target>,
    /// In ascending order.
    targets: Vec<Target>,
    blamed: Option<Target>,
}

impl Listing {
    pub(in crate::build) fn is_default(&self) -> bool {
        self.asker == Asker::Nobody
    }

    /// Takes out the skipped GPUs. PTX for one of them was meant for later GPUs too, so it moves to a neighbour.
    pub(super) fn settle(&mut self, entries: &mut Entries) {
        let is_kept =
            |entry: &Entry| self.skipped.iter().all(|it| it.number != entry.target.number());
        let kept = entries.all().filter(|it| is_kept(it));
        let neighbours = Vec::from_iter(kept.map(|it| Target::sm(it.source.number())));
        entries.cubins.retain(is_kept);
        for lost in Vec::from_iter(entries.ptx.extract_if(.., |entry| !is_kept(entry))) {
            let later = neighbours.iter().filter(|it| **it > lost.target).min();
            let heir = later.or(neighbours.iter().max());
            let heir = heir.filter(|_| lost.target.suffix() == Suffix::None);
            entries.ptx.extend(heir.map(|&it| Entry { optional: true, ..Entry::new(it) }));
        }
        self.targets = entries.all().flat_map(|it| [it.target, it.source]).collect();
        self.targets.sort_unstable();
        self.targets.dedup();
    }

    /// Notes that the failure which ends this attempt came up in the work for `target`.
    pub(in crate::build) fn blame(&mut self, target: Target) {
        self.blamed = Some(target);
    }

    /// Takes back the blame for a failure that has been got round.
    pub(in crate::build) fn forgive(&mut self) {
        self.blamed = None;
    }

    /// Fails if these findings in the code for `target` show that it is for other GPUs.
    pub(in crate::build) fn check_fit<'d>(
        &mut self,
        target: Target,
        findings: impl IntoIterator<Item = &'d Diagnostic>,
    ) -> Result<(), Error> {
        let unfit = findings.into_iter().filter(|it| needs_other_target(it));
        let as_error = |finding: &Diagnostic| {
            let mut error = finding.clone();
            (error.severity, error.help) = (Severity::Error, Vec::new());
            error
        };
        stop_on_error(&mut unfit.map(as_error).collect()).inspect_err(|_| self.blame(target))
    }

    pub(in crate::build) fn is_from_variable(&self) -> bool {
        matches!(self.asker, Asker::Variable(_))
    }

    /// The form with a suffix to try next, if `error` shows that the code needs one on a listed GPU.
    pub(in crate::build) fn to_specialise(&self, error: &Error) -> Option<Target> {
        let target = self.blamed.filter(|_| self.is_from_variable())?;
        let causes = error.diagnostics().iter().filter(|it| needs_other_target(it));
        let named = causes.flat_map(|it| targets_in(&it.message));
        let helps = |it: &Target| {
            it.suffix() > target.suffix() && it.assembles_for(target.with_suffix(Suffix::Arch))
        };
        named.filter(|it| helps(it) && !self.needed.contains(it)).min_by_key(|it| it.suffix())
    }

    /// The GPU to leave out of the next attempt, if `error` shows that one of several listed cannot be served.
    pub(in crate::build) fn to_skip(&self, error: &Error) -> Option<Skipped> {
        let (Asker::Variable(name), Some(target)) = (self.asker, self.blamed) else { return None };
        let cause = error.diagnostics().iter().find(|it| it.is_error())?;
        let is_left = |it: &Target| self.skipped.iter().all(|gone| gone.number != it.number());
        if !is_left(&target) || self.targets.iter().all(|it| it.number() == target.number()) {
            return None;
        }
        let unsupported = cause.help.iter().find(|it| it.contains("Unsupported gpu architecture"));
        let certain = [&WRONG_TARGET, &codes::NO_SUITABLE_PTXAS, &codes::NO_INPUT_FOR_TARGET];
        let is_certain = unsupported.is_some() || certain.contains(&cause.code);
        // Code may need more than the oldest GPUs have. If it fails on a later one, or on one that the script
        // vouches for, it has a fault.
        let is_vouched_for = self.overridden.iter().any(|it| it.assembles_for(target));
        let is_oldest = self.targets[0].number() == target.number();
        let may_be_unfit = !is_vouched_for && (is_oldest || !self.overridden.is_empty());
        let is_certain = is_certain || needs_other_target(cause) && !is_vouched_for;
        if !(is_certain || may_be_unfit && matches!(error, Error::Input(_))) {
            return None;
        }
        let reason =
            unsupported.map_or(cause.message.clone(), |_| "nvcc does not support it".into());
        let mut warning = Diagnostic::warning(
            &codes::GPU_SKIPPED,
            format!("{target}, which {name} lists, is skipped: {reason}"),
        );
        // The user has never seen the PTX of CUDA source.
        if let Some(file) = cause.file_name().and_then(|it| it.strip_suffix(" (as PTX)")) {
            warning.file = Some(file.to_owned());
        } else if unsupported.is_none() {
            (warning.file, warning.primary) = (cause.file.clone(), cause.primary.clone());
        }
        Some(Skipped { number: target.number(), warning, is_certain })
    }

    /// Says where the targets came from, in each diagnostic that is about some.
    pub(in crate::build) fn attribute(&self, diagnostics: &mut [Diagnostic]) {
        for diagnostic in diagnostics.iter_mut().filter(|it| it.code != &codes::GPU_SKIPPED) {
            let named = Vec::from_iter(targets_in(&diagnostic.message));
            let blamed = self.blamed.filter(|_| diagnostic.is_error());
            let mut about = Vec::from_iter(self.targets.iter().filter(|it| named.contains(it)));
            if let Some(blamed) = blamed.as_ref().filter(|it| about.contains(it)) {
                about = vec![blamed];
            }
            about.extend(blamed.as_ref().filter(|_| about.is_empty() && self.is_from_variable()));
            let (verb, about) = match about.len() {
                0 => continue,
                1 => ("comes", joined(about)),
                _ => ("come", joined(about)),
            };
            let origin = match self.asker {
                // Nobody expects a variable that was set for other software, so this must not be overlooked.
                Asker::Variable(name) => {
                    diagnostic.message += &format!(" ({about} {verb} from {name})");
                    continue;
                }
                Asker::Nobody => "the default targets, as the build names none",
                Asker::Caller => "the option `arch`",
                Asker::Script => "`arch` in the build script",
            };
            diagnostic.help.push(format!("{about} {verb} from {origin}"));
        }
    }
}

fn needs_other_target(finding: &Diagnostic) -> bool {
    finding.code.name().ends_with("needs-target")
}

fn targets_in(message: &str) -> impl Iterator<Item = Target> {
    message
        .split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter_map(|word| word.parse().ok())
}
