//! Applies the relocations whose values a link decides, and passes the others on to the driver.

mod action;

use rustc_hash::FxHashMap;

use self::action::Action;
use super::fields::Field;
use super::mercury::Mercury;
use super::program::Program;
use super::sections::{Copy, INFO_LINK, Sections};
use super::shared::Shared;
use super::symbols::Symbols;
use crate::Result;
use crate::elf::{self, Relocation, Role};
use crate::error::{damaged, refuse};
use crate::output::{File, Link, Section, SectionId};

struct Relocator<'r, 'o, 'a> {
    program: &'r Program<'o, 'a>,
    shared: &'r Shared,
    symbols: &'r Symbols<'r>,
    mercury: Option<&'r Mercury<'r>>,
    sections: &'r mut Sections<'a>,
    /// Whether some input's PTX is for sm_70 or later. Otherwise a warp's threads are meant to run
    /// together, and the instructions that would let one yield to another are taken out.
    schedules_threads_apart: bool,
    /// The section of the relocations that are left in a section, by whether they have addends.
    lists: FxHashMap<(SectionId, bool), SectionId>,
}

pub(super) fn all<'a>(
    program: &Program<'_, 'a>,
    shared: &Shared,
    symbols: &Symbols<'_>,
    mercury: Option<&Mercury<'_>>,
    sections: &mut Sections<'a>,
) -> Result<()> {
    let mut copies = std::mem::take(&mut sections.copies);
    copies.sort_by_key(|copy| (copy.object, copy.section));
    let schedules_threads_apart = program.objects().iter().any(|it| it.elf.ptx_sm() >= Some(70));
    let mut relocator = Relocator {
        schedules_threads_apart,
        program,
        shared,
        symbols,
        mercury,
        sections,
        lists: FxHashMap::default(),
    };
    for (object, input) in program.objects().iter().enumerate() {
        for list in input.elf.sections.iter().filter(|it| it.role.is_relocations()) {
            let patched = input.elf.section(list.info)?;
            if !list.data.len().is_multiple_of(list.relocation_size()) {
                return Err(damaged("a list of relocations is cut short"));
            }
            let is_loaded = (Role::Constants..=Role::InitialisedGlobals).contains(&patched.role);
            if patched.role != Role::Debug && !is_loaded
                || list.is_mercury() != patched.is_mercury()
            {
                refuse!("the section {} has relocations", patched.name.escape_ascii());
            }
            let rest = &copies
                [copies.partition_point(|it| (it.object, it.section) < (object, list.info))..];
            let own =
                &rest[..rest.partition_point(|it| (it.object, it.section) == (object, list.info))];
            relocator.list(list, patched, own)?;
        }
    }
    Ok(())
}

impl<'a> Relocator<'_, '_, 'a> {
    fn list(
        &mut self,
        list: &elf::Section<'a>,
        patched: &elf::Section<'a>,
        copies: &[Copy],
    ) -> Result<()> {
        let mut left = vec![Vec::new(); copies.len()];
        for relocation in list.relocations().filter(|_| !copies.is_empty()) {
            // Offsets in Mercury's code count bytes of a form that the file does not hold.
            if relocation.offset >= patched.size
                && !(patched.is_mercury() && patched.role == Role::Code)
            {
                return Err(damaged("a relocation lies outside its section"));
            }
            if self.sections.is_unused(copies[0].object, list.info, relocation.offset) {
                continue;
            }
            let first = copies.partition_point(|it| it.range.end <= relocation.offset);
            let last = copies.partition_point(|it| it.range.start <= relocation.offset);
            for (copy, left) in copies.iter().zip(&mut left).take(last).skip(first) {
                let action = self.action(copy, patched, relocation)?;
                self.take(action, copy, patched, relocation, left)?;
            }
        }
        for copy in copies.iter().filter(|_| patched.role == Role::Code) {
            self.sections.file[copy.place.section].patches.shrink_to_fit();
        }
        for (copy, entries) in copies.iter().zip(left).filter(|(_, it)| !it.is_empty()) {
            let output = self.list_for(copy.place.section, list);
            self.sections.file[output].append(entries, 8);
        }
        Ok(())
    }

    /// The output's list of relocations for `target` that is of the same kind as `list`.
    fn list_for(&mut self, target: SectionId, list: &elf::Section<'a>) -> SectionId {
        let (file, mercury) = (&mut self.sections.file, self.mercury.filter(|_| list.is_mercury()));
        *self.lists.entry((target, list.role == Role::Rela)).or_insert_with(|| {
            // Only a bank of literals can have another name than in the input.
            let name = match (file[target].role, list.role) {
                (Role::Literals, Role::Rela) => [b".rela.nv.constant2.", file[target].name[1]],
                (Role::Literals, _) => [b".rel.nv.constant2.", file[target].name[1]],
                _ => [list.name, b""],
            };
            let (link, info) = (Link::Section(File::SYMBOLS), Link::Section(target));
            let section = Section {
                flags: INFO_LINK,
                link,
                info,
                ..Section::new(name, list.role, list.kind, 8)
            };
            file.add(match mercury {
                Some(mercury) => mercury.adopt(section, list.kind),
                None => section,
            })
        })
    }

    fn take(
        &mut self,
        action: Action,
        copy: &Copy,
        patched: &elf::Section<'a>,
        relocation: Relocation,
        left: &mut Vec<u8>,
    ) -> Result<()> {
        let offset = copy.place.offset.saturating_add(relocation.offset - copy.range.start);
        let mut addend = relocation.addend.map(i64::cast_unsigned);
        let (value, bank) = match action {
            Action::Drop => return Ok(()),
            Action::Apply { value, bank } => (value, bank),
            Action::Clear => (0, addend.replace(0).and(None)),
            Action::Leave { kind, symbol, shift } => {
                left.extend(offset.to_le_bytes());
                left.extend([kind, symbol].map(u32::to_le_bytes).as_flattened());
                left.extend(addend.iter().flat_map(|it| it.wrapping_add(shift).to_le_bytes()));
                if shift == 0 || addend.is_some() {
                    return Ok(());
                }
                (shift, None)
            }
        };
        let Some(field) = Field::of(relocation.kind) else {
            refuse!(
                "the relocation {:#x} in {} is not understood",
                relocation.kind,
                patched.name.escape_ascii()
            );
        };
        // Mercury's code and data take their values from the machine code's.
        if patched.is_mercury() && patched.role != Role::Debug {
            return Ok(());
        }
        if relocation.offset + field.bytes() > copy.range.end {
            return Err(damaged("a relocation lies outside its section"));
        }
        let addend =
            addend.unwrap_or_else(|| field.read(&patched.data[relocation.offset as usize..]));
        let patch = field.patch(offset, value.wrapping_add(addend), bank);
        self.sections.file[copy.place.section].patch(patch);
        Ok(())
    }
}
