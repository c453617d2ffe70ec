//! Function bodies.

use super::{
    Inlined, Name, Operand, OperandId, OperandList, Operands, Position, Pragma, Signature, Symbol,
    Variable,
};
use crate::source::Span;

/// The statements of a function as one flat list, in which braces are statements too.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Body {
    /// The statements between the function's own braces.
    pub statements: Vec<Statement>,
    /// The operands that the statements refer to.
    pub operands: Operands,
}

impl Body {
    /// The instructions, each with its index in `statements`.
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = (usize, &Instruction)> {
        self.statements
            .iter()
            .enumerate()
            .filter_map(|(at, statement)| Some((at, statement.instruction()?)))
    }

    /// The variables and registers declared in any scope of the body.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Variable(variable) => Some(&**variable),
            _ => None,
        })
    }
}

/// One statement and where it is written.
#[derive(Clone, Debug)]
pub struct Statement {
    /// What it is.
    pub kind: StatementKind,
    /// From its first token to its last, without the semicolon.
    pub span: Span,
}

impl Statement {
    /// The instruction, if this is one.
    #[inline]
    pub fn instruction(&self) -> Option<&Instruction> {
        match &self.kind {
            StatementKind::Instruction(instruction) => Some(instruction),
            _ => None,
        }
    }
}

impl From<StatementKind> for Statement {
    fn from(kind: StatementKind) -> Self {
        Self { kind, span: Span::NONE }
    }
}

/// What can stand in a function body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum StatementKind {
    /// An instruction.
    Instruction(Instruction),
    /// `name:`
    Label(Name),
    /// A declaration of a register or variable.
    Variable(Box<Variable>),
    /// A prototype of a function, visible in this scope only.
    Prototype(Box<super::Function>),
    /// `{`
    OpenScope,
    /// `}`
    CloseScope,
    /// `.loc`: where the following instructions come from, and for an inlined function its call.
    Loc(Position, Option<Box<Inlined>>),
    /// `.loc_intermediate`
    IntermediateLoc(Position),
    /// `.pragma`
    Pragma(Box<Pragma>),
    /// `name: .branchtargets a, b;`
    BranchTargets(Name, OperandList),
    /// `name: .calltargets f, g;`
    CallTargets(Name, OperandList),
    /// `name: .callprototype (result) _ (parameters);`
    CallPrototype(Name, Box<Signature>),
    /// `.target`, restated inside a function.
    Target(Box<super::TargetDirective>),
}

impl StatementKind {
    /// The label that this statement defines, for a place in the code or for a table or prototype.
    #[inline]
    pub fn label(&self) -> Option<Name> {
        match *self {
            Self::Label(name)
            | Self::BranchTargets(name, _)
            | Self::CallTargets(name, _)
            | Self::CallPrototype(name, _) => Some(name),
            _ => None,
        }
    }

    /// Calls `visit` on every operand of this statement, its guard and nested operands included.
    #[inline]
    pub fn walk_operands(&self, pool: &Operands, visit: &mut impl FnMut(OperandId, Operand)) {
        match *self {
            Self::Instruction(Instruction { guard, operands, .. }) => {
                if let Some(guard) = guard {
                    visit(guard, pool.get(guard));
                }
                pool.walk(operands, visit);
            }
            Self::BranchTargets(_, list) | Self::CallTargets(_, list) => pool.walk(list, visit),
            _ => {}
        }
    }
}

/// An instruction in its compact form, which holds any mnemonic, known or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// The predicate after `@`: an [`Operand::Name`] or an [`Operand::Not`].
    pub guard: Option<OperandId>,
    /// The opcode with all its modifiers, such as `ld.global.u32`.
    pub mnemonic: Symbol,
    /// The operands.
    pub operands: OperandList,
    /// The bytes from the start of the statement to the mnemonic.
    mnemonic_offset: u16,
    /// The bytes that the mnemonic takes in the text.
    mnemonic_length: u16,
}

impl Instruction {
    /// An instruction without a guard.
    #[inline]
    pub fn new(mnemonic: Symbol, operands: OperandList) -> Self {
        Self { guard: None, mnemonic, operands, mnemonic_offset: 0, mnemonic_length: u16::MAX }
    }

    /// Where the mnemonic is written, given the span of the statement.
    pub fn mnemonic_span(&self, statement: Span) -> Span {
        let start = statement.start.saturating_add(self.mnemonic_offset.into()).min(statement.end);
        Span::new(start, start.saturating_add(self.mnemonic_length.into()).min(statement.end))
    }

    #[inline]
    pub(crate) fn written_at(mut self, statement_start: u32, mnemonic: Span) -> Self {
        self.mnemonic_offset = u16::try_from(mnemonic.start - statement_start).unwrap_or(0);
        self.mnemonic_length = u16::try_from(mnemonic.end - mnemonic.start).unwrap_or(u16::MAX);
        self
    }
}

/// The operands of a `call`, by their jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// Where the results go.
    pub results: OperandList,
    /// The function, or the register that holds its address.
    pub callee: OperandId,
    /// The arguments.
    pub arguments: OperandList,
    /// For an indirect call, the prototype, target list or function table.
    pub prototype: Option<OperandId>,
}

impl Call {
    /// The parts of `instruction`, if it is a `call` with operands of the right shape.
    #[inline]
    pub fn of(instruction: &Instruction, pool: &Operands, names: &super::Names) -> Option<Self> {
        is_call(names.bytes(instruction.mnemonic)).then(|| Self::split(instruction, pool))?
    }

    fn split(instruction: &Instruction, pool: &Operands) -> Option<Self> {
        let mut rest = instruction.operands.iter().peekable();
        let is_list = |&id: &OperandId| matches!(pool.get(id), Operand::List(_));
        let is_name = |&id: &OperandId| matches!(pool.get(id), Operand::Name(_));
        let members =
            |list: Option<OperandId>| list.map_or(OperandList::EMPTY, |id| pool.get(id).children());
        let results = members(rest.next_if(is_list));
        let callee = rest.next_if(is_name)?;
        let arguments = members(rest.next_if(is_list));
        let prototype = rest.next_if(is_name);
        rest.next().is_none().then_some(Self { results, callee, arguments, prototype })
    }
}

/// Whether a mnemonic is `call`, the one instruction with a syntax of its own.
#[inline]
pub(crate) fn is_call(mnemonic: &[u8]) -> bool {
    matches!(mnemonic, b"call" | [b'c', b'a', b'l', b'l', b'.', ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hot_nodes_stay_small() {
        assert_eq!(size_of::<Statement>(), 32);
        assert_eq!(size_of::<crate::ast::Initial>(), 16);
    }
}
