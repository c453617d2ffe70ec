//! Prints a bf16 matrix product for the H100, with tensor copies, mbarriers and `wgmma`.
//!
//! One thread fills a ring of stages in shared memory, and two warpgroups multiply what it brings.

use ptx_parser::ast::DirectiveKind;
use ptx_parser::builder::{
    Axis, BF16, FunctionBuilder, Mbarrier, ModuleBuilder, Ptr, Reg, Swizzle, TensorMap, Tile,
};
use ptx_parser::target::Suffix;
use ptx_parser::{Diagnostics, Module, Target};

/// A block computes so many rows and columns of the result, in steps of this depth.
pub(crate) const ROWS: u32 = 128;
pub(crate) const COLUMNS: u32 = 256;
pub(crate) const DEPTH: u32 = 64;
/// Each warpgroup has so many of the rows.
pub(crate) const GROUP_ROWS: u32 = 64;
const STAGES: u32 = 4;
const MULTIPLYING_THREADS: u32 = 128 * ROWS / GROUP_ROWS;
/// The size of a block, and its dynamic shared memory.
pub(crate) const THREADS: u32 = MULTIPLYING_THREADS + 32;
pub(crate) const SHARED_BYTES: u32 = STAGES * (ROWS + COLUMNS) * DEPTH * 2;

type Matrix = Ptr<TensorMap<BF16, 2>>;

/// The first stage of the ring, or any one of them.
#[derive(Clone, Copy)]
struct Stage {
    a: Tile<BF16>,
    b: Tile<BF16>,
    /// Ends a phase when the tiles have arrived.
    full: Ptr<Mbarrier>,
    /// Ends a phase when they have been used.
    empty: Ptr<Mbarrier>,
}

/// `gemm(a, b, c, n, depth)` computes `c = a * transpose(b)`, with all three stored by rows.
///
/// The matrices come as tensor maps with the 128-byte swizzle. Their boxes have 64 columns, and `ROWS`, `COLUMNS` and
/// `GROUP_ROWS` rows. `n` counts the columns of `c`, and `depth` those of the others; both are multiples of 8. The
/// grid has a block for each `ROWS` by `COLUMNS` of `c`, rounded up.
pub(crate) fn hopper_gemm() -> Result<Module, Diagnostics> {
    let mut module = ModuleBuilder::new(Target::sm(90).with_suffix(Suffix::Arch));
    let tiles = module.dynamic_shared::<BF16>("tiles");
    let (full, empty) = (module.shared("full", STAGES), module.shared("empty", STAGES));
    let mut k = module.kernel("gemm");
    k.directive(DirectiveKind::ReqNTid, [THREADS.into()]);
    let [a, b, c]: [Matrix; 3] = ["a", "b", "c"].map(|name| k.tensor_map_param(name));
    let (n, depth) = (k.param::<u32>("n"), k.param::<u32>("depth"));

    let (block, across) = (k.block_index(Axis::X), div_ceil(&mut k, n, COLUMNS));
    let (down, along) = (k.div(block, across), k.rem(block, across));
    let (row, column) = (k.mul(down, ROWS), k.mul(along, COLUMNS));
    let steps = div_ceil(&mut k, depth, DEPTH);

    let b_tiles = tiles.offset((STAGES * ROWS * DEPTH).cast_signed());
    let ring = Stage {
        a: k.tile(tiles, [ROWS, DEPTH], Swizzle::Bytes128),
        b: k.tile(b_tiles, [COLUMNS, DEPTH], Swizzle::Bytes128),
        full,
        empty,
    };
    let thread = k.thread_index(Axis::X);
    let is_loader = k.eq(thread, MULTIPLYING_THREADS);
    k.if_then(is_loader, |k| {
        for stage in 0..STAGES.cast_signed() {
            k.mbarrier_init(full.offset(stage), 1);
            k.mbarrier_init(empty.offset(stage), MULTIPLYING_THREADS);
        }
    });
    k.barrier();

    let warp = k.warp_index();
    let (multiplies, group) = (k.lt(warp, MULTIPLYING_THREADS / 32), k.div(warp, 4));
    k.if_else(
        multiplies,
        |k| {
            let sums = multiply(k, ring, steps, group);
            let result = k.tile(tiles, [GROUP_ROWS, COLUMNS], Swizzle::Bytes128);
            let (result, row) = (k.index_tile(result, group), k.mul_add(group, GROUP_ROWS, row));
            write(k, c, [column, row], result, &sums);
        },
        |k| k.if_then(is_loader, |k| load(k, ring, steps, [(a, row), (b, column)])),
    );
    module.finish()
}

