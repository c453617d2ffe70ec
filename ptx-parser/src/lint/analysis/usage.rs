//! Which names a function uses, and which reads do no more than pass a value on.

use rustc_hash::FxHashSet;

use super::{FunctionFacts, Operation};
use crate::flow::Access;
use crate::scope::{Binding, Declaration};

impl FunctionFacts<'_> {
    /// What every operand and initialiser refers to.
    pub(crate) fn used_bindings(&self) -> impl Iterator<Item = Binding> {
        let operands = self.body.operands.all().iter().map(|operand| self.bindings[operand]);
        operands.chain((0..self.statement_count()).flat_map(|at| self.bindings.initialiser(at)))
    }

    /// The declarations of the registers and variables that are used.
    pub(crate) fn used_declarations(&self) -> FxHashSet<Declaration> {
        let locals = self.used_bindings().filter_map(|binding| match binding {
            Binding::Register(id) | Binding::Variable(id) => Some(self.bindings[id].declaration),
            _ => None,
        });
        locals.collect()
    }

    /// Whether an undefined value in this read does no harm, unless the statement's result is used.
    pub(crate) fn only_passes_on(&self, statement: usize, read: &Access) -> bool {
        let Some((instruction, opcode)) = self.instruction(statement) else { return false };
        instruction.guard != Some(read.operand) && opcode.operation == Operation::Move
    }
}
