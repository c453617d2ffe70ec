//! Which rules run, and how much their findings count.

use std::fmt;

use super::{Group, Rule, rules};
use crate::{Diagnostic, Severity};

/// What becomes of a rule's findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Level {
    /// They are not reported.
    Allow,
    /// They are warnings.
    Warn,
    /// They are errors.
    Deny,
}

impl Level {
    /// The level called `allow`, `warn` or `deny`.
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Allow, Self::Warn, Self::Deny].into_iter().find(|level| level.name() == name)
    }

    /// `allow`, `warn` or `deny`.
    pub fn name(self) -> &'static str {
        ["allow", "warn", "deny"][self as usize]
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A level for each rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Levels {
    rules: Vec<Level>,
    warnings: Level,
}

impl Default for Levels {
    fn default() -> Self {
        Self {
            rules: rules().iter().map(|rule| rule.default_level()).collect(),
            warnings: Level::Warn,
        }
    }
}

impl Levels {
    /// Sets the level of a rule, of a [`Group`], of `all` rules, or of `warnings`. The last call counts.
    ///
    /// To allow `warnings` switches off the rules that warn so far. To deny them makes an error of every
    /// warning, whenever its rule is switched on.
    ///
    /// # Errors
    ///
    /// If `name` is none of these.
    pub fn set(&mut self, name: &str, level: Level) -> Result<(), UnknownRule> {
        if name != "warnings" {
            return select(name).map(|rules| rules.for_each(|index| self.rules[index] = level));
        }
        self.warnings = level;
        for rule in self.rules.iter_mut().filter(|it| **it == Level::Warn && level == Level::Allow)
        {
            *rule = level;
        }
        Ok(())
    }

    /// The level of a rule, where no comment sets another.
    pub fn level(&self, rule: &Rule) -> Level {
        let index = rules().iter().position(|it| it.name() == rule.name());
        index.map_or(Level::Allow, |index| self.raised(self.rules[index]))
    }

    /// Gives warnings that are not from [`lint`](super::lint), such as the validator's, the level of `warnings`.
    pub fn apply(&self, diagnostics: &mut Vec<Diagnostic>) {
        diagnostics.retain_mut(|diagnostic| {
            if diagnostic.severity == Severity::Warning && self.warnings == Level::Deny {
                diagnostic.severity = Severity::Error;
            }
            diagnostic.severity != Severity::Warning || self.warnings != Level::Allow
        });
    }

    pub(super) fn at(&self, rule: usize) -> Level {
        self.rules[rule]
    }

    pub(super) fn severity(&self, level: Level) -> Option<Severity> {
        match self.raised(level) {
            Level::Allow => None,
            Level::Warn => Some(Severity::Warning),
            Level::Deny => Some(Severity::Error),
        }
    }

    fn raised(&self, level: Level) -> Level {
        if level == Level::Warn { level.max(self.warnings) } else { level }
    }
}

/// The indices of the rules that a name stands for.
pub(super) fn select(name: &str) -> Result<impl Iterator<Item = usize>, UnknownRule> {
    let selects = move |rule: &Rule| match name {
        "warnings" => rule.default_level() == Level::Warn,
        _ => ["all", rule.name(), rule.group().name()].contains(&name),
    };
    if !rules().iter().any(|rule| selects(rule)) {
        return Err(UnknownRule(name.to_owned()));
    }
    Ok((0..rules().len()).filter(move |&index| selects(rules()[index])))
}

/// A name that is not that of a rule or group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownRule(String);

impl UnknownRule {
    /// The known name that was probably meant.
    pub fn suggestion(&self) -> Option<&'static str> {
        let groups = Group::ALL.iter().map(|group| group.name());
        let names = rules().iter().map(|rule| rule.name()).chain(groups).chain(["warnings"]);
        crate::diagnostic::nearest_name(&self.0, names)
    }
}

impl fmt::Display for UnknownRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no rule or group is called `{}`", self.0.escape_debug())?;
        self.suggestion().map_or(Ok(()), |name| write!(f, "; did you mean `{name}`?"))
    }
}

impl std::error::Error for UnknownRule {}
