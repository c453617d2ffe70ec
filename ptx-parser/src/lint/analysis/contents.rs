//! What registers are certain to hold: numbers within bounds, and addresses of known variables.

use super::opcode::{Comparison, Integer, Opcode, Operation};
use super::solver::{Domain, Facts, Solution, Solver};
use super::special::Special;
use super::{FunctionFacts, Number};
use crate::ast::{Operand, OperandId, OperandList, Space};
use crate::flow::{Ssa, Value};
use crate::scope::{Binding, GlobalId, LocalId};

/// The memory that an address is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    Local(LocalId),
    Global(GlobalId),
    /// What the bytes at this offset of a kernel parameter point to, if they are a pointer at all.
    Pointee(LocalId, u16),
}

impl Base {
    pub(crate) fn is_variable(self) -> bool {
        !matches!(self, Self::Pointee(..))
    }
}

/// How a value relates to a [`Base`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    None,
    /// It is an address, and its number is the offset.
    Offset(Base),
    /// It is made from the bits of an address, as a matrix descriptor is.
    Derived(Base),
}

/// The state space that an address leads into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub(crate) space: Space,
    /// Whether it is a generic address rather than one within the space.
    pub(crate) generic: bool,
    /// The instruction that made it so.
    pub(crate) since: u32,
}

/// What is known of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Content {
    pub(crate) number: Number,
    pub(crate) anchor: Anchor,
    pub(crate) window: Option<Window>,
}

impl Content {
    pub(super) const ANY: Self = Self::of(Number::ANY);

    const fn of(number: Number) -> Self {
        Self { number, anchor: Anchor::None, window: None }
    }

    /// The memory that it has to do with.
    pub(crate) fn base(self) -> Option<Base> {
        match self.anchor {
            Anchor::None => None,
            Anchor::Offset(base) | Anchor::Derived(base) => Some(base),
        }
    }

    /// The value itself, rather than its offset.
    pub(crate) fn absolute(self) -> Number {
        if matches!(self.anchor, Anchor::Offset(_)) { Number::ANY } else { self.number }
    }

    /// Of two terms of a sum, the higher is the address and the other its index.
    fn rank(self) -> u8 {
        match self.anchor {
            _ if self.window.is_some() => 3,
            Anchor::Derived(_) => 2,
            Anchor::Offset(_) => 1,
            Anchor::None => 0,
        }
    }

    #[inline]
    fn add(self, other: Self) -> Self {
        let (address, index) =
            if self.rank() < other.rank() { (other, self) } else { (self, other) };
        if index.rank() == address.rank() && index.rank() != 2 {
            return Self::of(address.absolute().add(index.absolute()));
        }
        Self { number: address.number.add(index.absolute()), ..address }
    }

    fn subtract(self, other: Self) -> Self {
        match other.rank() {
            0 => self.add(Self::of(other.number.negate())),
            _ => Self::ANY,
        }
    }

    fn merge(self, other: Self, numbers: fn(Number, Number) -> Number) -> Self {
        let same =
            |a: &Window| other.window.is_some_and(|b| (a.space, a.generic) == (b.space, b.generic));
        let window = self.window.filter(same);
        if self.anchor == other.anchor {
            Self { number: numbers(self.number, other.number), anchor: self.anchor, window }
        } else {
            Self { window, ..Self::of(numbers(self.absolute(), other.absolute())) }
        }
    }
}

/// The [`Content`] of every value of a function.
pub(crate) struct Contents(Solution<Content>);

impl Contents {
    pub(super) fn new(ssa: &Ssa) -> Self {
        Self(Solution::new(ssa, Content::ANY))
    }

    pub(super) fn of(&self, function: &FunctionFacts, ssa: &Ssa, value: Value) -> Content {
        self.0.of(&Solver { function, ssa, domain: Evaluator { function, ssa } }, value)
    }

    /// What an operand that is read holds. For one in brackets, that is its address.
    pub(super) fn read_by(&self, function: &FunctionFacts, ssa: &Ssa, id: OperandId) -> Content {
        let solver = Solver { function, ssa, domain: Evaluator { function, ssa } };
        let id = match function.body.operands.get(id) {
            Operand::Address(parts) => parts.get(0).unwrap_or(id),
            _ => id,
        };
        self.0.read(&solver, id, |facts| solver.domain.operand(id, facts))
    }
}

struct Evaluator<'a> {
    function: &'a FunctionFacts<'a>,
    ssa: &'a Ssa,
}

