//! The kernels of two builds side by side, and the limits on what changed between them.

mod gate;
mod resources;

use std::collections::{BTreeMap, BTreeSet};

use ptx_parser::Target;

pub use self::gate::Gate;
pub use self::resources::{Metric, Resources};

/// The kernels of one file, by target and name. A kernel that has only PTX has no resources.
#[derive(Clone, Debug, Default)]
pub struct Kernels(BTreeMap<(Target, String), Option<Resources>>);

/// One kernel in the old file and the new, of which one may lack it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pair {
    /// The kernel in the old file.
    pub old: Option<Kernel>,
    /// The kernel in the new file.
    pub new: Option<Kernel>,
}

/// A kernel for one target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// Its name.
    pub name: String,
    /// What it is compiled for.
    pub target: Target,
    /// `None` if there is only PTX.
    pub resources: Option<Resources>,
}

impl Kernels {
    /// Adds a kernel. Of several copies, as a library has of a template, the worst value of each resource counts.
    pub fn add(&mut self, target: Target, name: &str, resources: Option<Resources>) {
        let known = self.0.entry((target, name.to_owned())).or_default();
        *known = known.iter().copied().chain(resources).reduce(Resources::worst);
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn into_kernels(self) -> impl Iterator<Item = Kernel> {
        self.0.into_iter().map(|((target, name), resources)| Kernel { name, target, resources })
    }

    /// The one target, if all kernels have the same.
    fn only_target(&self) -> Option<Target> {
        let targets: BTreeSet<_> = self.0.keys().map(|&(target, _)| target).collect();
        targets.first().copied().filter(|_| targets.len() == 1)
    }
}

impl Pair {
    /// The new kernel, or else the old.
    pub fn kernel(&self) -> &Kernel {
        self.new.as_ref().or(self.old.as_ref()).expect("a pair has a kernel")
    }

    /// The resources before and after, if both are known.
    pub fn resources(&self) -> Option<(Resources, Resources)> {
        self.old.as_ref()?.resources.zip(self.new.as_ref()?.resources)
    }
}

/// Pairs the kernels of two files by target and name, in that order.
///
/// Two files with one target each are compared whatever those are. A name may differ in what `demangled` drops, such
/// as the hash of an anonymous namespace, as long as that leaves no doubt.
pub fn pair(old: Kernels, new: Kernels, demangled: impl Fn(&str) -> Option<String>) -> Vec<Pair> {
    let by_target = old.only_target().and(new.only_target()).is_none();
    let key = |kernel: &Kernel, name: String| (by_target.then_some(kernel.target), name);
    let mut exact: BTreeMap<_, Pair> = BTreeMap::new();
    for kernel in old.into_kernels() {
        exact.insert(key(&kernel, kernel.name.clone()), Pair { old: Some(kernel), new: None });
    }
    for kernel in new.into_kernels() {
        let pair =
            exact.entry(key(&kernel, kernel.name.clone())).or_insert(Pair { old: None, new: None });
        pair.new = Some(kernel);
    }
    let (mut pairs, lone): (Vec<_>, Vec<_>) =
        exact.into_values().partition(|it| it.old.is_some() && it.new.is_some());
    let mut alike: BTreeMap<_, Vec<Pair>> = BTreeMap::new();
    for pair in lone {
        let kernel = pair.kernel();
        let plain = demangled(&kernel.name).unwrap_or_else(|| kernel.name.clone());
        alike.entry(key(kernel, plain)).or_default().push(pair);
    }
    for group in alike.into_values() {
        match &group[..] {
            [Pair { old: old @ Some(_), .. }, Pair { new: new @ Some(_), .. }]
            | [Pair { new: new @ Some(_), .. }, Pair { old: old @ Some(_), .. }] => {
                pairs.push(Pair { old: old.clone(), new: new.clone() });
            }
            _ => pairs.extend(group),
        }
    }
    pairs.sort_by(|a, b| {
        (a.kernel().target, &a.kernel().name).cmp(&(b.kernel().target, &b.kernel().name))
    });
    pairs
}

#[cfg(test)]
mod tests;
