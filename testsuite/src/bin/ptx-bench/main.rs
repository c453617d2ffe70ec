//! The benchmarks: one subcommand and one module each. Start it in the repository's root.

mod machine;

use clap::Parser;

/// Measures ptxkit beside NVIDIA's tools
#[derive(Parser)]
enum Benchmark {
    /// Describe the machine, to go with the figures
    Machine,
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Machine => machine::run(),
    }
}
