//! What a rule is.

use std::fmt;

use super::analysis::{FunctionFacts, ModuleFacts};
use super::{Level, Report};
use crate::{Code, Diagnostic};

/// Rules that are switched on and off together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Group {
    /// Faults that are near-certain.
    Correctness,
    /// What some tools refuse or misread.
    Compatibility,
    /// Faults that are possible.
    Suspicious,
    /// Code and declarations that do nothing.
    Unused,
    /// What is likely to be slow.
    Performance,
    /// What needlessly shuts out GPUs or drivers.
    Portability,
}

impl Group {
    /// Every group.
    pub const ALL: &[Self] = &[
        Self::Correctness,
        Self::Compatibility,
        Self::Suspicious,
        Self::Unused,
        Self::Performance,
        Self::Portability,
    ];

    /// The name that [`Levels::set`](super::Levels::set) takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Correctness => "correctness",
            Self::Compatibility => "compatibility",
            Self::Suspicious => "suspicious",
            Self::Unused => "unused",
            Self::Performance => "performance",
            Self::Portability => "portability",
        }
    }

    /// The level of its rules where nothing sets another.
    pub fn default_level(self) -> Level {
        match self {
            Self::Correctness | Self::Compatibility => Level::Warn,
            _ => Level::Allow,
        }
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One check, with its documentation.
#[derive(Debug)]
pub struct Rule {
    pub(super) code: Code,
    pub(super) group: Group,
    pub(super) bad: &'static str,
    pub(super) good: &'static str,
    pub(super) check: Check,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Check {
    /// Runs once.
    Module(fn(&ModuleFacts, &mut Report)),
    /// Runs on each function that has a body.
    Function(fn(&FunctionFacts, &mut Report)),
}

impl Rule {
    /// The name, which is also that of its code.
    pub fn name(&self) -> &'static str {
        self.code.name()
    }

    /// The code of its findings. The explanation gives the reason and both examples.
    pub fn code(&self) -> &Code {
        &self.code
    }

    /// The group that it is in.
    pub fn group(&self) -> Group {
        self.group
    }

    /// Its level where nothing sets another.
    pub fn default_level(&self) -> Level {
        self.group.default_level()
    }

    /// PTX that the rule reports. Unless the header is the point, it is left out.
    pub fn bad_example(&self) -> &'static str {
        self.bad.trim_start()
    }

    /// The bad example, mended.
    pub fn good_example(&self) -> &'static str {
        self.good.trim_start()
    }

    pub(super) fn finding(&'static self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::warning(&self.code, message)
    }
}

/// Declares a file's `RULE`. The reason and the examples each start and end with a line break.
macro_rules! declare_rule {
    (
        name: $name:literal,
        group: $group:ident,
        check: $scope:ident($check:path),
        summary: $summary:literal,
        reason: $reason:literal,
        bad: $bad:literal,
        good: $good:literal,
    ) => {
        pub(super) static RULE: $crate::lint::Rule = $crate::lint::Rule {
            code: $crate::Code::new(
                $name,
                concat!(
                    $summary,
                    "\n",
                    $reason,
                    "\nBad:\n\n```ptx",
                    $bad,
                    "```\n\nGood:\n\n```ptx",
                    $good,
                    "```"
                ),
            ),
            group: $crate::lint::Group::$group,
            bad: $bad,
            good: $good,
            check: $crate::lint::rule::Check::$scope($check),
        };
    };
}
pub(super) use declare_rule;
