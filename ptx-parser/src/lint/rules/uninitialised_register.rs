//! `uninitialised-register`

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use crate::ast::Operand;
use crate::flow::{Access, Origin, Ssa, Value};
use crate::lint::Report;
use crate::lint::analysis::{FunctionFacts, Operation};
use crate::lint::rule::declare_rule;
use crate::scope::{Binding, Declaration, LocalId};

declare_rule! {
    name: "uninitialised-register",
    group: Correctness,
    check: Function(check),
    summary: "A register is read before anything writes it.",
    reason: "
A register starts with whatever an earlier kernel left there, and ptxas is free to drop the code that depends
on it. The rule reports a read that no write reaches, and one that the first pass through a loop makes before
the write, as with a sum that is never set to zero.

Compilers move padding about on purpose, so a copy is reported only if its result is used, and a part of a
packed value only if arithmetic uses the whole. A register that only some paths write is left to
`maybe-uninitialised-register`.
",
    bad: "
.visible .entry store(.param .u64 out) {
    .reg .b64 %rd<2>;
    ld.param.u64 %rd0, [out];
    st.u32 [%rd1], 1;
}
",
    good: "
.visible .entry store(.param .u64 out) {
    .reg .b64 %rd<2>;
    ld.param.u64 %rd0, [out];
    st.u32 [%rd0], 1;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    let Some(ssa) = function.ssa() else { return check_without_values(function, report) };
    let (consumed, first_writes) = (OnceCell::new(), OnceCell::new());
    let mut reported = FxHashSet::default();
    for (at, read) in function.effects.reads_where(|read| ssa.may_be_undefined(read.operand)) {
        if !function.effects.is_known(at)
            || !is_certain(function, ssa, at, read)
            || reported.contains(&read.register)
        {
            continue;
        }
        let harmful = if is_padding(function, ssa, at, read) { Use::Whole } else { Use::InParts };
        let matters = !function.only_passes_on(at, read)
            || Ssa::written_by(&function.effects, at).any(|copy| {
                consumed.get_or_init(|| uses_of_copies(function, ssa))[copy.index()] >= harmful
            });
        let is_stored_padding =
            function.operation(at) == Operation::Store && is_padding(function, ssa, at, read);
        let is_harmless =
            is_stored_padding || function.may_be_ignored(at, read) || function.cancels(at, read);
        if matters && !is_harmless && !function.never_runs(at) {
            reported.insert(read.register);
            let writes = first_writes.get_or_init(|| first_write_of_each(function));
            // Inline assembly declares its registers anew in each copy.
            let cause = (function.function.name, function.bindings[read.register].name);
            report.add_for(cause, describe(function, read, writes[read.register.index()]));
        }
    }
}

/// In a function too tangled to follow values, finds the registers that nothing writes.
fn check_without_values(function: &FunctionFacts, report: &mut Report) {
    let (writes, mut reported) = (first_write_of_each(function), FxHashSet::default());
    for at in function.reachable() {
        for read in
            function.effects.reads(at).iter().filter(|it| writes[it.register.index()].is_none())
        {
            let is_parameter =
                matches!(function.bindings[read.register].declaration, Declaration::Parameter(_));
            let is_harmless = function.only_passes_on(at, read) || function.cancels(at, read);
            if !is_parameter && !is_harmless && reported.insert(read.register) {
                report.add(describe(function, read, None));
            }
        }
    }
}

/// Whether a read sees an undefined value whenever it runs, or at least the first time.
#[inline]
pub(super) fn is_certain(
    function: &FunctionFacts,
    ssa: &Ssa,
    statement: usize,
    read: &Access,
) -> bool {
    /// How many loops may lie around the read.
    const LOOPS: usize = 8;
    let mut value = ssa.read_by(read.operand);
    if ssa.is_write(value) {
        return false;
    }
    // A loop may carry an undefined value that its first pass never selects.
    if value != Value::UNDEFINED && function.is_alternative(statement, read) {
        return false;
    }
    for _ in 0..LOOPS {
        let Origin::Merge { block, inputs } = ssa.origin(value) else { break };
        let cfg = &function.cfg;
        let before = cfg.predecessors(block).iter().zip(inputs).take(LOOPS);
        let mut ways_in = before.filter(|&(&from, _)| !cfg.is_back_edge(from, block));
        match (ways_in.next(), ways_in.next()) {
            (Some((_, &initial)), None) if inputs.len() <= LOOPS => value = initial,
            _ => return false,
        }
        if ssa.is_write(value) || !function.runs_after(block, statement) {
            return false;
        }
    }
    value == Value::UNDEFINED
}

/// How much an instruction makes of a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    None,
    /// It stores the value or picks bits from it, so some of those may not matter.
    InParts,
    Whole,
}

