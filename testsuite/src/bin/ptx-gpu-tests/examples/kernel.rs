//! A kernel in which each thread writes a list of results.

use std::panic::Location;

use anyhow::{Result, ensure};
use cudarc::driver::DeviceRepr;
use ptx_parser::builder::{Element, FunctionBuilder, ModuleBuilder, Ptr, Reg};
use testsuite::generated::cubin;
use testsuite::gpu::{Gpu, Launch, compare};

/// The results of one test, each with the bits that every thread should get.
pub(super) struct Checks {
    threads: u32,
    output: Ptr<u64>,
    expected: Vec<(&'static Location<'static>, Vec<u64>)>,
    pub(super) thread: Reg<u32>,
}

impl Checks {
    /// Adds the parameter for the results, of so many threads in the whole grid.
    pub(super) fn new(k: &mut FunctionBuilder<'_>, threads: u32) -> Self {
        let (output, thread) = (k.pointer_param("output"), k.global_thread_index());
        Self { threads, output: k.index(output, thread), expected: Vec::new(), thread }
    }

    /// Gives `launch` the address for the results, and reports each line whose results are wrong.
    pub(super) fn compare(self, gpu: &Gpu, launch: impl FnOnce(u64) -> Result<()>) -> Result<()> {
        let output = gpu.upload(&vec![0_u64; self.expected.len() * self.threads as usize])?;
        launch(gpu.address(&output))?;
        let results = gpu.download(&output)?;
        let mut faults = Vec::new();
        for (at, actual) in results.chunks(self.threads as usize).enumerate() {
            let (line, expected) = &self.expected[at];
            faults.extend(
                compare(actual, expected).err().map(|it| format!("{line}, result {at}: {it}")),
            );
        }
        ensure!(faults.is_empty(), "{}", faults[..faults.len().min(12)].join("\n"));
        Ok(())
    }

    /// Expects `value` to have the bits `expected(thread)`.
    #[track_caller]
    pub(super) fn bits<T: Element>(
        &mut self,
        k: &mut FunctionBuilder<'_>,
        value: Reg<T>,
        expected: impl Fn(u32) -> u64,
    ) {
        let place = self.output.offset((self.expected.len() as u32 * self.threads).cast_signed());
        k.store(place.cast::<T>(), value);
        let mask = u64::MAX >> (64 - 8 * T::BYTES);
        let expected = (0..self.threads).map(|thread| expected(thread) & mask).collect();
        self.expected.push((Location::caller(), expected));
    }

    /// Expects a number, which is exact as an `f64`.
    #[track_caller]
    pub(super) fn number<T: Element, U: Into<f64>>(
        &mut self,
        k: &mut FunctionBuilder<'_>,
        value: Reg<T>,
        expected: impl Fn(u32) -> U,
    ) {
        let wide = k.convert::<f64>(value);
        let unsigned_zero = k.add(wide, 0.0);
        self.bits(k, unsigned_zero, |thread| (expected(thread).into() + 0.0).to_bits());
    }

    #[track_caller]
    pub(super) fn truth(
        &mut self,
        k: &mut FunctionBuilder<'_>,
        value: Reg<bool>,
        expected: impl Fn(u32) -> bool,
    ) {
        let number = k.select(value, 1_u32, 0);
        self.bits(k, number, |thread| expected(thread).into());
    }
}

/// Runs what `build` adds to a kernel of one block, given a pointer to a copy of `input`, and compares all results.
pub(super) fn check<T: DeviceRepr>(
    target: &str,
    threads: u32,
    input: &[T],
    build: impl FnOnce(&mut FunctionBuilder<'_>, Ptr<u8>, &mut Checks),
) -> Result<()> {
    let mut module = ModuleBuilder::new(target.parse()?);
    let mut k = module.kernel("test");
    let (pointer, mut checks) = (k.pointer_param("input"), Checks::new(&mut k, threads));
    build(&mut k, pointer, &mut checks);
    let (cubin, gpu) = (cubin(module.finish()?)?, Gpu::open()?);
    let (input, shape) = (gpu.upload(input)?, Launch { blocks: 1, threads, shared_bytes: 0 });
    let program = gpu.load(&cubin)?;
    checks.compare(&gpu, |output| program.launch("test", shape, &[gpu.address(&input), output]))
}
