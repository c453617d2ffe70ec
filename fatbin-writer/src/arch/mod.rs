//! Which cubins and PTX to build, in the spellings of ptxkit, nvcc, PyTorch and CMake.

mod list;
mod nvcc;

use std::str::FromStr;

use ptx_parser::Target;
use ptx_parser::target::Suffix;

use crate::{EntryKind, Error};

pub(crate) use list::compute_capability;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Item {
    Cubin(CubinRequest),
    Ptx(PtxRequest),
    /// `sm_80` in a list: a cubin, and a candidate for the PTX that goes in by default.
    Listed(Target),
    All,
    AllMajor,
    Native,
}

impl Item {
    fn cubin(target: Target) -> Self {
        Self::Cubin(CubinRequest { target, source: None })
    }

    fn ptx(target: Target) -> Self {
        Self::Ptx(PtxRequest { target, optional: false })
    }
}

/// Architectures as a user asked for them, before `all` and `native` have a meaning.
///
/// | Spelling | Cubins | PTX |
/// |---|---|---|
/// | `sm_80,sm_90,sm_90a` | each | the highest without a suffix, unless the list names PTX |
/// | `compute_80` | | compute_80 |
/// | `8.0;9.0+PTX`, `Ampere` | each | where `+PTX` stands |
/// | `80-real;90-virtual;100` | unless `-virtual` | unless `-real` |
/// | `all`, `all-major` | what ptxas supports | the highest major |
/// | `native` | this machine's GPUs | |
/// | `-gencode arch=compute_80,code=[sm_80,compute_80]` | as nvcc | as nvcc |
///
/// ```
/// use fatbin_writer::ArchRequest;
///
/// let wanted = "8.0;9.0+PTX".parse::<ArchRequest>()?.resolve(&[], &[])?;
/// assert_eq!(wanted.to_string(), "sm_80,sm_90,compute_90");
/// # Ok::<(), fatbin_writer::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArchRequest {
    items: Vec<Item>,
}

impl ArchRequest {
    /// The values of nvcc's `-arch`, `-code` and `-gencode` options, under nvcc's rules.
    ///
    /// # Errors
    /// Where nvcc refuses them.
    pub fn nvcc(
        arch: Option<&str>,
        codes: &[impl AsRef<str>],
        gencodes: &[impl AsRef<str>],
    ) -> Result<Self, Error> {
        let codes: Vec<&str> = codes.iter().map(AsRef::as_ref).collect();
        let mut items = nvcc::arch_and_code(arch, &codes)?;
        for gencode in gencodes {
            items.extend(nvcc::gencode(gencode.as_ref())?);
        }
        Ok(Self { items })
    }

    /// Everything that either request asks for.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        self.items.extend(other.items);
        self
    }

    /// Whether nothing is asked for.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Whether [`resolve`](Self::resolve) needs the targets that ptxas supports.
    pub fn wants_all(&self) -> bool {
        self.items.iter().any(|item| matches!(item, Item::All | Item::AllMajor))
    }

    /// Whether [`resolve`](Self::resolve) needs this machine's GPUs.
    pub fn wants_native(&self) -> bool {
        self.items.contains(&Item::Native)
    }

    /// The entries to build, given the targets that ptxas `supported` and the `native` GPUs.
    ///
    /// # Errors
    /// If `all` or `native` comes to nothing, or two different cubins are for one target.
    pub fn resolve(&self, supported: &[Target], native: &[Target]) -> Result<Architectures, Error> {
        let mut wanted = Architectures::default();
        let mut default_ptx = None;
        for &item in &self.items {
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
}

impl FromStr for ArchRequest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if text.starts_with('-') || text.contains('=') {
            nvcc::command_line(text)
        } else {
            Ok(Self { items: list::parse(text)? })
        }
    }
}

impl FromIterator<Target> for ArchRequest {
    /// The same as listing the targets as `sm_80,sm_90`.
    fn from_iter<I: IntoIterator<Item = Target>>(targets: I) -> Self {
        Self { items: targets.into_iter().map(Item::Listed).collect() }
    }
}

/// The entries of a fatbin to be built, each kind in ascending order. It displays as a list that
/// names them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Architectures {
    cubins: Vec<CubinRequest>,
    ptx: Vec<PtxRequest>,
}

impl Architectures {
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

impl std::fmt::Display for Architectures {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let cubins = self.cubins.iter().map(|cubin| cubin.target.to_string());
        let ptx = self.ptx.iter().map(|ptx| virtual_name(ptx.target));
        f.pad(&cubins.chain(ptx).collect::<Vec<_>>().join(","))
    }
}

fn is_plain(target: Target) -> bool {
    target.suffix() == Suffix::None
}

/// `compute_90a` for sm_90a.
pub(crate) fn virtual_name(target: Target) -> String {
    format!("compute_{}{}", target.number(), target.suffix())
}

/// Refuses a suffix that a known architecture does not have. Unknown ones are left to ptxas.
fn check_suffix(target: Target) -> Result<Target, Error> {
    let plain = Target::sm(target.number());
    if plain.is_known() && !target.is_known() {
        let suffix = target.suffix();
        return Err(Error::Architectures(format!(
            "there is no {target}: {plain} has no `{suffix}` form"
        )));
    }
    Ok(target)
}
