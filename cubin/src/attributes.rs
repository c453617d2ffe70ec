//! The attribute records that fill a cubin's `.nv.info` and `.nv.compat` sections.

use crate::Result;
use crate::error::{damaged, refuse};

/// Attributes in `.nv.info` and `.nv.info.<function>`.
pub(crate) mod info {
    pub(crate) const MAX_THREADS: u8 = 0x05;
    pub(crate) const PARAMETER_BANK: u8 = 0x0a;
    pub(crate) const EXTERNS: u8 = 0x0f;
    pub(crate) const REQUIRED_THREADS: u8 = 0x10;
    pub(crate) const FRAME_SIZE: u8 = 0x11;
    pub(crate) const STACK_SIZE: u8 = 0x12;
    pub(crate) const PARAMETER: u8 = 0x17;
    pub(crate) const MAX_REGISTERS: u8 = 0x1b;
    /// The stack on which older GPUs keep return addresses and points of reconvergence.
    pub(crate) const CONTROL_STACK_SIZE: u8 = 0x1e;
    pub(crate) const MAX_STACK_SIZE: u8 = 0x23;
    pub(crate) const REGISTERS: u8 = 0x2f;
    pub(crate) const TOOLKIT: u8 = 0x37;
    pub(crate) const MBARRIERS: u8 = 0x38;
    pub(crate) const CLUSTER: u8 = 0x3d;
    /// Replaces `PARAMETER` in kernels with more than 4 KB of parameters.
    pub(crate) const LARGE_PARAMETER: u8 = 0x45;
    pub(crate) const VIRTUAL_RESOURCES: u8 = 0x4a;
    pub(crate) const BARRIERS: u8 = 0x4c;
    /// Code that the driver runs before a kernel, such as for `tcgen05`.
    pub(crate) const ENTRY_FRAGMENTS: u8 = 0x4f;
    pub(crate) const SPARSE_MMA_MASK: u8 = 0x50;
    /// Pairs of a kind and the offset of an instruction.
    pub(crate) const ANNOTATIONS: u8 = 0x55;
    pub(crate) const LANGUAGES: u8 = 0x66;
    /// A set of bits whose meaning is unknown.
    pub(crate) const FEATURE_MASK: u8 = 0x68;
}

/// Recorded as the stack size of a kernel that may recurse.
pub(crate) const UNKNOWN_SIZE: u32 = u32::MAX;

/// Attributes in `.nv.compat`.
pub(crate) mod compat {
    /// 1 for an `a` target.
    pub(crate) const ARCH_SPECIFIC: u8 = 0x09;
}

/// A record's first byte.
pub(crate) mod format {
    pub(crate) const FLAG: u8 = 1;
    pub(crate) const BYTE: u8 = 2;
    pub(crate) const HALF: u8 = 3;
    /// The value follows the record; the other formats keep it in the record's last two bytes.
    pub(crate) const SIZED: u8 = 4;
}

const HEAD: usize = 4;

/// The bytes of one record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Record<'a>(pub(crate) &'a [u8]);

impl<'a> Record<'a> {
    pub(crate) fn attribute(self) -> u8 {
        self.0[1]
    }

    /// The value of a record that has no payload.
    pub(crate) fn half(self) -> u16 {
        u16::from_le_bytes([self.0[2], self.0[3]])
    }

    pub(crate) fn payload(self) -> impl Iterator<Item = u32> + 'a {
        self.0[HEAD..].as_chunks().0.iter().map(|word| u32::from_le_bytes(*word))
    }

    pub(crate) fn words<const N: usize>(self) -> Result<[u32; N]> {
        let words = self.0[HEAD..].as_chunks::<4>().0.first_chunk::<N>().ok_or_else(|| {
            damaged(format!("its attribute {:#04x} is too short", self.attribute()))
        })?;
        Ok(words.map(u32::from_le_bytes))
    }
}

/// The records in `data`, up to the first that does not fit.
pub(crate) fn records(mut data: &[u8]) -> impl Iterator<Item = Result<Record<'_>>> {
    std::iter::from_fn(move || {
        let size = match *data {
            [] => return None,
            [format::SIZED, _, low, high, ..] => {
                HEAD + usize::from(u16::from_le_bytes([low, high]))
            }
            _ => HEAD,
        };
        let parts = data.split_at_checked(size);
        data = parts.map_or(&[], |(_, rest)| rest);
        let record = parts.map(|(record, _)| Record(record));
        Some(record.ok_or_else(|| damaged("an attribute runs past the end of its section")))
    })
}

/// Appends a record that has no payload.
pub(crate) fn write_short(out: &mut Vec<u8>, format: u8, attribute: u8, value: u16) {
    out.extend([format, attribute]);
    out.extend(value.to_le_bytes());
}

/// Appends a record with a payload.
pub(crate) fn write_words(out: &mut Vec<u8>, attribute: u8, words: &[u32]) -> Result<()> {
    let Ok(size) = u16::try_from(size_of_val(words)) else {
        refuse!("the attribute {attribute:#04x} has too many values");
    };
    write_short(out, format::SIZED, attribute, size);
    out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    Ok(())
}
