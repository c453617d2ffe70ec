//! What the comparisons with NVIDIA's tools, the GPU tests and the benchmarks have in common.
//!
//! A test asks for what it needs with `?`, as in `Release::REFERENCE.tool("ptxas")?`. If the
//! machine lacks it, the error is a [`Missing`], and [`test`] shows the test as skipped.

pub mod corpus;
pub mod data;
pub mod drop_in;
pub mod generated;
pub mod gpu;
mod harness;
pub mod inlining;
pub mod library;
pub mod link;
pub mod measure;
pub mod parity;
pub mod parts;
pub mod random;
mod tools;
pub mod workloads;

pub use harness::{Missing, Trial, is_full_sweep, run_tests, test};
pub use tools::{CommandExt, Release, Tool, ptx, reference_library};
