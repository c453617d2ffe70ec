//! `ptx lint` on one input, for a caller in the same process.

use std::path::Path;

use fatbin_writer::FileKind;
use ptx_link::Error;
use ptx_parser::{Diagnostic, Source};
use ptx_workspace::Linter;

use super::cuda::CudaArgs;
use super::{embedded, is_cuda};
use crate::files;
use crate::walk::Jobs;

/// What `ptx lint` finds in a file of any kind that it reads.
///
/// # Errors
/// If the file cannot be read, or is CUDA source and nvcc cannot be run.
pub fn lint_file(path: &Path, linter: &Linter) -> Result<Vec<Diagnostic>, Error> {
    let bytes = files::read(path)?;
    if is_cuda(path) {
        return CudaArgs::default().lint(path, &[], linter);
    }
    lint_bytes(path, &bytes, linter)
}

/// What `ptx lint` finds in PTX, or in a binary that holds PTX, as if it were the file at `path`.
///
/// # Errors
/// If it is a damaged container.
pub fn lint_bytes(path: &Path, bytes: &[u8], linter: &Linter) -> Result<Vec<Diagnostic>, Error> {
    if FileKind::of(bytes).is_none_or(|kind| kind == FileKind::Ptx) {
        let source = Source::from_bytes(files::display_name(path), bytes);
        return Ok(linter.lint(&source, path).diagnostics);
    }
    let mut diagnostics = Vec::new();
    embedded::lint(path, bytes, linter, &Jobs::default(), |found| diagnostics.extend(found))?;
    Ok(diagnostics)
}
