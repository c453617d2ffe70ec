//! The Rust types that stand for PTX types, and which operations each has.

use self::sealed::Format;
use crate::ast::{Constant, Type};

/// A type that a register can hold: `bool` for predicates, the integers, the floats from [`E4M3`] to `f64`, and
/// pairs of narrow floats.
///
/// The trait is sealed, and so are those that build on it. A release may add types.
pub trait Scalar: sealed::Sealed {
    /// The PTX type. A format that PTX cannot declare, such as [`BF16`], has the `.b` type of its width.
    const TYPE: Type;
}

/// What a [`Ptr`](super::Ptr) can point to: an [`Element`], an [`Mbarrier`](super::Mbarrier) or a
/// [`TensorMap`](super::TensorMap).
pub trait Pointee: sealed::Stored {
    /// The size in memory.
    const BYTES: u32;
}

/// A [`Scalar`] that can be in memory, which is all but `bool`.
pub trait Element: Scalar + Pointee {}

/// A type that can be added and multiplied: a [`Number`], [`F16`], [`BF16`], or a pair of those two, lane by lane.
pub trait Arithmetic: Element {}

/// A type that can be compared: a [`Number`], [`F16`] or [`BF16`].
pub trait Comparable: Arithmetic {}

/// A type with all of arithmetic: integers of 16 bits or more, `f32` and `f64`.
pub trait Number: Comparable {}

/// `u16` to `u64`, and `i16` to `i64`.
pub trait Integer: Number + Bits {}

/// `f32` and `f64`.
pub trait Float: Number {}

/// `f32`, [`F16`], [`BF16`] and their pairs, for which the GPU approximates `exp2` and `tanh`.
pub trait Approximable: Arithmetic {}

/// A type with `and`, `or`, `xor` and `not`: an [`Integer`] or `bool`.
pub trait Bits: Scalar {}

/// Two narrow floats in one register. The low one comes first in memory.
pub trait Pair: Element {
    /// Either of the two.
    type Lane: Element;
}

macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident($bits:ty);)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub $bits);
    )+};
}

formats! {
    /// A half-precision float, as its bits.
    F16(u16);
    /// A bfloat16, as its bits, which are the upper half of an `f32`'s.
    BF16(u16);
    /// An `f32` of which the tensor cores use the upper 19 bits, as its bits.
    TF32(u32);
    /// An 8-bit float with 4 bits of exponent, as its bits. Its largest value is 448.
    E4M3(u8);
    /// An 8-bit float with 5 bits of exponent, as its bits. Its largest value is 57,344.
    E5M2(u8);
    /// A [`Pair`] of [`F16`], as its bits.
    F16x2(u32);
    /// A [`Pair`] of [`BF16`], as its bits.
    BF16x2(u32);
    /// A [`Pair`] of [`E4M3`], as its bits.
    E4M3x2(u16);
    /// A [`Pair`] of [`E5M2`], as its bits.
    E5M2x2(u16);
}

pub(super) mod sealed {
    use crate::ast::{Constant, Type};

    pub trait Sealed: Copy + 'static {
        const FORMAT: Format;

        fn constant(self) -> Constant;
    }

    pub trait Stored: Copy + 'static {
        /// The type by which memory is declared and accessed. Loads and stores have no `.f16`.
        const STORED: Type;
    }

    /// A type as an instruction names it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Format {
        Plain(Type),
        Bf16,
        Bf16x2,
        Tf32,
        E4m3,
        E4m3x2,
        E5m2,
        E5m2x2,
    }
}

impl Format {
    pub(super) const fn keyword(self) -> &'static str {
        match self {
            Self::Plain(ty) => ty.keyword(),
            Self::Bf16 => ".bf16",
            Self::Bf16x2 => ".bf16x2",
            Self::Tf32 => ".tf32",
            Self::E4m3 => ".e4m3",
            Self::E4m3x2 => ".e4m3x2",
            Self::E5m2 => ".e5m2",
            Self::E5m2x2 => ".e5m2x2",
        }
    }

    /// A number that no other format has, and that is not 0.
    #[inline]
    pub(super) const fn code(self) -> u8 {
        match self {
            Self::Bf16 => 1,
            Self::Bf16x2 => 2,
            Self::Tf32 => 3,
            Self::E4m3 => 4,
            Self::E4m3x2 => 5,
            Self::E5m2 => 6,
            Self::E5m2x2 => 7,
            Self::Plain(ty) => 8 + ty as u8,
        }
    }

    #[inline]
    pub(super) const fn is_float(self) -> bool {
        if let Self::Plain(ty) = self { ty.is_float() } else { true }
    }

    /// Whether it is `.f16`, `.bf16` or a pair of them. Their arithmetic takes no constants.
    #[inline]
    pub(super) const fn is_half(self) -> bool {
        matches!(self, Self::Plain(Type::F16 | Type::F16x2) | Self::Bf16 | Self::Bf16x2)
    }
}

