//! Where shared variables go.
//!
//! A function's code exists once, so a variable has one offset in all kernels that reach it. The
//! method is nvlink's, so that no kernel takes more memory than it would there.

mod homes;
mod layout;

use std::cmp::Ordering;

use self::homes::{give_homes, keep_relocatable, module_section};
use self::layout::{Block, Layout, merge_sort};
use super::program::Program;
use super::sections::{INFO_LINK, Sections};
use crate::elf::{Home, Role, reserved_shared, section_type};

use crate::graph::Graph;
use crate::output::Section;
use crate::resolve::Id;
use crate::{Error, Kind, Result, Space};

const WRITABLE: u64 = 3;

/// Each list has an entry for every id.
pub(super) struct Shared {
    /// Of each variable.
    pub(super) offsets: Vec<u64>,
    /// For each function, where dynamic shared memory starts.
    pub(super) dynamic_starts: Vec<u64>,
    /// The bytes at the start of each kernel's section that the system takes. Offsets omit them.
    pub(super) reserved: u64,
}

pub(super) fn lay_out<'a>(
    program: &Program<'_, 'a>,
    sections: &mut Sections<'a>,
) -> Result<Shared> {
    let (count, options) = (program.names.len(), program.options);
    let reserved = reserved_shared(options.sm);
    if options.relocatable {
        keep_relocatable(program, sections);
        return Ok(Shared { offsets: Vec::new(), dynamic_starts: Vec::new(), reserved });
    }
    let is_shared = |id: &Id| program.symbol(*id).kind == Kind::Variable(Space::Shared);
    let reached = program.reached(|id| program.uses.successors(id).iter().any(is_shared));
    let variables = in_order_of_definition(program);
    let users = users(program, &reached, &variables);
    let offsets = vec![0; count];
    let mut layout = Layout { program, users, offsets, blocks: vec![Block::default(); count] };

    let own: Vec<_> = variables.into_iter().filter(|&id| is_in_kernel(program, id)).collect();
    let of_module = module_variables_by_size(program);
    let user_count = |id: &Id| layout.users.successors(*id).len();
    // ptxas makes one variable of those that kernels declare under one name on one line.
    let of_several: Vec<_> =
        of_module.iter().chain(&own).copied().filter(|id| user_count(id) > 1).collect();
    let of_one: Vec<_> =
        own.into_iter().chain(of_module).filter(|id| user_count(id) == 1).collect();
    let module_size = layout.overlap(&of_several);
    layout.append(&of_one);
    let dynamic_starts = layout.add_dynamic(&reached);

    let limit = match (options.is_arch_specific, options.sm) {
        (false, _) => 0xc000,
        (true, 120..) => 0x1_8c00,
        (true, _) => 0x3_8c00,
    };
    let mut outputs = vec![None; count];
    for &kernel in &program.kernels {
        let (Block { size, alignment }, name) =
            (layout.blocks[kernel as usize], program.symbol(kernel).name);
        if size > limit {
            return Err(Error::SharedLimit { kernel: name.to_owned(), bytes: size, limit });
        }
        if alignment > 0 {
            let name = [b".nv.shared.", name.as_bytes()];
            let section = Section::new(name, Role::KernelShared, section_type::NOBITS, alignment);
            let (flags, info) = (WRITABLE | INFO_LINK, sections.code(kernel));
            let section = Section { flags, info, size: size + reserved, ..section };
            outputs[kernel as usize] = Some(sections.file.add(section));
        }
    }
    let shared = Shared { offsets: layout.offsets, dynamic_starts, reserved };
    if options.debug {
        give_homes(program, sections, &layout.users, &outputs, &shared, module_size);
    } else if program.has_mercury()
        && (0..count as Id).any(|id| program.symbol(id).is_dynamic_shared())
    {
        sections.file.add(Section { size: reserved, ..module_section(section_type::NOBITS) });
    }
    Ok(shared)
}

/// The variables that have a size.
fn in_order_of_definition(program: &Program<'_, '_>) -> Vec<Id> {
    let mut variables = Vec::new();
    for (index, object) in program.objects().iter().enumerate() {
        for (symbol, it) in object.symbols.iter().enumerate() {
            if it.kind == Kind::Variable(Space::Shared) && it.is_defined {
                variables.extend(program.names.winning_id(index, symbol));
            }
        }
    }
    variables
}

/// The largest first. Copies that give way are sorted too, since they affect the order of equals.
fn module_variables_by_size(program: &Program<'_, '_>) -> Vec<Id> {
    let mut variables = Vec::new();
    for (index, object) in program.objects().iter().enumerate() {
        for (symbol, it) in object.symbols.iter().enumerate() {
            if let Home::Section(home) = object.raw(symbol).home
                && object.elf.sections[home as usize].role == Role::ModuleShared
            {
                variables.push((it.size, program.names.winning_id(index, symbol)));
            }
        }
    }
    let sorted = merge_sort(variables, &|a, b| b.0.cmp(&a.0).then(Ordering::Greater));
    sorted.into_iter().filter_map(|(_, id)| id).collect()
}

fn is_in_kernel(program: &Program<'_, '_>, variable: Id) -> bool {
    matches!(program.raw(variable).home, Home::Section(it) if program.section(variable, it).role == Role::KernelShared)
}

/// The kernel in whose body a variable is declared.
fn owner(program: &Program<'_, '_>, variable: Id) -> Option<Id> {
    let Home::Section(home) = program.raw(variable).home else { return None };
    let section =
        Some(program.section(variable, home)).filter(|it| it.role == Role::KernelShared)?;
    let kernel = program.object(variable).function_in(section.info)?;
    program.names.winning_id(program.origin(variable).object, kernel)
}

fn users(program: &Program<'_, '_>, reached: &Graph, variables: &[Id]) -> Graph {
    let is_kernel = |&id: &Id| program.is_live(id) && program.symbol(id).kind == Kind::Kernel;
    let owned = |&id: &Id| Some((id, owner(program, id).filter(is_kernel)?));
    let mut edges: Vec<_> = variables.iter().filter_map(owned).collect();
    for &kernel in &program.kernels {
        let used = reached.successors(kernel).iter().flat_map(|&it| program.uses.successors(it));
        let used = used.filter(|&&id| program.symbol(id).kind == Kind::Variable(Space::Shared));
        edges.extend(used.map(|&variable| (variable, kernel)));
    }
    edges.sort_unstable();
    edges.dedup();
    Graph::new(program.names.len(), &edges)
}
