//! The example `trace`, on each way to write an address.

use anyhow::{Result, ensure};
use ptx_parser::Source;
use testsuite::generated::cubin;
use testsuite::gpu::{Gpu, Launch, compare};
use testsuite::{Trial, test};

use super::trace::trace;

const TEXT: &str = "
.version 7.0
.target sm_80
.address_size 64
.visible .global .align 16 .u32 table[64];
.func poke(.param .b64 pointer) {
    .reg .b64 %p;
    ld.param.b64 %p, [pointer];
    st.u32 [%p+4], 1;
}
.visible .entry test(.param .u64 data) {
    .shared .align 16 .u32 stage[8];
    .reg .b64 %data, %own, %other;
    .reg .u32 %thread, %value;
    .reg .pred %is_first;
    ld.param.u64 %data, [data];
    mov.u32 %thread, %tid.x;
    setp.eq.u32 %is_first, %thread, 0;
    mad.wide.u32 %own, %thread, 16, %data;
    cvta.shared.u64 %other, stage;
    selp.b64 %other, %other, %own, %is_first;
    { .param .b64 slot; st.param.b64 [slot], %other; call poke, (slot); }
    ld.global.u32 %value, [table+8];
    ld.global.u32 %value, table[%thread+3];
    @!%is_first atom.global.add.u32 %value, [%own+-8], 5;
    @%is_first cp.async.ca.shared.global [stage+16], [%own+32], 16;
    prefetch.global.L2 [%own];
    ld.global.u64 %own, [%own+64];
    cvta.global.u64 %other, table;
    @%is_first st.u64 [%data+96], %other;
}";

pub(super) fn tests() -> Vec<Trial> {
    vec![test("examples::trace", records_each_address)]
}

fn records_each_address() -> Result<()> {
    let (module, sites) = trace(&Source::new("test.ptx", TEXT))?;
    ensure!(sites.len() == 7, "{} sites", sites.len());
    let (cubin, gpu) = (cubin(module)?, Gpu::open()?);
    let (program, buffer) = (gpu.load(&cubin)?, gpu.upload(&[0_u64; 13])?);
    let data = gpu.address(&buffer);
    program.launch("test", Launch { blocks: 1, threads: 2, shared_bytes: 0 }, &[data])?;
    let written = gpu.download(&buffer)?;
    compare(&written[..3], &[0, 5, 1 << 32])?;

    let words =
        |bytes: &[u8]| Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
    let count = words(&program.read_global("trace_count")?)[0] as usize;
    let records = words(&program.read_global("trace_records")?[..16 * count]);
    let mut records = Vec::from_iter(records.chunks(2).map(|record| (record[1], record[0])));
    records.sort();
    let table = written[12];
    let addresses = [
        &[data + 20][..],
        &[table + 8; 2],
        &[table + 12, table + 16],
        &[data + 8],
        &[data + 32],
        &[data + 64, data + 80],
        &[data + 96],
    ];
    let expected =
        (0..).zip(addresses).flat_map(|(site, all)| all.iter().map(move |&it| (site, it)));
    compare(&records, &Vec::from_iter(expected))
}
