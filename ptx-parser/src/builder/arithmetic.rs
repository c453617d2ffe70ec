//! Arithmetic, logic, comparison and conversion, with the meaning that Rust gives them.

use super::function::{FunctionBuilder, Op};
use super::scalar::{Bits, Element, Float, Integer, Number, Scalar, untyped};
use super::value::{Reg, Value};
use crate::ast::Type;

/// Declares methods with operands of one type, given the mnemonic for integers and the one for floats.
macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident<$bound:ident>($($operand:ident),+) -> $result:ty = $integer:literal, $float:literal;)+) => {$(
        $(#[$doc])*
        #[inline]
        #[track_caller]
        pub fn $name<T: $bound>(&mut self, $($operand: impl Into<Value<T>>),+) -> Reg<$result> {
            let start = if T::TYPE.is_float() { $float } else { $integer };
            self.compute(Op::typed(start, T::TYPE), [$($operand.into().0),+])
        }
    )+};
}

/// Declares methods that work on bits.
macro_rules! logic {
    ($($(#[$doc:meta])* $name:ident($($operand:ident),+);)+) => {$(
        $(#[$doc])*
        #[inline]
        #[track_caller]
        pub fn $name<T: Bits>(&mut self, $($operand: impl Into<Value<T>>),+) -> Reg<T> {
            self.compute(Op::typed(stringify!($name), untyped(T::TYPE)), [$($operand.into().0),+])
        }
    )+};
}

/// Integers wrap. Floats round to nearest, and ptxas fuses no multiply with an add: [`mul_add`](Self::mul_add) does.
/// Dividing an integer by zero gives an unspecified number.
impl FunctionBuilder<'_> {
    operations! {
        /// `a + b`
        add<Number>(a, b) -> T = "add", "add.rn";
        /// `a - b`
        sub<Number>(a, b) -> T = "sub", "sub.rn";
        /// `a * b`
        mul<Number>(a, b) -> T = "mul.lo", "mul.rn";
        /// `a / b`
        div<Number>(a, b) -> T = "div", "div.rn";
        /// `a % b`
        rem<Integer>(a, b) -> T = "rem", "rem";
        /// `a * b + c`, for floats with one rounding.
        mul_add<Number>(a, b, c) -> T = "mad.lo", "fma.rn";
        /// The smaller one. A NaN loses to a number.
        min<Number>(a, b) -> T = "min", "min";
        /// The larger one. A NaN loses to a number.
        max<Number>(a, b) -> T = "max", "max";
        /// The square root.
        sqrt<Float>(a) -> T = "sqrt.rn", "sqrt.rn";
        /// `a == b`
        eq<Number>(a, b) -> bool = "setp.eq", "setp.eq";
        /// `a != b`, which holds if either is NaN.
        ne<Number>(a, b) -> bool = "setp.ne", "setp.neu";
        /// `a < b`
        lt<Number>(a, b) -> bool = "setp.lt", "setp.lt";
        /// `a <= b`
        le<Number>(a, b) -> bool = "setp.le", "setp.le";
        /// `a > b`
        gt<Number>(a, b) -> bool = "setp.gt", "setp.gt";
        /// `a >= b`
        ge<Number>(a, b) -> bool = "setp.ge", "setp.ge";
    }

    logic! {
        /// `a & b`
        and(a, b);
        /// `a | b`
        or(a, b);
        /// `a ^ b`
        xor(a, b);
        /// `!a`
        not(a);
    }

    /// `-a`
    #[track_caller]
    pub fn neg<T: Number>(&mut self, a: impl Into<Value<T>>) -> Reg<T> {
        self.compute(Op::typed("neg", signed(T::TYPE)), [a.into().0])
    }

    /// The absolute value.
    #[track_caller]
    pub fn abs<T: Number>(&mut self, a: impl Into<Value<T>>) -> Reg<T> {
        self.compute(
            Op::typed(if signed(T::TYPE) == T::TYPE { "abs" } else { "mov" }, T::TYPE),
            [a.into().0],
        )
    }

    /// `a << bits`. Shifting by the width or more gives 0.
    #[track_caller]
    pub fn shl<T: Integer>(
        &mut self,
        a: impl Into<Value<T>>,
        bits: impl Into<Value<u32>>,
    ) -> Reg<T> {
        self.compute(Op::typed("shl", untyped(T::TYPE)), [a.into().0, bits.into().0])
    }

    /// `a >> bits`, which keeps the sign of a signed type. Shifting by the width or more shifts everything out.
    #[track_caller]
    pub fn shr<T: Integer>(
        &mut self,
        a: impl Into<Value<T>>,
        bits: impl Into<Value<u32>>,
    ) -> Reg<T> {
        self.compute(Op::typed("shr", T::TYPE), [a.into().0, bits.into().0])
    }

    /// `if condition { yes } else { no }`, without a branch.
    #[track_caller]
    pub fn select<T: Number>(
        &mut self,
        condition: impl Into<Value<bool>>,
        yes: impl Into<Value<T>>,
        no: impl Into<Value<T>>,
    ) -> Reg<T> {
        self.compute(Op::typed("selp", T::TYPE), [yes.into().0, no.into().0, condition.into().0])
    }

    /// `a as U`: to a float it rounds to nearest, and from a float to an integer it truncates and saturates.
    ///
    /// Unlike in Rust, a NaN becomes 0 only if both types have 32 bits or fewer. Otherwise just the top bit is set.
    #[track_caller]
    pub fn convert<U: Element>(&mut self, a: Reg<impl Element>) -> Reg<U> {
        fn type_of<T: Scalar>(_: Reg<T>) -> Type {
            T::TYPE
        }
        let (from, to) = (type_of(a), U::TYPE);
        let start = match (from.is_float(), to.is_float()) {
            (true, false) => "cvt.rzi",
            (false, true) => "cvt.rn",
            (true, true) if to.bits() < from.bits() => "cvt.rn",
            _ => "cvt",
        };
        self.compute(Op::typed(start, to).converting(from), [a.into()])
    }

    /// The same bits as another type of the same width, such as `f32` as `u32`.
    #[track_caller]
    pub fn reinterpret<U: Element>(&mut self, a: Reg<impl Element>) -> Reg<U> {
        let a = a.arg();
        if a.ty.map(Type::bits) != Some(U::TYPE.bits()) {
            self.builder.misuse(format!(
                "only a value of {} bits can be reinterpreted as `{}`",
                U::TYPE.bits(),
                U::TYPE
            ));
            return self.register();
        }
        let ty = if U::TYPE.bits() == 8 { Type::B16 } else { untyped(U::TYPE) };
        self.compute(Op::typed("mov", ty), [a])
    }
}

fn signed(ty: Type) -> Type {
    match ty {
        Type::U16 => Type::S16,
        Type::U32 => Type::S32,
        Type::U64 => Type::S64,
        other => other,
    }
}
