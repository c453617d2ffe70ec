//! The parity cases write what they write after nvlink, from a cubin and from PTX.

use anyhow::{Context, Result};
use testsuite::Trial;
use testsuite::gpu::{Gpu, Launch, compare};
use testsuite::parity::{self, Parity};

pub(crate) fn tests() -> Vec<Trial> {
    parity::tests("parity", writes_its_output)
}

fn writes_its_output(case: &Parity) -> Result<()> {
    let (gpu, prepared) = (Gpu::open()?, case.prepare()?);
    let run = |image: &[u8]| {
        let out = gpu.upload(&vec![0_u32; 1 << 18])?;
        let shape = Launch {
            blocks: case.launch.grid,
            threads: case.launch.block,
            shared_bytes: case.launch.smem,
        };
        gpu.load(image)?.launch("test", shape, &[gpu.address(&out), case.launch.arg])?;
        compare(&gpu.download(&out)?[..case.output.len()], &case.output)
    };
    run(&prepared.ours()?).context("from the cubin")?;
    prepared.linked_text()?.map_or(Ok(()), |text| run(&text).context("from `ptx link`"))?;
    prepared.ptx_entry()?.map_or(Ok(()), |entry| run(&entry).context("from the PTX entry"))
}
