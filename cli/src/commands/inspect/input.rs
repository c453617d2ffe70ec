//! The file to inspect.

use std::path::Path;

use fatbin_writer::{Error, FileKind};
use ptx_parser::{Diagnostic, Source};

use crate::failure::Outcome;
use crate::files;

/// Enough of a file to tell what language it is in.
const SAMPLE_BYTES: usize = 1 << 16;

/// The kind of a file and its bytes. PTX may be in any encoding that the parser takes.
pub(crate) fn open(path: &Path, name: &str) -> Outcome<(FileKind, Vec<u8>)> {
    // It is not mapped, since the process would then crash if the file shrank.
    recognise(files::read(path)?, name)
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
