//! Why a link or a build failed.

use std::collections::HashSet;
use std::fmt;

use ptx_parser::{Diagnostic, Diagnostics};

/// Why a link or a build failed. `Display` gives one line for each diagnostic.
///
/// ```
/// use ptx_link::{Error, Input, Linker};
///
/// let input = [Input::from_text("k.ptx", ".version 8.0 .target sm_80 .entry {")];
/// assert!(matches!(Linker::new().link(&input), Err(Error::Input(_))));
///
/// let error = Linker::new().library("absent").link(&input).unwrap_err();
/// assert!(matches!(error, Error::Environment(_)));
/// assert_eq!(error.diagnostics()[0].code.name(), "library-not-found");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The inputs have errors.
    Input(Diagnostics),
    /// A setting is wrong, a tool or library is missing or broken, or a file cannot be read or written.
    Environment(Diagnostics),
    /// The build was [cancelled](crate::Build::cancel_with).
    Cancelled,
}

impl Error {
    /// The errors, and the warnings that were found on the way.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        match self {
            Self::Input(diagnostics) | Self::Environment(diagnostics) => diagnostics,
            Self::Cancelled => &[],
        }
    }

    /// Puts diagnostics that were found earlier in front, except warnings that have since become errors.
    pub(crate) fn after(self, mut earlier: Vec<Diagnostic>) -> Self {
        let identity =
            |it: &Diagnostic| (it.code, it.primary.as_ref().map(|label| label.place.to_string()));
        let errors: HashSet<_> = self.diagnostics().iter().map(identity).collect();
        earlier.retain(|warning| warning.is_error() || !errors.contains(&identity(warning)));
        self.map(|own| earlier.into_iter().chain(own).collect())
    }

    pub(crate) fn map(self, change: impl FnOnce(Diagnostics) -> Vec<Diagnostic>) -> Self {
        match self {
            Self::Input(diagnostics) => Self::Input(change(diagnostics).into()),
            Self::Environment(diagnostics) => Self::Environment(change(diagnostics).into()),
            Self::Cancelled => self,
        }
    }

    pub(crate) fn environment(diagnostic: Diagnostic) -> Self {
        Self::Environment(diagnostic.into())
    }
}

impl From<Diagnostics> for Error {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::Input(diagnostics)
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Input(diagnostic.into())
    }
}

impl From<Box<Diagnostic>> for Error {
    fn from(diagnostic: Box<Diagnostic>) -> Self {
        (*diagnostic).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(diagnostics) | Self::Environment(diagnostics) => diagnostics.fmt(f),
            Self::Cancelled => f.write_str("the build was cancelled"),
        }
    }
}

impl std::error::Error for Error {}

/// Fails with all the diagnostics so far, if one of them is an error.
pub(crate) fn stop_on_error(diagnostics: &mut Vec<Diagnostic>) -> Result<(), Error> {
    match diagnostics.iter().any(Diagnostic::is_error) {
        true => Err(Error::Input(std::mem::take(diagnostics).into())),
        false => Ok(()),
    }
}
