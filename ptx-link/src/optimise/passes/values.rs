//! Works out the [`Value`] of each register.
//!
//! A register's value joins all its definitions, wherever they stand. That needs no control-flow
//! graph, and loses little, since compilers give most registers a single definition.

use ptx_parser::ast::{Constant, Space, Type};
use ptx_parser::isa::{Comparison, Operation, Relation};

use super::constants::evaluate;
use super::lattice::{Pointer, Value};
use super::op_index::OpIndex;
use super::transfer::is_exact;
use crate::optimise::context::Context;
use crate::optimise::ir::{Id, Kind, Locals, Op, Ref, Routine, Term, View};

/// The instructions that are followed have at most a destination and three sources.
const MOST_OPERANDS: usize = 4;

/// The value of every local of one routine; that of a variable is its address.
pub(in crate::optimise) struct Values(Vec<Value>);

impl Values {
    pub(in crate::optimise) fn new(routine: &Routine, context: &Context) -> Self {
        let mut values = Self(routine.locals.iter().map(|(id, _)| initial(routine, id)).collect());
        for &id in &routine.parameters {
            values.assign(id, Value::Unknown, false, &routine.locals);
        }
        // Only an instruction with one destination depends on its operands, so each is redone a
        // bounded number of times.
        let readers = OpIndex::new(routine, |op, mut visit| {
            if op.facts.is_pure
                && op.operands.len() <= MOST_OPERANDS
                && op.destination(&routine.locals).is_some()
            {
                op.operands[1..].iter().for_each(|term| term.each_local(&mut visit));
            }
        });
        values.propagate((0..routine.code.len()).rev().collect(), &readers, routine, context);
        // What is computed from a register without a value can still have meaningful bits.
        let unset = routine.locals.iter().filter(|(id, _)| values.of_local(*id) == Value::Unset);
        let unset = Vec::from_iter(unset.map(|(id, _)| id));
        for &id in &unset {
            values.assign(id, Value::Unknown, false, &routine.locals);
        }
        let pending = unset.into_iter().flat_map(|id| readers.of(id)).collect();
        values.propagate(pending, &readers, routine, context);
        values
    }

    fn propagate(
        &mut self,
        mut pending: Vec<usize>,
        readers: &OpIndex,
        routine: &Routine,
        context: &Context,
    ) {
        while let Some(at) = pending.pop() {
            let Some(op) = routine.code[at].op() else { continue };
            let result = self.result(op, routine, context);
            op.each_written(&mut |id| {
                if self.assign(id, result, true, &routine.locals) {
                    pending.extend(readers.of(id));
                }
            });
        }
    }

    pub(in crate::optimise) fn of_local(&self, id: Id) -> Value {
        self.0.get(id.index()).copied().unwrap_or(Value::Unknown)
    }

    /// Whether a guard holds, if that is known.
    pub(super) fn truth(&self, guard: &Term) -> Option<bool> {
        let (Term::Name(Ref::Local(id)) | Term::Viewed(Ref::Local(id), View::Not)) = *guard else {
            return None;
        };
        let Value::Number(Some(bits)) = self.of_local(id) else { return None };
        Some((bits & 1 == 1) == matches!(guard, Term::Name(_)))
    }

    /// Gives a register a value, or `joins` that with its old one. Returns whether it changed.
    pub(super) fn assign(&mut self, id: Id, value: Value, joins: bool, locals: &Locals) -> bool {
        let (old, bits) = (self.0[id.index()], locals[id].ty.bits());
        let kept = if joins { old } else { Value::Unset };
        if locals[id].is_scalar_register() {
            self.0[id.index()] = kept.join(value.held_in(bits)).held_in(bits);
        }
        self.0[id.index()] != old
    }

    /// Where the base of a load, store or atomic points, its offset included.
    pub(in crate::optimise) fn address(&self, op: &Op) -> Option<Pointer> {
        let (Ref::Local(base), offset) = op.address()? else { return None };
        match self.of_local(base) {
            Value::Pointer(pointer) => Some(pointer.moved(Some(offset.cast_unsigned()))),
            _ => None,
        }
    }

