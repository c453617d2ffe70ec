//! Our prediction of the entry that the driver loads, against the driver.
#![allow(unsafe_code, reason = "asks the driver for its version")]

use anyhow::{Context, Result, ensure};
use cudarc::driver::{DriverError, sys};
use fatbin_writer::{Compression, Container, Driver, FatbinWriter, Image, Load};
use testsuite::gpu::Gpu;
use testsuite::{CommandExt, Tool, Trial, data, ptx, test};

/// The entries of each fatbin: `sm_` is a cubin, `compute_` is PTX, and `!` marks PTX of a version
/// that no driver knows. The first entry writes 1, the second 2, and so on.
const FATBINS: [&str; 36] = [
    "sm_90",
    "sm_90a",
    "compute_90",
    "compute_90a",
    "compute_52",
    "sm_80",
    "sm_89",
    "sm_100",
    "sm_75 sm_80 sm_100f sm_120",
    "compute_100",
    "compute_100f compute_120a",
    "sm_80 compute_120",
    "sm_90 compute_90",
    "compute_90 sm_90",
    "compute_90a sm_90",
    "sm_90 sm_90a",
    "sm_90a sm_90",
    "compute_90 compute_90a",
    "compute_90a compute_90",
    "compute_75 compute_89 compute_80",
    "compute_120 compute_86 compute_100",
    "sm_80 sm_100 compute_80",
    "sm_89 compute_75",
    "sm_80 sm_86 sm_90 sm_100a sm_120 compute_120",
    "compute_90!",
    "compute_90! compute_80",
    "compute_80 compute_90!",
    "compute_90 compute_80!",
    "compute_90a! compute_90",
    "compute_100! compute_80",
    "compute_100!",
    "compute_90! sm_90",
    "sm_80 compute_80!",
    "sm_90 sm_90",
    "compute_80 compute_80",
    "compute_80! compute_80",
];

pub(crate) fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for codec in [Compression::None, Compression::Lz4, Compression::Zstd] {
        for entries in FATBINS {
            let name = format!("loading::{codec}::{}", entries.replace(' ', "+"));
            tests.push(test(name, move || prediction_holds(&fatbin(entries, codec)?)));
        }
    }
    for arch in ["compute_80", "sm_80,sm_90"] {
        let name = format!("loading::newer_ptx_runs_after_min_driver::{arch}");
        tests.push(test(name, move || newer_ptx_runs_after_min_driver(arch)));
    }
    tests
}

fn image(name: &str, value: usize) -> Result<Image> {
    let (name, version) = name.strip_suffix('!').map_or((name, "8.8"), |name| (name, "19.0"));
    let target = name.replace("compute_", "sm_");
    let text = format!(
        ".version {version}\n.target {target}\n.address_size 64\n\
         .visible .entry test(.param .u64 out) {{\n\
         .reg .u64 %out;\nld.param.u64 %out, [out];\n{}}}\n",
        // Repeated, so that every codec finds something to save.
        format!("st.u32 [%out], {value};\n").repeat(20)
    );
    if name.starts_with("compute_") {
        return Ok(Image::ptx_unchecked(text)?);
    }
    Ok(Image::cubin(Tool::any("ptxas")?.assemble(text, &target, &[])?)?)
}

/// Entries are packed apart and then joined, since the writer refuses two for one target.
fn fatbin(entries: &str, codec: Compression) -> Result<Vec<u8>> {
    const HEADER_SIZE: usize = 16;
    let mut joined = vec![0; HEADER_SIZE];
    for (value, name) in (1..).zip(entries.split(' ')) {
        let mut writer = FatbinWriter::new(codec);
        writer.add(image(name, value)?)?;
        let single = writer.finish()?;
        joined.extend(&single[HEADER_SIZE..]);
        let size = (joined.len() - HEADER_SIZE) as u64;
        joined[..HEADER_SIZE].copy_from_slice(&[&single[..8], &size.to_le_bytes()].concat());
    }
    Ok(joined)
}

/// The words that `test` writes, or the driver's error code.
fn run(gpu: &Gpu, image: &[u8]) -> Result<Result<Vec<u32>, u32>> {
    match gpu.load(image).and_then(|program| program.run_case()) {
        Ok(words) => Ok(Ok(words)),
        Err(error) => Ok(Err(error.downcast::<DriverError>()?.0 as u32)),
    }
}

fn driver(_: &Gpu) -> Result<Driver> {
    let mut version = 0;
    // SAFETY: the driver is loaded, since a GPU is open, and writes one integer.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    Ok(format!("{}.{}", version / 1000, version % 1000 / 10).parse()?)
}

fn prediction_holds(bytes: &[u8]) -> Result<()> {
    let (fatbin, gpu) = (Container::parse(bytes)?, Gpu::open()?);
    let (model, driver) = (gpu.arch()?.parse()?, Some(driver(&gpu)?));
    let predicted =
        match fatbin.load(model, driver) {
            Load::Fails(failure) => Err(failure.error_code().context(failure)?),
            _ => {
                let chosen = fatbin.entry_for(model, driver).context("no entry")?;
                Ok(1 + fatbin
                    .entries()
                    .iter()
                    .take_while(|&entry| !std::ptr::eq(entry, chosen))
                    .count() as u32)
            }
        };
    let actual = run(&gpu, bytes)?.map(|words| words[0]);
    ensure!(actual == predicted, "the driver gives {actual:?}, but we predict {predicted:?}");
    Ok(())
}

fn newer_ptx_runs_after_min_driver(arch: &str) -> Result<()> {
    let (input, scratch) = (data::folder()?.join("containers/squares.ptx"), tempfile::tempdir()?);
    let output = scratch.path().join("squares.fatbin");
    let mut build = ptx()?.command();
    build.arg("build").arg(&input).args(["--arch", arch, "--min-driver", "580", "-o"]).arg(&output);
    build
        .arg("--ptxas")
        .arg(Tool::any("ptxas")?.path())
        .env("PTX_CACHE_DIR", scratch.path())
        .run()?;

    let gpu = Gpu::open()?;
    if driver(&gpu)?.ptx_version() < "9.5".parse()? {
        let original = run(&gpu, &std::fs::read(input)?)?;
        ensure!(original == Err(222), "the original gives {original:?}, not error 222");
    }
    let words = gpu.load(&std::fs::read(output)?)?.run_case()?;
    ensure!(words[..4] == [7, 8, 11, 16], "the kernel wrote {words:?}");
    Ok(())
}
