//! Reading the headers of a fatbin. Every size is held against the bytes that are really there.

use ptx_parser::target::Suffix;
use ptx_parser::{Target, Version, limits};

use super::entry::{GroupContents, Stored};
use super::layout::{
    EntryHeader, FILE_HEADER_SIZE, MAGIC_SIZE, SIGNATURE, flag, kind, record_head, slice,
};
use super::{Entry, EntryKind};
use crate::{Compression, Error};

/// Reads the fatbin at the start of `bytes`, which lies at `offset` in its file. Returns its
/// entries and its size.
pub(super) fn fatbin(bytes: &[u8], offset: usize) -> Result<(Vec<Entry<'_>>, usize), Error> {
    let body = body(bytes).map_err(|reason| Error::fatbin(offset, reason))?;
    let (mut entries, mut at) = (Vec::new(), 0);
    while at < body.len() {
        let raw = RawEntry::at(&body[at..], offset + FILE_HEADER_SIZE + at)?;
        let (raw, stored, size) = raw.split()?;
        if raw.header.kind == kind::GROUP {
            raw.read_members(stored, &mut entries)?;
        } else {
            entries.push(raw.entry(stored)?);
        }
        at += size;
    }
    Ok((entries, FILE_HEADER_SIZE + body.len()))
}

/// The fatbin that fills `bytes`, less the entries that `keep` refuses. `None` if more follows it.
pub(crate) fn retain_entries(
    bytes: &[u8],
    keep: impl Fn(&Entry<'_>) -> bool,
) -> Result<Option<Vec<u8>>, Error> {
    let mut rest = body(bytes).map_err(|reason| Error::fatbin(0, reason))?;
    if bytes[FILE_HEADER_SIZE + rest.len()..].iter().any(|&byte| byte != 0) {
        return Ok(None);
    }
    let mut kept = Vec::new();
    while !rest.is_empty() {
        let (raw, stored, size) = RawEntry::at(rest, 0)?.split()?;
        if raw.header.kind == kind::GROUP || keep(&raw.entry(stored)?) {
            kept.extend_from_slice(&rest[..size]);
        }
        rest = &rest[size..];
    }
    Ok(Some([&SIGNATURE[..], &(kept.len() as u64).to_le_bytes(), &kept].concat()))
}

fn body(bytes: &[u8]) -> Result<&[u8], String> {
    if !bytes.starts_with(&SIGNATURE[..MAGIC_SIZE]) {
        return Err("the magic number is missing".into());
    }
    let Some((header, rest)) = bytes.split_first_chunk::<FILE_HEADER_SIZE>() else {
        return Err(format!("it is truncated: {} bytes are too few for the header", bytes.len()));
    };
    if !header.starts_with(&SIGNATURE) {
        return Err("its header has an unknown version or size".into());
    }
    let size = u64::from_le_bytes(header.as_chunks().0[1]);
    slice(rest, 0u8, size).ok_or_else(|| {
        format!("it is truncated: the header declares {size} bytes, but {} follow", rest.len())
    })
}

/// An entry's header, with the bytes from its start that its offsets may refer to.
struct RawEntry<'a> {
    header: EntryHeader,
    bytes: &'a [u8],
    offset: usize,
}

impl<'a> RawEntry<'a> {
    fn at(bytes: &'a [u8], offset: usize) -> Result<Self, Error> {
        let header = bytes.first_chunk().map(EntryHeader::read).ok_or_else(|| {
            Error::fatbin(offset, format!("{} bytes are too few for an entry", bytes.len()))
        })?;
        Ok(Self { header, bytes, offset })
    }

    fn error(&self, reason: impl Into<String>) -> Error {
        Error::fatbin(self.offset, reason)
    }

    /// Parts the header and extras from the payload, and gives the size of the whole entry.
    fn split(self) -> Result<(Self, Stored<'a>, usize), Error> {
        let EntryHeader { payload_offset, padded_size, .. } = self.header;
        let left = self.bytes.len();
        let head = slice(self.bytes, 0u8, payload_offset);
        let head = head.filter(|head| head.len() >= EntryHeader::SIZE).ok_or_else(|| {
            self.error(format!("the entry's header size, {payload_offset}, is not 64 to {left}"))
        })?;
        let payload = slice(self.bytes, payload_offset, padded_size).ok_or_else(|| {
            let left = left - head.len();
            self.error(format!("the entry declares {padded_size} bytes, but {left} are left"))
        })?;
        let stored = self.stored(payload)?;
        Ok((Self { bytes: head, ..self }, stored, head.len() + payload.len()))
    }

