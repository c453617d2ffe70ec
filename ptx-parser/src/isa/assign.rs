//! Gives the written operands of an instruction their names, by shape alone.

use super::candidate::{Candidate, Group, Layout};
use super::expected::Expected;
use super::table::{Form, Kind};
use crate::ast::{Operand, OperandId, OperandList, Operands};

/// The written operand for each of a candidate's operands.
pub(super) type Assignment = [Option<OperandId>; Form::MAX_ITEMS];

/// Why the operands cannot be named.
#[derive(Clone, Copy, Debug)]
pub(super) enum Misshapen {
    /// There are too few or too many.
    Count,
    /// This operand is not put together as the group with this index is.
    Group(OperandId, usize),
}

impl Candidate {
    #[inline]
    pub(super) fn assign(
        &self,
        pool: &Operands,
        list: OperandList,
    ) -> Result<Assignment, Misshapen> {
        let mut assignment = [None; Form::MAX_ITEMS];
        if self.is_flat && list.len() == self.required {
            assignment.iter_mut().zip(list.iter()).for_each(|(place, id)| *place = Some(id));
        } else {
            self.deal(pool, list, &mut assignment)?;
        }
        Ok(assignment)
    }

    fn deal(
        &self,
        pool: &Operands,
        list: OperandList,
        assignment: &mut Assignment,
    ) -> Result<(), Misshapen> {
        let mut deal = Deal::new(list, self.required, self.groups.len()).ok_or(Misshapen::Count)?;
        for (index, group) in self.groups.iter().enumerate() {
            let Some(id) = deal.next(group.optional, |id| self.looks_like(group, pool.get(id)))
            else {
                continue;
            };
            if group.layout == Layout::Plain {
                assignment[group.operands.start] = Some(id);
            } else if self.assign_group(group, pool, id, assignment).is_none() {
                return Err(Misshapen::Group(id, index));
            }
        }
        Ok(())
    }

    fn assign_group(
        &self,
        group: &Group,
        pool: &Operands,
        id: OperandId,
        assignment: &mut Assignment,
    ) -> Option<()> {
        let parts = match (group.layout, pool.get(id)) {
            (Layout::Address, Operand::Address(parts) | Operand::UnifiedAddress(parts)) => {
                (parts.len() == 1).then_some(id.into())?
            }
            (Layout::Address, Operand::Element(..)) => id.into(),
            (Layout::Brackets, Operand::Address(parts)) | (Layout::Pair, Operand::Pair(parts)) => {
                parts
            }
            (Layout::Pair, _) => id.into(),
            _ => return None,
        };
        let expected = &self.operands[group.operands.clone()];
        let required = expected.iter().filter(|it| !it.optional).count();
        let mut deal = Deal::new(parts, required, expected.len())?;
        for (place, expected) in assignment[group.operands.clone()].iter_mut().zip(expected) {
            *place = deal.next(expected.optional, |id| expected.looks_like(pool.get(id)));
        }
        Some(())
    }

    fn looks_like(&self, group: &Group, operand: Operand) -> bool {
        match (group.layout, operand) {
            (
                Layout::Address | Layout::Brackets,
                Operand::Address(_) | Operand::UnifiedAddress(_),
            )
            | (Layout::Pair, Operand::Pair(_)) => true,
            (Layout::Address | Layout::Brackets, _) => false,
            _ => self.operands[group.operands.start].looks_like(operand),
        }
    }

    /// Whether each assigned operand is a scalar, vector or list where this form has one.
    pub(super) fn resembles(&self, pool: &Operands, assignment: &Assignment) -> bool {
        let mut pairs = self.operands.iter().zip(assignment);
        pairs.all(|(it, id)| {
            it.role().is_address() || id.is_none_or(|id| it.looks_like(pool.get(id)))
        })
    }
}

impl Expected {
    fn looks_like(&self, operand: Operand) -> bool {
        match operand {
            Operand::Vector(elements) => self.takes_length(elements.len()),
            Operand::List(_) => self.takes(Kind::List),
            Operand::Address(_) | Operand::UnifiedAddress(_) | Operand::Pair(_) => false,
            _ => self.takes_scalar() && !self.takes(Kind::List),
        }
    }
}

/// Deals written operands to places, of which the optional ones get the surplus.
struct Deal {
    list: OperandList,
    dealt: usize,
    surplus: usize,
    optional_left: usize,
}

impl Deal {
    #[inline]
    fn new(list: OperandList, required: usize, places: usize) -> Option<Self> {
        let surplus = list.len().checked_sub(required).filter(|_| list.len() <= places)?;
        Some(Self { list, dealt: 0, surplus, optional_left: places - required })
    }

    /// An optional place takes an operand that suits it, or that no later place could take.
    #[inline]
    fn next(&mut self, optional: bool, suits: impl FnOnce(OperandId) -> bool) -> Option<OperandId> {
        let id = self.list.get(self.dealt)?;
        if optional {
            self.optional_left -= 1;
            if self.surplus == 0 || (self.surplus <= self.optional_left && !suits(id)) {
                return None;
            }
            self.surplus -= 1;
        }
        self.dealt += 1;
        Some(id)
    }
}
