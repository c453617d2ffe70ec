//! The pair of files that an output in `.o` or `.a` stands for.

use std::fs;
use std::path::{Path, PathBuf};

use fatbin_writer::{Error, Host, HostObject};

use super::has_extension;
use crate::ToolError;

/// How every header that we write starts.
const HEADER_MARK: &[u8] = b"/* Written by ptxkit";

/// An archive if `path` ends in `.a` and an object otherwise, then the header beside it.
///
/// It fails if `symbol` is no C identifier, or the header would replace one that someone else wrote.
pub fn host_files(
    path: &Path,
    fatbin: &[u8],
    symbol: Option<&str>,
    host: Option<Host>,
) -> Result<[(PathBuf, Vec<u8>); 2], ToolError> {
    let header = path.with_extension("h");
    if fs::read(&header).is_ok_and(|old| !old.is_empty() && !old.starts_with(HEADER_MARK)) {
        let name = header.display();
        return Err(ToolError::Setting(format!(
            "{name} was not written by ptxkit, and would be replaced"
        )));
    }
    let refused = |error: Error| ToolError::Setting(error.to_string());
    let name = symbol.map_or_else(|| usual_name(path), str::to_owned);
    let object =
        HostObject::new(&name, fatbin).map_err(refused)?.for_host(host.unwrap_or_default());
    let code = if is_archive(path) { object.archive() } else { object.object() };
    Ok([(path.to_owned(), code.map_err(refused)?), (header, object.header().into_bytes())])
}

/// `my_kernels` for `libmy-kernels.a`.
fn usual_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let without_lib = stem.strip_prefix("lib").filter(|rest| is_archive(path) && !rest.is_empty());
    HostObject::name_from(without_lib.unwrap_or(&stem))
}

fn is_archive(path: &Path) -> bool {
    has_extension(path, &["a"])
}