impl Domain for Evaluator<'_> {
    type Fact = Content;
    const UNKNOWN: Content = Content::ANY;

    #[inline]
    fn follows(&self, statement: usize) -> bool {
        self.function.effects.is_known(statement)
            && self.function.instruction(statement).is_some_and(|(_, opcode)| {
                opcode.result.is_some()
                    && !matches!(opcode.operation, Operation::Other | Operation::Call)
            })
    }

    #[inline]
    fn transfer(&self, statement: usize, position: usize, facts: &Facts<Content>) -> Content {
        let Some((instruction, opcode)) = self.function.instruction(statement) else {
            return Content::ANY;
        };
        let Some(ty) = opcode.result else { return Content::ANY };
        let operands = instruction.operands;
        let content = match self.function.body.operands.iter(operands).next() {
            Some(Operand::Name(_)) => self.evaluate(statement, opcode, operands, facts),
            Some(Operand::Vector(list))
                if opcode.operation == Operation::Load
                    && list.len() == self.function.effects.writes(statement).len() =>
            {
                self.load(operands, ty, position, facts)
            }
            _ => None,
        };
        let content = content.unwrap_or(Content::ANY);
        // `ld` and `cvt` extend their result to a register that may be wider than their type.
        let extended = matches!(opcode.operation, Operation::Load | Operation::Convert);
        let number = match content.anchor {
            Anchor::None if extended => content.number.read_as(ty),
            _ => content.number.wrap(ty.bits.into()),
        };
        Content { number, ..content }
    }

    fn join(a: Content, b: Content) -> Content {
        a.merge(b, Number::join)
    }

    fn widen(older: Content, newer: Content) -> Content {
        older.merge(newer, Number::widen)
    }
}

impl Evaluator<'_> {
    fn evaluate(
        &self,
        statement: usize,
        opcode: &Opcode,
        operands: OperandList,
        facts: &Facts<Content>,
    ) -> Option<Content> {
        let ty = opcode.source?;
        let input = |position| Some(self.operand(operands.get(position)?, facts));
        let number = |position| Some(input(position)?.absolute().read_as(ty));
        let made_here = |space, generic| Some(Window { space, generic, since: statement as u32 });
        let product = || Some(Content::of(number(1)?.multiply(number(2)?)));
        Some(match opcode.operation {
            Operation::Move => {
                let source = input(1)?;
                let variable = self.variable_space(operands.get(1)?);
                Content {
                    window: variable.map_or(source.window, |it| made_here(it, false)),
                    ..source
                }
            }
            Operation::Convert => match input(1)? {
                source if source.rank() > 1 && opcode.result?.bits.min(ty.bits) >= 32 => source,
                _ => Content::of(number(1)?),
            },
            Operation::ToGeneric(space) => {
                Content { window: made_here(space, true), ..address(input(1)?) }
            }
            Operation::FromGeneric(space) => {
                Content { window: made_here(space, false), ..address(input(1)?) }
            }
            Operation::Add => input(1)?.add(input(2)?),
            Operation::Subtract => input(1)?.subtract(input(2)?),
            Operation::Multiply => product()?,
            Operation::MultiplyAdd => product()?.add(input(3)?),
            Operation::Select => Self::join(input(1)?, input(2)?),
            Operation::Load => self.load(operands, ty, 0, facts)?,
            Operation::Compare(comparison) => {
                Content::of(compare(number(1)?, comparison, number(2)?, ty)?)
            }
            Operation::Negate => Content::of(number(1)?.negate()),
            Operation::Not => Content::of(number(1)?.not()),
            operation if is_binary(operation) => {
                let (a, b) = (input(1)?, input(2)?);
                let (x, y) = (a.absolute().read_as(ty), b.absolute().read_as(ty));
                let number = binary(operation, x, y, ty).unwrap_or(Number::ANY);
                let source = [a, b].into_iter().find(|it| it.rank() > 1).and_then(Content::base);
                Content {
                    anchor: source.map_or(Anchor::None, Anchor::Derived),
                    ..Content::of(number)
                }
            }
            _ => return None,
        })
    }

    /// What a load gives if it fetches 64 bits of a kernel's parameter.
    fn load(
        &self,
        operands: OperandList,
        ty: Integer,
        element: usize,
        facts: &Facts<Content>,
    ) -> Option<Content> {
        if ty.bits != 64 {
            return None;
        }
        let from = self.operand(operands.get(1)?, facts);
        let Anchor::Offset(Base::Local(parameter)) = from.anchor else { return None };
        let variable = self.function.kernel_parameter(parameter)?;
        let offset =
            u16::try_from(from.number.constant()?.checked_add(8 * element as i64)?).ok()?;
        let since = self.function.statement_count() as u32;
        let space = variable.pointer.and_then(|pointer| pointer.space);
        Some(Content {
            number: Number::exactly(0),
            anchor: Anchor::Offset(Base::Pointee(parameter, offset)),
            window: space.map(|space| Window { space, generic: false, since }),
        })
    }

    /// The space of the address that `mov` takes of a variable.
    fn variable_space(&self, operand: OperandId) -> Option<Space> {
        let base = self.base(operand)?;
        match (self.function.variable(base)?.space, base) {
            // The address of any other parameter is that of a copy in local memory.
            (Space::Param, Base::Local(id)) => {
                self.function.kernel_parameter(id).map(|it| it.space)
            }
            (space, _) => Some(space),
        }
    }

    fn base(&self, operand: OperandId) -> Option<Base> {
        let base = match self.function.bindings[operand] {
            Binding::Variable(id) => Base::Local(id),
            Binding::Global(id) => Base::Global(id),
            _ => return None,
        };
        let variable = self.function.variable(base)?;
        (!variable.ty.is_opaque() && variable.space != Space::Reg).then_some(base)
    }

    #[inline(always)]
    fn operand(&self, operand: OperandId, facts: &Facts<Content>) -> Content {
        match self.function.bindings[operand] {
            Binding::Register(_) if self.function.body.operands.is_name(operand) => {
                facts[self.ssa.read_by(operand)]
            }
            _ => self.other_operand(operand, facts),
        }
    }

    fn other_operand(&self, operand: OperandId, facts: &Facts<Content>) -> Content {
        let offset = |offset| Content::of(Number::exactly(offset));
        match self.function.body.operands.get(operand) {
            Operand::Name(_) => self.named(operand, facts),
            Operand::Constant(constant) => constant.integer().map_or(Content::ANY, offset),
            Operand::Offset(_, bytes) => self.named(operand, facts).add(offset(bytes)),
            Operand::Select(..) if self.function.bindings[operand] == Binding::Unbound => {
                self.named(operand, facts)
            }
            _ => self.compound(operand, facts).unwrap_or(Content::ANY),
        }
    }

    fn compound(&self, operand: OperandId, facts: &Facts<Content>) -> Option<Content> {
        match self.function.body.operands.get(operand) {
            Operand::Address(list) | Operand::UnifiedAddress(list) => {
                Some(self.operand(list.get(0)?, facts))
            }
            Operand::Element(_, index) => {
                let size = self.function.variable(self.base(operand)?)?.stride()?;
                let index = self.operand(index, facts).absolute();
                let offset = index.multiply(Number::exactly(size.cast_signed()));
                Some(Content { number: offset, ..self.named(operand, facts) })
            }
            Operand::Vector(list) => {
                let base = list
                    .iter()
                    .map(|part| self.operand(part, facts))
                    .find(|it| it.rank() > 1)?
                    .base()?;
                Some(Content { anchor: Anchor::Derived(base), ..Content::ANY })
            }
            _ => None,
        }
    }

    #[inline]
    fn named(&self, operand: OperandId, facts: &Facts<Content>) -> Content {
        match self.function.bindings[operand] {
            Binding::Register(_) => facts[self.ssa.read_by(operand)],
            Binding::Unbound => {
                let special = Special::named_by(
                    self.function.body.operands.get(operand),
                    self.function.names(),
                );
                special.map_or(Content::ANY, |it| Content::of(it.number(self.function.shape)))
            }
            _ => self.base(operand).map_or(Content::ANY, |base| Content {
                anchor: Anchor::Offset(base),
                ..Content::of(Number::exactly(0))
            }),
        }
    }
}

