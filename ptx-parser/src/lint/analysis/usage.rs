//! Which names a function uses, and which reads do no more than pass a value on.

use rustc_hash::FxHashSet;

use super::{FunctionFacts, Operation};
use crate::ast::{Operand, Space, Type};
use crate::flow::{Access, has_opcode};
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
    ///
    /// Compilers copy the padding of a structure along with its fields.
    pub(crate) fn only_passes_on(&self, statement: usize, read: &Access) -> bool {
        let Some((instruction, opcode)) = self.instruction(statement) else { return false };
        let operand = |position| instruction.operands.get(position);
        match opcode.operation {
            _ if instruction.guard == Some(read.operand) => false,
            Operation::Wgmma => self.may_be_ignored(statement, read),
            Operation::Move => true,
            Operation::Exchange => {
                operand(1) == Some(read.operand) && has_opcode(self.mnemonic(statement), "shfl")
            }
            Operation::Store => operand(0).is_some_and(|address| {
                let base = self.content(address).base().filter(|base| base.is_variable());
                base.and_then(|base| self.variable(base)).is_some_and(|variable| {
                    matches!(variable.space, Space::Local | Space::Param)
                        && variable.ty.bits() == 8
                        && !self
                            .body
                            .operands
                            .get(address)
                            .children()
                            .iter()
                            .any(|it| it == read.operand)
                })
            }),
            _ => false,
        }
    }

    /// Whether a read is an accumulator of a `wgmma.mma_async` whose `scale-d` may say to ignore it.
    pub(crate) fn may_be_ignored(&self, statement: usize, read: &Access) -> bool {
        let Some((instruction, opcode)) = self.instruction(statement) else { return false };
        // In a sparse product, the metadata and its selector come first.
        let scale = if has_opcode(self.mnemonic(statement), "wgmma.mma_async.sp") { 5 } else { 3 };
        let scale = || self.content(instruction.operands.get(scale)?).absolute().constant();
        opcode.operation == Operation::Wgmma
            && self.effects.writes(statement).iter().any(|write| write.operand == read.operand)
            && scale().is_none_or(|scale| scale == 0)
    }

    /// Whether a statement does not mind what a register holds.
    pub(crate) fn cancels(&self, statement: usize, read: &Access) -> bool {
        self.takes_from_itself(statement, read) || self.leaves_out(statement, read).unwrap_or(false)
    }

    /// Whether constant operands select no bit of a read, or it is only the background for other bits.
    fn leaves_out(&self, statement: usize, read: &Access) -> Option<bool> {
        let operands = self.instruction(statement)?.0.operands;
        let position = operands.iter().position(|it| it == read.operand)?;
        let constant = |position| self.content(operands.get(position)?).absolute().constant();
        let mnemonic = self.mnemonic(statement);
        Some(match (mnemonic.split('.').next()?, position) {
            ("prmt", 1 | 2) if mnemonic == "prmt.b32" => {
                let selector = constant(3)?;
                (0..4).all(|byte| (selector >> (4 * byte + 2) & 1) as usize != position - 1)
            }
            ("lop3", 1..=3) => {
                let (table, stride) = (constant(4)?, 8 >> position);
                (0..8).all(|row| table >> row & 1 == table >> (row ^ stride) & 1)
            }
            ("selp", 1 | 2) => (constant(3)? == 0) == (position == 1),
            // A structure of bit fields is filled by clearing and setting one at a time.
            ("and", 1 | 2) => {
                let (mask, bits) =
                    (constant(3 - position)?, self.bindings[read.register].ty.bits());
                mask == 0 || bits > 1 && (mask << (64 - bits.min(64))).count_ones() > bits / 2
            }
            ("bfi", 2) => true,
            ("mul" | "mad", 1 | 2) => constant(3 - position)? == 0,
            _ => false,
        })
    }

    fn takes_from_itself(&self, statement: usize, read: &Access) -> bool {
        let same = |id| {
            matches!(self.body.operands.get(id), Operand::Name(_))
                && self.bindings[id] == Binding::Register(read.register)
        };
        self.instruction(statement).is_some_and(|(instruction, opcode)| {
            matches!(opcode.operation, Operation::Xor | Operation::Subtract)
                && instruction.guard != Some(read.operand)
                && instruction.operands.iter().skip(1).all(same)
        })
    }

    /// Whether a read is one of the two values that a `selp` chooses between.
    pub(crate) fn is_alternative(&self, statement: usize, read: &Access) -> bool {
        self.operation(statement) == Operation::Select
            && self.bindings[read.register].ty != Type::Pred
    }
}
