//! `ptx completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::failure::Outcome;
use crate::report::Reporter;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "For example: ptx completions bash > ~/.local/share/bash-completion/completions/ptx"
)]
pub(crate) struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "ptx", &mut script);
    reporter.data(&script);
    Ok(())
}
