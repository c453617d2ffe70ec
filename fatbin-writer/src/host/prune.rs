//! Taking entries out of an object from `nvcc -dc`, once the device link has had them.

use object::LittleEndian;
use object::elf::{FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};

use crate::fatbin::retain_entries;
use crate::{Entry, Error};

/// Leaves in the relocatable fatbin of an object only the entries that `keep` agrees to, so that the others do not
/// end up in the program. An object without one, or one that is not 64-bit little-endian ELF, stays as it is.
///
/// # Errors
/// If the fatbin is damaged.
pub fn prune_object(object: &mut [u8], keep: impl Fn(&Entry<'_>) -> bool) -> Result<(), Error> {
    let Some((start, size, size_field)) = locate(object) else { return Ok(()) };
    let Some(pruned) = retain_entries(&object[start..start + size], keep)? else { return Ok(()) };
    object[start..start + pruned.len()].copy_from_slice(&pruned);
    object[start + pruned.len()..start + size].fill(0);
    object[size_field..size_field + 8].copy_from_slice(&(pruned.len() as u64).to_le_bytes());
    Ok(())
}

/// Where the section starts, its size, and where its header states that.
fn locate(object: &[u8]) -> Option<(usize, usize, usize)> {
    type Section = SectionHeader64<LittleEndian>;
    let header = FileHeader64::<LittleEndian>::parse(object).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, object).ok()?;
    let (index, section) = sections.section_by_name(endian, b"__nv_relfatbin")?;
    let size = section.data(endian, object).ok().filter(|data| !data.is_empty())?.len();
    let entry = header.e_shoff(endian) as usize + index.0 * size_of::<Section>();
    Some((section.sh_offset(endian) as usize, size, entry + std::mem::offset_of!(Section, sh_size)))
}
