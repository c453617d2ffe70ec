//! Joining cubins that were assembled apart into the cubin of the whole module.
//!
//! ptxas compiles each kernel of a whole program on its own, with a private copy of every function
//! that it calls. What ties a kernel to the rest is two constant banks: the `.const` variables,
//! and a table with the addresses of the `.global` variables and of the driver's functions. If the
//! parts agree on those, joining them changes no instruction.
//!
//! The format has no specification. Everything here was observed in the output of ptxas 12.9, 13.0
//! and 13.5, and whatever was not observed is refused.

mod attributes;
mod banks;
mod frames;
mod image;
mod kinds;
mod merge;
mod read;
mod segments;
mod write;

use std::fmt;

/// Kernels and variables whose names start with this only hold places, and are left out of the
/// joined cubin.
pub const SCAFFOLD_PREFIX: &str = "$ptxkit$";

/// Why cubins cannot be joined. The remedy is always to assemble the module whole.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JoinError(String);

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for JoinError {}

type Result<T> = std::result::Result<T, JoinError>;

/// Returns a [`JoinError`] with a formatted reason.
macro_rules! refuse {
    ($($reason:tt)*) => {
        return Err($crate::join::JoinError(format!($($reason)*)))
    };
}
use refuse;

fn malformed(what: impl fmt::Display) -> JoinError {
    JoinError(format!("a cubin is malformed: {what}"))
}

/// Joins whole-program cubins from one ptxas, for one target, into one.
///
/// `data` supplies every variable and the table of addresses. Each of `parts` supplies kernels. A
/// part declares the variables that it uses, without initialisers, and with enough placeholders
/// (see [`SCAFFOLD_PREFIX`]) to give each the place that it has in `data`, and the `.const`
/// variables together the same size.
///
/// The module must not take the address of a function. That address would mean something only in
/// its own part, and the cubin does not always show it.
///
/// # Errors
///
/// If a part has anything in another place than `data` has it, or if a cubin holds something that
/// is not fully understood, such as debug sections.
///
/// ```
/// use fatbin_writer::join_cubins;
///
/// let error = join_cubins(b"not a cubin", &[]).unwrap_err();
/// assert!(error.to_string().contains("malformed"));
/// ```
pub fn join_cubins(data: &[u8], parts: &[&[u8]]) -> Result<Vec<u8>> {
    let data = read::image(data)?;
    let mut banks = banks::Banks::of(&data)?;
    let mut joined = merge::Merger::new(data)?;
    for part in parts {
        let part = read::image(part)?;
        banks.check(&part)?;
        joined.add(part)?;
    }
    write::cubin(&joined.finish())
}
