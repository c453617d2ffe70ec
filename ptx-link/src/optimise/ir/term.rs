//! Operands.

use ptx_parser::ast::{Constant, Name, Symbol};

use super::Id;

/// What a name in an operand means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::optimise) enum Ref {
    Local(Id),
    /// A name at module scope, or a special register.
    Global(Name),
}

/// How an operand takes only a part of a register, or changes it on the way in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::optimise) enum View {
    Select(Symbol),
    Not,
    Negate(Option<Symbol>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::optimise) enum Brackets {
    Address,
    UnifiedAddress,
    Vector,
    List,
    Pair,
}

/// An operand. The grammar bounds how deep these nest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::optimise) enum Term {
    Name(Ref),
    Viewed(Ref, View),
    /// `name + 4`
    Offset(Ref, i64),
    /// `[name + 4]`
    Address(Ref, i64),
    Element(Ref, Box<Term>),
    Constant(Constant),
    Sink,
    Group(Brackets, Vec<Term>),
}

impl From<Id> for Term {
    fn from(id: Id) -> Self {
        Self::Name(Ref::Local(id))
    }
}

impl Term {
    pub(in crate::optimise) fn integer(value: i64) -> Self {
        Self::Constant(Constant::Signed(value))
    }

    /// The local that this names with nothing around it.
    pub(in crate::optimise) fn local(&self) -> Option<Id> {
        match *self {
            Self::Name(Ref::Local(id)) => Some(id),
            _ => None,
        }
    }

    /// What stands between the brackets.
    pub(in crate::optimise) fn members(&self) -> &[Term] {
        match self {
            Self::Group(_, members) => members,
            _ => &[],
        }
    }

    /// The opposite of a guard.
    pub(in crate::optimise) fn negated(&self) -> Self {
        match *self {
            Self::Viewed(predicate, View::Not) => Self::Name(predicate),
            Self::Name(predicate) => Self::Viewed(predicate, View::Not),
            _ => self.clone(),
        }
    }

    pub(in crate::optimise) fn each_ref(&self, visit: &mut impl FnMut(Ref)) {
        match self {
            Self::Name(it) | Self::Viewed(it, _) | Self::Offset(it, _) | Self::Address(it, _) => {
                visit(*it);
            }
            Self::Element(it, index) => {
                visit(*it);
                index.each_ref(visit);
            }
            Self::Group(_, members) => members.iter().for_each(|member| member.each_ref(visit)),
            Self::Constant(_) | Self::Sink => {}
        }
    }

    pub(in crate::optimise) fn each_local(&self, visit: &mut impl FnMut(Id)) {
        self.each_ref(&mut |it| {
            if let Ref::Local(id) = it {
                visit(id);
            }
        });
    }

    pub(super) fn map_locals(&mut self, map: &impl Fn(Id) -> Ref) {
        let update = |it: &mut Ref| {
            if let Ref::Local(id) = *it {
                *it = map(id);
            }
        };
        match self {
            Self::Name(it) | Self::Viewed(it, _) | Self::Offset(it, _) | Self::Address(it, _) => {
                update(it);
            }
            Self::Element(it, index) => {
                update(it);
                index.map_locals(map);
            }
            Self::Group(_, members) => members.iter_mut().for_each(|it| it.map_locals(map)),
            Self::Constant(_) | Self::Sink => {}
        }
    }
}
