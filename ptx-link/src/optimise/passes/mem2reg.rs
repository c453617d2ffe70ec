//! mem2reg: keeps stack slots in registers. Inlined parameters are slots too, so this is what removes them.
//!
//! A slot qualifies if every access has a known offset and its address goes nowhere else. It is
//! halved until each piece is only ever accessed whole, and each piece becomes a register.

use ptx_parser::ast::{Constant, Space, Type};
use ptx_parser::isa::Operation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lattice::Value;
use super::transfer::{Lane, Transfer};
use super::values::Values;
use crate::optimise::context::Context;
use crate::optimise::ir::{Brackets, Emitter, Id, Kind, Local, Op, Routine, Term};

const WIDEST: u64 = 16;

/// Aligned bytes of a slot, a power of two of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Piece {
    slot: Id,
    offset: u64,
    bytes: u64,
}

impl Piece {
    fn halves(self) -> [Self; 2] {
        let low = Self { bytes: self.bytes / 2, ..self };
        [low, Self { offset: self.offset + low.bytes, ..low }]
    }

    fn enclosing(self) -> impl Iterator<Item = Self> {
        let double = |it: &Self| {
            let bytes = it.bytes * 2;
            (bytes <= WIDEST).then_some(Self { offset: it.offset / bytes * bytes, bytes, ..*it })
        };
        std::iter::successors(double(&self), double)
    }

    /// The type of its register. A byte lives in the low half of one, below junk.
    fn ty(self) -> Type {
        match self.bytes {
            1 | 2 => Type::B16,
            4 => Type::B32,
            8 => Type::B64,
            _ => Type::B128,
        }
    }
}

struct SlotAccess {
    slot: Id,
    offset: u64,
    transfer: Transfer,
    is_store: bool,
}

impl SlotAccess {
    fn lanes(&self) -> impl Iterator<Item = (Piece, &Lane)> {
        let (slot, bytes) = (self.slot, self.transfer.ty.bytes());
        let piece = move |index| Piece { slot, offset: self.offset + index * bytes, bytes };
        (0..).map(piece).zip(&self.transfer.lanes)
    }
}

/// Returns whether any slot was promoted.
pub(in crate::optimise) fn promote_slots(routine: &mut Routine, context: &mut Context) -> bool {
    let accesses = promotable_accesses(routine, context);
    if accesses.is_empty() {
        return false;
    }
    let mut pieces = Pieces::default();
    for access in accesses.values() {
        for (piece, _) in access.lanes() {
            pieces.halved.extend(piece.enclosing());
            pieces.stored.extend(access.is_store.then_some(piece));
        }
    }
    Emitter::rewrite(routine, context, |emitter, at, op| {
        let Some(access) = accesses.get(&at) else { return emitter.keep(op) };
        for (piece, lane) in access.lanes() {
            let mut mover = Mover { pieces: &mut pieces, emitter, guard: op.guard.as_ref() };
            match access.is_store {
                true => mover.store(piece, lane, access.transfer.ty),
                false => mover.load(piece, lane, access.transfer.ty),
            }
        }
    });
    true
}

/// The accesses of all slots that qualify, by their position in the code.
fn promotable_accesses(routine: &Routine, context: &Context) -> FxHashMap<usize, SlotAccess> {
    let values = Values::new(routine, context);
    let slot_of = |id| match values.of_local(id) {
        Value::Pointer(pointer) => pointer.slot,
        _ => None,
    };
    // A debugger looks for the function's own variables in its frame.
    let is_pinned = |(_, local): (Id, &Local)| {
        local.kind != Kind::Slot || context.is_debug && local.name.is_some()
    };
    let mut stays = Vec::from_iter(routine.locals.iter().map(is_pinned));
    routine.results.iter().filter_map(|&id| slot_of(id)).for_each(|it| stays[it.index()] = true);
    let mut accesses = FxHashMap::default();
    for (at, op) in routine.numbered_ops() {
        if matches!(op.facts.operation, Operation::Compare(_)) {
            continue;
        }
        let access = slot_access(op, routine, &values, context);
        let address = access.as_ref().and_then(|_| op.address_position());
        let derived =
            op.destination(&routine.locals).filter(|_| op.facts.is_pure).and_then(slot_of);
        for (position, term) in op.operands.iter().enumerate() {
            term.each_local(&mut |id| match slot_of(id) {
                Some(slot) if Some(position) != address && Some(slot) != derived => {
                    stays[slot.index()] = true;
                }
                _ => {}
            });
        }
        accesses.extend(access.map(|access| (at, access)));
    }
    accesses.retain(|_, access| !stays[access.slot.index()]);
    accesses
}

