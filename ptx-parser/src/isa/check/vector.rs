//! Checks an operand in braces.
//!
//! ptxas compares each element with its neighbour, gives the vector as a whole a type, and compares only
//! that with the instruction's. The type is untyped bits unless every element is a floating-point number.

use super::operand::{Fault, Problem, Verdict, check_constant, check_range, ensure};
use super::value::{Site, Value, is_element};
use crate::ast::{Constant, Operand, OperandId, OperandList, Type};
use crate::isa::expected::Expected;
use crate::isa::table::{Flag, Role};

/// An element of a vector that has a type.
#[derive(Clone, Copy)]
enum Element {
    Register(Type),
    Constant(Constant),
}

impl Element {
    fn is_float(self) -> bool {
        match self {
            Self::Register(ty) => ty.is_float(),
            Self::Constant(constant) => constant.integer().is_none(),
        }
    }

    fn goes_with(self, other: Self) -> bool {
        let untyped = |it| matches!(it, Self::Register(ty) if Type::is_untyped(ty));
        let comparable = match (self, other) {
            (Self::Register(a), Self::Register(b)) if a.is_float() && b.is_float() => a == b,
            (Self::Register(a), Self::Register(b)) => a.bits() == b.bits(),
            _ => true,
        };
        comparable && (untyped(self) || untyped(other) || self.is_float() == other.is_float())
    }
}

impl Expected {
    /// Whether a vector whose elements all have this type will do.
    pub(super) fn takes_elements(&self, ty: Type) -> bool {
        self.registers.contains(ty) || (!ty.is_float() && self.takes_untyped(ty))
    }

    /// Whether untyped registers of the size of `ty` will do.
    fn takes_untyped(&self, ty: Type) -> bool {
        let untyped = |it: Type| it.is_untyped() && it.bits() == ty.bits();
        !self.has_exact_elements() && self.registers.iter().any(untyped)
    }

    /// With `typed`, `exact` speaks of the type of the whole vector.
    fn has_exact_elements(&self) -> bool {
        self.has(Flag::Exact) && !self.has(Flag::Typed)
    }
}

impl Site<'_> {
    pub(super) fn check_vector(
        &self,
        id: OperandId,
        elements: OperandList,
        expected: &Expected,
    ) -> Result<(), Fault> {
        let at = |id| move |problem| Fault { id, problem };
        ensure(expected.count > 0 || expected.has(Flag::Bare), Problem::Kind).map_err(at(id))?;
        ensure(expected.takes_length(elements.len()), Problem::Length(elements.len()))
            .map_err(at(id))?;
        let only_sinks = self.pool.iter(elements).all(|element| element == Operand::Sink);
        ensure(!only_sinks, Problem::Kind).map_err(at(id))?;
        let mut rest = elements.iter();
        if let Some(index) = expected.has(Flag::Indexed).then(|| rest.next()).flatten() {
            self.check_index(index, expected).map_err(at(index))?;
        }
        let mut previous: Option<(OperandId, Element)> = None;
        let (mut register, mut all_float, mut one_type) = (None, true, expected.has(Flag::Typed));
        for id in rest.clone() {
            let Some(element) = self.element(id, expected).map_err(at(id))? else { continue };
            if let Some((neighbour, _)) = previous.filter(|it| !it.1.goes_with(element)) {
                return Err(at(id)(Problem::Mixed(neighbour)));
            }
            if expected.has(Flag::Each) {
                self.check_alone(id, element, expected).map_err(at(id))?;
            }
            if let Element::Register(ty) = element {
                one_type &= register.get_or_insert((id, ty)).1 == ty;
            }
            all_float &= element.is_float();
            previous = Some((id, element));
        }
        match register {
            Some((id, ty)) => {
                let untyped = !all_float && !one_type && expected.takes_untyped(ty);
                let fits = expected.registers.contains(ty) || untyped;
                ensure(fits, Problem::Type).map_err(at(id))
            }
            None => rest.try_for_each(|id| match self.value(id) {
                Value::Constant(constant) => check_constant(constant, expected).map_err(at(id)),
                _ => Ok(()),
            }),
        }
    }

    /// An element of a vector that is judged by its elements.
    fn check_alone(&self, id: OperandId, element: Element, expected: &Expected) -> Verdict {
        ensure(!matches!(self.value(id), Value::Special(_)), Problem::Kind)?;
        let fits = match element {
            Element::Register(ty) => expected.registers.contains(ty),
            Element::Constant(Constant::F32(_)) => expected.takes_float(32),
            Element::Constant(Constant::F64(_)) => expected.takes_float(64),
            Element::Constant(_) => true,
        };
        ensure(fits, Problem::Type)
    }

    /// The layer or sample that comes before a texture's coordinates.
    fn check_index(&self, id: OperandId, expected: &Expected) -> Verdict {
        let fits = self.element(id, expected)?.is_none_or(|element| {
            !element.is_float() && element.goes_with(Element::Register(Type::U32))
        });
        ensure(fits, Problem::Type)
    }

    /// `None` for a sink or an undeclared name, which go with anything.
    #[inline]
    fn element(&self, id: OperandId, expected: &Expected) -> Result<Option<Element>, Problem> {
        let selected = match self.pool.get(id) {
            Operand::Select(_, selector) if is_element(self.module.names.text(selector)) => true,
            Operand::Select(..) => return Err(Problem::Selector),
            Operand::Name(_) | Operand::Constant(_) | Operand::Sink => false,
            _ => return Err(Problem::Kind),
        };
        let is_read = expected.role() == Role::Read;
        let takes_sinks =
            if is_read { expected.has(Flag::Sink) } else { !expected.has(Flag::NoSink) };
        let ty = match self.value(id) {
            Value::Undeclared => return Ok(None),
            Value::Sink if takes_sinks => return Ok(None),
            Value::Constant(constant) if is_read => {
                ensure(expected.has_literals() || expected.has(Flag::Typed), Problem::Type)?;
                constant.integer().map_or(Ok(()), |value| check_range(value, expected))?;
                return Ok(Some(Element::Constant(constant)));
            }
            Value::Register(ty, length) if length.is_some() == selected => ty,
            Value::Special(it) if is_read && it.is_vector() == selected => match it.ty() {
                Type::U32 => Type::B32,
                ty => ty,
            },
            _ => return Err(Problem::Kind),
        };
        ensure(!expected.has(Flag::Constant), Problem::Kind)?;
        ensure(!expected.has_exact_elements() || expected.registers.contains(ty), Problem::Type)?;
        Ok(Some(Element::Register(ty)))
    }
}
