//! An input, as Python passes it.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

/// A file, or contents in memory with the name that diagnostics show.
#[derive(FromPyObject)]
pub(crate) struct Source(pub(crate) PathBuf, pub(crate) Option<PyBackedBytes>);
