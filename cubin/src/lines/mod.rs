//! Changes the line numbers of a relocatable cubin without assembling it again.

mod program;

use self::program::Table;
pub(crate) use self::program::{name_offset_field, rows};
use crate::Result;
use crate::elf::{Elf, Role};
use crate::error::refuse;

const SECTION_HEADER_SIZE: usize = 64;
/// Where the ELF header has `e_shoff`, and where a section's has `sh_offset` and then `sh_size`.
const TABLE_OFFSET: usize = 40;
const SECTION_OFFSET: usize = 24;

/// What a line table records of a source file, so that a profiler can tell whether that has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    /// In seconds since 1970.
    pub modified: u64,
    /// In bytes.
    pub size: u64,
}

/// Returns `cubin` with each line of its source line tables replaced by `real_line(path, line)`, and with
/// `stamp(path)` for each file.
///
/// Two things must hold for the PTX, or ptxas writes a table from which the real one cannot be made:
///
/// - **No line number occurs in two files.** ptxas leaves out a row whose line equals that of the
///   row before, whatever their files. So number the pairs of file and line 1, 2, 3 and so on,
///   across all files. This is not checked, since ptxas at times gives a row the file of the row before.
/// - Its files are numbered 1, 2, 3 and so on, without a gap.
///
/// The `path` is as `.file` gave it, except that the table does not record whether its last
/// separator was `/` or `\`, so `/` is assumed. Line 0, which stands for none, stays. So do DWARF's
/// own line numbers (from `-G`), and the tables that map code to lines of PTX.
///
/// # Errors
/// If the cubin is damaged or linked, or has a table that is not understood.
pub fn relocate_lines(
    cubin: &[u8],
    real_line: impl Fn(&str, u32) -> u32,
    stamp: impl Fn(&str) -> Stamp,
) -> Result<Vec<u8>> {
    let file = Elf::parse(cubin)?;
    if !file.is_relocatable() {
        refuse!("the cubin is linked already");
    }
    let position = |part: &[u8]| part.as_ptr().addr() - cubin.as_ptr().addr();
    let mut headers = file.section_table.to_vec();
    let mut out = Vec::with_capacity(cubin.len() + cubin.len() / 8);
    out.extend_from_slice(cubin);
    for (index, section) in file.sections.iter().enumerate() {
        if section.role != Role::Debug
            || !section.name.ends_with(b".debug_line")
            || section.data.is_empty()
        {
            continue;
        }
        let table = Table::rewrite(section.data, &real_line, &stamp)?;
        for list in
            file.sections.iter().filter(|it| it.role.is_relocations() && it.info as usize == index)
        {
            for (entry, relocation) in list.relocations().enumerate() {
                let field = position(list.data) + entry * list.relocation_size();
                out[field..][..8].copy_from_slice(&table.moved(relocation.offset)?.to_le_bytes());
            }
        }
        // The old table's room stays, unused, so that nothing else moves.
        out.resize(out.len().next_multiple_of(8), 0);
        let place = [out.len() as u64, table.bytes.len() as u64].map(u64::to_le_bytes);
        headers[index * SECTION_HEADER_SIZE + SECTION_OFFSET..][..16]
            .copy_from_slice(place.as_flattened());
        out.extend(table.bytes);
    }
    if out.len() > cubin.len() {
        // NVIDIA's tools take the end of the section table for the end of the file.
        out.resize(out.len().next_multiple_of(8), 0);
        let offset = out.len() as u64;
        out[TABLE_OFFSET..][..8].copy_from_slice(&offset.to_le_bytes());
        out.extend(headers);
    }
    Ok(out)
}
