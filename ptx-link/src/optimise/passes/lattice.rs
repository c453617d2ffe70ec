//! What a register can hold: a number, a function, or a pointer of known origin.

use ptx_parser::ast::{Constant, Name, Space};

use crate::optimise::ir::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::optimise) enum Value {
    /// No definition has been seen.
    Unset,
    /// Not a pointer; with its bits if they are always the same.
    Number(Option<u64>),
    Function(Name),
    Pointer(Pointer),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::optimise) struct Pointer {
    pub(in crate::optimise) space: Space,
    /// Whether it is a generic address, and not one within `space`.
    pub(in crate::optimise) is_generic: bool,
    /// The slot or formal that it points into.
    pub(super) slot: Option<Id>,
    /// The constant table or `.const` variable that it points into.
    pub(super) table: Option<Name>,
    pub(super) offset: Option<i64>,
}

impl Pointer {
    pub(super) fn into_space(space: Space, is_generic: bool) -> Self {
        Self { space, is_generic, slot: None, table: None, offset: None }
    }

    pub(super) fn moved(self, by: Option<u64>) -> Self {
        let offset = self.offset.zip(by).map(|(offset, by)| offset.wrapping_add_unsigned(by));
        Self { offset, ..self }
    }
}

impl Value {
    /// The bits as they are written, whatever type an instruction would give them.
    pub(in crate::optimise) fn of_constant(constant: Constant) -> Self {
        Self::Number(match constant {
            Constant::F32(bits) => Some(bits.into()),
            Constant::F64(bits) => Some(bits),
            _ => constant.integer().map(i64::cast_unsigned),
        })
    }

    /// Whether it is one number or function, or points into one slot or table.
    pub(in crate::optimise) fn is_specific(self) -> bool {
        match self {
            Self::Number(bits) => bits.is_some(),
            Self::Function(_) => true,
            Self::Pointer(it) => it.slot.is_some() || it.table.is_some(),
            Self::Unset | Self::Unknown => false,
        }
    }

    pub(super) fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unset, only) | (only, Self::Unset) => only,
            _ if self == other => self,
            (Self::Number(_), Self::Number(_)) => Self::Number(None),
            (Self::Pointer(a), Self::Pointer(b))
                if (a.space, a.is_generic) == (b.space, b.is_generic) =>
            {
                Self::Pointer(Pointer {
                    slot: a.slot.filter(|_| a.slot == b.slot),
                    table: a.table.filter(|_| a.table == b.table),
                    offset: None,
                    ..a
                })
            }
            _ => Self::Unknown,
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Pointer(it), Self::Number(by)) | (Self::Number(by), Self::Pointer(it)) => {
                Self::Pointer(it.moved(by))
            }
            _ => self.with_number(other),
        }
    }

    /// Any operation on two numbers.
    pub(super) fn with_number(self, other: Self) -> Self {
        match (self, other) {
            (Self::Number(_), Self::Number(_)) => Self::Number(None),
            _ => Self::Unknown,
        }
    }

    pub(super) fn negated(self) -> Self {
        match self {
            Self::Number(bits) => Self::Number(bits.map(u64::wrapping_neg)),
            _ => self.with_number(self),
        }
    }

    /// As a factor. Every 64-bit kernel parameter passes for a pointer until it is multiplied.
    pub(super) fn as_factor(self) -> Self {
        match self {
            Self::Pointer(Pointer { space: Space::Global, .. }) => Self::Number(None),
            _ => self,
        }
    }

    /// What is left of it in a register of `bits`. Only shared addresses are meant to fit 32.
    pub(super) fn held_in(self, bits: u32) -> Self {
        match self {
            Self::Unset | Self::Number(_) if bits <= 64 => self,
            _ if bits == 64 => self,
            Self::Pointer(Pointer { space: Space::Shared, is_generic: false, .. })
                if bits == 32 =>
            {
                self
            }
            _ if bits < 64 => Self::Number(None),
            _ => Self::Unknown,
        }
    }
}
