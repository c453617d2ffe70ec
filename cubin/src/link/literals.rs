//! Constant bank 2, where code finds its numbers and jump tables.
//!
//! Each kernel has a bank of its own, so a function's literals are copied into the bank of every
//! kernel that reaches it, at the same offset in all.

use super::data::BANK_SIZE;
use super::program::Program;
use super::sections::{Place, Sections};
use crate::error::refuse;
use crate::output::Section;
use crate::{Kind, Result};

pub(super) fn lay_out<'a>(program: &Program<'_, 'a>, sections: &mut Sections<'a>) -> Result<()> {
    let owners = program.reached(|id| program.parts(id).literals.is_some()).reversed();
    let mut banks = vec![None; program.names.len()];
    let functions =
        program.functions.iter().rev().filter(|&&id| program.symbol(id).kind != Kind::Kernel);
    for &id in program.kernels.iter().chain(functions) {
        let Some(part) = program.parts(id).literals else { continue };
        if program.has_mercury() {
            // nvlink generates new machine code for such a function.
            refuse!(
                "`{}` has a jump table, and from sm_100 on those are not understood",
                program.symbol(id).name
            );
        }
        let (origin, input) = ((program.origin(id).object, part), program.section(id, part));
        let owners = match owners.successors(id) {
            kernels @ [_, ..] if !program.options.relocatable => kernels,
            _ => &[id],
        };
        let mut bank_of = |&owner: &u32| {
            *banks[owner as usize].get_or_insert_with(|| {
                let name = [b".nv.constant2.", program.symbol(owner).name.as_bytes()];
                sections.file.add(Section {
                    name,
                    info: sections.code(owner),
                    ..sections.like(input)
                })
            })
        };
        let banks: Vec<_> = owners.iter().map(&mut bank_of).collect();
        let end = banks.iter().map(|&bank| sections.file[bank].size).max().unwrap_or(0);
        let alignment =
            banks.iter().map(|&bank| sections.file[bank].alignment).fold(input.alignment, u64::max);
        let is_own = owners == [id];
        let size = if is_own { input.size } else { input.size.next_multiple_of(alignment) };
        for section in banks {
            sections.file[section].size = end;
            let offset = sections.file[section].reserve(size, alignment);
            if sections.file[section].size > BANK_SIZE {
                refuse!("the literals of `{}` do not fit their bank", program.symbol(id).name);
            }
            sections.copy(origin, input, 0..input.size, Place { section, offset });
            sections.set_place(origin.0, part, Place { section, offset });
        }
    }
    Ok(())
}
