//! The handles of textures and surfaces, which the driver puts behind a kernel's parameters.
//!
//! Each has one offset in all kernels, and a kernel that uses any has all.

use super::fields::{SURF_HEADER_INDEX, TEX_HEADER_INDEX};
use super::program::Program;
use super::sections::Sections;
use super::symbols::Symbols;
use crate::elf::{Role, section_type};
use crate::error::refuse;
use crate::output::{File, Link, Section, SectionId};
use crate::resolve::Id;
use crate::{Kind, Result, Space};

const HANDLE_SIZE: u64 = 4;
/// The narrowest field that holds a handle's offset ends here.
const MAX_OFFSET: u64 = 0x8000;

#[derive(Default)]
pub(super) struct Handles {
    variables: Vec<Id>,
    /// Each kernel that uses any, and its parameter bank.
    banks: Vec<(Id, SectionId)>,
}

pub(super) fn lay_out(program: &Program<'_, '_>, sections: &mut Sections<'_>) -> Result<Handles> {
    let is_opaque = |id: &Id| program.symbol(*id).kind.is_opaque();
    let variables: Vec<_> = program.live().rev().filter(is_opaque).collect();
    if variables.is_empty() || program.options.relocatable {
        return Ok(Handles::default());
    }
    if program.has_mercury() {
        refuse!("texture and surface references are not understood from sm_100 on");
    }
    let bank = |kernel: Id| {
        let place =
            sections.place(program.origin(kernel).object, program.parts(kernel).parameters?);
        Some(place?.section)
    };
    let sizes = program.kernels.iter().filter_map(|&it| Some(sections.file[bank(it)?].size));
    let start = sizes.max().unwrap_or(0).next_multiple_of(HANDLE_SIZE);
    let end = start + HANDLE_SIZE * variables.len() as u64;
    let reached = program.reached(|id| program.uses.successors(id).iter().any(is_opaque));
    let users = program.kernels.iter().filter(|&&it| !reached.successors(it).is_empty());
    let banks = users.map(|&kernel| Some((kernel, bank(kernel)?))).collect::<Option<Vec<_>>>();
    let Some(banks) = banks.filter(|_| end <= MAX_OFFSET) else {
        refuse!("there is no room for the handles of textures and surfaces");
    };
    banks.iter().for_each(|&(_, bank)| sections.file[bank].size = end);
    sections.handles =
        variables.iter().copied().zip((start..).step_by(HANDLE_SIZE as usize)).collect();
    Ok(Handles { variables, banks })
}

impl Handles {
    pub(super) fn fill<'a>(
        self,
        program: &Program<'_, 'a>,
        symbols: &Symbols<'_>,
        sections: &mut Sections<'a>,
    ) {
        let mut entries = Vec::new();
        for id in self.variables {
            let is_texture = program.symbol(id).kind == Kind::Variable(Space::Texture);
            let kind = if is_texture { TEX_HEADER_INDEX } else { SURF_HEADER_INDEX };
            entries.extend(sections.handles[&id].to_le_bytes());
            entries.extend([kind, symbols.of(id)].map(u32::to_le_bytes).as_flattened());
        }
        for (kernel, bank) in self.banks {
            let name = [b".rel.nv.constant0.", program.symbol(kernel).name.as_bytes()];
            let mut list = Section::new(name, Role::Rel, section_type::REL, 8);
            (list.link, list.info) = (Link::Section(File::SYMBOLS), Link::Section(bank));
            list.append(entries.clone(), 8);
            sections.file.add(list);
        }
    }
}
