//! Decides what becomes of each call in one routine.

use std::cell::OnceCell;

use ptx_parser::ast::Name;
use rustc_hash::FxHashMap;

use super::Program;
use super::callee::Callee;
use super::cost::{Budget, MOST_TARGETS};
use super::expand::{Expansion, Target};
use super::parameters::Usages;
use super::report::Report;
use super::sharing::Sharing;
use crate::optimise::context::Context;
use crate::optimise::ir::{Call, Id, Node, Ref, Routine, Term};
use crate::optimise::passes::{Value, Values};
use crate::optimise::{Outcome, Reason};
use crate::summary::Shape;

/// The expansions for one routine, and the calls that need no further look.
#[derive(Default)]
pub(super) struct Expansions<'p> {
    pub(super) by_position: FxHashMap<usize, Expansion<'p>>,
    pub(super) settled: Vec<usize>,
}

pub(super) struct Planner<'a, 'p> {
    program: &'p Program<'p>,
    caller: usize,
    routine: &'a Routine,
    /// Whether the routine has code from another input, which its compiler never saw.
    is_changed: bool,
    usages: Usages,
    /// The position of each prototype and list of targets.
    tables: FxHashMap<Id, usize>,
}

impl<'a, 'p> Planner<'a, 'p> {
    pub(super) fn new(
        program: &'p Program<'p>,
        caller: usize,
        routine: &'a Routine,
        is_changed: bool,
        context: &Context,
    ) -> Self {
        let tables = routine.code.iter().enumerate().filter_map(|(at, node)| match node {
            Node::CallTargets(id, _) | Node::CallPrototype(id, _) => Some((*id, at)),
            _ => None,
        });
        let (usages, tables) = (Usages::new(routine, context), tables.collect());
        Self { program, caller, routine, is_changed, usages, tables }
    }

    /// Plans the calls whose target is known.
    pub(super) fn known_calls(
        &self,
        budget: &mut Budget,
        report: &mut Report,
        context: &Context,
    ) -> Expansions<'p> {
        let is_indirect = |(_, call): (usize, Call)| call.target.local().is_some();
        let values = self.open_calls().any(is_indirect).then(|| Values::new(self.routine, context));
        let known = |(at, call)| Some((at, call, self.only_target(call, values.as_ref())?));
        let calls = Vec::from_iter(self.open_calls().filter_map(known));
        let mut sites = FxHashMap::<Name, Vec<usize>>::default();
        calls.iter().for_each(|&(at, _, name)| sites.entry(name).or_default().push(at));
        let (sharing, mut shares) = (OnceCell::new(), FxHashMap::default());
        let mut expansions = Expansions::default();
        for (at, call, name) in calls {
            let sites = &sites[&name];
            let admitted = self.admit(call, name, false).and_then(|target| {
                let size = target.callee.size;
                let is_shared = *shares.entry(name).or_insert_with(|| {
                    Sharing::may_apply(sites.len())
                        && size.is_worth_sharing()
                        && target.callee.is_per_thread
                        && sharing.get_or_init(|| Sharing::new(self.routine, context)).suits(sites)
                        && budget.spend(size, 1).is_ok()
                });
                match is_shared {
                    true => Ok(Expansion::Shared(target)),
                    false => budget.spend(size, sites.len()).map(|()| Expansion::Direct(target)),
                }
            });
            let outcome = match admitted {
                Ok(expansion) => {
                    expansions.by_position.insert(at, expansion);
                    if is_indirect((at, call)) { Outcome::Resolved } else { Outcome::Inlined }
                }
                Err(reason) => {
                    expansions.settled.push(at);
                    Outcome::Kept(reason)
                }
            };
            report.add(self.caller, Some(name), outcome);
        }
        expansions
    }

    /// Plans the indirect calls that are left, if they can reach only a few functions.
    pub(super) fn guarded_calls(&self, budget: &mut Budget, report: &mut Report) -> Expansions<'p> {
        let mut expansions = Expansions::default();
        let sites = self.open_calls().count();
        for (at, call) in self.open_calls() {
            let candidates = self.few_targets(call).into_iter();
            let admitted = candidates.filter_map(|name| self.admit(call, name, true).ok());
            let targets = Vec::from_iter(admitted.filter(|target| {
                target.callee.size.is_worth_a_guard()
                    && budget.spend(target.callee.size, sites).is_ok()
            }));
            targets.iter().for_each(|it| report.add(self.caller, Some(it.name), Outcome::Guarded));
            if targets.is_empty() {
                report.add(self.caller, None, Outcome::Kept(Reason::Indirect));
            } else {
                expansions.by_position.insert(at, Expansion::Guard(targets));
            }
        }
        expansions
    }

    fn open_calls(&self) -> impl Iterator<Item = (usize, Call<'a>)> + use<'a> {
        let open =
            |(at, node): (usize, &'a Node)| Some((at, node.op().filter(|op| !op.settled)?.call()?));
        self.routine.code.iter().enumerate().filter_map(open)
    }

    fn table(&self, call: Call) -> Option<&'a Node> {
        Some(&self.routine.code[*self.tables.get(&call.prototype?.local()?)?])
    }

    fn only_target(&self, call: Call, values: Option<&Values>) -> Option<Name> {
        let Some(pointer) = call.target.local() else { return global(call.target) };
        match (values?.of_local(pointer), self.table(call)) {
            (Value::Function(name), _) => Some(name),
            (_, Some(Node::CallTargets(_, list))) if list.len() == 1 => global(&list[0]),
            _ => None,
        }
    }

    fn few_targets(&self, call: Call) -> Vec<Name> {
        let is_wide = |id| self.routine.locals[id].ty.bits() == 64;
        match self.table(call).filter(|_| call.target.local().is_some_and(is_wide)) {
            Some(Node::CallTargets(_, list)) if list.len() <= MOST_TARGETS => {
                list.iter().filter_map(global).collect()
            }
            Some(Node::CallPrototype(_, prototype)) => {
                self.program.request.program.targets(Shape::of(prototype), MOST_TARGETS)
            }
            _ => Vec::new(),
        }
    }

    /// Checks everything but the cost. `stays` says that the call is needed beside the copy.
    fn admit(&self, call: Call, name: Name, stays: bool) -> Result<Target<'p>, Reason> {
        let (routine, callee) = self.body(name, call.target.local().is_some())?;
        if callee.has_frame && self.program.request.program.has_unbounded_stack(self.routine.name) {
            return Err(Reason::StackGrowth);
        }
        if self.routine.has_unknown_rounding {
            return Err(Reason::Rounding);
        }
        let fits = self.usages.fit(call, self.routine, routine, stays);
        fits.then_some(Target { name, routine, callee }).ok_or(Reason::Parameters)
    }

    fn body(&self, name: Name, is_indirect: bool) -> Result<(&'p Routine, &'p Callee), Reason> {
        let Program { graph, request, prepared, .. } = self.program;
        let is_revealed = is_indirect && self.is_changed;
        if let Some(reason) = request.program.refusal(self.routine.name, name, is_revealed) {
            return Err(reason);
        }
        match &prepared[graph.definition(name).ok_or(Reason::Undefined)?] {
            Some(function) => {
                Ok((&function.routine, function.callee.as_ref().map_err(|reason| *reason)?))
            }
            None if is_indirect => Err(Reason::Indirect),
            None => Err(Reason::Directive),
        }
    }
}

fn global(term: &Term) -> Option<Name> {
    match *term {
        Term::Name(Ref::Global(name)) => Some(name),
        _ => None,
    }
}
