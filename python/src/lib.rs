//! `ptxkit._native`, which the Python package wraps in typed functions and results.
//!
//! Arguments arrive as dictionaries. Results leave as bytes, and as the JSON that the command prints.

mod check;
mod diagnostics;
mod link;
mod source;
mod worker;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::check::{holds_lto_ir, inspect, lint};
    #[pymodule_export]
    use super::link::{build, link};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
