//! Checks one operand that is no vector and no address.

use super::value::{Site, Value, is_element};
use crate::ast::{Constant, Operand, OperandId, Space, Symbol, Type};
use crate::isa::expected::Expected;
use crate::isa::special::SpecialRegister;
use crate::isa::table::{Class, Flag, Kind, Role};

/// What is wrong with which operand, or part of one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fault {
    pub(super) id: OperandId,
    pub(super) problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Problem {
    /// It is not a register, constant, vector or whatever is wanted.
    Kind,
    Type,
    /// It is a vector of this length.
    Length(usize),
    /// Its type does not go with that of this earlier element.
    Mixed(OperandId),
    /// It is a constant outside the allowed values.
    Range,
    /// It has a `!` or `-` that is not allowed.
    Sign,
    /// Its selector is wrong.
    Selector,
    /// It is a variable of another state space.
    Space,
    /// It is the base of an address and cannot be one.
    Base,
    /// It is a number used as an address.
    Absolute,
    /// It is a 32-bit register used as a 64-bit address.
    Narrow,
    /// It is a parameter that is written, or a result that is read.
    Direction,
}

pub(super) type Verdict = Result<(), Problem>;

pub(super) fn ensure(holds: bool, otherwise: Problem) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Site<'_> {
    #[inline]
    pub(super) fn check_operand(&self, id: OperandId, expected: &Expected) -> Result<(), Fault> {
        let is_plain = matches!(self.pool.get(id), Operand::Name(_))
            && self.scalar_register(id).is_some_and(|ty| expected.plain.contains(ty));
        if is_plain { Ok(()) } else { self.check_in_full(id, expected) }
    }

    fn check_in_full(&self, id: OperandId, expected: &Expected) -> Result<(), Fault> {
        let verdict = match self.pool.get(id) {
            _ if expected.role().is_address() => return self.check_address(id, expected),
            Operand::Vector(elements) => return self.check_vector(id, elements, expected),
            Operand::List(_) => ensure(expected.takes(Kind::List), Problem::Kind),
            _ => self.check_scalar(id, expected),
        };
        verdict.map_err(|problem| Fault { id, problem })
    }

    pub(super) fn check_scalar(&self, id: OperandId, expected: &Expected) -> Verdict {
        let value = self.value(id);
        if value == Value::Undeclared {
            return Ok(());
        }
        let selector = match self.pool.get(id) {
            Operand::Select(_, selector) => Some(selector),
            Operand::Not(_) => {
                ensure(is_read_predicate(expected), Problem::Sign)?;
                None
            }
            Operand::Negate(_, selector) => {
                ensure(expected.has(Flag::Negate), Problem::Sign)?;
                selector
            }
            Operand::Offset(..) | Operand::Element(..) => {
                return self.check_sum(id, value, expected);
            }
            _ => None,
        };
        let selected = self.check_selector(value, selector, expected)?;
        match value {
            Value::Register(ty, Some(length)) if !selected => check_whole(ty, length, expected),
            Value::Special(it) if it.is_vector() && !selected => {
                ensure(expected.has(Flag::Special), Problem::Kind)?;
                check_whole(it.ty(), 4, expected)
            }
            Value::Sink => ensure(expected.has(Flag::Sink), Problem::Kind),
            _ if !expected.takes_scalar() => Err(Problem::Kind),
            Value::Register(ty, _) if expected.has(Flag::Pointer) => {
                check_value(value, expected)?;
                ensure(ty.bits() != 32 || !self.has_wide_addresses(), Problem::Narrow)
            }
            Value::Variable(Space::Global, _) if expected.has(Flag::Symbol) => {
                check_value(value, expected)?;
                let is_narrow = expected.formats.iter().all(|format| format.bits == 32);
                ensure(!is_narrow || !self.has_wide_addresses(), Problem::Narrow)
            }
            _ => check_value(value, expected),
        }
    }

    /// Whether the operand has a selector that picks an element of a vector register.
    fn check_selector(
        &self,
        value: Value,
        selector: Option<Symbol>,
        expected: &Expected,
    ) -> Result<bool, Problem> {
        let Some(selector) = selector else { return Ok(false) };
        let text = self.module.names.text(selector);
        let video = expected.declaration.selectors.as_deref().unwrap_or_default();
        match value {
            Value::Register(_, Some(_)) if is_element(text) => Ok(true),
            Value::Special(it) if it.is_vector() && is_element(text) => Ok(true),
            Value::Register(_, None) if video.iter().any(|it| Some(&**it) == text.get(1..)) => {
                Ok(false)
            }
            _ => Err(Problem::Selector),
        }
    }

    /// `name + 4` or `array[1]` as a value.
    fn check_sum(&self, id: OperandId, value: Value, expected: &Expected) -> Verdict {
        let is_offset = matches!(self.pool.get(id), Operand::Offset(..));
        ensure(expected.role() == Role::Read && expected.takes_scalar(), Problem::Kind)?;
        match value {
            Value::Register(ty, None) if is_offset => {
                let any_width = expected.is_integral() && (ty.is_untyped() || ty.is_integer());
                ensure(!expected.has(Flag::Constant), Problem::Kind)?;
                ensure(any_width || expected.registers.contains(ty), Problem::Type)
            }
            Value::Variable(..) if expected.has(Flag::Symbol) => check_value(value, expected),
            Value::Variable(..) if is_offset => ensure(takes_address(expected), Problem::Kind),
            Value::Special(_) | Value::Constant(_) if is_offset => check_value(value, expected),
            _ => Err(Problem::Kind),
        }
    }
}

