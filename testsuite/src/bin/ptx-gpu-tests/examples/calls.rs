//! Parameters, and calls to and from code that nvcc has compiled.

use std::alloc::Layout;
use std::mem::offset_of;

use anyhow::Result;
use ptx_parser::builder::{BF16x2, F16, ModuleBuilder, Passed, Scalar};
use testsuite::generated::{ByValue, cubin, enqueue};
use testsuite::gpu::{Gpu, Launch};
use testsuite::workloads::compile;
use testsuite::{Tool, Trial, data, test};

use super::kernel::Checks;

#[derive(Clone, Copy)]
#[repr(C)]
struct Sample {
    tag: u8,
    levels: [i16; 3],
    weight: f64,
}

const SAMPLE: Sample = Sample { tag: 200, levels: [5, -6, 77], weight: 1.25 };
const WARP: Launch = Launch { blocks: 1, threads: 32, shared_bytes: 0 };

pub(super) fn tests() -> Vec<Trial> {
    vec![test("examples::calls::parameters", parameters), test("examples::calls::nvcc", with_nvcc)]
}

fn parameters() -> Result<()> {
    let mut module = ModuleBuilder::new("sm_75".parse()?);
    let mut k = module.kernel("test");
    let sample = k.struct_param("sample", Layout::new::<Sample>());
    let (flag, bytes, half) =
        (k.param::<bool>("flag"), k.array_param::<u8>("bytes", 7), k.param::<F16>("half"));
    let mut checks = Checks::new(&mut k, 32);
    let (weight, at) =
        (k.load(sample.field::<f64>(offset_of!(Sample, weight))), k.rem(checks.thread, 3));
    let (level, byte) = (
        k.index(sample.field::<i16>(offset_of!(Sample, levels)), at),
        k.index(bytes.offset(4), at),
    );
    let generic = k.to_generic(byte);
    let (level, byte) = (k.load(level), k.load(generic));
    checks.number(&mut k, weight, |_| SAMPLE.weight);
    checks.number(&mut k, level, |at| SAMPLE.levels[at as usize % 3]);
    checks.number(&mut k, byte, |at| 5 + at % 3);
    checks.number(&mut k, half, |_| 3);
    checks.truth(&mut k, flag, |_| true);

    let (cubin, gpu) = (cubin(module.finish()?)?, Gpu::open()?);
    let kernel = gpu.load(&cubin)?.kernel("test")?;
    checks.compare(&gpu, |output| {
        enqueue(&gpu, &kernel, WARP, &[ByValue(SAMPLE)], &[1, 0x07_0605_0403_0201, 0x4200, output])
    })
}

/// nvlink compares the prototypes on both sides, so this checks much even without a GPU.
fn with_nvcc() -> Result<()> {
    let mut module = ModuleBuilder::new("sm_80".parse()?);
    let (sample, colour) =
        (Passed::Struct(Layout::new::<Sample>()), Passed::Struct(Layout::new::<[u8; 3]>()));
    let scalars = [i8::TYPE, F16::TYPE, BF16x2::TYPE, u64::TYPE].map(Passed::Scalar);
    let reweigh =
        module.declare_with_structs("reweigh", &[&[sample], &scalars[..]].concat(), Some(sample));
    let pick = module.declare_with_structs(
        "pick",
        &[sample, u32::TYPE.into(), bool::TYPE.into()],
        Some(colour),
    );
    let negated = module.declare("negated", &[u16::TYPE], Some(i16::TYPE));

    let mut f = module.define(pick);
    let (own, at, inverts) = (f.struct_argument(0), f.argument::<u32>(1), f.argument::<bool>(2));
    let (level, tag, result) = (
        f.index(own.field::<u8>(offset_of!(Sample, levels)).cast::<i16>(), at),
        f.load(own),
        f.local::<u8>(3),
    );
    let (level, blue) = (f.load(level), f.select(inverts, 9, tag));
    let red = f.convert::<u8>(level);
    (0..).zip([red, tag, blue]).for_each(|(at, byte)| f.store(result.offset(at), byte));
    f.return_struct(result);

    let mut k = module.kernel("test");
    let sample = k.struct_param("sample", Layout::new::<Sample>());
    let mut checks = Checks::new(&mut k, 32);
    let (cell, at, change) = (k.local::<u32>(1), k.rem(checks.thread, 3), k.sub(checks.thread, 16));
    k.store(cell, at);
    let (change, short) = (k.convert::<i8>(change), k.convert::<u16>(checks.thread));
    let arguments =
        [sample.arg(), change.arg(), F16(0x4200).into(), BF16x2(0x4000_3F80).into(), cell.arg()];
    let (result, negative) =
        (k.call_struct(reweigh, &arguments), k.call::<i16>(negated, &[short.arg()]));
    let (tag, level) = (k.load(result), k.load(result.field::<i16>(offset_of!(Sample, levels))));
    let weight = k.load(result.field::<f64>(offset_of!(Sample, weight)));
    checks.number(&mut k, tag, |at| if at < 16 { 9 } else { 200 });
    checks.number(&mut k, level, |at| {
        i32::from(SAMPLE.levels[at as usize % 3] as u8) + at.cast_signed() - 16
    });
    checks.number(&mut k, weight, |_| 5.75);
    checks.number(&mut k, negative, |at| -at.cast_signed());

    let (scratch, arch) = (tempfile::tempdir()?, Gpu::open().and_then(|gpu| gpu.arch()));
    let (ours, source) =
        (scratch.path().join("ours.ptx"), data::folder()?.join("generated/callee.cu"));
    std::fs::write(&ours, module.finish()?.to_string())?;
    let theirs = compile(&source, &["-ptx", "-arch=compute_80"], scratch.path(), "ptx")?;
    let cubin = Tool::any("ptxas")?
        .assemble_and_nvlink(&[ours, theirs], arch.as_deref().unwrap_or("sm_80"))?;
    let gpu = Gpu::open()?;
    let kernel = gpu.load(&cubin)?.kernel("test")?;
    checks.compare(&gpu, |output| enqueue(&gpu, &kernel, WARP, &[ByValue(SAMPLE)], &[output]))
}
