//! `mma` and `wgmma`, on small whole numbers, whose products are exact in every format.

use anyhow::Result;
use ptx_parser::builder::{
    BF16, E4M3, E5M2, F16, FragmentB, FunctionBuilder, MatrixInput, Ptr, Reg, Swizzle, TF32, Tile,
};
use testsuite::{Trial, test};

use super::kernel::{Checks, check};

pub(super) fn tests() -> Vec<Trial> {
    let mut tests = vec![
        test("examples::mma::f16", mma::<F16>),
        test("examples::mma::bf16", mma::<BF16>),
        test("examples::mma::tf32", mma::<TF32>),
        test("examples::mma::e4m3", mma::<E4M3>),
        test("examples::mma::i8", mma::<i8>),
        test("examples::mma::transposed", transposed),
        test("examples::wgmma::tf32", || wgmma::<TF32>(Swizzle::Bytes128, false)),
        test("examples::wgmma::e5m2", || wgmma::<E5M2>(Swizzle::Bytes64, false)),
        test("examples::wgmma::i8", || wgmma::<i8>(Swizzle::Bytes32, false)),
        test("examples::wgmma::from_registers", from_registers),
    ];
    for swizzle in [Swizzle::None, Swizzle::Bytes32, Swizzle::Bytes64, Swizzle::Bytes128] {
        let name = format!("examples::wgmma::{swizzle:?}");
        tests.push(test(format!("{name}::by_rows"), move || wgmma::<BF16>(swizzle, false)));
        tests.push(test(format!("{name}::transposed"), move || wgmma::<F16>(swizzle, true)));
    }
    tests
}

pub(super) fn whole_numbers(seed: u64, count: usize) -> Vec<i32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.i32(-3..=3)).collect()
}

/// `a * transpose(b)`
pub(super) fn product(a: &[i32], b: &[i32], depth: usize) -> Vec<i32> {
    let dot = |a: &[i32], b: &[i32]| a.iter().zip(b).map(|(a, b)| a * b).sum();
    a.chunks(depth).flat_map(|row| b.chunks(depth).map(move |column| dot(row, column))).collect()
}

/// The rows of `a` and then those of `b`, and their product.
fn problem([m, n, depth]: [u32; 3]) -> (Vec<i32>, impl Fn(u32, u32) -> i32) {
    let input = whole_numbers(9, ((m + n) * depth) as usize);
    let (a, b) = input.split_at((m * depth) as usize);
    let c = product(a, b, depth as usize);
    (input, move |row, column| c[(row * n + column) as usize])
}

