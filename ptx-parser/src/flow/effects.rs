//! What each instruction reads and writes.

use std::ops::Range;

use crate::ast::{Body, Call, Instruction, Names, Operand, OperandId, OperandList};
use crate::isa::{Mnemonics, OperandUse, Role};
use crate::scope::{Binding, Bindings, LocalId};

/// A register that an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The register.
    pub register: LocalId,
    /// The operand that names it.
    pub operand: OperandId,
}

/// The condition under which an instruction runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Guard {
    /// The predicate register.
    pub predicate: LocalId,
    /// Whether the instruction runs where the predicate is false.
    pub negated: bool,
}

impl Guard {
    /// The guard that holds where this one does not.
    #[must_use]
    pub fn opposite(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

/// What is known of one statement.
#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    /// Where its accesses start. They end where those of the next entry start.
    first_read: u32,
    first_write: u32,
    /// `Some(negated)` if the first read is the guard.
    guard: Option<bool>,
    known: bool,
    pure: bool,
    overwrites: bool,
    whole: bool,
}

/// The accesses of one statement, for a walk over many.
pub(crate) struct Accesses<'a> {
    pub(crate) statement: usize,
    pub(crate) reads: &'a [Access],
    pub(crate) writes: &'a [Access],
    /// As [`Effects::overwrites`].
    pub(crate) overwrites: bool,
}

/// The registers that each statement of a body reads and writes, by the statement's index.
///
/// An instruction that the ISA table lacks is taken to read every register that it names, and perhaps to
/// write it. Statements that are not instructions read and write nothing.
#[derive(Clone, Debug)]
pub struct Effects {
    reads: Vec<Access>,
    writes: Vec<Access>,
    /// One for each statement, and one for the end.
    entries: Vec<Entry>,
    addresses: Vec<(usize, OperandUse)>,
}

impl Effects {
    /// Looks up every instruction of a body. One `mnemonics` serves all functions that share `names`.
    pub fn new(body: &Body, bindings: &Bindings, names: &Names, mnemonics: &mut Mnemonics) -> Self {
        let count = body.statements.len();
        let this = Self {
            reads: Vec::with_capacity(2 * count),
            writes: Vec::with_capacity(count),
            entries: Vec::with_capacity(count + 1),
            addresses: Vec::with_capacity(count / 4),
        };
        let mut collector = Collector { body, bindings, out: this, is_partial: false };
        for statement in &body.statements {
            let entry = match statement.instruction() {
                Some(instruction) => collector.add(instruction, names, mnemonics),
                None => collector.empty_entry(),
            };
            collector.out.entries.push(entry);
        }
        collector.out.entries.push(collector.empty_entry());
        collector.out
    }

    /// The registers read, in written order: the guard, values, and those in addresses.
    #[inline]
    pub fn reads(&self, statement: usize) -> &[Access] {
        let [own, next] = [statement, statement + 1].map(|at| self.entries[at].first_read);
        &self.reads[own as usize..next as usize]
    }

    /// The registers that may be written, in written order.
    #[inline]
    pub fn writes(&self, statement: usize) -> &[Access] {
        &self.writes[self.write_numbers(statement)]
    }

    /// The accesses of consecutive statements.
    #[inline]
    pub(crate) fn of(
        &self,
        statements: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = Accesses<'_>> {
        let entries = self.entries[statements.start..=statements.end].array_windows();
        entries.zip(statements).map(|([own, next], statement)| Accesses {
            statement,
            reads: &self.reads[own.first_read as usize..next.first_read as usize],
            writes: &self.writes[own.first_write as usize..next.first_write as usize],
            overwrites: own.overwrites,
        })
    }

    /// Whether nothing survives of what the written registers held.
    ///
    /// Not so under a guard, for a write to a part such as `v.x`, or for an unknown instruction.
    #[inline]
    pub fn overwrites(&self, statement: usize) -> bool {
        self.entries[statement].overwrites
    }

    /// The guard, if there is one and it is a register.
    #[inline]
    pub fn guard(&self, statement: usize) -> Option<Guard> {
        let negated = self.entries[statement].guard?;
        Some(Guard { predicate: self.reads(statement).first()?.register, negated })
    }

    /// Whether this is an instruction of the ISA table, so that its reads and writes are exact.
    #[inline]
    pub fn is_known(&self, statement: usize) -> bool {
        self.entries[statement].known
    }

