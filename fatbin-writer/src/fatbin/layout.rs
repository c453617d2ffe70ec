//! The bytes of a fatbin: a 16-byte header, then entries of header, extras and payload.

/// The magic number, version 1 and header size 16, with which every fatbin starts.
pub(crate) const SIGNATURE: [u8; 8] = [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
pub(crate) const MAGIC_SIZE: usize = 4;
pub(super) const FILE_HEADER_SIZE: usize = 16;
/// Every part of a fatbin is padded to this.
pub(crate) const ALIGNMENT: usize = 8;

pub(super) mod kind {
    pub(crate) const PTX: u16 = 1;
    pub(crate) const CUBIN: u16 = 2;
    pub(crate) const LTO_IR: u16 = 8;
    pub(crate) const RELOCATABLE_PTX: u16 = 0x40;
    /// Several entries that were compressed together.
    pub(crate) const GROUP: u16 = 0x100;
}

pub(super) mod flag {
    pub(crate) const ADDRESS_64: u64 = 0x1;
    pub(crate) const DEBUG: u64 = 0x2;
    pub(crate) const LINUX: u64 = 0x10;
    pub(crate) const LZ4: u64 = 0x2000;
    pub(crate) const ZSTD: u64 = 0x8000;
    /// The payload is in a form of NVIDIA's own, seen on LTO IR.
    pub(crate) const OPAQUE: u64 = 0x1_0000;
    pub(crate) const ARCH_SPECIFIC: u64 = 0x10_0000;
    pub(crate) const FAMILY_SPECIFIC: u64 = 0x20_0000;
    /// fatbinary sets this on every cubin from sm_100 on.
    pub(crate) const CUBIN_FROM_SM_100: u64 = 0x100_0000;
}

/// The fixed part of an entry. Offsets count from the start of the entry.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct EntryHeader {
    pub(super) kind: u16,
    /// For a member of a group, the offset is into the group's contents instead.
    pub(super) payload_offset: u32,
    pub(super) padded_size: u64,
    pub(super) compressed_size: u32,
    pub(super) options_offset: u32,
    pub(super) minor: u16,
    pub(super) major: u16,
    pub(super) sm: u32,
    pub(super) identifier_offset: u32,
    pub(super) identifier_size: u32,
    pub(super) flags: u64,
    pub(super) decompressed_size: u64,
}

impl EntryHeader {
    pub(super) const SIZE: usize = 64;
    const FORMAT_VERSION: u16 = 0x0101;

    pub(super) fn read(bytes: &[u8; Self::SIZE]) -> Self {
        fn field<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
            std::array::from_fn(|index| bytes[offset + index])
        }
        Self {
            kind: u16::from_le_bytes(field(bytes, 0)),
            payload_offset: u32::from_le_bytes(field(bytes, 4)),
            padded_size: u64::from_le_bytes(field(bytes, 8)),
            compressed_size: u32::from_le_bytes(field(bytes, 16)),
            options_offset: u32::from_le_bytes(field(bytes, 20)),
            minor: u16::from_le_bytes(field(bytes, 24)),
            major: u16::from_le_bytes(field(bytes, 26)),
            sm: u32::from_le_bytes(field(bytes, 28)),
            identifier_offset: u32::from_le_bytes(field(bytes, 32)),
            identifier_size: u32::from_le_bytes(field(bytes, 36)),
            flags: u64::from_le_bytes(field(bytes, 40)),
            decompressed_size: u64::from_le_bytes(field(bytes, 56)),
        }
    }

    pub(super) fn write(&self, output: &mut Vec<u8>) {
        output.extend(self.kind.to_le_bytes());
        output.extend(Self::FORMAT_VERSION.to_le_bytes());
        output.extend(self.payload_offset.to_le_bytes());
        output.extend(self.padded_size.to_le_bytes());
        output.extend(self.compressed_size.to_le_bytes());
        output.extend(self.options_offset.to_le_bytes());
        output.extend(self.minor.to_le_bytes());
        output.extend(self.major.to_le_bytes());
        output.extend(self.sm.to_le_bytes());
        output.extend(self.identifier_offset.to_le_bytes());
        output.extend(self.identifier_size.to_le_bytes());
        output.extend(self.flags.to_le_bytes());
        output.extend(0u64.to_le_bytes());
        output.extend(self.decompressed_size.to_le_bytes());
    }
}

/// `size` bytes of `bytes` from `offset`, if they are all there.
pub(crate) fn slice(bytes: &[u8], offset: impl Into<u64>, size: impl Into<u64>) -> Option<&[u8]> {
    let rest = bytes.get(usize::try_from(offset.into()).ok()?..)?;
    rest.get(..usize::try_from(size.into()).ok()?)
}

/// The two `u32` at `offset` with which options and group records start.
pub(super) fn record_head(entry: &[u8], offset: u32) -> Option<[u32; 2]> {
    let words = slice(entry, offset, 8u8)?.as_chunks::<4>().0.first_chunk::<2>()?;
    Some(words.map(u32::from_le_bytes))
}
