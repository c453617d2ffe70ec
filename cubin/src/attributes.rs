//! The attribute records that fill a cubin's `.nv.info` and `.nv.compat` sections.

use crate::Result;
use crate::error::damaged;

/// Attributes in `.nv.info` and `.nv.info.<function>`.
pub(crate) mod info {
    pub(crate) const FRAME_SIZE: u8 = 0x11;
    pub(crate) const REGISTERS: u8 = 0x2f;
}

/// Attributes in `.nv.compat`.
pub(crate) mod compat {
    /// 1 for an `a` target.
    pub(crate) const ARCH_SPECIFIC: u8 = 0x09;
}

/// The format whose value follows the record; the others keep it in the record's last two bytes.
const SIZED_FORMAT: u8 = 4;
const HEAD: usize = 4;

/// The bytes of one record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Record<'a>(pub(crate) &'a [u8]);

impl Record<'_> {
    pub(crate) fn attribute(self) -> u8 {
        self.0[1]
    }

    /// The value of a record that has no payload.
    pub(crate) fn half(self) -> u16 {
        u16::from_le_bytes([self.0[2], self.0[3]])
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
            [SIZED_FORMAT, _, low, high, ..] => HEAD + usize::from(u16::from_le_bytes([low, high])),
            _ => HEAD,
        };
        let parts = data.split_at_checked(size);
        data = parts.map_or(&[], |(_, rest)| rest);
        let record = parts.map(|(record, _)| Record(record));
        Some(record.ok_or_else(|| damaged("an attribute runs past the end of its section")))
    })
}
