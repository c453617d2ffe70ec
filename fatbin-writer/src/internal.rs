//! What only ptxkit's own crates use. It may change in any release, except what `ptxkit-link` exports.

pub use crate::arch::{Architectures, CubinRequest, PtxRequest};
pub use crate::files::{
    check_outputs, has_extension, is_hidden_or_built, is_stream, read_file, read_stream,
    write_file, write_files,
};
pub use crate::host::host_files;
pub use crate::join::{JoinError, SCAFFOLD_PREFIX, join_cubins};
pub use crate::toolchain::{
    Assembled, Assembler, Cache, CacheUsage, Cancel, Digest, Env, Hasher, Job, JobError, Libdevice,
    Message, Package, Progress, Ptxas, Release, Runner, Tool, ToolError, Toolchain,
};
