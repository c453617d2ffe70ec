//! Warps, atomics and clusters.

use anyhow::Result;
use ptx_parser::ast::DirectiveKind;
use ptx_parser::builder::{
    Element, F16, F16x2, FunctionBuilder, Mbarrier, ModuleBuilder, Order, Ptr, Reg, Scope, Shuffle,
};
use testsuite::generated::cubin;
use testsuite::gpu::{Gpu, Launch};
use testsuite::{Trial, test};

use super::kernel::{Checks, check};

pub(super) fn tests() -> Vec<Trial> {
    vec![
        test("examples::threads::warps::sm_75", || warps("sm_75")),
        test("examples::threads::warps::sm_90", || warps("sm_90")),
        test("examples::threads::atomics", atomics),
        test("examples::threads::cluster", cluster),
        test("examples::threads::roles", roles),
    ]
}

fn warps(target: &str) -> Result<()> {
    let value = |at: u32| (at * at % 61).cast_signed() - 20;
    let warp = |at: u32| (at / 32 * 32..at / 32 * 32 + 32).map(value);
    let input = Vec::from_iter((0..64).map(value));
    check(target, 64, &input, |k, input, checks| {
        let place = k.index(input.cast::<i32>(), checks.thread);
        let word = k.load(place);
        let (long, half, byte) =
            (k.convert::<i64>(word), k.convert::<F16>(word), k.convert::<i8>(word));
        let (double, marked) = (k.convert::<f64>(word), k.or(word, 0x100));
        let results = [
            k.warp_sum(word),
            k.warp_min(word),
            k.warp_max(word),
            k.warp_and(marked),
            k.warp_or(word),
            k.warp_xor(word),
        ];
        let operations: [fn(i32, i32) -> i32; 6] =
            [|a, b| a + b, i32::min, i32::max, |a, b| a & b | 0x100, |a, b| a | b, |a, b| a ^ b];
        for (result, operation) in results.into_iter().zip(operations) {
            checks.number(k, result, |at| warp(at).reduce(operation).unwrap_or(0));
        }
        let (long, half, double) = (k.warp_min(long), k.warp_sum(half), k.warp_max(double));
        checks.number(k, long, |at| warp(at).min().unwrap_or(0));
        checks.number(k, half, |at| warp(at).sum::<i32>());
        checks.number(k, double, |at| warp(at).max().unwrap_or(0));
        let other = k.shuffle(Shuffle::Xor, byte, 3);
        checks.number(k, other, |at| value(at ^ 3));

        let (is_negative, is_first) = (k.lt(word, 0), k.lt(checks.thread, 40));
        let (all, any, ballot) =
            (k.warp_all(is_first), k.warp_any(!is_first), k.ballot(is_negative));
        let mask = |at, test: &dyn Fn(i32) -> bool| {
            warp(at).rev().fold(0, |all, it| 2 * all + u64::from(test(it)))
        };
        checks.truth(k, all, |at| at < 32);
        checks.truth(k, any, |at| at >= 32);
        checks.bits(k, ballot, |at| mask(at, &|it| it < 0));
        let (peers, elected, index) = (k.matching_lanes(word), k.elect(), k.warp_index());
        checks.bits(k, peers, |at| mask(at, &|it| it == value(at)));
        checks.number(k, index, |at| at / 32);
        let elected = k.ballot(elected);
        let count = k.count_ones(elected);
        checks.number(k, count, |_| 1);
        let either = k.select(is_first, is_negative, true);
        checks.truth(k, either, |at| at >= 40 || value(at) < 0);
    })
}