    pub(super) fn of_term(&self, term: &Term, ty: Type, context: &Context) -> Value {
        let of_ref = |it| match it {
            Ref::Local(id) => self.of_local(id),
            Ref::Global(name) => match context.spaces.get(&name) {
                Some(None) => Value::Function(name),
                _ if context.tables.contains_key(&name) => {
                    let start = Pointer::into_space(Space::Global, false);
                    Value::Pointer(Pointer { table: Some(name), offset: Some(0), ..start })
                }
                Some(Some(Space::Const)) => {
                    let start = Pointer::into_space(Space::Const, false);
                    Value::Pointer(Pointer { table: Some(name), offset: Some(0), ..start })
                }
                Some(&Some(space)) => address_in(space),
                None => Value::Unknown,
            },
        };
        match *term {
            Term::Name(it) => of_ref(it),
            Term::Offset(it, by) => of_ref(it).plus(Value::Number(Some(by.cast_unsigned()))),
            Term::Constant(constant) => Value::Number(bits_of(constant, ty)),
            _ => Value::Unknown,
        }
    }

    /// What `op` writes, given the values that its operands have now.
    pub(super) fn result(&self, op: &Op, routine: &Routine, context: &Context) -> Value {
        let (Some(to), Some(ty)) = (op.destination(&routine.locals), op.facts.semantics.last_type)
        else {
            return Value::Unknown;
        };
        // Any value will do, so it may as well be the one that is known.
        if op.is_undefining() {
            return self.of_local(to);
        }
        if !context.has_wide_addresses || !op.facts.is_pure || op.operands.len() > MOST_OPERANDS {
            let is_address = |ty: Type| ty.bits() == 64 && !ty.is_float();
            let is_wide_load = op.facts.operation == Operation::Load
                && is_address(ty)
                && is_address(routine.locals[to].ty);
            return if is_wide_load { argument_of_launch(op, routine) } else { Value::Unknown };
        }
        // A conversion into a wider register than it names extends its result once more.
        let semantics = &op.facts.semantics;
        if semantics.operation == Operation::Convert
            && semantics.first_type.is_none_or(|it| it.bits() != routine.locals[to].ty.bits())
        {
            return Value::Unknown;
        }
        let input = |(at, term)| {
            let is_choice = op.facts.operation == Operation::Select && at == 2;
            self.of_term(term, if is_choice { Type::Pred } else { ty }, context)
        };
        let inputs = Vec::from_iter(op.operands[1..].iter().enumerate().map(input));
        if inputs.contains(&Value::Unset) {
            return Value::Unset;
        }
        let is_foldable =
            context.is_aggressive || !(semantics.is_approximate() || op.is_contractible);
        let bits = known_bits(&inputs, op.facts.operation, routine).filter(|_| is_foldable);
        match bits.and_then(|bits| evaluate(semantics, &bits)) {
            Some(bits) => Value::Number(Some(bits)),
            None => derive(op.facts.operation, ty, &inputs, routine),
        }
    }
}

/// The result of an instruction that has an operand which is not a known number.
fn derive(operation: Operation, ty: Type, inputs: &[Value], routine: &Routine) -> Value {
    let input = |at: usize| inputs.get(at).map_or(Value::Unknown, |it| it.held_in(ty.bits()));
    match (operation, inputs.get(2)) {
        (Operation::Move, _) => input(0),
        (Operation::Select, Some(Value::Number(Some(choice)))) => {
            input(usize::from(choice & 1 == 0))
        }
        (Operation::Select, _) => input(0).join(input(1)),
        (Operation::Add, _) => input(0).plus(input(1)),
        (Operation::Subtract, _) => input(0).plus(input(1).negated()),
        (Operation::Multiply | Operation::MultiplyAdd | Operation::ShiftLeft, addend) => {
            let product = input(0).as_factor().with_number(input(1).as_factor());
            addend.map_or(product, |&addend| product.plus(addend))
        }
        (Operation::Or, _) => or(input(0), input(1), routine),
        (Operation::Convert, _) if matches!(input(0), Value::Number(_)) => Value::Number(None),
        (Operation::Convert, _) => input(0),
        (Operation::ToGeneric(space), _) => convert_address(input(0), space, true),
        (Operation::FromGeneric(space), _) => convert_address(input(0), space, false),
        _ => Value::Unknown,
    }
}

