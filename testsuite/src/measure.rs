//! Timing for the benchmarks.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use wait4::Wait4;

/// What a process cost.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// User and system time.
    pub cpu_seconds: f64,
    /// The largest resident set.
    pub peak_bytes: f64,
}

/// The median cost of `runs` runs of a command that has to succeed. Its output is discarded.
pub fn median_usage(command: &mut Command, runs: usize) -> Result<Usage> {
    median_usage_with_status(command, runs, 0)
}

/// [`median_usage`] for a command that has to end with `status`.
pub fn median_usage_with_status(command: &mut Command, runs: usize, status: i32) -> Result<Usage> {
    let (mut times, mut peaks) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        let ended = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
        ensure!(ended.status.code() == Some(status), "{command:?} ended with {}", ended.status);
        times.push((ended.rusage.utime + ended.rusage.stime).as_secs_f64());
        peaks.push(ended.rusage.maxrss as f64);
    }
    Ok(Usage { cpu_seconds: median(times), peak_bytes: median(peaks) })
}

/// The wall time in seconds and the largest resident set of one run of a command that has to succeed.
pub fn seconds_and_peak(command: &mut Command) -> Result<(f64, f64)> {
    let start = Instant::now();
    let peak = median_usage(command, 1)?.peak_bytes;
    Ok((start.elapsed().as_secs_f64(), peak))
}

/// The wall time of `work`, in seconds.
pub fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// The median of at least one sample.
pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The geometric mean of at least one ratio.
pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}
