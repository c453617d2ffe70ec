//! Loading, launching and timing kernels through cudarc.
#![allow(unsafe_code, reason = "calls into the driver")]

use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::sys::{self, CUevent_flags};
use cudarc::driver::{CudaContext, CudaFunction, CudaModule, CudaSlice, CudaStream, DevicePtr};
use cudarc::driver::{DeviceRepr, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use crate::Missing;
use crate::measure::median;

const TIMED_BATCHES: usize = 15;
const LAUNCHES_PER_BATCH: u32 = 10;

/// The first GPU. One test holds it at a time, so that a fault or a timing is that test's own.
pub struct Gpu {
    stream: Arc<CudaStream>,
    _turn: MutexGuard<'static, ()>,
}

impl Gpu {
    /// Waits for the GPU. The error is a [`Missing`] on a machine without one.
    pub fn open() -> Result<Gpu> {
        static TURN: Mutex<()> = Mutex::new(());
        static CONTEXT: OnceLock<Result<Arc<CudaContext>, Missing>> = OnceLock::new();
        let context = CONTEXT.get_or_init(first_context).clone()?;
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        context.synchronize().context("an earlier test's kernel left the GPU unusable")?;
        Ok(Gpu { stream: context.default_stream(), _turn: turn })
    }

    /// The product name.
    pub fn name(&self) -> Result<String> {
        Ok(self.stream.context().name()?)
    }

    /// The architecture, such as `sm_90`.
    pub fn arch(&self) -> Result<String> {
        let (major, minor) = self.stream.context().compute_capability()?;
        Ok(format!("sm_{major}{minor}"))
    }

    /// The stream that everything here runs on, for what this wrapper does not cover.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// Loads a fatbin, a cubin or PTX text.
    pub fn load(&self, image: &[u8]) -> Result<Program<'_>> {
        // Text needs the terminator, and the other formats ignore it.
        let image = Ptx::from_binary([image, &[0]].concat());
        let module = self.stream.context().load_module(image).context("the driver refuses it")?;
        Ok(Program { gpu: self, module })
    }

    /// Copies `values` into new device memory.
    pub fn upload<T: DeviceRepr>(&self, values: &[T]) -> Result<CudaSlice<T>> {
        Ok(self.stream.clone_htod(values)?)
    }

    /// Copies device memory back.
    pub fn download<T: DeviceRepr>(&self, buffer: &CudaSlice<T>) -> Result<Vec<T>> {
        let values = self.stream.clone_dtoh(buffer)?;
        self.stream.synchronize()?;
        Ok(values)
    }

    /// The address of `buffer`, as a kernel argument.
    pub fn address<T>(&self, buffer: &CudaSlice<T>) -> u64 {
        buffer.device_ptr(&self.stream).0
    }

    /// The time in microseconds of what `enqueue` puts on the stream: the median over batches of calls.
    pub fn time(&self, enqueue: impl Fn() -> Result<()>) -> Result<f64> {
        let mark = || self.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let batch = |_| {
            let start = mark()?;
            (0..LAUNCHES_PER_BATCH).try_for_each(|_| enqueue())?;
            Ok(f64::from(start.elapsed_ms(&mark()?)?) * 1e3 / f64::from(LAUNCHES_PER_BATCH))
        };
        Ok(median((0..TIMED_BATCHES).map(batch).collect::<Result<_>>()?))
    }
}

fn first_context() -> Result<Arc<CudaContext>, Missing> {
    // SAFETY: this only tries to load the driver's library, without which cudarc would panic.
    if !unsafe { sys::is_culib_present() } {
        return Err(Missing::Gpu("no CUDA driver".into()));
    }
    CudaContext::new(0).map_err(|error| Missing::Gpu(format!("no GPU: {error}")))
}

/// The shape of a one-dimensional launch.
#[derive(Debug, Clone, Copy)]
pub struct Launch {
    /// Blocks in the grid.
    pub blocks: u32,
    /// Threads in a block.
    pub threads: u32,
    /// Bytes of dynamic shared memory.
    pub shared_bytes: u32,
}

