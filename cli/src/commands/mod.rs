//! One module per subcommand, each with its `Args` and a `run`.

mod build;
mod cache;
mod completions;
mod diff;
mod explain;
mod fmt;
pub(crate) mod inspect;
mod link;
pub(crate) mod lint;
mod lsp;
mod pack;
mod toolchain;

use crate::failure::Outcome;
use crate::report::Reporter;
use crate::stand_in;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Lint(lint::Args),
    Link(link::Args),
    Build(Box<build::Args>),
    /// Run nvcc with these arguments, and optimise across files in its device link
    Nvcc(stand_in::Args),
    /// Link in nvlink's place, with its command line
    Nvlink(stand_in::Args),
    /// Pack in fatbinary's place, with its command line
    Fatbinary(stand_in::Args),
    Pack(pack::Args),
    Inspect(inspect::Args),
    Diff(diff::Args),
    Toolchain(toolchain::Args),
    Cache(cache::Args),
    Fmt(fmt::Args),
    Lsp(lsp::Args),
    Explain(explain::Args),
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, reporter: &mut Reporter) -> Outcome {
        match self {
            Self::Lint(args) => lint::run(&args, reporter),
            Self::Link(args) => link::run(&args, reporter),
            Self::Build(args) => build::run(&args, reporter),
            Self::Nvcc(_) | Self::Nvlink(_) | Self::Fatbinary(_) => Err(stand_in::misplaced()),
            Self::Pack(args) => pack::run(&args, reporter),
            Self::Inspect(args) => inspect::run(&args, reporter),
            Self::Diff(args) => diff::run(&args, reporter),
            Self::Toolchain(args) => toolchain::run(&args, reporter),
            Self::Cache(args) => cache::run(&args, reporter),
            Self::Fmt(args) => fmt::run(&args, reporter),
            Self::Lsp(args) => lsp::run(&args),
            Self::Explain(args) => explain::run(&args, reporter),
            Self::Completions(args) => completions::run(&args, reporter),
        }
    }
}
