//! The attribute records that fill a cubin's `.nv.info` and `.nv.compat` sections.

use crate::Error;

/// Attributes in `.nv.info` and `.nv.info.<function>`.
pub(crate) mod info {
    pub(crate) const MAX_THREADS: u8 = 0x05;
    pub(crate) const REQUIRED_THREADS: u8 = 0x10;
    pub(crate) const FRAME_SIZE: u8 = 0x11;
    pub(crate) const STACK_SIZE: u8 = 0x12;
    pub(crate) const PARAMETER: u8 = 0x17;
    pub(crate) const REGISTERS: u8 = 0x2f;
    pub(crate) const TOOLKIT: u8 = 0x37;
    pub(crate) const CLUSTER: u8 = 0x3d;
    /// Replaces `PARAMETER` in kernels with more than 4 KB of parameters.
    pub(crate) const LARGE_PARAMETER: u8 = 0x45;
    pub(crate) const BARRIERS: u8 = 0x4c;
}

/// The `.nv.compat` attribute that is 1 for an `a` target.
pub(super) const ARCH_SPECIFIC: u8 = 0x09;

/// The format whose value follows the record; the others keep it in the record's last two bytes.
const SIZED_FORMAT: u8 = 4;

pub(crate) struct Record<'a> {
    pub(crate) attribute: u8,
    value: &'a [u8],
}

impl Record<'_> {
    pub(super) fn byte(&self) -> u8 {
        self.value.first().copied().unwrap_or(0)
    }

    pub(super) fn words<const N: usize>(&self) -> Result<[u32; N], Error> {
        let words = self.value.as_chunks::<4>().0.first_chunk::<N>().ok_or_else(|| {
            Error::cubin(format!("its attribute {:#04x} is too short", self.attribute))
        })?;
        Ok(words.map(u32::from_le_bytes))
    }
}

/// The records in `data`, up to the first that does not fit.
pub(crate) fn records(mut data: &[u8]) -> impl Iterator<Item = Result<Record<'_>, Error>> {
    std::iter::from_fn(move || {
        let (head, rest) = data.split_first_chunk::<4>()?;
        let (value, rest) = if head[0] == SIZED_FORMAT {
            let size = usize::from(u16::from_le_bytes([head[2], head[3]]));
            let Some(parts) = rest.split_at_checked(size) else {
                data = &[];
                return Some(Err(Error::cubin("an attribute runs past the end of its section")));
            };
            parts
        } else {
            (&head[2..], rest)
        };
        data = rest;
        Some(Ok(Record { attribute: head[1], value }))
    })
}
