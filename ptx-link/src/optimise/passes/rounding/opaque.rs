//! Keeps ptxas from seeing, after inlining, what a call used to hide from it.
//!
//! An operand is hidden by an exclusive or with a zero that only the GPU knows to be one. That is done
//! only where ptxas might otherwise rewrite the instruction into one that gives other bits.

use ptx_parser::ast::Type;
use ptx_parser::isa::{Float, Operation};

use super::constancy::{Constancy, Known};
use super::sources::{constants, float_bits, results};
use super::{SCALES, can_scale, is_arithmetic, is_quotient, number};
use crate::optimise::context::Context;
use crate::optimise::ir::{Emitter, Id, Node, Op, Ref, Routine, Term, View, verify};
use crate::optimise::passes::values::Values;

/// Notes the operands that ptxas cannot know. `None` if that is open for an approximation.
pub(super) fn mark_operands(routine: &mut Routine, constancy: &Constancy) -> Option<()> {
    let is_constant = |term: &Term| constancy.of_term(term) == Known::Always;
    let approximations = results(routine, true, |op| op.facts.semantics.is_approximate());
    let minima = results(routine, true, |op| is_minimum(op) && op.operands.iter().any(is_constant));
    let float_bits = float_bits(routine, constancy);
    for node in &mut routine.code {
        let Node::Op(op) = node else { continue };
        if !is_arithmetic(op)
            && !op.destination(&routine.locals).is_some_and(|id| float_bits[id.index()])
        {
            continue;
        }
        let is_approximate = op.facts.semantics.is_approximate();
        let clamps = op.facts.semantics.operation == Operation::Maximum
            && op.operands.iter().any(is_constant);
        // ptxas combines the two instructions whether or not anything is inlined.
        let is_in_view =
            |id: Id| is_approximate && approximations[id.index()] || clamps && minima[id.index()];
        for (operand, term) in op.operands.iter().enumerate().take(4).skip(1) {
            match constancy.of_term(term) {
                Known::Perhaps if is_approximate => return None,
                Known::Never if !term.local().is_some_and(is_in_view) => op.opaque |= 1 << operand,
                _ => {}
            }
        }
    }
    Some(())
}

/// The last step before a routine is written out.
pub(in crate::optimise) fn hide_operands(routine: &mut Routine, context: &mut Context) {
    if routine.ops().all(|op| op.opaque == 0) {
        return;
    }
    let exposure = Exposure::new(routine, context);
    let mut zero = None;
    Emitter::rewrite(routine, context, |emitter, _, mut op| {
        let is_hidden = |operand: &usize| {
            op.opaque >> operand & 1 == 1 && exposure.matters(&op, *operand, emitter.context)
        };
        for operand in Vec::from_iter((1..op.operands.len().min(4)).filter(is_hidden)) {
            if let Some(id) = op.operands[operand].local() {
                let zero = *zero.get_or_insert_with(|| emitter.register(Type::B32));
                op.operands[operand] = hide(id, zero, emitter).into();
            }
        }
        emitter.keep(op);
    });
    if let Some(zero) = zero {
        Emitter::prepend(routine, context, |emitter| make_zero(zero, emitter));
    }
    verify(routine, "hiding", context);
}

/// What ptxas may find each register to be.
struct Exposure {
    values: Values,
    constants: Vec<bool>,
    approximations: Vec<bool>,
    quotients: Vec<bool>,
    /// The smaller of something and one.
    minima: Vec<bool>,
    /// A choice that ptxas may make with a guarded integer instruction.
    choices: Vec<bool>,
}

impl Exposure {
    fn new(routine: &Routine, context: &Context) -> Self {
        let mut this = Self {
            values: Values::new(routine, context),
            constants: constants(routine, context.is_whole),
            approximations: results(routine, false, |op| op.facts.semantics.is_approximate()),
            quotients: results(routine, false, is_quotient),
            minima: Vec::new(),
            choices: choices(routine),
        };
        let has_one = |op: &Op| (1..=2).any(|operand| this.may_be(op, operand, &[1.0], context));
        this.minima = results(routine, false, |op| is_minimum(op) && has_one(op));
        this
    }

