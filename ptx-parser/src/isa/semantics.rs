//! What a mnemonic does, as the lints and the optimiser need to know it.

use super::{Comparison, Operation};
use crate::ast::{Space, Type};

/// Modifiers that give an access an order or a scope.
const ORDERS: &[&str] = &[
    "weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "cluster", "gpu", "sys",
];
const ATOMIC_OPERATIONS: &[&str] =
    &["add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"];

/// A mnemonic, decoded. It need not be valid; [`Mnemonic`](super::Mnemonic) tells that.
///
/// ```
/// use ptx_parser::isa::{Float, Operation, Rounding, Semantics};
///
/// let it = Semantics::of("fma.rn.ftz.f32");
/// assert_eq!((it.operation, it.float), (Operation::MultiplyAdd, Some(Float::F32)));
/// assert!(it.rounding == Some(Rounding::Nearest) && it.flushes && !it.has_other_modifiers);
/// assert_eq!(it.on_integers(), Operation::Other);
/// assert!(Semantics::of("min.relu.s32").has_other_modifiers);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Semantics {
    /// What it does.
    pub operation: Operation,
    /// Its first type, which in a conversion is that of the result. `None` for a format such as `.bf16`.
    pub first_type: Option<Type>,
    /// Its last type, likewise: that of the operands.
    pub last_type: Option<Type>,
    /// The format of the operands, if that is floating point.
    pub float: Option<Float>,
    /// The rounding that it asks for.
    pub rounding: Option<Rounding>,
    /// The first state space that it names.
    pub space: Option<Space>,
    /// The length of its vector, or 1.
    pub lanes: u8,
    /// `.ftz`
    pub flushes: bool,
    /// `.sat`
    pub saturates: bool,
    /// `.wide`
    pub is_wide: bool,
    /// `addc`, `subc` and `madc`
    pub reads_carry: bool,
    /// `.cc`
    pub sets_carry: bool,
    /// Whether it is volatile, or has a memory order or a scope.
    pub is_ordered: bool,
    /// Whether it has a modifier whose meaning none of these fields gives, such as `.relu` or `.shared::cluster`.
    pub has_other_modifiers: bool,
}

/// A floating-point format that has arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Float {
    /// `.f16`
    F16,
    /// `.f16x2`
    F16x2,
    /// `.bf16`
    Bf16,
    /// `.bf16x2`
    Bf16x2,
    /// `.f32`
    F32,
    /// `.f32x2`
    F32x2,
    /// `.f64`
    F64,
}

impl Float {
    const ALL: [Self; 7] =
        [Self::F16, Self::F16x2, Self::Bf16, Self::Bf16x2, Self::F32, Self::F32x2, Self::F64];

    /// The modifier, with its dot.
    pub const fn keyword(self) -> &'static str {
        match self {
            Self::F16 => ".f16",
            Self::F16x2 => ".f16x2",
            Self::Bf16 => ".bf16",
            Self::Bf16x2 => ".bf16x2",
            Self::F32 => ".f32",
            Self::F32x2 => ".f32x2",
            Self::F64 => ".f64",
        }
    }

    /// The untyped type of the same width.
    pub const fn container(self) -> Type {
        match self {
            Self::F16 | Self::Bf16 => Type::B16,
            Self::F16x2 | Self::Bf16x2 | Self::F32 => Type::B32,
            Self::F32x2 | Self::F64 => Type::B64,
        }
    }
}

/// How a result is rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rounding {
    /// `.rn`
    Nearest,
    /// `.rz`, `.rm` and `.rp`
    Directed,
    /// `.rni`
    NearestInteger,
    /// `.rzi`
    Truncate,
    /// `.rmi`
    Floor,
    /// `.rpi`
    Ceiling,
    /// `.approx`
    Approximate,
    /// `.full`: approximate, over the whole range.
    FullRange,
}

