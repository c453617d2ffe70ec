//! Checks an address.

use super::operand::{Fault, Problem, Verdict, ensure};
use super::value::{Site, Value};
use crate::ast::{Operand, OperandId, Space, Type};
use crate::isa::expected::Expected;
use crate::isa::table::{Flag, Role};
use crate::scope::{Binding, Declaration};

impl Expected {
    /// Whether an address that does in a device function may be wrong in a kernel.
    pub(super) fn depends_on_function(&self) -> bool {
        self.spaces == ["param::func"]
    }
}

impl Site<'_> {
    pub(super) fn check_address(&self, id: OperandId, expected: &Expected) -> Result<(), Fault> {
        let base = match self.pool.get(id) {
            Operand::UnifiedAddress(_) if !expected.has(Flag::Unified) => None,
            Operand::Address(parts) | Operand::UnifiedAddress(parts) => parts.get(0),
            _ => Some(id),
        };
        let base = base.ok_or(Fault { id, problem: Problem::Kind })?;
        self.check_base(base, expected).map_err(|problem| Fault { id: base, problem })
    }

    fn check_base(&self, id: OperandId, expected: &Expected) -> Verdict {
        let operand = self.pool.get(id);
        self.check_parameter_kind(id, expected)?;
        let is_simple = matches!(operand, Operand::Name(_) | Operand::Offset(..));
        match self.value(id) {
            Value::Undeclared => Ok(()),
            Value::Register(ty, None) if is_simple => self.check_pointer(ty, expected),
            Value::Special(it) if is_simple && !it.is_vector() => {
                self.check_pointer(it.ty(), expected)
            }
            Value::Constant(constant) => {
                ensure(constant.integer().is_some(), Problem::Base)?;
                ensure(expected.spaces.contains(&"local"), Problem::Absolute)
            }
            Value::Variable(space, ty) if is_simple || matches!(operand, Operand::Element(..)) => {
                ensure(!ty.is_opaque(), Problem::Base)?;
                self.check_variable(id, space, expected)
            }
            _ => Err(Problem::Base),
        }
    }

    /// In a kernel, `.param::func` is for the arguments of calls, and `.param::entry` is not.
    fn check_parameter_kind(&self, id: OperandId, expected: &Expected) -> Verdict {
        let is_argument = || match self.bindings[id] {
            Binding::Variable(local) => {
                matches!(self.bindings[local].declaration, Declaration::Statement(_))
            }
            _ => false,
        };
        match expected.spaces[..] {
            ["param::func"] if self.function.is_kernel() => ensure(is_argument(), Problem::Space),
            ["param::entry"] if self.function.is_kernel() => ensure(!is_argument(), Problem::Space),
            _ => Ok(()),
        }
    }

    fn check_pointer(&self, ty: Type, expected: &Expected) -> Verdict {
        ensure((ty.is_untyped() || ty.is_integer()) && ty != Type::B128, Problem::Base)?;
        ensure(ty.is_untyped() || !expected.has(Flag::Exact), Problem::Base)?;
        ensure(ty.bits() >= 32 || !expected.has(Flag::Whole), Problem::Base)?;
        if ty.bits() != 32 {
            return ensure(expected.spaces != ["tmem"], Problem::Base);
        }
        let needs_64_bits = self.has_wide_addresses()
            && !expected.has(Flag::Narrow)
            && expected.spaces.iter().all(|&space| matches!(space, "global" | "generic"));
        ensure(!needs_64_bits, Problem::Narrow)
    }

    pub(super) fn has_wide_addresses(&self) -> bool {
        self.module.header.address_size != Some(32)
    }

    fn check_variable(&self, id: OperandId, space: Space, expected: &Expected) -> Verdict {
        let has_window = matches!(space, Space::Global | Space::Shared | Space::Local);
        let reaches =
            |&it: &&str| Space::of_modifier(it) == Some(space) || (it == "generic" && has_window);
        ensure(expected.spaces.iter().any(reaches), Problem::Space)?;
        ensure(space == Space::Shared || !expected.has(Flag::OnChip), Problem::Space)?;
        let Binding::Variable(local) = self.bindings[id] else { return Ok(()) };
        let backwards = matches!(
            (self.bindings[local].declaration, expected.role()),
            (Declaration::Parameter(_), Role::Store) | (Declaration::Result(_), Role::Load)
        );
        ensure(!backwards, Problem::Direction)
    }
}
