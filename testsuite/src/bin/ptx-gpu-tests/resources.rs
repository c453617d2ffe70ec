//! The resources and occupancy that we read from a cubin, against the driver's.

use anyhow::{Context, Result, ensure};
use cudarc::driver::CudaFunction;
use fatbin_writer::{Cubin, Kernel};
use testsuite::gpu::Gpu;
use testsuite::{Tool, Trial, data, test};

pub(crate) fn tests() -> Vec<Trial> {
    vec![test("resources::agree_with_the_driver", agree_with_the_driver)]
}

/// A kernel that keeps `live` values in registers across its last barrier.
fn kernel(live: usize, shared: usize, barrier: usize) -> String {
    let each = |line: &dyn Fn(usize) -> String| (0..live).map(line).collect::<String>();
    let loads = each(&|index| format!("ld.volatile.u32 %r{index}, [%p+{}];\n", 4 * index));
    let stores = each(&|index| format!("st.volatile.u32 [%p+{}], %r{index};\n", 4 * index));
    format!(
        ".visible .entry k_{live}_{shared}_{barrier}(.param .u64 p) {{\n\
         .reg .u64 %p;\n.reg .u32 %r<{live}>;\n.shared .align 4 .b8 tile[{shared}];\n\
         ld.param.u64 %p, [p];\n{loads}st.volatile.shared.u32 [tile], %r0;\n\
         bar.sync {barrier};\n{stores}}}\n"
    )
}

fn agree_with_the_driver() -> Result<()> {
    let mut text = std::fs::read_to_string(data::folder()?.join("containers/resources.ptx"))?;
    for live in [2, 30, 60, 75, 120, 160, 240] {
        for (shared, barrier) in [(4, 0), (4, 4), (6000, 0), (6500, 15), (20_000, 1), (49_152, 0)] {
            text += &kernel(live, shared, barrier);
        }
    }
    let gpu = Gpu::open()?;
    let bytes = Tool::any("ptxas")?.assemble(text, &gpu.arch()?, &[])?;
    let (cubin, program) = (Cubin::parse(&bytes)?, gpu.load(&bytes)?);
    ensure!(cubin.kernels().len() == 45, "{} kernels", cubin.kernels().len());
    let mut faults = Vec::new();
    for kernel in cubin.kernels() {
        faults.extend(differences(gpu.arch()?.parse()?, kernel, &program.kernel(&kernel.name)?)?);
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn differences(
    model: fatbin_writer::Gpu,
    kernel: &Kernel,
    loaded: &CudaFunction,
) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    let mut compare = |what: &str, ours: u32, theirs: u32| {
        faults.extend(
            (ours != theirs).then(|| format!("{}: {what} {ours}, not {theirs}", kernel.name)),
        );
    };
    let largest = model.largest_block(kernel);
    compare("registers", kernel.registers, loaded.num_regs()?.try_into()?);
    compare("shared", kernel.shared.try_into()?, loaded.shared_size_bytes()?.try_into()?);
    compare(
        "stack",
        kernel.stack.context("no stack size")?,
        loaded.local_size_bytes()?.try_into()?,
    );
    // The driver's figure leaves `.reqntid` out, although only that shape launches.
    let mut unshaped = kernel.clone();
    unshaped.required_threads = None;
    let theirs = loaded.max_threads_per_block()?.try_into()?;
    compare("largest block", model.largest_block(&unshaped), theirs);
    let can_launch =
        |&size: &u32| size == largest || size < largest && kernel.required_threads.is_none();
    for size in [32, 48, 96, 128, 256, 384, 640, largest].into_iter().filter(can_launch) {
        let ours = model.occupancy(kernel, size, 0).context("an unknown GPU")?.blocks;
        let theirs = loaded.occupancy_max_active_blocks_per_multiprocessor(size, 0, None)?;
        compare(&format!("blocks of {size}"), ours, theirs);
    }
    Ok(faults)
}
