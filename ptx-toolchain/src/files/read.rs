//! Reading inputs within the limit on their size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use ptx_parser::limits::SOURCE_BYTES;

use fatbin_writer::FileKind;

/// The contents of a file. A library may be larger than any PTX text, which its first bytes tell apart.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    const MAGIC_BYTES: u64 = 64;
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return read_stream(file);
    }
    let mut bytes = Vec::new();
    if metadata.len() > SOURCE_BYTES as u64 {
        (&file).take(MAGIC_BYTES).read_to_end(&mut bytes)?;
        if FileKind::of(&bytes).is_none_or(|kind| kind == FileKind::Ptx) {
            return Err(too_large());
        }
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A pipe or device need not end, so it is read only up to the limit on PTX text.
pub fn read_stream(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut limited = stream.take(SOURCE_BYTES as u64);
    limited.read_to_end(&mut bytes)?;
    if limited.limit() == 0 { Err(too_large()) } else { Ok(bytes) }
}

fn too_large() -> io::Error {
    let reason = format!("it is larger than the limit of {SOURCE_BYTES} bytes");
    io::Error::new(io::ErrorKind::FileTooLarge, reason)
}
