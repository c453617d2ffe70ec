//! Versions of the PTX instruction set.

use std::fmt;
use std::str::FromStr;

/// A PTX ISA version, as after `.version`. It need not be one that ptxkit knows.
///
/// ```
/// use ptx_parser::Version;
///
/// let version: Version = "8.7".parse()?;
/// assert!(version.is_known() && version < Version::LATEST);
/// # Ok::<(), ptx_parser::target::ParseVersionError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The number before the dot.
    pub major: u8,
    /// The number after the dot.
    pub minor: u8,
}

/// The last minor version of each major version, from 1.
const LAST_MINOR: [u8; 9] = [5, 3, 2, 3, 1, 5, 8, 8, 5];

impl Version {
    /// The newest version that ptxkit knows. It rises with new releases.
    pub const LATEST: Self = Self::new(LAST_MINOR.len() as u8, LAST_MINOR[LAST_MINOR.len() - 1]);

    /// The version `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// Those of [`Version::known`] that are worth recommending.
    pub(crate) fn released() -> impl DoubleEndedIterator<Item = Self> {
        Self::known().filter(|&version| version.in_effect() == version)
    }

    /// The version whose features ptxas grants: it takes the unreleased 5.1, as 6.0.
    pub(crate) fn in_effect(self) -> Self {
        if self == Self::new(5, 1) { Self::new(6, 0) } else { self }
    }

    /// Every version that ptxas takes, oldest first.
    pub fn known() -> impl DoubleEndedIterator<Item = Self> + Clone {
        (1..=Self::LATEST.major).flat_map(|major| {
            (0..=LAST_MINOR[usize::from(major) - 1]).map(move |minor| Self::new(major, minor))
        })
    }

    /// Whether this is one of [`Version::known`].
    pub fn is_known(self) -> bool {
        Self::known().any(|version| version == self)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The text is not of the form `major.minor`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseVersionError(String);

impl fmt::Display for ParseVersionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is not a PTX version such as 8.7", self.0.escape_debug())
    }
}

impl std::error::Error for ParseVersionError {}

impl FromStr for Version {
    type Err = ParseVersionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('.')
            .filter(|_| !text.contains('+'))
            .and_then(|(major, minor)| Some(Self::new(major.parse().ok()?, minor.parse().ok()?)))
            .ok_or_else(|| ParseVersionError(text.to_owned()))
    }
}
