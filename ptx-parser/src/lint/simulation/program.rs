//! A function in the form that the simulation runs: decoded steps on numbered registers.

use std::ops::Range;

use super::action::Action;
use super::structure::Structure;
use crate::ast::Name;
use crate::flow::Block;
use crate::lint::analysis::Special;
use crate::scope::GlobalId;
use crate::source::Span;

/// An operand, or one member of a vector or list.
#[derive(Clone, Copy, Debug)]
pub(super) enum Term {
    /// A register plus a constant. A variable is a register that holds its address.
    Register(u32, i64),
    Not(u32),
    Constant(i64),
    Special(Special),
    /// A number that is the same in all threads, such as the block's index.
    Uniform(u64),
    Function(GlobalId),
    Label(Block),
    Unknown,
}

/// One instruction.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) action: Action,
    /// The register, and whether it is negated.
    pub(super) guard: Option<(u32, bool)>,
    /// Where the results and the operands start in [`Program::terms`], and where those end.
    pub(super) terms: [u32; 3],
    pub(super) span: Span,
}

/// How a register is used.
#[derive(Clone, Copy, Default)]
pub(super) struct Register {
    pub(super) last_written_in: Option<Block>,
    /// Whether it may be read in another block than that of the write.
    pub(super) outlives_block: bool,
    pub(super) has_several_writes: bool,
}

impl Register {
    pub(super) fn is_written(self) -> bool {
        self.last_written_in.is_some()
    }
}

/// What a variable's address leads to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Storage {
    Shared(SharedVariable),
    /// Local memory, or a parameter of a call.
    Private(u64),
    /// Memory whose contents are not followed, with a symbol for its address.
    Other(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SharedVariable {
    /// The function that declares it, if one does.
    pub(super) owner: Option<Name>,
    pub(crate) name: Name,
    /// `None` for dynamic shared memory.
    pub(super) size: Option<u64>,
}

pub(super) struct Program {
    pub(super) name: Name,
    pub(super) steps: Vec<Step>,
    pub(super) terms: Vec<Term>,
    /// The first step of each block.
    pub(super) starts: Vec<u32>,
    pub(super) registers: Vec<Register>,
    pub(super) variables: Vec<(u32, Storage)>,
    pub(super) parameters: Vec<Term>,
    pub(super) results: Vec<Term>,
    /// Whether it reads each component of `%tid`. `%laneid` counts as the first.
    pub(super) axes: [bool; 3],
    pub(super) structure: Structure,
}

impl Program {
    pub(super) fn steps_of(&self, block: Block) -> Range<usize> {
        self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize
    }

    #[inline]
    pub(super) fn outputs(&self, step: &Step) -> &[Term] {
        &self.terms[step.terms[0] as usize..step.terms[1] as usize]
    }

    #[inline]
    pub(super) fn inputs(&self, step: &Step) -> &[Term] {
        &self.terms[step.terms[1] as usize..step.terms[2] as usize]
    }
}
