//! Puts copies of callees in the place of calls.
//!
//! Every `.param` variable involved becomes a stack slot, which is right whatever its shape. The
//! promotion pass then turns the slots into registers.

use std::collections::BTreeSet;

use ptx_parser::ast::{Name, Space, StatementKind, Type};
use ptx_parser::isa::Operation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::callee::{Callee, is_indirect_parameter_access};
use super::parameters::{copy_step, moves_to_copy};
use crate::optimise::context::Context;
use crate::optimise::ir::{
    Call, Emitter, Frame, Id, Kind, Local, Locals, Nesting, Node, Op, Ref, Routine, Term, View,
};

/// A function to copy in.
pub(super) struct Target<'a> {
    /// The name by which the caller knows it, which may be an alias.
    pub(super) name: Name,
    pub(super) routine: &'a Routine,
    pub(super) callee: &'a Callee,
}

/// What replaces one call.
pub(super) enum Expansion<'a> {
    Direct(Target<'a>),
    /// A jump to the one copy that serves all such calls of the target, and a label to come back to.
    Shared(Target<'a>),
    /// A test of the function pointer against each target, and then the call itself.
    Guard(Vec<Target<'a>>),
}

impl<'a> Expansion<'a> {
    pub(super) fn targets(&self) -> &[Target<'a>] {
        match self {
            Self::Direct(target) | Self::Shared(target) => std::slice::from_ref(target),
            Self::Guard(targets) => targets,
        }
    }
}

/// The copy that several calls share. It stands in the place of the first.
struct SharedCopy {
    start: Id,
    /// The register that says which call is running.
    selector: Id,
    /// The results, and then the arguments.
    carriers: Vec<Term>,
    /// Where each call goes on, and how many of those labels have been placed.
    returns: Vec<Id>,
    placed: usize,
}

/// Carries out the expansions, which are keyed by position in the code.
pub(super) fn expand(
    routine: &mut Routine,
    expansions: &FxHashMap<usize, Expansion>,
    round: u32,
    context: &mut Context,
) {
    let calls = expansions.keys().filter_map(|&at| routine.code[at].op()?.call());
    let terms = calls.flat_map(|call| call.results.iter().chain(call.arguments));
    for id in terms.filter_map(Term::local) {
        make_slot(&mut routine.locals[id]);
    }
    let reads_carry = routine.ops().any(|op| op.facts.semantics.reads_carry);
    let mut shared = FxHashMap::default();
    for at in expansions.keys().copied().collect::<BTreeSet<_>>() {
        if let Expansion::Shared(target) = &expansions[&at] {
            let locals = &mut routine.locals;
            let copy = shared.entry(target.name).or_insert_with(|| SharedCopy::new(target, locals));
            copy.returns.push(locals.add(Local::label()));
        }
    }
    Emitter::rewrite(routine, context, |emitter, at, mut op| match expansions.get(&at) {
        Some(expansion) => {
            let loses_carry =
                reads_carry && expansion.targets().iter().any(|it| it.callee.sets_carry);
            let carry = loses_carry.then(|| save_carry(emitter));
            replace_call(op, expansion, Frame { round, call: at }, &mut shared, emitter);
            carry.into_iter().for_each(|carry| restore_carry(carry, emitter));
        }
        None if op.facts.operation == Operation::Call => keep_call(op, emitter),
        None => {
            follow_variable(&mut op, emitter);
            emitter.keep(op);
        }
    });
}

/// Turns `.param` variables into slots without inlining anything.
pub(super) fn release(routine: &mut Routine, variables: &[Id], context: &mut Context) {
    variables.iter().for_each(|&id| make_slot(&mut routine.locals[id]));
    expand(routine, &FxHashMap::default(), 0, context);
}

fn make_slot(local: &mut Local) {
    if local.kind == Kind::Argument {
        *local = moved(local, Kind::Slot, Space::Local);
    }
}

/// A nameless variable like `local` in another state space.
fn moved(local: &Local, kind: Kind, space: Space) -> Local {
    let mut local = Local { kind, name: None, ..local.clone() };
    if let Some(variable) = &mut local.variable {
        (variable.space, variable.pointer) = (space, None);
    }
    local
}

/// Makes a `.param` access local if its variable has become a slot.
fn follow_variable(op: &mut Op, emitter: &mut Emitter) {
    if let (true, Some((Ref::Local(base), _))) = (op.facts.is_param(), op.address())
        && emitter.locals[base].kind == Kind::Slot
    {
        emitter.context.move_access(op, Space::Local);
    }
}

/// Gives a call that stays new `.param` variables for any that it shared with an inlined one.
fn keep_call(mut op: Op, emitter: &mut Emitter) {
    let (mut copies_in, mut copies_out) = (Vec::new(), Vec::new());
    for (position, copies) in [(0, &mut copies_out), (2, &mut copies_in)] {
        let Term::Group(_, members) = &mut op.operands[position] else { continue };
        for member in members {
            if let Some(slot) = member.local().filter(|&id| emitter.locals[id].kind == Kind::Slot) {
                let variable = moved(&emitter.locals[slot], Kind::Argument, Space::Param);
                let variable = emitter.locals.add(variable);
                copies.push((slot, variable));
                *member = variable.into();
            }
        }
    }
    // A call that is not made leaves its results as they were.
    let after = (op.guard.is_some() && !copies_out.is_empty()).then(|| skip(&mut op, emitter));
    copies_in.into_iter().for_each(|(slot, variable)| copy_bytes(variable, slot, emitter));
    emitter.keep(op);
    copies_out.into_iter().for_each(|(slot, variable)| copy_bytes(slot, variable, emitter));
    emitter.code.extend(after.map(Node::Label));
}

/// Turns the guard of `op` into a branch, and returns the label to put after all that it guards.
fn skip(op: &mut Op, emitter: &mut Emitter) -> Id {
    let after = emitter.label();
    if let Some(guard) = op.guard.take() {
        emitter.emit(Some(&guard.negated()), "bra", [after.into()]);
    }
    after
}

/// ptxas gives each function a carry flag of its own. It drops this copy where nothing needs it.
fn save_carry(emitter: &mut Emitter) -> Id {
    let carry = emitter.register(Type::B32);
    emitter.emit(None, "addc.u32", [carry.into(), Term::integer(0), Term::integer(0)]);
    carry
}

fn restore_carry(carry: Id, emitter: &mut Emitter) {
    emitter.emit(None, "add.cc.u32", [carry.into(), carry.into(), Term::integer(-1)]);
}

fn replace_call(
    mut op: Op,
    expansion: &Expansion,
    frame: Frame,
    shared: &mut FxHashMap<Name, SharedCopy>,
    emitter: &mut Emitter,
) {
    let after = skip(&mut op, emitter);
    let Some(call) = op.call() else { return };
    match expansion {
        Expansion::Direct(target) => copy_in(target, &op, call, frame, emitter),
        Expansion::Shared(target) => {
            shared
                .entry(target.name)
                .and_modify(|copy| copy.enter(target, &op, call, frame, emitter));
        }
        Expansion::Guard(targets) => {
            for target in targets {
                let next = emitter.label();
                branch_unless_target(call.target, target.name, next, emitter);
                copy_in(target, &op, call, frame, emitter);
                emitter.emit(None, "bra", [after.into()]);
                emitter.code.push(Node::Label(next));
            }
            keep_call(op, emitter);
        }
    }
    emitter.code.push(Node::Label(after));
}

impl SharedCopy {
    fn new(target: &Target, locals: &mut Locals) -> Self {
        let carrier = |id| locals.add(copy_of(id, target, None)).into();
        let carriers = target.routine.signature().map(carrier).collect();
        let (start, selector) =
            (locals.add(Local::label()), locals.add(Local::register(Type::B32)));
        Self { start, selector, carriers, returns: Vec::new(), placed: 0 }
    }

    /// Writes the next call.
    fn enter(&mut self, target: &Target, op: &Op, call: Call, frame: Frame, emitter: &mut Emitter) {
        let (results, arguments) = self.carriers.split_at(call.results.len());
        arguments.iter().zip(call.arguments).for_each(|(to, from)| assign(to, from, emitter));
        emitter.copy(None, 32, self.selector.into(), Term::integer(self.placed as i64));
        if self.placed == 0 {
            emitter.code.push(Node::Label(self.start));
            copy_in(target, op, Call { results, arguments, ..call }, frame, emitter);
            for (number, &label) in (0..).zip(&self.returns).skip(1) {
                let is_due = Term::from(emitter.register(Type::Pred));
                emitter.emit(
                    None,
                    "setp.eq.b32",
                    [is_due.clone(), self.selector.into(), Term::integer(number)],
                );
                emitter.emit(Some(&is_due), "bra", [label.into()]);
            }
        } else {
            emitter.emit(None, "bra", [self.start.into()]);
        }
        emitter.code.push(Node::Label(self.returns[self.placed]));
        self.placed += 1;
        call.results.iter().zip(results).for_each(|(to, from)| assign(to, from, emitter));
    }
}

fn branch_unless_target(pointer: &Term, function: Name, label: Id, emitter: &mut Emitter) {
    let (address, is_same) = (emitter.register(Type::B64), emitter.register(Type::Pred));
    emitter.emit(None, "mov.u64", [address.into(), Term::Name(Ref::Global(function))]);
    emitter.emit(None, "setp.eq.b64", [is_same.into(), pointer.clone(), address.into()]);
    emitter.emit(Some(&Term::Viewed(Ref::Local(is_same), View::Not)), "bra", [label.into()]);
}

fn copy_in(target: &Target, op: &Op, call: Call, frame: Frame, emitter: &mut Emitter) {
    let meanings = declare(target, call, frame, emitter);
    let formal = |id: &Id| Term::Name(meanings[id.index()].unwrap_or(Ref::Local(*id)));
    for (id, argument) in target.routine.parameters.iter().zip(call.arguments) {
        assign(&formal(id), argument, emitter);
    }
    for id in &target.callee.undefined {
        emitter.copy(None, target.routine.locals[*id].ty.bits(), formal(id), Term::Sink);
    }
    copy_body(target, op, &meanings, emitter);
    for (id, result) in target.routine.results.iter().zip(call.results) {
        assign(result, &formal(id), emitter);
    }
}

/// Decides what each local of the callee is in the caller. A formal is the caller's own variable
/// wherever the callee cannot change the one by writing the other.
fn declare(target: &Target, call: Call, frame: Frame, emitter: &mut Emitter) -> Vec<Option<Ref>> {
    let Target { routine, callee, .. } = *target;
    let mut meanings = vec![None; routine.locals.len()];
    let mut taken = FxHashSet::default();
    for (formal, actual) in routine.signature().zip(call.results.iter().chain(call.arguments)) {
        let slot = actual.local().filter(|&id| emitter.locals[id].kind == Kind::Slot);
        let is_direct = routine.locals[formal].kind == Kind::Formal
            && !callee.usages.of(formal).is_address_taken;
        meanings[formal.index()] = Some(Ref::Local(match slot {
            Some(slot) if is_direct && taken.insert(slot) => slot,
            _ => emitter.locals.add(copy_of(formal, target, Some(frame))),
        }));
    }
    for (id, _) in routine.locals.iter().filter(|(id, _)| callee.is_used[id.index()]) {
        meanings[id.index()].get_or_insert_with(|| {
            Ref::Local(emitter.locals.add(copy_of(id, target, Some(frame))))
        });
    }
    meanings
}

fn copy_of(id: Id, target: &Target, frame: Option<Frame>) -> Local {
    let local = &target.routine.locals[id];
    if !matches!(local.kind, Kind::Formal | Kind::Slot) {
        return Local { name: None, ..local.clone() };
    }
    let mut slot = Local { frame, ..moved(local, Kind::Slot, Space::Local) };
    // A parameter may be accessed more widely than it is aligned, which memory would not allow.
    let widest = target.callee.usages.of(id).widest.max(local.ty.bytes());
    let alignment = local.alignment().max(widest);
    slot.variable.iter_mut().for_each(|variable| variable.align = Some(alignment as u32));
    slot
}

fn copy_body(target: &Target, call: &Op, meanings: &[Option<Ref>], emitter: &mut Emitter) {
    let Target { routine, callee, .. } = *target;
    let meaning = |id: Id| meanings[id.index()].unwrap_or(Ref::Local(id));
    let has_lines = routine.ops().any(|op| op.location.is_some());
    let mut nesting = call.location.filter(|_| has_lines).and_then(|location| {
        Some(Nesting::new(emitter.context.function_name(routine.name)?, location))
    });
    let last = routine.code.iter().rposition(|node| node.op().is_some());
    let end = emitter.label();
    for (at, original) in routine.code.iter().enumerate() {
        let is_needless = match original {
            Node::Op(op) => op.facts.operation == Operation::Return && Some(at) == last,
            Node::Verbatim(kind) => matches!(kind, StatementKind::IntermediateLoc(_)),
            _ => original.label().is_some_and(|label| !callee.is_used[label.index()]),
        };
        if is_needless {
            continue;
        }
        let mut node = original.clone();
        node.map_locals(&meaning);
        if let (Node::Op(op), Node::Op(original)) = (&mut node, original) {
            op.location = match (op.location, &mut nesting) {
                (Some(own), Some(nesting)) => {
                    Some(nesting.nest(own, &mut emitter.context.locations))
                }
                (own, _) => own.or(call.location),
            };
            if op.facts.operation == Operation::Return {
                (op.mnemonic, op.facts) = emitter.context.mnemonic("bra");
                (op.operands, op.writes) = (vec![end.into()], 0);
            } else if is_indirect_parameter_access(original, routine) {
                emitter.context.move_access(op, Space::Local);
            }
            follow_variable(op, emitter);
        }
        emitter.code.push(node);
    }
    emitter.code.push(Node::Label(end));
}

/// Copies an argument or a result between registers and slots of the same size.
fn assign(to: &Term, from: &Term, emitter: &mut Emitter) {
    let Some(target) = to.local().filter(|_| to != from) else { return };
    let (into, source) = (&emitter.locals[target], from.local());
    let slot = source.filter(|&id| emitter.locals[id].kind == Kind::Slot);
    let bits = source.map_or(into.ty, |id| emitter.locals[id].ty).bits();
    let address = |slot| Term::Address(Ref::Local(slot), 0);
    match (into.kind, slot, into.vector) {
        (Kind::Slot, Some(slot), _) => copy_bytes(target, slot, emitter),
        (Kind::Slot, None, _) => {
            emitter.emit(None, &format!("st.local.b{bits}"), [address(target), from.clone()]);
        }
        (_, Some(slot), _) => {
            let load = format!("ld.local.b{}", into.ty.bits());
            emitter.emit(None, &load, [to.clone(), address(slot)]);
        }
        (_, None, None) => emitter.copy(None, bits, to.clone(), from.clone()),
        (_, None, Some(lanes)) => {
            emitter.emit(None, &format!("mov.v{lanes}.b{bits}"), [to.clone(), from.clone()]);
        }
    }
}

fn copy_bytes(to: Id, from: Id, emitter: &mut Emitter) {
    let [target, source] = [to, from].map(|id| &emitter.locals[id]);
    let finer = if copy_step(target) < copy_step(source) { target } else { source };
    let (step, moves) = (copy_step(finer), moves_to_copy(finer));
    let mnemonic = |opcode, local: &Local| {
        let space = if local.kind == Kind::Slot { Space::Local } else { Space::Param };
        format!("{opcode}{space}.b{}", step * 8)
    };
    let (load, store) = (mnemonic("ld", source), mnemonic("st", target));
    let ty = match step {
        8 => Type::B64,
        4 => Type::B32,
        _ => Type::B16,
    };
    for offset in (0..moves).map(|index| (index * step).cast_signed()) {
        let carrier = emitter.register(ty);
        emitter.emit(None, &load, [carrier.into(), Term::Address(Ref::Local(from), offset)]);
        emitter.emit(None, &store, [Term::Address(Ref::Local(to), offset), carrier.into()]);
    }
}
