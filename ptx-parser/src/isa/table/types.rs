//! The modifiers that name a type or a state space.

/// Which registers can hold a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// `.pred`.
    Predicate,
    /// Untyped bits, which any register of the size holds.
    Bits,
    /// An unsigned integer.
    Unsigned,
    /// A signed integer.
    Signed,
    /// A floating-point type that registers can be declared with.
    Float,
    /// A format that has no registers of its own and lives in untyped ones.
    Packed,
}

/// A type that a modifier or an operand declaration names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The name, without its dot.
    pub name: &'static str,
    /// Which registers can hold it.
    pub class: Class,
    /// The size in bits.
    pub bits: u16,
}

macro_rules! formats {
    ($($class:ident { $($name:ident $bits:literal),* })*) => {
        impl Format {
            /// Every type.
            pub const ALL: &[Self] =
                &[$($(Self { name: stringify!($name), class: Class::$class, bits: $bits },)*)*];

            /// The type of this name, which has no dot.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($(stringify!($name) => {
                        Some(Self { name: stringify!($name), class: Class::$class, bits: $bits })
                    })*)*
                    _ => None,
                }
            }
        }
    };
}

formats! {
    Predicate { pred 1 }
    Bits { b1 1, b2 2, b4 4, b8 8, b16 16, b32 32, b64 64, b128 128 }
    Unsigned { u2 2, u4 4, u8 8, u16 16, u32 32, u64 64 }
    Signed { s2 2, s4 4, s8 8, s16 16, s32 32, s64 64 }
    Float { f16 16, f16x2 32, f32 32, f64 64 }
    Packed { u8x4 32, s8x4 32, u16x2 32, s16x2 32 }
    Packed { bf16 16, bf16x2 32, tf32 32, f32x2 64 }
    Packed { e4m3 8, e5m2 8, e3m2 6, e2m3 6, e2m1 4, ue8m0 8, ue4m3 8, ue5m3 8 }
    Packed { e4m3x2 16, e5m2x2 16, e3m2x2 16, e2m3x2 16, e2m1x2 8 }
    Packed { ue8m0x2 16, ue5m3x2 16, s2f6x2 16 }
    Packed { e4m3x4 32, e5m2x4 32, e3m2x4 32, e2m3x4 32, e2m1x4 16, e2m1p4x4 32, ue8m0x4 32 }
    Packed { b8x16 128, b6x16_p32 128, b4x16_p64 128 }
}

impl Format {
    /// The type of the same class and another size.
    pub fn resized(self, bits: usize) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.class == self.class && usize::from(it.bits) == bits)
    }
}

/// Whether a modifier, given without its dot, names a state space.
pub(super) fn is_space(word: &str) -> bool {
    let space = word.split_once("::").map_or(word, |(space, _)| space);
    matches!(space, "global" | "shared" | "const" | "local" | "param")
}
