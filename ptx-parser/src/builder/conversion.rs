//! Conversion between types, and packing of narrow ones.

use super::function::{FunctionBuilder, Op};
use super::scalar::sealed::Format;
use super::scalar::{BF16x2, E4M3x2, E5M2x2, Element, F16x2, Pair, untyped};
use super::value::{Reg, Value};
use crate::ast::Type;

/// The bits of an `f32` that are those of a `.tf32`.
const TF32_BITS: u32 = 0xFFFF_E000;

/// # Conversion
impl FunctionBuilder<'_> {
    /// `a as U`: to a float it rounds to nearest, and from a float to an integer it truncates and saturates. A
    /// [`Pair`] converts to another, lane by lane.
    ///
    /// Unlike in Rust, a NaN becomes 0 only if both types have 32 bits or fewer. Otherwise just the top bit is set.
    /// What is too large for an 8-bit float becomes its largest value, and to `TF32` ties round away from zero.
    #[track_caller]
    pub fn convert<U: Element>(&mut self, a: Reg<impl Element>) -> Reg<U> {
        self.convert_from(a)
    }

    /// The same bits as another type of the same width, such as `f32` as `u32`.
    #[track_caller]
    pub fn reinterpret<U: Element>(&mut self, a: Reg<impl Element>) -> Reg<U> {
        let a = a.arg();
        if a.ty.map(Type::bits) != Some(U::TYPE.bits()) {
            self.builder.misuse(format!(
                "only a value of {} bits can be reinterpreted as `{}`",
                U::TYPE.bits(),
                U::FORMAT.keyword()
            ));
            return self.register();
        }
        let ty = if U::TYPE.bits() == 8 { Type::B16 } else { untyped(U::TYPE) };
        self.compute(Op::typed("mov", ty), [a])
    }

    /// Two narrow floats as a pair.
    #[track_caller]
    pub fn pack<P: Pair>(
        &mut self,
        low: impl Into<Value<P::Lane>>,
        high: impl Into<Value<P::Lane>>,
    ) -> Reg<P> {
        self.join(low.into(), high.into())
    }

    /// The low and the high lane of a pair.
    #[track_caller]
    pub fn unpack<P: Pair>(&mut self, pair: Reg<P>) -> [Reg<P::Lane>; 2] {
        self.split(pair)
    }

    /// Two `f32` as a pair, each rounded as by [`convert`](Self::convert).
    #[track_caller]
    pub fn pack_f32<P: Pair>(
        &mut self,
        low: impl Into<Value<f32>>,
        high: impl Into<Value<f32>>,
    ) -> Reg<P> {
        let (low, high) = (low.into(), high.into());
        if P::FORMAT == Format::Plain(Type::F16x2) && self.sm() < 80 {
            let (low, high) = (self.in_register(low), self.in_register(high));
            let (low, high) = (self.convert::<P::Lane>(low), self.convert::<P::Lane>(high));
            return self.pack(low, high);
        }
        let start = if P::FORMAT.is_half() { "cvt.rn" } else { "cvt.rn.satfinite" };
        self.compute(Op::typed(start, P::FORMAT).converting(Type::F32), [high.0, low.0])
    }

    /// The low and the high lane of a pair, as `f32`.
    #[track_caller]
    pub fn unpack_f32<P: Pair>(&mut self, pair: Reg<P>) -> [Reg<f32>; 2] {
        if !P::FORMAT.is_half() {
            let halves = self.convert::<F16x2>(pair);
            return self.unpack_f32(halves);
        }
        let [low, high] = self.unpack(pair);
        [self.convert(low), self.convert(high)]
    }
}

