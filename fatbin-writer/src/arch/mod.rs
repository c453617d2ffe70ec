//! Which cubins and PTX to build, in the spellings of ptxkit, nvcc, PyTorch and CMake.

mod list;
mod nvcc;
mod resolved;
mod variable;

use std::str::FromStr;

use ptx_parser::Target;
use ptx_parser::target::Suffix;

use crate::Error;

pub(crate) use list::compute_capability;
pub use resolved::{Architectures, CubinRequest, PtxRequest};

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

/// Architectures as a user asked for them, for `Build::arch_request` in `ptxkit-link`.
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
/// let nvcc: ArchRequest = "-gencode arch=compute_90,code=compute_90".parse()?;
/// assert_eq!(nvcc, "90-virtual".parse()?);
/// assert!("sm_80a".parse::<ArchRequest>().is_err());
/// # Ok::<(), fatbin_writer::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArchRequest {
    items: Vec<Item>,
}

impl ArchRequest {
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
        Architectures::new(&self.items, supported, native)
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
