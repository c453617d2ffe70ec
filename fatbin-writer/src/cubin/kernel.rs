//! What a cubin says about each of its kernels.

use std::collections::HashMap;

use super::elf::{Elf, KernelSymbol};
use super::records::{Record, info, records};
use crate::Error;

/// From sm_90 the system's share of shared memory is laid out as part of each linked kernel's.
const RESERVED_SHARED: u64 = 1024;
/// Recorded as the stack size of a kernel that recurses or calls through pointers.
const UNKNOWN_STACK: u32 = u32::MAX;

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

/// The kernels of one cubin, and the toolkit release that their attributes name.
pub(super) struct Kernels {
    pub(super) kernels: Vec<Kernel>,
    pub(super) toolkit: Option<u32>,
}

/// The attributes that `.nv.info` keeps for all functions, by attribute and symbol index.
type ModuleInfo = HashMap<(u8, u32), u32>;

impl Kernels {
    pub(super) fn read(elf: &Elf<'_>, sm: u16) -> Result<Self, Error> {
        let module = module_info(elf)?;
        let reserved = if sm >= 90 && !elf.is_relocatable() { RESERVED_SHARED } else { 0 };
        let mut found = Self { kernels: Vec::new(), toolkit: None };
        for symbol in elf.kernel_symbols()? {
            let mut kernel = from_sections(elf, &symbol, &module);
            kernel.shared = kernel.shared.checked_sub(reserved).unwrap_or(kernel.shared);
            found.read_attributes(
                elf.charge(elf.section_of(".nv.info.", symbol.name).data)?,
                kernel,
            )?;
        }
        Ok(found)
    }

    fn read_attributes(&mut self, section: &[u8], mut kernel: Kernel) -> Result<(), Error> {
        for record in records(section) {
            let record = record?;
            match record.attribute {
                info::PARAMETER | info::LARGE_PARAMETER => {
                    kernel.parameters.push(parameter(&record)?)
                }
                info::MAX_THREADS => kernel.max_threads = Some(record.words()?),
                info::REQUIRED_THREADS => kernel.required_threads = Some(record.words()?),
                info::CLUSTER => kernel.cluster = Some(record.words()?),
                info::BARRIERS => kernel.barriers = record.byte().into(),
                info::TOOLKIT => self.toolkit = self.toolkit.max(Some(record.words::<1>()?[0])),
                _ => {}
            }
        }
        kernel.parameters.sort_by_key(|parameter| parameter.offset);
        self.kernels.push(kernel);
        Ok(())
    }
}

fn module_info(elf: &Elf<'_>) -> Result<ModuleInfo, Error> {
    let mut values = HashMap::new();
    for record in records(elf.section(".nv.info").unwrap_or_default().data) {
        let record = record?;
        if let info::REGISTERS | info::STACK_SIZE | info::FRAME_SIZE = record.attribute {
            let [symbol, value] = record.words()?;
            values.insert((record.attribute, symbol), value);
        }
    }
    Ok(values)
}

fn from_sections(elf: &Elf<'_>, symbol: &KernelSymbol<'_>, module: &ModuleInfo) -> Kernel {
    let value = |attribute| module.get(&(attribute, symbol.index)).copied();
    let text = elf.section_of(".text.", symbol.name);
    // Before linking only the kernel's own frame is known.
    let stack = value(info::STACK_SIZE).or(value(info::FRAME_SIZE)).unwrap_or(0);
    Kernel {
        name: String::from_utf8_lossy(symbol.name).into_owned(),
        // ABI 7 keeps the register and barrier counts in the code section's header.
        registers: value(info::REGISTERS).unwrap_or(text.info >> 24),
        barriers: (text.flags >> 20 & 0x7f) as u32,
        shared: elf.section_of(".nv.shared.", symbol.name).size,
        constant: elf.section_of(".nv.constant0.", symbol.name).size,
        stack: (stack != UNKNOWN_STACK).then_some(stack),
        code_size: text.size,
        ..Kernel::default()
    }
}

fn parameter(record: &Record<'_>) -> Result<Parameter, Error> {
    let [_, ordinal_and_offset, details] = record.words()?;
    let size = if record.attribute == info::PARAMETER { details >> 18 } else { details & 0xffff };
    Ok(Parameter { offset: ordinal_and_offset >> 16, size })
}
