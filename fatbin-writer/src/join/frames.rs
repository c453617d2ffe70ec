//! `.debug_frame`, which every cubin has: cutting it into one piece for each kernel.

use std::collections::HashSet;
use std::ops::Range;

use super::image::{Piece, Reference, Section, field};
use super::kinds::Format;
use super::{Result, malformed, refuse};

/// An entry in 64-bit DWARF starts with this, its length, and then its common entry's offset.
const ESCAPE: [u8; 4] = [0xff; 4];
const LENGTH: usize = 4;
const COMMON_ENTRY: usize = 12;
/// In place of the offset, this marks a common entry itself.
const IS_COMMON: u64 = u64::MAX;

/// A common entry and the entries after it, or several such that describe one kernel.
struct Run<'a> {
    range: Range<usize>,
    /// The offsets of the fields that point to common entries.
    pointers: Vec<usize>,
    kernel: Option<&'a str>,
}

/// Cuts each section of frames by kernel, and makes the offsets into it relative to the cuts.
pub(super) fn assign_to_kernels(sections: &mut [Section<'_>]) -> Result<()> {
    for index in 0..sections.len() {
        let Section { name, kind, is_relocations: false, .. } = sections[index] else { continue };
        if kind.format != Format::Frames {
            continue;
        }
        let bytes = sections[index].pieces[0].bytes;
        let mut relocations: Vec<_> = sections
            .iter_mut()
            .filter(|section| section.is_relocations && section.kind == kind)
            .flat_map(|section| &mut section.pieces)
            .collect();
        let runs = by_kernel(runs(bytes)?, &relocations)?;
        for relocation in &mut relocations {
            let offset = relocated_offset(relocation)?;
            relocation.references.push((0, runs[run_at(&runs, offset)?].reference(name, offset)?));
        }
        let pieces = runs.iter().map(|run| run.piece(name, bytes));
        sections[index].pieces = pieces.collect::<Result<_>>()?;
    }
    Ok(())
}

fn runs<'a>(bytes: &[u8]) -> Result<Vec<Run<'a>>> {
    let mut runs: Vec<Run> = Vec::new();
    let mut start = 0;
    while start < bytes.len() {
        let length = u64::from_le_bytes(field(bytes, start + LENGTH)?);
        let is_common = u64::from_le_bytes(field(bytes, start + COMMON_ENTRY)?) == IS_COMMON;
        let room = (bytes.len() - start - COMMON_ENTRY) as u64;
        if field(bytes, start)? != ESCAPE || !(8..=room).contains(&length) {
            refuse!("the call frames are not understood");
        }
        let end = start + COMMON_ENTRY + length as usize;
        if is_common {
            runs.push(Run { range: start..end, pointers: Vec::new(), kernel: None });
        } else {
            let run = runs.last_mut().ok_or_else(|| malformed("no common call frame entry"))?;
            run.range.end = end;
            run.pointers.push(start + COMMON_ENTRY);
        }
        start = end;
    }
    Ok(runs)
}

/// Relocations tell which kernel a run describes.
fn by_kernel<'a>(mut runs: Vec<Run<'a>>, relocations: &[&mut Piece<'a>]) -> Result<Vec<Run<'a>>> {
    for relocation in relocations {
        let index = run_at(&runs, relocated_offset(relocation)?)?;
        let earlier = std::mem::replace(&mut runs[index].kernel, relocation.kernel);
        if relocation.kernel.is_none() || earlier.is_some_and(|it| Some(it) != relocation.kernel) {
            refuse!("a call frame does not belong to one kernel");
        }
    }
    runs.dedup_by(|next, run| {
        let same = next.kernel == run.kernel;
        if same {
            run.range.end = next.range.end;
            run.pointers.append(&mut next.pointers);
        }
        same
    });
    let mut seen = HashSet::new();
    if !runs.iter().all(|run| run.kernel.is_some_and(|kernel| seen.insert(kernel))) {
        refuse!("the call frames are not grouped by kernel");
    }
    Ok(runs)
}

fn relocated_offset(relocation: &Piece) -> Result<u64> {
    field(relocation.bytes, 0).map(u64::from_le_bytes)
}

fn run_at(runs: &[Run], offset: u64) -> Result<usize> {
    let index = runs.partition_point(|run| run.range.end as u64 <= offset);
    (index < runs.len()).then_some(index).ok_or_else(|| malformed("a relocation lies outside"))
}

impl<'a> Run<'a> {
    fn reference(&self, section: &'a str, offset: u64) -> Result<Reference<'a>> {
        match (self.kernel, offset.checked_sub(self.range.start as u64)) {
            (Some(kernel), Some(offset)) if offset < self.range.len() as u64 => {
                Ok(Reference::Frame { section, kernel, offset })
            }
            _ => refuse!("a call frame points to those of another kernel"),
        }
    }

    fn piece(&self, section: &'a str, bytes: &'a [u8]) -> Result<Piece<'a>> {
        let pointer = |&at: &usize| {
            let target = u64::from_le_bytes(field(bytes, at)?);
            Ok((at - self.range.start, self.reference(section, target)?))
        };
        Ok(Piece {
            references: self.pointers.iter().map(pointer).collect::<Result<_>>()?,
            kernel: self.kernel,
            ..Piece::plain(&bytes[self.range.clone()])
        })
    }
}
