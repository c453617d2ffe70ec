//! `ptx inspect` beside cuobjdump, on two of NVIDIA's libraries.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use testsuite::measure::{median, seconds};
use testsuite::{Release, Tool, ptx, reference_library};

const RUNS: usize = 15;

/// Each job, with our arguments and cuobjdump's. We always list entries and resources together.
const JOBS: [(&str, &[&str], &[&str]); 3] = [
    ("entries", &["inspect"], &["-lelf", "-lptx"]),
    ("resources", &["inspect"], &["-res-usage"]),
    ("extract", &["inspect", "--extract", "."], &["-xelf", "all", "-xptx", "all"]),
];

pub(crate) fn run() -> Result<()> {
    let (ours, theirs) = (ptx()?, Release::REFERENCE.tool("cuobjdump")?);
    println!(
        "| Library | Job | ptx inspect, ms | cuobjdump, ms | Speed-up |\n|---|---|---|---|---|"
    );
    for name in ["libcurand.so.10", "libnvjpeg.so.13"] {
        let library = reference_library(name)?;
        for (job, our_arguments, their_arguments) in JOBS {
            let pair = |_| {
                Ok((
                    time(&ours, our_arguments, &library)?,
                    time(&theirs, their_arguments, &library)?,
                ))
            };
            let (our_times, their_times) = (0..RUNS).map(pair).collect::<Result<_>>()?;
            let (our_ms, their_ms) = (1e3 * median(our_times), 1e3 * median(their_times));
            println!("| {name} | {job} | {our_ms:.0} | {their_ms:.0} | {:.2} |", their_ms / our_ms);
        }
    }
    Ok(())
}

fn time(tool: &Tool, arguments: &[&str], library: &Path) -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    let mut command: Command = tool.command();
    command.current_dir(&scratch).args(arguments).arg(library).stdout(Stdio::null());
    seconds(|| {
        ensure!(command.status()?.success(), "{command:?} failed");
        Ok(())
    })
}