    fn stored(&self, payload: &'a [u8]) -> Result<Stored<'a>, Error> {
        let EntryHeader { flags, compressed_size, decompressed_size, .. } = self.header;
        let compression = match flags & (flag::LZ4 | flag::ZSTD) {
            0 if compressed_size != 0 || decompressed_size > payload.len() as u64 => {
                return Err(self.error("the entry has the sizes of a compressed one, but no codec"));
            }
            0 => return Ok(Stored::plain(payload, self.offset)),
            flag::LZ4 => Compression::Lz4,
            flag::ZSTD => Compression::Zstd,
            _ => return Err(self.error("the entry is marked as both LZ4 and zstd")),
        };
        let bytes = slice(payload, 0u8, compressed_size).ok_or_else(|| {
            let room = payload.len();
            self.error(format!("the entry declares {compressed_size} compressed bytes in {room}"))
        })?;
        let limit = limits::FATBIN_ENTRY_BYTES;
        let decoded_size = usize::try_from(decompressed_size).ok().filter(|&size| size <= limit);
        let decoded_size = decoded_size.ok_or_else(|| {
            self.error(format!(
                "the entry declares a decompressed size of {decompressed_size} bytes, \
                 above the limit of {limit}"
            ))
        })?;
        let must_decode = [kind::CUBIN, kind::PTX, kind::RELOCATABLE_PTX, kind::GROUP];
        let is_opaque = flags & flag::OPAQUE != 0 && !must_decode.contains(&self.header.kind);
        Ok(Stored { bytes, offset: self.offset, compression, is_opaque, decoded_size })
    }

    fn entry(&self, stored: Stored<'a>) -> Result<Entry<'a>, Error> {
        let header = &self.header;
        let kind = match header.kind {
            kind::PTX => EntryKind::Ptx,
            kind::CUBIN => EntryKind::Cubin,
            kind::LTO_IR => EntryKind::LtoIr,
            kind::RELOCATABLE_PTX => EntryKind::RelocatablePtx,
            other => EntryKind::Other(other),
        };
        let mut entry = Entry::new(kind, self.target()?, stored);
        entry.is_debug = header.flags & flag::DEBUG != 0;
        entry.identifier = self.identifier()?;
        if kind.is_ptx() {
            let (Ok(major), Ok(minor)) = (header.major.try_into(), header.minor.try_into()) else {
                return Err(self.error("the entry's PTX version is out of range"));
            };
            entry.ptx_version = Some(Version::new(major, minor));
            entry.ptxas_options = self.options()?;
        }
        Ok(entry)
    }

    fn target(&self) -> Result<Target, Error> {
        let EntryHeader { sm, flags, .. } = self.header;
        let number = sm.try_into().map_err(|_| self.error(format!("there is no sm_{sm}")))?;
        let suffix = match flags & (flag::ARCH_SPECIFIC | flag::FAMILY_SPECIFIC) {
            0 => Suffix::None,
            flag::FAMILY_SPECIFIC => Suffix::Family,
            flag::ARCH_SPECIFIC => Suffix::Arch,
            _ => return Err(self.error("the entry is marked as both an `a` and an `f` target")),
        };
        Ok(Target::sm(number).with_suffix(suffix))
    }

    fn identifier(&self) -> Result<&'a [u8], Error> {
        slice(self.bytes, self.header.identifier_offset, self.header.identifier_size)
            .ok_or_else(|| self.error("the entry's identifier lies outside its header"))
    }

    fn options(&self) -> Result<&'a [u8], Error> {
        if self.header.options_offset == 0 {
            return Ok(&[]);
        }
        record_head(self.bytes, self.header.options_offset)
            .and_then(|[offset, size]| slice(self.bytes, offset, size))
            .ok_or_else(|| self.error("the entry's options lie outside its header"))
    }

    /// The size of a member's header and extras, which no field states.
    fn member_size(&self) -> usize {
        let header = &self.header;
        let options =
            record_head(self.bytes, header.options_offset).filter(|_| header.options_offset != 0);
        let extras = [Some([header.identifier_offset, header.identifier_size]), options];
        let ends =
            extras.into_iter().flatten().map(|[at, size]| u64::from(at) + u64::from(size) + 1);
        let end = ends.fold(EntryHeader::SIZE as u64, u64::max).next_multiple_of(8);
        usize::try_from(end).unwrap_or(usize::MAX)
    }

    fn read_members(&self, stored: Stored<'a>, entries: &mut Vec<Entry<'a>>) -> Result<(), Error> {
        let outside = || self.error("the group's list of members lies outside its header");
        let [count, _] = record_head(self.bytes, self.header.options_offset).ok_or_else(outside)?;
        let contents = GroupContents::default();
        let (mut at, mut taken) = (self.header.options_offset as usize + 8, 0);
        for _ in 0..count {
            let member = Self::at(self.bytes.get(at..).ok_or_else(outside)?, self.offset + at)?;
            let start = member.header.payload_offset as usize;
            let size = usize::try_from(member.header.padded_size).unwrap_or(usize::MAX);
            let end = start.saturating_add(size);
            if start < taken || end > stored.decoded_size {
                return Err(member.error("the entry lies outside its group or over another"));
            }
            entries.push(Entry {
                group: Some((contents.clone(), start..end)),
                ..member.entry(stored)?
            });
            (at, taken) = (at.saturating_add(member.member_size()), end);
        }
        Ok(())
    }
}
