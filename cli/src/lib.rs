//! The `ptx` command: arguments and rendering. The work is done in the libraries.
//!
//! It is a library for the sake of the Python package, and any release may change its items.

mod arch;
mod codes;
mod commands;
mod config;
mod exec;
mod failure;
mod files;
mod heap;
mod interrupt;
mod kernel_filter;
mod link_args;
mod pack_args;
mod report;
mod response_files;
mod stand_in;
mod walk;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{ColorChoice, CommandFactory, Parser};
use ptx_parser::diagnostic::printable;

use crate::commands::Command;
pub use crate::commands::inspect::in_process::{Inspection, Inspector};
pub use crate::commands::lint::in_process::{lint_bytes, lint_file};
pub use crate::commands::lint::nothing_found;
pub use crate::failure::of_workspace as workspace_failure;
pub use crate::report::json::diagnostic_record;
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

/// Runs the command with the arguments of this process.
pub fn main() -> ExitCode {
    let status = run();
    interrupt::wait_if_ending();
    status
}

fn run() -> ExitCode {
    if let Some(status) = stand_in::run(std::env::args_os().collect()) {
        return status;
    }
    let arguments = match response_files::expand(std::env::args_os()) {
        Ok(arguments) => arguments,
        Err(failure) => {
            return Reporter::new(Format::default(), ColorChoice::Auto).finish(Err(failure));
        }
    };
    let cli = match parse(&arch::with_long_nvcc_options(arguments.into_iter())) {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => error.exit(),
        Err(help) => {
            let mut reporter = Reporter::new(Format::default(), ColorChoice::Auto);
            reporter.printed_elsewhere(help.print());
            return reporter.finish(Ok(()));
        }
    };
    if cli.format == Format::Sarif && !matches!(cli.command, Command::Lint(_)) {
        Cli::command().error(ErrorKind::InvalidValue, "only `ptx lint` prints SARIF").exit();
    }
    // Checking PTX takes milliseconds, and a second thread makes every allocation take a lock.
    if !matches!(&cli.command, Command::Lint(lint) if lint.only_reads()) {
        interrupt::handle_signals();
    }
    let mut reporter = Reporter::new(cli.format, cli.color);
    let outcome = cli.command.run(&mut reporter);
    reporter.finish(outcome)
}

/// clap quotes a wrong argument as it is, so its message is made from arguments that cannot steer a terminal.
fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    Cli::try_parse_from(arguments).map_err(|error| {
        let shown = Vec::from_iter(
            arguments.iter().map(|it| printable(&it.to_string_lossy()).into_owned()),
        );
        naming_whole_word(Cli::try_parse_from(&shown).err().unwrap_or(error), &shown)
    })
}

/// NVIDIA's tools have long options with one dash, and of `-dlto` clap would complain about `-d`.
fn naming_whole_word(mut error: clap::Error, arguments: &[String]) -> clap::Error {
    let is_unknown = |error: &clap::Error| error.kind() == ErrorKind::UnknownArgument;
    // An earlier word may start alike and be an option's value.
    let stops_at =
        |at: usize| Cli::try_parse_from(&arguments[..=at]).is_err_and(|it| is_unknown(&it));
    if is_unknown(&error)
        && let Some(ContextValue::String(letter)) = error.get(ContextKind::InvalidArg)
        && letter.len() == 2
        && let Some((_, word)) = arguments
            .iter()
            .enumerate()
            .find(|(at, word)| word.starts_with(letter) && stops_at(*at))
        && word != letter
    {
        let tip =
            format!("long options have two dashes; for a file of this name, write './{word}'");
        error.insert(ContextKind::InvalidArg, ContextValue::String(word.clone()));
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}
