//! Address-space inference: gives a generic access the state space that its pointer is proved to be in.
//!
//! Each generic pointer gets a twin that is computed the same way but within the space. ptxas then
//! sees plain offsets into a `.local` array, and can keep it in registers once it has unrolled.

use ptx_parser::ast::{Space, Type};
use ptx_parser::isa::Operation;
use rustc_hash::FxHashMap;

use super::lattice::{Pointer, Value};
use super::provenance::Provenance;
use super::values::Values;
use crate::optimise::context::Context;
use crate::optimise::ir::{Access, Emitter, Id, Op, Ref, Routine, Term};

/// Leaves unneeded twins for the dead-code pass.
pub(super) fn infer_spaces(routine: &mut Routine, context: &mut Context) {
    let values = Values::new(routine, context);
    if !routine.ops().any(|op| known_space(op, &values).is_some()) {
        return;
    }
    let provenance = Provenance::new(routine, &values, context);
    let mut twins = Twins { values, registers: FxHashMap::default() };
    Emitter::rewrite(routine, context, |emitter, _, mut op| {
        if let Some(space) = known_space(&op, &twins.values).filter(|_| !provenance.may_stray(&op))
        {
            twins.redirect(&mut op, space, emitter);
        }
        match op.destination(emitter.locals).filter(|&id| twins.is_generic(id)) {
            Some(pointer) => twins.define(pointer, op, emitter),
            None => emitter.keep(op),
        }
    });
}

fn known_space(op: &Op, values: &Values) -> Option<Space> {
    let access = op.facts.access.filter(|_| op.facts.semantics.space.is_none())?;
    let pointer = values.address(op).filter(|pointer| pointer.is_generic)?;
    let allowed = match pointer.space {
        // Threads that read different constants would take turns. Folding has moved the other loads.
        Space::Const => return None,
        Space::Local => Access::Simple,
        _ => Access::Ordered,
    };
    (access <= allowed).then_some(pointer.space)
}

struct Twins {
    values: Values,
    registers: FxHashMap<Id, Id>,
}

impl Twins {
    fn is_generic(&self, id: Id) -> bool {
        matches!(self.values.of_local(id), Value::Pointer(Pointer { is_generic: true, .. }))
    }

    fn twin(&mut self, id: Id, emitter: &mut Emitter) -> Id {
        *self.registers.entry(id).or_insert_with(|| emitter.register(Type::B64))
    }

    fn redirect(&mut self, op: &mut Op, space: Space, emitter: &mut Emitter) {
        for term in &mut op.operands {
            if let Term::Address(Ref::Local(base), _) = term {
                *base = self.twin(*base, emitter);
            }
        }
        emitter.context.move_access(op, space);
    }

    /// Emits `op`, which defines `pointer`, and its twin.
    fn define(&mut self, pointer: Id, op: Op, emitter: &mut Emitter) {
        let mut twin = Op { hint: None, ..op.clone() };
        twin.operands[0] = self.twin(pointer, emitter).into();
        match op.facts.operation {
            Operation::Load => {
                emitter.keep(op);
                let operands = [twin.operands[0].clone(), pointer.into()];
                return emitter.emit(twin.guard.as_ref(), "cvta.to.global.u64", operands);
            }
            Operation::ToGeneric(_) => {
                (twin.mnemonic, twin.facts) = emitter.context.mnemonic("mov.u64")
            }
            operation => {
                let first_pointer = if operation == Operation::MultiplyAdd { 3 } else { 1 };
                for term in twin.operands.iter_mut().skip(first_pointer) {
                    if let Term::Name(Ref::Local(id)) | Term::Offset(Ref::Local(id), _) = term
                        && self.is_generic(*id)
                    {
                        *id = self.twin(*id, emitter);
                    }
                }
            }
        }
        let mut needs_old_pointer = false;
        for term in &twin.operands {
            term.each_local(&mut |id| needs_old_pointer |= id == pointer);
        }
        let in_order = if needs_old_pointer { [twin, op] } else { [op, twin] };
        in_order.into_iter().for_each(|op| emitter.keep(op));
    }
}
