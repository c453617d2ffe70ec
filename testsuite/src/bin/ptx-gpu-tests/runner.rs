//! The runner itself, on PTX that none of our code has touched.

use anyhow::Result;
use testsuite::gpu::{Gpu, Launch, compare};
use testsuite::{Trial, test};

const FILL: &str = "
.version 7.0
.target sm_52
.address_size 64
.visible .global .u32 base;
.visible .entry fill(.param .u64 out, .param .u32 step) {
    .reg .u32 %thread, %step, %value;
    .reg .u64 %out;
    ld.param.u64 %out, [out];
    ld.param.u32 %step, [step];
    ld.global.u32 %value, [base];
    mov.u32 %thread, %tid.x;
    mad.lo.u32 %value, %thread, %step, %value;
    mad.wide.u32 %out, %thread, 4, %out;
    st.u32 [%out], %value;
}";

pub(crate) fn tests() -> Vec<Trial> {
    vec![test("runner::passes_arguments_and_globals", passes_arguments_and_globals)]
}

fn passes_arguments_and_globals() -> Result<()> {
    let gpu = Gpu::open()?;
    let program = gpu.load(FILL.as_bytes())?;
    program.write_global("base", &100u32.to_le_bytes())?;
    let out = gpu.upload(&[0u32; 4])?;
    let shape = Launch { blocks: 1, threads: 3, shared_bytes: 0 };
    program.launch("fill", shape, &[gpu.address(&out), 7])?;
    compare(&gpu.download(&out)?, &[100, 107, 114, 0])
}
