//! Where shared variables go.
//!
//! A function's code exists once, so a variable has one offset in all kernels that reach it. The
//! method is nvlink's, so that no kernel takes more memory than it would there.

use std::cmp::{Ordering, Reverse};

use super::program::Program;
use super::sections::{INFO_LINK, Place, Sections};
use crate::elf::write::{Section, SectionId};
use crate::elf::{Home, Role, section_type};
use crate::error::refuse;
use crate::graph::Graph;
use crate::resolve::Id;
use crate::{Error, Kind, Result, Space};

const DYNAMIC_ALIGNMENT: u64 = 16;
/// The offset that code gets for a variable that no kernel reaches.
const NOWHERE: u64 = u64::MAX;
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

/// The shared memory of one kernel.
#[derive(Clone, Copy, Default)]
struct Block {
    size: u64,
    /// 0 if it uses none.
    alignment: u64,
}

struct Layout<'p, 'o, 'a> {
    program: &'p Program<'o, 'a>,
    /// From each variable to the kernels that reach it.
    users: Graph,
    offsets: Vec<u64>,
    blocks: Vec<Block>,
}

pub(super) fn lay_out<'a>(
    program: &Program<'_, 'a>,
    sections: &mut Sections<'a>,
) -> Result<Shared> {
    let (count, options) = (program.names.len(), program.options);
    let reserved = if options.sm >= 90 { 1024 } else { 0 };
    if options.relocatable {
        keep_relocatable(program, sections);
        return Ok(Shared { offsets: Vec::new(), dynamic_starts: Vec::new(), reserved });
    }
    let is_shared = |id: &Id| program.symbol(*id).kind == Kind::Variable(Space::Shared);
    let reached = program.reached(|id| program.uses.successors(id).iter().any(is_shared));
    let variables = in_order_of_definition(program);
    let users = users(program, &reached, &variables);
    if let Some(&id) =
        variables.iter().find(|&&it| is_in_kernel(program, it) && users.successors(it).len() > 1)
    {
        refuse!("several kernels use `{}`, which one of them declares", program.symbol(id).name);
    }
    let offsets = vec![if options.debug { 0 } else { NOWHERE }; count];
    let mut layout = Layout { program, users, offsets, blocks: vec![Block::default(); count] };

    let own = variables.into_iter().filter(|&id| is_in_kernel(program, id));
    let of_module = module_variables_by_size(program);
    let user_count = |id: &Id| layout.users.successors(*id).len();
    let of_several: Vec<_> = of_module.iter().copied().filter(|id| user_count(id) > 1).collect();
    let of_one: Vec<_> = own.chain(of_module).filter(|id| user_count(id) == 1).collect();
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

/// Sorts so that equal items end up in the order that nvlink gives them.
fn merge_sort<T: Copy>(items: Vec<T>, compare: &impl Fn(T, T) -> Ordering) -> Vec<T> {
    if items.len() < 2 {
        return items;
    }
    let half = |first: usize| {
        let half = items[first..].iter().step_by(2).rev().copied().collect();
        merge_sort(half, compare).into_iter().peekable()
    };
    let (mut even, mut odd) = (half(0), half(1));
    let next = || match (even.peek(), odd.peek()) {
        (Some(&a), Some(&b)) if compare(a, b).is_gt() => odd.next(),
        _ => even.next().or_else(|| odd.next()),
    };
    std::iter::from_fn(next).collect()
}

impl Layout<'_, '_, '_> {
    fn alignment(&self, variable: Id) -> u64 {
        self.program.raw(variable).value.max(1)
    }

    fn put(&mut self, variable: Id, offset: u64) {
        self.offsets[variable as usize] = offset;
        let (end, alignment) =
            (offset + self.program.symbol(variable).size, self.alignment(variable));
        for &kernel in self.users.successors(variable) {
            let block = &mut self.blocks[kernel as usize];
            *block = Block { size: block.size.max(end), alignment: block.alignment.max(alignment) };
        }
    }

    /// Gives each variable the first slot in which none of its kernels has another. Returns the
    /// size of all slots.
    fn overlap(&mut self, variables: &[Id]) -> u64 {
        let mut slots: Vec<Vec<Id>> = Vec::new();
        let mut taken: Vec<Vec<usize>> = vec![Vec::new(); self.blocks.len()];
        let mut last_closed_to = vec![Id::MAX; variables.len()];
        for &variable in variables {
            let kernels = self.users.successors(variable);
            for &slot in kernels.iter().flat_map(|&kernel| &taken[kernel as usize]) {
                last_closed_to[slot] = variable;
            }
            let slot = last_closed_to.iter().take_while(|&&it| it == variable).count();
            slots.resize(slots.len().max(slot + 1), Vec::new());
            slots[slot].push(variable);
            kernels.iter().for_each(|&kernel| taken[kernel as usize].push(slot));
        }
        let mut end = 0u64;
        for slot in slots {
            let offset =
                end.next_multiple_of(slot.iter().map(|&it| self.alignment(it)).fold(1, u64::max));
            end = offset + self.program.symbol(slot[0]).size;
            slot.into_iter().for_each(|variable| self.put(variable, offset));
        }
        end
    }

    /// Puts variables that only one kernel reaches behind that kernel's others.
    fn append(&mut self, variables: &[Id]) {
        let edges: Vec<_> =
            variables.iter().map(|&id| (self.users.successors(id)[0], id)).collect();
        let by_kernel = Graph::new(self.blocks.len(), &edges);
        for &kernel in &self.program.kernels {
            let key = |id| (Reverse(self.alignment(id)), self.program.symbol(id).size);
            let own = by_kernel.successors(kernel).to_vec();
            for variable in merge_sort(own, &|a, b| key(a).cmp(&key(b))) {
                let end = self.blocks[kernel as usize].size;
                self.put(variable, end.next_multiple_of(self.alignment(variable)));
            }
        }
    }

    /// Dynamic memory follows the static. Kernels that share a function which uses it must agree
    /// on where, and for a debugger all must. Returns that start for each function.
    fn add_dynamic(&mut self, reached: &Graph) -> Vec<u64> {
        let (program, count) = (self.program, self.blocks.len());
        // nvlink takes the first alignment, which may be too small for the other inputs.
        let mut alignments = vec![0; count];
        for (index, object) in program.objects().iter().enumerate() {
            object.symbols.iter().any(|it| it.is_dynamic_shared()).then(|| {
                object.for_each_reference(|from, to| {
                    let variable = program.names.id(index, to.target);
                    if let Some(from) = program.names.winning_id(index, from)
                        && program.symbol(variable).is_dynamic_shared()
                    {
                        let declared = [object.raw(to.target).value, program.raw(variable).value];
                        let alignment = &mut alignments[from as usize];
                        *alignment =
                            declared.into_iter().fold(DYNAMIC_ALIGNMENT.max(*alignment), u64::max);
                    }
                })
            });
        }
        let everyone = count as u32;
        let mut edges = Vec::new();
        for &kernel in &program.kernels {
            for &function in
                reached.successors(kernel).iter().filter(|&&it| alignments[it as usize] > 0)
            {
                let block = &mut self.blocks[kernel as usize];
                block.alignment = block.alignment.max(alignments[function as usize]);
                edges.extend([(kernel, function), (function, kernel)]);
            }
        }
        for &id in program
            .functions
            .iter()
            .filter(|&&it| program.options.debug && alignments[it as usize] > 0)
        {
            edges.extend([(id, everyone), (everyone, id)]);
        }
        let ties = Graph::new(count + 1, &edges);
        let own = |node: u32| {
            let is_tied = node < everyone && !ties.successors(node).is_empty();
            if is_tied {
                (self.blocks[node as usize].size, alignments[node as usize])
            } else {
                (0, 0)
            }
        };
        let needs = ties.components().gather(&ties, own, |a, b| (a.0.max(b.0), a.1.max(b.1)));
        let start = |&(end, alignment): &(u64, u64)| end.checked_next_multiple_of(alignment);
        let starts: Vec<_> = needs.iter().map(start).collect();
        for &kernel in &program.kernels {
            let block = &mut self.blocks[kernel as usize];
            block.size = block.size.max(starts[kernel as usize].unwrap_or(0));
        }
        for id in program.live().filter(|&id| program.symbol(id).is_dynamic_shared()) {
            let offset = &mut self.offsets[id as usize];
            *offset = starts[everyone as usize].unwrap_or(*offset);
        }
        starts.into_iter().map(|it| it.unwrap_or(NOWHERE)).collect()
    }
}

fn module_section<'a>(kind: u32) -> Section<'a> {
    let section = Section::new([b".nv_debug.shared", b""], Role::ModuleShared, kind, 1);
    Section { flags: WRITABLE, ..section }
}

/// A debugger finds each variable in its only kernel's section, or else in one for the module.
fn give_homes(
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
fn keep_relocatable<'a>(program: &Program<'_, 'a>, sections: &mut Sections<'a>) {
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
