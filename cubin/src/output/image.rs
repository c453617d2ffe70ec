//! The bytes of a linked cubin, copied from the inputs only as they are written.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::{fmt, thread};

use super::{File, Section, SectionId};
use crate::Warning;

/// Less is copied before another thread has started.
const BYTES_PER_THREAD: usize = 1 << 20;

/// A linked cubin that still borrows most of its bytes from the inputs.
pub struct Image<'a> {
    pub(super) file: File<'a>,
    /// The offset of each section, in ascending order. The ELF headers count as sections.
    pub(super) layout: Vec<(u64, SectionId)>,
    pub(crate) warnings: Vec<Warning>,
}

impl Image<'_> {
    /// What its user should know.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The bytes of the whole file.
    pub fn size(&self) -> u64 {
        self.layout.last().map_or(0, |&(offset, id)| offset + self.file[id].size)
    }

    /// Writes the file a section at a time, so that it is never in memory as a whole.
    ///
    /// # Errors
    /// Those of `out`.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        const LEAST_WRITE: usize = 64 << 10;
        let (mut buffer, mut written) = (Vec::new(), 0);
        for &(offset, id) in &self.layout {
            let (section, start) = (&self.file[id], offset as usize - written);
            buffer.resize(start + section.size_in_file() as usize, 0);
            section.write(&mut buffer[start..]);
            if buffer.len() >= LEAST_WRITE {
                out.write_all(&buffer)?;
                written += buffer.len();
                buffer.clear();
            }
        }
        out.write_all(&buffer)
    }

    /// The whole file, copied together on up to this many threads.
    pub fn to_vec(&self, threads: NonZeroUsize) -> Vec<u8> {
        let mut out = vec![0; self.size() as usize];
        self.copy(&self.layout, &mut out, threads.get());
        out
    }

    /// `out` starts with the first section of `layout`.
    fn copy(&self, layout: &[(u64, SectionId)], out: &mut [u8], threads: usize) {
        let position = |offset: u64| (offset - layout[0].0) as usize;
        let threads = threads.min(out.len() / BYTES_PER_THREAD);
        let middle = layout.partition_point(|&(offset, _)| position(offset) < out.len() / 2);
        if threads > 1 && (1..layout.len()).contains(&middle) {
            let (early, late) = out.split_at_mut(position(layout[middle].0));
            return thread::scope(|scope| {
                scope.spawn(|| self.copy(&layout[..middle], early, threads / 2));
                self.copy(&layout[middle..], late, threads - threads / 2);
            });
        }
        for &(offset, id) in layout {
            let section = &self.file[id];
            section.write(&mut out[position(offset)..][..section.size_in_file() as usize]);
        }
    }
}

impl Section<'_> {
    fn write(&self, out: &mut [u8]) {
        for (offset, bytes) in self.pieces.iter().filter(|(_, bytes)| !bytes.is_empty()) {
            out[*offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        for patch in &self.patches {
            let bytes = patch.mask.to_le_bytes().into_iter().zip(patch.bits.to_le_bytes());
            for (byte, (mask, bits)) in out.iter_mut().skip(patch.offset as usize).zip(bytes) {
                *byte = *byte & !mask | bits & mask;
            }
        }
    }
}

impl fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image").field("warnings", &self.warnings).finish_non_exhaustive()
    }
}
