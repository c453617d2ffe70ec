//! One entry of a fatbin that was read.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ptx_parser::target::Suffix;
use ptx_parser::{Target, Version};

use super::layout::ALIGNMENT;
use super::ptx_text;
use crate::{Compression, Cubin, Error, cubin};

/// What an entry holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum EntryKind {
    /// Machine code.
    Cubin,
    /// PTX text.
    Ptx,
    /// PTX that `fatbinary` took from a host object, for linking at run time.
    RelocatablePtx,
    /// The input of NVIDIA's link-time optimiser.
    LtoIr,
    /// A kind that we do not know, with its number. A later release may give it a variant of its own.
    Other(u16),
}

impl EntryKind {
    /// Whether the contents are PTX text.
    pub fn is_ptx(self) -> bool {
        matches!(self, Self::Ptx | Self::RelocatablePtx)
    }

    /// A plain cubin already runs on the rest of its family, so `f` sets it apart from nothing.
    pub(crate) fn same_target(self, left: Target, right: Target) -> bool {
        let essence = |target: Target| match (self, target.suffix()) {
            (Self::Cubin, Suffix::Family) if target.number() >= 100 => Target::sm(target.number()),
            _ => target,
        };
        essence(left) == essence(right)
    }

    pub(super) fn check_label(self, label: Target, actual: Target) -> Result<(), Error> {
        let fits = self.same_target(label, actual);
        if fits { Ok(()) } else { Err(Error::Mislabelled { kind: self, label, actual }) }
    }
}

impl fmt::Display for EntryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cubin => f.pad("cubin"),
            Self::Ptx => f.pad("PTX"),
            Self::RelocatablePtx => f.pad("relocatable PTX"),
            Self::LtoIr => f.pad("LTO IR"),
            Self::Other(number) => f.pad(&format!("kind {number:#x}")),
        }
    }
}

/// Bytes as they lie in the file.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a> {
    pub(super) bytes: &'a [u8],
    /// Where the header that describes them starts, for errors.
    pub(super) offset: usize,
    pub(super) compression: Compression,
    /// The bytes are in a form that only NVIDIA's tools decode, and are handed out as they are.
    pub(super) is_opaque: bool,
    pub(super) decoded_size: usize,
}

impl<'a> Stored<'a> {
    pub(super) fn plain(bytes: &'a [u8], offset: usize) -> Self {
        let (compression, decoded_size) = (Compression::None, bytes.len());
        Self { bytes, offset, compression, is_opaque: false, decoded_size }
    }

    fn decode(&self) -> Result<Cow<'a, [u8]>, Error> {
        if self.compression == Compression::None || self.is_opaque {
            return Ok(Cow::Borrowed(self.bytes));
        }
        self.compression.decompress(self.bytes, self.decoded_size, self.offset).map(Cow::Owned)
    }
}

impl fmt::Debug for Stored<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes ({})", self.bytes.len(), self.compression)
    }
}

/// The contents of a group, decoded once for all its members.
pub(super) type GroupContents = Arc<OnceLock<Result<Vec<u8>, Error>>>;

