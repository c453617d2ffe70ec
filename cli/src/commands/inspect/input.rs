//! The file to inspect.

use std::fs::File;
use std::ops::Deref;
use std::path::Path;

use fatbin_writer::{Error, FileKind};
use memmap2::Mmap;
use ptx_parser::{Diagnostic, Source};

use crate::failure::Outcome;
use crate::files;

type Bytes = Box<dyn Deref<Target = [u8]>>;

/// Enough of a file to tell what language it is in.
const SAMPLE_BYTES: usize = 1 << 16;

/// The kind of a file and its bytes. PTX may be in any encoding that the parser takes.
pub(crate) fn open(path: &Path, name: &str) -> Outcome<(FileKind, Bytes)> {
    let bytes: Bytes = match map(path).filter(|mapped| is_binary(mapped)) {
        Some(mapped) => Box::new(mapped),
        None => Box::new(files::read(path)?),
    };
    recognise(bytes, name)
}

pub(super) fn recognise(bytes: Bytes, name: &str) -> Outcome<(FileKind, Bytes)> {
    if let Some(kind) = FileKind::of(&bytes) {
        return Ok((kind, bytes));
    }
    let sample = Source::from_bytes(name, sample(&bytes));
    if FileKind::of(sample.text().as_bytes()) == Some(FileKind::Ptx) {
        let text = Vec::from(Source::from_bytes(name, &bytes).text());
        return Ok((FileKind::Ptx, Box::new(text)));
    }
    let mut findings = ptx_parser::parse(&sample).diagnostics.into_iter();
    let error = match findings.find(|finding| finding.code.name() == "not-ptx") {
        Some(foreign) => foreign.with_help(format!("it is {}", Error::Unrecognised)),
        None => Diagnostic::from(Error::Unrecognised).in_file(name),
    };
    Err(error.into())
}

/// Text is not mapped but read, which holds it to the limit on its size.
fn is_binary(bytes: &[u8]) -> bool {
    FileKind::of(sample(bytes)).is_some_and(|kind| kind != FileKind::Ptx)
}

fn sample(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(SAMPLE_BYTES)]
}

/// Most of a library is host code, which a mapping never reads. Pipes cannot be mapped.
#[allow(unsafe_code, reason = "calls mmap")]
fn map(path: &Path) -> Option<Mmap> {
    let is_file = !files::is_standard_stream(path) && path.is_file();
    let file = is_file.then(|| File::open(path).ok())??;
    // SAFETY: the mapping is only read. Like a linker, we rely on nobody rewriting the file in
    // place meanwhile.
    unsafe { Mmap::map(&file) }.ok()
}
