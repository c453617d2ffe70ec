//! The registers, variables and labels of a routine.

use std::ops::{Index, IndexMut};

use ptx_parser::ast::{Name, Type, Variable};

/// Something that one routine declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::optimise) struct Id(pub(super) u32);

impl Id {
    pub(in crate::optimise) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::optimise) enum Kind {
    Register,
    /// A `.param` variable in the function's signature.
    Formal,
    /// A `.param` variable in the body, which carries a value to or from a call.
    Argument,
    /// A `.local` variable.
    Slot,
    /// A variable that outlives the call: `.shared`, `.global` or `.const`.
    Static,
    /// A place in the code, a list of targets or a call prototype.
    Label,
}

/// The inlined call that a slot belongs to. Calls of one round never run at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::optimise) struct Frame {
    pub(in crate::optimise) round: u32,
    pub(in crate::optimise) call: usize,
}

#[derive(Clone, Debug)]
pub(in crate::optimise) struct Local {
    pub(in crate::optimise) kind: Kind,
    pub(in crate::optimise) ty: Type,
    pub(in crate::optimise) vector: Option<u8>,
    /// The name it had, if it can keep it once scopes are gone.
    pub(in crate::optimise) name: Option<Name>,
    /// The declaration of anything but a register or a label.
    pub(in crate::optimise) variable: Option<Box<Variable>>,
    pub(in crate::optimise) frame: Option<Frame>,
    /// Whether this register, as lifted, holds the result of one instruction wherever it is read.
    pub(in crate::optimise) is_ssa: bool,
}

impl Local {
    pub(in crate::optimise) fn register(ty: Type) -> Self {
        let kind = Kind::Register;
        Self { kind, ty, vector: None, name: None, variable: None, frame: None, is_ssa: false }
    }

    pub(in crate::optimise) fn label() -> Self {
        Self { kind: Kind::Label, ..Self::register(Type::Pred) }
    }

    pub(in crate::optimise) fn memory(kind: Kind, variable: Variable) -> Self {
        let (ty, vector) = (variable.ty, variable.vector);
        Self { kind, vector, variable: Some(Box::new(variable)), ..Self::register(ty) }
    }

    pub(in crate::optimise) fn is_scalar_register(&self) -> bool {
        self.kind == Kind::Register && self.vector.is_none()
    }

    /// The size in bytes; `None` for an unsized array.
    pub(in crate::optimise) fn size(&self) -> Option<u64> {
        let of_register = self.ty.bytes() * u64::from(self.vector.unwrap_or(1));
        self.variable.as_ref().map_or(Some(of_register), |variable| variable.size())
    }

    pub(in crate::optimise) fn alignment(&self) -> u64 {
        self.variable.as_ref().map_or(1, |variable| variable.alignment().max(1))
    }
}

#[derive(Clone, Debug, Default)]
pub(in crate::optimise) struct Locals(Vec<Local>);

impl Locals {
    pub(in crate::optimise) fn add(&mut self, local: Local) -> Id {
        self.0.push(local);
        Id(self.0.len() as u32 - 1)
    }

    pub(in crate::optimise) fn len(&self) -> usize {
        self.0.len()
    }

    pub(in crate::optimise) fn iter(&self) -> impl Iterator<Item = (Id, &Local)> {
        (0..).map(Id).zip(&self.0)
    }
}

impl Index<Id> for Locals {
    type Output = Local;

    fn index(&self, id: Id) -> &Local {
        &self.0[id.index()]
    }
}

impl IndexMut<Id> for Locals {
    fn index_mut(&mut self, id: Id) -> &mut Local {
        &mut self.0[id.index()]
    }
}
