//! Replaces loads from tables that nothing can write by the values that they would give.

use ptx_parser::ast::{Initial, Name, Space, Type, Variable};
use ptx_parser::isa::Operation;
use rustc_hash::FxHashMap;

use super::transfer::Transfer;
use super::values::{Values, bits_of};
use crate::optimise::context::Context;
use crate::optimise::ir::{Emitter, Op, Ref, Routine, Term};

/// Nothing is gained from a larger table, as no loop over it would be unrolled.
const LARGEST_TABLE: u64 = 64 << 10;

/// What a variable holds at the start, if that is a plain list of numbers.
pub(in crate::optimise) fn bytes_of(variable: &Variable) -> Option<Vec<u8>> {
    let size = variable.size().filter(|&it| it <= LARGEST_TABLE && variable.vector.is_none())?;
    let ([Initial::Open, elements @ .., Initial::Close] | elements) = &variable.initialiser[..];
    let mut bytes = Vec::new();
    for element in elements {
        let Initial::Constant(constant) = *element else { return None };
        // A float in an untyped variable is converted by rules of its own.
        let is_plain = constant.integer().is_some() || matches!(variable.ty, Type::F32 | Type::F64);
        let bits = bits_of(constant, variable.ty).filter(|_| is_plain)?;
        bytes.extend(bits.to_le_bytes().get(..variable.ty.bytes() as usize)?);
    }
    bytes.resize(size as usize, 0);
    Some(bytes)
}

/// The table that `op` loads from, with the offset if that is known.
pub(super) fn place(op: &Op, values: &Values, context: &Context) -> Option<(Name, Option<i64>)> {
    let space = op.facts.semantics.space;
    match op.address().filter(|_| op.facts.operation == Operation::Load)? {
        (Ref::Global(name), offset) => (space == Some(Space::Global)
            && context.tables.contains_key(&name))
        .then_some((name, Some(offset))),
        _ => {
            let pointer = values
                .address(op)
                .filter(|it| it.space == Space::Global)
                .filter(|it| space == (!it.is_generic).then_some(Space::Global))?;
            Some((pointer.table?, pointer.offset))
        }
    }
}

/// Makes a load name its table, where the offset is known at this point. Returns whether it changed.
pub(super) fn address_directly(
    op: &mut Op,
    values: &Values,
    routine: &Routine,
    context: &mut Context,
) -> bool {
    let (Some((table, Some(offset))), Some((Ref::Local(_), _))) =
        (place(op, values, context), op.address())
    else {
        return false;
    };
    let is_foldable = contents(op, table, offset, routine, context).is_some();
    if is_foldable {
        op.operands[1] = Term::Address(Ref::Global(table), offset);
        context.move_access(op, Space::Global);
    }
    is_foldable
}

/// The moves that do what a load from a table does: the register, its width and its value.
fn contents(
    op: &Op,
    table: Name,
    offset: i64,
    routine: &Routine,
    context: &Context,
) -> Option<Vec<(Term, u32, i64)>> {
    let (transfer, bytes) = (Transfer::of(op, &routine.locals, context)?, &context.tables[&table]);
    let (width, spare) = (transfer.ty.bytes() as usize, 64_u32.checked_sub(transfer.ty.bits())?);
    let elements = transfer
        .fits(offset, Some(bytes.len() as u64))
        .then(|| bytes[offset as usize..].chunks(width))?;
    let lanes = transfer.lanes.iter().zip(elements).filter(|(lane, _)| lane.term != Term::Sink);
    let moves = lanes.map(|(lane, element)| {
        let bits = element.iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte));
        let value = if transfer.ty.is_signed() { bits << spare >> spare } else { bits };
        (lane.bits >= 16)
            .then(|| (lane.term.clone(), lane.bits, value << (64 - lane.bits) >> (64 - lane.bits)))
    });
    moves.collect()
}

/// Folds the loads that name their table. Returns whether there were any.
pub(super) fn fold_loads(routine: &mut Routine, context: &mut Context) -> bool {
    let moves = |op: &Op| match op.address()? {
        (Ref::Global(table), offset)
            if op.facts.operation == Operation::Load
                && op.facts.semantics.space == Some(Space::Global)
                && context.tables.contains_key(&table) =>
        {
            contents(op, table, offset, routine, context)
        }
        _ => None,
    };
    let mut folded =
        FxHashMap::from_iter(routine.numbered_ops().filter_map(|(at, op)| Some((at, moves(op)?))));
    if folded.is_empty() {
        return false;
    }
    Emitter::rewrite(routine, context, |emitter, at, op| match folded.remove(&at) {
        Some(moves) => moves.into_iter().for_each(|(to, bits, value)| {
            emitter.copy(op.guard.as_ref(), bits, to, Term::integer(value));
        }),
        None => emitter.keep(op),
    });
    true
}

/// How many loads from tables have an offset that varies.
pub(super) fn indexed_loads(routine: &Routine, context: &Context) -> usize {
    if context.tables.is_empty() {
        return 0;
    }
    let values = Values::new(routine, context);
    routine.ops().filter(|op| matches!(place(op, &values, context), Some((_, None)))).count()
}
