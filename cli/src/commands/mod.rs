//! One module per subcommand, each with its `Args` and a `run`.

mod completions;

use crate::failure::Outcome;
use crate::report::Reporter;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, reporter: &mut Reporter) -> Outcome {
        match self {
            Self::Completions(args) => completions::run(&args, reporter),
        }
    }
}
