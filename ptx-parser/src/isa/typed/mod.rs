//! Instructions as Rust types: a struct for each, with enums for modifiers and names for operands.
//!
//! The types are generic over what an operand is. [`Codec::decode`] gives [`OperandId`](crate::ast::OperandId)s,
//! which [`Bindings`](crate::scope::Bindings) can look up, and [`Codec::encode`] takes
//! [`Operand`](crate::ast::Operand)s. A struct has the fields of all forms of its instruction, so not every
//! value is a legal instruction: `encode` tells.
//!
//! ```
//! use ptx_parser::ast::{Names, Operand, Operands};
//! use ptx_parser::isa::typed::modifier::{Space, Type};
//! use ptx_parser::isa::typed::{Codec, Instruction, Ld};
//!
//! let (mut names, mut pool, mut codec) = (Names::default(), Operands::default(), Codec::default());
//! let [value, pointer] = ["%f1", "%rd1"].map(|name| Operand::Name(names.name(name)));
//!
//! let load = Ld::new(Type::F32, value, pointer).space(Space::Global).nc();
//! let compact = codec.encode(&load, &mut names, &mut pool)?;
//! assert_eq!(names.text(compact.mnemonic), "ld.global.nc.f32");
//!
//! let Some(Instruction::Ld(load)) = codec.decode(&compact, &names, &pool) else { panic!() };
//! assert_eq!((load.space, pool.get(load.d)), (Some(Space::Global), value));
//! # Ok::<(), Box<ptx_parser::Diagnostic>>(())
//! ```

#[macro_use]
mod declare;
mod codec;
#[rustfmt::skip]
mod instructions;
#[rustfmt::skip]
pub mod modifier;
mod parts;

pub use codec::Codec;
pub use instructions::*;
pub use parts::Operation;

use std::fmt::{self, Debug, Formatter};

use super::Role;
use parts::{Parts, Sealed};

impl<O: Copy + Debug> Debug for Instruction<O> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.parts().fmt(f)
    }
}

impl<O: Copy + PartialEq> PartialEq for Instruction<O> {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

impl<O: Copy> Instruction<O> {
    /// The instruction's name, such as `cp.async.bulk`.
    pub fn name(&self) -> &'static str {
        self.parts().schema().name
    }

    /// The operands that are present, each with its name and what the instruction does with it.
    pub fn operands(&self) -> impl Iterator<Item = (&'static str, Role, O)> + use<O> {
        let parts = self.parts();
        let fields = parts.schema().operands.iter().zip(parts.operands);
        fields.filter_map(|(&(name, role), operand)| Some((name, role, operand?)))
    }

    /// The same instruction with `word` in a slot; `None` unless it has that slot, empty, and the word is for it.
    pub(crate) fn with_default(&self, slot: &str, word: &str) -> Option<Self> {
        let mut parts = self.parts();
        let slots = parts.schema().modifiers.iter().zip(&mut parts.key.modifiers);
        let ((_, words), code) = { slots }.find(|(it, code)| it.0 == slot && **code == 0)?;
        *code = words.iter().position(|it| *it == word)? as u16 + 1;
        Self::from_parts(&parts)
    }

    /// The same instruction with each operand passed through `change`.
    #[must_use]
    pub fn map<P: Copy>(&self, mut change: impl FnMut(O) -> P) -> Instruction<P> {
        let Parts { key, operands } = self.parts();
        let parts = Parts { key, operands: operands.map(|operand| operand.map(&mut change)) };
        Instruction::from_parts(&parts).expect("the parts of an instruction make one")
    }
}