fn slot_access(
    op: &Op,
    routine: &Routine,
    values: &Values,
    context: &Context,
) -> Option<SlotAccess> {
    let pointer = values.address(op)?;
    let (slot, offset) = (pointer.slot?, pointer.offset?);
    let transfer = Transfer::of(op, &routine.locals, context)?;
    let space = (!pointer.is_generic).then_some(Space::Local);
    let is_sound =
        op.facts.semantics.space == space && transfer.fits(offset, routine.locals[slot].size());
    let is_store = op.facts.operation == Operation::Store;
    is_sound.then_some(SlotAccess { slot, offset: offset.cast_unsigned(), transfer, is_store })
}

#[derive(Default)]
struct Pieces {
    /// Pieces of which some access takes only a part.
    halved: FxHashSet<Piece>,
    stored: FxHashSet<Piece>,
    registers: FxHashMap<Piece, Id>,
}

/// Replaces one lane of an access. Only what outlives it is written under its guard.
struct Mover<'a, 'e, 'm> {
    pieces: &'a mut Pieces,
    emitter: &'a mut Emitter<'e, 'm>,
    guard: Option<&'a Term>,
}

impl Mover<'_, '_, '_> {
    fn load(&mut self, piece: Piece, lane: &Lane, ty: Type) {
        if lane.term == Term::Sink {
            return;
        }
        let (to, from) = (lane.term.clone(), self.read(piece));
        if lane.bits == piece.ty().bits() && ty.bits() > 8 {
            return self.emitter.copy(self.guard, lane.bits, to, from);
        }
        let sign = if ty.is_signed() { 's' } else { 'u' };
        let extend = format!("cvt.{sign}{}.{sign}{}", lane.bits, ty.bits());
        self.emitter.emit(self.guard, &extend, [to, from]);
    }

    fn store(&mut self, piece: Piece, lane: &Lane, ty: Type) {
        let bits = piece.ty().bits();
        let value = match lane.term {
            Term::Constant(constant) => self.constant(constant, ty, piece.ty()),
            ref register if lane.bits == bits => register.clone(),
            ref register => {
                let chop = format!("cvt.u{bits}.u{}", lane.bits);
                self.compute(piece.ty(), &chop, register.clone())
            }
        };
        self.write(piece, value);
    }

    fn constant(&mut self, constant: Constant, ty: Type, register: Type) -> Term {
        let Some(integer) = constant.integer() else {
            return self.compute(register, &format!("mov{ty}"), Term::Constant(constant));
        };
        let spare = 64 - ty.bits();
        self.compute(register, &format!("mov{register}"), Term::integer(integer << spare >> spare))
    }

    fn read(&mut self, piece: Piece) -> Term {
        if !self.pieces.halved.contains(&piece) {
            // Padding is read but never written. Zero spares ptxas a register without a value.
            let mut holders = piece.enclosing().chain([piece]);
            return match holders.any(|it| self.pieces.stored.contains(&it)) || piece.bytes == WIDEST
            {
                true => self.register(piece),
                false => self.constant(Constant::Signed(0), piece.ty(), piece.ty()),
            };
        }
        let [low, high] = piece.halves().map(|half| self.read(half));
        if piece.bytes > 2 {
            let pack = format!("mov{}", piece.ty());
            return self.compute(piece.ty(), &pack, Term::Group(Brackets::Vector, vec![low, high]));
        }
        let low = self.on_halfwords("and.b16", low, Term::integer(0xff));
        let high = self.on_halfwords("shl.b16", high, Term::integer(8));
        self.on_halfwords("or.b16", low, high)
    }

    fn write(&mut self, piece: Piece, value: Term) {
        if !self.pieces.halved.contains(&piece) {
            let register = self.register(piece);
            return self.emitter.copy(self.guard, piece.ty().bits(), register, value);
        }
        let halves = piece.halves();
        let parts = if piece.bytes > 2 {
            let parts = halves.map(|half| Term::from(self.emitter.register(half.ty())));
            let unpacked = Term::Group(Brackets::Vector, parts.to_vec());
            self.emitter.copy(None, piece.ty().bits(), unpacked, value);
            parts
        } else {
            [value.clone(), self.on_halfwords("shr.b16", value, Term::integer(8))]
        };
        halves.into_iter().zip(parts).for_each(|(half, part)| self.write(half, part));
    }

    fn register(&mut self, piece: Piece) -> Term {
        let register = self.pieces.registers.entry(piece);
        Term::from(*register.or_insert_with(|| self.emitter.register(piece.ty())))
    }

    fn compute(&mut self, ty: Type, mnemonic: &str, operand: Term) -> Term {
        let result = Term::from(self.emitter.register(ty));
        self.emitter.emit(None, mnemonic, [result.clone(), operand]);
        result
    }

    fn on_halfwords(&mut self, mnemonic: &str, left: Term, right: Term) -> Term {
        let result = Term::from(self.emitter.register(Type::B16));
        self.emitter.emit(None, mnemonic, [result.clone(), left, right]);
        result
    }
}
