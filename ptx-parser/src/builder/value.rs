//! The handles that instructions take and give.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Not;

use super::scalar::{Element, Scalar};
use crate::ast::{Name, Operand, Space};

/// The function that a handle belongs to. It is unique in the process, so a handle of another module is noticed too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Owner(u32);

impl Owner {
    /// For constants, which are valid anywhere.
    pub(super) const ANY: Self = Self(0);

    pub(super) fn new() -> Self {
        static NEXT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(1);
        Self(NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
    }
}

/// A register that holds a `T`. It is valid in the function that made it.
#[derive(Clone, Copy, Debug)]
pub struct Reg<T> {
    pub(super) name: Name,
    pub(super) owner: Owner,
    pub(super) ty: PhantomData<T>,
}

/// A register or a constant of type `T`. Instructions take anything that converts to it: a [`Reg<T>`], a `T`, or
/// `!predicate`. Constants are equal if their bits are.
#[derive(Clone, Copy, Debug)]
pub struct Value<T>(pub(super) Arg, PhantomData<T>);

/// The address of a `T`, in a state space that the builder tracks.
#[derive(Clone, Copy, Debug)]
pub struct Ptr<T> {
    /// A 64-bit register, or a variable.
    pub(super) base: Name,
    pub(super) is_variable: bool,
    pub(super) offset: i64,
    /// `None` for a generic address.
    pub(super) space: Option<Space>,
    pub(super) owner: Owner,
    ty: PhantomData<T>,
}

/// An operand without a Rust type, for [`emit`](super::FunctionBuilder::emit),
/// [`raw`](super::FunctionBuilder::raw) and calls. Every handle and every scalar converts to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arg {
    pub(super) operand: Operand,
    pub(super) owner: Owner,
    /// The type of the register or constant, if it came from a typed handle.
    pub(super) ty: Option<crate::ast::Type>,
}

impl Arg {
    /// `_`, for a result that is not wanted.
    pub const SINK: Self = Self::untyped(Operand::Sink, Owner::ANY);

    #[inline]
    pub(super) const fn untyped(operand: Operand, owner: Owner) -> Self {
        Self { operand, owner, ty: None }
    }
}

impl<T: Scalar> Reg<T> {
    /// The register as an untyped operand.
    pub fn arg(self) -> Arg {
        self.into()
    }
}

impl<T> Value<T> {
    /// The register or constant as an untyped operand.
    pub fn arg(self) -> Arg {
        self.0
    }

    pub(super) fn new(arg: Arg) -> Self {
        Self(arg, PhantomData)
    }
}

impl<T: Element> Ptr<T> {
    /// A generic pointer, from the address in a register. It moves when that register is assigned to.
    pub fn generic(address: Reg<u64>) -> Self {
        Self::in_register(address, None)
    }

    /// The address `elements` further on, which costs no instruction.
    #[must_use]
    pub fn offset(self, elements: i32) -> Self {
        Self {
            offset: self.offset.wrapping_add(i64::from(elements) * T::TYPE.bytes().cast_signed()),
            ..self
        }
    }

    /// The same address, for another type.
    #[must_use]
    pub fn cast<U: Element>(self) -> Ptr<U> {
        let Self { base, is_variable, offset, space, owner, .. } = self;
        Ptr { base, is_variable, offset, space, owner, ty: PhantomData }
    }

    /// The state space; `None` for a generic pointer.
    pub fn space(self) -> Option<Space> {
        self.space
    }

    /// The address as an untyped operand, without its brackets.
    pub fn arg(self) -> Arg {
        self.into()
    }

    pub(super) fn in_register(address: Reg<u64>, space: Option<Space>) -> Self {
        Self {
            base: address.name,
            is_variable: false,
            offset: 0,
            space,
            owner: address.owner,
            ty: PhantomData,
        }
    }

    pub(super) fn to_variable(base: Name, space: Space, owner: Owner) -> Self {
        Self { base, is_variable: true, offset: 0, space: Some(space), owner, ty: PhantomData }
    }
}

/// Deriving would ask for `T: Eq + Hash`, and so keep handles of floats from being the keys of a map.
macro_rules! compare_by {
    ($($handle:ident: |$this:ident| $key:expr;)+) => {$(
        impl<T> PartialEq for $handle<T> {
            fn eq(&self, other: &Self) -> bool {
                let key = |$this: &Self| $key;
                key(self) == key(other)
            }
        }

        impl<T> Eq for $handle<T> {}

        impl<T> Hash for $handle<T> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                let $this = self;
                $key.hash(state);
            }
        }
    )+};
}

compare_by! {
    Reg: |register| (register.name, register.owner);
    Value: |value| value.0;
    Ptr: |pointer| (pointer.base, pointer.offset, pointer.space, pointer.owner);
}

impl Not for Reg<bool> {
    type Output = Value<bool>;

    fn not(self) -> Value<bool> {
        !Value::from(self)
    }
}

impl Not for Value<bool> {
    type Output = Self;

    fn not(self) -> Self {
        let operand = match self.0.operand {
            Operand::Name(name) => Operand::Not(name),
            Operand::Not(name) => Operand::Name(name),
            constant => Arg::from(constant == Arg::from(false).operand).operand,
        };
        Self::new(Arg { operand, ..self.0 })
    }
}

impl<T: Scalar> From<Reg<T>> for Value<T> {
    #[inline]
    fn from(register: Reg<T>) -> Self {
        Self::new(register.into())
    }
}

impl<T: Scalar> From<T> for Value<T> {
    #[inline]
    fn from(constant: T) -> Self {
        Self::new(constant.into())
    }
}

impl<T: Scalar> From<Reg<T>> for Arg {
    #[inline]
    fn from(register: Reg<T>) -> Self {
        Self { operand: Operand::Name(register.name), owner: register.owner, ty: Some(T::TYPE) }
    }
}

impl<T: Scalar> From<T> for Arg {
    #[inline]
    fn from(constant: T) -> Self {
        Self {
            operand: Operand::Constant(constant.constant()),
            owner: Owner::ANY,
            ty: Some(T::TYPE),
        }
    }
}

impl<T: Scalar> From<Value<T>> for Arg {
    #[inline]
    fn from(value: Value<T>) -> Self {
        value.0
    }
}

impl<T: Element> From<Ptr<T>> for Arg {
    #[inline]
    fn from(pointer: Ptr<T>) -> Self {
        let Ptr { base, offset, owner, .. } = pointer;
        Self::untyped(
            if offset == 0 { Operand::Name(base) } else { Operand::Offset(base, offset) },
            owner,
        )
    }
}
