//! Call frames, line tables and DWARF: the sections of one name follow each other.

use super::program::Program;
use super::sections::Sections;
use crate::elf::{Role, Section};
use crate::error::refuse;
use crate::lines::name_offset_field;
use crate::output::Patch;
use crate::{Object, Result};

/// Named after a hash of the PTX text that it holds, so one copy serves all.
const PTX_TEXT: &[u8] = b".nv_debug_ptx_txt";

pub(super) fn add<'a>(program: &Program<'_, 'a>, sections: &mut Sections<'a>) -> Result<()> {
    for (index, object) in program.objects().iter().enumerate() {
        for (part, section) in (0..).zip(&object.elf.sections).filter(|it| it.1.role == Role::Debug)
        {
            let (output, is_new) = sections.merged(section);
            if is_new || memchr::memmem::find(section.name, PTX_TEXT).is_none() {
                sections.append((index, part), section, output);
            } else if sections.file[output].pieces.iter().any(|(_, text)| *text != section.data) {
                refuse!("two texts are named {}", section.name.escape_ascii());
            }
        }
        point_lines_at_names(index, object, sections);
    }
    Ok(())
}

/// A line table says where in `.debug_str` its names of inlined functions start. From sm_90 ptxas
/// writes no relocation for that, and nvlink leaves all tables with the first input's names.
fn point_lines_at_names(
    index: usize,
    object: &Object<'_>,
    sections: &mut Sections<'_>,
) -> Option<()> {
    let find = |name: &[u8]| object.elf.sections.iter().zip(0..).find(|it| it.0.name == name);
    let ((table, lines), (_, names)) = (find(b".debug_line")?, find(b".debug_str")?);
    let (field, start) = name_offset_field(table.data)?;
    let is_list = |it: &&Section<'_>| it.role.is_relocations() && it.info == lines;
    if object
        .elf
        .sections
        .iter()
        .filter(is_list)
        .flat_map(Section::relocations)
        .any(|it| it.offset == field)
    {
        return None;
    }
    let (lines, names) = (sections.place(index, lines)?, sections.place(index, names)?);
    let patch =
        Patch { offset: lines.offset + field, mask: u32::MAX.into(), bits: names.offset + start };
    sections.file[lines.section].patch(patch);
    Some(())
}
