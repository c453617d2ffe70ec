//! Vectors, pointers, the spaces that `emit` and `raw` take from them, and asynchronous copies.

use anyhow::Result;
use ptx_parser::ast::{DirectiveKind, Space};
use ptx_parser::builder::{Element, F16, FunctionBuilder, Mbarrier, ModuleBuilder, Ptr, Swizzle};
use ptx_parser::isa::typed::modifier::{self, Type};
use ptx_parser::isa::typed::{Ld, St};
use testsuite::generated::{cubin, enqueue, tensor_map};
use testsuite::gpu::{Gpu, Launch, compare};
use testsuite::{Trial, test};

use super::kernel::{Checks, check};

pub(super) fn tests() -> Vec<Trial> {
    let mut tests = vec![
        test("examples::memory::vectors", vectors),
        test("examples::memory::pointers", pointers),
        test("examples::memory::cp_async", cp_async),
        test("examples::memory::bulk", bulk),
        test("examples::memory::multicast", multicast),
    ];
    for swizzle in [Swizzle::None, Swizzle::Bytes32, Swizzle::Bytes64, Swizzle::Bytes128] {
        tests.push(test(format!("examples::memory::tma::{swizzle:?}"), move || tma(swizzle)));
    }
    tests
}

fn vectors() -> Result<()> {
    /// Each thread reads `N` elements, writes them in reverse, and reads some of those one by one.
    fn reverse<T: Element, const N: usize>(
        k: &mut FunctionBuilder<'_>,
        input: Ptr<u8>,
        checks: &mut Checks,
    ) {
        let scratch = k.module().shared::<T>(&format!("{N} of {}", T::BYTES), 32 * N as u32);
        let [from, to] =
            [input.cast().read_only(), scratch].map(|it| k.index_by(it, checks.thread, N as u32));
        let mut values = k.load_vector::<T, N>(from);
        values.reverse();
        k.store_vector(to, values);
        for at in [0, 1, N as u32 / 2, N as u32 - 1] {
            let value = k.load(to.offset(at.cast_signed()).volatile());
            let first = |thread| (thread * N as u32 + N as u32 - 1 - at) * T::BYTES;
            checks.bits(k, value, |thread| {
                (0..8)
                    .rev()
                    .fold(0, |all, byte| all << 8 | u64::from(pattern(first(thread) + byte)))
            });
        }
    }
    fn pattern(at: u32) -> u8 {
        (at * 37 % 251) as u8
    }
    check("sm_75", 32, &Vec::from_iter((0..1024).map(pattern)), |k, input, checks| {
        reverse::<i8, 16>(k, input, checks);
        reverse::<u8, 8>(k, input, checks);
        reverse::<i8, 2>(k, input, checks);
        reverse::<F16, 8>(k, input, checks);
        reverse::<i16, 4>(k, input, checks);
        reverse::<f32, 8>(k, input, checks);
        reverse::<u64, 2>(k, input, checks);
    })
}

