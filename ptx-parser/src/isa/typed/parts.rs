//! The flat shape that every typed instruction converts to, so that logic about them is written once.

use std::fmt::{self, Debug, Formatter};

use super::instructions::{MAX_MODIFIERS, MAX_OPERANDS, SCHEMAS};
use crate::isa::Role;

/// A typed instruction: one of the structs, or the [`Instruction`](super::Instruction) that holds any.
pub trait Operation<O>: Sealed<O> {}

impl<O, T: Sealed<O>> Operation<O> for T {}

mod private {
    use super::{MAX_MODIFIERS, MAX_OPERANDS};

    pub trait Sealed<O> {
        fn parts(&self) -> Parts<O>;
    }

    #[derive(PartialEq)]
    pub struct Parts<O> {
        pub(in super::super) key: Key,
        /// In the order of the schema.
        pub(in super::super) operands: [Option<O>; MAX_OPERANDS],
    }

    /// An instruction and its modifiers.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub(in super::super) struct Key {
        /// The index into `SCHEMAS`.
        pub(in super::super) schema: u16,
        /// In the order of the schema: one more than the index of the field's word, or 0 for none.
        pub(in super::super) modifiers: [u16; MAX_MODIFIERS],
    }
}
pub(super) use private::{Key, Parts, Sealed};

/// The fields of one struct, by their names in the table.
#[derive(Debug)]
pub(super) struct Schema {
    pub(super) name: &'static str,
    /// Each field's slot, and the modifiers that its values stand for.
    pub(super) modifiers: &'static [(&'static str, &'static [&'static str])],
    pub(super) operands: &'static [(&'static str, Role)],
}

impl Key {
    pub(super) fn schema(&self) -> &'static Schema {
        &SCHEMAS[usize::from(self.schema)]
    }

    /// The slots that are filled, with their modifiers.
    pub(super) fn words(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let fields = self.schema().modifiers.iter().zip(self.modifiers);
        fields.filter_map(|(&(slot, words), code)| Some((slot, *value(words, code)?)))
    }
}

/// What the code of a field stands for, given all that it can.
#[inline]
pub(super) fn value<T>(all: &[T], code: u16) -> Option<&T> {
    all.get(usize::from(code).checked_sub(1)?)
}

impl<O: Copy> Parts<O> {
    #[inline]
    pub(super) fn new(schema: u16, modifiers: &[u16], operands: &[Option<O>]) -> Self {
        let key = Key { schema, modifiers: [0; MAX_MODIFIERS] };
        let mut parts = Self { key, operands: [None; MAX_OPERANDS] };
        parts.key.modifiers[..modifiers.len()].copy_from_slice(modifiers);
        parts.operands[..operands.len()].copy_from_slice(operands);
        parts
    }

    pub(super) fn schema(&self) -> &'static Schema {
        self.key.schema()
    }
}

impl<O: Copy + Debug> Debug for Parts<O> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct(self.schema().name);
        for (slot, word) in self.key.words() {
            fields.field(slot, &format_args!(".{word}"));
        }
        for ((name, _), operand) in self.schema().operands.iter().zip(&self.operands) {
            if let Some(operand) = operand {
                fields.field(name, operand);
            }
        }
        fields.finish()
    }
}
