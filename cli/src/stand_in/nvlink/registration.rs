//! The file that tells nvcc's link stub which modules to register.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use fatbin_writer::is_device_runtime;
use ptx_toolchain::{is_stream, write_file};

use crate::failure::{self, Outcome};

/// nvcc gives the links of all its targets one file, and may run them at once. If one of them uses
/// libcudadevrt, that has to stay in it.
pub(super) fn write(path: &Path, text: &str) -> Outcome {
    if is_stream(path) {
        return Ok(write_file(path, text)?);
    }
    let update = || -> io::Result<()> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        // Where a file system has no locks, this is no worse than nvlink.
        let _ = file.lock();
        let mut earlier = Vec::new();
        file.read_to_end(&mut earlier)?;
        let earlier = String::from_utf8_lossy(&earlier);
        let (runtime, others): (Vec<_>, Vec<_>) =
            earlier.lines().skip(1).partition(|line| is_device_runtime(line));
        if !runtime.is_empty() && text.lines().skip(1).eq(others) {
            return Ok(());
        }
        file.set_len(0)?;
        file.rewind()?;
        file.write_all(text.as_bytes())
    };
    update().map_err(|error| failure::io("write", path, error))
}
