//! `ptx nvcc`.
//!
//! nvcc starts its tools by name, but its profile puts the toolkit first on `PATH`. So it is run
//! without the profile, with the variables that the profile would have set, and with a folder of
//! links to this program ahead of the toolkit.

mod plan;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::{env, io};

use clap_lex::OsStrExt;

use self::plan::Plan;
use super::fatbinary::LINK_ONLY_VARIABLE;
use super::{Call, cannot_start, replace_process};
use crate::failure::{self, Outcome};

pub(super) fn run(call: &Call) -> Outcome<ExitCode> {
    let program = call.original()?;
    let mut dry_run = Command::new(&program);
    dry_run.arg("--dryrun").args(&call.arguments).stdin(Stdio::null());
    let plan = Plan::parse(&dry_run.output().map_err(cannot_start(&dry_run))?.stderr);

    let mut nvcc = Command::new(&program);
    let replaced = [("nvlink", plan.runs_nvlink), ("fatbinary", !plan.dropped_ptx.is_empty())];
    let replaced = Vec::from_iter(replaced.into_iter().filter_map(|(tool, is)| is.then_some(tool)));
    if replaced.is_empty() {
        return replace_process(nvcc.args(&call.arguments));
    }
    nvcc.arg("--dont-use-profile").args(&call.arguments).envs(plan.variables.iter().cloned());
    // Last, so that the user's entries keep their order.
    nvcc.args(
        plan.dropped_ptx.iter().map(|sm| format!("-gencode=arch=compute_{sm},code=compute_{sm}")),
    );
    nvcc.env(LINK_ONLY_VARIABLE, Vec::from_iter(plan.dropped_ptx.iter().cloned()).join(","));
    if shows_steps(&call.arguments) {
        // CMake learns the toolkit's folders from these lines.
        for (name, value) in &plan.variables {
            eprintln!("#$ {}={}", name.display(), value.display());
        }
    }

    let cannot_link = |error| failure::io("make links in", &env::temp_dir(), error);
    let folder = ptx_toolchain::Temporary::folder(&env::temp_dir()).map_err(cannot_link)?;
    let path = plan.variables.iter().rfind(|(name, _)| name == "PATH").map(|it| it.1.clone());
    let path = path.or_else(|| call.env.var("PATH")).unwrap_or_default();
    nvcc.env("PATH", put_links_first(folder.as_ref(), &replaced, &path).map_err(cannot_link)?);
    let status = run_to_end(&mut nvcc).map_err(cannot_start(&nvcc))?;
    Ok(status.into())
}

/// Whether nvcc itself is asked to, and not one of its tools, as by `-Xptxas -v`.
fn shows_steps(arguments: &[OsString]) -> bool {
    let forwards = |word: &OsString| {
        (word.starts_with("-X") || word.starts_with("--") && word.contains("-options"))
            && !word.contains("=")
    };
    arguments.iter().enumerate().any(|(at, word)| {
        ["-v", "--verbose", "-dryrun", "--dryrun"].iter().any(|option| word == option)
            && !arguments[..at].last().is_some_and(forwards)
    })
}

/// Returns the new `PATH`.
fn put_links_first(folder: &Path, tools: &[&str], path: &OsString) -> io::Result<OsString> {
    for tool in tools {
        let link = folder.join(tool).with_extension(env::consts::EXE_EXTENSION);
        #[cfg(unix)]
        std::os::unix::fs::symlink(env::current_exe()?, link)?;
        #[cfg(not(unix))]
        std::fs::copy(env::current_exe()?, link)?;
    }
    let folders = [folder.to_owned()].into_iter().chain(env::split_paths(path));
    env::join_paths(folders).map_err(io::Error::other)
}

#[cfg(unix)]
fn run_to_end(command: &mut Command) -> io::Result<u8> {
    use std::os::unix::process::ExitStatusExt;

    let mut child = command.spawn()?;
    crate::interrupt::pass_on_to(&child);
    let status = child.wait()?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

#[cfg(not(unix))]
fn run_to_end(command: &mut Command) -> io::Result<u8> {
    Ok(u8::from(!command.status()?.success()))
}
