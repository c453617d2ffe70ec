//! The offsets of shared variables, and the size of each kernel's shared memory.

use std::cmp::{Ordering, Reverse};

use crate::graph::Graph;
use crate::link::program::Program;
use crate::resolve::Id;

const DYNAMIC_ALIGNMENT: u64 = 16;
/// Where dynamic memory starts for debug tables if kernels differ, and for code that none reaches.
const NOWHERE: u64 = u64::MAX;

/// The shared memory of one kernel.
#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    pub(super) size: u64,
    /// 0 if it uses none.
    pub(super) alignment: u64,
}

pub(super) struct Layout<'p, 'o, 'a> {
    pub(super) program: &'p Program<'o, 'a>,
    /// From each variable to the kernels that reach it.
    pub(super) users: Graph,
    pub(super) offsets: Vec<u64>,
    pub(super) blocks: Vec<Block>,
}

/// Sorts so that equal items end up in the order that nvlink gives them.
pub(super) fn merge_sort<T: Copy>(items: Vec<T>, compare: &impl Fn(T, T) -> Ordering) -> Vec<T> {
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
    pub(super) fn overlap(&mut self, variables: &[Id]) -> u64 {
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
            end = offset + slot.iter().map(|&it| self.program.symbol(it).size).fold(0, u64::max);
            slot.into_iter().for_each(|variable| self.put(variable, offset));
        }
        end
    }

    /// Puts variables that only one kernel reaches behind that kernel's others.
    pub(super) fn append(&mut self, variables: &[Id]) {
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
    pub(super) fn add_dynamic(&mut self, reached: &Graph) -> Vec<u64> {
        let (program, count) = (self.program, self.blocks.len());
        // nvlink takes the first alignment, which may be too small for the other inputs.
        let mut alignments = vec![0; count];
        for (index, object) in program.objects().iter().enumerate() {
            if !object.symbols.iter().any(|it| it.is_dynamic_shared()) {
                continue;
            }
            object.for_each_reference(|from, to| {
                let variable = program.names.id(index, to.target);
                if let Some(from) = program.names.winning_id(index, from)
                    && program.symbol(variable).is_dynamic_shared()
                {
                    let declared = object.raw(to.target).value.max(program.raw(variable).value);
                    let alignment = &mut alignments[from as usize];
                    *alignment = declared.max(DYNAMIC_ALIGNMENT).max(*alignment);
                }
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
            let unused = if program.options.debug { 0 } else { NOWHERE };
            self.offsets[id as usize] = starts[everyone as usize].unwrap_or(unused);
        }
        starts.into_iter().map(|it| it.unwrap_or(NOWHERE)).collect()
    }
}
