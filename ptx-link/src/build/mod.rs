//! [`Build`]: the whole pipeline, from inputs to a fatbin.
//!
//! [`pipeline`] runs the stages in order: [`sources`] reads the inputs, [`targets`] decides what to
//! make, [`units`] links, [`assemble`] runs the ptxas that [`session`] picks, and [`pack`] writes the
//! fatbin. [`memo`] skips all of that when nothing has changed. [`files`] and [`cargo`] deliver the result.

mod assemble;
mod built;
mod cargo;
pub(crate) mod codes;
mod depfile;
mod files;
mod kernel;
mod memo;
mod messages;
mod nvcc;
mod nvlink;
mod pack;
mod pipeline;
mod report;
mod rust;
mod session;
mod settings;
mod source_lines;
mod sources;
mod targets;
mod tool_errors;
mod units;
mod versions;

pub use built::{Assembly, Built};
pub use kernel::{Kernel, Parameter};
pub use settings::{Build, BuildEvent};
