//! Where global and constant variables go.

use super::program::Program;
use super::sections::{Place, Sections};
use crate::elf::{self, Home, Role, section_type};
use crate::error::refuse;
use crate::object::Places;
use crate::{Error, Result};

pub(super) const BANK_SIZE: u64 = 0x1_0000;

/// Stands for the section of zeroed variables where no input has one.
const ZEROED: elf::Section<'static> = elf::Section {
    name: b".nv.global",
    role: Role::ZeroedGlobals,
    kind: section_type::GLOBAL,
    data: &[],
    size: 0,
    alignment: 1,
    flags: 3,
    link: 0,
    info: 0,
};

/// Each input's variables follow those of the one before, and common variables come last.
pub(super) fn lay_out<'a>(program: &Program<'_, 'a>, sections: &mut Sections<'a>) -> Result<()> {
    let banks = program.objects().iter().flat_map(|object| object.elf.with_role(Role::Constants));
    let size = banks.fold(0u64, |end, it| end.next_multiple_of(it.alignment) + it.size);
    let mut constants = None;
    for (object, input) in program.objects().iter().enumerate() {
        let variables = input.variables_by_place();
        for (index, section) in (0..).zip(&input.elf.sections) {
            let is_tight = match section.role {
                _ if section.is_mercury() => continue,
                Role::InitialisedGlobals | Role::ZeroedGlobals => false,
                Role::Constants => {
                    constants = Some(sections.merged(section).0);
                    size > BANK_SIZE
                }
                _ => continue,
            };
            add(program, sections, (object, index), &variables, is_tight)?;
        }
    }
    sections.constants_size = constants.map(|bank| sections.file[bank].size);
    let bytes = sections.constants_size.unwrap_or(0);
    if bytes > BANK_SIZE {
        return Err(Error::ConstantLimit { bytes, limit: BANK_SIZE });
    }
    if !program.options.relocatable {
        add_common(program, sections);
    }
    Ok(())
}

/// As with nvlink, the bytes of a weak copy that gives way stay, unless room `is_tight`.
fn add<'a>(
    program: &Program<'_, 'a>,
    sections: &mut Sections<'a>,
    (object, index): (usize, u32),
    variables: &Places,
    is_tight: bool,
) -> Result<()> {
    let input = &program.objects()[object].elf.sections[index as usize];
    let variables = || variables.0.iter().filter(|it| it.section == index);
    let (output, _) = sections.merged(input);
    let is_whole =
        !is_tight && variables().all(|it| program.is_live(program.names.id(object, it.symbol)));
    let whole = is_whole.then(|| sections.append((object, index), input, output));
    let mut end = 0;
    for variable in variables() {
        if variable.start < std::mem::replace(&mut end, variable.start + variable.size) && !is_whole
        {
            refuse!("variables overlap");
        }
        let id = program.names.winning_id(object, variable.symbol);
        let Some(id) = id.filter(|&id| program.is_live(id)) else {
            sections.unused.push((object, index, variable.start..end));
            continue;
        };
        let offset = whole.map_or_else(
            || {
                // Only the section records an alignment, so all that the offset allows is kept.
                let alignment = 1 << (variable.start | input.alignment).trailing_zeros();
                sections.file[output].reserve(variable.size, alignment)
            },
            |whole| whole.offset.saturating_add(variable.start),
        );
        let place = Place { section: output, offset };
        if !is_whole {
            sections.copy((object, index), input, variable.start..end, place);
        }
        sections.homes[id as usize] = Some(place);
    }
    Ok(())
}

fn add_common<'a>(program: &Program<'_, 'a>, sections: &mut Sections<'a>) {
    // nvlink takes the first alignment, which may be too small for the other inputs.
    let mut alignments = vec![1; program.names.len()];
    for (object, input) in program.objects().iter().enumerate() {
        for symbol in (0..input.symbols.len()).filter(|&it| input.raw(it).home == Home::Common) {
            let alignment = &mut alignments[program.names.id(object, symbol) as usize];
            *alignment = input.raw(symbol).value.max(*alignment);
        }
    }
    for id in program.live().rev().filter(|&id| program.raw(id).home == Home::Common) {
        let (section, _) = sections.merged(&ZEROED);
        let offset =
            sections.file[section].reserve(program.symbol(id).size, alignments[id as usize]);
        sections.homes[id as usize] = Some(Place { section, offset });
    }
}
