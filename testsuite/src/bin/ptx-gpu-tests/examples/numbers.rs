//! Narrow floats, conversion and the approximate functions.

use anyhow::Result;
use ptx_parser::builder::{
    Approximable, BF16, BF16x2, Comparable, E4M3, E4M3x2, E5M2, E5M2x2, Element, F16, F16x2,
    FunctionBuilder, Pair, Reg, TF32,
};
use testsuite::generated::floats::{self, Format};
use testsuite::{Trial, test};

use super::kernel::{Checks, check};

const THREADS: u32 = 256;

pub(super) fn tests() -> Vec<Trial> {
    vec![
        test("examples::numbers::f16", || converts::<F16, F16x2>("sm_75", floats::F16)),
        test("examples::numbers::bf16", || converts::<BF16, BF16x2>("sm_80", floats::BF16)),
        test("examples::numbers::e4m3", || converts::<E4M3, E4M3x2>("sm_89", floats::E4M3)),
        test("examples::numbers::e5m2", || converts::<E5M2, E5M2x2>("sm_89", floats::E5M2)),
        test("examples::numbers::arithmetic::sm_80", || computes("sm_80")),
        test("examples::numbers::arithmetic::sm_90", || computes("sm_90")),
        test("examples::numbers::others", others),
    ]
}

/// Half of the inputs lie so close above a tie that rounding to `f32` first would give the wrong neighbour.
fn converts<T: Element, P: Pair<Lane = T>>(target: &str, format: Format) -> Result<()> {
    let input = Vec::from_iter((0..THREADS).map(|at| {
        let code = at / 2 * (format.largest / 127).max(1) % format.largest;
        let tie = (format.decode(code) + format.decode(code + 1)) / 2.0;
        tie * [1.0, 1.0 + 1e-12, -1.0, -1.0 - 1e-12][at as usize % 4]
    }));
    let code = |value: f64| u64::from(format.encode(value));
    let rounded = |value: f64| format.decode(format.encode(value));
    let (double, whole) = (|at: u32| input[at as usize], |at: u32| (1 << 25) + (at << 17) + at % 2);
    let single = |at| f64::from(double(at) as f32);
    let both = |low: u64, high: u64| low | high << (8 * T::BYTES);
    check(target, THREADS, &input, |k, input, checks| {
        let place = k.index(input.cast::<f64>(), checks.thread);
        let wide = k.load(place);
        let (narrow, low) = (k.convert::<T>(wide), k.convert::<f32>(wide));
        checks.bits(k, narrow, |at| code(double(at)));
        checks.number(k, narrow, |at| rounded(double(at)));
        let from_single = k.convert::<T>(low);
        checks.bits(k, from_single, |at| code(single(at)));
        let (odd, large) = (k.rem(checks.thread, 2), k.mul_add(checks.thread, 1 << 17, 1 << 25));
        let large = k.add(large, odd);
        let from_whole = k.convert::<T>(large);
        checks.bits(k, from_whole, |at| code(whole(at).into()));
        let (to_whole, to_half) = (k.convert::<i32>(narrow), k.convert::<F16>(narrow));
        checks.number(k, to_whole, |at| rounded(double(at)) as i32);
        checks.bits(k, to_half, |at| floats::F16.encode(rounded(double(at))).into());

        let (pair, packed) = (k.pack_f32::<P>(low, -1.5), k.pack::<P>(from_single, narrow));
        checks.bits(k, pair, |at| both(code(single(at)), code(-1.5)));
        checks.bits(k, packed, |at| both(code(single(at)), code(double(at))));
        let ([first, second], [as_single, minus]) = (k.unpack(packed), k.unpack_f32(pair));
        checks.bits(k, first, |at| code(single(at)));
        checks.bits(k, second, |at| code(double(at)));
        checks.number(k, as_single, |at| rounded(single(at)));
        checks.number(k, minus, |_| -1.5);
        let halves = k.convert::<F16x2>(pair);
        checks
            .bits(k, halves, |at| 0xBE00_0000 | u64::from(floats::F16.encode(rounded(single(at)))));
    })
}

fn computes(target: &str) -> Result<()> {
    check(target, THREADS, &[0_u8], |k, _, checks| {
        halves::<F16, F16x2>(k, checks, floats::F16, F16(0x4200));
        halves::<BF16, BF16x2>(k, checks, floats::BF16, BF16(0x4040));
    })
}

