//! Why settings or files are not to be had.

use std::fmt;

use ptx_parser::Diagnostic;
use ptx_toolchain::ToolError;

ptx_parser::declare_codes! {
    INVALID_CONFIG = "invalid-config", "A `ptx.toml` cannot be understood.

It takes `version = 1`, `exclude`, and a `[lint]` table with `arch`, `allow`, `warn` and `deny`. The exit \
status is 2.";
}

/// Why settings or files are not to be had.
#[derive(Debug)]
pub enum Error {
    /// A file or folder cannot be read.
    Io(ToolError),
    /// A `ptx.toml` is wrong.
    Config(Box<Diagnostic>),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::Config(diagnostic) => diagnostic.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
