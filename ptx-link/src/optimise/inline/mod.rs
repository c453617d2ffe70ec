//! The inliner: callees first, so that each function is improved once and then copied.

mod callee;
mod cost;
mod demand;
mod expand;
mod parameters;
mod planner;
mod report;

use ptx_parser::ast::Item;
use ptx_parser::isa::Operation;

use self::callee::Callee;
use self::cost::Budget;
pub(crate) use self::cost::MOST_TARGETS;
use self::demand::Demand;
use self::expand::{Plan, expand, release};
use self::parameters::stranded_results;
use self::planner::{Planner, Plans};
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
struct Unit {
    routine: Routine,
    is_changed: bool,
    callee: Result<Callee, Reason>,
}

impl Unit {
    fn has_open_calls(&self) -> bool {
        self.routine.ops().any(|op| op.facts.operation == Operation::Call && !op.settled)
    }
}

struct Program<'a> {
    graph: CallGraph<'a>,
    request: &'a Request<'a>,
    /// `None` for a function that is still to come, cannot be lifted, has nothing to do with calls,
    /// or is no longer needed.
    units: Vec<Option<Unit>>,
}

pub(super) fn inline(items: &[Item], request: &Request, context: &mut Context) -> Inlined {
    let graph = CallGraph::new(items, request.program);
    let mut budget = Budget::for_link(request.statements);
    let mut report = Report::default();
    let units = graph.functions.iter().map(|_| None).collect();
    let mut demand = Demand::new(&graph, request.roots);
    let mut program = Program { graph, request, units };
    for index in program.graph.bottom_up.clone() {
        program.units[index] = program.unit(index, &mut budget, &mut report, context);
        let may_change = request.program.may_change(program.graph.name(index));
        let routine =
            program.units[index].as_ref().filter(|_| may_change).map(|unit| &unit.routine);
        for spent in demand.settle(index, routine, &program.graph) {
            // Its indirect calls are still to be reported.
            program.units[spent].take_if(|it| !it.has_open_calls());
        }
    }
    let guarded = Vec::from_iter(
        (0..program.units.len())
            .map(|index| program.guard(index, &mut budget, &mut report, context)),
    );
    let Program { graph, units, .. } = program;
    let changed = units
        .into_iter()
        .zip(guarded)
        .map(|(unit, guarded)| guarded.or(unit.filter(|it| it.is_changed).map(|it| it.routine)));
    let routines = graph
        .functions
        .iter()
        .zip(changed)
        .filter(|((_, it), _)| request.program.may_change(it.name));
    let routines = routines.filter_map(|(&(at, _), routine)| Some((at, routine?))).collect();
    Inlined { routines, decisions: report.decisions(&graph, context.names) }
}

impl Program<'_> {
    fn unit(
        &self,
        index: usize,
        budget: &mut Budget,
        report: &mut Report,
        context: &mut Context,
    ) -> Option<Unit> {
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
        passes::pin_rounding(&mut routine, context);
        budget.start_caller();
        let mut depth = 0;
        for round in (0..ROUNDS).take_while(|_| makes_calls) {
            let planner = Planner::new(self, index, &routine, depth > 0, context);
            let plans = planner.known_calls(budget, report, context);
            if !apply(&plans, &mut routine, round, context) {
                break;
            }
            let targets = plans.by_position.values().flat_map(Plan::targets);
            depth = targets.fold(depth, |depth, it| depth.max(it.callee.size.depth + 1));
        }
        let is_changed = depth > 0;
        if is_changed {
            passes::finish(&mut routine, context);
        }
        let callee = Callee::new(function, &routine, depth, context);
        Some(Unit { routine, is_changed, callee })
    }

    /// Guards go into a copy, since a caller of this function may know the target for certain.
    fn guard(
        &self,
        index: usize,
        budget: &mut Budget,
        report: &mut Report,
        context: &mut Context,
    ) -> Option<Routine> {
        let unit = self.units[index].as_ref().filter(|unit| unit.has_open_calls())?;
        budget.start_caller();
        let planner = Planner::new(self, index, &unit.routine, unit.is_changed, context);
        let plans = planner.guarded_calls(budget, report);
        let mut routine = unit.routine.clone();
        apply(&plans, &mut routine, ROUNDS, context).then(|| {
            passes::finish(&mut routine, context);
            routine
        })
    }
}

/// Returns whether anything was inlined.
fn apply(plans: &Plans, routine: &mut Routine, round: u32, context: &mut Context) -> bool {
    for &at in &plans.settled {
        if let Node::Op(op) = &mut routine.code[at] {
            op.settled = true;
        }
    }
    if plans.by_position.is_empty() {
        return false;
    }
    expand(routine, &plans.by_position, round, context);
    passes::simplify(routine, context);
    // Folding may have removed a call but not the loads of its result.
    let stranded = stranded_results(routine);
    if !stranded.is_empty() {
        release(routine, &stranded, context);
        passes::promote_slots(routine, context);
    }
    true
}
