//! What the analyses need to know of a mnemonic's [`Semantics`], worked out once for each.

use crate::ast::{Space, Type};
use crate::isa::Semantics;
pub(crate) use crate::isa::{Comparison, Operation, Relation};

/// A mnemonic, decoded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Opcode {
    /// Arithmetic on floats is `Other`.
    pub(crate) operation: Operation,
    /// The type of the result, if that is an integer, bits or a predicate.
    pub(crate) result: Option<Integer>,
    /// Likewise for the operands. It differs for `cvt`, `setp` and `.wide`.
    pub(crate) source: Option<Integer>,
    /// The size of the type, times the length of the vector.
    pub(crate) bytes: Option<u64>,
    /// Whether it has the modifier `.shared`, in any of its forms.
    pub(crate) names_shared: bool,
    /// The threads that must run it together.
    pub(crate) collective: Option<Collective>,
}

/// A type whose values are whole numbers. A predicate is a signed bit, so true is -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Integer {
    pub(crate) bits: u8,
    pub(crate) signed: bool,
}

/// Who must run an instruction together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Collective {
    /// The lanes in its last operand, though not necessarily at the same instruction.
    Members,
    Warp,
    Warpgroup,
    /// A warp, and the whole block unless the barrier has a thread count.
    Barrier,
}

impl Opcode {
    /// Before sm_70 every barrier is aligned.
    pub(crate) fn decode(mnemonic: &str, sm: u16) -> Self {
        let (words, semantics) = (Words(mnemonic), Semantics::of(mnemonic));
        let integer = |ty: Type| {
            let signed = ty.is_signed() || ty == Type::Pred;
            (!ty.is_float() && ty.bits() <= 64).then_some(Integer { bits: ty.bits() as u8, signed })
        };
        let [mut result, source] =
            [semantics.first_type, semantics.last_type].map(|it| it.and_then(integer));
        if semantics.is_wide {
            result = result.map(|narrow| Integer { bits: 64.min(2 * narrow.bits), ..narrow });
        }
        let operation = match semantics.on_integers() {
            // No analysis follows these.
            Operation::Absolute
            | Operation::FindBit
            | Operation::MapToBlock
            | Operation::DynamicStack => Operation::Other,
            operation => operation,
        };
        if words.opcode() == "setp" {
            result = integer(Type::Pred);
        }
        let (bytes, collective) = (words.bytes(), words.collective(operation, sm));
        let names_shared = mnemonic.contains(".shared");
        Self { operation, result, source, bytes, names_shared, collective }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Words<'a>(pub(crate) &'a str);

impl<'a> Words<'a> {
    pub(crate) fn opcode(self) -> &'a str {
        self.0.split('.').next().unwrap_or_default()
    }

    /// The modifiers, with their dots.
    fn modifiers(self) -> impl Iterator<Item = &'a str> {
        let mut rest = &self.0[self.opcode().len()..];
        std::iter::from_fn(move || {
            let end = rest.get(1..)?.find('.').map_or(rest.len(), |dot| dot + 1);
            let word;
            (word, rest) = rest.split_at(end);
            Some(word)
        })
    }

    pub(crate) fn has(self, modifier: &str) -> bool {
        self.modifiers().any(|word| word == modifier)
    }

    pub(crate) fn space(self) -> Option<Space> {
        self.modifiers().find_map(|word| Space::of_modifier(&word[1..]))
    }

    fn bytes(self) -> Option<u64> {
        let element = self.modifiers().find_map(|word| match word {
            ".bf16" => Some(2),
            ".bf16x2" => Some(4),
            _ => Type::from_keyword(word).map(Type::bytes),
        })?;
        let length = self.modifiers().find_map(|word| word.strip_prefix(".v")?.parse::<u8>().ok());
        Some(element * u64::from(length.unwrap_or(1)))
    }

    fn collective(self, operation: Operation, sm: u16) -> Option<Collective> {
        let aligned = self.has(".aligned");
        match (self.opcode(), operation) {
            ("wgmma" | "setmaxnreg", _) => Some(Collective::Warpgroup),
            ("bar", _) if self.has(".warp") => Some(Collective::Members),
            ("bar", _) => Some(Collective::Barrier),
            ("barrier", _) if !self.has(".cluster") => {
                (aligned || sm < 70).then_some(Collective::Barrier)
            }
            (_, Operation::Exchange | Operation::Elect) => {
                self.has(".sync").then_some(Collective::Members)
            }
            (opcode, _) => (aligned || opcode == "wmma").then_some(Collective::Warp),
        }
    }
}
