//! What each name means: the binding of operands to declarations.
//!
//! Binding never fails and leaves the module alone. Its results are side tables, valid until the function
//! changes.

mod binder;
mod globals;
mod ranges;
mod references;

pub use globals::{Global, GlobalId, Globals};
pub use references::{References, Use, UseKind};

use crate::ast::{Function, Name, Names, OperandId, Space, StatementKind, Type, Variable};
use crate::source::Span;

/// What the name in an operand refers to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binding {
    /// Nothing declared: the operand has no name, or names a special register, or is a mistake.
    #[default]
    Unbound,
    /// A `.reg` variable or parameter of the function.
    Register(LocalId),
    /// A variable or parameter of the function in any other state space.
    Variable(LocalId),
    /// The statement with this index: a label, `.branchtargets`, `.calltargets` or `.callprototype`.
    Label(u32),
    /// The statement with this index, a prototype inside the function.
    Prototype(u32),
    /// A function or variable at module scope.
    Global(GlobalId),
}

/// One register or variable of a function. A member of `%r<N>` gets an id only when it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalId(u32);

impl LocalId {
    /// A dense index below the length of [`Bindings::locals`], for side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where in a function something is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Declaration {
    /// The result with this index.
    Result(u32),
    /// The parameter with this index.
    Parameter(u32),
    /// The statement with this index.
    Statement(u32),
}

impl Declaration {
    /// The variable declared there, in the function that was bound.
    pub fn variable(self, function: &Function) -> Option<&Variable> {
        match self {
            Self::Result(index) => function.signature.results.get(index as usize),
            Self::Parameter(index) => function.signature.parameters.get(index as usize),
            Self::Statement(index) => {
                match &function.body.as_ref()?.statements.get(index as usize)?.kind {
                    StatementKind::Variable(variable) => Some(variable),
                    _ => None,
                }
            }
        }
    }
}

/// A register or variable of a function, with the facts that are needed most often.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Local {
    /// Its own name: `%r3`, not `%r`.
    pub name: Name,
    /// Where it is declared.
    pub declaration: Declaration,
    /// Its state space.
    pub space: Space,
    /// Its element type.
    pub ty: Type,
    /// Its vector length.
    pub vector: Option<u8>,
}

/// A name that one scope declares twice. Uses after the second declaration bind to the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Duplicate {
    /// The name.
    pub name: Name,
    /// The earlier declaration.
    pub first: Span,
    /// The later one.
    pub second: Span,
}

/// The meaning of every name in one function. Index it with an [`OperandId`] or a [`LocalId`].
///
/// A variable is visible from its declaration to the end of its scope. A label is visible in all of its scope,
/// except that before its definition a visible variable or function of the same name comes first, as in ptxas.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    operands: Vec<Binding>,
    locals: Vec<Local>,
    symbolic: Vec<(u32, OperandId)>,
    initialisers: Vec<(u32, Binding)>,
    duplicates: Vec<Duplicate>,
}

impl Bindings {
    /// Binds the names of `function`, which belongs to the module that `globals` and `names` describe.
    pub fn new(function: &Function, globals: &Globals, names: &Names) -> Self {
        binder::bind(function, globals, names)
    }

    /// The registers and variables, in the order of their ids.
    pub fn locals(&self) -> impl ExactSizeIterator<Item = (LocalId, &Local)> {
        self.locals.iter().enumerate().map(|(index, local)| (LocalId(index as u32), local))
    }

    /// What each of [`Variable::addresses`] refers to, for the declaration at a statement index.
    pub fn initialiser(&self, statement: usize) -> impl Iterator<Item = Binding> {
        let first = self.initialisers.partition_point(|&(at, _)| (at as usize) < statement);
        self.initialisers[first..]
            .iter()
            .take_while(move |&&(at, _)| at as usize == statement)
            .map(|&(_, to)| to)
    }

    /// The few operands whose name is not a register of the function, with their statements, in written order.
    pub(crate) fn symbolic(&self) -> &[(u32, OperandId)] {
        &self.symbolic
    }

    /// The names declared twice in one scope.
    pub fn duplicates(&self) -> &[Duplicate] {
        &self.duplicates
    }

    #[inline(always)]
    fn add(&mut self, local: Local) -> Binding {
        let id = LocalId(self.locals.len() as u32);
        self.locals.push(local);
        if local.space == Space::Reg { Binding::Register(id) } else { Binding::Variable(id) }
    }
}

impl std::ops::Index<OperandId> for Bindings {
    type Output = Binding;

    /// An operand added after binding is [`Binding::Unbound`].
    #[inline]
    fn index(&self, id: OperandId) -> &Binding {
        self.operands.get(id.index()).unwrap_or(&Binding::Unbound)
    }
}

impl std::ops::Index<LocalId> for Bindings {
    type Output = Local;

    #[inline]
    fn index(&self, id: LocalId) -> &Local {
        &self.locals[id.index()]
    }
}
