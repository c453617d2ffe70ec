//! What a figure was measured on.

use anyhow::Result;
use testsuite::gpu::Gpu;
use testsuite::{CommandExt, Tool};

pub(crate) fn run() -> Result<()> {
    println!("cores: {}", std::thread::available_parallelism()?);
    println!("ptxas: {}", ptxas().unwrap_or_else(|error| error.to_string()));
    println!("GPU: {}", gpu().unwrap_or_else(|error| error.to_string()));
    Ok(())
}

fn ptxas() -> Result<String> {
    let banner = Tool::any("ptxas")?.command().arg("--version").run()?;
    Ok(banner.lines().find(|line| line.contains("release")).unwrap_or(&banner).to_owned())
}

fn gpu() -> Result<String> {
    let gpu = Gpu::open()?;
    Ok(format!("{} ({})", gpu.name()?, gpu.arch()?))
}
