//! Finding, installing and running NVIDIA's tools, and caching what ptxas makes.

mod assemble;
mod cache;
mod cancel;
mod digest;
mod env;
mod error;
mod find;
mod install;
mod message;
mod places;
mod ptxas;
mod runner;

pub use assemble::{Assembled, Assembler, Job, JobError, Progress};
pub use cache::{Cache, CacheUsage};
pub use cancel::Cancel;
pub use digest::{Digest, Hasher};
pub use env::Env;
pub use error::ToolError;
pub use find::{Libdevice, Tool, Toolchain};
pub use install::Package;
pub use message::Message;
pub use ptxas::{Ptxas, Release};
pub use runner::Runner;
