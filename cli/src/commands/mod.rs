//! One module per subcommand, each with its `Args` and a `run`.

mod completions;
mod inspect;
mod pack;

use crate::failure::Outcome;
use crate::report::Reporter;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Pack(pack::Args),
    Inspect(inspect::Args),
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, reporter: &mut Reporter) -> Outcome {
        match self {
            Self::Pack(args) => pack::run(&args, reporter),
            Self::Inspect(args) => inspect::run(&args, reporter),
            Self::Completions(args) => completions::run(&args, reporter),
        }
    }
}
