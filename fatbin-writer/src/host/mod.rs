//! The host's files: objects, archives and libraries.

pub(crate) mod archive;
pub(crate) mod info;
pub(crate) mod offloading;
mod passed_over;
pub(crate) mod sections;
mod uses;
mod write;

pub use archive::thin_archive_members;
pub use info::{HostInfo, HostReferences, is_device_runtime};
pub use passed_over::{PassedOver, passed_over, passed_over_members};
pub use uses::HostUses;
pub use write::{Host, HostObject};

const FATBIN_SECTION: &str = ".nv_fatbin";