fn pointers() -> Result<()> {
    check("sm_75", 32, &Vec::from_iter(100..164_u32), |k, input, checks| {
        let (thread, shared) = (checks.thread, k.module().shared::<u32>("shared", 64));
        let (global, own) = (k.index(input.cast::<u32>(), thread), k.index(shared, thread));
        k.emit(St::new(Type::U32, own.arg(), thread.arg()));
        k.raw("st.u32 [$0 + 128], 7;", &[own.arg()]);
        let (generic, read) = (k.to_generic(own), k.register::<u32>());
        k.emit(
            Ld::new(Type::U32, read.arg(), generic.offset(32).arg()).space(modifier::Space::Shared),
        );
        checks.number(k, read, |_| 7);

        let is_low = k.lt(thread, 10);
        let (mixed, same) = (
            k.select_pointer(is_low, global.offset(1), own),
            k.select_pointer(is_low, own, own.offset(32)),
        );
        let (is_shared, mixed, same) =
            (k.is_in_space(mixed, Space::Shared), k.load(mixed), k.load(same));
        checks.truth(k, is_shared, |at| at >= 10);
        checks.number(k, mixed, |at| if at < 10 { 101 + at } else { at });
        checks.number(k, same, |at| if at < 10 { at } else { 7 });

        let (cursor, sum) = (k.pointer_variable(global), k.variable(0_u32));
        k.for_range(0_u32, 3, 1, |k, _| {
            let value = k.load(cursor);
            let next = k.add(sum, value);
            k.assign(sum, next);
            k.assign_pointer(cursor, cursor.offset(2));
        });
        checks.number(k, sum, |at| 3 * (100 + at) + 6);
        let address = k.address(own);
        let (back, again) =
            (k.to_space(generic, Space::Shared), k.pointer_at::<u32>(address, Space::Shared));
        for pointer in [back, again] {
            let value = k.load(pointer);
            checks.number(k, value, |at| at);
        }
    })
}

fn cp_async() -> Result<()> {
    check("sm_80", 32, &Vec::from_iter(1..=256_u32), |k, input, checks| {
        let (thread, input) = (checks.thread, input.cast::<u32>());
        let (stage, barrier) =
            (k.module().shared::<u32>("stage", 160), k.module().shared::<Mbarrier>("barrier", 1));
        let (is_first, is_inside) = (k.eq(thread, 0), k.lt(thread, 20));
        k.if_then(is_first, |k| k.mbarrier_init(barrier, 32));
        k.barrier();
        let [to, from] = [stage, input].map(|it| k.index_by(it, thread, 4));
        k.cp_async_or_zero(to, from, 4, is_inside);
        k.cp_async_commit();
        k.cp_async_wait(0);
        let value = k.load(to.offset(3));
        checks.number(k, value, |at| if at < 20 { 4 * at + 4 } else { 0 });

        let [to, from] = [stage, input].map(|it| k.index(it.offset(128), thread));
        k.cp_async(to, from, 1);
        k.cp_async_arrive(barrier);
        k.mbarrier_wait(barrier, 0);
        let (value, has_ended) = (k.load(stage.offset(159)), k.mbarrier_test(barrier, 1));
        checks.number(k, value, |_| 160);
        checks.truth(k, has_ended, |_| false);
    })
}

fn bulk() -> Result<()> {
    check("sm_90", 32, &Vec::from_iter(0..64_u32), |k, input, checks| {
        let (thread, input) = (checks.thread, input.cast::<u32>());
        let (stage, barrier) =
            (k.module().shared::<u32>("stage", 32), k.module().shared::<Mbarrier>("barrier", 1));
        let (is_first, count) = (k.eq(thread, 0), k.variable(32_u32));
        k.if_then(is_first, |k| {
            k.mbarrier_init(barrier, 1);
            k.mbarrier_arrive_expect(barrier, 128);
            k.bulk_load(stage, input, 32, barrier);
        });
        k.barrier();
        k.mbarrier_wait(barrier, 0);
        let own = k.index(stage, thread);
        let value = k.load(own);
        let tripled = k.mul(value, 3);
        k.store(own, tripled);
        k.async_proxy_fence();
        k.barrier();
        k.if_then(is_first, |k| {
            k.bulk_store(input.offset(32), stage, count);
            k.bulk_commit();
            k.bulk_wait(0);
        });
        k.barrier();
        let place = k.index(input.offset(32), thread);
        let written = k.load(place.volatile());
        checks.number(k, written, |at| 3 * at);
    })
}

