//! Finds the addresses whose offset may itself be a pointer, put together again from its pieces.
//!
//! [`Values`] takes every 64-bit kernel argument for a global pointer, and whatever is computed from
//! narrower values for an offset. Where the two are the other way round, their sum is not global. No
//! index tells itself apart from a piece, but a piece has to be scaled far more to become an address.

use ptx_parser::ast::{Space, Type};

use super::lattice::Value;
use super::op_index::OpIndex;
use super::values::Values;
use crate::optimise::context::Context;
use crate::optimise::ir::{Id, Job, Kind, Op, Ref, Routine, Term};

/// A factor of up to this power of two makes an offset of an index, but no address of a piece.
const STRIDE_BITS: u64 = 10;

/// How far a register may be on the way to a generic shared or local address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// It comes from constants, special registers and the kernel's arguments, which hold none.
    Clean,
    /// It may hold 32 bits of one.
    Piece,
    /// It may hold those times one stride.
    Scaled,
    Whole,
}

pub(super) struct Assembled(Vec<Stage>);

impl Assembled {
    pub(super) fn new(routine: &Routine, values: &Values, context: &Context) -> Self {
        let initial = |(id, _)| match values.of_local(id) {
            Value::Number(_) => Stage::Clean,
            Value::Pointer(it) if it.space == Space::Global || !it.is_generic => Stage::Clean,
            _ => Stage::Piece,
        };
        let mut stages = Self(routine.locals.iter().map(initial).collect());
        routine.parameters.iter().for_each(|id| stages.0[id.index()] = Stage::Piece);
        let readers = OpIndex::new(routine, |op, mut visit| {
            if followed_destination(op, routine).is_some() {
                op.operands[1..].iter().for_each(|term| term.each_local(&mut visit));
            }
        });
        let mut pending = Vec::from_iter((0..routine.code.len()).rev());
        while let Some(at) = pending.pop() {
            let Some(op) = routine.code[at].op() else { continue };
            let stage = stages.result(op, routine, values, context);
            op.each_written(&mut |id| {
                if stage > stages.0[id.index()] {
                    stages.0[id.index()] = stage;
                    pending.extend(readers.of(id));
                }
            });
        }
        stages
    }

    /// Whether the address of this access may be such a pointer.
    pub(super) fn reaches(&self, op: &Op) -> bool {
        matches!(op.address(), Some((Ref::Local(base), _)) if self.0[base.index()] == Stage::Whole)
    }

    fn of_terms(&self, terms: &[Term]) -> Stage {
        let mut stage = Stage::Clean;
        for term in terms {
            term.each_local(&mut |id| stage = stage.max(self.0[id.index()]));
        }
        stage
    }

    fn result(&self, op: &Op, routine: &Routine, values: &Values, context: &Context) -> Stage {
        let Some(to) = followed_destination(op, routine) else {
            let is_argument = routine.is_kernel
                && matches!(op.address(), Some((Ref::Local(base), _))
                    if routine.locals[base].kind == Kind::Formal);
            return if is_argument { Stage::Clean } else { Stage::Piece };
        };
        let sources = &op.operands[1..];
        if routine.locals[to].ty.bits() < 64 {
            return self.of_terms(sources).min(Stage::Piece);
        }
        let is_at_most = |term: &Term, most: u64| matches!(values.of_term(term, Type::U64, context), Value::Number(Some(it)) if it <= most);
        let (first, rest) = sources.split_at(sources.len().min(1));
        let [left, right] = match (op.facts.job, sources) {
            (Job::Add | Job::Subtract | Job::Or, _) => [self.of_terms(first), self.of_terms(rest)],
            (Job::ShiftLeft, [_, count]) => {
                return scaled(self.of_terms(first), is_at_most(count, STRIDE_BITS));
            }
            (Job::Multiply, [a, b, addend @ ..]) => {
                let is_stride = [a, b].iter().any(|it| is_at_most(it, 1 << STRIDE_BITS));
                [scaled(self.of_terms(&sources[..2]), is_stride), self.of_terms(addend)]
            }
            _ => return self.of_terms(sources),
        };
        // A number can grow by adding it to itself. A pointer takes only one offset at a time.
        let may_double =
            left.min(right) > Stage::Clean && values.of_local(to) == Value::Number(None);
        if may_double { Stage::Whole } else { left.max(right) }
    }
}

fn scaled(stage: Stage, is_stride: bool) -> Stage {
    match stage {
        Stage::Clean => Stage::Clean,
        Stage::Piece if is_stride => Stage::Scaled,
        _ => Stage::Whole,
    }
}

/// The register that `op` computes from a few single operands.
fn followed_destination(op: &Op, routine: &Routine) -> Option<Id> {
    let is_simple = op.facts.is_pure && op.operands.iter().all(|term| term.members().is_empty());
    op.destination(&routine.locals).filter(|_| is_simple)
}
