//! A file with the headers of its fatbins, so that an entry is decompressed only if a link wants it.

use std::sync::Arc;

use fatbin_writer::{Container, Entry, Error, find_device_code};

use super::Bytes;

type Containers<'a> = Vec<Container<'a>>;

self_cell::self_cell! {
    pub(super) struct File {
        owner: Bytes,
        #[covariant]
        dependent: Containers,
    }
}

impl File {
    pub(super) fn open(bytes: Bytes) -> Result<Arc<Self>, Error> {
        Self::try_new(bytes, |bytes| find_device_code(bytes)).map(Arc::new)
    }

    pub(super) fn containers(&self) -> &[Container<'_>] {
        self.borrow_dependent()
    }
}

/// Where an entry is.
pub(crate) struct Stored {
    pub(super) file: Arc<File>,
    pub(super) container: usize,
    pub(super) entry: usize,
}

impl Stored {
    pub(super) fn entry(&self) -> &Entry<'_> {
        &self.file.containers()[self.container].entries()[self.entry]
    }
}