    /// Whether this is an instruction that does nothing but write its results.
    ///
    /// One that reads a special register such as `%clock` is pure, but gives a new result each time.
    #[inline]
    pub fn is_pure(&self, statement: usize) -> bool {
        self.entries[statement].pure
    }

    /// Whether the statement overwrites its registers whenever it runs.
    pub(crate) fn writes_whole_registers(&self, statement: usize) -> bool {
        self.entries[statement].whole
    }

    /// The reads that pass a test, with their statements, in written order. It is quick if few do.
    pub(crate) fn reads_where(
        &self,
        test: impl Fn(&Access) -> bool,
    ) -> impl Iterator<Item = (usize, &Access)> {
        let reads = self.reads.iter().enumerate().filter(move |(_, read)| test(read));
        reads.map(|(number, read)| {
            (self.entries.partition_point(|it| it.first_read as usize <= number) - 1, read)
        })
    }

    /// The addresses of all known instructions with their statements, in written order.
    pub(crate) fn addresses(&self) -> &[(usize, OperandUse)] {
        &self.addresses
    }

    /// The positions of a statement's writes among all writes of the body.
    #[inline]
    pub(super) fn write_numbers(&self, statement: usize) -> Range<usize> {
        self.first_write_number(statement)..self.first_write_number(statement + 1)
    }

    /// How many writes come before a statement, or before the end of the body.
    #[inline]
    pub(super) fn first_write_number(&self, statement: usize) -> usize {
        self.entries[statement].first_write as usize
    }

    pub(super) fn write_count(&self) -> usize {
        self.writes.len()
    }
}

struct Collector<'a> {
    body: &'a Body,
    bindings: &'a Bindings,
    out: Effects,
    /// Whether the instruction at hand writes only a part of a register.
    is_partial: bool,
}

impl Collector<'_> {
    #[inline]
    fn empty_entry(&self) -> Entry {
        let (first_read, first_write) = (self.out.reads.len() as u32, self.out.writes.len() as u32);
        Entry { first_read, first_write, ..Entry::default() }
    }

    #[inline]
    fn add(
        &mut self,
        instruction: &Instruction,
        names: &Names,
        mnemonics: &mut Mnemonics,
    ) -> Entry {
        let (pool, mut entry) = (&self.body.operands, self.empty_entry());
        if let Some(guard) = instruction.guard
            && let Binding::Register(register) = self.bindings[guard]
        {
            self.out.reads.push(Access { register, operand: guard });
            entry.guard = Some(matches!(pool.get(guard), Operand::Not(_)));
        }
        let mnemonic = mnemonics.resolve(names, instruction.mnemonic);
        self.is_partial = false;
        let call = mnemonic.is_call().then(|| Call::of(instruction, pool, names));
        let known = if let Some(Some(call)) = call {
            self.add_operands(call.results, Role::Write);
            self.add_operands(call.callee.into(), Role::Read);
            self.add_operands(call.arguments, Role::Read);
            true
        } else {
            mnemonic.operands(
                pool,
                instruction,
                #[inline(always)]
                |operand| {
                    if operand.role.is_address() {
                        self.out.addresses.push((self.out.entries.len(), operand));
                    }
                    self.add_operand(operand.id, operand.role);
                },
            )
        };
        if !known {
            self.add_operands(instruction.operands, Role::Update);
        }
        let whole = known && !self.is_partial;
        let (pure, overwrites) =
            (known && mnemonic.is_pure(), whole && instruction.guard.is_none());
        Entry { known, pure, overwrites, whole, ..entry }
    }

    #[inline(never)]
    fn add_operands(&mut self, list: OperandList, role: Role) {
        list.iter().for_each(|operand| self.add_operand(operand, role));
    }

    #[inline(always)]
    fn add_operand(&mut self, operand: OperandId, role: Role) {
        let is_name = self.body.operands.is_name(operand);
        if let Binding::Register(register) = self.bindings[operand] {
            if role.reads() {
                self.out.reads.push(Access { register, operand });
            }
            if role.writes() {
                self.out.writes.push(Access { register, operand });
                self.is_partial |= !is_name;
            }
        }
        if is_name {
            return;
        }
        match self.body.operands.get(operand) {
            Operand::Vector(list) | Operand::List(list) | Operand::Pair(list) => {
                self.add_operands(list, role);
            }
            Operand::Address(list) | Operand::UnifiedAddress(list) => {
                self.add_operands(list, Role::Read);
            }
            Operand::Element(_, index) => self.add_operands(index.into(), Role::Read),
            _ => {}
        }
    }
}
