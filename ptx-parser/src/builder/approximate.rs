//! The functions that the GPU approximates in one instruction.

use std::f32::consts::{LN_2, LOG2_E};

use super::function::{FunctionBuilder, Op};
use super::scalar::Approximable;
use super::value::{Reg, Value};
use crate::ast::Type;

macro_rules! approximations {
    ($($(#[$doc:meta])* $name:ident($($operand:ident),+) = $start:literal;)+) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&mut self, $($operand: impl Into<Value<f32>>),+) -> Reg<f32> {
            self.compute(Op::typed($start, Type::F32), [$($operand.into().0),+])
        }
    )+};
}

/// # Approximate functions
///
/// These are what nvcc uses under `--use_fast_math`: the last bits may be off, and subnormal `f32` count as zero.
impl FunctionBuilder<'_> {
    approximations! {
        /// The logarithm to base 2.
        log2_approx(a) = "lg2.approx.ftz";
        /// The sine, best between -π and π.
        sin_approx(a) = "sin.approx.ftz";
        /// The cosine, best between -π and π.
        cos_approx(a) = "cos.approx.ftz";
        /// The square root.
        sqrt_approx(a) = "sqrt.approx.ftz";
        /// `1 / sqrt(a)`
        rsqrt_approx(a) = "rsqrt.approx.ftz";
        /// `1 / a`
        recip_approx(a) = "rcp.approx.ftz";
        /// `a * (1 / b)`, which is 0 if `b` is above 2¹²⁶.
        div_approx(a, b) = "div.approx.ftz";
    }

    /// 2 to the power of `a`.
    #[track_caller]
    pub fn exp2_approx<T: Approximable>(&mut self, a: impl Into<Value<T>>) -> Reg<T> {
        let is_f16 = matches!(T::TYPE, Type::F16 | Type::F16x2);
        let a = self.arithmetic_operand(a.into());
        self.compute(
            Op::typed(if is_f16 { "ex2.approx" } else { "ex2.approx.ftz" }, T::FORMAT),
            [a],
        )
    }

    /// The hyperbolic tangent, to about 11 bits.
    #[track_caller]
    pub fn tanh_approx<T: Approximable>(&mut self, a: impl Into<Value<T>>) -> Reg<T> {
        let a = self.arithmetic_operand(a.into());
        self.compute(Op::typed("tanh.approx", T::FORMAT), [a])
    }

    /// e to the power of `a`.
    #[track_caller]
    pub fn exp_approx(&mut self, a: impl Into<Value<f32>>) -> Reg<f32> {
        let scaled = self.mul(a, LOG2_E);
        self.exp2_approx(scaled)
    }

    /// The natural logarithm.
    #[track_caller]
    pub fn ln_approx(&mut self, a: impl Into<Value<f32>>) -> Reg<f32> {
        let binary = self.log2_approx(a);
        self.mul(binary, LN_2)
    }
}