impl FunctionBuilder<'_> {
    /// The low and the high half of a value.
    #[track_caller]
    pub(super) fn split<W: Element, T: Element>(&mut self, whole: Reg<W>) -> [Reg<T>; 2] {
        if T::BYTES == 1 {
            let bits = whole.retyped::<u16>();
            return [self.and(bits, 0xFF).retyped(), self.shr(bits, 8).retyped()];
        }
        let halves = [self.register(), self.register()];
        let vector = self.vector(halves);
        self.instruction(Op::typed("mov", untyped(W::TYPE)), None, &[vector, whole.arg()]);
        halves
    }

    /// The value with these halves.
    #[track_caller]
    pub(super) fn join<T: Element, W: Element>(&mut self, low: Value<T>, high: Value<T>) -> Reg<W> {
        let (low, high) = (self.in_register(low), self.in_register(high));
        if T::BYTES == 1 {
            // The register of a byte may have its sign in the upper bits.
            let (low, high) =
                (self.and(low.retyped::<u16>(), 0xFF), self.shl::<u16>(high.retyped(), 8));
            return self.or::<u16>(low, high).retyped();
        }
        let vector = self.vector([low, high]);
        self.compute(Op::typed("mov", untyped(W::TYPE)), [vector])
    }

    /// The two or four narrow values in a word, lowest first.
    #[track_caller]
    pub(super) fn split_word<T: Element>(&mut self, word: Reg<u32>) -> Vec<Reg<T>> {
        if T::BYTES == 2 {
            return self.split(word).into();
        }
        let [low, high] = self.split::<u32, u16>(word);
        [self.split(low), self.split(high)].concat()
    }

    /// The word with these two or four narrow values.
    #[track_caller]
    pub(super) fn join_word<T: Element>(&mut self, values: &[Value<T>]) -> Reg<u32> {
        if let &[first, second, third, fourth] = values {
            let halves: [Reg<u16>; 2] = [self.join(first, second), self.join(third, fourth)];
            return self.join::<u16, u32>(halves[0].into(), halves[1].into());
        }
        self.join(values[0], values[1])
    }

    #[track_caller]
    fn convert_from<T: Element, U: Element>(&mut self, a: Reg<T>) -> Reg<U> {
        use Format::{Bf16, E4m3, E4m3x2, E5m2, E5m2x2, Plain, Tf32};
        let cvt = |start| Op::typed(start, U::FORMAT).converting(T::FORMAT);
        match (T::FORMAT, U::FORMAT) {
            (E4m3x2 | E5m2x2, Plain(Type::F16x2)) => self.compute(cvt("cvt.rn"), [a.into()]),
            (from, to) if from == to && is_pair(from) => self.reinterpret(a),
            (from, to) if is_pair(from) || is_pair(to) => self.convert_pair(a),
            (Plain(from), Plain(to)) => {
                let start = match (from.is_float(), to.is_float()) {
                    (true, false) => "cvt.rzi",
                    (false, true) => "cvt.rn",
                    (true, true) if to.bits() < from.bits() => "cvt.rn",
                    _ => "cvt",
                };
                self.compute(cvt(start), [a.into()])
            }
            (from, to) if from == to => self.reinterpret(a),
            (Bf16, Plain(Type::F32)) => self.join::<u16, U>(0.into(), a.retyped().into()),
            (Tf32, Plain(Type::F32)) => {
                let bits = self.and(a.retyped::<u32>(), TF32_BITS);
                self.reinterpret(bits)
            }
            (E4m3, Plain(Type::F32)) => self.unpack_f32::<E4M3x2>(a.retyped())[0].retyped(),
            (E5m2, Plain(Type::F32)) => self.unpack_f32::<E5M2x2>(a.retyped())[0].retyped(),
            (Plain(Type::F32), Bf16) => self.compute(cvt("cvt.rn"), [a.into()]),
            (Plain(Type::F32), Tf32) => self.compute(cvt("cvt.rna"), [a.into()]),
            (Plain(Type::F32), E4m3) => self.pack_f32::<E4M3x2>(a.retyped(), 0.0).retyped(),
            (Plain(Type::F32), E5m2) => self.pack_f32::<E5M2x2>(a.retyped(), 0.0).retyped(),
            (from, _) => {
                let is_exact = T::BYTES <= 2 || from == Tf32;
                let single = if is_exact { self.convert(a) } else { self.round_to_odd(a) };
                self.convert_from::<f32, U>(single)
            }
        }
    }

    #[track_caller]
    fn convert_pair<T: Element, U: Element>(&mut self, a: Reg<T>) -> Reg<U> {
        if !is_pair(T::FORMAT) || !is_pair(U::FORMAT) {
            let (from, to) = (T::FORMAT.keyword(), U::FORMAT.keyword());
            self.builder.misuse(format!(
                "`{from}` does not convert to `{to}`: only one is a pair; use `pack` or `unpack`"
            ));
            return self.register();
        }
        let [low, high] = match T::FORMAT {
            Format::Bf16x2 => self.unpack_f32::<BF16x2>(a.retyped()),
            Format::E4m3x2 => self.unpack_f32::<E4M3x2>(a.retyped()),
            Format::E5m2x2 => self.unpack_f32::<E5M2x2>(a.retyped()),
            _ => self.unpack_f32::<F16x2>(a.retyped()),
        };
        match U::FORMAT {
            Format::Bf16x2 => self.pack_f32::<BF16x2>(low, high).retyped(),
            Format::E4m3x2 => self.pack_f32::<E4M3x2>(low, high).retyped(),
            Format::E5m2x2 => self.pack_f32::<E5M2x2>(low, high).retyped(),
            _ => self.pack_f32::<F16x2>(low, high).retyped(),
        }
    }

    /// Truncates to `f32` and sets the lowest bit if anything was lost. Rounding that to a narrower float gives what
    /// rounding `a` would, which rounding to nearest twice does not.
    #[track_caller]
    fn round_to_odd<T: Element>(&mut self, a: Reg<T>) -> Reg<f32> {
        let truncated: Reg<f32> =
            self.compute(Op::typed("cvt.rz", Type::F32).converting(T::TYPE), [a.into()]);
        let back = self.convert::<T>(truncated);
        let is_inexact: Reg<bool> =
            self.compute(Op::typed("setp.ne", T::TYPE), [back.into(), a.into()]);
        let (bits, lowest) =
            (self.reinterpret::<u32>(truncated), self.select(is_inexact, 1_u32, 0));
        let odd = self.or(bits, lowest);
        self.reinterpret(odd)
    }
}

fn is_pair(format: Format) -> bool {
    matches!(format, Format::Plain(Type::F16x2) | Format::Bf16x2 | Format::E4m3x2 | Format::E5m2x2)
}