    fn is_constant(&self, op: &Op, operand: usize) -> bool {
        op.operands
            .get(operand)
            .is_some_and(|term| term.local().is_none_or(|id| self.constants[id.index()]))
    }

    fn may_be(&self, op: &Op, operand: usize, numbers: &[f64], context: &Context) -> bool {
        self.is_constant(op, operand)
            && number(op, operand, &self.values, context).is_none_or(|it| numbers.contains(&it))
    }

    fn matters(&self, op: &Op, operand: usize, context: &Context) -> bool {
        let Some(id) = op.operands[operand].local().map(Id::index) else { return false };
        let other = 3 - operand;
        match op.facts.semantics.operation {
            _ if !is_arithmetic(op) => false,
            // It folds constants, and rewrites the likes of 1 / (1 / x) and 1 / 2^x.
            _ if op.facts.semantics.is_approximate() => {
                self.constants[id] || self.approximations[id]
            }
            // It pairs two operations on halves, and takes a value and a choice that overwrites it for the same.
            _ if is_scalar_half(op) && self.choices[id] => true,
            // It keeps the payload of a NaN where the GPU does not.
            _ if number(op, operand, &self.values, context).is_some_and(f64::is_nan) => true,
            // It turns max(min(x, 1), 0) into a saturation, which makes 0 of a NaN, and not 1.
            Operation::Maximum => self.minima[id] && self.may_be(op, other, &[0.0], context),
            Operation::Multiply if can_scale(op) => {
                self.quotients[id] && self.may_be(op, other, &SCALES, context)
                    || op.is_contractible && self.constants[id] && self.is_constant(op, other)
            }
            _ => op.is_contractible && self.quotients[id],
        }
    }
}

fn choices(routine: &Routine) -> Vec<bool> {
    if !routine.ops().any(is_scalar_half) {
        return vec![false; routine.locals.len()];
    }
    let is_on_bits = |op: &Op| {
        op.facts.is_pure
            && op.facts.semantics.float.is_none()
            && !matches!(op.facts.operation, Operation::Move | Operation::Select)
    };
    let bits = results(routine, false, is_on_bits);
    results(routine, false, |op| {
        let mut chosen = op.operands.iter().skip(1).take(2).filter_map(Term::local);
        let chooses = op.guard.is_some() || op.facts.operation == Operation::Select;
        chooses && op.facts.is_pure && (is_on_bits(op) || chosen.any(|id| bits[id.index()]))
    })
}

fn is_scalar_half(op: &Op) -> bool {
    is_arithmetic(op) && matches!(op.facts.semantics.float, Some(Float::F16 | Float::Bf16))
}

fn is_minimum(op: &Op) -> bool {
    op.facts.semantics.operation == Operation::Minimum && is_arithmetic(op)
}

/// A grid is less than 2^31 blocks wide.
fn make_zero(zero: Id, emitter: &mut Emitter) {
    let grid = Ref::Global(emitter.context.names.name("%nctaid"));
    let width = Term::Viewed(grid, View::Select(emitter.context.lanes[0]));
    emitter.emit(None, "mov.u32", [zero.into(), width]);
    emitter.emit(None, "shr.u32", [zero.into(), zero.into(), Term::integer(31)]);
}

fn hide(id: Id, mut zero: Id, emitter: &mut Emitter) -> Id {
    let bits = emitter.locals[id].ty.bits();
    let ty = match bits {
        16 => Type::B16,
        32 => Type::B32,
        _ => Type::B64,
    };
    if bits != 32 {
        let word = std::mem::replace(&mut zero, emitter.register(ty));
        emitter.emit(None, &format!("cvt.u{bits}.u32"), [zero.into(), word.into()]);
    }
    let hidden = emitter.register(ty);
    emitter.emit(None, &format!("xor{ty}"), [hidden.into(), id.into(), zero.into()]);
    hidden
}
