//! The benchmarks: one subcommand and one module each. Start it in the repository's root.

mod build_dependency;
mod build_time;
mod builder;
mod cubin_link;
mod editor;
mod generated;
mod inspect;
mod kernels;
mod link;
mod lint;
mod machine;
mod objects;
mod planted;
mod rebuild;

use clap::Parser;

/// Measures ptxkit beside NVIDIA's tools
#[derive(Parser)]
enum Benchmark {
    /// Build and print a million instructions, beside `write!`, and take small modules to cubins, beside ptxas
    Builder,
    /// Time the examples softmax and hopper_gemm, beside CUDA C++ and cuBLAS
    Generated,
    /// Type into the largest corpus file through `ptx lsp`, beside `ptx lint`
    Editor,
    /// Link 800 and 8,000 cubins, beside nvlink
    CubinLink(cubin_link::Args),
    /// List and extract the device code of two libraries, beside cuobjdump
    Inspect,
    /// Time kernels that call into other modules, beside nvlink and nvcc -dlto
    Kernels(kernels::Args),
    /// Build manykernels cold and unchanged, and find our own share
    Rebuild,
    /// Compile a crate that depends on ptxkit by git URL, and link manykernels in its build script
    BuildDependency {
        /// The commit to depend on
        #[arg(default_value = "HEAD")]
        revision: String,
    },
    /// Link 100 and 1,000 modules
    Link,
    /// Check the largest corpus files beside ptxas, and modules of growing size
    Lint,
    /// Describe the machine, to go with the figures
    Machine,
    /// Link 500 kernels in objects that have cubins, beside nvlink
    Objects,
    /// Plant faults in the corpus, and count those that the default lint rules find
    Planted {
        /// List the faults that are not found
        #[arg(long)]
        misses: bool,
    },
    /// Build manykernels, cold and after an edit, beside `ptxas -c` and nvlink
    BuildTime(build_time::Args),
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Builder => builder::run(),
        Benchmark::Generated => generated::run(),
        Benchmark::Editor => editor::run(),
        Benchmark::CubinLink(args) => cubin_link::run(&args),
        Benchmark::Inspect => inspect::run(),
        Benchmark::Kernels(args) => kernels::run(&args),
        Benchmark::Rebuild => rebuild::run(),
        Benchmark::BuildDependency { revision } => build_dependency::run(&revision),
        Benchmark::Link => link::run(),
        Benchmark::Lint => lint::run(),
        Benchmark::Machine => machine::run(),
        Benchmark::Objects => objects::run(),
        Benchmark::Planted { misses } => planted::run(misses),
        Benchmark::BuildTime(args) => build_time::run(&args),
    }
}