/// The bits of all inputs. Places in one slot can be compared and subtracted wherever that lies.
fn known_bits(inputs: &[Value], operation: Operation, routine: &Routine) -> Option<Vec<u64>> {
    if let (Operation::Compare(Comparison { relation: Relation::Equal, .. }), &[a, b]) =
        (operation, inputs)
        && let (Some(a), Some(b)) = (object(a, routine), object(b, routine))
        && a != b
    {
        return Some(vec![0, 1]);
    }
    if let (Operation::Compare(_) | Operation::Subtract, &[Value::Pointer(a), Value::Pointer(b)]) =
        (operation, inputs)
        && (a.slot?, a.is_generic) == (b.slot?, b.is_generic)
    {
        return [a, b].iter().map(|it| u64::try_from(it.offset?).ok()).collect();
    }
    inputs.iter().map(|it| if let Value::Number(bits) = *it { bits } else { None }).collect()
}

/// The slot that a generic pointer lies inside, or `Some(None)` for the null pointer.
fn object(value: Value, routine: &Routine) -> Option<Option<Id>> {
    match value {
        Value::Number(Some(0)) => Some(None),
        Value::Pointer(Pointer {
            is_generic: true,
            slot: Some(slot),
            offset: Some(offset),
            ..
        }) => (u64::try_from(offset).ok()? < routine.locals[slot].size()?).then_some(Some(slot)),
        _ => None,
    }
}

pub(super) fn bits_of(constant: Constant, ty: Type) -> Option<u64> {
    match constant {
        Constant::F32(bits) => is_exact(constant, ty).then_some(bits.into()),
        Constant::F64(bits) if ty == Type::F32 => {
            let double = f64::from_bits(bits);
            (f64::from(double as f32) == double).then(|| (double as f32).to_bits().into())
        }
        Constant::F64(bits) => is_exact(constant, ty).then_some(bits),
        _ if ty == Type::Pred => constant.integer().map(|value| (value != 0).into()),
        _ => constant.integer().filter(|_| !ty.is_float()).map(i64::cast_unsigned),
    }
}

fn initial(routine: &Routine, id: Id) -> Value {
    let local = &routine.locals[id];
    let slot =
        Pointer { slot: Some(id), offset: Some(0), ..Pointer::into_space(Space::Local, false) };
    match local.kind {
        Kind::Register if local.vector.is_none() => Value::Unset,
        Kind::Slot => Value::Pointer(slot),
        // Taking the address of a device function's parameter puts it on the stack.
        Kind::Formal if !routine.is_kernel => Value::Pointer(slot),
        Kind::Static => local.variable.as_ref().map_or(Value::Unknown, |it| address_in(it.space)),
        Kind::Register | Kind::Formal | Kind::Argument | Kind::Label => Value::Unknown,
    }
}

fn address_in(space: Space) -> Value {
    match space {
        Space::Global | Space::Shared => Value::Pointer(Pointer::into_space(space, false)),
        _ => Value::Unknown,
    }
}

/// Compilers add a small offset to an aligned address with `or`.
fn or(left: Value, right: Value, routine: &Routine) -> Value {
    match (left, right) {
        (Value::Pointer(it @ Pointer { slot: Some(slot), .. }), Value::Number(Some(bits)))
            if bits < routine.locals[slot].alignment() =>
        {
            Value::Pointer(Pointer { offset: it.offset.map(|at| at | bits.cast_signed()), ..it })
        }
        _ => left.with_number(right),
    }
}

fn convert_address(address: Value, space: Space, to_generic: bool) -> Value {
    match address {
        Value::Pointer(it) if it.space == space && it.is_generic != to_generic => {
            Value::Pointer(Pointer { is_generic: to_generic, ..it })
        }
        // A shared address of unknown origin may belong to another block of the cluster.
        _ if to_generic && matches!(space, Space::Global | Space::Local) => {
            Value::Pointer(Pointer::into_space(space, true))
        }
        _ => Value::Unknown,
    }
}

/// Shared and local memory do not exist before a launch, so a generic pointer among its arguments or
/// in constant memory is global. Every CUDA compiler assumes the same.
fn argument_of_launch(load: &Op, routine: &Routine) -> Value {
    let is_argument = |base| {
        let local = &routine.locals[base];
        let declared = local.variable.as_ref().and_then(|it| it.pointer?.space);
        routine.is_kernel
            && local.kind == Kind::Formal
            && declared.is_none_or(|it| it == Space::Global)
    };
    let predates_launch = match load.address() {
        Some((Ref::Local(base), _)) => is_argument(base),
        Some((Ref::Global(_), _)) => load.facts.semantics.space == Some(Space::Const),
        None => false,
    };
    if predates_launch {
        Value::Pointer(Pointer::into_space(Space::Global, true))
    } else {
        Value::Unknown
    }
}