impl From<Type> for Format {
    #[inline]
    fn from(ty: Type) -> Self {
        Self::Plain(ty)
    }
}

macro_rules! scalars {
    ($($rust:ty: $ptx:ident $(as $format:ident)?, |$value:ident| $constant:expr $(, $marker:ident)*;)+) => {$(
        impl Scalar for $rust {
            const TYPE: Type = Type::$ptx;
        }

        impl sealed::Sealed for $rust {
            const FORMAT: Format = [$(Format::$format,)? Format::Plain(Type::$ptx)][0];

            #[inline]
            fn constant(self) -> Constant {
                let $value = self;
                $constant
            }
        }

        $(marker!($marker for $rust);)*
    )+};
}

/// Implements a trait together with those that it builds on.
macro_rules! marker {
    (Element for $rust:ty) => {
        impl Element for $rust {}

        impl Pointee for $rust {
            const BYTES: u32 = Self::TYPE.bits() / 8;
        }

        impl sealed::Stored for $rust {
            const STORED: Type = stored(Self::TYPE);
        }
    };
    (Integer for $rust:ty) => {
        impl Integer for $rust {}
        impl Bits for $rust {}
        marker!(Number for $rust);
    };
    (Number for $rust:ty) => {
        impl Number for $rust {}
        impl Comparable for $rust {}
        impl Arithmetic for $rust {}
        marker!(Element for $rust);
    };
    ($other:ident for $rust:ty) => {
        impl $other for $rust {}
    };
}

scalars! {
    bool: Pred, |value| Constant::Signed(value.into()), Bits;
    u8: U8, |value| Constant::Signed(value.into()), Element;
    i8: S8, |value| Constant::Signed(value.into()), Element;
    u16: U16, |value| Constant::Signed(value.into()), Integer;
    i16: S16, |value| Constant::Signed(value.into()), Integer;
    u32: U32, |value| Constant::Signed(value.into()), Integer;
    i32: S32, |value| Constant::Signed(value.into()), Integer;
    u64: U64, |value| i64::try_from(value).map_or(Constant::Unsigned(value), Constant::Signed), Integer;
    i64: S64, |value| Constant::Signed(value), Integer;
    f32: F32, |value| Constant::F32(value.to_bits()), Number, Float, Approximable;
    f64: F64, |value| Constant::F64(value.to_bits()), Number, Float;
    F16: F16, |value| Constant::Signed(value.0.into()), Element, Arithmetic, Comparable, Approximable;
    BF16: B16 as Bf16, |value| Constant::Signed(value.0.into()), Element, Arithmetic, Comparable, Approximable;
    F16x2: F16x2, |value| Constant::Signed(value.0.into()), Element, Arithmetic, Approximable;
    BF16x2: B32 as Bf16x2, |value| Constant::Signed(value.0.into()), Element, Arithmetic, Approximable;
    TF32: B32 as Tf32, |value| Constant::Signed(value.0.into()), Element;
    E4M3: B8 as E4m3, |value| Constant::Signed(value.0.into()), Element;
    E5M2: B8 as E5m2, |value| Constant::Signed(value.0.into()), Element;
    E4M3x2: B16 as E4m3x2, |value| Constant::Signed(value.0.into()), Element;
    E5M2x2: B16 as E5m2x2, |value| Constant::Signed(value.0.into()), Element;
}

impl Pair for F16x2 {
    type Lane = F16;
}

impl Pair for BF16x2 {
    type Lane = BF16;
}

impl Pair for E4M3x2 {
    type Lane = E4M3;
}

impl Pair for E5M2x2 {
    type Lane = E5M2;
}

/// The kinds of register that a function declares, each with the stem of its names.
pub(super) const CLASSES: [(Type, &str); 6] = [
    (Type::Pred, "%p"),
    (Type::B16, "%rs"),
    (Type::B32, "%r"),
    (Type::B64, "%rd"),
    (Type::F32, "%f"),
    (Type::F64, "%fd"),
];

/// The index into [`CLASSES`] of the registers that hold a type.
pub(super) const fn class(ty: Type) -> usize {
    match (ty, ty.bits()) {
        (Type::Pred, _) => 0,
        (Type::F32, _) => 4,
        (Type::F64, _) => 5,
        (_, ..=16) => 1,
        (_, 32) => 2,
        _ => 3,
    }
}

/// The type of the registers that hold a type.
pub(super) const fn held(ty: Type) -> Type {
    CLASSES[class(ty)].0
}

/// The `.b` type of the same width, or `.pred`.
pub(super) const fn untyped(ty: Type) -> Type {
    match ty.bits() {
        1 => Type::Pred,
        8 => Type::B8,
        16 => Type::B16,
        32 => Type::B32,
        _ => Type::B64,
    }
}

/// The type by which a scalar is loaded and stored.
pub(super) const fn stored(ty: Type) -> Type {
    if matches!(ty, Type::F16 | Type::F16x2) { untyped(ty) } else { ty }
}
