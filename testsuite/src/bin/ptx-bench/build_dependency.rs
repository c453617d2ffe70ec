//! What ptxkit costs a crate that depends on it by git URL, compiled unoptimised as Cargo does there.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use testsuite::measure::{median, seconds};
use testsuite::{CommandExt, corpus};

use crate::rebuild::CpuTime;

/// Links the files that `INPUTS` lists and packs the PTX, which takes no ptxas.
const SCRIPT: &str = r#"fn main() {
    if let Some(inputs) = std::env::var_os("INPUTS") {
        ptx_link::Build::new().inputs(std::env::split_paths(&inputs)).arch("compute_90").compile("kernels");
    }
}"#;

pub(crate) fn run(revision: &str) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (with, without) = (scratch.path().join("with"), scratch.path().join("without"));
    let url = format!("file://{}", std::env::current_dir()?.display());
    let commit =
        Command::new("git").args(["rev-parse", "--verify", "--end-of-options", revision]).run()?;
    let dependency = format!("ptxkit-link = {{ git = {url:?}, rev = {:?} }}", commit.trim());
    let (wall, cpu) = clean_build(&with, &dependency, SCRIPT)?;
    let (bare_wall, bare_cpu) = clean_build(&without, "", "fn main() {}")?;
    let (wall, cpu) = (wall - bare_wall, cpu - bare_cpu);
    println!("added to a clean build with -j2  {wall:.1} s, {cpu:.1} s of CPU");

    let folders =
        fs::read_dir(with.join("target/debug/build"))?.flatten().map(|entry| entry.path());
    let mut own = folders.filter(|path| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("user-"))
    });
    let script =
        own.find_map(|folder| Some(folder.join("build-script-build")).filter(|path| path.exists()));
    let mut script = Command::new(script.context("Cargo left no build script")?);
    script
        .env("INPUTS", std::env::join_paths(corpus::manykernels()?)?)
        .env("OUT_DIR", scratch.path());
    let runs = (0..5).map(|_| timed(&mut script)).collect::<Result<Vec<_>>>()?;
    let (wall, cpu) = runs.into_iter().unzip();
    println!(
        "linking manykernels there        {:.2} s (at most 1 s), {:.2} s of CPU",
        median(wall),
        median(cpu)
    );
    Ok(())
}

fn clean_build(folder: &Path, dependency: &str, script: &str) -> Result<(f64, f64)> {
    fs::create_dir_all(folder.join("src"))?;
    let manifest = format!(
        "[package]\nname = 'user'\nedition = '2024'\n[workspace]\n[build-dependencies]\n{dependency}\n"
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("build.rs"), script)?;
    fs::write(folder.join("src/lib.rs"), "")?;
    let cargo = |arguments: &[&str]| {
        let mut cargo = Command::new("cargo");
        cargo
            .current_dir(folder)
            .args(arguments)
            .env_remove("CARGO_TARGET_DIR")
            .env_remove("RUSTC_WRAPPER");
        cargo
    };
    cargo(&["fetch"]).run()?;
    timed(&mut cargo(&["build", "--offline", "-j2"]))
}

/// Wall time and CPU time.
fn timed(command: &mut Command) -> Result<(f64, f64)> {
    let before = CpuTime::now()?.children;
    let wall = seconds(|| command.run().map(drop))?;
    Ok((wall, CpuTime::now()?.children - before))
}
