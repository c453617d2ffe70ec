//! [`Build`]: the whole pipeline, from inputs to a fatbin.
//!
//! [`pipeline`] runs the stages in order: [`sources`] reads the inputs, [`targets`] decides what to make,
//! [`session`] resolves, [`cubins`] plans, has [`parts`] assembled, checks [`launches`] and
//! [`occupancy`] and links the [`objects`], and [`ptx_entries`] writes the PTX. [`files`] and [`cargo`]
//! deliver the result. [`library`] wraps those stages in host code, and [`modules`] runs them for
//! each file. [`confirm`] has ptxas check the PTX that is written without a cubin, also for a [`Linker`](crate::Linker).

mod built;
mod cargo;
pub(crate) mod codes;
mod confirm;
mod cubins;
mod cuda;
mod depfile;
mod files;
mod jit;
mod kernel;
mod launches;
mod library;
#[cfg(feature = "lint")]
mod lint;
mod messages;
mod modules;
mod nvcc_messages;
mod objects;
mod occupancy;
mod parameter_kinds;
mod parts;
mod patterns;
mod pipeline;
mod probes;
mod ptx_entries;
mod ptxas_files;
mod report;
mod rust;
mod session;
mod settings;
mod sources;
mod targets;
mod tool_errors;
mod trial;
mod versions;
mod whole;

pub use built::{Assembly, Built};
pub(crate) use confirm::confirmed_module;
pub use jit::Jit;
pub use kernel::{Kernel, Parameter};
pub use parameter_kinds::ParameterKind;
pub use settings::{Build, BuildEvent};
