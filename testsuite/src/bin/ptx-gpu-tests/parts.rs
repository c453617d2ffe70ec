//! Kernels from cubins that were linked from parts.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cudarc::driver::DeviceRepr;
use ptx_link::{Inline, Split};
use testsuite::data::{self, Case};
use testsuite::gpu::{Gpu, Launch, Program, compare};
use testsuite::library::Library;
use testsuite::parts;
use testsuite::{CommandExt, Tool, Trial, corpus, test};

/// The start of the names of the tests that compute-sanitizer watches.
const RUNS: &str = "parts::runs";

pub(crate) fn tests() -> Vec<Trial> {
    let has_output = |case: &Case| case.output.is_some();
    let mut tests = data::tests(&format!("{RUNS}::case"), "link", has_output, link_case);
    let seeded = |seed| test(format!("{RUNS}::generated::{seed}"), move || generated(seed));
    tests.extend((0..16).map(seeded));
    tests.push(test(format!("{RUNS}::manykernels"), manykernels));
    tests.push(test("parts::sanitizer_finds_nothing", sanitizer_finds_nothing));
    tests
}

fn build(inputs: &[PathBuf], split: Split) -> Result<Vec<u8>> {
    let arch = Gpu::open()?.arch()?;
    Ok(parts::build(inputs, &Tool::any("ptxas")?, &arch, split, Inline::CrossModule)?.0)
}

fn link_case(case: &Case) -> Result<()> {
    let cubin = build(&case.input_paths()?, Split::Always)?;
    let expected = case.output.as_ref().context("no output")?;
    compare(&Gpu::open()?.load(&cubin)?.run_case()?, expected)
}

/// Later kernels see what earlier ones and the host left in the globals, as in the whole module.
fn generated(seed: u64) -> Result<()> {
    let library = Library::generate(seed, 6);
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("library.ptx");
    std::fs::write(&path, &library.ptx)?;
    let cubin = build(&[path], Split::Always)?;
    let gpu = Gpu::open()?;
    let whole = Tool::any("ptxas")?.assemble(&library.ptx, &gpu.arch()?, &[])?;
    let run = |cubin: &[u8]| {
        let program = gpu.load(cubin)?;
        program.write_global(&library.globals[0], &[seed as u8; 8])?;
        let mut results = Vec::new();
        for kernel in &library.kernels {
            results.extend(program.run_like_case(kernel)?.iter().flat_map(|it| it.to_le_bytes()));
        }
        for global in &library.globals {
            results.extend(program.read_global(global)?);
        }
        anyhow::Ok(results)
    };
    compare(&run(&cubin)?, &run(&whole)?)
}

const BLOCKS: u32 = 3;
const THREADS: u32 = 128;

fn manykernels() -> Result<()> {
    let cubin = build(&corpus::manykernels()?, Split::Auto)?;
    let gpu = Gpu::open()?;
    let program = gpu.load(&cubin)?;
    let bytes = |values: [i32; 8]| values.map(i32::to_le_bytes).concat();
    compare(&program.read_global("bias")?, &bytes([1, 2, 3, 4, 5, 6, 7, 8]))?;
    let biases = [-9, 30, 5, 0, 11, -2, 17, 4];
    program.write_global("bias", &bytes(biases))?;
    let mut blocks = 0;
    for (unit, bias) in biases.into_iter().enumerate() {
        let sizes: &[usize] = match unit {
            0 => &[4, 6, 8, 10, 12, 14, 16, 18, 20, 24],
            1..4 => &[8, 12],
            _ => &[8],
        };
        for &items in sizes {
            let kernel = SortScan { gpu: &gpu, program: &program, unit, items, bias };
            kernel.check("int", |it| it)?;
            kernel.check("long", i64::from)?;
            kernel.check("float", |it| it as f32)?;
            kernel.check("double", f64::from)?;
            blocks += 4 * BLOCKS;
        }
    }
    compare(&program.read_global("launches")?, &blocks.to_le_bytes())
}

/// Each block adds its unit's bias to its keys, sorts them and sums them up.
struct SortScan<'a> {
    gpu: &'a Gpu,
    program: &'a Program<'a>,
    unit: usize,
    items: usize,
    bias: i32,
}

impl SortScan<'_> {
    fn check<T>(&self, ty: &str, convert: fn(i32) -> T) -> Result<()>
    where
        T: DeviceRepr + PartialEq + std::fmt::Debug,
    {
        let Self { gpu, program, unit, items, bias } = *self;
        let per_block = THREADS as usize * items;
        // The keys are small enough for every sum to be exact in a float.
        let mut rng = fastrand::Rng::with_seed(items as u64);
        let keys: Vec<_> = (0..per_block * BLOCKS as usize).map(|_| rng.i32(-500..500)).collect();
        let mut expected = Vec::new();
        for block in keys.chunks(per_block) {
            let mut sorted: Vec<_> = block.iter().map(|key| key + bias).collect();
            sorted.sort_unstable();
            let mut sum = 0;
            expected.extend(sorted.into_iter().map(|key| {
                sum += key;
                convert(sum)
            }));
        }
        let data = gpu.upload(&keys.into_iter().map(convert).collect::<Vec<_>>())?;
        let name = format!("sort_scan_u{unit}_{ty}_{items}");
        let shape = Launch { blocks: BLOCKS, threads: THREADS, shared_bytes: 0 };
        program.launch(&name, shape, &[gpu.address(&data)])?;
        compare(&gpu.download(&data)?, &expected).context(name)
    }
}

fn sanitizer_finds_nothing() -> Result<()> {
    drop(Gpu::open()?);
    let mut sanitizer = Tool::any("compute-sanitizer")?.command();
    sanitizer.args(["--error-exitcode=1", "--target-processes=application-only"]);
    let log =
        sanitizer.arg(std::env::current_exe()?).arg(RUNS).env("PTX_REQUIRE_GPU", "1").run()?;
    anyhow::ensure!(log.contains("ERROR SUMMARY: 0 errors"), "{log}");
    Ok(())
}
