//! The uses of memory: where, in which space and how many bytes.

use super::{Anchor, Base, Content, FunctionFacts, Number, Operation};
use crate::ast::{Operand, OperandId, Space};
use crate::isa::{OperandUse, Role};

/// One address of an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemoryAccess {
    pub(crate) statement: usize,
    pub(crate) operand: OperandId,
    pub(crate) role: Role,
    pub(crate) is_mbarrier: bool,
    /// The space that the instruction takes the address to be in; `None` for a generic address.
    pub(crate) space: Option<Space>,
    pub(crate) address: Content,
    /// How many bytes are certain to be touched; 0 if that is not known.
    pub(crate) bytes: u32,
    /// What the address must be a multiple of.
    pub(crate) alignment: u32,
}

impl MemoryAccess {
    /// The variable or pointee, and the offset into it.
    pub(crate) fn target(&self) -> Option<(Base, Number)> {
        match self.address.anchor {
            Anchor::Offset(base) => Some((base, self.address.number)),
            _ => None,
        }
    }

    /// The space that is touched, which for a generic address may be unknown.
    pub(crate) fn actual_space(&self, function: &FunctionFacts) -> Option<Space> {
        self.space.or(self.address.window.map(|window| window.space)).or_else(|| {
            match self.target()? {
                (Base::Pointee(..), _) => Some(Space::Global),
                (base, _) => Some(function.variable(base)?.space),
            }
        })
    }

    /// Whether every thread touches the memory at its own value of the address.
    pub(crate) fn is_per_thread(&self, function: &FunctionFacts) -> bool {
        use Operation::{Atomic, Copy, Load, Store};
        matches!(function.operation(self.statement), Load | Store | Atomic | Copy)
    }
}

impl FunctionFacts<'_> {
    /// What the start of a variable or pointee is certain to be a multiple of.
    pub(crate) fn alignment(&self, base: Base) -> u64 {
        let Some(variable) = self.variable(base) else { return 1 };
        match base {
            Base::Pointee(..) => variable.pointer.and_then(|it| it.align).map_or(1, u64::from),
            _ => variable.alignment().max(variable.element_bytes()),
        }
    }
}

pub(super) fn find(function: &FunctionFacts) -> Vec<MemoryAccess> {
    let addresses = function.effects.addresses().iter();
    let mut accesses = Vec::with_capacity(addresses.len());
    let found = addresses
        .filter(|&&(at, _)| function.cfg.is_reachable(function.cfg.block_of(at)))
        .filter_map(|&(statement, address)| {
            let space = match address.space? {
                "generic" => None,
                // The table says where the memory has to be, also if the address is generic.
                "shared" if !function.instruction(statement)?.1.names_shared => None,
                name => Some(Space::of_modifier(name)?),
            };
            let (bytes, alignment) = extent(function, statement, address, space).unwrap_or((0, 1));
            Some(MemoryAccess {
                statement,
                operand: address.id,
                role: address.role,
                is_mbarrier: is_mbarrier(address),
                space,
                address: function.content(address.id),
                bytes: bytes.try_into().ok()?,
                alignment: alignment.try_into().ok()?,
            })
        });
    accesses.extend(found);
    accesses
}

fn is_mbarrier(address: OperandUse) -> bool {
    address.name == "mbar"
}

/// The size of an access, and the alignment that it needs.
fn extent(
    function: &FunctionFacts,
    statement: usize,
    address: OperandUse,
    space: Option<Space>,
) -> Option<(u64, u64)> {
    let (instruction, opcode) = function.instruction(statement)?;
    let size_operand = || {
        let size = instruction.operands.get(2)?;
        let is_value = !matches!(function.body.operands.get(size), Operand::Address(_));
        u64::try_from(function.content(size).absolute().constant().filter(|_| is_value)?).ok()
    };
    let natural = |bytes: u64| bytes.is_power_of_two().then_some((bytes, bytes));
    match opcode.operation {
        _ if is_mbarrier(address) => natural(8),
        Operation::Load | Operation::Store | Operation::Atomic => natural(opcode.bytes?),
        Operation::LoadMatrix | Operation::StoreMatrix => natural(16),
        // With a further operand, the copy may read less than it writes.
        Operation::Copy if address.role == Role::Load && instruction.operands.len() > 3 => {
            natural(size_operand()?).map(|(_, alignment)| (0, alignment))
        }
        Operation::Copy => natural(size_operand()?),
        Operation::BulkCopy { tensor: false } => Some((size_operand().unwrap_or(0), 16)),
        Operation::BulkCopy { tensor: true } if space == Some(Space::Shared) => Some((1, 128)),
        _ => None,
    }
}
