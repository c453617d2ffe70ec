//! Everything of ptxkit that touches the machine: NVIDIA's tools, the cache, threads, the environment and files.
//!
//! Most programs need only `Build` in `ptxkit-link`, which drives all of this.

mod assemble;
mod cache;
mod cancel;
mod digest;
mod env;
mod error;
mod files;
mod find;
mod install;
mod message;
mod nvcc;
mod nvlink;
mod nvvm;
mod options_files;
mod places;
mod ptxas;
mod runner;
mod source_lines;
mod tokens;
mod wrapper;

pub use assemble::{Assembled, Assembler, CONTROLS_OPTION, Job, JobError, Progress};
pub use cache::{Cache, CacheUsage};
pub use cancel::Cancel;
pub use digest::{Digest, Hasher};
pub use env::Env;
pub use error::ToolError;
pub use files::{
    Replacement, Temporary, check_outputs, has_extension, host_files, is_hidden_or_built,
    is_stream, read_file, read_stream, write_file, write_files,
};
pub use find::{Libdevice, STAND_IN_QUERY, Tool, Toolchain};
pub use install::Package;
pub use message::Message;
pub use nvcc::{
    Compiled, CompiledObject, CudaOptions, Definition, Gencode, HostLink, Nvcc, NvccError,
};
pub use nvlink::{Nvlink, NvlinkJob};
pub use options_files::{Expanded, os_string, split_words};
pub use places::set_python_path;
pub use ptxas::{Ptxas, Release};
pub use runner::Runner;
pub use source_lines::{LineTable, SourceFiles};
pub use tokens::return_jobserver_tokens;
