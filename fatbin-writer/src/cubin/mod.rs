//! Reading cubins: their target, their kernels and the resources these take.

mod elf;
mod kernel;
mod records;

use object::elf::EM_CUDA;
use ptx_parser::Target;
use ptx_parser::target::Suffix;

use self::elf::Elf;
use self::kernel::Kernels;
pub use self::kernel::{Kernel, Parameter};
use crate::{CudaVersion, Error};

/// The ELF ABI version of CUDA 11 and 12 below sm_100. Later cubins have 8 and other `e_flags`.
const OLD_ABI: u8 = 7;
const OLD_ABI_ARCH_SPECIFIC: u32 = 0x800;
/// CUDA 12 only: CUDA 13 says this in `.nv.compat`.
const NEW_ABI_ARCH_SPECIFIC: u32 = 0x8;
const COMPAT_SECTION: &str = ".nv.compat";
/// The bank of `.const` variables.
const USER_CONSTANT_SECTION: &str = ".nv.constant3";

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
pub struct Cubin {
    target: Target,
    ptx_number: Option<u16>,
    toolkit: Option<CudaVersion>,
    is_relocatable: bool,
    constant: u64,
    global: u64,
    kernels: Vec<Kernel>,
    pub(crate) abi_version: u8,
    /// The `.nv.compat` section, which a fatbin repeats in the entry's header.
    pub(crate) compat: Option<Vec<u8>>,
}

impl Cubin {
    /// Reads a cubin.
    ///
    /// # Errors
    /// If `bytes` is not a cubin, is cut short or contradicts itself.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let elf = Elf::parse(bytes)?;
        let target = target(&elf)?;
        let Kernels { kernels, toolkit } = Kernels::read(&elf, target.number())?;
        let header_toolkit = (elf.abi_version() == OLD_ABI).then(|| elf.version());
        let size = |name| elf.section(name).unwrap_or_default().size;
        Ok(Self {
            target,
            ptx_number: ptx_number(&elf),
            toolkit: note_toolkit(&elf)
                .or(toolkit)
                .or(header_toolkit)
                .and_then(CudaVersion::from_tenths),
            is_relocatable: elf.is_relocatable(),
            constant: size(USER_CONSTANT_SECTION),
            global: size(".nv.global").saturating_add(size(".nv.global.init")),
            kernels,
            abi_version: elf.abi_version(),
            compat: elf.section(COMPAT_SECTION).map(|section| section.data.to_vec()),
        })
    }

    /// The architecture that the code was assembled for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The `.target` of the PTX that it was assembled from. No suffix is recorded, so for its own number its own
    /// suffix is assumed.
    pub fn ptx_target(&self) -> Target {
        self.ptx_number
            .filter(|&number| number < self.target.number())
            .map_or(self.target, Target::sm)
    }

    /// The CUDA release that made the cubin, if it says.
    pub fn toolkit(&self) -> Option<CudaVersion> {
        self.toolkit
    }

    /// Whether the cubin still has to be linked, as after `ptxas -c`.
    pub fn is_relocatable(&self) -> bool {
        self.is_relocatable
    }

    /// Bytes of `.const` variables, which all kernels share.
    pub fn constant(&self) -> u64 {
        self.constant
    }

    /// Bytes of `.global` variables.
    pub fn global(&self) -> u64 {
        self.global
    }

    /// The kernels, in the order of the symbol table.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }
}

pub(crate) fn is_cubin(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF") && bytes.get(18..20) == Some(&EM_CUDA.0.to_le_bytes())
}

/// The size of the cubin at the start of `padded`, if there is one.
pub(crate) fn extent(padded: &[u8]) -> Option<usize> {
    Elf::parse(padded).ok().map(|elf| elf.extent())
}

fn target(elf: &Elf<'_>) -> Result<Target, Error> {
    let [low, second, ..] = elf.flags().to_le_bytes();
    let (number, arch_flag) = if elf.abi_version() <= OLD_ABI {
        (low, OLD_ABI_ARCH_SPECIFIC)
    } else {
        (second, NEW_ABI_ARCH_SPECIFIC)
    };
    if number < 10 {
        return Err(Error::cubin("its header names no architecture"));
    }
    let plain = Target::sm(number.into());
    let mut is_arch_specific = elf.flags() & arch_flag != 0 && number >= 90;
    for record in records::records(elf.section(COMPAT_SECTION).unwrap_or_default().data) {
        let record = record?;
        if record.attribute == records::ARCH_SPECIFIC {
            is_arch_specific = record.byte() == 1;
        }
    }
    // The only trace of an `f` target is the command line that the tools record.
    let family = format!("-arch {plain}f");
    let commands = elf.section(".note.nv.tkinfo").unwrap_or_default().data;
    Ok(plain.with_suffix(if is_arch_specific {
        Suffix::Arch
    } else if memchr::memmem::find(commands, family.as_bytes()).is_some() {
        Suffix::Family
    } else {
        Suffix::None
    }))
}

/// The number in the `.target` of the cubin's PTX, if it says.
fn ptx_number(elf: &Elf<'_>) -> Option<u16> {
    const OFFSET_IN_NOTE: usize = 26;
    if elf.abi_version() <= OLD_ABI {
        return Some(elf.flags().to_le_bytes()[2].into());
    }
    let note = elf.section(".note.nv.cuinfo").or_else(|| elf.section(".note.nv.cuver"))?.data;
    Some(u16::from_le_bytes(*note.get(OFFSET_IN_NOTE..)?.first_chunk()?))
}

/// CUDA 13 names its release in a note, so even a cubin without kernels has it.
fn note_toolkit(elf: &Elf<'_>) -> Option<u32> {
    const OFFSET_IN_NOTE: usize = 28;
    let note = elf.section(".note.nv.cuinfo")?.data;
    Some(u16::from_le_bytes(*note.get(OFFSET_IN_NOTE..)?.first_chunk()?).into())
}