/// Converts a matrix of `i32`, and stores each element where `place` says.
fn fill<T: MatrixInput>(
    k: &mut FunctionBuilder<'_>,
    from: Ptr<i32>,
    [rows, columns]: [u32; 2],
    place: impl FnOnce(&mut FunctionBuilder<'_>, Reg<u32>, Reg<u32>) -> Ptr<T>,
) {
    let (thread, threads) = (k.global_thread_index(), k.special::<u32>("%ntid.x"));
    k.for_range(thread, rows * columns, threads, |k, at| {
        let (source, row, column) = (k.index(from, at), k.div(at, columns), k.rem(at, columns));
        let (value, target) = (k.load(source), place(k, row, column));
        let converted = k.convert::<T>(value);
        k.store(target, converted);
    });
}

fn fill_rows<T: MatrixInput>(
    k: &mut FunctionBuilder<'_>,
    from: Ptr<i32>,
    to: Ptr<T>,
    shape: [u32; 2],
) {
    fill(k, from, shape, |k, row, column| {
        let start = k.index_by(to, row, shape[1]);
        k.index(start, column)
    });
    k.barrier();
}

fn filled_tile<T: MatrixInput>(
    k: &mut FunctionBuilder<'_>,
    from: Ptr<i32>,
    [rows, columns]: [u32; 2],
    (swizzle, is_transposed): (Swizzle, bool),
) -> Tile<T> {
    let memory = k.module().shared::<T>(&format!("tile of {rows}"), rows * columns);
    let tile = match is_transposed {
        true => k.tile(memory, [columns, rows], swizzle).transposed(),
        false => k.tile(memory, [rows, columns], swizzle),
    };
    fill(k, from, [rows, columns], |k, row, column| k.tile_element(tile, row, column));
    k.async_proxy_fence();
    k.barrier();
    tile
}

/// The row and column of a thread's sum, as the documentation gives them.
fn position(thread: u32, sum: u32) -> (u32, u32) {
    (
        thread / 32 * 16 + thread % 32 / 4 + 8 * (sum / 2 % 2),
        2 * (thread % 4) + 8 * (sum / 4) + sum % 2,
    )
}

/// Compares every seventh sum and the first four, which keeps the kernel small.
fn check_sums<T: ptx_parser::builder::Element>(
    k: &mut FunctionBuilder<'_>,
    checks: &mut Checks,
    sums: &[Reg<T>],
    expected: impl Fn(u32, u32) -> i32,
) {
    for (at, &sum) in (0..).zip(sums).filter(|(at, _)| *at < 4 || at % 7 == 0) {
        checks.number(k, sum, |thread| expected(position(thread, at).0, position(thread, at).1));
    }
}

fn mma<T: MatrixInput>() -> Result<()> {
    let step = 32 / T::BYTES;
    let (depth, (input, expected)) = (2 * step, problem([16, 8, 2 * step]));
    check("sm_89", 32, &input, |k, input, checks| {
        let (shared, global) = (
            k.module().shared::<T>("shared", 24 * depth),
            k.module().zeroed_global::<T>("global", 24 * depth),
        );
        let (c, sums) = (
            k.module().shared::<T::Sum>("c", 16 * 8),
            [T::Sum::default(); 4].map(|zero| k.variable(zero)),
        );
        for (matrices, along) in [(shared, 0), (global, step)] {
            fill_rows(k, input.cast(), matrices, [24, depth]);
            let [a, b] = [0, 16].map(|row| matrices.offset((row * depth + along).cast_signed()));
            let (a, b) = (k.load_fragment_a(a, depth), k.load_fragment_b(b, depth));
            k.mma(sums, a, b);
        }
        check_sums(k, checks, &sums, &expected);
        k.store_fragment(c, 8, sums);
        k.barrier();
        let place = k.index_by(c.offset(1), checks.thread, 4);
        let stored = k.load(place);
        checks.number(k, stored, |at| expected(at / 2, at % 2 * 4 + 1));
    })
}

/// `b` goes through memory in which its rows are columns.
fn transposed() -> Result<()> {
    let (input, expected) = problem([16, 8, 16]);
    check("sm_90", 32, &input, |k, input, checks| {
        let (matrices, turned) = (
            k.module().shared::<F16>("matrices", 24 * 16),
            k.module().shared::<F16>("turned", 16 * 8),
        );
        fill_rows(k, input.cast(), matrices, [24, 16]);
        let (a, b) = (k.load_fragment_a(matrices, 16), k.load_fragment_b(matrices.offset(256), 16));
        let row = k.rem(checks.thread, 16);
        let row = k.index_by(turned, row, 8);
        k.stmatrix_transposed(row, b.0);
        k.barrier();
        let (first, sums) = (k.load(row.offset(5)), [0.0; 4].map(|zero| k.variable(zero)));
        let b = FragmentB::<F16>(k.ldmatrix_transposed(row));
        k.mma(sums, a, b);
        check_sums(k, checks, &sums, expected);
        checks.number(k, first, |at| whole_numbers(9, 24 * 16)[(21 * 16 + at % 16) as usize]);
    })
}

/// Two warpgroups share `b`, and each takes its part of `a`.
fn wgmma<T: MatrixInput>(swizzle: Swizzle, is_transposed: bool) -> Result<()> {
    let ([m, n], depth) = ([128, 192], 128 / T::BYTES);
    let (input, expected) = problem([m, n, depth]);
    check("sm_90a", 256, &input, |k, input, checks| {
        let (input, layout) = (input.cast::<i32>(), (swizzle, is_transposed));
        let a = filled_tile::<T>(k, input, [m, depth], layout);
        let b = filled_tile::<T>(k, input.offset((m * depth).cast_signed()), [n, depth], layout);
        let group = k.div(checks.thread, 128);
        let (a, sums) = (k.index_rows(a, group, 64), k.wgmma_sums::<T::Sum>(n));
        k.wgmma_fence();
        for accumulate in [true, false, true] {
            k.wgmma(&sums, a, b, accumulate);
        }
        k.wgmma_commit();
        k.wgmma_wait(0);
        check_sums(k, checks, &sums, |row, column| 2 * expected(row, column));
    })
}

fn from_registers() -> Result<()> {
    let (input, expected) = problem([64, 24, 32]);
    check("sm_90a", 128, &input, |k, input, checks| {
        let (input, a) = (input.cast::<i32>(), k.module().shared::<F16>("a", 64 * 32));
        fill_rows(k, input, a, [64, 32]);
        let b = filled_tile::<F16>(k, input.offset(64 * 32), [24, 32], (Swizzle::Bytes32, false));
        let warp = k.warp_index();
        let corner = k.index_by(a, warp, 16 * 32);
        let (fragments, sums) =
            ([0, 16].map(|along| k.load_fragment_a(corner.offset(along), 32)), k.wgmma_sums(24));
        k.wgmma_fence();
        k.wgmma_from_registers(&sums, &fragments, b, true);
        k.wgmma_commit();
        k.wgmma_wait(0);
        check_sums(k, checks, &sums, &expected);

        let memory = k.module().shared::<F16>("c", 64 * 24);
        let (c, [row, column]) = (k.tile(memory, [64, 24], Swizzle::None), k.wgmma_position());
        checks.number(k, row, |at| position(at, 0).0);
        checks.number(k, column, |at| position(at, 0).1);
        k.store_sums(c, &sums);
        k.barrier();
        let row = k.div(checks.thread, 2);
        for column in [0, 7, 9, 16, 23] {
            let place = k.tile_element(c, row, column);
            let value = k.load(place);
            checks.number(k, value, |at| expected(at / 2, column));
        }
    })
}
