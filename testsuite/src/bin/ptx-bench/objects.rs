//! Linking objects that have cubins and nothing to gain, from an empty cache, beside nvlink.

use std::fs;
use std::process::Command;

use anyhow::Result;
use ptx_toolchain::{Env, Runner};
use testsuite::measure::{median, seconds_and_peak};
use testsuite::{CommandExt, Tool};

const OBJECTS: usize = 50;
const KERNELS_IN_EACH: usize = 10;
const RUNS: usize = 11;

pub(crate) fn run() -> Result<()> {
    let (folder, nvcc) = (tempfile::tempdir()?, Tool::any("nvcc")?);
    let objects = Runner::new(&Env::default()).try_map(&Vec::from_iter(0..OBJECTS), |&object| {
        let source = folder.path().join(format!("{object}.cu"));
        fs::write(
            &source,
            String::from_iter((0..KERNELS_IN_EACH).map(|it| kernel(object * KERNELS_IN_EACH + it))),
        )?;
        nvcc.command()
            .args(["-dc", "-arch=sm_90", "-o"])
            .args([&source.with_extension("o"), &source])
            .run()?;
        anyhow::Ok(source.with_extension("o"))
    })?;

    let mut ours = testsuite::ptx()?.command();
    ours.args(["build", "-q", "--arch", "sm_90", "-o"])
        .arg(folder.path().join("ours.cubin"))
        .args(&objects);
    let mut theirs = nvcc.sibling("nvlink")?.command();
    theirs
        .args(["-arch", "sm_90", "--ignore-host-info", "-o"])
        .arg(folder.path().join("theirs.cubin"))
        .args(&objects);
    let measure = |command: &mut Command| {
        let cold = |_| {
            seconds_and_peak(command.env("PTX_CACHE_DIR", tempfile::tempdir_in(&folder)?.keep()))
        };
        let (times, peaks) = (0..RUNS).map(cold).collect::<Result<(Vec<_>, Vec<_>)>>()?;
        anyhow::Ok((median(times) * 1e3, median(peaks) / 1e6))
    };
    let ((time, peak), (their_time, their_peak)) = (measure(&mut ours)?, measure(&mut theirs)?);
    println!("{} kernels in {OBJECTS} objects", OBJECTS * KERNELS_IN_EACH);
    println!(
        "ptxkit {time:.1} ms and {peak:.1} MB; nvlink {their_time:.1} ms and {their_peak:.1} MB"
    );
    println!("ratios: {:.2} in time, {:.2} in memory", time / their_time, peak / their_peak);
    Ok(())
}

fn kernel(number: usize) -> String {
    format!(
        "__global__ void smooth{number}(float* out, const float* in, int n) {{
            __shared__ float tile[288];
            int i = blockIdx.x * 256 + threadIdx.x;
            tile[threadIdx.x] = i < n ? in[i] : 0;
            __syncthreads();
            float sum = 0;
            for (int k = 0; k < 32; k++) sum += tile[threadIdx.x + k] * ({number} + k);
            if (i < n) out[i] = sum;
        }}\n"
    )
}
