//! The `ptx` command: arguments and rendering. The work is done in the libraries.

mod arch;
mod codes;
mod commands;
mod config;
mod failure;
mod files;
mod heap;
mod interrupt;
mod link_args;
mod pack_args;
mod report;
mod response_files;
mod walk;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{ColorChoice, CommandFactory, Parser};
use ptx_parser::diagnostic::printable;

use crate::commands::Command;
use crate::report::{Format, Reporter};

/// Check, link and package NVIDIA PTX.
#[derive(Parser)]
#[command(
    name = "ptx",
    version,
    after_help = "@FILE stands for the arguments in FILE.\n\
        Exit status: 0 success, 1 errors in the input, 2 wrong usage or environment."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// How to print diagnostics and results
    #[arg(long, global = true, value_enum, default_value_t, help_heading = "Output")]
    format: Format,

    /// When to use colours; `auto` honours NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value_t, help_heading = "Output")]
    color: ColorChoice,
}

fn main() -> ExitCode {
    let arguments = match response_files::expand(std::env::args_os()) {
        Ok(arguments) => arguments,
        Err(failure) => {
            return Reporter::new(Format::default(), ColorChoice::Auto).finish(Err(failure));
        }
    };
    let cli = parse(&arch::with_long_nvcc_options(arguments.into_iter()));
    if cli.format == Format::Sarif && !matches!(cli.command, Command::Lint(_)) {
        Cli::command().error(ErrorKind::InvalidValue, "only `ptx lint` prints SARIF").exit();
    }
    let mut reporter = Reporter::new(cli.format, cli.color);
    let outcome = cli.command.run(&mut reporter);
    reporter.finish(outcome)
}

/// clap quotes a wrong argument as it is, so its message is made from arguments that cannot steer a terminal.
fn parse(arguments: &[OsString]) -> Cli {
    Cli::try_parse_from(arguments).unwrap_or_else(|error| {
        let shown = arguments.iter().map(|it| printable(&it.to_string_lossy()).into_owned());
        Cli::try_parse_from(shown).err().unwrap_or(error).exit()
    })
}
