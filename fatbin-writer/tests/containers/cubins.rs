//! Kernels, their resources and their occupancy.

use fatbin_writer::{Cubin, CudaVersion, Gpu, Kernel, Limiter};

use crate::samples::cubin;

#[test]
fn the_target_is_read_under_both_abis() {
    for (target, toolkit) in
        [("sm_52", 110), ("sm_90a", 129), ("sm_90", 130), ("sm_90a", 135), ("sm_103f", 130)]
    {
        let read = Cubin::parse(&cubin(target, toolkit)).unwrap();
        assert_eq!(read.target().to_string(), target);
        assert_eq!(
            read.toolkit(),
            Some(CudaVersion::new((toolkit / 10) as u8, (toolkit % 10) as u8))
        );
    }
}

#[test]
fn resources_are_read() {
    let read = Cubin::parse(&cubin("sm_80", 129)).unwrap();
    let [kernel] = read.kernels() else { panic!("{read:?}") };
    let parameters: Vec<_> = kernel.parameters.iter().map(|p| (p.offset, p.size)).collect();
    assert_eq!((kernel.name.as_str(), parameters), ("k", vec![(0, 8), (8, 4)]));
    assert_eq!((kernel.registers, kernel.stack, kernel.barriers), (40, Some(24), 3));
    assert_eq!((kernel.shared, read.constant()), (2048, 100));
    assert_eq!(Gpu::of(read.target()).largest_block(kernel), 256);
}

#[test]
fn reserved_shared_memory_is_not_the_kernels() {
    assert_eq!(Cubin::parse(&cubin("sm_90", 129)).unwrap().kernels()[0].shared, 1024);
}

fn kernel(registers: u32, shared: u64, barriers: u32) -> Kernel {
    let mut kernel = Kernel::default();
    (kernel.registers, kernel.shared, kernel.barriers) = (registers, shared, barriers);
    kernel
}

#[test]
fn registers_bound_the_block() {
    let largest =
        |gpu: &str, registers| gpu.parse::<Gpu>().unwrap().largest_block(&kernel(registers, 0, 0));
    assert_eq!(
        [64, 65, 128, 168, 255].map(|count| largest("H100", count)),
        [1024, 896, 512, 384, 256]
    );
    assert_eq!(largest("sm_53", 64), 512);
}

#[test]
fn each_resource_can_be_the_limit() {
    let on_h100 = |kernel: Kernel, block| {
        let found = "H100".parse::<Gpu>().unwrap().occupancy(&kernel, block, 0).unwrap();
        (found.blocks, found.percent(), found.limited_by)
    };
    assert_eq!(on_h100(kernel(32, 0, 1), 256), (8, 100, Limiter::Threads));
    assert_eq!(on_h100(kernel(32, 0, 1), 32), (32, 50, Limiter::Blocks));
    assert_eq!(on_h100(kernel(72, 0, 1), 256), (3, 38, Limiter::Registers));
    assert_eq!(on_h100(kernel(32, 48 << 10, 1), 128), (4, 25, Limiter::SharedMemory));
    assert_eq!(on_h100(kernel(32, 0, 16), 128), (4, 25, Limiter::Barriers));
    assert_eq!(on_h100(kernel(255, 0, 1), 512), (0, 0, Limiter::Registers));
}

#[test]
fn the_best_block_fills_the_multiprocessor() {
    let best = "RTX 3090".parse::<Gpu>().unwrap().best_occupancy(&kernel(32, 0, 1)).unwrap();
    assert_eq!((best.block_size, best.percent()), (768, 100));
    assert_eq!(Gpu::LATER.best_occupancy(&kernel(32, 0, 1)), None);
}
