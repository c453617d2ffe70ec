//! Programs whose kernels call into other modules: `xmodule`, and those in `data/workloads`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::gpu::{Gpu, Launch, Program};
use crate::{CommandExt, Tool, data};

const THREADS: u32 = 2048 * 2048;
const LAUNCH: Launch = Launch { blocks: THREADS / 256, threads: 256, shared_bytes: 0 };

/// A folder of CUDA sources. Every kernel takes `(in, out, n)`.
#[derive(Debug, Clone)]
pub struct Workload {
    /// The folder's name.
    pub name: String,
    sources: Vec<PathBuf>,
}

impl Workload {
    /// `xmodule`, and then the others by name.
    pub fn all() -> Result<Vec<Workload>> {
        let data = data::folder()?;
        let others = sorted(&data.join("workloads"))?.into_iter().filter(|path| path.is_dir());
        [data.join("xmodule")].into_iter().chain(others).map(|it| Workload::read(&it)).collect()
    }

    fn read(folder: &Path) -> Result<Workload> {
        let mut sources = sorted(folder)?;
        sources.retain(|path| path.extension().is_some_and(|it| it == "cu"));
        Ok(Workload { name: folder.file_name().unwrap_or_default().display().to_string(), sources })
    }

    /// The PTX of each source: the file beside it, or else what nvcc writes into `scratch`.
    pub fn modules(&self, scratch: &Path) -> Result<Vec<PathBuf>> {
        let module = |source: &PathBuf| {
            let kept = source.with_extension("ptx");
            if kept.exists() {
                return Ok(kept);
            }
            compile(source, &["-ptx", "-arch=compute_80"], scratch, "ptx")
        };
        self.sources.iter().map(module).collect()
    }

    /// The cubin that `nvcc -dlto` makes of the sources.
    pub fn link_time_optimised(&self, arch: &str, scratch: &Path) -> Result<Vec<u8>> {
        let number = arch.trim_start_matches("sm_");
        let code = format!("-gencode=arch=compute_{number},code=lto_{number}");
        let compile = |source: &PathBuf| compile(source, &["-fatbin", &code], scratch, "fatbin");
        let objects = self.sources.iter().map(compile).collect::<Result<Vec<_>>>()?;
        let (nvlink, cubin) = (Tool::any("nvlink")?, scratch.join("lto.cubin"));
        let mut command = nvlink.command();
        command.args(["-dlto", "-arch", arch, "-nvvmpath"]).arg(nvvm_folder(&nvlink, scratch)?);
        command.args(objects).arg("-o").arg(&cubin).run()?;
        Ok(fs::read(cubin)?)
    }
}

/// nvlink wants `lib64/libnvvm.so` in this folder, which NVIDIA's wheels keep elsewhere.
fn nvvm_folder(nvlink: &Tool, scratch: &Path) -> Result<PathBuf> {
    let in_wheel = nvlink.toolkit_root().join("lib/libnvvm.so.4");
    if !in_wheel.exists() {
        return Ok(nvlink.toolkit_root().join("nvvm"));
    }
    fs::create_dir(scratch.join("lib64"))?;
    fs::copy(in_wheel, scratch.join("lib64/libnvvm.so"))?;
    Ok(scratch.to_owned())
}

/// Runs nvcc with `-rdc=true` on one source, and returns the file that it has written in `scratch`.
pub fn compile(
    source: &Path,
    options: &[&str],
    scratch: &Path,
    extension: &str,
) -> Result<PathBuf> {
    let output = scratch.join(source.file_name().unwrap_or_default()).with_extension(extension);
    let mut nvcc = Tool::any("nvcc")?.command();
    nvcc.arg("-rdc=true").args(options).arg(source).arg("-o").arg(&output).run()?;
    Ok(output)
}

/// Runs `ptx build` with these options, and returns the `fatbin` or `cubin`.
pub fn build(modules: &[PathBuf], options: &[&str], kind: &str) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    let output = scratch.path().join("out").with_extension(kind);
    let mut ptx = crate::ptx()?.command();
    ptx.args(["build", "--no-cache", "--ptxas"]).arg(Tool::any("ptxas")?.path());
    ptx.args(options).args(modules).arg("-o").arg(&output).run()?;
    Ok(fs::read(output)?)
}

fn sorted(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The input of every kernel, on the GPU: numbers between -1 and 1.
pub struct Bench<'gpu> {
    gpu: &'gpu Gpu,
    input: cudarc::driver::CudaSlice<f32>,
}

impl<'gpu> Bench<'gpu> {
    /// Uploads the input.
    pub fn new(gpu: &'gpu Gpu) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(1);
        let input = Vec::from_iter((0..THREADS).map(|_| rng.f32() * 2.0 - 1.0));
        Ok(Bench { gpu, input: gpu.upload(&input)? })
    }

    /// The bits that a kernel writes.
    pub fn output(&self, program: &Program, kernel: &str) -> Result<Vec<u32>> {
        let output = self.gpu.stream().alloc_zeros::<u32>(THREADS as usize)?;
        program.launch(kernel, LAUNCH, &self.arguments(self.gpu.address(&output)))?;
        self.gpu.download(&output)
    }

    /// A kernel's time in microseconds.
    pub fn time(&self, program: &Program, kernel: &str) -> Result<f64> {
        let output = self.gpu.stream().alloc_zeros::<u32>(THREADS as usize)?;
        program.time(kernel, LAUNCH, &self.arguments(self.gpu.address(&output)))
    }

    fn arguments(&self, output: u64) -> [u64; 3] {
        [self.gpu.address(&self.input), output, THREADS.into()]
    }
}
