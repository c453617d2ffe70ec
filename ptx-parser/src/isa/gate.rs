//! Gates, applied to versions and targets.

use super::table::{Gate, Limit, alternatives};
use crate::source::Span;
use crate::target::{Suffix, Target, Version};

/// Whether `gate` holds under this `.version` and `.target`.
pub fn gate_holds(gate: &Gate, version: Version, target: Target) -> bool {
    let version = version.in_effect();
    let with = |number, suffix| target.includes(Target::sm(number).with_suffix(suffix));
    gate.holds(&|limit| match *limit {
        Limit::Version(major, minor) => version >= Version::new(major, minor),
        Limit::Since(number) => target.number() >= number,
        Limit::Architecture(number) => with(number, Suffix::Arch),
        Limit::Family(number) => with(number, Suffix::Family),
    })
}

/// Something a module uses that not every `.version` and `.target` has.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub(super) gate: Gate,
    pub(super) subject: String,
    pub(super) span: Span,
}

impl Requirement {
    /// Whether a module with this `.version` and `.target` may use it.
    pub(crate) fn allows(&self, version: Version, target: Target) -> bool {
        gate_holds(&self.gate, version, target)
    }

    /// What is used, in words, such as "`.L2::cache_hint` on `ld`".
    pub(crate) fn subject(&self) -> &str {
        &self.subject
    }

    /// Where it is first used.
    pub(crate) fn span(&self) -> Span {
        self.span
    }
}

/// The smallest change of `.version` and `.target` that opens a closed gate.
pub(super) struct Remedy {
    /// The version to move to, unless the present one will do.
    pub(super) version: Option<Version>,
    /// The lowest targets to choose from; empty if the present one will do.
    pub(super) targets: Vec<Target>,
}

impl Remedy {
    pub(super) fn new(gate: &Gate, version: Version, target: Target) -> Self {
        let ever = |target| gate_holds(gate, Version::LATEST, target);
        let targets = if ever(target) {
            Vec::new()
        } else {
            lowest(Target::known().filter(|&it| it.renamed().is_none() && ever(it)))
        };
        let first_version = |to: Target| {
            let mut nameable = Version::released().filter(|&it| Some(it) >= to.first_version());
            nameable.find(|&it| gate_holds(gate, it, to))
        };
        let needed = match &targets[..] {
            [] => first_version(target),
            targets => targets.iter().filter_map(|&to| first_version(to)).min(),
        };
        Self { version: needed.filter(|&needed| needed > version), targets }
    }
}

/// The targets of an ascending list that include no earlier one.
fn lowest(targets: impl Iterator<Item = Target>) -> Vec<Target> {
    let mut lowest: Vec<Target> = Vec::new();
    for target in targets {
        if !lowest.iter().any(|&lower| target.includes(lower)) {
            lowest.push(target);
        }
    }
    lowest
}

impl std::fmt::Display for Remedy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let version = self.version.map(|version| format!(".version {version}"));
        let named = self.targets.iter().map(|target| match target.suffix() {
            Suffix::None => format!("{target} or later"),
            _ => target.to_string(),
        });
        let targets = (!self.targets.is_empty()).then(|| alternatives(named));
        match (version, targets) {
            (Some(version), Some(targets)) => write!(f, "{version} and {targets}"),
            (Some(only), None) | (None, Some(only)) => f.write_str(&only),
            (None, None) => f.write_str("another .version or .target"),
        }
    }
}
