//! `ptx` in the place of NVIDIA's nvcc, nvlink and fatbinary, with their command lines and exit statuses.

mod fatbinary;
mod nvcc;
mod nvlink;
mod options;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::ColorChoice;
use ptx_link::Error;
use ptx_parser::Diagnostic;
use ptx_toolchain::{Env, Runner, STAND_IN_QUERY, Tool, ToolError, Toolchain};

use crate::failure::{self, Outcome};
use crate::report::{Format, Reporter};
use crate::{codes, exec};

/// How NVIDIA's tools end after errors in the code. After any other failure their status is 1.
const ERRORS_STATUS: u8 = 255;

/// These commands are not parsed by clap, which only lists them.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The same as for NVIDIA's tool
    #[arg(value_name = "ARGUMENT", trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn misplaced() -> Error {
    failure::usage("`nvcc`, `nvlink` and `fatbinary` must be the first word after `ptx`")
}

/// One call in a tool's place.
struct Call {
    tool: Tool,
    /// The tool itself, if the command line gives its path.
    original: Option<PathBuf>,
    arguments: Vec<OsString>,
    env: Env,
}

/// Acts as the tool that this program is named after, or that its first argument names. `None` if
/// there is no such tool.
pub(crate) fn run(words: Vec<OsString>) -> Option<ExitCode> {
    let call = Call::of(words)?;
    crate::interrupt::handle_signals();
    let mut reporter = Reporter::new(Format::Human, ColorChoice::Auto);
    let outcome = match call.tool {
        _ if call.env.var(STAND_IN_QUERY).is_some() => {
            reporter.text(STAND_IN_QUERY);
            Ok(ExitCode::SUCCESS)
        }
        Tool::Nvcc => nvcc::run(&call),
        Tool::Nvlink => nvlink::run(&call, &mut reporter),
        _ => fatbinary::run(&call, &mut reporter),
    };
    Some(outcome.unwrap_or_else(|error| {
        let status = if let Error::Input(_) = error { ERRORS_STATUS } else { 1 };
        reporter.failure(error);
        status.into()
    }))
}

fn tool_named(path: &OsStr) -> Option<Tool> {
    let name = Path::new(path).file_name()?.to_str()?;
    let name = name.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(name);
    let name = name.strip_prefix("ptx-").unwrap_or(name);
    [Tool::Nvcc, Tool::Nvlink, Tool::Fatbinary].into_iter().find(|tool| tool.to_string() == name)
}

impl Call {
    fn of(words: Vec<OsString>) -> Option<Self> {
        let mut words = words.into_iter();
        let (tool, original) = match tool_named(&words.next()?) {
            Some(tool) => (tool, None),
            None => {
                let word = PathBuf::from(words.next()?);
                (tool_named(word.as_os_str())?, Some(word).filter(|it| it.components().count() > 1))
            }
        };
        Some(Self { tool, original, arguments: words.collect(), env: Env::process() })
    }

    fn toolchain(&self) -> Toolchain {
        Toolchain::new(&self.env, &Runner::new(&self.env))
    }

    /// NVIDIA's own tool.
    fn original(&self) -> Result<PathBuf, ToolError> {
        self.original.clone().map_or_else(|| self.toolchain().find_original(self.tool), Ok)
    }

    /// Leaves the whole call to NVIDIA's tool, which alone can do `what`.
    fn hand_over(&self, what: &str) -> Outcome<ExitCode> {
        let original = self.original().map_err(|error| {
            let message = format!("only NVIDIA's {} can handle {what}", self.tool);
            let cause = Diagnostic::error(&codes::HANDED_OVER, message);
            let missing = Error::from(error).diagnostics().to_vec();
            Error::Environment([cause].into_iter().chain(missing).collect())
        })?;
        replace_process(Command::new(original).args(&self.arguments))
    }
}

fn replace_process(command: &mut Command) -> Outcome<ExitCode> {
    exec::exec(command).map_err(cannot_start(command))
}

fn cannot_start(command: &Command) -> impl FnOnce(std::io::Error) -> Error + use<> {
    let program = PathBuf::from(command.get_program());
    move |error| failure::io("start", &program, error)
}
