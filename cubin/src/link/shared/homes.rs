//! The sections that the symbols of shared variables lie in, where the output has such symbols.

use super::{Shared, WRITABLE, in_order_of_definition, owner};
use crate::elf::{Role, section_type};
use crate::graph::Graph;
use crate::link::program::Program;
use crate::link::sections::{Place, Sections};
use crate::output::{Section, SectionId};
use crate::resolve::Id;
use crate::{Kind, Space};

pub(super) fn module_section<'a>(kind: u32) -> Section<'a> {
    let section = Section::new([b".nv_debug.shared", b""], Role::ModuleShared, kind, 1);
    Section { flags: WRITABLE, ..section }
}

/// A debugger finds each variable in its only kernel's section, or else in one for the module.
pub(super) fn give_homes(
    program: &Program<'_, '_>,
    sections: &mut Sections<'_>,
    users: &Graph,
    outputs: &[Option<SectionId>],
    shared: &Shared,
    module_size: u64,
) {
    let mut module = None;
    for id in 0..program.names.len() as Id {
        let (symbol, kernels) = (program.symbol(id), users.successors(id));
        if symbol.kind != Kind::Variable(Space::Shared)
            || !program.is_live(id) && kernels.is_empty()
        {
            continue;
        }
        let own = match kernels {
            [kernel] if symbol.is_defined => outputs[*kernel as usize],
            _ => None,
        };
        let section = own.unwrap_or_else(|| {
            let size = module_size + shared.reserved;
            let new =
                || sections.file.add(Section { size, ..module_section(section_type::NOBITS) });
            let section = *module.get_or_insert_with(new);
            let alignment = &mut sections.file[section].alignment;
            *alignment = program.raw(id).value.max(*alignment);
            section
        });
        let reserved = if symbol.is_defined { shared.reserved } else { 0 };
        sections.homes[id as usize] =
            Some(Place { section, offset: shared.offsets[id as usize] + reserved });
    }
}

/// Leaves the layout to the final link: a variable's value stays its alignment.
pub(super) fn keep_relocatable<'a>(program: &Program<'_, 'a>, sections: &mut Sections<'a>) {
    let mut outputs = vec![None; program.names.len() + 1];
    for id in in_order_of_definition(program).into_iter().filter(|&id| program.is_live(id)) {
        let kernel = owner(program, id).filter(|&it| program.is_live(it));
        let new = || {
            let input =
                kernel.and_then(|it| Some((it, program.section(it, program.parts(it).shared?))));
            sections.file.add(match input {
                Some((kernel, input)) => {
                    Section { info: sections.code(kernel), ..sections.like(input) }
                }
                None => module_section(section_type::SHARED),
            })
        };
        let section = *outputs[kernel.map_or(0, |it| it as usize + 1)].get_or_insert_with(new);
        let raw = program.raw(id);
        sections.file[section].reserve(raw.size, raw.value.max(1));
        sections.homes[id as usize] = Some(Place { section, offset: raw.value });
    }
}
