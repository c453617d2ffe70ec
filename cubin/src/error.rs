//! What can go wrong in reading and linking.

use std::fmt;

/// Why a cubin could not be read or linked. An `object` is an index into the linker's inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The input may be sound, but has something that this crate cannot account for.
    Unsupported(String),
    /// The input is no cubin, is cut short or contradicts itself.
    Damaged(String),
    /// An input has been linked already.
    NotRelocatable {
        /// That input.
        object: usize,
    },
    /// An input's code does not run on the target.
    WrongTarget {
        /// That input.
        object: usize,
        /// The SM number that it was assembled for.
        sm: u16,
    },
    /// No input defines a symbol that is needed.
    Undefined {
        /// Its name.
        symbol: String,
        /// The first input that declares it.
        object: usize,
    },
    /// A symbol has two definitions, and neither is weak.
    Duplicate {
        /// Its name.
        symbol: String,
        /// The inputs that define it.
        objects: [usize; 2],
    },
    /// Two inputs disagree about a symbol.
    Mismatch {
        /// Its name.
        symbol: String,
        /// The inputs.
        objects: [usize; 2],
        /// What they disagree on.
        aspect: Aspect,
    },
    /// The `.const` variables do not fit their bank.
    ConstantLimit {
        /// What they take.
        bytes: u64,
        /// What the bank holds.
        limit: u64,
    },
    /// A kernel has too much static shared memory.
    SharedLimit {
        /// Its name.
        kernel: String,
        /// What it takes, with all that it calls.
        bytes: u64,
        /// What it may take.
        limit: u64,
    },
    /// A kernel reaches a function that needs more registers than the kernel may have.
    RegisterLimit {
        /// The kernel's name.
        kernel: String,
        /// What it may have.
        limit: u32,
        /// The function's name.
        function: String,
        /// What that needs.
        registers: u32,
    },
}

/// A property on which all declarations of a symbol must agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aspect {
    /// Kernel, function or variable, and a variable's state space.
    Kind,
    /// A variable's size.
    Size,
    /// Whether a variable is `.managed`.
    Managed,
    /// A function's parameters and results.
    Prototype,
}

/// Something that the user of a linked cubin should know.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// A kernel reaches a cycle of calls, so the driver has to guess its stack size.
    UnboundedStack {
        /// Its name.
        kernel: String,
    },
}

pub(crate) fn damaged(reason: impl Into<String>) -> Error {
    Error::Damaged(reason.into())
}

/// Returns [`Error::Unsupported`] with a formatted reason.
macro_rules! refuse {
    ($($reason:tt)*) => { return Err($crate::Error::Unsupported(format!($($reason)*))) };
}
pub(crate) use refuse;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported(reason) => f.write_str(reason),
            Self::Damaged(reason) => write!(f, "the cubin is damaged: {reason}"),
            Self::NotRelocatable { object } => {
                write!(f, "input {} is not relocatable: it was linked already", object + 1)
            }
            Self::WrongTarget { object, sm } => {
                write!(f, "input {} is for sm_{sm} and does not run on the target", object + 1)
            }
            Self::Undefined { symbol, object } => {
                write!(f, "input {} needs `{symbol}`, which no input defines", object + 1)
            }
            Self::Duplicate { symbol, objects: [first, second] } => {
                write!(f, "inputs {} and {} both define `{symbol}`", first + 1, second + 1)
            }
            Self::Mismatch { symbol, objects: [first, second], aspect } => {
                let (first, second) = (first + 1, second + 1);
                write!(f, "inputs {first} and {second} disagree on {aspect} of `{symbol}`")
            }
            Self::ConstantLimit { bytes, limit } => {
                write!(f, "constant data takes {bytes} bytes, and at most {limit} fit")
            }
            Self::SharedLimit { kernel, bytes, limit } => write!(
                f,
                "kernel `{kernel}` takes {bytes} bytes of static shared memory, and at most {limit} fit"
            ),
            Self::RegisterLimit { kernel, limit, function, registers } => write!(
                f,
                "kernel `{kernel}` may have {limit} registers, but reaches `{function}`, which needs {registers}"
            ),
        }
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Aspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kind => "the kind or state space",
            Self::Size => "the size",
            Self::Managed => "the `.managed` attribute",
            Self::Prototype => "the prototype",
        })
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnboundedStack { kernel } => {
                write!(f, "the stack size of kernel `{kernel}` is unknown, as it may recurse")
            }
        }
    }
}
