//! Writing new instructions into a routine.

use ptx_parser::ast::Type;
use ptx_parser::isa::Operation;
use ptx_parser::source::Span;

use super::{Id, Local, Locals, LocationId, Node, Op, Routine, Term};
use crate::optimise::context::Context;

/// Collects the new code of a routine.
pub(in crate::optimise) struct Emitter<'a, 'm> {
    pub(in crate::optimise) context: &'a mut Context<'m>,
    pub(in crate::optimise) locals: &'a mut Locals,
    pub(in crate::optimise) code: &'a mut Vec<Node>,
    location: Option<LocationId>,
    span: Span,
}

impl<'m> Emitter<'_, 'm> {
    /// Replaces each instruction by what `replace` emits for it, given its index in the old code.
    /// New instructions take the source position of the one they replace.
    pub(in crate::optimise) fn rewrite(
        routine: &mut Routine,
        context: &mut Context<'m>,
        mut replace: impl FnMut(&mut Emitter<'_, 'm>, usize, Op),
    ) {
        Self::rewrite_nodes(routine, context, |emitter, index, node| match node {
            Node::Op(op) => replace(emitter, index, op),
            other => emitter.code.push(other),
        });
    }

    /// The same for every node. Beside a label, the source position is that of the instruction before.
    pub(in crate::optimise) fn rewrite_nodes(
        routine: &mut Routine,
        context: &mut Context<'m>,
        mut replace: impl FnMut(&mut Emitter<'_, 'm>, usize, Node),
    ) {
        let old = std::mem::take(&mut routine.code);
        let (locals, code) = (&mut routine.locals, &mut routine.code);
        code.reserve(old.len());
        let mut emitter = Emitter { context, locals, code, location: None, span: Span::NONE };
        for (index, node) in old.into_iter().enumerate() {
            if let Node::Op(op) = &node {
                (emitter.location, emitter.span) = (op.location, op.span);
            }
            replace(&mut emitter, index, node);
        }
    }

    /// Puts what `emit` writes before all the code.
    pub(in crate::optimise) fn prepend(
        routine: &mut Routine,
        context: &mut Context<'m>,
        emit: impl FnOnce(&mut Emitter<'_, 'm>),
    ) {
        let location = routine.ops().next().and_then(|op| op.location);
        let (locals, code) = (&mut routine.locals, &mut Vec::new());
        emit(&mut Emitter { context, locals, code, location, span: Span::NONE });
        routine.code.splice(..0, std::mem::take(code));
    }

    pub(in crate::optimise) fn keep(&mut self, op: Op) {
        self.code.push(Node::Op(op));
    }

    pub(in crate::optimise) fn register(&mut self, ty: Type) -> Id {
        self.locals.add(Local::register(ty))
    }

    pub(in crate::optimise) fn label(&mut self) -> Id {
        self.locals.add(Local::label())
    }

    /// Emits a store, a branch, or an instruction that writes its first operand.
    pub(in crate::optimise) fn emit<const N: usize>(
        &mut self,
        guard: Option<&Term>,
        mnemonic: &str,
        operands: [Term; N],
    ) {
        let (mnemonic, facts) = self.context.mnemonic(mnemonic);
        self.keep(Op {
            mnemonic,
            facts,
            guard: guard.cloned(),
            operands: operands.into(),
            writes: (!matches!(facts.operation, Operation::Store | Operation::Branch)).into(),
            location: self.location,
            span: self.span,
            hint: None,
            settled: false,
            opaque: 0,
            is_contractible: false,
        });
    }

    /// Copies a register to another of the same width, whatever their types.
    pub(in crate::optimise) fn copy(
        &mut self,
        guard: Option<&Term>,
        bits: u32,
        to: Term,
        from: Term,
    ) {
        match bits {
            1 => self.emit(guard, "mov.pred", [to, from]),
            8 => self.emit(guard, "cvt.u8.u8", [to, from]),
            _ => self.emit(guard, &format!("mov.b{bits}"), [to, from]),
        }
    }
}
