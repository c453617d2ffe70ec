//! The instructions at which threads must meet, and the calls that lead to one.

use super::{Collective, FunctionFacts, ModuleFacts, Operation, Team};
use crate::ast::{Call, Symbol};
use crate::scope::{Binding, GlobalId};

/// An instruction at which a team of threads must meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Meeting {
    /// That of the instruction itself, which for a call is in the callee.
    pub(crate) mnemonic: Symbol,
    pub(crate) kind: Collective,
    pub(crate) team: Team,
}

/// Through how many calls a meeting is seen.
const CALL_DEPTH: usize = 4;

/// The reachable meetings of a function with their statements, in written order.
pub(super) fn find(function: &FunctionFacts) -> Vec<(usize, Meeting)> {
    let candidates = function.reachable_where(|opcode| {
        opcode.collective.is_some()
            || opcode.operation == Operation::Call && function.outer.callees_have_collectives
    });
    candidates.filter_map(|at| Some((at, meeting(function, at, CALL_DEPTH)?))).collect()
}

/// The meeting that a statement is, or that a call is certain to lead to.
fn meeting(function: &FunctionFacts, statement: usize, depth: usize) -> Option<Meeting> {
    let (instruction, opcode) = function.instruction(statement)?;
    if opcode.operation == Operation::Call {
        let call = Call::of(instruction, &function.body.operands, function.names())?;
        let Binding::Global(callee) = function.bindings[call.callee] else { return None };
        return meeting_in(function.outer, callee, depth.checked_sub(1)?);
    }
    let kind = opcode.collective?;
    let team = match kind {
        Collective::Members => {
            let mask = function.content(instruction.operands.iter().last()?).absolute();
            (mask.wrap(32).constant() == Some(-1)).then_some(Team::Warp)?
        }
        Collective::Warp => Team::Warp,
        Collective::Warpgroup => Team::Warpgroup,
        Collective::Barrier => {
            // A reduction has a result and a predicate besides its barrier number and thread count.
            let reduces = !function.effects.writes(statement).is_empty();
            let counted = instruction.operands.len() > if reduces { 3 } else { 1 };
            if counted { Team::Warp } else { Team::Block }
        }
    };
    Some(Meeting { mnemonic: instruction.mnemonic, kind, team })
}

/// The largest meeting that every call of a function leads to.
fn meeting_in(module: &ModuleFacts, callee: GlobalId, depth: usize) -> Option<Meeting> {
    if let Some(&known) = module.callee_collectives.borrow().get(&callee) {
        return known;
    }
    let function =
        FunctionFacts::new(module, module.globals[callee].item(module.module).function()?)?;
    module.callee_collectives.borrow_mut().insert(callee, None);
    let meetings = function.reachable().filter_map(|at| Some((at, meeting(&function, at, depth)?)));
    let certain = meetings.filter(|&(at, _)| function.always_runs(at)).map(|(_, meeting)| meeting);
    let largest = certain.max_by_key(|meeting| meeting.team);
    module.callee_collectives.borrow_mut().insert(callee, largest);
    largest
}
