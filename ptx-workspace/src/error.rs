//! Why settings or files are not to be had.

use std::fmt;

use ptx_parser::Diagnostic;
use ptx_toolchain::ToolError;

ptx_parser::declare_codes! {
    INVALID_CONFIG = "invalid-config", "A `ptx.toml` cannot be understood.

It takes `version = 1`, `exclude`, a `[lint]` table with `arch`, `allow`, `warn` and `deny`, and the tables \
`[diff.tolerance]` and `[diff.limit]`. The exit status is 2.";
    RESOURCE_REGRESSION = "resource-regression", "`ptx diff` found a kernel that got worse by more than its tolerance.

Tolerances come from `--tolerance`, or from `[diff.tolerance]` in `ptx.toml`. They also count the kernels that were \
added or removed.";
    RESOURCE_LIMIT = "resource-limit", "`ptx diff` found a kernel of the new file that is past a limit.

Limits come from `--limit`, or from `[diff.limit]` in `ptx.toml`. They hold whatever the old file has.";
    NOT_MEASURED = "not-measured", "`ptx diff` has limits to apply, and no machine code to apply them to.

PTX has no registers or stack until it is assembled, so compare what `ptx build` makes of it. This is an error where \
the check would otherwise pass without having measured anything, or where a kernel has lost its machine code.";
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
