//! What each register can hold: a number, a function, or a pointer of known origin.
//!
//! A register's value joins all its definitions, wherever they stand. That needs no control-flow
//! graph, and loses little, since compilers give most registers a single definition.

use ptx_parser::ast::{Name, Space, Type};

use crate::optimise::context::Context;
use crate::optimise::ir::{Id, Job, Kind, Op, Ref, Routine, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::optimise) enum Value {
    /// No definition has been seen.
    Unset,
    /// Not a pointer; with its bits if they are always the same.
    Number(Option<u64>),
    Function(Name),
    Pointer(Pointer),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::optimise) struct Pointer {
    pub(in crate::optimise) space: Space,
    /// Whether it is a generic address, and not one within `space`.
    pub(in crate::optimise) is_generic: bool,
    /// The slot or formal that it points into.
    pub(super) slot: Option<Id>,
    pub(super) offset: Option<i64>,
}

impl Pointer {
    fn into_space(space: Space, is_generic: bool) -> Self {
        Self { space, is_generic, slot: None, offset: None }
    }

    fn moved(self, by: Option<u64>) -> Self {
        let offset = self.offset.zip(by).map(|(offset, by)| offset.wrapping_add_unsigned(by));
        Self { offset, ..self }
    }
}

impl Value {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unset, only) | (only, Self::Unset) => only,
            _ if self == other => self,
            (Self::Number(_), Self::Number(_)) => Self::Number(None),
            (Self::Pointer(a), Self::Pointer(b))
                if (a.space, a.is_generic) == (b.space, b.is_generic) =>
            {
                Self::Pointer(Pointer { slot: a.slot.filter(|_| a.slot == b.slot), offset: None, ..a })
            }
            _ => Self::Unknown,
        }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unset, _) | (_, Self::Unset) => Self::Unset,
            (Self::Pointer(it), Self::Number(by)) | (Self::Number(by), Self::Pointer(it)) => {
                Self::Pointer(it.moved(by))
            }
            _ => self.combine(other, u64::wrapping_add),
        }
    }

    fn combine(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        match (self, other) {
            (Self::Unset, _) | (_, Self::Unset) => Self::Unset,
            (Self::Number(a), Self::Number(b)) => Self::Number(a.zip(b).map(|(a, b)| operation(a, b))),
            _ => Self::Unknown,
        }
    }

    /// As an operand of type `ty`, extended to 64 bits.
    fn read_as(self, ty: Type) -> Self {
        let spare = 64_u32.saturating_sub(ty.bits());
        let extend = |bits: u64| match ty.is_signed() {
            true => ((bits << spare).cast_signed() >> spare).cast_unsigned(),
            false => bits << spare >> spare,
        };
        match self {
            Self::Number(bits) => Self::Number(bits.map(extend)),
            _ => self,
        }
    }

    /// As a factor. Every 64-bit kernel parameter passes for a pointer until it is multiplied.
    fn as_factor(self) -> Self {
        match self {
            Self::Pointer(Pointer { space: Space::Global, .. }) => Self::Number(None),
            _ => self,
        }
    }

    /// What is left of it in a register of `bits`. Only shared addresses are meant to fit 32.
    fn held_in(self, bits: u32) -> Self {
        match self {
            Self::Unset | Self::Number(_) if bits <= 64 => self,
            _ if bits == 64 => self,
            Self::Pointer(Pointer { space: Space::Shared, is_generic: false, .. }) if bits == 32 => self,
            _ if bits < 64 => Self::Number(None),
            _ => Self::Unknown,
        }
    }
}

/// For each local, the instructions that have to do with it.
pub(super) struct OpIndex {
    first: Vec<Option<u32>>,
    /// A position in the code, and the next entry of the same local.
    entries: Vec<(u32, Option<u32>)>,
}

impl OpIndex {
    pub(super) fn new(routine: &Routine, locals_of: impl Fn(&Op, &mut dyn FnMut(Id))) -> Self {
        let mut index = Self { first: vec![None; routine.locals.len()], entries: Vec::new() };
        for (at, op) in (0..).zip(&routine.code).filter_map(|(at, it)| Some((at, it.op()?))) {
            locals_of(op, &mut |id| {
                let next = index.first[id.index()].replace(index.entries.len() as u32);
                index.entries.push((at, next));
            });
        }
        index
    }

    pub(super) fn of(&self, id: Id) -> impl Iterator<Item = usize> {
        let entry = |index: Option<u32>| Some(self.entries[index? as usize]);
        let entries = std::iter::successors(entry(self.first[id.index()]), move |it| entry(it.1));
        entries.map(|(at, _)| at as usize)
    }
}

/// The value of every local of one routine; that of a variable is its address.
pub(in crate::optimise) struct Values(Vec<Value>);

