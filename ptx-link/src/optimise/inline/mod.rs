//! The inliner: callees first, so that each function is improved once and then copied.

mod callee;
mod cost;
mod demand;
mod expand;
mod parameters;
mod planner;
mod report;
mod sharing;

use ptx_parser::ast::Item;
use ptx_parser::isa::Operation;

use self::callee::Callee;
use self::cost::Budget;
pub(crate) use self::cost::MOST_TARGETS;
use self::demand::Demand;
use self::expand::{Expansion, expand, release};
use self::parameters::stranded_results;
use self::planner::{Expansions, Planner};
use self::report::Report;
use super::call_graph::CallGraph;
use super::context::Context;
use super::ir::{Node, Routine, lift};
use super::{Decision, Outcome, Reason, Request, passes};

/// Each round inlines the indirect calls whose targets the one before has revealed.
const ROUNDS: u32 = 4;

/// What the inliner has made of a module.
pub(super) struct Inlined {
    /// The new bodies, each with the position of its function among the items.
    pub(super) routines: Vec<(usize, Routine)>,
    pub(super) decisions: Vec<Decision>,
}

/// A function into which its own callees have been inlined.
struct Prepared {
    routine: Routine,
    is_changed: bool,
    callee: Result<Callee, Reason>,
}

impl Prepared {
    fn has_open_calls(&self) -> bool {
        self.routine.ops().any(|op| op.facts.operation == Operation::Call && !op.settled)
    }
}

struct Program<'a> {
    graph: CallGraph<'a>,
    request: &'a Request<'a>,
    /// `None` for a function that is still to come, cannot be lifted, has nothing to do with calls,
    /// or is no longer needed.
    prepared: Vec<Option<Prepared>>,
}

pub(super) fn inline(items: &[Item], request: &Request, context: &mut Context) -> Inlined {
    let graph = CallGraph::new(items, request.program);
    let mut budget = Budget::for_link(request.statements);
    let mut report = Report::default();
    let prepared = graph.functions.iter().map(|_| None).collect();
    let mut demand = Demand::new(&graph, request.roots);
    let mut program = Program { graph, request, prepared };
    for index in program.graph.bottom_up.clone() {
        program.prepared[index] = program.prepare(index, &mut budget, &mut report, context);
        let may_change = request.program.may_change(program.graph.name(index));
        let routine =
            program.prepared[index].as_ref().filter(|_| may_change).map(|done| &done.routine);
        for spent in demand.settle(index, routine, &program.graph) {
            // Its indirect calls are still to be reported.
            program.prepared[spent].take_if(|it| !it.has_open_calls());
        }
    }
    let guarded = Vec::from_iter(
        (0..program.prepared.len())
            .map(|index| program.guard(index, &mut budget, &mut report, context)),
    );
    let Program { graph, prepared, .. } = program;
    let changed = prepared
        .into_iter()
        .zip(guarded)
        .map(|(done, guarded)| guarded.or(done.filter(|it| it.is_changed).map(|it| it.routine)));
    let routines = graph
        .functions
        .iter()
        .zip(changed)
        .filter(|((_, it), _)| request.program.may_change(it.name));
    let routines = routines.filter_map(|(&(at, _), routine)| Some((at, routine?))).collect();
    Inlined { routines, decisions: report.decisions(&graph, context.names) }
}

impl Program<'_> {
    fn prepare(
        &self,
        index: usize,
        budget: &mut Budget,
        report: &mut Report,
        context: &mut Context,
    ) -> Option<Prepared> {
        let function = self.graph.functions[index].1;
        let makes_calls = self.request.program.makes_calls(function.name);
        if !makes_calls && !self.graph.may_be_called(index) {
            return None;
        }
        let Some(mut routine) = lift(function, context) else {
            if makes_calls {
                report.add(index, None, Outcome::Kept(Reason::Directive));
            }
            return None;
        };
        passes::pin_rounding(&mut routine, self.request.program.fusing(function.name), context);
        budget.start_caller();
        let mut depth = 0;
        for round in (0..ROUNDS).take_while(|_| makes_calls) {
            let planner = Planner::new(self, index, &routine, depth > 0, context);
            let expansions = planner.known_calls(budget, report, context);
            if !apply(&expansions, &mut routine, round, context) {
                break;
            }
            let targets = expansions.by_position.values().flat_map(Expansion::targets);
            depth = targets.fold(depth, |depth, it| depth.max(it.callee.size.depth + 1));
        }
        let is_changed = depth > 0;
        if is_changed {
            passes::finish(&mut routine, context);
        }
        let callee = Callee::new(function, &routine, depth, context);
        Some(Prepared { routine, is_changed, callee })
    }

    /// Guards go into a copy, since a caller of this function may know the target for certain.
    fn guard(
        &self,
        index: usize,
        budget: &mut Budget,
        report: &mut Report,
        context: &mut Context,
    ) -> Option<Routine> {
        let done = self.prepared[index].as_ref().filter(|done| done.has_open_calls())?;
        budget.start_caller();
        let planner = Planner::new(self, index, &done.routine, done.is_changed, context);
        let expansions = planner.guarded_calls(budget, report);
        let mut routine = done.routine.clone();
        apply(&expansions, &mut routine, ROUNDS, context).then(|| {
            passes::finish(&mut routine, context);
            routine
        })
    }
}

/// Returns whether anything was inlined.
fn apply(
    expansions: &Expansions,
    routine: &mut Routine,
    round: u32,
    context: &mut Context,
) -> bool {
    for &at in &expansions.settled {
        if let Node::Op(op) = &mut routine.code[at] {
            op.settled = true;
        }
    }
    if expansions.by_position.is_empty() {
        return false;
    }
    expand(routine, &expansions.by_position, round, context);
    passes::simplify(routine, context);
    // Folding may have removed a call but not the loads of its result.
    let stranded = stranded_results(routine);
    if !stranded.is_empty() {
        release(routine, &stranded, context);
        passes::promote_slots(routine, context);
    }
    true
}
