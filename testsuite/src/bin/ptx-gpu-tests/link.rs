//! Linked modules write what nvlink's write.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testsuite::data::{self, Case};
use testsuite::gpu::{Gpu, Launch, compare};
use testsuite::{CommandExt, Tool, Trial, link, test};

pub(crate) fn tests() -> Vec<Trial> {
    let mut tests =
        data::tests("link::case", "link", |case| case.output.is_some(), writes_its_output);
    tests.extend([
        test("link::three_compilers_call_each_other", three_compilers_call_each_other),
        test("link::libdevice", libdevice),
        test("link::dynamic_parallelism", dynamic_parallelism),
        test("link::a_debugger_stops_in_a_merged_module", a_debugger_stops_in_a_merged_module),
    ]);
    tests
}

/// The inputs linked with each inlining mode, as a cubin and as PTX for the driver to compile.
fn images(inputs: &[PathBuf], options: &[&str]) -> Result<Vec<(String, Vec<u8>)>> {
    let arch = Gpu::open()?.arch()?;
    let mut images = Vec::new();
    for mode in ["none", "cross-module", "all"] {
        let linked =
            link::with_ptx(inputs, &[options, &["--arch", &arch, "--inline", mode]].concat())?;
        images.push((
            format!("cubin, --inline {mode}"),
            Tool::any("ptxas")?.assemble(&linked, &arch, &[])?,
        ));
        images.push((format!("PTX, --inline {mode}"), linked.into_bytes()));
    }
    Ok(images)
}

fn writes_its_output(case: &Case) -> Result<()> {
    Gpu::open()?;
    let expected = case.output.as_deref().unwrap_or_default();
    for (what, image) in images(&case.input_paths()?, &[])? {
        Gpu::open()?
            .load(&image)?
            .run_case()
            .and_then(|out| compare(&out, expected))
            .context(what)?;
    }
    Ok(())
}

fn three_compilers_call_each_other() -> Result<()> {
    let inputs =
        link::samples(&["nvcc.ptx", "clang.ptx", "numba_function.ptx", "numba_kernel.ptx"])?;
    let linked = link::parsed(&link::with_ptx(&inputs, &[])?)?;
    let kernels: Vec<_> =
        linked.functions().filter(|f| f.is_kernel()).map(|f| linked.names.string(f.name)).collect();
    ensure!(kernels.len() == 3, "the kernels are {kernels:?}");
    let expected: Vec<u32> =
        (0..96).map(|at| at % 32 * (at / 32 + 2) + (at / 32 + 1) * 1000).collect();
    for (what, image) in images(&inputs, &[])? {
        let gpu = Gpu::open()?;
        let program = gpu.load(&image)?;
        for kernel in &kernels {
            let out = gpu.upload(&[0_u32; 96])?;
            program.launch(
                kernel,
                Launch { blocks: 1, threads: 32, shared_bytes: 0 },
                &[gpu.address(&out)],
            )?;
            compare(&gpu.download(&out)?, &expected)
                .with_context(|| format!("{kernel} from {what}"))?;
        }
    }
    Ok(())
}

fn libdevice() -> Result<()> {
    for (what, image) in images(&link::samples(&["maths.ptx"])?, &["--libdevice"])? {
        let out = Gpu::open()?.load(&image)?.run_case()?;
        for (thread, x) in (0..32_u32).map(f64::from).enumerate() {
            let near = |bits, exact: f64| (f64::from(f32::from_bits(bits)) - exact).abs() < 1e-6;
            ensure!(
                near(out[thread], (x / 8.0).tanh()),
                "tanh is wrong in thread {thread} of {what}"
            );
            ensure!(
                near(out[thread + 32], (x * 1e12).sin()),
                "sin is wrong in thread {thread} of {what}"
            );
            ensure!(
                out[thread + 64] as usize == thread.abs_diff(16),
                "abs is wrong in thread {thread} of {what}"
            );
        }
    }
    Ok(())
}

fn dynamic_parallelism() -> Result<()> {
    let arch = Gpu::open()?.arch()?;
    let out = Gpu::open()?.load(&link::with_device_runtime(&arch)?.0)?.run_case()?;
    let expected: Vec<u32> = (0..32).chain((0..32).map(|thread| 1007 + 2 * thread)).collect();
    compare(&out[..64], &expected)
}

fn a_debugger_stops_in_a_merged_module() -> Result<()> {
    let (gpu, scratch) = (Gpu::open()?, tempfile::tempdir()?);
    let sources = data::folder()?.join("cases/link/cu-debug-locals");
    let linked = link::with_ptx(&[sources.join("a.ptx"), sources.join("b.ptx")], &[])?;
    let (cubin, program) = (scratch.path().join("merged.cubin"), scratch.path().join("debugged"));
    std::fs::write(&cubin, Tool::any("ptxas")?.assemble(linked, &gpu.arch()?, &["-g"])?)?;
    Tool::any("nvcc")?
        .command()
        .args(link::samples(&["debugged.cpp"])?)
        .arg("-o")
        .arg(&program)
        .run()?;

    let commands = [
        "set breakpoint pending on",
        "break b.cu:4",
        "run",
        "cuda thread 5",
        "print x",
        "print w",
        "up",
        "print v",
    ];
    let session = debugger(&program, &cubin, &commands)?.run()?;
    for expected in
        ["b.cu:4", "$1 = 2", "$2 = {10, 20, 30, 40, 50, 60, 70, 2}", "a.cu:9", "$3 = {5, 2, 3, 4}"]
    {
        ensure!(session.contains(expected), "the debugger did not show `{expected}`:\n{session}");
    }
    Ok(())
}

fn debugger(program: &Path, argument: &Path, commands: &[&str]) -> Result<Command> {
    let mut debugger = Tool::any("cuda-gdb")?.command();
    debugger.arg("--batch").args(commands.iter().flat_map(|command| ["-ex", command]));
    debugger.arg("--args").args([program, argument]);
    Ok(debugger)
}
