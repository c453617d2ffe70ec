//! The builder's examples and methods, each against the same computation on the CPU.
//!
//! Without a GPU a test is ignored, but only after ptxas has taken its kernel.

mod calls;
mod kernel;
mod matrices;
mod memory;
mod numbers;
mod threads;
mod tracing;

use anyhow::{Result, anyhow, ensure};
use ptx_parser::{Module, Source};
use testsuite::generated::floats::{BF16, F16};
use testsuite::generated::{cubin, gemm, gemm_cubin, softmax_cubin, softmax_launch};
use testsuite::gpu::{Gpu, Launch, compare};
use testsuite::{Trial, test};

macro_rules! examples {
    ($($name:ident: $path:literal,)+) => {$(
        #[path = $path]
        #[expect(dead_code, reason = "the example's `main`")]
        mod $name;
    )+};
}

examples! {
    expression: "../../../../../ptx-parser/examples/expression.rs",
    instrument: "../../../../../ptx-parser/examples/instrument.rs",
    reduction: "../../../../../ptx-parser/examples/reduction.rs",
    saxpy: "../../../../../ptx-parser/examples/saxpy.rs",
    tensor_matmul: "../../../../../ptx-parser/examples/tensor_matmul.rs",
    trace: "../../../../../ptx-parser/examples/trace.rs",
}

/// Not a multiple of any block size.
const N: u32 = 1000;
const ELEMENTWISE: Launch = Launch { blocks: 8, threads: 128, shared_bytes: 0 };

pub(crate) fn tests() -> Vec<Trial> {
    let examples = vec![
        test("examples::saxpy", || run_saxpy(saxpy::saxpy()?).map(drop)),
        test("examples::reduction", sums),
        test("examples::tensor_matmul", multiplies),
        test("examples::instrument", counts_loads),
        test("examples::expression", evaluates),
        test("examples::softmax", normalises),
        test("examples::hopper_gemm", multiplies_on_hopper),
    ];
    let methods = [
        calls::tests,
        matrices::tests,
        memory::tests,
        numbers::tests,
        threads::tests,
        tracing::tests,
    ];
    examples.into_iter().chain(methods.into_iter().flat_map(|tests| tests())).collect()
}

fn random(seed: u64, count: u32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.f32() * 20.0 - 10.0).collect()
}

/// Returns the bytes of `global_loads`, if the module has it.
fn run_saxpy(module: Module) -> Result<Option<Vec<u8>>> {
    let cubin = cubin(module)?;
    let (gpu, a, x, y) = (Gpu::open()?, 1.7_f32, random(1, N + 24), random(2, N + 24));
    let (program, x_buffer, y_buffer) = (gpu.load(&cubin)?, gpu.upload(&x)?, gpu.upload(&y)?);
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
    let cubin = cubin(reduction::reduction()?)?;
    // Sums of small whole numbers are exact in any order.
    let (gpu, values) =
        (Gpu::open()?, random(3, 100 * N + 1).into_iter().map(f32::round).collect::<Vec<_>>());
    let (program, buffer, total) =
        (gpu.load(&cubin)?, gpu.upload(&values)?, gpu.upload(&[0.0_f32])?);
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
    let cubin = cubin(tensor_matmul::tensor_matmul()?)?;
    let (m, n, depth, mut rng) = (48, 40, 64, fastrand::Rng::with_seed(4));
    let mut matrix = |rows: usize| -> (Vec<u16>, Vec<f32>) {
        (0..rows * depth).map(|_| HALVES[rng.usize(..6)]).unzip()
    };
    let ((a_bits, a), (b_bits, b), gpu) = (matrix(m), matrix(n), Gpu::open()?);
    let program = gpu.load(&cubin)?;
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
    let (cubin, gpu, values) = (cubin(module)?, Gpu::open()?, random(5, N));
    let (program, buffer) = (gpu.load(&cubin)?, gpu.upload(&values)?);
    program.launch("apply", ELEMENTWISE, &[N.into(), gpu.address(&buffer)])?;
    let expected: Vec<_> =
        values.iter().map(|x| (x * x + 1.0).sqrt() / -2.0 - x.floor() - 0.1).collect();
    compare(&gpu.download(&buffer)?, &expected)
}

fn normalises() -> Result<()> {
    let (cubin, gpu, rows) = (softmax_cubin()?, Gpu::open()?, 5);
    let program = gpu.load(&cubin)?;
    for (columns, limit) in [(8, 3.0), (1000, 200.0), (4096, 5.0)] {
        let input = F16.random(6, rows * columns, limit);
        let (from, to) = (gpu.upload(&input)?, gpu.upload(&vec![u16::MAX; input.len() + 8])?);
        let arguments = [gpu.address(&from), gpu.address(&to), columns as u64];
        program.launch("softmax", softmax_launch(rows as u32), &arguments)?;
        let mut expected = Vec::new();
        for row in input.chunks(columns) {
            let powers = row.iter().map(|&code| F16.decode(code).exp());
            let total: f64 = powers.clone().sum();
            expected.extend(powers.map(|power| F16.encode(power / total)));
        }
        expected.extend([0xFFFF; 8]);
        let distances =
            gpu.download(&to)?.into_iter().zip(expected).map(|(a, b)| b.abs_diff(a.into()));
        let worst = distances.max();
        ensure!(
            worst <= Some(1),
            "with {columns} columns, a result is {worst:?} steps of f16 away"
        );
    }
    Ok(())
}

/// The sizes end inside tiles, and the deeper product goes round the ring three times.
fn multiplies_on_hopper() -> Result<()> {
    let (cubin, gpu) = (gemm_cubin()?, Gpu::open()?);
    let program = gpu.load(&cubin)?;
    for (m, n, depth) in [(136, 264, 712), (3, 8, 8)] {
        let (a, b) = (matrices::whole_numbers(7, m * depth), matrices::whole_numbers(8, n * depth));
        let encode = |value: &i32| BF16.encode(f64::from(*value)) as u16;
        let table = Vec::from_iter((-3..=3).map(|value| encode(&value)));
        let upload = |values: &[i32]| {
            gpu.upload(&Vec::from_iter(values.iter().map(|value| table[(value + 3) as usize])))
        };
        let (left, right, c) = (upload(&a)?, upload(&b)?, gpu.upload(&vec![u16::MAX; m * n])?);
        gemm(&gpu, &program, [&left, &right, &c], depth as u32)?()?;
        let expected = Vec::from_iter(matrices::product(&a, &b, depth).iter().map(encode));
        compare(&gpu.download(&c)?, &expected)?;
    }
    Ok(())
}
