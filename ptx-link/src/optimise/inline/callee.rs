//! Whether a function's body means the same inside its caller, and what a copy of it costs.

use ptx_parser::ast::{DirectiveKind, Function, Space, StatementKind, Symbol};
use ptx_parser::isa::Operation;

use super::cost::Size;
use super::parameters::{Usages, moves_to_copy};
use crate::optimise::Reason;
use crate::optimise::context::Context;
use crate::optimise::ir::{Access, Id, Kind, Node, Op, Ref, Routine};
use crate::optimise::passes::{Values, slots_in_use, undefined_registers};

/// Pragmas that are about the loop or block in which they stand.
const LOCAL_PRAGMAS: [&str; 2] = ["nounroll", "frequency"];

/// What is known about a function that can be inlined.
pub(super) struct Callee {
    pub(super) size: Size,
    pub(super) has_frame: bool,
    pub(super) sets_carry: bool,
    pub(super) is_per_thread: bool,
    pub(super) usages: Usages,
    pub(super) is_used: Vec<bool>,
    pub(super) undefined: Vec<Id>,
}

impl Callee {
    pub(super) fn new(
        function: &Function,
        routine: &Routine,
        depth: usize,
        context: &Context,
    ) -> Result<Self, Reason> {
        check_directives(function, routine, context)?;
        if routine.has_unknown_rounding {
            return Err(Reason::Rounding);
        }
        for op in routine.ops() {
            match op.facts.operation {
                _ if !op.facts.is_known => return Err(Reason::UnknownInstruction),
                Operation::DynamicStack => return Err(Reason::DynamicStack),
                _ => {}
            }
        }
        let usages = Usages::new(routine, context);
        let is_regular = |id| !usages.of(id).is_irregular && routine.locals[id].size().is_some();
        if !routine.signature().all(is_regular) || !reaches_only_own_parameters(routine, context) {
            return Err(Reason::Parameters);
        }
        let is_used = routine.used();
        let copied = routine.signature().filter(|&id| usages.of(id).is_address_taken);
        let moves =
            copied.fold(0, |sum: u64, id| sum.saturating_add(moves_to_copy(&routine.locals[id])));
        let has_slots = slots_in_use(routine) > 0;
        Ok(Self {
            size: Size::of(routine, moves, depth, context.names, &context.locations),
            has_frame: has_slots || moves > 0,
            sets_carry: routine.ops().any(|op| op.facts.semantics.sets_carry),
            is_per_thread: routine.ops().all(Op::is_per_thread),
            usages,
            is_used,
            undefined: undefined_registers(routine),
        })
    }
}

fn check_directives(
    function: &Function,
    routine: &Routine,
    context: &Context,
) -> Result<(), Reason> {
    if function.signature.directive(DirectiveKind::NoReturn).is_some() {
        return Err(Reason::NoReturn);
    }
    let is_local = |&string: &Symbol| {
        let word = context.names.text(string).split_whitespace().next();
        word.is_some_and(|word| LOCAL_PRAGMAS.contains(&word))
    };
    let is_portable = |node: &Node| match node {
        Node::Verbatim(StatementKind::Pragma(pragma)) => pragma.strings.iter().all(is_local),
        // A table of targets has to be defined beside the call.
        Node::Op(op) => op.call().and_then(|it| it.prototype).is_none_or(|it| it.local().is_some()),
        _ => true,
    };
    let has_pragma = function.signature.directive(DirectiveKind::Pragma).is_some();
    // Copies would not share a variable that has not been moved to module scope.
    let has_static = routine.locals.iter().any(|(_, local)| local.kind == Kind::Static);
    if has_pragma || has_static || !routine.code.iter().all(is_portable) {
        Err(Reason::Directive)
    } else {
        Ok(())
    }
}

/// Whether `op` reaches the `.param` space other than through a variable's name. clang does that
/// with the address of a parameter, which ptxas treats as a local address.
pub(super) fn is_indirect_parameter_access(op: &Op, routine: &Routine) -> bool {
    let is_named =
        |(base, _)| matches!(base, Ref::Local(id) if routine.locals[id].kind != Kind::Register);
    op.facts.is_param() && !op.address().is_some_and(is_named)
}

fn reaches_only_own_parameters(routine: &Routine, context: &Context) -> bool {
    let mut indirect =
        routine.ops().filter(|op| is_indirect_parameter_access(op, routine)).peekable();
    if indirect.peek().is_none() {
        return true;
    }
    let values = Values::new(routine, context);
    indirect.all(|op| {
        op.facts.access == Some(Access::Simple)
            && values.address(op).is_some_and(|it| it.space == Space::Local && !it.is_generic)
    })
}
