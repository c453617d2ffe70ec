//! The host's files: objects, archives and libraries.

mod abridge;
pub(crate) mod archive;
mod definitions;
mod elf;
mod embedded;
pub(crate) mod info;
pub(crate) mod link_only;
pub(crate) mod offloading;
mod passed_over;
mod prune;
mod registration;
pub(crate) mod sections;
mod uses;
mod write;

pub use abridge::abridge;
pub use archive::thin_archive_members;
pub use definitions::{HostDefinition, host_definitions};
pub use embedded::Embedding;
pub use info::{HostInfo, HostReferences, is_device_runtime};
pub use link_only::link_only_source;
pub use passed_over::{PassedOver, passed_over, passed_over_members};
pub use prune::prune_object;
pub use registration::registration_source;
pub use uses::HostUses;
pub use write::{Host, HostObject};

const FATBIN_SECTION: &str = ".nv_fatbin";
