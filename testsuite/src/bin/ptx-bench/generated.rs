//! The builder's softmax beside the same algorithm in CUDA C++, and its matrix product beside cuBLAS.
#![allow(unsafe_code, reason = "calls into cuBLAS")]

use anyhow::{Result, ensure};
use cudarc::cublas::sys::{cublasComputeType_t, cublasGemmAlgo_t, cublasOperation_t, cudaDataType};
use cudarc::cublas::{CudaBlas, result, sys};
use cudarc::driver::CudaSlice;
use testsuite::generated::floats::{BF16, F16, Format};
use testsuite::generated::{gemm, gemm_cubin, softmax_cubin, softmax_launch};
use testsuite::gpu::Gpu;
use testsuite::measure::median;
use testsuite::{CommandExt, Tool, data};

/// Both sides are timed this often, in turn, so that they share any change of the clock.
const TURNS: usize = 3;
/// The first is bound by memory, and the second fits the L2 cache.
const SOFTMAX_SHAPES: [(u32, u32); 2] = [(16_384, 4096), (2048, 4096)];
const GEMM_SIZE: u32 = 4096;

pub(crate) fn run() -> Result<()> {
    let (softmax, product) = (softmax_cubin()?, gemm_cubin()?);
    let gpu = Gpu::open()?;
    println!("{}\n\n| Kernel | Builder, µs | Peer, µs | Speed against the peer |", gpu.name()?);
    println!("|---|--:|--:|--:|");
    time_softmax(&gpu, &softmax).and(time_gemm(&gpu, &product))
}

fn time_softmax(gpu: &Gpu, cubin: &[u8]) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let compiled = scratch.path().join("softmax.cubin");
    let mut nvcc = Tool::any("nvcc")?.command();
    nvcc.args(["-cubin", "--use_fast_math", "-arch", &gpu.arch()?, "-o"]).arg(&compiled);
    nvcc.arg(data::folder()?.join("generated/softmax.cu")).run()?;
    let programs = [gpu.load(cubin)?, gpu.load(&std::fs::read(compiled)?)?];
    for (rows, columns) in SOFTMAX_SHAPES {
        let input = gpu.upload(&F16.random(1, (rows * columns) as usize, 4.0))?;
        let outputs =
            [gpu.stream().alloc_zeros(input.len())?, gpu.stream().alloc_zeros(input.len())?];
        report(&format!("softmax, {rows} x {columns}, beside CUDA C++"), |side| {
            let arguments = [gpu.address(&input), gpu.address(&outputs[side]), columns.into()];
            programs[side].time("softmax", softmax_launch(rows), &arguments)
        })?;
        agree(gpu, &outputs, F16)?;
    }
    Ok(())
}

fn time_gemm(gpu: &Gpu, cubin: &[u8]) -> Result<()> {
    // SAFETY: this only tries to load the library, without which cudarc would panic.
    ensure!(unsafe { sys::is_culib_present() }, "libcublas.so is not on the library path");
    let (count, size) = ((GEMM_SIZE * GEMM_SIZE) as usize, GEMM_SIZE.cast_signed());
    let (a, b) =
        (gpu.upload(&BF16.random(2, count, 1.0))?, gpu.upload(&BF16.random(3, count, 1.0))?);
    let outputs = [gpu.stream().alloc_zeros(count)?, gpu.stream().alloc_zeros(count)?];
    let (program, blas) = (gpu.load(cubin)?, CudaBlas::new(gpu.stream().clone())?);
    let ours = gemm(gpu, &program, [&a, &b, &outputs[0]], GEMM_SIZE)?;
    let theirs = || {
        let (bf16, [one, zero]) = (cudaDataType::CUDA_R_16BF, [1.0_f32, 0.0]);
        // cuBLAS stores by columns, so it computes the transpose of `c` from `b` and `a`.
        // SAFETY: all three matrices have `size * size` elements.
        Ok(unsafe {
            result::gemm_ex(
                *blas.handle(),
                cublasOperation_t::CUBLAS_OP_T,
                cublasOperation_t::CUBLAS_OP_N,
                size,
                size,
                size,
                (&raw const one).cast(),
                gpu.address(&b) as *const _,
                bf16,
                size,
                gpu.address(&a) as *const _,
                bf16,
                size,
                (&raw const zero).cast(),
                gpu.address(&outputs[1]) as *mut _,
                bf16,
                size,
                cublasComputeType_t::CUBLAS_COMPUTE_32F,
                cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            )
        }?)
    };
    report(&format!("hopper_gemm, {GEMM_SIZE} cubed in bf16, beside cuBLAS"), |side| {
        if side == 0 { gpu.time(&ours) } else { gpu.time(theirs) }
    })?;
    agree(gpu, &outputs, BF16)
}

/// `time` gives the microseconds of ours, side 0, or of the peer.
fn report(name: &str, time: impl Fn(usize) -> Result<f64>) -> Result<()> {
    let turns =
        (0..TURNS).map(|_| Ok((time(0)?, time(1)?))).collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let (ours, theirs) = (median(turns.0), median(turns.1));
    println!("| {name} | {ours:.1} | {theirs:.1} | {:.1}% |", 100.0 * theirs / ours);
    Ok(())
}

/// Sums in another order may round the other way.
fn agree(gpu: &Gpu, outputs: &[CudaSlice<u16>; 2], format: Format) -> Result<()> {
    let (ours, theirs) = (gpu.download(&outputs[0])?, gpu.download(&outputs[1])?);
    ensure!(theirs.iter().any(|&code| code != 0), "the peer wrote nothing");
    if ours == theirs {
        return Ok(());
    }
    let largest = theirs.iter().map(|&code| u32::from(code) % format.sign()).max().unwrap_or(0);
    let tolerance = format.decode(largest) - format.decode(largest - 1);
    let is_close = |(&ours, &theirs): (&u16, &u16)| {
        ours == theirs || (format.decode(ours) - format.decode(theirs)).abs() <= tolerance
    };
    ensure!(ours.iter().zip(&theirs).all(is_close), "the results differ");
    Ok(())
}
