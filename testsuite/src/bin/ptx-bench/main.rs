//! The benchmarks: one subcommand and one module each. Start it in the repository's root.

mod inspect;
mod machine;

use clap::Parser;

/// Measures ptxkit beside NVIDIA's tools
#[derive(Parser)]
enum Benchmark {
    /// List and extract the device code of two libraries, beside cuobjdump
    Inspect,
    /// Describe the machine, to go with the figures
    Machine,
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Inspect => inspect::run(),
        Benchmark::Machine => machine::run(),
    }
}
