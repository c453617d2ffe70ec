//! Reading cubins: their target, their kernels and the resources these take.

use ::cubin::Summary;
pub(crate) use ::cubin::is_cubin;
pub use ::cubin::{Kernel, Parameter};
use ptx_parser::Target;
use ptx_parser::target::Suffix;

use crate::{CudaVersion, Error};

/// What a cubin from CUDA 11 or later holds.
///
/// ```no_run
/// let cubin = fatbin_writer::Cubin::parse(&std::fs::read("kernels.cubin")?)?;
/// for kernel in cubin.kernels() {
///     println!("{} on {}: {} registers", kernel.name, cubin.target(), kernel.registers);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cubin(pub(crate) Summary);

impl Cubin {
    /// Reads a cubin.
    ///
    /// # Errors
    /// If `bytes` is not a cubin, is cut short or contradicts itself.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        Summary::parse(bytes).map(Self).map_err(|error| match error {
            ::cubin::Error::Damaged(reason) => Error::Cubin(reason),
            error => Error::Cubin(error.to_string()),
        })
    }

    /// The architecture that the code was assembled for.
    pub fn target(&self) -> Target {
        Target::sm(self.0.sm).with_suffix(
            match (self.0.is_arch_specific, self.0.is_family_specific) {
                (true, _) => Suffix::Arch,
                (false, true) => Suffix::Family,
                (false, false) => Suffix::None,
            },
        )
    }

    /// The `.target` of the PTX that it was assembled from. No suffix is recorded, so for its own number its own
    /// suffix is assumed.
    pub fn ptx_target(&self) -> Target {
        self.0.ptx_sm.filter(|&number| number < self.0.sm).map_or(self.target(), Target::sm)
    }

    /// The CUDA release that made the cubin, if it says.
    pub fn toolkit(&self) -> Option<CudaVersion> {
        self.0.toolkit.and_then(CudaVersion::from_tenths)
    }

    /// Whether the cubin still has to be linked, as after `ptxas -c`.
    pub fn is_relocatable(&self) -> bool {
        self.0.is_relocatable
    }

    /// Bytes of `.const` variables, which all kernels share.
    pub fn constant(&self) -> u64 {
        self.0.constant
    }

    /// Bytes of `.global` variables.
    pub fn global(&self) -> u64 {
        self.0.global
    }

    /// The kernels, in the order of the symbol table.
    pub fn kernels(&self) -> &[Kernel] {
        &self.0.kernels
    }
}

/// The size of the cubin at the start of `padded`, if there is one.
pub(crate) fn extent(padded: &[u8]) -> Option<usize> {
    Summary::parse(padded).ok().map(|cubin| cubin.size)
}
