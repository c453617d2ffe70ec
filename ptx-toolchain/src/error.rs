//! What can go wrong between us and the tools.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use super::Tool;

/// A failure to find, install or run a tool, or to write a file.
#[derive(Debug)]
#[non_exhaustive]
pub enum ToolError {
    /// The tool is in none of the places that were searched.
    NotFound {
        /// What was looked for.
        tool: Tool,
        /// Each place, and the setting that led to it.
        tried: Vec<String>,
    },
    /// The program could not be started.
    Start {
        /// The program.
        program: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// The program ran, and failed or crashed.
    Failed {
        /// The command line, quoted for a shell.
        command: String,
        /// How it ended.
        status: ExitStatus,
        /// All that it printed.
        log: String,
    },
    /// The program reported success, but what it made cannot be used.
    BadOutput {
        /// The program.
        program: PathBuf,
        /// What is wrong, as the rest of a sentence about the program.
        problem: String,
    },
    /// An option or an environment variable has a value that cannot be used.
    Setting(String),
    /// A file could not be read or written.
    Io {
        /// What was tried, such as `write`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// [`Cancel::cancel`](super::Cancel::cancel) was called.
    Cancelled,
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound { tool, tried } => {
                write!(f, "{tool} was not found; these places were tried:{}", indented(tried))
            }
            Self::Start { program, source } => {
                write!(f, "cannot start {}: {source}", program.display())
            }
            Self::Failed { command, status, log } => {
                write!(f, "`{command}` failed ({status}){}", indented(log.lines()))
            }
            Self::BadOutput { program, problem } => write!(f, "{} {problem}", program.display()),
            Self::Setting(reason) => reason.fmt(f),
            Self::Io { action, path, source } => {
                write!(f, "cannot {action} {}: {source}", path.display())
            }
            Self::Cancelled => f.write_str("interrupted"),
        }
    }
}

impl std::error::Error for ToolError {}

impl ToolError {
    /// For `map_err`: turns the system's error into an [`ToolError::Io`].
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self + use<> {
        let path = path.to_owned();
        move |source| Self::Io { action, path, source }
    }
}

fn indented(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().map(|line| format!("\n  {}", line.as_ref())).collect()
}
