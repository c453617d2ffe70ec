//! What any cubin, linked or not, says about itself and its kernels.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::attributes::{Record, UNKNOWN_SIZE, info, records};
use crate::elf::{Allowance, Elf, Home, Role, Section, mark, reserved_shared, symbol_type};
use crate::error::damaged;

/// What a cubin from CUDA 11 or later holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The SM number that it was assembled for.
    pub sm: u16,
    /// Whether that target has the suffix `a`.
    pub is_arch_specific: bool,
    /// Whether that target has the suffix `f`.
    pub is_family_specific: bool,
    /// The number in the `.target` of its PTX, if it says.
    pub ptx_sm: Option<u16>,
    /// The CUDA release that made it, such as 129 for 12.9, if it says.
    pub toolkit: Option<u32>,
    /// The version of the ELF ABI: 7 for CUDA 12 below sm_100, and mostly 8 since.
    pub abi_version: u8,
    /// Whether it still has to be linked, as after `ptxas -c`.
    pub is_relocatable: bool,
    /// Bytes of `.const` variables.
    pub constant: u64,
    /// Bytes of `.global` variables.
    pub global: u64,
    /// The kernels, in the order of the symbol table.
    pub kernels: Vec<Kernel>,
    /// The `.nv.compat` section, which lists the features that the code needs.
    pub features: Option<Vec<u8>>,
    /// The size of the file without any padding after its last part.
    pub size: usize,
}

/// A kernel in a cubin, and the resources it takes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The name to give `cuModuleGetFunction`.
    pub name: String,
    /// The parameters, in order.
    pub parameters: Vec<Parameter>,
    /// Registers for each thread.
    pub registers: u32,
    /// Bytes of static shared memory for each block, without the 1 KB that the system reserves.
    pub shared: u64,
    /// Bytes in constant bank 0, which holds the parameters and the driver's launch data.
    pub constant: u64,
    /// Bytes of stack for each thread, callees included; `None` where recursion leaves it open.
    pub stack: Option<u32>,
    /// Named barriers for each block.
    pub barriers: u32,
    /// Bytes of machine code.
    pub code_size: u64,
    /// The `.maxntid` bound.
    pub max_threads: Option<[u32; 3]>,
    /// The `.reqntid` block shape.
    pub required_threads: Option<[u32; 3]>,
    /// The `.reqnctapercluster` cluster shape.
    pub cluster: Option<[u32; 3]>,
}

/// Where a kernel parameter lies in the launch's parameter block. Cubins keep no names or types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Parameter {
    /// Bytes from the start of the block.
    pub offset: u32,
    /// Size in bytes.
    pub size: u32,
}

impl Summary {
    /// Reads a cubin.
    ///
    /// # Errors
    /// [`Error::Damaged`](crate::Error::Damaged), if `bytes` is not a cubin, is cut short or
    /// contradicts itself.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        if elf.sm() < 10 {
            return Err(damaged("its header names no architecture"));
        }
        let (kernels, kernels_toolkit) = kernels(&elf)?;
        let size = |role| elf.with_role(role).next().map_or(0, |section| section.size);
        // The only trace of an `f` target is the command line that the tools record.
        let family = format!("-arch sm_{}f", elf.sm());
        Ok(Self {
            sm: elf.sm(),
            is_arch_specific: elf.is_arch_specific()?,
            is_family_specific: memchr::memmem::find(
                elf.data_of(Role::ToolNote),
                family.as_bytes(),
            )
            .is_some(),
            ptx_sm: elf.ptx_sm(),
            toolkit: if elf.has_old_abi() {
                kernels_toolkit.or(elf.toolkit())
            } else {
                elf.toolkit().or(kernels_toolkit)
            },
            abi_version: elf.abi_version(),
            is_relocatable: elf.is_relocatable(),
            constant: size(Role::Constants),
            global: size(Role::ZeroedGlobals).saturating_add(size(Role::InitialisedGlobals)),
            kernels,
            features: elf.with_role(Role::Compat).next().map(|section| section.data.to_vec()),
            size: elf.extent(),
        })
    }
}

/// The kernels, and the latest toolkit that their attributes name.
fn kernels(elf: &Elf<'_>) -> Result<(Vec<Kernel>, Option<u32>)> {
    let mut values = FxHashMap::default();
    for record in records(elf.data_of(Role::ModuleInfo)) {
        let record = record?;
        if let attribute @ (info::REGISTERS | info::STACK_SIZE | info::FRAME_SIZE) =
            record.attribute()
        {
            let [symbol, value] = record.words()?;
            values.insert((attribute, symbol), value);
        }
    }
    // A kernel's other sections name that of its code.
    let parts = elf.sections.iter().filter(|section| !section.is_mercury());
    let parts: FxHashMap<_, &Section<'_>> = parts.map(|it| ((it.role, it.info), it)).collect();
    let reserved = if elf.is_relocatable() { 0 } else { reserved_shared(elf.sm()) };
    let (mut kernels, mut toolkit, mut allowance) = (Vec::new(), None, Allowance::of(elf.bytes));
    for (index, symbol) in (0..).zip(elf.symbols(false)?) {
        let (symbol_type::FUNCTION, 1.., Home::Section(home)) =
            (symbol.kind, symbol.other & mark::KERNEL, symbol.home)
        else {
            continue;
        };
        let (code, value) =
            (elf.section(home)?, |attribute| values.get(&(attribute, index)).copied());
        let size = |role| parts.get(&(role, home)).map_or(0, |section| section.size);
        // Before linking only the kernel's own frame is known.
        let stack = value(info::STACK_SIZE).or(value(info::FRAME_SIZE)).unwrap_or(0);
        let mut kernel = Kernel {
            name: String::from_utf8_lossy(symbol.name).into_owned(),
            registers: value(info::REGISTERS).unwrap_or(code.info >> 24),
            barriers: code.barriers().into(),
            shared: size(Role::KernelShared)
                .checked_sub(reserved)
                .unwrap_or(size(Role::KernelShared)),
            constant: size(Role::Parameters),
            stack: (stack != UNKNOWN_SIZE).then_some(stack),
            code_size: code.size,
            ..Kernel::default()
        };
        let attributes = parts.get(&(Role::FunctionInfo, home)).map_or(&[][..], |it| it.data);
        for record in records(allowance.charge(attributes)?) {
            let record = record?;
            match record.attribute() {
                info::PARAMETER | info::LARGE_PARAMETER => {
                    kernel.parameters.push(parameter(record)?)
                }
                info::MAX_THREADS => kernel.max_threads = Some(record.words()?),
                info::REQUIRED_THREADS => kernel.required_threads = Some(record.words()?),
                info::CLUSTER => kernel.cluster = Some(record.words()?),
                info::BARRIERS => kernel.barriers = u32::from(record.half() & 0xff),
                info::TOOLKIT => toolkit = toolkit.max(Some(record.words::<1>()?[0])),
                _ => {}
            }
        }
        kernel.parameters.sort_by_key(|parameter| parameter.offset);
        kernels.push(kernel);
    }
    Ok((kernels, toolkit))
}

fn parameter(record: Record<'_>) -> Result<Parameter> {
    let [_, ordinal_and_offset, details] = record.words()?;
    let size = if record.attribute() == info::PARAMETER { details >> 18 } else { details & 0xffff };
    Ok(Parameter { offset: ordinal_and_offset >> 16, size })
}
