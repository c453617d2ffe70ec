//! Which kernels nvlink keeps for the host's sake.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::HostInfo;

/// The kernels that a program's host code can launch.
///
/// nvlink drops the others, static or not, unless device code takes their address; what only they
/// call need not be defined. It keeps every variable, whether host code names it or not.
#[derive(Clone, Debug, Default)]
pub struct HostUses {
    names: HashSet<String>,
    /// The patterns, by their text up to the first `*`.
    patterns: HashMap<String, Tails>,
    head_lengths: BTreeSet<usize>,
}

/// What may follow the first `*`.
#[derive(Clone, Debug, Default)]
struct Tails {
    /// `*text*`. Sorted, and none starts with another.
    parts: Vec<String>,
    /// `*text`.
    endings: HashSet<String>,
}

impl HostUses {
    /// From every file on the link line, those without device code included.
    ///
    /// `None` if nvlink keeps every kernel. It does when host code names none, and when any input
    /// does not record what it uses: PTX, a cubin, or any object that is not from `nvcc -dc`, even
    /// one of plain host code in a static library.
    pub fn of<'a>(files: impl IntoIterator<Item = &'a HostInfo>) -> Option<Self> {
        let files = Vec::from_iter(files);
        let is_known = files.iter().all(|file| !file.may_use_any_kernel)
            && files.iter().any(|file| !file.kernels.is_empty());
        let patterns = files.iter().flat_map(|it| it.kernels.iter().chain(&it.runtime_kernels));
        is_known.then(|| Self::matching(patterns))
    }

    /// The kernels that match one of these mangled names, each with at most two `*` for any text.
    pub fn matching(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut uses = Self::default();
        patterns.into_iter().for_each(|pattern| uses.add(pattern.as_ref()));
        for Tails { parts, .. } in uses.patterns.values_mut() {
            parts.sort_unstable();
            parts.dedup_by(|later, earlier| later.starts_with(earlier.as_str()));
        }
        uses
    }

    fn add(&mut self, pattern: &str) {
        let Some((head, tail)) = pattern.split_once('*') else {
            self.names.insert(pattern.into());
            return;
        };
        self.head_lengths.insert(head.len());
        let tails = self.patterns.entry(head.into()).or_default();
        match tail.split_once('*') {
            // nvcc writes nothing after a second `*`. Ignoring it could only keep more.
            Some((part, _)) => tails.parts.push(part.into()),
            None => drop(tails.endings.insert(tail.into())),
        }
    }

    /// Whether host code may launch the kernel with this mangled name. nvcc records no parameter
    /// types, so all overloads and instances of a used name count.
    pub fn uses_kernel(&self, name: &str) -> bool {
        let mut splits = self.head_lengths.iter().filter_map(|&at| name.split_at_checked(at));
        self.names.contains(name)
            || splits.any(|(head, rest)| self.patterns.get(head).is_some_and(|it| it.fit(rest)))
    }
}

impl Tails {
    fn fit(&self, text: &str) -> bool {
        (0..=text.len()).rev().filter_map(|at| text.get(at..)).any(|rest| {
            let before = &self.parts[..self.parts.partition_point(|part| part.as_str() <= rest)];
            self.endings.contains(rest) || before.last().is_some_and(|part| rest.starts_with(part))
        })
    }
}
