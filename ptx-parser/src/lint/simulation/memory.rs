//! Loads, stores and copies. Private memory holds values; of shared memory only the accesses are followed.

use std::ops::Range;

use super::action::{Access, AccessKind, Strength};
use super::execute::Instance;
use super::history::{Event, Flight};
use super::launch::Misfit;
use super::machine::{Cell, Machine};
use super::operator::{Function, Operator};
use super::program::SharedVariable;
use super::value::{Taint, Value};
use super::vectors::VectorId;
use crate::ast::Space;

/// The addresses given to variables. Each has a slot to itself, so an address tells its variable.
const SHARED: Range<i64> = 0x5000_0000..0x6000_0000;
pub(super) const PRIVATE: Range<i64> = 0x6000_0000..0x7000_0000;
const SHARED_SLOT: i64 = 1 << 20;
const PRIVATE_SLOT: i64 = 1 << 14;
/// More shared memory than any GPU gives a block.
const DYNAMIC_BYTES: u64 = 1 << 18;

/// The answer of `isspacep`.
pub(super) fn is_in(address: Value, space: Space) -> Value {
    let spaces = [(SHARED, Space::Shared), (PRIVATE, Space::Local)];
    match spaces.iter().find(|(range, _)| range.contains(&address.offset)) {
        Some(&(_, actual)) => Value::constant(-i64::from(actual == space)),
        None => Value::opaque(space, &[address]),
    }
}

