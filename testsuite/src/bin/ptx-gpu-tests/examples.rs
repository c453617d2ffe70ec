//! The builder's examples, each against the same computation on the CPU.

use anyhow::{Result, anyhow, ensure};
use ptx_link::Build;
use ptx_parser::{Module, Source};
use testsuite::gpu::{Gpu, Launch, Program, compare};
use testsuite::{Tool, Trial, test};

macro_rules! examples {
    ($($name:ident: $path:literal,)+) => {$(
        #[path = $path]
        #[expect(dead_code, reason = "the example's `main`")]
        mod $name;
    )+};
}

examples! {
    expression: "../../../../ptx-parser/examples/expression.rs",
    instrument: "../../../../ptx-parser/examples/instrument.rs",
    reduction: "../../../../ptx-parser/examples/reduction.rs",
    saxpy: "../../../../ptx-parser/examples/saxpy.rs",
    tensor_matmul: "../../../../ptx-parser/examples/tensor_matmul.rs",
}

/// Not a multiple of any block size.
const N: u32 = 1000;
const ELEMENTWISE: Launch = Launch { blocks: 8, threads: 128, shared_bytes: 0 };

pub(crate) fn tests() -> Vec<Trial> {
    vec![
        test("examples::saxpy", || run_saxpy(saxpy::saxpy()?).map(drop)),
        test("examples::reduction", sums),
        test("examples::tensor_matmul", multiplies),
        test("examples::instrument", counts_loads),
        test("examples::expression", evaluates),
    ]
}

/// Goes from the tree to a fatbin in memory, as a JIT compiler would.
fn load(gpu: &Gpu, module: Module) -> Result<Program<'_>> {
    let mut build = Build::new();
    build
        .module("example", module)
        .arch(&gpu.arch()?)
        .ptxas(Tool::any("ptxas")?.path())
        .cache(None);
    gpu.load(build.build()?.fatbin())
}

fn random(seed: u64, count: u32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.f32() * 20.0 - 10.0).collect()
}

/// Returns the bytes of `global_loads`, if the module has it.
fn run_saxpy(module: Module) -> Result<Option<Vec<u8>>> {
    let (gpu, a, x, y) = (Gpu::open()?, 1.7_f32, random(1, N + 24), random(2, N + 24));
    let (program, x_buffer, y_buffer) = (load(&gpu, module)?, gpu.upload(&x)?, gpu.upload(&y)?);
    program.launch(
        "saxpy",
        ELEMENTWISE,
        &[N.into(), a.to_bits().into(), gpu.address(&x_buffer), gpu.address(&y_buffer)],
    )?;
    let expected: Vec<_> =
        (0..y.len()).map(|i| if i < N as usize { a.mul_add(x[i], y[i]) } else { y[i] }).collect();
    compare(&gpu.download(&y_buffer)?, &expected)?;
    Ok(program.read_global("global_loads").ok())
}

fn counts_loads() -> Result<()> {
    let (module, in_text) =
        instrument::instrument(&Source::new("saxpy.ptx", saxpy::saxpy()?.to_string()))?;
    let counted = run_saxpy(module)?;
    ensure!(
        in_text == 2 && counted == Some(u64::from(2 * N).to_le_bytes().into()),
        "{in_text} loads ran {counted:?} times"
    );
    Ok(())
}

fn sums() -> Result<()> {
    // Sums of small whole numbers are exact in any order.
    let (gpu, values) =
        (Gpu::open()?, random(3, 100 * N + 1).into_iter().map(f32::round).collect::<Vec<_>>());
    let (program, buffer, total) =
        (load(&gpu, reduction::reduction()?)?, gpu.upload(&values)?, gpu.upload(&[0.0_f32])?);
    let shape = Launch { blocks: 13, threads: reduction::THREADS, shared_bytes: 0 };
    program.launch(
        "sum",
        shape,
        &[values.len() as u64, gpu.address(&buffer), gpu.address(&total)],
    )?;
    compare(&gpu.download(&total)?, &[values.iter().sum()])
}

fn multiplies() -> Result<()> {
    const HALVES: [(u16, f32); 6] =
        [(0, 0.0), (0x3800, 0.5), (0x3C00, 1.0), (0x4200, 3.0), (0xC000, -2.0), (0xC500, -5.0)];
    let (m, n, depth, mut rng) = (48, 40, 64, fastrand::Rng::with_seed(4));
    let mut matrix = |rows: usize| -> (Vec<u16>, Vec<f32>) {
        (0..rows * depth).map(|_| HALVES[rng.usize(..6)]).unzip()
    };
    let ((a_bits, a), (b_bits, b), gpu) = (matrix(m), matrix(n), Gpu::open()?);
    let program = load(&gpu, tensor_matmul::tensor_matmul()?)?;
    let (a_buffer, b_buffer, c) =
        (gpu.upload(&a_bits)?, gpu.upload(&b_bits)?, gpu.upload(&vec![f32::NAN; m * n])?);
    let shape = Launch { blocks: (m / 16 * n / 8) as u32, threads: 32, shared_bytes: 0 };
    program.launch(
        "matmul",
        shape,
        &[gpu.address(&a_buffer), gpu.address(&b_buffer), gpu.address(&c), n as u64, depth as u64],
    )?;
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let expected: Vec<_> = a
        .chunks(depth)
        .flat_map(|row| b.chunks(depth).map(move |column| dot(row, column)))
        .collect();
    compare(&gpu.download(&c)?, &expected)
}

fn evaluates() -> Result<()> {
    let module = expression::compile("sqrt(x * x + 1) / -2 - floor(x) - 0.1")
        .map_err(|error| anyhow!("{error}"))?;
    let (gpu, values) = (Gpu::open()?, random(5, N));
    let (program, buffer) = (load(&gpu, module)?, gpu.upload(&values)?);
    program.launch("apply", ELEMENTWISE, &[N.into(), gpu.address(&buffer)])?;
    let expected: Vec<_> =
        values.iter().map(|x| (x * x + 1.0).sqrt() / -2.0 - x.floor() - 0.1).collect();
    compare(&gpu.download(&buffer)?, &expected)
}
