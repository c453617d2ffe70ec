//! The Rust types that stand for PTX types, and which operations each has.

use crate::ast::{Constant, Type};

/// A type that a register can hold: `bool` for predicates, the integers, [`F16`], `f32` and `f64`.
///
/// The trait is sealed, and so are those that build on it. A release may add types.
pub trait Scalar: sealed::Sealed {
    /// The PTX type.
    const TYPE: Type;
}

/// A [`Scalar`] that can be in memory, which is all but `bool`.
pub trait Element: Scalar {}

/// A type with arithmetic: integers of 16 bits or more, `f32` and `f64`.
pub trait Number: Element {}

/// `u16` to `u64`, and `i16` to `i64`.
pub trait Integer: Number + Bits {}

/// `f32` and `f64`.
pub trait Float: Number {}

/// A type with `and`, `or`, `xor` and `not`: an [`Integer`] or `bool`.
pub trait Bits: Scalar {}

/// A half-precision float, as its bits. It can be loaded, stored and converted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct F16(pub u16);

pub(super) mod sealed {
    pub trait Sealed: Copy + 'static {
        fn constant(self) -> crate::ast::Constant;
    }
}

macro_rules! scalars {
    ($($rust:ty: $ptx:ident, |$value:ident| $constant:expr $(, $marker:ident)*;)+) => {$(
        impl Scalar for $rust {
            const TYPE: Type = Type::$ptx;
        }

        impl sealed::Sealed for $rust {
            #[inline]
            fn constant(self) -> Constant {
                let $value = self;
                $constant
            }
        }

        $(impl $marker for $rust {})*
    )+};
}

scalars! {
    bool: Pred, |value| Constant::Signed(value.into()), Bits;
    u8: U8, |value| Constant::Signed(value.into()), Element;
    i8: S8, |value| Constant::Signed(value.into()), Element;
    u16: U16, |value| Constant::Signed(value.into()), Element, Number, Integer, Bits;
    i16: S16, |value| Constant::Signed(value.into()), Element, Number, Integer, Bits;
    u32: U32, |value| Constant::Signed(value.into()), Element, Number, Integer, Bits;
    i32: S32, |value| Constant::Signed(value.into()), Element, Number, Integer, Bits;
    u64: U64, |value| i64::try_from(value).map_or(Constant::Unsigned(value), Constant::Signed), Element, Number, Integer, Bits;
    i64: S64, |value| Constant::Signed(value), Element, Number, Integer, Bits;
    F16: F16, |value| Constant::Signed(value.0.into()), Element;
    f32: F32, |value| Constant::F32(value.to_bits()), Element, Number, Float;
    f64: F64, |value| Constant::F64(value.to_bits()), Element, Number, Float;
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

/// The type by which memory is declared and accessed. Loads and stores have no `.f16`.
pub(super) const fn stored(ty: Type) -> Type {
    if matches!(ty, Type::F16) { Type::B16 } else { ty }
}