/// For each value that may be a copy, the most that is made of it or of a plain copy of it.
fn uses_of_copies(function: &FunctionFacts, ssa: &Ssa) -> Vec<Use> {
    use Operation::{And, Convert, ExtractBits, Scramble, ShiftLeft, ShiftRight, Store};
    use Operation::{Exchange, Move, Wgmma};
    let (effects, mut uses) = (&function.effects, vec![Use::Whole; ssa.len()]);
    for at in function.reachable_where(|it| matches!(it.operation, Exchange | Move | Wgmma)) {
        Ssa::written_by(effects, at).for_each(|copy| uses[copy.index()] = Use::None);
    }
    for &block in function.cfg.reverse_postorder().iter().rev() {
        for it in effects.of(function.cfg.statements(block)).rev() {
            for (position, read) in it.reads.iter().enumerate() {
                let (at, value) = (it.statement, ssa.read_by(read.operand).index());
                if uses[value] == Use::Whole {
                    continue;
                }
                let own = match function.operation(at) {
                    _ if function.only_passes_on(at, read) => {
                        let copies =
                            Ssa::written_by(effects, at).filter(|_| !takes_apart(function, at));
                        copies.map(|copy| uses[copy.index()]).max().unwrap_or(Use::None)
                    }
                    Store if position > 0 => Use::InParts,
                    And | Convert | ExtractBits | Scramble | ShiftLeft | ShiftRight => Use::InParts,
                    _ => Use::Whole,
                };
                uses[value] = uses[value].max(own);
            }
        }
    }
    uses
}

/// Whether a read is packed or stored in one vector with a register that is written.
fn is_padding(function: &FunctionFacts, ssa: &Ssa, statement: usize, read: &Access) -> bool {
    let vector = function.instruction(statement).and_then(|(it, _)| it.operands.get(1));
    let is_written = |part| {
        let is_register = matches!(function.bindings[part], Binding::Register(_));
        is_register && ssa.read_by(part) != Value::UNDEFINED
    };
    vector.map(|it| function.body.operands.get(it).children()).is_some_and(|parts| {
        parts.iter().any(|it| it == read.operand) && parts.iter().any(is_written)
    })
}

/// Whether a statement splits a register, so that the parts in use may be the defined ones.
fn takes_apart(function: &FunctionFacts, statement: usize) -> bool {
    function.instruction(statement).is_some_and(|(instruction, opcode)| {
        let result = function.body.operands.iter(instruction.operands).next();
        opcode.operation == Operation::Move && matches!(result, Some(Operand::Vector(_)))
    })
}

fn first_write_of_each<'a>(function: &'a FunctionFacts) -> Vec<Option<&'a Access>> {
    let mut first = vec![None; function.bindings.locals().len()];
    for write in (0..function.statement_count()).flat_map(|at| function.effects.writes(at)) {
        first[write.register.index()].get_or_insert(write);
    }
    first
}

fn describe(function: &FunctionFacts, read: &Access, write: Option<&Access>) -> crate::Diagnostic {
    let name = function.local_name(read.register);
    let finding = match write {
        None => RULE
            .finding(format!("`{name}` is read but never written"))
            .with_related(declaration(function, read.register), "declared here"),
        Some(write) => RULE
            .finding(format!("`{name}` is read before it is written"))
            .with_related(function.operand_place(write.operand), "this write does not come first"),
    };
    finding
        .at(function.operand_place(read.operand), "holds no value here")
        .with_help(format!("give `{name}` a value first, or read the register that was meant"))
}

fn declaration(function: &FunctionFacts, register: LocalId) -> Option<crate::Place> {
    function
        .outer
        .place(function.bindings[register].declaration.variable(function.function)?.name_span)
}
