//! What a name stands for, and what it does where it is written.

use std::ops::Range;

use ptx_parser::ast::{Function, Linkage, Name, Variable};
use ptx_parser::scope::Declaration;

/// A declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// A function or variable at module scope.
    Symbol(Name),
    /// A register, variable or parameter of the function that is this item.
    Local(usize, Declaration),
    /// The label that is this statement of this item.
    Label(usize, usize),
    /// A label in a section, or what a section names inside some function.
    Debug(Name),
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entity {
    pub(crate) owner: Owner,
    /// The name as it is written. Where it differs from the owner's, it is a member of a `name<count>`.
    pub(crate) name: Name,
    /// Whether it is a `name<count>` as a whole.
    pub(crate) is_range: bool,
}

impl Entity {
    /// Whether a search for `self` finds `other`. A range and its members find each other.
    pub(super) fn finds(self, other: Self) -> bool {
        self.owner == other.owner && (self.name == other.name || self.is_range || other.is_range)
    }

    /// The item of the function outside which it is unknown.
    pub(crate) fn function(self) -> Option<usize> {
        match self.owner {
            Owner::Local(item, _) | Owner::Label(item, _) => Some(item),
            Owner::Symbol(_) | Owner::Debug(_) => None,
        }
    }
}

/// What a name does where it is written.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Site<'m> {
    Use,
    Variable(&'m Variable),
    Function(&'m Function),
    /// A label or an `.alias`.
    Definition,
}

#[derive(Clone, Debug)]
pub(crate) struct Occurrence<'m> {
    pub(crate) entity: Entity,
    pub(crate) site: Site<'m>,
    pub(crate) bytes: Range<usize>,
    /// Whether the name is not spelt out, as those of `.branchtargets L<3>` are not.
    pub(crate) is_implied: bool,
}

impl Occurrence<'_> {
    pub(crate) fn declares(&self) -> bool {
        !matches!(self.site, Site::Use)
    }

    pub(crate) fn defines(&self) -> bool {
        match self.site {
            Site::Use => false,
            Site::Variable(variable) => variable.linkage != Some(Linkage::Extern),
            Site::Function(function) => function.body.is_some(),
            Site::Definition => true,
        }
    }

    /// Whether it says that other modules have the same thing under this name.
    pub(crate) fn links(&self) -> bool {
        match self.site {
            Site::Variable(variable) => variable.linkage.is_some(),
            Site::Function(function) => function.linkage.is_some(),
            Site::Use | Site::Definition => false,
        }
    }
}
