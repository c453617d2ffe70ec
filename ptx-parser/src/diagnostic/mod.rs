//! Errors, warnings and notes, as data.

mod fix;
mod printable;
mod render;
mod suggest;

use std::fmt;

pub use fix::apply_fixes;
pub use printable::printable;
pub use render::Style;
pub use suggest::nearest_name;

use crate::source::Place;

/// How serious a diagnostic is. The order is from mild to serious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// Accepted, but probably wrong.
    Warning,
    /// Refused.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// A kind of diagnostic. Its name never changes, so programs can match on it.
#[derive(PartialEq, Eq, Hash)]
pub struct Code {
    name: &'static str,
    explanation: &'static str,
}

impl Code {
    /// A code with a kebab-case name, and an explanation in Markdown whose first line is a summary.
    pub const fn new(name: &'static str, explanation: &'static str) -> Self {
        Self { name, explanation }
    }

    /// The stable name, such as `undefined-symbol`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The first line of the explanation.
    pub fn summary(&self) -> &'static str {
        self.explanation.lines().next().unwrap_or_default()
    }

    /// What the code means and what to do about it, in Markdown.
    pub fn explanation(&self) -> &'static str {
        self.explanation
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Code").field(&self.name).finish()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Declares one `static` per [`Code`], and `ALL`, which lists them.
///
/// ```
/// ptx_parser::declare_codes! {
///     TOO_SLOW = "too-slow", "A kernel takes too long.";
/// }
/// assert_eq!(ALL, [&TOO_SLOW]);
/// ```
#[macro_export]
macro_rules! declare_codes {
    ($($constant:ident = $name:literal, $explanation:literal;)+) => {
        $(pub(crate) static $constant: $crate::Code = $crate::Code::new($name, $explanation);)+
        pub(crate) static ALL: &[&$crate::Code] = &[$(&$constant),+];
    };
}

/// A place, and what there is to say about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label {
    /// Where.
    pub place: Place,
    /// A few words to show under the place. May be empty.
    pub message: String,
}

/// An edit that mends what a diagnostic reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fix {
    /// The text to replace.
    pub place: Place,
    /// What to put there.
    pub replacement: String,
}

/// One finding. It holds its source text, so it can be shown anywhere.
///
/// `Display` gives the one-line form `file:line:column: severity[code]: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How serious it is.
    pub severity: Severity,
    /// Its kind.
    pub code: &'static Code,
    /// One sentence, in lower case and without a full stop. Unlike the code, a release may change it.
    pub message: String,
    /// The file concerned, for a finding that has no place in a text.
    pub file: Option<String>,
    /// The guilty place.
    pub primary: Option<Label>,
    /// Other places that explain it, such as a declaration.
    pub related: Vec<Label>,
    /// What would work, and background.
    pub help: Vec<String>,
    /// A safe mechanical repair, which does not change what the module does.
    pub fix: Option<Fix>,
    /// An edit that was probably meant. Unlike a fix, it is for a person to accept.
    pub suggestion: Option<Box<Fix>>,
}

impl Diagnostic {
    /// A diagnostic without a place.
    pub fn new(severity: Severity, code: &'static Code, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            severity,
            code,
            message,
            file: None,
            primary: None,
            related: vec![],
            help: vec![],
            fix: None,
            suggestion: None,
        }
    }

    /// An error without a place.
    pub fn error(code: &'static Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    /// A warning without a place.
    pub fn warning(code: &'static Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    /// A note without a place.
    pub fn note(code: &'static Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, code, message)
    }

    /// Sets the guilty place.
    #[must_use]
    pub fn at(mut self, place: impl Into<Option<Place>>, message: impl Into<String>) -> Self {
        self.primary = place.into().map(|place| Label { place, message: message.into() });
        self
    }

    /// Names the file, where there is no text to point into.
    #[must_use]
    pub fn in_file(mut self, name: impl Into<String>) -> Self {
        self.file = Some(name.into());
        self
    }

    /// Adds a related place.
    #[must_use]
    pub fn with_related(
        mut self,
        place: impl Into<Option<Place>>,
        message: impl Into<String>,
    ) -> Self {
        self.related.extend(place.into().map(|place| Label { place, message: message.into() }));
        self
    }

    /// Adds a line of help.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    /// Sets the repair.
    #[must_use]
    pub fn with_fix(
        mut self,
        place: impl Into<Option<Place>>,
        replacement: impl Into<String>,
    ) -> Self {
        self.fix = place.into().map(|place| Fix { place, replacement: replacement.into() });
        self
    }

    /// Sets the edit that was probably meant.
    #[must_use]
    pub fn with_suggestion(
        mut self,
        place: impl Into<Option<Place>>,
        replacement: impl Into<String>,
    ) -> Self {
        self.suggestion =
            place.into().map(|place| Fix { place, replacement: replacement.into() }.into());
        self
    }

    /// Whether the severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Where the guilty place starts in its text, for sorting. A diagnostic without a place comes last.
    pub fn offset(&self) -> usize {
        self.primary.as_ref().map_or(usize::MAX, |label| label.place.range().start)
    }

    /// The name of the file concerned, from the guilty place if there is one.
    pub fn file_name(&self) -> Option<&str> {
        self.primary.as_ref().map(|label| label.place.source().name()).or(self.file.as_deref())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.primary, &self.file) {
            (Some(label), _) => write!(f, "{}: ", printable(&label.place.to_string()))?,
            (None, Some(file)) => write!(f, "{}: ", printable(file))?,
            (None, None) => {}
        }
        write!(f, "{}[{}]: {}", self.severity, self.code, printable(&self.message))
    }
}

impl std::error::Error for Diagnostic {}

/// Why an operation failed: its errors, and the warnings found on the way.
///
/// It reads as a slice. Those that ptxkit returns hold at least one error. `Display` gives a line for each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl From<Vec<Diagnostic>> for Diagnostics {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self(diagnostics)
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl From<Diagnostics> for Vec<Diagnostic> {
    fn from(diagnostics: Diagnostics) -> Self {
        diagnostics.0
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Self(Vec::from_iter(diagnostics))
    }
}

impl<'a> IntoIterator for &'a Diagnostics {
    type Item = &'a Diagnostic;
    type IntoIter = std::slice::Iter<'a, Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Diagnostics {}
