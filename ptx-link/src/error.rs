//! Why a build failed.

use std::collections::HashSet;
use std::fmt;

use fatbin_writer::toolchain::{self, Package, Tool};
use ptx_parser::{Diagnostic, Diagnostics};

use super::codes;

/// Why a [`Build`](crate::Build) failed. `Display` gives one line for each diagnostic.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum BuildError {
    /// The inputs have errors.
    Input(Diagnostics),
    /// A setting is wrong, a tool is missing or broken, or a file cannot be read or written.
    Environment(Diagnostics),
    /// The build was [cancelled](crate::Build::cancel_with).
    Cancelled,
}

impl BuildError {
    /// The errors, and the warnings that were found on the way.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        match self {
            Self::Input(diagnostics) | Self::Environment(diagnostics) => diagnostics,
            Self::Cancelled => &[],
        }
    }

    /// Puts diagnostics that were found earlier in front, except warnings that have since become errors.
    pub(super) fn after(self, mut earlier: Vec<Diagnostic>) -> Self {
        let identity =
            |it: &Diagnostic| (it.code, it.primary.as_ref().map(|label| label.place.to_string()));
        let errors: HashSet<_> = self.diagnostics().iter().map(identity).collect();
        earlier.retain(|warning| warning.is_error() || !errors.contains(&identity(warning)));
        self.map(|own| earlier.into_iter().chain(own).collect())
    }

    pub(super) fn map(self, change: impl FnOnce(Diagnostics) -> Vec<Diagnostic>) -> Self {
        match self {
            Self::Input(diagnostics) => Self::Input(change(diagnostics).into()),
            Self::Environment(diagnostics) => Self::Environment(change(diagnostics).into()),
            Self::Cancelled => self,
        }
    }

    pub(super) fn setting(message: impl Into<String>) -> Self {
        Self::environment(Diagnostic::error(&codes::BUILD_SETTING, message))
    }

    pub(super) fn environment(diagnostic: Diagnostic) -> Self {
        Self::Environment(diagnostic.into())
    }
}

impl From<Diagnostics> for BuildError {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::Input(diagnostics)
    }
}

impl From<Diagnostic> for BuildError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Input(diagnostic.into())
    }
}

impl From<toolchain::Error> for BuildError {
    fn from(error: toolchain::Error) -> Self {
        match error {
            toolchain::Error::Cancelled => Self::Cancelled,
            _ => Self::environment(describe(&error)),
        }
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(diagnostics) | Self::Environment(diagnostics) => diagnostics.fmt(f),
            Self::Cancelled => f.write_str("the build was cancelled"),
        }
    }
}

impl std::error::Error for BuildError {}

/// The error's first line becomes the message, and the rest its help.
pub(super) fn describe(error: &toolchain::Error) -> Diagnostic {
    use toolchain::Error;
    let code = match error {
        Error::NotFound { tool, tried } => return not_found(*tool, tried),
        Error::Setting(_) => &codes::BUILD_SETTING,
        Error::Io { .. } => &codes::BUILD_FILE,
        _ => &codes::TOOL_FAILED,
    };
    let text = error.to_string();
    let mut lines = text.lines().map(str::trim);
    let diagnostic = Diagnostic::error(code, lines.next().unwrap_or_default());
    lines.fold(diagnostic, Diagnostic::with_help)
}

fn not_found(tool: Tool, tried: &[String]) -> Diagnostic {
    let diagnostic = Diagnostic::error(&codes::TOOL_NOT_FOUND, format!("{tool} was not found"));
    let places = tried.iter().map(|place| format!("tried {place}"));
    let install = install_command(tool.package());
    places
        .fold(diagnostic, Diagnostic::with_help)
        .with_help(format!("{install} fetches it, or set CUDA_HOME to a toolkit that has it"))
}

pub(super) fn install_command(package: Package) -> String {
    if package == Package::PTXAS {
        "`ptx toolchain install`".to_owned()
    } else {
        format!("`ptx toolchain install {package}`")
    }
}