/// What `cvta` keeps of its operand: an offset, but not an absolute value.
fn address(source: Content) -> Content {
    if matches!(source.anchor, Anchor::Offset(_)) {
        source
    } else {
        Content { number: Number::ANY, ..source }
    }
}

fn compare(a: Number, comparison: Comparison, b: Number, ty: Integer) -> Option<Number> {
    let comparable = ty.signed || a.low.min(b.low) >= 0;
    let holds = a.compare(comparison.relation, b).filter(|_| comparable)?;
    Some(Number::exactly(-i64::from(holds != comparison.negated)))
}

fn is_binary(operation: Operation) -> bool {
    use Operation::*;
    matches!(
        operation,
        And | Or
            | Xor
            | ShiftLeft
            | ShiftRight
            | ExtractBits
            | Divide
            | Remainder
            | Minimum
            | Maximum
    )
}

fn binary(operation: Operation, a: Number, b: Number, ty: Integer) -> Option<Number> {
    let ordered = ty.signed || a.low.min(b.low) >= 0;
    Some(match operation {
        Operation::And => a.and(b),
        Operation::Or => a.or(b),
        Operation::Xor => a.xor(b),
        Operation::ShiftLeft => a.shift_left(b),
        Operation::ShiftRight => a.shift_right(b, ty.signed),
        Operation::Divide => a.divide(b),
        Operation::Remainder => a.modulo(b),
        Operation::Minimum if ordered => Number::between(a.low.min(b.low), a.high.min(b.high)),
        Operation::Maximum if ordered => Number::between(a.low.max(b.low), a.high.max(b.high)),
        _ => return None,
    })
}