impl Values {
    pub(in crate::optimise) fn new(routine: &Routine, context: &Context) -> Self {
        let mut values = Self(routine.locals.iter().map(|(id, _)| initial(routine, id)).collect());
        for &id in routine.parameters.iter().filter(|&&it| routine.locals[it].kind == Kind::Register) {
            values.0[id.index()] = Value::Unknown.held_in(routine.locals[id].ty.bits());
        }
        // Only an instruction with one destination depends on its operands, so each is redone a
        // bounded number of times.
        let readers = OpIndex::new(routine, |op, mut visit| {
            if op.facts.is_pure && op.operands.len() <= 4 && op.destination(&routine.locals).is_some() {
                op.operands[1..].iter().for_each(|term| term.each_local(&mut visit));
            }
        });
        let mut pending = Vec::from_iter((0..routine.code.len()).rev());
        while let Some(at) = pending.pop() {
            let Some(op) = routine.code[at].op() else { continue };
            let result = values.result(op, routine, context);
            op.each_written(&mut |id| {
                let (local, old) = (&routine.locals[id], values.0[id.index()]);
                let new = old.join(result.held_in(local.ty.bits())).held_in(local.ty.bits());
                if local.kind == Kind::Register && new != old {
                    values.0[id.index()] = new;
                    pending.extend(readers.of(id));
                }
            });
        }
        values
    }

    pub(in crate::optimise) fn of_local(&self, id: Id) -> Value {
        self.0.get(id.index()).copied().unwrap_or(Value::Unknown)
    }

    /// Where the base of a load, store or atomic points, its offset included.
    pub(in crate::optimise) fn address(&self, op: &Op) -> Option<Pointer> {
        let (Ref::Local(base), offset) = op.address()? else { return None };
        match self.of_local(base) {
            Value::Pointer(pointer) => Some(pointer.moved(Some(offset.cast_unsigned()))),
            _ => None,
        }
    }

    fn of_term(&self, term: &Term, context: &Context) -> Value {
        let of_ref = |it| match it {
            Ref::Local(id) => self.of_local(id),
            Ref::Global(name) => match context.spaces.get(&name) {
                Some(None) => Value::Function(name),
                Some(&Some(space)) => address_in(space),
                None => Value::Unknown,
            },
        };
        match *term {
            Term::Name(it) => of_ref(it),
            Term::Offset(it, by) => of_ref(it).plus(Value::Number(Some(by.cast_unsigned()))),
            Term::Constant(constant) => Value::Number(constant.integer().map(i64::cast_unsigned)),
            _ => Value::Unknown,
        }
    }

    fn result(&self, op: &Op, routine: &Routine, context: &Context) -> Value {
        let (Some(to), Some(ty)) = (op.destination(&routine.locals), op.facts.ty) else {
            return Value::Unknown;
        };
        if ty.is_float() || !context.has_wide_addresses {
            return Value::Unknown;
        }
        let operand = |at: usize| op.operands.get(at).map(|term| self.of_term(term, context));
        let typed = |at| operand(at).map_or(Value::Unknown, |it| it.held_in(ty.bits()).read_as(ty));
        match op.facts.job {
            Job::Move => typed(1),
            Job::Select => typed(1).join(typed(2)),
            Job::Add => typed(1).plus(typed(2)),
            Job::Subtract => typed(1).plus(Value::Number(Some(0)).combine(typed(2), u64::wrapping_sub)),
            Job::Multiply => {
                let factor = |at| typed(at).as_factor();
                let product = factor(1).combine(factor(2), u64::wrapping_mul);
                operand(3).map_or(product, |addend| product.plus(addend))
            }
            Job::ShiftLeft => {
                let count = operand(2).map_or(Value::Unknown, |it| it.read_as(Type::U32));
                let shift = |bits: u64, count: u64| bits.unbounded_shl(count as u32);
                typed(1).as_factor().combine(count, shift)
            }
            Job::Or => or(typed(1), typed(2), routine),
            Job::Convert => match op.facts.first_ty {
                Some(wanted) if wanted.bits() == routine.locals[to].ty.bits() => typed(1),
                _ => Value::Unknown,
            },
            Job::ToGeneric(space) => convert_address(typed(1), space, true),
            Job::FromGeneric(space) => convert_address(typed(1), space, false),
            Job::Load(_) if ty.bits() == 64 => kernel_argument(op, routine),
            _ => Value::Unknown,
        }
    }
}

fn initial(routine: &Routine, id: Id) -> Value {
    let local = &routine.locals[id];
    let slot = Pointer { space: Space::Local, is_generic: false, slot: Some(id), offset: Some(0) };
    match local.kind {
        Kind::Register => Value::Unset,
        Kind::Slot => Value::Pointer(slot),
        // Taking the address of a device function's parameter puts it on the stack.
        Kind::Formal if !routine.is_kernel => Value::Pointer(slot),
        Kind::Static => local.variable.as_ref().map_or(Value::Unknown, |it| address_in(it.space)),
        Kind::Formal | Kind::Argument | Kind::Label => Value::Unknown,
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
        _ => left.combine(right, |a, b| a | b),
    }
}

fn convert_address(address: Value, space: Space, to_generic: bool) -> Value {
    match address {
        Value::Unset => Value::Unset,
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

/// Shared and local memory do not exist before a launch, so a generic pointer among its arguments
/// is global. Every CUDA compiler assumes the same.
fn kernel_argument(load: &Op, routine: &Routine) -> Value {
    let Some((Ref::Local(base), _)) = load.address() else { return Value::Unknown };
    let local = &routine.locals[base];
    let declared = local.variable.as_ref().and_then(|it| it.pointer?.space);
    if routine.is_kernel && local.kind == Kind::Formal && declared.is_none_or(|it| it == Space::Global) {
        Value::Pointer(Pointer::into_space(Space::Global, true))
    } else {
        Value::Unknown
    }
}
