//! How a routine uses its `.param` variables, and whether a call fits its callee.

use ptx_parser::ast::{Constant, Type};
use ptx_parser::isa::Operation;
use rustc_hash::FxHashMap;

use crate::optimise::context::Context;
use crate::optimise::ir::{Call, Id, Kind, Local, Op, Ref, Routine, Term};
use crate::optimise::passes::{Transfer, is_exact};

/// The most moves that a copy of one argument may take, where the callee's size does not count it.
const CHEAP_COPY: u64 = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// Whether some use would not mean the same on a stack slot.
    pub(super) is_irregular: bool,
    pub(super) is_address_taken: bool,
    /// The bytes of the widest access.
    pub(super) widest: u64,
    calls: usize,
}

pub(super) struct Usages(FxHashMap<Id, Usage>);

impl Usages {
    pub(super) fn new(routine: &Routine, context: &Context) -> Self {
        let mut usages = Self(FxHashMap::default());
        for op in routine.ops() {
            for term in &op.operands {
                term.each_local(&mut |id| {
                    if matches!(routine.locals[id].kind, Kind::Formal | Kind::Argument) {
                        usages.0.entry(id).or_default().note(id, op, term, routine, context);
                    }
                });
            }
        }
        usages
    }

    pub(super) fn of(&self, id: Id) -> Usage {
        self.0.get(&id).copied().unwrap_or_default()
    }

    /// Whether every argument and result of `call` can be tied to the formal of `callee`.
    /// If the call also stays, as it does behind a guard, its arguments have to be copied for it.
    pub(super) fn fit(&self, call: Call, caller: &Routine, callee: &Routine, stays: bool) -> bool {
        let fits = |(actual, &formal): (&Term, &Id)| {
            let formal = &callee.locals[formal];
            match *actual {
                Term::Name(Ref::Local(id)) => {
                    let (actual, usage) = (&caller.locals[id], self.of(id));
                    let is_copied = stays || usage.calls > 1;
                    can_carry(actual, formal)
                        && !usage.is_irregular
                        && (!is_copied || moves_to_copy(actual) <= CHEAP_COPY)
                }
                Term::Constant(constant) => {
                    is_scalar(formal) && is_passed_exactly(constant, formal.ty)
                }
                _ => *actual == Term::Sink,
            }
        };
        call.results.len() == callee.results.len()
            && call.arguments.len() == callee.parameters.len()
            && !call.results.iter().any(|it| matches!(it, Term::Constant(_)))
            && !call.arguments.contains(&Term::Sink)
            && call.results.iter().zip(&callee.results).all(fits)
            && call.arguments.iter().zip(&callee.parameters).all(fits)
    }
}

impl Usage {
    /// Notes that `term`, an operand of `op`, mentions the variable `id`.
    fn note(&mut self, id: Id, op: &Op, term: &Term, routine: &Routine, context: &Context) {
        let local = &routine.locals[id];
        match (op.facts.operation, term, local.kind) {
            (Operation::Load | Operation::Store, &Term::Address(_, offset), _)
                if op.facts.is_param() =>
            {
                match Transfer::of(op, &routine.locals, context) {
                    Some(it) if it.fits(offset, local.size()) => {
                        self.widest = self.widest.max(it.bytes())
                    }
                    _ => self.is_irregular = true,
                }
            }
            (Operation::Move, Term::Name(_) | Term::Offset(..), Kind::Formal) => {
                self.is_address_taken = true
            }
            (Operation::Call, Term::Group(..), Kind::Argument) => self.calls += 1,
            _ => self.is_irregular = true,
        }
    }
}

/// The `.param` variables that are still loaded though no call returns in them, which ptxas refuses.
pub(super) fn stranded_results(routine: &Routine) -> Vec<Id> {
    let mut stays = vec![false; routine.locals.len()];
    for call in routine.ops().filter_map(Op::call) {
        // Any other call would need a copy of it.
        let is_costly = |&id: &Id| moves_to_copy(&routine.locals[id]) > CHEAP_COPY;
        let costly = call.arguments.iter().filter_map(Term::local).filter(is_costly);
        let results = call.results.iter().filter_map(Term::local);
        results.chain(costly).for_each(|id| stays[id.index()] = true);
    }
    let loads = routine.ops().filter(|op| op.facts.operation == Operation::Load);
    let stranded = |op: &Op| match op.address()? {
        (Ref::Local(id), _) if routine.locals[id].kind == Kind::Argument => {
            (!stays[id.index()]).then_some(id)
        }
        _ => None,
    };
    loads.filter_map(stranded).collect()
}

fn can_carry(actual: &Local, formal: &Local) -> bool {
    let is_storable = |register: &Local| register.vector.is_none() && register.ty != Type::Pred;
    let agree = match (actual.kind, formal.kind) {
        (Kind::Register, Kind::Register) => {
            actual.vector == formal.vector && actual.ty.bits() == formal.ty.bits()
        }
        (Kind::Register, _) => is_storable(actual),
        (Kind::Argument, Kind::Register) => is_storable(formal),
        (kind, _) => kind == Kind::Argument,
    };
    agree && formal.size().is_some() && actual.size() == formal.size()
}

fn is_scalar(local: &Local) -> bool {
    local.vector.is_none() && local.variable.as_ref().is_none_or(|it| it.dimensions.is_empty())
}

/// Unlike `mov`, a call does not round a double constant to single precision.
fn is_passed_exactly(constant: Constant, ty: Type) -> bool {
    is_exact(constant, ty)
        && ty.bits() > 8
        && !matches!((constant, ty), (Constant::F64(_), Type::F32))
}

/// The bytes that one move of a copy of this variable takes.
pub(super) fn copy_step(variable: &Local) -> u64 {
    1 << (variable.alignment() | variable.size().unwrap_or(0) | 8).trailing_zeros()
}

pub(super) fn moves_to_copy(variable: &Local) -> u64 {
    variable.size().unwrap_or(0) / copy_step(variable)
}
