//! Runs the optimiser on a merged module, and answers its questions from the whole program.

use ptx_parser::ast::{Directive, DirectiveKind, Function, Name, Variable};
use rustc_hash::FxHashMap;

use super::Merged;
use crate::optimise::{self, Decision, Fusing, Outcome, Program, Reason, Request};
use crate::plan::Inlining;
use crate::resolve::SymbolId;
use crate::summary::Shape;

struct View<'a> {
    inlining: &'a Inlining<'a>,
    symbols: &'a FxHashMap<Name, SymbolId>,
    names: FxHashMap<SymbolId, Name>,
    may_change: &'a dyn Fn(SymbolId) -> bool,
}

impl Merged {
    /// Inlines into the functions that `may_change`, as far as `roots` still need them afterwards.
    /// The others keep their text, though improved copies of them may be inlined.
    pub(super) fn optimise(
        &mut self,
        inlining: &Inlining<'_>,
        roots: &[Name],
        may_change: &dyn Fn(SymbolId) -> bool,
    ) -> Vec<Decision> {
        let names = self.symbols.iter().map(|(&name, &id)| (id, name)).collect();
        let view = View { inlining, symbols: &self.symbols, names, may_change };
        let request = Request {
            program: &view,
            roots,
            aggressive: inlining.is_aggressive,
            statements: inlining.statements,
            is_whole: self.is_whole,
            is_part: self.is_part,
        };
        let mut decisions = optimise::optimise(&mut self.module, &request);
        let is_held = |caller: &str| {
            self.module.names.find_name(caller).is_some_and(|it| !view.may_change(it))
        };
        decisions.iter_mut().filter(|it| is_held(&it.caller)).for_each(withdraw);
        decisions
    }
}

/// Reports that a caller keeps its calls after all.
fn withdraw(decision: &mut Decision) {
    if !matches!(decision.outcome, Outcome::Kept(_)) {
        decision.outcome = Outcome::Kept(Reason::Resources);
    }
}

/// Gives a kernel a `.maxnreg`, unless it has a lower one.
pub(super) fn limit_registers(kernel: &mut Function, registers: u32) {
    let own =
        kernel.signature.directive(DirectiveKind::MaxNReg).and_then(|it| it.integers().next());
    let limit = own.map_or(registers.into(), |own| own.min(registers.into()));
    kernel.signature.directives.retain(|it| it.kind != DirectiveKind::MaxNReg);
    kernel.signature.directives.push(Directive::new(DirectiveKind::MaxNReg, [limit]));
}

impl View<'_> {
    fn named(&self, ids: impl Iterator<Item = SymbolId>) -> Vec<Name> {
        ids.filter_map(|id| self.names.get(&id).copied()).collect()
    }
}

impl Program for View<'_> {
    fn body(&self, name: Name) -> Option<Name> {
        self.names.get(&self.inlining.resolution.with_body(*self.symbols.get(&name)?)).copied()
    }

    fn fusing(&self, function: Name) -> Fusing {
        self.inlining.fusing(self.symbols[&function])
    }

    fn rank(&self, function: Name) -> usize {
        self.inlining.graph.rank(self.symbols[&function])
    }

    fn callees(&self, function: Name) -> Vec<Name> {
        self.named(self.inlining.graph.callees(self.symbols[&function]))
    }

    fn is_defined(&self, name: Name) -> bool {
        self.symbols.get(&name).is_none_or(|&id| self.inlining.resolution.is_defined(id))
    }

    fn makes_calls(&self, function: Name) -> bool {
        self.inlining.graph.makes_calls(self.symbols[&function])
    }

    fn is_address_taken(&self, function: Name) -> bool {
        self.inlining.graph.is_address_taken(self.symbols[&function])
    }

    fn has_unbounded_stack(&self, function: Name) -> bool {
        self.inlining.graph.has_unbounded_stack(self.symbols[&function])
    }

    fn targets(&self, shape: Shape, most: usize) -> Vec<Name> {
        let targets = self.inlining.graph.targets(shape);
        self.named(targets.iter().copied().take(if targets.len() <= most { most } else { 0 }))
    }

    fn refusal(&self, caller: Name, callee: Name, is_revealed: bool) -> Option<Reason> {
        let Some(&callee) = self.symbols.get(&callee) else { return Some(Reason::Undefined) };
        self.inlining.refusal(self.symbols[&caller], callee, is_revealed)
    }

    fn constant_table(&self, name: Name) -> Option<&Variable> {
        let id =
            *self.symbols.get(&name).filter(|id| self.inlining.constant_tables.contains(id))?;
        let site = self.inlining.resolution[id].chosen;
        let loaded = self.inlining.resolution.units[site.unit].loaded()?;
        loaded.globals[loaded.ids[site.global]].item(&loaded.module).variable()
    }

    fn may_change(&self, function: Name) -> bool {
        self.symbols.get(&function).is_some_and(|&id| (self.may_change)(id))
    }
}