fn halves<T: Comparable + Approximable, P: Pair<Lane = T> + Approximable>(
    k: &mut FunctionBuilder<'_>,
    checks: &mut Checks,
    format: Format,
    three: T,
) {
    let (first, second) = (|at| f64::from(at) - 100.0, |at| f64::from(at) / 64.0);
    let thread = k.convert::<f32>(checks.thread);
    let (a, b) = (k.sub(thread, 100.0), k.div(thread, 64.0));
    let (a, b) = (k.convert::<T>(a), k.convert::<T>(b));
    let (x, y) = (k.pack::<P>(a, b), k.pack::<P>(b, three));
    let code = |value| u64::from(format.encode(value));
    type Operation = fn(f64, f64) -> f64;
    let results: [(Reg<T>, Reg<P>, Operation); 8] = [
        (k.add(a, b), k.add(x, y), |a, b| a + b),
        (k.sub(a, b), k.sub(x, y), |a, b| a - b),
        (k.mul(a, b), k.mul(x, y), |a, b| a * b),
        (k.mul_add(a, b, a), k.mul_add(x, y, x), |a, b| a * b + a),
        (k.min(a, b), k.min(x, y), f64::min),
        (k.max(a, b), k.max(x, y), f64::max),
        (k.neg(a), k.neg(x), |a, _| -a),
        (k.abs(a), k.abs(x), |a, _| a.abs()),
    ];
    for (scalar, pair, operation) in results {
        let low = |at| code(operation(first(at), second(at)));
        checks.bits(k, scalar, low);
        checks.bits(k, pair, |at| low(at) | code(operation(second(at), 3.0)) << 16);
    }
    let (tripled, is_even) = (k.mul(a, three), k.rem(checks.thread, 2));
    checks.bits(k, tripled, |at| code(first(at) * 3.0));
    let is_even = k.eq(is_even, 0);
    let (chosen, is_less) = (k.select(is_even, a, three), k.lt(a, three));
    checks.number(k, chosen, |at| if at % 2 == 0 { first(at) } else { 3.0 });
    checks.truth(k, is_less, |at| first(at) < 3.0);
}

fn others() -> Result<()> {
    check("sm_90", THREADS, &[0_u8], |k, _, checks| {
        let thread = k.convert::<f32>(checks.thread);
        let (x, host) = (k.mul_add(thread, 1.0 / 128.0, 0.25), |at| f64::from(at) / 128.0 + 0.25);
        let (half, bfloat) = (k.convert::<F16>(x), k.convert::<BF16>(x));
        let (half, bfloat) = (k.exp2_approx(half), k.tanh_approx(bfloat));
        type Function = fn(f64) -> f64;
        let results: [(Reg<f32>, Function, f64); 13] = [
            (k.exp2_approx(x), f64::exp2, 1e-5),
            (k.exp_approx(x), f64::exp, 1e-5),
            (k.log2_approx(x), f64::log2, 1e-5),
            (k.ln_approx(x), f64::ln, 1e-5),
            (k.sin_approx(x), f64::sin, 1e-5),
            (k.cos_approx(x), f64::cos, 1e-5),
            (k.sqrt_approx(x), f64::sqrt, 1e-5),
            (k.rsqrt_approx(x), |x| 1.0 / x.sqrt(), 1e-5),
            (k.recip_approx(x), f64::recip, 1e-5),
            (k.div_approx(3.0, x), |x| 3.0 / x, 1e-5),
            (k.tanh_approx(x), f64::tanh, 1e-3),
            (k.convert(half), f64::exp2, 2e-2),
            (k.convert(bfloat), f64::tanh, 2e-2),
        ];
        for (number, (result, function, tolerance)) in results.into_iter().enumerate() {
            let exact = Vec::from_iter((0..THREADS).map(|at| function(host(at))));
            let table = k.module().global(&format!("exact{number}"), &exact);
            let place = k.index(table, checks.thread);
            let (exact, result) = (k.load(place), k.convert::<f64>(result));
            let error = k.sub(result, exact);
            let error = k.abs(error);
            let is_close = k.le(error, tolerance);
            checks.truth(k, is_close, |_| true);
        }

        let third = k.div(x, 3.0);
        let short = k.convert::<TF32>(third);
        checks.number(k, short, |at| {
            f32::from_bits(((host(at) as f32 / 3.0).to_bits() + 0x1000) & !0x1FFF)
        });
        let word = k.mul(checks.thread, 0x0101_0F03);
        let spread = |at: u32| at.wrapping_mul(0x0101_0F03);
        let signed = k.reinterpret::<i32>(word);
        let results = [
            k.div(word, 64),
            k.rem(word, 1 << 31),
            k.count_ones(word),
            k.leading_zeros(word),
            k.mul_high(word, 1000),
        ];
        let expected: [fn(u32) -> u32; 5] = [
            |x| x / 64,
            |x| x % (1 << 31),
            u32::count_ones,
            u32::leading_zeros,
            |x| ((u64::from(x) * 1000) >> 32) as u32,
        ];
        for (result, expected) in results.into_iter().zip(expected) {
            checks.number(k, result, |at| expected(spread(at)));
        }
        let (quotient, rest) = (k.div(signed, 64), k.rem(signed, 64));
        checks.number(k, quotient, |at| spread(at).cast_signed() / 64);
        checks.number(k, rest, |at| spread(at).cast_signed() % 64);
    })
}
