//! Decides which symbols the output keeps, and remembers why.

use ptx_parser::ast::{Item, Space};
use ptx_parser::scope::{Use, UseKind};

use super::program::{Program, SymbolId};

#[derive(Clone, Copy)]
pub(super) enum Why {
    Kernel,
    /// It matches a `--keep` pattern.
    Requested,
    /// Host code can look it up.
    HostVariable,
    /// A later link may need it.
    Relocatable,
    UsedBy(SymbolId, Use),
}

/// How a message says that one symbol refers to another.
pub(super) fn verb(used: Use) -> &'static str {
    if used.kind == UseKind::Call { "called" } else { "used" }
}

/// For each symbol, why it is kept, if it is.
pub(super) struct Marks {
    why: Vec<Option<Why>>,
    is_root: Vec<bool>,
}

impl Marks {
    pub(super) fn why(&self, id: SymbolId) -> Option<Why> {
        self.why[id.0]
    }

    pub(super) fn keeps(&self, id: SymbolId) -> bool {
        self.why(id).is_some()
    }

    /// Whether it would be kept even if nothing used it.
    pub(super) fn is_root(&self, id: SymbolId) -> bool {
        self.is_root[id.0]
    }

    /// Breadth first, so that following `UsedBy` gives a shortest chain.
    fn mark(&mut self, program: &Program<'_>, why: Why, is_root: impl Fn(SymbolId) -> bool) {
        let mut queue: Vec<_> = program.ids().filter(|&id| is_root(id)).collect();
        queue.iter().for_each(|id| self.is_root[id.0] = true);
        queue.retain(|&id| !self.keeps(id));
        queue.iter().for_each(|id| self.why[id.0] = Some(why));
        let mut next = 0;
        while let Some(&user) = queue.get(next) {
            next += 1;
            for (target, used) in program.uses(user) {
                if !self.keeps(target) {
                    self.why[target.0] = Some(Why::UsedBy(user, used));
                    queue.push(target);
                }
            }
        }
    }
}

/// `requested` says for each symbol whether `--keep` names it.
pub(super) fn mark(program: &Program<'_>, requested: Option<&[bool]>, relocatable: bool) -> Marks {
    let unmarked = || Marks {
        why: vec![None; program.symbols.len()],
        is_root: vec![false; program.symbols.len()],
    };
    let is_kernel =
        |id| program.is_defined(id) && program.chosen(id).function().is_some_and(|f| f.is_kernel());
    let (mut marks, mut reached_by_kernels) = (unmarked(), unmarked());
    if let Some(requested) = requested {
        marks.mark(program, Why::Requested, |id| requested[id.0]);
        reached_by_kernels.mark(program, Why::Kernel, is_kernel);
    } else {
        marks.mark(program, Why::Kernel, is_kernel);
    }
    // What a dropped kernel reaches goes with it, unless something kept reaches it too.
    let stands_alone = |id| program.is_defined(id) && !reached_by_kernels.keeps(id);
    marks.mark(program, Why::HostVariable, |id| {
        stands_alone(id) && is_host_variable(program.chosen(id))
    });
    if relocatable {
        let is_exported = |id| program[id].is_public && program.is_defined(id) && !is_kernel(id);
        marks.mark(program, Why::Relocatable, is_exported);
        // A lone module passes through whole, so that it assembles as before.
        if requested.is_none() && program.units.len() == 1 {
            marks.mark(program, Why::Relocatable, |_| true);
        }
    }
    marks
}

pub(super) fn is_host_variable(item: &Item) -> bool {
    item.variable()
        .is_some_and(|variable| matches!(variable.space, Space::Global | Space::Const | Space::Tex))
}
