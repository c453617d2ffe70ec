//! Wrong settings, and failures of tools and files, as diagnostics.

use std::io::ErrorKind;

use ptx_parser::Diagnostic;
use ptx_toolchain::{Package, Tool, ToolError};

use super::codes;
use crate::Error;

impl Error {
    pub(super) fn setting(message: impl Into<String>) -> Self {
        Self::environment(Diagnostic::error(&codes::BUILD_SETTING, message))
    }
}

impl From<ToolError> for Error {
    fn from(error: ToolError) -> Self {
        if matches!(error, ToolError::Cancelled) {
            return Self::Cancelled;
        }
        match describe(&error) {
            diagnostic if diagnostic.code == &codes::FILE_TOO_LARGE => diagnostic.into(),
            diagnostic => Self::environment(diagnostic),
        }
    }
}

/// The error's first line becomes the message, and the rest its help.
pub(super) fn describe(error: &ToolError) -> Diagnostic {
    let code = match error {
        ToolError::NotFound { tool, tried } => return not_found(*tool, tried),
        ToolError::Setting(_) => &codes::BUILD_SETTING,
        ToolError::Io { action, path, source } => {
            let is_too_large = *action == "read" && source.kind() == ErrorKind::FileTooLarge;
            let code = if is_too_large { &codes::FILE_TOO_LARGE } else { &codes::FILE_ACCESS };
            let diagnostic = Diagnostic::error(code, format!("cannot {action}: {source}"));
            return diagnostic.in_file(path.display().to_string());
        }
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
