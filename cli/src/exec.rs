//! Becoming another program.

use std::io;
use std::process::{Command, ExitCode};

/// Replaces this process, so that signals and the exit status are the command's own.
#[cfg(unix)]
pub(crate) fn exec(command: &mut Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
pub(crate) fn exec(command: &mut Command) -> io::Result<ExitCode> {
    std::process::exit(command.status()?.code().unwrap_or(1))
}
