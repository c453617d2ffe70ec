//! The entries that a request comes to, once `all` and `native` have a meaning.

use std::fmt;

use ptx_parser::Target;

use super::{Item, is_plain, virtual_name};
use crate::{EntryKind, Error};

/// One cubin to build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct CubinRequest {
    /// The real architecture.
    pub target: Target,
    /// The virtual architecture to assemble it from, where `-gencode` or `-arch` names one.
    pub source: Option<Target>,
}

/// One PTX entry to embed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct PtxRequest {
    /// The virtual architecture.
    pub target: Target,
    /// Nobody named this entry, so it is left out if the code needs a more specific target.
    pub optional: bool,
}

/// The entries of a fatbin to be built, each kind in ascending order. It displays as a list that
/// names them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Architectures {
    cubins: Vec<CubinRequest>,
    ptx: Vec<PtxRequest>,
}

impl Architectures {
    pub(super) fn new(
        items: &[Item],
        supported: &[Target],
        native: &[Target],
    ) -> Result<Self, Error> {
        let mut wanted = Self::default();
        let mut default_ptx = None;
        for &item in items {
            match item {
                Item::Cubin(cubin) => wanted.cubins.push(cubin),
                Item::Ptx(ptx) => wanted.ptx.push(ptx),
                Item::Listed(target) => {
                    wanted.add_cubins([target]);
                    default_ptx = default_ptx.max(is_plain(target).then_some(target));
                }
                Item::All | Item::AllMajor => wanted.add_all(supported, item == Item::AllMajor)?,
                Item::Native if native.is_empty() => {
                    let reason = "`native` needs a GPU, and none was found: name the architectures";
                    return Err(Error::Architectures(reason.into()));
                }
                Item::Native => wanted.add_cubins(native.iter().copied()),
            }
        }
        if wanted.ptx.is_empty() {
            wanted.ptx.extend(default_ptx.map(|target| PtxRequest { target, optional: false }));
        }
        wanted.without_repeats()
    }

    /// The cubins to build.
    pub fn cubins(&self) -> &[CubinRequest] {
        &self.cubins
    }

    /// The PTX to embed.
    pub fn ptx(&self) -> &[PtxRequest] {
        &self.ptx
    }

    fn add_cubins(&mut self, targets: impl IntoIterator<Item = Target>) {
        self.cubins.extend(targets.into_iter().map(|target| CubinRequest { target, source: None }));
    }

    fn add_all(&mut self, supported: &[Target], majors_only: bool) -> Result<(), Error> {
        let is_outdated =
            |target: Target| target.renamed().is_some_and(|new| supported.contains(&new));
        let plain =
            supported.iter().copied().filter(|&target| is_plain(target) && !is_outdated(target));
        let Some(earliest) = plain.clone().min() else {
            let reason = "`all` and `all-major` mean what ptxas supports, and no ptxas was found";
            return Err(Error::Architectures(reason.into()));
        };
        let majors = plain.clone().filter(|&target| target.minor() == 0 || target == earliest);
        self.ptx.extend(majors.clone().max().map(|target| PtxRequest { target, optional: false }));
        if majors_only {
            self.add_cubins(majors)
        } else {
            self.add_cubins(plain)
        }
        Ok(())
    }

    fn without_repeats(mut self) -> Result<Self, Error> {
        self.ptx.sort();
        self.ptx.dedup_by_key(|ptx| ptx.target);
        self.cubins.sort();
        let identity = |cubin: &CubinRequest| (cubin.target, cubin.source.unwrap_or(cubin.target));
        self.cubins.dedup_by_key(|cubin| identity(cubin));
        let clash = self
            .cubins
            .array_windows()
            .find(|[first, second]| EntryKind::Cubin.same_target(first.target, second.target));
        if let Some(pair) = clash {
            let [first, second] = pair.each_ref().map(|cubin| {
                let (target, source) = identity(cubin);
                format!("{target} from {}", virtual_name(source))
            });
            return Err(Error::Architectures(format!(
                "{first} and {second} are two cubins for the same GPUs, and the driver loads only one"
            )));
        }
        Ok(self)
    }
}

impl fmt::Display for Architectures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cubins = self.cubins.iter().map(|cubin| cubin.target.to_string());
        let ptx = self.ptx.iter().map(|ptx| virtual_name(ptx.target));
        f.pad(&cubins.chain(ptx).collect::<Vec<_>>().join(","))
    }
}