/// Fills each stage as soon as it is free.
fn load(k: &mut FunctionBuilder<'_>, ring: Stage, steps: Reg<u32>, from: [(Matrix, Reg<u32>); 2]) {
    k.for_range(0, steps, 1, |k, step| {
        let ((stage, parity), along) = (stage_of(k, ring, step), k.mul(step, DEPTH));
        let earlier_round = k.xor(parity, 1);
        k.mbarrier_wait(stage.empty, earlier_round);
        k.mbarrier_arrive_expect(stage.full, stage.a.bytes() + stage.b.bytes());
        for (tile, (matrix, row)) in [stage.a, stage.b].into_iter().zip(from) {
            k.tma_load_tile(tile, matrix, [along, row], stage.full);
        }
    });
}

/// Sums the products of a warpgroup's rows over all steps.
fn multiply(
    k: &mut FunctionBuilder<'_>,
    ring: Stage,
    steps: Reg<u32>,
    group: Reg<u32>,
) -> Vec<Reg<f32>> {
    let sums = k.wgmma_sums(COLUMNS);
    k.for_range(0, steps, 1, |k, step| {
        let (stage, parity) = stage_of(k, ring, step);
        let a = k.index_rows(stage.a, group, GROUP_ROWS);
        k.mbarrier_wait(stage.full, parity);
        k.wgmma_fence();
        k.wgmma(&sums, a, stage.b, true);
        k.wgmma_commit();

        // This step's products run on while the stage of the one before is handed back.
        k.wgmma_wait(1);
        let (has_earlier, earlier) = (k.gt(step, 0), k.sub(step, 1));
        k.if_then(has_earlier, |k| {
            let (used, _) = stage_of(k, ring, earlier);
            k.mbarrier_arrive(used.empty);
        });
    });
    k.wgmma_wait(0);
    sums
}

/// Sends the sums out through `tile`, which takes the place of the ring once both warpgroups are done with that.
fn write(
    k: &mut FunctionBuilder<'_>,
    c: Matrix,
    corner: [Reg<u32>; 2],
    tile: Tile<BF16>,
    sums: &[Reg<f32>],
) {
    k.named_barrier(1, MULTIPLYING_THREADS);
    k.store_sums(tile, sums);
    k.async_proxy_fence();
    k.named_barrier(1, MULTIPLYING_THREADS);

    let thread = k.thread_index(Axis::X);
    let in_group = k.rem(thread, 128);
    let is_first = k.eq(in_group, 0);
    k.if_then(is_first, |k| {
        k.tma_store_tile(c, corner, tile);
        k.bulk_commit();
        k.bulk_wait_read(0);
    });
}

/// The stage that a step uses, and the parity of the phase that its barriers are then in.
fn stage_of(k: &mut FunctionBuilder<'_>, ring: Stage, step: Reg<u32>) -> (Stage, Reg<u32>) {
    let (index, round) = (k.rem(step, STAGES), k.div(step, STAGES));
    let stage = Stage {
        a: k.index_tile(ring.a, index),
        b: k.index_tile(ring.b, index),
        full: k.index(ring.full, index),
        empty: k.index(ring.empty, index),
    };
    (stage, k.rem(round, 2))
}

fn div_ceil(k: &mut FunctionBuilder<'_>, count: Reg<u32>, size: u32) -> Reg<u32> {
    let padded = k.add(count, size - 1);
    k.div(padded, size)
}

fn main() -> Result<(), Diagnostics> {
    println!("// Launch blocks of {THREADS} threads with {SHARED_BYTES} bytes of shared memory.");
    print!("{}", hopper_gemm()?);
    Ok(())
}
