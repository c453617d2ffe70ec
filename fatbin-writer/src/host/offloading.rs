//! `.llvm.offloading`, where `clang -fgpu-rdc --offload-new-driver` keeps device code.
//!
//! The section is a row of offload binaries. Each has a header, a table of entries, and their images.

use crate::fatbin::layout::slice;
use crate::{Error, FileKind};

const MAGIC: [u8; 4] = [0x10, 0xff, 0x10, 0xad];
const HEADER_SIZE: usize = 32;
const ENTRY_SIZE: usize = 40;

/// An image with its kind and its offset in the section.
pub(crate) type OffloadImage<'a> = (FileKind, &'a [u8], usize);

/// The cubins, fatbins and PTX in the section. LLVM bitcode and other vendors' code are left out.
pub(crate) fn images(section: &[u8]) -> Result<Vec<OffloadImage<'_>>, Error> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(padding) = section[at..].iter().position(|&byte| byte != 0) {
        at += padding;
        at += read_binary(&section[at..], at, &mut found).ok_or_else(|| {
            Error::HostFile("`.llvm.offloading` is truncated, or of an unknown version".into())
        })?;
    }
    Ok(found)
}

/// Returns the size of the binary.
fn read_binary<'a>(bytes: &'a [u8], at: usize, found: &mut Vec<OffloadImage<'a>>) -> Option<usize> {
    let header = bytes.first_chunk::<HEADER_SIZE>().filter(|header| header.starts_with(&MAGIC))?;
    let [magic_and_version, size, table, count] = words(header);
    let count = match magic_and_version >> 32 {
        // Here the field is the size of the only entry.
        1 => 1,
        2 => count,
        _ => return None,
    };
    let binary = slice(bytes, 0u8, size).filter(|binary| binary.len() >= HEADER_SIZE)?;
    let table = slice(binary, table, count.checked_mul(ENTRY_SIZE as u64)?)?;
    let mut room = binary.len();
    for entry in table.as_chunks::<ENTRY_SIZE>().0 {
        let [_kinds, _strings, _string_count, offset, size] = words(entry);
        let image = slice(binary, offset, size)?;
        room = room.checked_sub(image.len())?;
        if let Some(kind @ (FileKind::Cubin | FileKind::Fatbin | FileKind::Ptx)) =
            FileKind::of(image)
        {
            found.push((kind, image, at + offset as usize));
        }
    }
    Some(binary.len())
}

fn words<const N: usize>(bytes: &[u8]) -> [u64; N] {
    std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]))
}