/// A loaded module.
///
/// Kernel arguments are given as `u64`: an address from [`Gpu::address`], or the bits of a scalar,
/// of which the driver reads as many low bytes as the parameter has.
pub struct Program<'gpu> {
    gpu: &'gpu Gpu,
    module: Arc<CudaModule>,
}

impl Program<'_> {
    /// The kernel `name`.
    pub fn kernel(&self, name: &str) -> Result<CudaFunction> {
        self.module.load_function(name).with_context(|| format!("no kernel `{name}`"))
    }

    /// Runs a kernel and waits for it.
    pub fn launch(&self, kernel: &str, shape: Launch, arguments: &[u64]) -> Result<()> {
        self.enqueue(&self.kernel(kernel)?, shape, arguments)?;
        self.gpu.stream.synchronize().with_context(|| format!("`{kernel}` failed"))
    }

    /// A kernel's time in microseconds: the median over batches of launches, after a warm-up.
    pub fn time(&self, kernel: &str, shape: Launch, arguments: &[u64]) -> Result<f64> {
        self.launch(kernel, shape, arguments)?;
        let kernel = self.kernel(kernel)?;
        self.gpu.time(|| self.enqueue(&kernel, shape, arguments))
    }

    /// Runs `test(out)` as the link cases ask, and returns the 128 words of `out`.
    pub fn run_case(&self) -> Result<Vec<u32>> {
        self.run_like_case("test")
    }

    /// Runs any kernel in the way of [`Program::run_case`].
    pub fn run_like_case(&self, kernel: &str) -> Result<Vec<u32>> {
        let out = self.gpu.upload(&[0u32; 128])?;
        let shape = Launch { blocks: 1, threads: 32, shared_bytes: 1024 };
        self.launch(kernel, shape, &[self.gpu.address(&out)])?;
        self.gpu.download(&out)
    }

    /// The bytes of a `.global` or `.const` variable.
    pub fn read_global(&self, name: &str) -> Result<Vec<u8>> {
        let stream = &self.gpu.stream;
        let variable = self.module.get_global(name, stream).context(name.to_owned())?;
        let bytes = stream.clone_dtoh(&variable)?;
        stream.synchronize()?;
        Ok(bytes)
    }

    /// Overwrites the start of a `.global` or `.const` variable.
    pub fn write_global(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let stream = &self.gpu.stream;
        let mut variable = self.module.get_global(name, stream).context(name.to_owned())?;
        stream.memcpy_htod(bytes, &mut variable)?;
        Ok(stream.synchronize()?)
    }

    fn enqueue(&self, kernel: &CudaFunction, shape: Launch, arguments: &[u64]) -> Result<()> {
        let mut launch = self.gpu.stream.launch_builder(kernel);
        for argument in arguments {
            launch.arg(argument);
        }
        let config = LaunchConfig {
            grid_dim: (shape.blocks, 1, 1),
            block_dim: (shape.threads, 1, 1),
            shared_mem_bytes: shape.shared_bytes,
        };
        // SAFETY: tests pass one argument for each parameter, none wider than eight bytes, and a
        // kernel reaches device memory only.
        unsafe { launch.launch(config) }?;
        Ok(())
    }
}

/// Fails with the first differing element and the number of differences.
pub fn compare<T: PartialEq + Debug>(actual: &[T], expected: &[T]) -> Result<()> {
    ensure!(actual.len() == expected.len(), "{} values, not {}", actual.len(), expected.len());
    let mut wrong = (0..actual.len()).filter(|&index| actual[index] != expected[index]);
    let Some(first) = wrong.next() else { return Ok(()) };
    let (count, actual, expected) = (wrong.count() + 1, &actual[first], &expected[first]);
    bail!("{count} values differ; the first, at {first}, is {actual:?} instead of {expected:?}")
}
