//! NVIDIA's debugging tools name the right source line in a cubin that was built incrementally.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use testsuite::gpu::Gpu;
use testsuite::{CommandExt, Tool, Trial, test};

const LIBRARY: &str = "__device__ void put(int *to, int value) {\n    *to = value;\n}\n";
const KERNELS: &str = r#"__device__ void put(int *to, int value);
extern "C" __global__ void edited(int *out) {
    out[0] = 1;
}
extern "C" __global__ void direct(int *out) {
    out[threadIdx.x] = 2;
}
extern "C" __global__ void through_call(int *out) {
    put(out + threadIdx.x, 3);
}
"#;
/// Launches the kernel that it is given on an address that faults.
const HOST: &str = r#"int main(int, char **arguments) {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    void *out = (void *)256, *parameters[] = {&out};
    cudaLibraryLoadFromFile(&library, "k.cubin", 0, 0, 0, 0, 0, 0);
    cudaLibraryGetKernel(&kernel, library, arguments[1]);
    cudaLaunchKernel(kernel, 1, 1, parameters, 0, 0);
    cudaDeviceSynchronize();
}
"#;

pub(crate) fn tests() -> Vec<Trial> {
    let of = |flag: &'static str| {
        [
            test(format!("lines::sanitizer::{}", &flag[1..]), move || sanitizer(flag)),
            test(format!("lines::debugger::{}", &flag[1..]), move || debugger(flag)),
        ]
    };
    ["-lineinfo", "-G"].into_iter().flat_map(of).collect()
}

fn sanitizer(flag: &str) -> Result<()> {
    let arch = Gpu::open()?.arch()?;
    let sanitizer = Tool::any("compute-sanitizer")?;
    check(flag, &arch, |kernel, _| {
        let mut command = sanitizer.command();
        command.args(["./host", kernel]);
        command
    })
}

fn debugger(flag: &str) -> Result<()> {
    let arch = Gpu::open()?.arch()?;
    let debugger = Tool::any("cuda-gdb")?;
    check(flag, &arch, |kernel, place| {
        let mut command = debugger.command();
        let steps = ["set breakpoint pending on", &format!("break {place}"), "run"];
        command.arg("-batch").args(steps.iter().flat_map(|step| ["-ex", step]));
        command.args(["--args", "./host", kernel]);
        command
    })
}

/// `watch` runs a kernel under a tool, which has to report it at the given place.
fn check(flag: &str, arch: &str, watch: impl Fn(&str, &str) -> Command) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    for (name, text) in [("library.cu", LIBRARY), ("k.cu", KERNELS), ("host.cu", HOST)] {
        fs::write(folder.join(name), text)?;
    }
    Tool::any("nvcc")?.command().current_dir(folder).args(["host.cu", "-o", "host"]).run()?;

    build(folder, flag, arch, "warm")?;
    fs::write(folder.join("k.cu"), KERNELS.replace("= 1;\n", "= 1;\n\n\n    out[1] = 4;\n"))?;
    let cold = build(folder, flag, arch, "cold")?;
    ensure!(build(folder, flag, arch, "warm")? == cold, "the cache changes the cubin");

    for (kernel, place) in [("direct", "k.cu:9"), ("through_call", "library.cu:2")] {
        let output = watch(kernel, place).current_dir(folder).output()?;
        let log = String::from_utf8_lossy(&output.stdout);
        // cuda-gdb goes on to say where an inlined function was called.
        let is_report = |line: &str| {
            line.contains(" at ") && line.split_whitespace().any(|word| word.ends_with(place))
        };
        ensure!(log.lines().any(is_report), "{kernel} is not at {place}: {output:?}");
    }
    Ok(())
}

fn build(folder: &Path, flag: &str, arch: &str, cache: &str) -> Result<Vec<u8>> {
    let mut ptx = testsuite::ptx()?.command();
    ptx.current_dir(folder).env("PTX_CACHE_DIR", folder.join(cache));
    ptx.args(["build", "k.cu", "library.cu", "--split=always", "--arch", arch, "-o", "k.cubin"]);
    ptx.arg(format!("--nvcc-options={flag}")).run()?;
    Ok(fs::read(folder.join("k.cubin"))?)
}
