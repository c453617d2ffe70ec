//! What can go wrong with containers, architecture lists and host objects.

use std::fmt;

use ptx_parser::{Diagnostic, Target};

use crate::{EntryKind, codes};

/// Why a container could not be read or written, or a request was not understood.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A fatbin is truncated or contradicts itself.
    #[non_exhaustive]
    Fatbin {
        /// Where the faulty header starts, counted from the start of the file.
        offset: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// A cubin is truncated or contradicts itself.
    Cubin(String),
    /// A host object, executable, library or archive cannot be read or written.
    HostFile(String),
    /// The fault lies in one member of an archive.
    #[non_exhaustive]
    Member {
        /// The member's name.
        name: String,
        /// What is wrong with it.
        error: Box<Error>,
    },
    /// The file is of no kind that holds device code.
    Unrecognised,
    /// PTX text does not start with `.version` and `.target`.
    PtxHeader,
    /// An entry's label and its contents name different targets.
    #[non_exhaustive]
    Mislabelled {
        /// The kind of entry.
        kind: EntryKind,
        /// The target that the label names.
        label: Target,
        /// The target that the contents name.
        actual: Target,
    },
    /// Two entries of one kind are for the same GPUs, and the driver would ignore one of them.
    #[non_exhaustive]
    Duplicate {
        /// The kind of both entries.
        kind: EntryKind,
        /// The later entry's target.
        target: Target,
        /// The position of the earlier entry, from 0.
        earlier: usize,
    },
    /// A fatbin was finished with nothing in it.
    Empty,
    /// Something is past one of the [limits](ptx_parser::limits).
    #[non_exhaustive]
    TooLarge {
        /// What is too large.
        what: &'static str,
        /// Its size.
        size: u64,
        /// The largest size allowed.
        limit: usize,
    },
    /// Zstandard was needed, but this crate was built without it.
    ZstdDisabled,
    /// Text does not spell what it should.
    #[non_exhaustive]
    Spelling {
        /// The text as given.
        text: String,
        /// What it should have been.
        what: &'static str,
        /// The forms that are understood.
        expected: &'static str,
    },
    /// The requested architectures do not fit together.
    Architectures(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fatbin { offset, reason } => {
                write!(f, "invalid fatbin at byte {offset}: {reason}")
            }
            Self::Cubin(reason) => write!(f, "invalid cubin: {reason}"),
            Self::HostFile(reason) => reason.fmt(f),
            Self::Member { name, error } => {
                write!(f, "in member `{}`: {error}", name.escape_debug())
            }
            Self::Unrecognised => f.write_str(
                "not a fatbin, cubin, PTX file, object, archive, executable or shared library",
            ),
            Self::PtxHeader => {
                f.write_str("not PTX: it does not start with `.version` and `.target`")
            }
            Self::Mislabelled { kind, label, actual } => {
                write!(f, "the {kind} is labelled {label} but was made for {actual}")
            }
            Self::Duplicate { kind, target, .. } => write!(
                f,
                "a second {kind} for {target}: the driver loads only one, so link the modules first"
            ),
            Self::Empty => f.write_str("a fatbin needs at least one cubin or PTX entry"),
            Self::TooLarge { what, size, limit } => {
                write!(f, "{what} is {size} bytes, above the limit of {limit}")
            }
            Self::ZstdDisabled => f.write_str(
                "the zstd encoder is not built in: turn on the `zstd` feature of ptxkit-link or ptxkit-fatbin",
            ),
            Self::Spelling { text, what, expected } => {
                write!(f, "`{}` is not {what}; expected {expected}", text.escape_debug())
            }
            Self::Architectures(reason) => reason.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl Error {
    pub(crate) fn fatbin(offset: usize, reason: impl Into<String>) -> Self {
        Self::Fatbin { offset, reason: reason.into() }
    }

    pub(crate) fn spelling(text: &str, what: &'static str, expected: &'static str) -> Self {
        Self::Spelling { text: text.to_owned(), what, expected }
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Mislabelled { .. } => &codes::MISLABELLED_ENTRY,
            Error::Duplicate { .. } => &codes::DUPLICATE_ENTRY,
            Error::Spelling { .. } | Error::Architectures(_) => &codes::ARCHITECTURES,
            _ => &codes::INVALID_CONTAINER,
        };
        Self::error(code, error.to_string())
    }
}
