//! The jobs of a mnemonic's operands by their position alone, which for most instructions spares choosing a form.

use super::candidate::{Candidate, Group, Layout};
use super::expected::Expected;
use super::mnemonic::OperandUse;
use super::table::Role;
use crate::ast::{Operand, OperandId, Operands};

/// What stands between two commas, if no operand is left to choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    layout: Layout,
    name: &'static str,
    role: Role,
    space: Option<&'static str>,
}

impl Place {
    pub(super) fn new(layout: Layout, expected: &Expected) -> Self {
        let role = expected.role();
        let space = expected.spaces.first().copied().filter(|_| role.is_address());
        Self { layout, name: expected.name, role, space }
    }

    /// The operands that cannot be left out, if every form that can do with so many has the same.
    pub(super) fn usual(candidates: &[Candidate]) -> Option<Vec<Self>> {
        let usual = Self::required(candidates.first()?)?;
        let can_do = |it: &&Candidate| (it.required..=it.groups.len()).contains(&usual.len());
        let agrees = |rival| Self::required(rival).as_ref() == Some(&usual);
        candidates.iter().filter(can_do).all(agrees).then_some(usual)
    }

    /// The places of the operands that a form requires, unless one of them has several parts.
    fn required(candidate: &Candidate) -> Option<Vec<Self>> {
        let place =
            |group: &Group| match (group.layout, &candidate.operands[group.operands.clone()]) {
                (Layout::Plain | Layout::Address, [only]) => Some(Self::new(group.layout, only)),
                (Layout::Pair, [first, second]) if !first.optional && second.optional => {
                    Some(Self::new(group.layout, first))
                }
                _ => None,
            };
        candidate.groups.iter().filter(|group| !group.optional).map(place).collect()
    }

    pub(super) fn is_plain(&self) -> bool {
        self.layout == Layout::Plain
    }

    #[inline(always)]
    pub(super) fn takes(&self, pool: &Operands, id: OperandId) -> bool {
        match self.layout {
            Layout::Plain => true,
            Layout::Address => matches!(pool.get(id), Operand::Address(parts) if parts.len() == 1),
            _ => !matches!(pool.get(id), Operand::Pair(_)),
        }
    }

    #[inline(always)]
    pub(super) fn used_by(&self, id: OperandId) -> OperandUse {
        OperandUse { id, name: self.name, role: self.role, space: self.space }
    }
}
