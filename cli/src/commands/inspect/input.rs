//! The file to inspect.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use fatbin_writer::{Error, FileKind, device_code_ranges};
use ptx_parser::{Diagnostic, Source};

use crate::failure::Outcome;
use crate::{files, heap};

/// Enough of a file to tell what language it is in.
const SAMPLE_BYTES: usize = 1 << 16;

/// The kind of a file and its bytes. PTX may be in any encoding that the parser takes.
pub(crate) fn open(path: &Path, name: &str) -> Outcome<(FileKind, Vec<u8>)> {
    // It is not mapped, since the process would then crash if the file shrank.
    recognise(device_sections(path).map_or_else(|| files::read(path), Ok)?, name)
}

/// A host file with zeros for all that has no bearing on its device code. Those take no memory.
fn device_sections(path: &Path) -> Option<Vec<u8>> {
    let is_file = !files::is_standard_stream(path) && path.is_file();
    let mut file = is_file.then(|| File::open(path).ok())??;
    let ranges = device_code_ranges(&file)?;
    let size = usize::try_from(file.metadata().ok()?.len()).ok()?;
    // Unlike `vec!`, this fails without aborting.
    Vec::<u8>::new().try_reserve_exact(size).ok()?;
    let mut bytes = vec![0; size];
    for range in ranges {
        let part = bytes.get_mut(range.start as usize..range.end as usize)?;
        heap::back_with_huge_pages(part);
        file.seek(SeekFrom::Start(range.start)).and_then(|_| file.read_exact(part)).ok()?;
    }
    Some(bytes)
}

pub(super) fn recognise(bytes: Vec<u8>, name: &str) -> Outcome<(FileKind, Vec<u8>)> {
    if let Some(kind) = FileKind::of(&bytes) {
        return Ok((kind, bytes));
    }
    let sample = Source::from_bytes(name, sample(&bytes));
    if FileKind::of(sample.text().as_bytes()) == Some(FileKind::Ptx) {
        let text = Vec::from(Source::from_bytes(name, &bytes).text());
        return Ok((FileKind::Ptx, text));
    }
    let mut findings = ptx_parser::parse(&sample).diagnostics.into_iter();
    let error = match findings.find(|finding| finding.code.name() == "not-ptx") {
        Some(foreign) => foreign.with_help(format!("it is {}", Error::Unrecognised)),
        None => Diagnostic::from(Error::Unrecognised).in_file(name),
    };
    Err(error.into())
}

fn sample(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(SAMPLE_BYTES)]
}
