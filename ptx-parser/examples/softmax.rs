//! Prints a softmax over rows of f16, with vector loads, warp reductions and approximate functions.

use ptx_parser::ast::DirectiveKind;
use ptx_parser::builder::{Axis, F16x2, FunctionBuilder, ModuleBuilder, Ptr, Reg};
use ptx_parser::{Diagnostics, Module, Target};

/// The size of a block.
pub(crate) const THREADS: u32 = 128;
const WARPS: u32 = THREADS / 32;
/// A thread keeps its share of a row in registers: so many vectors of eight.
const VECTORS: u32 = 4;
/// The longest row.
pub(crate) const MOST_COLUMNS: u32 = THREADS * VECTORS * 8;
const MINUS_INFINITY: F16x2 = F16x2(0xFC00_FC00);

/// `softmax(input, output, columns)`, with a block for each row. `columns` is a multiple of 8, up to `MOST_COLUMNS`.
pub(crate) fn softmax() -> Result<Module, Diagnostics> {
    let mut module = ModuleBuilder::new(Target::sm(75));
    let [maxima, sums] = ["maxima", "sums"].map(|name| module.shared::<f32>(name, WARPS));
    let mut k = module.kernel("softmax");
    k.directive(DirectiveKind::ReqNTid, [THREADS.into()]);
    let input = k.pointer_param::<F16x2>("input").read_only();
    let output = k.pointer_param::<F16x2>("output");
    let columns = k.param::<u32>("columns");

    let (row, thread, vectors) =
        (k.block_index(Axis::X), k.thread_index(Axis::X), k.div(columns, 8));
    let row_start = k.mul_wide(row, vectors);
    let [input, output] = [input, output].map(|matrix| {
        let row = k.index_by(matrix, row_start, 4);
        k.index_by(row, thread, 4)
    });
    // For each of the thread's vectors, its distance in pairs and whether the row has it.
    let turns = Vec::from_iter((0..VECTORS).map(|turn| {
        let vector = k.add(thread, turn * THREADS);
        ((turn * THREADS * 4).cast_signed(), k.lt(vector, vectors))
    }));

    let mut pairs = Vec::new();
    for &(offset, is_inside) in &turns {
        let vector = [MINUS_INFINITY; 4].map(|padding| k.variable(padding));
        k.if_then(is_inside, |k| {
            let loaded: [_; 4] = k.load_vector(input.offset(offset));
            vector.into_iter().zip(loaded).for_each(|(pair, loaded)| k.assign(pair, loaded));
        });
        pairs.extend(vector);
    }
    let values = Vec::from_iter(pairs.into_iter().flat_map(|pair| k.unpack_f32(pair)));

    let largest = reduce(&mut k, &values, maxima, |k, a, b| k.max(a, b), |k, a| k.warp_max(a));
    let powers = Vec::from_iter(values.into_iter().map(|value| {
        let lowered = k.sub(value, largest);
        k.exp_approx(lowered)
    }));
    let total = reduce(&mut k, &powers, sums, |k, a, b| k.add(a, b), |k, a| k.warp_sum(a));
    let scale = k.recip_approx(total);

    for (&(offset, is_inside), powers) in turns.iter().zip(powers.chunks(8)) {
        k.if_then(is_inside, |k| {
            let vector = [0, 2, 4, 6].map(|at| {
                let (low, high) = (k.mul(powers[at], scale), k.mul(powers[at + 1], scale));
                k.pack_f32::<F16x2>(low, high)
            });
            k.store_vector(output.offset(offset), vector);
        });
    }
    module.finish()
}

/// Combines the values of all threads: first each thread's own, then each warp's, then those through shared memory.
fn reduce(
    k: &mut FunctionBuilder<'_>,
    values: &[Reg<f32>],
    of_warps: Ptr<f32>,
    combine: fn(&mut FunctionBuilder<'_>, Reg<f32>, Reg<f32>) -> Reg<f32>,
    across_warp: fn(&mut FunctionBuilder<'_>, Reg<f32>) -> Reg<f32>,
) -> Reg<f32> {
    let own = values[1..].iter().fold(values[0], |all, &value| combine(k, all, value));
    let (of_warp, thread) = (across_warp(k, own), k.thread_index(Axis::X));
    let (warp, lane) = (k.div(thread, 32), k.rem(thread, 32));
    let is_first_lane = k.eq(lane, 0);
    k.if_then(is_first_lane, |k| {
        let place = k.index(of_warps, warp);
        k.store(place, of_warp);
    });
    k.barrier();
    let all: [_; WARPS as usize] = k.load_vector(of_warps);
    all[1..].iter().fold(all[0], |all, &value| combine(k, all, value))
}

fn main() -> Result<(), Diagnostics> {
    println!("// Launch a block of {THREADS} threads for each row of up to {MOST_COLUMNS}.");
    print!("{}", softmax()?);
    Ok(())
}
