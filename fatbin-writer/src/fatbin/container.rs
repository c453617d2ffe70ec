//! The unit that the driver loads.

use std::sync::Arc;

use super::entry::Stored;
use super::{Entry, EntryKind, ptx_text, read};
use crate::{Cubin, Error, HostReferences};

/// One module in all its forms: a fatbin, or a lone cubin or PTX file seen as a fatbin of one entry.
#[derive(Clone, Debug)]
pub struct Container<'a> {
    entries: Vec<Entry<'a>>,
    pub(crate) size: usize,
    pub(crate) member: Option<String>,
    pub(crate) is_relocatable: bool,
    pub(crate) is_merged_in: bool,
    pub(crate) module_id: Option<String>,
    pub(crate) host_references: Option<Arc<HostReferences>>,
}

impl<'a> Container<'a> {
    fn new(entries: Vec<Entry<'a>>, size: usize) -> Self {
        Self {
            entries,
            size,
            member: None,
            is_relocatable: false,
            is_merged_in: false,
            module_id: None,
            host_references: None,
        }
    }

    /// Reads the headers of the fatbin at the start of `bytes`. For files of any other kind, see
    /// [`find_device_code`](crate::find_device_code).
    ///
    /// # Errors
    /// If it is not a fatbin, is truncated or contradicts itself.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        Self::fatbin_at(bytes, 0)
    }

    pub(crate) fn fatbin_at(bytes: &'a [u8], offset: usize) -> Result<Self, Error> {
        let (entries, size) = read::fatbin(bytes, offset)?;
        Ok(Self::new(entries, size))
    }

    pub(crate) fn lone_cubin(bytes: &'a [u8]) -> Result<Self, Error> {
        let cubin = Cubin::parse(bytes)?;
        let is_relocatable = cubin.is_relocatable();
        let mut entry = Entry::new(EntryKind::Cubin, cubin.target(), Stored::plain(bytes, 0));
        entry.cubin = Ok(cubin).into();
        Ok(Self { is_relocatable, ..Self::new(vec![entry], bytes.len()) })
    }

    pub(crate) fn lone_ptx(text: &'a [u8]) -> Result<Self, Error> {
        let (version, target) = ptx_text::header(text).ok_or(Error::PtxHeader)?;
        let mut entry = Entry::new(EntryKind::Ptx, target, Stored::plain(text, 0));
        entry.ptx_version = Some(version);
        Ok(Self::new(vec![entry], text.len()))
    }

    pub(crate) fn into_link_only(mut self) -> Self {
        self.entries.iter_mut().for_each(|entry| entry.is_link_only = true);
        self
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.size += other.size;
    }

    /// The bytes that decoding every entry makes. A group is decoded whole, and once.
    pub(crate) fn decoded_size(&self) -> u64 {
        let payloads = self.entries.chunk_by(|a, b| std::ptr::eq(a.stored.bytes, b.stored.bytes));
        payloads.map(|sharing| sharing[0].stored.decoded_size as u64).sum()
    }

    /// The entries, in the order of the file.
    pub fn entries(&self) -> &[Entry<'a>] {
        &self.entries
    }

    /// The bytes that the container takes in its file.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The name of the archive member that the container was found in.
    pub fn member(&self) -> Option<&str> {
        self.member.as_deref()
    }

    /// Whether the code is still to be linked, as from `nvcc -dc` or `ptxas -c`.
    pub fn is_relocatable(&self) -> bool {
        self.is_relocatable
    }

    /// Whether it follows another relocatable fatbin in one object, as after `ld -r`. nvlink reads
    /// only the first, in which `nvcc -r` leaves the code of them all.
    pub fn is_merged_in(&self) -> bool {
        self.is_merged_in
    }

    /// The name under which the host code of an `nvcc -dc` object registers the module.
    pub fn module_id(&self) -> Option<&str> {
        self.module_id.as_deref()
    }

    /// What the host code of an `nvcc -dc` object names. [`HostUses`](crate::HostUses) says what
    /// follows for a link.
    pub fn host_references(&self) -> Option<&HostReferences> {
        self.host_references.as_deref()
    }
}
