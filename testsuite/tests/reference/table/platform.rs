//! The pairs of `.version` and `.target` on which instances are tried.

use std::collections::HashMap;
use std::fmt;

use ptx_parser::isa::rows::{Gate, gate_holds};
use ptx_parser::{Target, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Platform {
    pub(super) target: Target,
    pub(super) version: Version,
}

impl Platform {
    /// The oldest target that the table speaks for.
    const OLDEST_TARGET: Target = Target::sm(35);
    /// The oldest GPU for which the reference ptxas assembles.
    const OLDEST_GPU: Target = Target::sm(75);

    /// The value for ptxas's `-arch`.
    pub(super) fn gpu(self) -> Target {
        self.target.renamed().unwrap_or(self.target).max(Self::OLDEST_GPU)
    }

    /// Each target, with every version that can name it, oldest first.
    fn all() -> Vec<Vec<Self>> {
        let versions = |target: Target| {
            let known = Version::known().filter(|&it| Some(it) >= target.first_version());
            known.map(|version| Self { target, version }).collect()
        };
        Target::known().filter(|&target| target >= Self::OLDEST_TARGET).map(versions).collect()
    }
}

/// Where a gate opens and closes.
#[derive(Debug, Default)]
pub(super) struct Frontier {
    /// Neighbours, by version or by target, of which the gate admits just one.
    pub(super) crossings: Vec<[Platform; 2]>,
    /// The oldest and the newest platform that it admits, where a missing gate would show.
    pub(super) ends: Option<[Platform; 2]>,
}

impl Frontier {
    fn of(gate: &Gate) -> Self {
        let open = |it: &Platform| gate_holds(gate, it.version, it.target);
        let all = Platform::all();
        let newest: Vec<_> = all.iter().filter_map(|it| it.last().copied()).collect();
        let neighbours = all.iter().chain([&newest]).flat_map(|line| line.array_windows().copied());
        let admitted = || all.iter().flatten().copied().filter(open);
        Self {
            crossings: neighbours.filter(|[a, b]| open(a) != open(b)).collect(),
            ends: admitted().next().zip(admitted().next_back()).map(Into::into),
        }
    }
}

/// The frontiers of the gates met so far; thousands of instances share a few hundred.
#[derive(Default)]
pub(super) struct Frontiers(HashMap<Gate, Frontier>);

impl Frontiers {
    pub(super) fn of(&mut self, gate: Gate) -> &Frontier {
        self.0.entry(gate).or_insert_with_key(Frontier::of)
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.version, self.target)
    }
}