/// What a cell that starts as `first` holds after all threads have done `update` to it.
fn outcome<T: Element>(
    k: &mut FunctionBuilder<'_>,
    cells: &mut u32,
    first: T,
    update: impl FnOnce(&mut FunctionBuilder<'_>, Ptr<T>) -> Reg<T>,
) -> Reg<T> {
    *cells += 1;
    let cell = k.module().global(&format!("cell{cells}"), &[first]);
    update(k, cell);
    k.fence(Scope::Gpu);
    k.barrier();
    k.load(cell.ordered(Order::Acquire, Scope::Gpu))
}

fn atomics() -> Result<()> {
    check("sm_80", 32, &[0_u8], |k, _, checks| {
        let (thread, cells) = (checks.thread, &mut 0);
        let (bit, long) = (k.shl(1_u32, thread), k.convert::<i64>(thread));
        let negative = k.neg(long);
        let words = [
            (outcome(k, cells, 1000, |k, cell| k.atomic_sub(cell, thread)), 504),
            (outcome(k, cells, 7, |k, cell| k.atomic_max(cell, thread)), 31),
            (outcome(k, cells, 0, |k, cell| k.atomic_or(cell, bit)), u32::MAX),
            (outcome(k, cells, 1, |k, cell| k.atomic_xor(cell, bit)), u32::MAX - 1),
            (outcome(k, cells, 0x3C, |k, cell| k.atomic_and(cell, 0xF0)), 0x30),
            (outcome(k, cells, 0, |k, cell| k.atomic_increment(cell, 9)), 2),
            (outcome(k, cells, 0, |k, cell| k.atomic_decrement(cell, 9)), 8),
            (outcome(k, cells, 5, |k, cell| k.atomic_compare_exchange(cell, 5, 6)), 6),
            (outcome(k, cells, 4, |k, cell| k.atomic_compare_exchange(cell, 5, 6)), 4),
            (
                outcome(k, cells, 0, |k, cell| {
                    k.atomic_add(cell.ordered(Order::AcquireRelease, Scope::Block), 2)
                }),
                64,
            ),
        ];
        for (word, expected) in words {
            checks.number(k, word, |_| expected);
        }
        let least = outcome(k, cells, 3_i64, |k, cell| k.atomic_min(cell, negative));
        checks.number(k, least, |_| -31);
        let swapped = outcome(k, cells, 1.0_f32, |k, cell| k.atomic_exchange(cell, 2.5));
        checks.number(k, swapped, |_| 2.5);
        let half = outcome(k, cells, F16(0), |k, cell| k.atomic_add(cell, F16(0x3C00)));
        checks.number(k, half, |_| 32);
        let pair = outcome(k, cells, F16x2(0), |k, cell| k.atomic_sub(cell, F16x2(0x3C00_4000)));
        checks.bits(k, pair, |_| 0xD000_D400);
    })
}

/// Each of two blocks writes to the other's shared memory, and tells it so.
fn cluster() -> Result<()> {
    let mut module = ModuleBuilder::new("sm_90".parse()?);
    let (inbox, barrier) =
        (module.shared::<u32>("inbox", 32), module.shared::<Mbarrier>("barrier", 1));
    let mut k = module.kernel("test");
    k.directive(DirectiveKind::ReqNCtaPerCluster, [2]);
    k.directive(DirectiveKind::ReqNTid, [32]);
    let mut checks = Checks::new(&mut k, 64);
    let (rank, lane, is_first) = (k.special::<u32>("%cluster_ctarank"), k.lane_index(), k.elect());
    k.if_then(is_first, |k| k.mbarrier_init(barrier, 32));
    k.cluster_barrier();
    let (other, own) = (k.xor(rank, 1), k.index(inbox, lane));
    let (remote, remote_barrier) = (k.in_block(own, other), k.in_block(barrier, other));
    k.store(remote, checks.thread);
    k.mbarrier_arrive(remote_barrier);
    k.mbarrier_wait(barrier.ordered(Order::Acquire, Scope::Cluster), 0);
    let received = k.load(own);
    checks.number(&mut k, received, |at| at ^ 32);
    k.cluster_barrier();
    let is_low = k.lt(lane, 16);
    let either = k.select_pointer(is_low, own, remote);
    let chosen = k.load(either);
    checks.number(&mut k, chosen, |at| if at % 32 < 16 { at ^ 32 } else { at });
    k.if_then(is_first, |k| k.mbarrier_invalidate(barrier));
    k.cluster_barrier();

    let (cubin, gpu) = (cubin(module.finish()?)?, Gpu::open()?);
    let shape = Launch { blocks: 2, threads: 32, shared_bytes: 0 };
    checks.compare(&gpu, |output| gpu.load(&cubin)?.launch("test", shape, &[output]))
}

/// One warpgroup hands a value and some registers to the other.
fn roles() -> Result<()> {
    check("sm_90a", 256, &[0_u8], |k, _, checks| {
        k.directive(DirectiveKind::MaxNReg, [128]);
        let (mailbox, own) = (k.module().shared::<u32>("mailbox", 128), k.rem(checks.thread, 128));
        let (place, warp, value) = (k.index(mailbox, own), k.warp_index(), k.variable(0_u32));
        let gives = k.lt(warp, 4);
        k.if_else(
            gives,
            |k| {
                k.shrink_registers(64);
                k.store(place, own);
                k.named_barrier_arrive(1, 256);
            },
            |k| {
                k.grow_registers(192);
                k.named_barrier(1, 256);
                let received = k.load(place);
                k.assign(value, received);
            },
        );
        checks.number(k, value, |at| at.saturating_sub(128));
        k.warp_barrier();
        let (active, lane) = (k.active_lanes(), k.lane_index());
        let shifted = k.shr(active, lane);
        let is_active = k.and(shifted, 1);
        checks.number(k, is_active, |_| 1);
    })
}
