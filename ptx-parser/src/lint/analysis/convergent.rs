//! Convergent operations, which threads must run together, and the calls that lead to one.

use super::{Collective, FunctionFacts, ModuleFacts, Operation, ThreadScope};
use crate::ast::{Call, Symbol};
use crate::scope::{Binding, GlobalId};

/// An instruction that all threads of a scope must run together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ConvergentOp {
    /// That of the instruction itself, which for a call is in the callee.
    pub(crate) mnemonic: Symbol,
    pub(crate) kind: Collective,
    pub(crate) scope: ThreadScope,
}

/// Through how many calls a convergent operation is seen.
const CALL_DEPTH: usize = 4;

/// The reachable operations of a function with their statements, in written order.
pub(super) fn find(function: &FunctionFacts) -> Vec<(usize, ConvergentOp)> {
    let candidates = function.reachable_where(|opcode| {
        opcode.collective.is_some()
            || opcode.operation == Operation::Call && function.outer.callees_have_collectives
    });
    candidates.filter_map(|at| Some((at, convergent_op(function, at, CALL_DEPTH)?))).collect()
}

/// The operation that a statement is, or that a call is certain to lead to.
fn convergent_op(function: &FunctionFacts, statement: usize, depth: usize) -> Option<ConvergentOp> {
    let (instruction, opcode) = function.instruction(statement)?;
    if opcode.operation == Operation::Call {
        let call = Call::of(instruction, &function.body.operands, function.names())?;
        let Binding::Global(callee) = function.bindings[call.callee] else { return None };
        return largest_in(function.outer, callee, depth.checked_sub(1)?);
    }
    let kind = opcode.collective?;
    let scope = match kind {
        Collective::Members => {
            let mask = function.content(instruction.operands.iter().last()?).absolute();
            (mask.wrap(32).constant() == Some(-1)).then_some(ThreadScope::Warp)?
        }
        Collective::Warp => ThreadScope::Warp,
        Collective::Warpgroup => ThreadScope::Warpgroup,
        Collective::Barrier => {
            // A reduction has a result and a predicate besides its barrier number and thread count.
            let reduces = !function.effects.writes(statement).is_empty();
            let counted = instruction.operands.len() > if reduces { 3 } else { 1 };
            if counted { ThreadScope::Warp } else { ThreadScope::Block }
        }
    };
    Some(ConvergentOp { mnemonic: instruction.mnemonic, kind, scope })
}

/// The largest operation that every call of a function leads to.
fn largest_in(module: &ModuleFacts, callee: GlobalId, depth: usize) -> Option<ConvergentOp> {
    if let Some(&known) = module.callee_collectives.borrow().get(&callee) {
        return known;
    }
    let function =
        FunctionFacts::new(module, module.globals[callee].item(module.module).function()?)?;
    module.callee_collectives.borrow_mut().insert(callee, None);
    let operations =
        function.reachable().filter_map(|at| Some((at, convergent_op(&function, at, depth)?)));
    let certain = operations.filter(|&(at, _)| function.always_runs(at)).map(|(_, op)| op);
    let largest = certain.max_by_key(|op| op.scope);
    module.callee_collectives.borrow_mut().insert(callee, largest);
    largest
}
