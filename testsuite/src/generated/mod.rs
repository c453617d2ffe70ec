//! Running what the builder makes: its larger examples, tensor maps, and narrow floats on the host.
#![allow(unsafe_code, reason = "calls into the driver")]

pub mod floats;
#[path = "../../../ptx-parser/examples/hopper_gemm.rs"]
#[expect(dead_code, reason = "the example's `main`")]
mod hopper_gemm;
#[path = "../../../ptx-parser/examples/softmax.rs"]
#[expect(dead_code, reason = "the example's `main`")]
mod softmax;

use std::mem::MaybeUninit;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use cudarc::driver::sys::{
    self, CUfunction_attribute, CUtensorMap, CUtensorMapDataType, CUtensorMapFloatOOBfill,
    CUtensorMapInterleave, CUtensorMapL2promotion, CUtensorMapSwizzle,
};
use cudarc::driver::{CudaFunction, CudaSlice, DeviceRepr, LaunchConfig, PushKernelArg};
use ptx_link::{Build, Jit};
use ptx_parser::builder::Swizzle;
use ptx_parser::{Module, Target};

use crate::gpu::{Gpu, Launch, Program};
use crate::{Missing, Tool};

/// Goes from the tree to a cubin for this GPU, as a JIT compiler would. Where no GPU suits the module, it is still
/// assembled, and the error is a [`Missing`].
pub fn cubin(module: Module) -> Result<Vec<u8>> {
    static JIT: OnceLock<Jit> = OnceLock::new();
    let (target, ptxas) = (module.target(), Tool::any("ptxas")?);
    let arch = arch_for(target).or_else(|missing| {
        ptxas.assemble(module.to_string(), &target.to_string(), &[]).and(Err(missing))
    })?;
    let jit = Build::new().arch(&arch).ptxas(ptxas.path()).cache(None).jit()?;
    Ok(JIT.get_or_init(|| jit).cubin("generated", module)?.bytes().to_vec())
}

fn arch_for(target: Target) -> Result<String> {
    let arch = Gpu::open()?.arch()?;
    let own: Target = arch.parse()?;
    let suits = own.number() == target.number() || target.assembles_for(own);
    ensure!(suits, Missing::Gpu(format!("{arch} cannot run code for {target}")));
    Ok(arch)
}

/// A kernel's argument of any size.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ByValue<T>(pub T);

// SAFETY: the driver only copies the bytes.
unsafe impl<T: Copy> DeviceRepr for ByValue<T> {}

/// The map of a matrix of 16-bit elements in rows of `columns`. Its box is one panel of a tile of `box_rows`.
pub fn tensor_map(
    gpu: &Gpu,
    matrix: &CudaSlice<u16>,
    columns: u32,
    box_rows: u32,
    swizzle: Swizzle,
) -> Result<ByValue<CUtensorMap>> {
    let sizes = [u64::from(columns), matrix.len() as u64 / u64::from(columns)];
    let mode = match swizzle.bytes() {
        32 => CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_32B,
        64 => CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_64B,
        128 => CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B,
        _ => CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_NONE,
    };
    let mut map = MaybeUninit::zeroed();
    // SAFETY: each array has the length that rank 2 asks for, and any bits are a `CUtensorMap`.
    unsafe {
        sys::cuTensorMapEncodeTiled(
            map.as_mut_ptr(),
            CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_UINT16,
            2,
            gpu.address(matrix) as *mut _,
            sizes.as_ptr(),
            [2 * sizes[0]].as_ptr(),
            [swizzle.bytes() / 2, box_rows].as_ptr(),
            [1, 1].as_ptr(),
            CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
            mode,
            CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
        .result()?;
        Ok(ByValue(map.assume_init()))
    }
}

/// Starts a kernel that takes `structs` by value, and then `words` as [`Program::launch`] passes them.
pub fn enqueue<T: Copy>(
    gpu: &Gpu,
    kernel: &CudaFunction,
    shape: Launch,
    structs: &[ByValue<T>],
    words: &[u64],
) -> Result<()> {
    let mut launch = gpu.stream().launch_builder(kernel);
    structs.iter().for_each(|argument| _ = launch.arg(argument));
    words.iter().for_each(|argument| _ = launch.arg(argument));
    let config = LaunchConfig {
        grid_dim: (shape.blocks, 1, 1),
        block_dim: (shape.threads, 1, 1),
        shared_mem_bytes: shape.shared_bytes,
    };
    // SAFETY: callers pass one argument for each parameter, and a kernel reaches device memory only.
    unsafe { launch.launch(config) }?;
    Ok(())
}

/// The example `softmax`.
pub fn softmax_cubin() -> Result<Vec<u8>> {
    cubin(softmax::softmax()?)
}

/// How a softmax over so many rows is launched.
pub fn softmax_launch(rows: u32) -> Launch {
    Launch { blocks: rows, threads: softmax::THREADS, shared_bytes: 0 }
}

/// The example `hopper_gemm`.
pub fn gemm_cubin() -> Result<Vec<u8>> {
    cubin(hopper_gemm::hopper_gemm()?)
}

/// A function that starts `c = a * transpose(b)`, where the rows of `a` and `b` have `depth` elements.
pub fn gemm<'g>(
    gpu: &'g Gpu,
    program: &Program<'_>,
    [a, b, c]: [&CudaSlice<u16>; 3],
    depth: u32,
) -> Result<impl Fn() -> Result<()> + use<'g>> {
    use hopper_gemm::{COLUMNS, GROUP_ROWS, ROWS, SHARED_BYTES, THREADS};
    let [m, n] = [a, b].map(|matrix| matrix.len() as u32 / depth);
    let map = |matrix, columns, rows| tensor_map(gpu, matrix, columns, rows, Swizzle::Bytes128);
    let maps = [map(a, depth, ROWS)?, map(b, depth, COLUMNS)?, map(c, n, GROUP_ROWS)?];
    let kernel = program.kernel("gemm")?;
    let most_shared = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    kernel.set_attribute(most_shared, SHARED_BYTES.cast_signed())?;
    let blocks = m.div_ceil(ROWS) * n.div_ceil(COLUMNS);
    let shape = Launch { blocks, threads: THREADS, shared_bytes: SHARED_BYTES };
    Ok(move || enqueue(gpu, &kernel, shape, &maps, &[n.into(), depth.into()]))
}
