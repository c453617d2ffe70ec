//! The benchmarks: one subcommand and one module each. Start it in the repository's root.

mod inspect;
mod kernels;
mod machine;
mod planted;

use clap::Parser;

/// Measures ptxkit beside NVIDIA's tools
#[derive(Parser)]
enum Benchmark {
    /// List and extract the device code of two libraries, beside cuobjdump
    Inspect,
    /// Time kernels that call into other modules, beside nvlink and nvcc -dlto
    Kernels(kernels::Args),
    /// Describe the machine, to go with the figures
    Machine,
    /// Plant faults in the corpus, and count those that the default lint rules find
    Planted {
        /// List the faults that are not found
        #[arg(long)]
        misses: bool,
    },
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Inspect => inspect::run(),
        Benchmark::Kernels(args) => kernels::run(&args),
        Benchmark::Machine => machine::run(),
        Benchmark::Planted { misses } => planted::run(misses),
    }
}
