//! Arithmetic, logic and comparison, with the meaning that Rust gives them.

use super::function::{FunctionBuilder, Op};
use super::scalar::sealed::Format;
use super::scalar::{Arithmetic, Bits, Comparable, Float, Integer, Number, Scalar, held, untyped};
use super::value::{Arg, Reg, Value};
use crate::ast::Type;

/// Declares methods with operands of one type, given the mnemonic for integers and the one for floats.
macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident<$bound:ident>($($operand:ident),+) = $integer:literal, $float:literal;)+) => {$(
        $(#[$doc])*
        #[inline]
        #[track_caller]
        pub fn $name<T: $bound>(&mut self, $($operand: impl Into<Value<T>>),+) -> Reg<T> {
            self.operate($integer, $float, [$($operand.into()),+])
        }
    )+};
}

/// Declares comparisons, likewise.
macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident = $integer:literal, $float:literal;)+) => {$(
        $(#[$doc])*
        #[inline]
        #[track_caller]
        pub fn $name<T: Comparable>(&mut self, a: impl Into<Value<T>>, b: impl Into<Value<T>>) -> Reg<bool> {
            if self.has_only_fma::<T>() {
                let (a, b) = (self.in_register(a.into()), self.in_register(b.into()));
                let (a, b) = (self.convert::<f32>(a), self.convert::<f32>(b));
                return self.$name(a, b);
            }
            self.operate($integer, $float, [a.into(), b.into()])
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

/// # Arithmetic
///
/// Integers wrap. Floats round to nearest, and ptxas fuses no multiply with an add: [`mul_add`](Self::mul_add) does.
/// Dividing an integer by zero gives an unspecified number.
impl FunctionBuilder<'_> {
    /// `a + b`
    #[inline]
    #[track_caller]
    pub fn add<T: Arithmetic>(&mut self, a: impl Into<Value<T>>, b: impl Into<Value<T>>) -> Reg<T> {
        if self.has_only_fma::<T>() {
            return self.mul_add(a, bfloat_lanes(1.0), b);
        }
        self.operate("add", "add.rn", [a.into(), b.into()])
    }

    /// `a - b`
    #[inline]
    #[track_caller]
    pub fn sub<T: Arithmetic>(&mut self, a: impl Into<Value<T>>, b: impl Into<Value<T>>) -> Reg<T> {
        if self.has_only_fma::<T>() {
            return self.mul_add(b, bfloat_lanes(-1.0), a);
        }
        self.operate("sub", "sub.rn", [a.into(), b.into()])
    }

    /// `a * b`
    #[inline]
    #[track_caller]
    pub fn mul<T: Arithmetic>(&mut self, a: impl Into<Value<T>>, b: impl Into<Value<T>>) -> Reg<T> {
        if self.has_only_fma::<T>() {
            return self.mul_add(a, b, bfloat_lanes(-0.0));
        }
        self.operate("mul.lo", "mul.rn", [a.into(), b.into()])
    }

    /// `a / b`
    #[inline]
    #[track_caller]
    pub fn div<T: Number>(&mut self, a: impl Into<Value<T>>, b: impl Into<Value<T>>) -> Reg<T> {
        let (a, b) = (a.into(), b.into());
        match exponent(b) {
            Some(bits) => self.compute(Op::typed("shr", T::TYPE), [a.0, bits.into()]),
            None => self.operate("div", "div.rn", [a, b]),
        }
    }

    /// `a % b`
    #[inline]
    #[track_caller]
    pub fn rem<T: Integer>(&mut self, a: impl Into<Value<T>>, b: impl Into<Value<T>>) -> Reg<T> {
        let (a, b) = (a.into(), b.into());
        match exponent(b) {
            Some(bits) => self.and(a, Value::of_integer(!(-1 << bits))),
            None => self.operate("rem", "rem", [a, b]),
        }
    }

    /// The whole product of two 32-bit numbers.
    #[track_caller]
    pub fn mul_wide(&mut self, a: impl Into<Value<u32>>, b: impl Into<Value<u32>>) -> Reg<u64> {
        self.compute(Op::typed("mul.wide", Type::U32), [a.into().0, b.into().0])
    }

    operations! {
        /// The upper half of `a * b`.
        mul_high<Integer>(a, b) = "mul.hi", "mul.hi";
        /// `a * b + c`, for floats with one rounding.
        mul_add<Arithmetic>(a, b, c) = "mad.lo", "fma.rn";
        /// The smaller one. A NaN loses to a number.
        min<Arithmetic>(a, b) = "min", "min";
        /// The larger one. A NaN loses to a number.
        max<Arithmetic>(a, b) = "max", "max";
        /// The square root.
        sqrt<Float>(a) = "sqrt.rn", "sqrt.rn";
    }

    comparisons! {
        /// `a == b`
        eq = "setp.eq", "setp.eq";
        /// `a != b`, which holds if either is NaN.
        ne = "setp.ne", "setp.neu";
        /// `a < b`
        lt = "setp.lt", "setp.lt";
        /// `a <= b`
        le = "setp.le", "setp.le";
        /// `a > b`
        gt = "setp.gt", "setp.gt";
        /// `a >= b`
        ge = "setp.ge", "setp.ge";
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
    pub fn neg<T: Arithmetic>(&mut self, a: impl Into<Value<T>>) -> Reg<T> {
        let a = self.arithmetic_operand(a.into());
        self.compute(Op::typed("neg", signed(T::FORMAT)), [a])
    }

    /// The absolute value.
    #[track_caller]
    pub fn abs<T: Arithmetic>(&mut self, a: impl Into<Value<T>>) -> Reg<T> {
        let start = if signed(T::FORMAT) == T::FORMAT { "abs" } else { "mov" };
        self.operate(start, start, [a.into()])
    }

    /// How many of 32 or 64 bits are set.
    #[track_caller]
    pub fn count_ones<T: Integer>(&mut self, a: Reg<T>) -> Reg<u32> {
        self.compute(Op::typed("popc", untyped(T::TYPE)), [a.into()])
    }

    /// How many of 32 or 64 bits stand above the highest that is set.
    #[track_caller]
    pub fn leading_zeros<T: Integer>(&mut self, a: Reg<T>) -> Reg<u32> {
        self.compute(Op::typed("clz", untyped(T::TYPE)), [a.into()])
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
    pub fn select<T: Scalar>(
        &mut self,
        condition: impl Into<Value<bool>>,
        yes: impl Into<Value<T>>,
        no: impl Into<Value<T>>,
    ) -> Reg<T> {
        let (condition, yes, no) = (condition.into(), yes.into().0, no.into().0);
        if T::TYPE == Type::Pred {
            let (yes, no) =
                (self.and(condition, Value::new(yes)), self.and(!condition, Value::new(no)));
            return self.or::<bool>(yes, no).retyped();
        }
        self.compute(Op::typed("selp", held(T::TYPE)), [yes, no, condition.0])
    }

    /// The value as an instruction on its type takes it.
    #[inline]
    #[track_caller]
    pub(super) fn arithmetic_operand<T: Scalar>(&mut self, value: Value<T>) -> Arg {
        if T::FORMAT.is_half() { self.in_register(value).arg() } else { value.0 }
    }

    #[inline(always)]
    #[track_caller]
    fn operate<T: Scalar, U: Scalar, const N: usize>(
        &mut self,
        integer: &'static str,
        float: &'static str,
        values: [Value<T>; N],
    ) -> Reg<U> {
        let mut operands = [Arg::SINK; N];
        for (operand, value) in operands.iter_mut().zip(values) {
            *operand = self.arithmetic_operand(value);
        }
        self.compute(
            Op::typed(if T::FORMAT.is_float() { float } else { integer }, T::FORMAT),
            operands,
        )
    }

    /// Before sm_90, that is all the arithmetic there is for `.bf16`.
    #[inline]
    fn has_only_fma<T: Scalar>(&self) -> bool {
        matches!(T::FORMAT, Format::Bf16 | Format::Bf16x2) && self.sm() < 90
    }
}

/// A `.bf16` constant, or a pair of it.
fn bfloat_lanes<T: Scalar>(value: f32) -> Value<T> {
    let lane = i64::from(value.to_bits() >> 16);
    Value::of_integer(if T::FORMAT == Format::Bf16 { lane } else { lane << 16 | lane })
}

/// The `n` of an unsigned divisor that is the constant 2ⁿ. ptxas would go through a reciprocal even for that.
#[inline]
fn exponent<T: Scalar>(divisor: Value<T>) -> Option<u32> {
    let divisor = divisor.integer().filter(|_| !T::TYPE.is_signed())?.cast_unsigned();
    divisor.is_power_of_two().then(|| divisor.ilog2())
}

fn signed(format: Format) -> Format {
    match format {
        Format::Plain(Type::U16) => Type::S16.into(),
        Format::Plain(Type::U32) => Type::S32.into(),
        Format::Plain(Type::U64) => Type::S64.into(),
        other => other,
    }
}
