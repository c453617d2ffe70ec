//! Remembers the kinds of operands that suited a mnemonic, which spares most instructions their check.

use super::value::Site;
use crate::ast::{Constant, Operand, OperandId, OperandList, StatementKind};
use crate::isa::candidate::Candidate;
use crate::isa::table::{Flag, OperandTest};
use crate::scope::Binding;
use crate::target::Target;

/// All that bears on whether some plain operands suit a mnemonic, at one byte each. It is never zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape(u128);

// The bytes below these are the types of registers.
const START: u8 = 0x40;
const BRACE: u8 = 0x41;
const LABEL: u8 = 0x42;
const INTEGER: u8 = 0x43;
const SINGLE: u8 = 0x44;
const DOUBLE: u8 = 0x45;
const SINK: u8 = 0x46;
const IN_ADDRESS: u8 = 0x80;

impl Shape {
    #[inline(always)]
    fn push(&mut self, code: u8) -> Option<()> {
        let has_room = self.0 >> (u128::BITS - u8::BITS) == 0;
        has_room.then(|| self.0 = self.0 << u8::BITS | u128::from(code))
    }
}

/// The last few shapes that were found right for one mnemonic.
#[derive(Debug)]
pub(super) struct Passed {
    /// Whether it matters which value a constant has.
    weighs_constants: bool,
    /// The target under which they were checked.
    target: Option<Target>,
    shapes: [Shape; 4],
}

impl Passed {
    pub(super) fn new(candidates: &[Candidate]) -> Self {
        let weighs_constants = candidates.iter().any(weighs_constants);
        Self { weighs_constants, target: None, shapes: Default::default() }
    }

    #[inline(always)]
    pub(super) fn contains(&self, shape: Shape, target: Target) -> bool {
        self.target == Some(target) && self.shapes.contains(&shape)
    }

    pub(super) fn insert(&mut self, shape: Shape, target: Target) {
        if self.target.replace(target) != Some(target) {
            self.shapes = Default::default();
        }
        self.shapes.rotate_right(1);
        self.shapes[0] = shape;
    }

    /// `None` if more than the shape of these operands matters.
    #[inline(always)]
    pub(super) fn shape(&self, site: &Site, operands: OperandList) -> Option<Shape> {
        let mut shape = Shape(START.into());
        for id in operands.iter() {
            match site.pool.get(id) {
                Operand::Address(parts) => {
                    let base = parts.get(0).filter(|_| parts.len() == 1)?;
                    let (Operand::Name(_) | Operand::Offset(..)) = site.pool.get(base) else {
                        return None;
                    };
                    shape.push(site.scalar_register(base)? as u8 | IN_ADDRESS)?;
                }
                Operand::Vector(elements) => {
                    shape.push(BRACE)?;
                    for id in elements.iter() {
                        shape.push(self.scalar(site, id, site.pool.get(id))?)?;
                    }
                    shape.push(BRACE)?;
                }
                operand => shape.push(self.scalar(site, id, operand)?)?,
            }
        }
        Some(shape)
    }

    #[inline(always)]
    fn scalar(&self, site: &Site, id: OperandId, operand: Operand) -> Option<u8> {
        match operand {
            Operand::Name(_) => match site.bindings[id] {
                Binding::Label(at) => {
                    let label = &site.body.statements[at as usize].kind;
                    matches!(label, StatementKind::Label(_)).then_some(LABEL)
                }
                _ => Some(site.scalar_register(id)? as u8),
            },
            Operand::Constant(constant) if !self.weighs_constants => Some(match constant {
                Constant::Signed(_) | Constant::Unsigned(_) => INTEGER,
                Constant::F32(_) => SINGLE,
                Constant::F64(_) => DOUBLE,
            }),
            Operand::Sink => Some(SINK),
            _ => None,
        }
    }
}

fn weighs_constants(candidate: &Candidate) -> bool {
    let mut is_tested = false;
    for rule in &candidate.open_rules {
        let mut note = |&(_, test): &(_, _)| is_tested |= matches!(test, &OperandTest::Value(_));
        rule.trigger.for_each_atom(&mut note);
    }
    is_tested
        || candidate.operands.iter().any(|operand| {
            let declaration = operand.declaration;
            declaration.values.is_some()
                || declaration.multiple.is_some()
                || operand.has(Flag::Fraction)
        })
}
