//! The fatbin container.

mod container;
mod entry;
mod image;
pub(crate) mod layout;
pub(crate) mod ptx_text;
mod read;
mod write;

pub use container::Container;
pub use entry::{Entry, EntryKind};
pub use image::Image;
pub(crate) use read::retain_entries;
pub use write::FatbinWriter;
