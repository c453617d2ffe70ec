//! The macros that turn the generated lists into types.

macro_rules! modifiers {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident $word:literal,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = $word] $variant,)+
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            pub(super) const WORDS: &[&str] = &[$($word),+];

            /// The modifier as PTX spells it, without its dot.
            #[inline]
            pub const fn word(self) -> &'static str {
                Self::WORDS[self as usize]
            }
        }

        impl std::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, ".{}", self.word())
            }
        }
    )+};
}

/// Each instruction lists its required modifiers, optional modifiers, flags, required operands and
/// optional operands. Its schema has them in that order.
macro_rules! instructions {
    ($(
        #[doc = $about:literal]
        $index:literal $name:ident $opcode:literal
        [$($required:ident $required_slot:literal $required_type:ident,)*]
        [$($optional:ident $optional_slot:literal $optional_type:ident,)*]
        [$($flag:ident $flag_word:literal,)*]
        [$(#[doc = $operand_doc:literal] $operand:ident $operand_name:literal $operand_role:ident,)*]
        [$(#[doc = $extra_doc:literal] $extra:ident $extra_name:literal $extra_role:ident,)*]
    )+) => {
        /// Any instruction, without its guard.
        #[derive(Clone, Copy)]
        #[non_exhaustive]
        pub enum Instruction<O> {
            $(#[doc = $about] $name($name<O>),)+
        }

        pub(super) static SCHEMAS: &[Schema] = &[$(Schema {
            name: $opcode,
            modifiers: &[
                $(($required_slot, modifier::$required_type::WORDS),)*
                $(($optional_slot, modifier::$optional_type::WORDS),)*
                $(($flag_word, &[$flag_word]),)*
            ],
            operands: &[$(($operand_name, Role::$operand_role),)* $(($extra_name, Role::$extra_role),)*],
        }),+];

        impl<O: Copy> Sealed<O> for Instruction<O> {
            fn parts(&self) -> Parts<O> {
                match self {
                    $(Self::$name(it) => it.parts(),)+
                }
            }
        }

        impl<O: Copy> Instruction<O> {
            #[allow(unused_variables)]
            pub(super) fn from_parts(parts: &Parts<O>) -> Option<Self> {
                let (modifiers, operands) = (parts.key.modifiers, parts.operands);
                Some(match parts.key.schema {
                    $($index => {
                        let [$($required,)* $($optional,)* $($flag,)* ..] = modifiers;
                        let [$($operand,)* $($extra,)* ..] = operands;
                        Self::$name($name {
                            $($required: *value(modifier::$required_type::ALL, $required)?,)*
                            $($optional: value(modifier::$optional_type::ALL, $optional).copied(),)*
                            $($flag: $flag != 0,)*
                            $($operand: $operand?,)*
                            $($extra,)*
                            operand_type: PhantomData,
                        })
                    })+
                    _ => return None,
                })
            }
        }

        $(
            #[doc = $about]
            #[derive(Clone, Copy)]
            pub struct $name<O> {
                $(#[doc = $required_slot] pub $required: modifier::$required_type,)*
                $(#[doc = $optional_slot] pub $optional: Option<modifier::$optional_type>,)*
                $(#[doc = $flag_word] pub $flag: bool,)*
                $(#[doc = $operand_doc] pub $operand: O,)*
                $(#[doc = $extra_doc] pub $extra: Option<O>,)*
                /// Being private, it also leaves room for the fields of later versions.
                operand_type: PhantomData<O>,
            }

            impl<O> $name<O> {
                /// The instruction with only the modifiers and operands that all its forms have.
                pub fn new($($required: modifier::$required_type,)* $($operand: O,)*) -> Self {
                    Self {
                        $($required,)* $($optional: None,)* $($flag: false,)* $($operand,)* $($extra: None,)*
                        operand_type: PhantomData,
                    }
                }

                $(
                    /// Sets this modifier.
                    #[must_use]
                    pub fn $optional(mut self, modifier: modifier::$optional_type) -> Self {
                        self.$optional = Some(modifier);
                        self
                    }
                )*

                $(
                    /// Adds this modifier.
                    #[must_use]
                    pub fn $flag(mut self) -> Self {
                        self.$flag = true;
                        self
                    }
                )*

                $(
                    /// Sets this operand.
                    #[must_use]
                    pub fn $extra(mut self, operand: O) -> Self {
                        self.$extra = Some(operand);
                        self
                    }
                )*
            }

            impl<O: Copy> Sealed<O> for $name<O> {
                #[inline]
                fn parts(&self) -> Parts<O> {
                    Parts::new(
                        $index,
                        &[
                            $(self.$required as u16 + 1,)*
                            $(match self.$optional { Some(it) => it as u16 + 1, None => 0 },)*
                            $(self.$flag as u16,)*
                        ],
                        &[$(Some(self.$operand),)* $(self.$extra,)*],
                    )
                }
            }

            impl<O: Copy + Debug> Debug for $name<O> {
                fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                    self.parts().fmt(f)
                }
            }

            impl<O> From<$name<O>> for Instruction<O> {
                fn from(instruction: $name<O>) -> Self {
                    Self::$name(instruction)
                }
            }
        )+
    };
}