impl Semantics {
    /// Decodes an opcode with its modifiers, such as `ld.global.u32`.
    pub fn of(mnemonic: &str) -> Self {
        let mut words = mnemonic.split('.');
        let opcode = words.next().unwrap_or_default();
        let space = words.clone().find_map(Space::of_modifier);
        let mut this = Self {
            operation: Operation::of(mnemonic, space),
            first_type: None,
            last_type: None,
            float: None,
            rounding: None,
            space,
            lanes: 1,
            flushes: false,
            saturates: false,
            is_wide: false,
            reads_carry: matches!(opcode, "addc" | "subc" | "madc"),
            sets_carry: false,
            is_ordered: false,
            has_other_modifiers: false,
        };
        let mut is_first = true;
        for word in words {
            let ty = Type::ALL.iter().copied().find(|it| it.keyword()[1..] == *word);
            let float = Float::ALL.into_iter().find(|it| it.keyword()[1..] == *word);
            if ty.is_none() && float.is_none() {
                this.note(word);
                continue;
            }
            (this.last_type, this.float) = (ty, float);
            if std::mem::take(&mut is_first) {
                this.first_type = ty;
            }
        }
        this
    }

    /// The operation, except that arithmetic is `Other` unless it is on whole numbers of up to 64 bits, and wraps.
    pub fn on_integers(&self) -> Operation {
        use Operation::*;
        let is_whole = |ty: Option<Type>| ty.is_some_and(|it| !it.is_float() && it.bits() <= 64);
        let wraps = is_whole(self.first_type)
            && is_whole(self.last_type)
            && !(self.saturates || self.reads_carry || self.has_other_modifiers);
        match self.operation {
            Convert | Add | Subtract | Negate | Absolute | Multiply | MultiplyAdd | Divide
            | Remainder | Reciprocal | SquareRoot | Transcendental | Minimum | Maximum
            | Compare(_)
                if !wraps =>
            {
                Other
            }
            operation => operation,
        }
    }

    /// Whether the result is an approximation, whose last bits the ISA leaves open.
    pub fn is_approximate(&self) -> bool {
        matches!(self.rounding, Some(Rounding::Approximate | Rounding::FullRange))
    }

    /// The mnemonic of a load, store or atomic, with `space` in the place of any that it names.
    pub fn access_in(mnemonic: &str, space: Space) -> String {
        let words = mnemonic.split('.').filter(|word| Space::of_modifier(word).is_none());
        let mut words = Vec::from_iter(words);
        let after_order = words.iter().rposition(|word| ORDERS.contains(word)).unwrap_or(0);
        words.insert(after_order + 1, &space.keyword()[1..]);
        words.join(".")
    }

    fn note(&mut self, word: &str) {
        match word {
            "rn" => self.rounding = Some(Rounding::Nearest),
            "rz" | "rm" | "rp" => self.rounding = Some(Rounding::Directed),
            "rni" => self.rounding = Some(Rounding::NearestInteger),
            "rzi" => self.rounding = Some(Rounding::Truncate),
            "rmi" => self.rounding = Some(Rounding::Floor),
            "rpi" => self.rounding = Some(Rounding::Ceiling),
            "approx" => self.rounding = Some(Rounding::Approximate),
            "full" => self.rounding = Some(Rounding::FullRange),
            "ftz" => self.flushes = true,
            "sat" => self.saturates = true,
            "wide" => self.is_wide = true,
            "cc" => self.sets_carry = true,
            "v2" | "v4" | "v8" => self.lanes = word.as_bytes()[1] - b'0',
            _ if ORDERS.contains(&word) => self.is_ordered = true,
            _ => self.has_other_modifiers |= !self.is_implied(word),
        }
    }

    /// Whether the operation or the space already says what this modifier does.
    fn is_implied(&self, word: &str) -> bool {
        match (self.operation, word) {
            (Operation::Compare(_), _) => Comparison::of_modifier(word).is_some(),
            (Operation::Atomic, _) if ATOMIC_OPERATIONS.contains(&word) => true,
            (Operation::Multiply | Operation::MultiplyAdd, "lo")
            | (Operation::FromGeneric(_), "to")
            | (_, "shared::cta" | "param::func") => true,
            _ => !word.contains(':') && Space::of_modifier(word).is_some(),
        }
    }
}
