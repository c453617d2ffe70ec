//! Finding, installing and running NVIDIA's tools, and caching what ptxas makes.
//!
//! ```no_run
//! use fatbin_writer::toolchain::{Assembler, Cache, Env, Job, Runner, Toolchain};
//!
//! let env = Env::process();
//! let (runner, cache) = (Runner::new(&env), Cache::from_env(&env)?);
//! let toolchain = Toolchain::new(&env, &runner).cache(cache.clone());
//!
//! let target = "sm_90".parse()?;
//! let ptxas = toolchain.find_ptxas(|ptxas| ptxas.supports(target))?.ok_or("no ptxas for sm_90")?;
//! let ptx = std::fs::read_to_string("kernel.ptx")?;
//! let cubins = Assembler::new(&runner).cache(cache).assemble(&[Job::new(&ptxas, &ptx, target)])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assemble;
mod cache;
mod cancel;
mod digest;
mod env;
mod error;
mod find;
mod install;
mod message;
mod output;
mod places;
mod ptxas;
mod runner;

pub use assemble::{Assembled, Assembler, Job, JobError, Progress};
pub use cache::{Cache, CacheUsage};
pub use cancel::Cancel;
pub use digest::{Digest, Hasher};
pub use env::Env;
pub use error::Error;
pub use find::{Libdevice, Tool, Toolchain};
pub use install::Package;
pub use message::Message;
pub use output::{write_file, write_files};
pub use ptxas::{Ptxas, Release};
pub use runner::Runner;
