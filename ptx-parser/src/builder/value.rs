//! The handles that instructions take and give.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Not;

use super::pointer::Facts;
use super::scalar::Scalar;
use crate::ast::{Constant, Name, Operand};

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

/// An operand without a Rust type, for [`emit`](super::FunctionBuilder::emit),
/// [`raw`](super::FunctionBuilder::raw) and calls. Every handle and every scalar converts to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arg {
    pub(super) operand: Operand,
    pub(super) owner: Owner,
    /// The type of the register or constant, if it came from a typed handle.
    pub(super) ty: Option<crate::ast::Type>,
    /// What is known of the address, if it came from a pointer.
    pub(super) pointer: Option<Facts>,
}

impl Arg {
    /// `_`, for a result that is not wanted.
    pub const SINK: Self = Self::untyped(Operand::Sink, Owner::ANY);

    #[inline]
    pub(super) const fn untyped(operand: Operand, owner: Owner) -> Self {
        Self { operand, owner, ty: None, pointer: None }
    }
}

impl<T: Scalar> Reg<T> {
    /// The register as an untyped operand.
    pub fn arg(self) -> Arg {
        self.into()
    }

    #[inline]
    pub(super) fn named(name: Name, owner: Owner) -> Self {
        Self { name, owner, ty: PhantomData }
    }

    /// The same register, for a type that the same kind of register holds.
    #[inline]
    pub(super) fn retyped<U: Scalar>(self) -> Reg<U> {
        Reg::named(self.name, self.owner)
    }
}

impl<T: Scalar> Value<T> {
    /// The constant with these bits.
    pub(super) fn of_integer(bits: i64) -> Self {
        let operand = Operand::Constant(Constant::Signed(bits));
        Self::new(Arg { ty: Some(T::TYPE), ..Arg::untyped(operand, Owner::ANY) })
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

    /// The value of a constant that is written as an integer.
    #[inline]
    pub(super) fn integer(self) -> Option<i64> {
        if let Operand::Constant(constant) = self.0.operand { constant.integer() } else { None }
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
        Self { ty: Some(T::TYPE), ..Self::untyped(Operand::Name(register.name), register.owner) }
    }
}

impl<T: Scalar> From<T> for Arg {
    #[inline]
    fn from(constant: T) -> Self {
        Self {
            ty: Some(T::TYPE),
            ..Self::untyped(Operand::Constant(constant.constant()), Owner::ANY)
        }
    }
}

impl<T: Scalar> From<Value<T>> for Arg {
    #[inline]
    fn from(value: Value<T>) -> Self {
        value.0
    }
}
