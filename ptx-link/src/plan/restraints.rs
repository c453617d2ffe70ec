//! Which functions differ from nvlink's, and what measuring them has ruled out.

use std::collections::{BTreeMap, BTreeSet};

use ptx_toolchain::Hasher;

use super::Inlining;
use crate::resolve::SymbolId;

/// What earlier attempts have shown that this one must avoid. Functions go by their names in the output.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Restraints {
    /// The functions that nothing is inlined into.
    pub(crate) held: BTreeSet<String>,
    pub(crate) register_limits: BTreeMap<String, u32>,
    /// Device functions that have to fit the limit of a kernel that calls them, where nvlink would give up, or that
    /// would cost it occupancy.
    pub(crate) callee_limits: BTreeMap<String, u32>,
    /// Whether parts are assembled with their real source lines, as those cannot be put back afterwards.
    pub(crate) has_real_lines: bool,
}

/// One attempt at a program.
#[derive(Clone, Copy)]
pub(crate) struct Changes<'a> {
    pub(crate) inlining: &'a Inlining<'a>,
    /// For each symbol, whether its code may differ from that in its unit.
    pub(crate) is_changed: &'a [bool],
    pub(crate) restraints: &'a Restraints,
}

impl Restraints {
    pub(crate) fn is_held(&self, function: &str) -> bool {
        self.held.contains(function)
    }

    pub(crate) fn register_limit(&self, kernel: &str) -> Option<u32> {
        self.register_limits.get(kernel).copied()
    }

    pub(crate) fn hash(&self, hash: &mut Hasher) {
        self.held.iter().for_each(|name| _ = hash.field(name));
        self.register_limits
            .iter()
            .for_each(|(name, limit)| _ = hash.field(limit.to_le_bytes()).field(name));
    }
}

impl Changes<'_> {
    pub(crate) fn has(&self, id: SymbolId) -> bool {
        self.is_changed[id.0]
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = SymbolId> {
        self.inlining.resolution.kept().filter(|&id| self.has(id))
    }

    pub(crate) fn register_limit(&self, id: SymbolId) -> Option<u32> {
        self.restraints.register_limit(self.inlining.resolution.name(id)).filter(|_| self.has(id))
    }
}