/// ptxas lets `!` stand before any predicate that is read.
fn is_read_predicate(expected: &Expected) -> bool {
    expected.role() == Role::Read && expected.registers.contains(Type::Pred)
}

/// Whether the operand's type can hold the address of a symbol.
fn takes_address(expected: &Expected) -> bool {
    let integer = |class| matches!(class, Class::Bits | Class::Unsigned | Class::Signed);
    expected.takes_constants() && expected.formats.iter().any(|format| integer(format.class))
}

/// A vector register that stands for a whole vector.
fn check_whole(ty: Type, length: u8, expected: &Expected) -> Verdict {
    ensure(expected.count > 0, Problem::Kind)?;
    ensure(expected.takes_length(length.into()), Problem::Length(length.into()))?;
    ensure(expected.takes_elements(ty), Problem::Type)
}

fn check_value(value: Value, expected: &Expected) -> Verdict {
    let kind = match value {
        Value::Compound | Value::Sink => return Err(Problem::Kind),
        _ if expected.takes(Kind::Any) => return Ok(()),
        Value::Register(..) if expected.has(Flag::Constant) || expected.formats.is_empty() => {
            return Err(Problem::Kind);
        }
        Value::Register(ty, _) => return ensure(expected.registers.contains(ty), Problem::Type),
        Value::Special(register) => return check_special(register, expected),
        Value::Constant(constant) => return check_constant(constant, expected),
        Value::Variable(space, ty) if expected.has(Flag::Symbol) => {
            return check_symbol(space, ty, expected);
        }
        Value::Function => {
            let named_space = !expected.spaces.is_empty();
            return ensure(takes_address(expected) && !named_space, Problem::Kind);
        }
        Value::Variable(_, Type::TexRef) | Value::Variable(Space::Tex, _) => Kind::Texture,
        Value::Variable(_, Type::SamplerRef) => Kind::Sampler,
        Value::Variable(_, Type::SurfRef) => Kind::Surface,
        Value::Label => Kind::Label,
        Value::BranchTargets => Kind::Targets,
        Value::Variable(..) | Value::CallSignature | Value::Undeclared => Kind::Any,
    };
    ensure(expected.takes(kind), Problem::Kind)
}

fn check_special(register: &SpecialRegister, expected: &Expected) -> Verdict {
    ensure(expected.has(Flag::Special), Problem::Kind)?;
    let narrowed = expected.is_integral()
        && expected.formats.iter().any(|format| register.narrows_to(format.bits.into()));
    ensure(expected.registers.contains(register.ty()) || narrowed, Problem::Type)
}

fn check_symbol(space: Space, ty: Type, expected: &Expected) -> Verdict {
    ensure(takes_address(expected), Problem::Type)?;
    ensure(!ty.is_opaque() || expected.registers.contains(Type::U64), Problem::Type)?;
    ensure(expected.spaces.iter().all(|it| Space::of_modifier(it) == Some(space)), Problem::Space)
}

pub(super) fn check_constant(constant: Constant, expected: &Expected) -> Verdict {
    ensure(expected.takes_constants() && !expected.formats.is_empty(), Problem::Kind)?;
    let float = match constant {
        Constant::F32(bits) => (32, f64::from(f32::from_bits(bits))),
        Constant::F64(bits) => (64, f64::from_bits(bits)),
        Constant::Signed(_) | Constant::Unsigned(_) => {
            ensure(expected.is_integral(), Problem::Type)?;
            return check_range(constant.integer().unwrap_or_default(), expected);
        }
    };
    ensure(expected.takes_float(float.0), Problem::Type)?;
    ensure(!expected.has(Flag::Fraction) || (float.1 > 0.0 && float.1 <= 1.0), Problem::Range)
}

pub(super) fn check_range(value: i64, expected: &Expected) -> Verdict {
    let declaration = expected.declaration;
    let listed = declaration.values.as_ref().is_none_or(|values| values.contains(value));
    ensure(listed && declaration.multiple.is_none_or(|it| value % it == 0), Problem::Range)
}
