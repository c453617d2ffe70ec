//! Reading inputs and writing outputs, in one way for every command and library.

mod clashes;
mod host;
mod names;
mod read;
mod temporary;
mod write;

pub use clashes::check_outputs;
pub use host::host_files;
pub use names::{has_extension, is_hidden_or_built};
pub use read::{read_file, read_stream};
pub use temporary::Temporary;
pub use write::{Replacement, is_stream, write_file, write_files};