/// `tile_element` has to agree with the copy engine, in a tile of two panels that follows a small array.
fn tma(swizzle: Swizzle) -> Result<()> {
    const WIDTH: u32 = 256;
    let (rows, columns) = (16, swizzle.bytes());
    let mut module = ModuleBuilder::new("sm_90".parse()?);
    let (barrier, memory) =
        (module.shared::<Mbarrier>("barrier", 1), module.shared::<u16>("tile", rows * columns));
    let mut k = module.kernel("test");
    let map = k.tensor_map_param::<u16, 2>("map");
    let mut checks = Checks::new(&mut k, 32);
    let (tile, is_first) = (k.tile(memory, [rows, columns], swizzle), k.eq(checks.thread, 0));
    k.if_then(is_first, |k| {
        k.prefetch_tensor_map(map);
        k.mbarrier_init(barrier, 1);
        k.mbarrier_arrive_expect(barrier, tile.bytes());
        k.tma_load_tile(tile, map, [8, 3], barrier);
    });
    k.barrier();
    k.mbarrier_wait(barrier, 0);
    let row = k.rem(checks.thread, rows);
    for column in (0..columns).step_by(7) {
        let place = k.tile_element(tile, row, column);
        let value = k.load(place);
        checks.number(&mut k, value, |at| (3 + at % rows) * WIDTH + 8 + column);
    }
    k.if_then(is_first, |k| {
        k.tma_store_tile(map, [0, 32], tile);
        k.bulk_commit();
        k.bulk_wait(0);
    });

    let (cubin, gpu) = (cubin(module.finish()?)?, Gpu::open()?);
    let mut expected = Vec::from_iter(0..48 * WIDTH as u16);
    let (kernel, matrix) = (gpu.load(&cubin)?.kernel("test")?, gpu.upload(&expected)?);
    let (map, shape) = (
        tensor_map(&gpu, &matrix, WIDTH, rows, swizzle)?,
        Launch { blocks: 1, threads: 32, shared_bytes: 0 },
    );
    checks.compare(&gpu, |output| enqueue(&gpu, &kernel, shape, &[map], &[output]))?;
    for row in 0..rows {
        let from = ((3 + row) * WIDTH + 8) as usize;
        expected.copy_within(from..from + columns as usize, ((32 + row) * WIDTH) as usize);
    }
    compare(&gpu.download(&matrix)?, &expected)
}

/// One copy fills the shared memory of both blocks of a cluster.
fn multicast() -> Result<()> {
    let mut module = ModuleBuilder::new("sm_90".parse()?);
    let (barrier, stage) =
        (module.shared::<Mbarrier>("barrier", 1), module.shared::<u16>("stage", 32));
    let mut k = module.kernel("test");
    k.directive(DirectiveKind::ReqNCtaPerCluster, [2]);
    k.directive(DirectiveKind::ReqNTid, [32]);
    let map = k.tensor_map_param::<u16, 2>("map");
    let mut checks = Checks::new(&mut k, 64);
    let (lane, is_elected, is_first) = (k.lane_index(), k.elect(), k.eq(checks.thread, 0));
    k.if_then(is_elected, |k| {
        k.mbarrier_init(barrier, 1);
        k.mbarrier_arrive_expect(barrier, 64);
    });
    k.cluster_barrier();
    k.if_then(is_first, |k| k.tma_load_multicast(stage, map, [0, 1], barrier, 0b11));
    k.mbarrier_wait(barrier, 0);
    let place = k.index(stage, lane);
    let value = k.load(place);
    checks.number(&mut k, value, |at| 8 + at % 32);
    k.cluster_barrier();

    let (cubin, gpu) = (cubin(module.finish()?)?, Gpu::open()?);
    let (kernel, matrix) = (gpu.load(&cubin)?.kernel("test")?, gpu.upload(&Vec::from_iter(0..64))?);
    let (map, shape) = (
        tensor_map(&gpu, &matrix, 8, 4, Swizzle::None)?,
        Launch { blocks: 2, threads: 32, shared_bytes: 0 },
    );
    checks.compare(&gpu, |output| enqueue(&gpu, &kernel, shape, &[map], &[output]))
}
