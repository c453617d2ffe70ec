//! The unit that the driver loads.

use super::entry::Stored;
use super::{Entry, EntryKind, ptx_text, read};
use crate::{Cubin, Error};

/// One module in all its forms: a fatbin, or a lone cubin or PTX file seen as a fatbin of one entry.
#[derive(Clone, Debug)]
pub struct Container<'a> {
    entries: Vec<Entry<'a>>,
    pub(crate) size: usize,
    pub(crate) member: Option<String>,
    pub(crate) is_relocatable: bool,
}

impl<'a> Container<'a> {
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
        Ok(Self { entries, size, member: None, is_relocatable: false })
    }

    pub(crate) fn lone_cubin(bytes: &'a [u8]) -> Result<Self, Error> {
        let cubin = Cubin::parse(bytes)?;
        let is_relocatable = cubin.is_relocatable();
        let mut entry = Entry::new(EntryKind::Cubin, cubin.target(), Stored::plain(bytes, 0));
        entry.cubin = Ok(cubin).into();
        Ok(Self { entries: vec![entry], size: bytes.len(), member: None, is_relocatable })
    }

    pub(crate) fn lone_ptx(text: &'a [u8]) -> Result<Self, Error> {
        let (version, target) = ptx_text::header(text).ok_or(Error::PtxHeader)?;
        let mut entry = Entry::new(EntryKind::Ptx, target, Stored::plain(text, 0));
        entry.ptx_version = Some(version);
        Ok(Self { entries: vec![entry], size: text.len(), member: None, is_relocatable: false })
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
}