/// A cubin, PTX module or other image in a [`Container`](crate::Container). Its payload is only
/// decoded on request.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub(super) kind: EntryKind,
    pub(super) target: Target,
    pub(super) ptx_version: Option<Version>,
    pub(super) is_debug: bool,
    pub(super) is_link_only: bool,
    pub(super) identifier: &'a [u8],
    pub(super) ptxas_options: &'a [u8],
    pub(super) stored: Stored<'a>,
    /// For a member of a group, its part of what `stored` decodes to.
    pub(super) group: Option<(GroupContents, Range<usize>)>,
    pub(super) cubin: OnceLock<Result<Cubin, Error>>,
    /// Finding it takes a pass over the contents.
    pub(super) unpadded_size: OnceLock<usize>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(kind: EntryKind, target: Target, stored: Stored<'a>) -> Self {
        Self {
            kind,
            target,
            ptx_version: None,
            is_debug: false,
            is_link_only: false,
            identifier: &[],
            ptxas_options: &[],
            stored,
            group: None,
            cubin: OnceLock::new(),
            unpadded_size: OnceLock::new(),
        }
    }

    /// What the entry holds.
    pub fn kind(&self) -> EntryKind {
        self.kind
    }

    /// The target in the entry's label, which is what the driver goes by.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The `.version` of a PTX entry.
    pub fn ptx_version(&self) -> Option<Version> {
        self.ptx_version
    }

    /// Whether the entry is marked as a debug build.
    pub fn is_debug(&self) -> bool {
        self.is_debug
    }

    /// Whether this is PTX that `ptx nvcc` kept for the device link. It is in the object, but not in
    /// the program that is linked from it.
    pub fn is_link_only(&self) -> bool {
        self.is_link_only
    }

    /// The name given with `fatbinary --ident`, usually the source file's; often empty.
    pub fn identifier(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.identifier)
    }

    /// The options with which the driver compiles a PTX entry; often empty.
    pub fn ptxas_options(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.ptxas_options.trim_ascii())
    }

    /// How the entry is stored.
    pub fn compression(&self) -> Compression {
        self.stored.compression
    }

    /// Whether the entry was compressed together with others, by `fatbinary --concat`.
    pub fn is_grouped(&self) -> bool {
        self.group.is_some()
    }

    /// The size of the contents as the header declares it, which may include NULs at the end.
    pub fn size(&self) -> usize {
        self.group.as_ref().map_or(self.stored.decoded_size, |(_, part)| part.len())
    }

    /// The bytes that the payload takes in the file. Entries that were compressed together each
    /// get their share.
    pub fn stored_size(&self) -> usize {
        if self.group.is_none() {
            return self.stored.bytes.len();
        }
        let share = self.stored.bytes.len() as u128 * self.size() as u128;
        share.checked_div(self.stored.decoded_size as u128).unwrap_or(0) as usize
    }

    /// The cubin or PTX text, decompressed and without padding, as `cuobjdump` extracts it.
    /// Compressed LTO IR comes as it is stored.
    ///
    /// # Errors
    /// If the compressed data is corrupt, or not of the size declared.
    pub fn contents(&self) -> Result<Cow<'_, [u8]>, Error> {
        let mut bytes = match &self.group {
            None => self.stored.decode()?,
            Some((group, part)) => {
                let whole = group.get_or_init(|| self.stored.decode().map(Cow::into_owned));
                Cow::Borrowed(&whole.as_ref().map_err(Error::clone)?[part.clone()])
            }
        };
        let size = *self.unpadded_size.get_or_init(|| self.size_without_padding(&bytes));
        match &mut bytes {
            Cow::Borrowed(bytes) => *bytes = &bytes[..size],
            Cow::Owned(bytes) => bytes.truncate(size),
        }
        Ok(bytes)
    }

    fn size_without_padding(&self, bytes: &[u8]) -> usize {
        let size = match self.kind {
            // The driver reads PTX as a C string.
            EntryKind::Ptx | EntryKind::RelocatablePtx => memchr::memchr(0, bytes),
            EntryKind::Cubin if self.group.is_some() || self.compression() == Compression::None => {
                let known = self.cubin.get().and_then(|it| it.as_ref().ok());
                let size = known.map(|it| it.0.size).or_else(|| cubin::extent(bytes));
                size.filter(|size| size.next_multiple_of(ALIGNMENT) == bytes.len())
            }
            _ => None,
        };
        size.unwrap_or(bytes.len())
    }

    /// What a cubin entry holds, or `None` for other kinds. It is read once and kept.
    ///
    /// # Errors
    /// If the payload is corrupt or is not a cubin.
    pub fn cubin(&self) -> Result<Option<&Cubin>, Error> {
        if self.kind != EntryKind::Cubin {
            return Ok(None);
        }
        let cubin = self.cubin.get_or_init(|| Cubin::parse(&self.contents()?));
        cubin.as_ref().map(Some).map_err(Error::clone)
    }
}

impl Entry<'_> {
    /// Holds `contents`, as [`contents`](Self::contents) returned them, against the entry's label.
    ///
    /// # Errors
    /// If they are not of the kind, or not for the target, that the label says.
    pub fn check(&self, contents: &[u8]) -> Result<(), Error> {
        let actual = if self.kind == EntryKind::Cubin {
            let cubin = self.cubin.get_or_init(|| Cubin::parse(contents));
            cubin.as_ref().map_err(Error::clone)?.target()
        } else if self.kind.is_ptx() {
            ptx_text::header(contents).ok_or(Error::PtxHeader)?.1
        } else {
            self.target
        };
        self.kind.check_label(self.target, actual)
    }

    /// Like [`check`](Self::check), for a caller that has no use for the contents. Of a large PTX entry
    /// it may decode only the start.
    ///
    /// # Errors
    /// As for [`contents`](Self::contents) and [`check`](Self::check).
    pub fn check_label(&self) -> Result<(), Error> {
        let Stored { bytes, compression, decoded_size, .. } = self.stored;
        let start = (self.kind.is_ptx() && self.group.is_none())
            .then(|| compression.decompress_start(bytes, decoded_size));
        if start.flatten().is_some_and(|start| self.check(&start).is_ok()) {
            return Ok(());
        }
        self.check(&self.contents()?)
    }
}