impl Machine<'_> {
    /// A variable starts in the middle of its slot, as an address may pass below it on the way.
    pub(super) fn shared_address(&mut self, variable: SharedVariable) -> Value {
        let is_same = |it: &SharedVariable| *it == variable || it.size.or(variable.size).is_none();
        let slot = self.shared.iter().position(is_same).unwrap_or(self.shared.len());
        let address = SHARED.start + slot as i64 * SHARED_SLOT + SHARED_SLOT / 2;
        if !SHARED.contains(&address) {
            return Value::UNKNOWN;
        }
        if slot == self.shared.len() {
            self.shared.push(variable);
        }
        Value::constant(address)
    }

    pub(super) fn allocate(&mut self, bytes: u64) -> Value {
        let address = self.path.stack_top;
        if bytes > PRIVATE_SLOT as u64 || !PRIVATE.contains(&address) {
            return Value::UNKNOWN;
        }
        self.path.stack_top += PRIVATE_SLOT;
        Value::constant(address)
    }

    /// Forgets the contents of the private variable that an address leads into.
    pub(super) fn forget_private(&mut self, address: Value) {
        let start = address.offset & -PRIVATE_SLOT;
        self.remove_private(start..start.saturating_add(PRIVATE_SLOT));
    }

    fn remove_private(&mut self, range: Range<i64>) {
        while let Some((&start, &(bytes, _))) = self.path.private.range(..range.end).next_back()
            && start + bytes > range.start
        {
            self.path.private.remove(&start);
        }
    }

    pub(super) fn access(&mut self, it: &Instance, access: Access) {
        let [address, stored] = self.inputs(it);
        if PRIVATE.contains(&address.offset) && access.space != Some(Space::Global) {
            return self.access_private(it, access, address);
        }
        if access.rows.is_some() {
            self.converge(&it.group);
        }
        if matches!(access.space, None | Some(Space::Shared)) && SHARED.contains(&address.offset) {
            let mut it = *it;
            if let Some(rows) = access.rows {
                let lanes = u32::MAX >> (32 - rows);
                let threads = self.vectors.set(it.group.threads).map(|it| it & lanes);
                it.group.threads = self.vectors.set_id(threads);
            }
            let stored = if access.kind == AccessKind::Write { stored } else { Value::UNKNOWN };
            self.access_shared(&it, access, address, stored, None);
        }
        if access.rows.is_some() {
            self.converge(&it.group);
        }
        let step = i64::from(access.bytes) / it.outputs().len().max(1) as i64;
        for position in 0..it.outputs().len() {
            let value = match address.taint {
                _ if access.strength != Strength::Weak => Value::tainted(Taint::Polled),
                _ if access.rows.is_some() => Value::tainted(Taint::Data),
                Taint::None if address.is_uniform() => {
                    // Other threads may have changed it by the next barrier.
                    let is_constant = matches!(access.space, Some(Space::Param | Space::Const));
                    let epoch = if is_constant { 0 } else { self.path.epoch };
                    let offset = address.offset.wrapping_add(step * position as i64);
                    Value::unknown_uniform((address.symbol, offset, step, epoch))
                }
                Taint::None => Value { loaded_from: address.vector, ..Value::tainted(Taint::Data) },
                Taint::Data | Taint::Index => Value::tainted(Taint::Data),
                Taint::Unknown | Taint::Polled => Value::UNKNOWN,
            };
            self.write(it, position, value);
        }
    }

    fn access_private(&mut self, it: &Instance, access: Access, address: Value) {
        let is_plain = access.rows.is_none() && access.kind != AccessKind::Update;
        let Some(start) = address.as_constant().filter(|_| is_plain) else {
            if access.kind != AccessKind::Read {
                self.forget_private(address);
            }
            return self.write_all(it, Value::UNKNOWN);
        };
        let elements =
            if access.kind == AccessKind::Read { it.outputs() } else { &it.inputs()[1..] };
        let bytes = i64::from(access.bytes) / elements.len().max(1) as i64;
        for (position, &term) in elements.iter().enumerate() {
            let start = start + bytes * position as i64;
            let old = self.path.private.get(&start).filter(|it| it.0 == bytes).map(|it| it.1);
            if access.kind == AccessKind::Read {
                let value = old.map_or(Value::UNKNOWN, |it| it.value);
                let extend = access.ty.map(|ty| Operator::new(Function::Convert, ty));
                let value = extend.map_or(value, |extend| self.vectors.evaluate(extend, &[value]));
                self.write(it, position, value);
                continue;
            }
            // A call's arguments are written just for it, so they are no more in doubt than the call.
            let is_argument = access.space == Some(Space::Param) && old.is_none();
            let doubt = if is_argument { Taint::None } else { it.group.doubt };
            let value = self.read(it.cells, term).tainted_by(doubt);
            let cell = self.overwritten(old.unwrap_or(Cell::UNWRITTEN), value, it.group.threads);
            if old.is_none() {
                self.remove_private(start..start + bytes);
            }
            self.path.private.insert(start, (bytes, cell));
        }
    }

    /// `cp.async` writes some time before its group is waited for.
    pub(super) fn copy_asynchronously(&mut self, it: &Instance) {
        let [address, source, bytes] = self.inputs(it);
        let Some(bytes @ 1..=16) = bytes.as_constant() else { return };
        let loaded_from = if source.taint == Taint::None { source.vector } else { VectorId::ZERO };
        let stored = Value { loaded_from, ..Value::tainted(Taint::Data) };
        let flight = Flight::Grouped { bulk: false, commits: 0 };
        self.access_shared(it, copy(AccessKind::Write, bytes), address, stored, Some(flight));
    }

    /// Only the tensor map knows how much a tensor copy moves, but it is at least 16 bytes.
    pub(super) fn copy_in_bulk(&mut self, it: &Instance, tensor: bool) {
        let [to, from, third, fourth] = self.inputs(it);
        let (bytes, mbarrier) = if tensor { (None, third) } else { (third.as_constant(), fourth) };
        let bytes = bytes.unwrap_or(16).min(u16::MAX.into());
        if SHARED.contains(&from.offset) && !SHARED.contains(&to.offset) && bytes > 0 {
            let flight = Flight::Grouped { bulk: true, commits: 0 };
            self.access_shared(
                it,
                copy(AccessKind::Read, bytes),
                from,
                Value::UNKNOWN,
                Some(flight),
            );
        } else if let Some(barrier) = self.mbarrier(mbarrier).filter(|_| bytes > 0) {
            let flight = Some(Flight::Tracked(barrier));
            self.access_shared(it, copy(AccessKind::Write, bytes), to, Value::UNKNOWN, flight);
        }
    }

    /// Nothing orders the use of an mbarrier after its initialisation but another barrier.
    pub(super) fn access_mbarrier(&mut self, it: &Instance, kind: AccessKind, strength: Strength) {
        let [address, count] = self.inputs(it);
        self.access_shared(it, Access { strength, ..copy(kind, 8) }, address, count, None);
    }

    fn access_shared(
        &mut self,
        it: &Instance,
        access: Access,
        address: Value,
        stored: Value,
        flight: Option<Flight>,
    ) {
        if address.taint.max(it.group.doubt) > Taint::Data || !SHARED.contains(&address.offset) {
            return;
        }
        let slot = (address.offset - SHARED.start) / SHARED_SLOT;
        let Some(&variable) = self.shared.get(slot as usize) else { return };
        let address = address.plus(-(SHARED.start + slot * SHARED_SLOT + SHARED_SLOT / 2));
        let Some(footprint) = self.footprints.of(self.vectors, address.vector, it.group.threads)
        else {
            return;
        };
        let (low, high) = self.footprints.range(footprint);
        let end = address.offset + high + i64::from(access.bytes);
        let is_certain = address.taint.max(it.group.doubt) == Taint::None;
        let size = variable.size.unwrap_or(DYNAMIC_BYTES) as i64;
        if address.symbol == 0 && end > size {
            // No smaller block helps if every thread is past the end, as on a trip that a loop never makes.
            let is_partly_inside = end - (high - low) <= size;
            if is_certain && is_partly_inside && self.launch.may_be_smaller() {
                self.misfit = Some(Misfit::TooLarge);
            }
            return;
        }
        if address.symbol != 0 || address.offset + low >= 0 {
            let (threads, doubt) = (it.group.threads, it.group.doubt);
            let span = it.step.span;
            self.observe(Event {
                span,
                access,
                variable: slot as usize,
                address,
                footprint,
                threads,
                doubt,
                stored,
                flight,
            });
        }
    }
}

fn copy(kind: AccessKind, bytes: i64) -> Access {
    let (strength, space) = (Strength::Weak, Some(Space::Shared));
    Access { kind, strength, space, bytes: bytes as u16, ty: None, rows: None }
}
