//! Prints a kernel that sums an array with warp shuffles and shared memory.

use ptx_parser::ast::DirectiveKind;
use ptx_parser::builder::{Axis, FunctionBuilder, ModuleBuilder, Reg, Shuffle};
use ptx_parser::{Diagnostics, Module, Target};

/// The size of a block.
pub(crate) const THREADS: u32 = 256;
const WARPS: u32 = THREADS / 32;

/// `sum(n, values, total)` adds the values to `*total`, with any number of blocks.
pub(crate) fn reduction() -> Result<Module, Diagnostics> {
    let mut module = ModuleBuilder::new(Target::sm(75));
    let warp_sums = module.shared::<f32>("warp_sums", WARPS);
    let mut k = module.kernel("sum");
    k.directive(DirectiveKind::ReqNTid, [THREADS.into()]);
    let n = k.param::<u32>("n");
    let values = k.pointer_param::<f32>("values");
    let total = k.pointer_param::<f32>("total");

    let (first, blocks) = (k.global_thread_index(), k.grid_size(Axis::X));
    let stride = k.mul(blocks, THREADS);
    let own = k.variable(0.0_f32);
    k.for_range(first, n, stride, |k, i| {
        let place = k.index(values, i);
        let value = k.load(place);
        let sum = k.add(own, value);
        k.assign(own, sum);
    });

    let (thread, lane) = (k.thread_index(Axis::X), k.special::<u32>("%laneid"));
    let of_warp = warp_sum(&mut k, own);
    let is_first_lane = k.eq(lane, 0);
    k.if_then(is_first_lane, |k| {
        let warp = k.shr(thread, 5);
        let place = k.index(warp_sums, warp);
        k.store(place, of_warp);
    });
    k.barrier();

    let is_first_thread = k.eq(thread, 0);
    k.if_then(is_first_thread, |k| {
        let mut of_block = of_warp;
        for warp in 1..WARPS {
            let other = k.load(warp_sums.offset(warp.cast_signed()));
            of_block = k.add(of_block, other);
        }
        k.atomic_add(total, of_block);
    });
    module.finish()
}

/// The Rust loop runs while generating, so the kernel has it unrolled.
fn warp_sum(k: &mut FunctionBuilder<'_>, mut value: Reg<f32>) -> Reg<f32> {
    for distance in [16, 8, 4, 2, 1] {
        let other = k.shuffle(Shuffle::Xor, value, distance);
        value = k.add(value, other);
    }
    value
}

fn main() -> Result<(), Diagnostics> {
    print!("{}", reduction()?);
    Ok(())
}
