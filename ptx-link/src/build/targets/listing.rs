//! Who asked for a build's targets, and which of the GPUs that a variable lists are skipped.

use std::fmt;

use ptx_parser::target::Suffix;
use ptx_parser::{Diagnostic, Target};

use super::{Entries, Entry, joined};
use crate::Error;
use crate::build::codes;
use crate::codes::WRONG_TARGET;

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
        if !(is_certain || may_be_unfit && matches!(error, Error::Input(_))) {
            return None;
        }
        let reason =
            unsupported.map_or(cause.message.clone(), |_| "nvcc does not support it".into());
        let mut warning = Diagnostic::warning(
            &codes::GPU_SKIPPED,
            format!("{target}, which {name} lists, is skipped: {reason}"),
        );
        if unsupported.is_none() {
            (warning.file, warning.primary) = (cause.file.clone(), cause.primary.clone());
        }
        Some(Skipped { number: target.number(), warning, is_certain })
    }

    /// Says where the targets came from, in each diagnostic that is about some.
    pub(in crate::build) fn attribute(&self, diagnostics: &mut [Diagnostic]) {
        for diagnostic in diagnostics.iter_mut().filter(|it| it.code != &codes::GPU_SKIPPED) {
            let words = diagnostic.message.split(|it: char| !it.is_alphanumeric() && it != '_');
            let named = Vec::from_iter(words.filter_map(|word| word.parse::<Target>().ok()));
            let blamed = self.blamed.filter(|_| diagnostic.is_error());
            let mut about = Vec::from_iter(self.targets.iter().filter(|it| named.contains(it)));
            if let Some(blamed) = blamed.as_ref().filter(|it| about.contains(it)) {
                about = vec![blamed];
            }
            let is_variable = matches!(self.asker, Asker::Variable(_));
            about.extend(blamed.as_ref().filter(|_| about.is_empty() && is_variable));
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
