//! Finds the pointers whose offset may lead out of their state space.
//!
//! No program can know where shared or local memory lies among the generic addresses, or where that of
//! another block does, except by asking. So an offset can lead into or out of one only if it is
//! computed from such an address, in however many pieces and by whatever way through memory. This
//! follows them all. A comparison of addresses, and a distance within one space, reveal nothing.

use ptx_parser::ast::Space;
use ptx_parser::isa::Operation;

use super::lattice::{Pointer, Value};
use super::op_index::OpIndex;
use super::values::Values;
use crate::optimise::context::Context;
use crate::optimise::ir::{Id, Kind, Op, Ref, Routine, Term};

/// The driver's functions, none of which keeps or returns an address that it is given.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "__assertfail", "malloc", "free"];

pub(super) struct Provenance {
    /// For a shared or local pointer, whether its offset may come from such an address. For any other
    /// register, whether its value may.
    is_tainted: Vec<bool>,
    /// Whether one may have been stored in this thread's stack, and whether anywhere else.
    is_in_stack: bool,
    is_in_memory: bool,
}

impl Provenance {
    pub(super) fn new(routine: &Routine, values: &Values, context: &Context) -> Self {
        let may_leak = |op: &Op| {
            op.call().is_some() && !context.calls_driver(op, &SYSTEM_CALLS) || !op.facts.is_known
        };
        let is_in_memory = !routine.is_kernel || routine.ops().any(may_leak);
        let is_tainted = vec![false; routine.locals.len()];
        let mut this = Self { is_tainted, is_in_stack: false, is_in_memory };
        for &id in
            routine.parameters.iter().filter(|&&id| routine.locals[id].kind == Kind::Register)
        {
            this.is_tainted[id.index()] = true;
        }
        let readers = OpIndex::new(routine, |op, mut visit| op.each_read(&mut visit));
        let everything = || (0..routine.code.len()).rev();
        let mut pending = Vec::from_iter(everything());
        while let Some(at) = pending.pop() {
            let Some(op) = routine.code[at].op() else { continue };
            let before = (this.is_in_stack, this.is_in_memory);
            let taints = match op.facts.is_pure {
                true => this.computes(op, routine, values, context),
                false => this.transfers(op, routine, values),
            };
            if before != (this.is_in_stack, this.is_in_memory) {
                pending.extend(everything());
            }
            op.each_written(&mut |id| {
                if taints && !std::mem::replace(&mut this.is_tainted[id.index()], true) {
                    pending.extend(readers.of(id));
                }
            });
        }
        this
    }

    /// Whether the address of this access may lie outside the space of the pointer that it started as.
    pub(super) fn may_stray(&self, op: &Op) -> bool {
        matches!(op.address(), Some((Ref::Local(base), _)) if self.is_tainted[base.index()])
    }

    fn reveals(&self, id: Id, values: &Values) -> bool {
        self.is_tainted[id.index()] || windowed(id, values).is_some_and(|it| it.is_generic)
    }

    /// Whether the result of a pure instruction is tainted.
    fn computes(&self, op: &Op, routine: &Routine, values: &Values, context: &Context) -> bool {
        let (mut is_tainted, mut reveals) = (false, false);
        op.each_read(&mut |id| {
            is_tainted |= self.is_tainted[id.index()];
            reveals |= self.reveals(id, values);
        });
        // Old PTX has registers at module scope, which any function may write.
        for term in &op.operands {
            term.each_ref(&mut |it| {
                reveals |= matches!(it, Ref::Global(name) if context.spaces.get(&name) == Some(&Some(Space::Reg)));
            });
        }
        let is_pointer =
            op.destination(&routine.locals).is_some_and(|to| windowed(to, values).is_some());
        let kind = |at: usize| {
            let pointer = windowed(op.operands.get(at)?.local()?, values)?;
            Some((pointer.space, pointer.is_generic))
        };
        match op.facts.semantics.operation {
            Operation::Compare(_) | Operation::ToGeneric(Space::Global) => false,
            Operation::ToGeneric(Space::Local) if is_pointer => false,
            _ if is_pointer => is_tainted,
            Operation::ToGeneric(_) | Operation::MapToBlock => true,
            Operation::Subtract if kind(1).is_some() && kind(1) == kind(2) => is_tainted,
            _ => reveals,
        }
    }

    /// Notes what any other instruction may store, and returns whether what it writes is tainted.
    fn transfers(&mut self, op: &Op, routine: &Routine, values: &Values) -> bool {
        let is_argument = routine.is_kernel
            && matches!(op.address(), Some((Ref::Local(base), _)) if routine.locals[base].kind == Kind::Formal);
        let pointed_at = || values.address(op).filter(|_| !self.may_stray(op)).map(|it| it.space);
        let space = op.facts.access.and_then(|_| op.facts.semantics.space.or_else(pointed_at));
        let is_stack = space.map(|it| matches!(it, Space::Local | Space::Param));
        let mut reveals = false;
        for term in op.operands.iter().filter(|it| !matches!(it, Term::Address(..))) {
            term.each_local(&mut |id| reveals |= self.reveals(id, values));
        }
        match is_stack {
            _ if op.facts.operation == Operation::Load => {}
            Some(true) => self.is_in_stack |= reveals,
            _ => self.is_in_memory |= reveals,
        }
        let predates_launch = is_argument || space == Some(Space::Const);
        !predates_launch && (self.is_in_memory || self.is_in_stack && is_stack != Some(false))
    }
}

/// What a register points to, if that is shared or local memory.
fn windowed(id: Id, values: &Values) -> Option<Pointer> {
    match values.of_local(id) {
        Value::Pointer(pointer) if pointer.space != Space::Global => Some(pointer),
        _ => None,
    }
}
