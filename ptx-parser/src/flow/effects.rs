//! What each instruction reads and writes.

use std::ops::Range;

use super::Lists;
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

#[derive(Clone, Copy, Debug, Default)]
struct Facts {
    /// `Some(negated)` if the first read is the guard.
    guard: Option<bool>,
    known: bool,
    pure: bool,
    overwrites: bool,
    whole: bool,
}

/// The registers that each statement of a body reads and writes, by the statement's index.
///
/// An instruction that the ISA table lacks is taken to read every register that it names, and perhaps to
/// write it. Statements that are not instructions read and write nothing.
#[derive(Clone, Debug)]
pub struct Effects {
    reads: Lists<Access>,
    writes: Lists<Access>,
    facts: Vec<Facts>,
    addresses: Vec<(usize, OperandUse)>,
}

impl Effects {
    /// Looks up every instruction of a body. One `mnemonics` serves all functions that share `names`.
    pub fn new(body: &Body, bindings: &Bindings, names: &Names, mnemonics: &mut Mnemonics) -> Self {
        let count = body.statements.len();
        let this = Self {
            reads: Lists::with_capacity(count, 2 * count),
            writes: Lists::with_capacity(count, count),
            facts: Vec::with_capacity(count),
            addresses: Vec::new(),
        };
        let mut collector = Collector { body, bindings, out: this, facts: Facts::default() };
        for statement in &body.statements {
            if let Some(instruction) = statement.instruction() {
                collector.add(instruction, names, mnemonics);
            }
            collector.out.reads.close();
            collector.out.writes.close();
            collector.out.facts.push(std::mem::take(&mut collector.facts));
        }
        collector.out
    }

    /// The registers read, in written order: the guard, values, and those in addresses.
    #[inline]
    pub fn reads(&self, statement: usize) -> &[Access] {
        &self.reads[statement]
    }

    /// The registers that may be written, in written order.
    #[inline]
    pub fn writes(&self, statement: usize) -> &[Access] {
        &self.writes[statement]
    }

    /// Whether nothing survives of what the written registers held.
    ///
    /// Not so under a guard, for a write to a part such as `v.x`, or for an unknown instruction.
    #[inline]
    pub fn overwrites(&self, statement: usize) -> bool {
        self.facts[statement].overwrites
    }

    /// The guard, if there is one and it is a register.
    #[inline]
    pub fn guard(&self, statement: usize) -> Option<Guard> {
        let negated = self.facts[statement].guard?;
        Some(Guard { predicate: self.reads(statement).first()?.register, negated })
    }

    /// Whether this is an instruction of the ISA table, so that its reads and writes are exact.
    #[inline]
    pub fn is_known(&self, statement: usize) -> bool {
        self.facts[statement].known
    }

    /// Whether this is an instruction that does nothing but write its results.
    ///
    /// One that reads a special register such as `%clock` is pure, but gives a new result each time.
    #[inline]
    pub fn is_pure(&self, statement: usize) -> bool {
        self.facts[statement].pure
    }

    /// Whether the statement overwrites its registers whenever it runs.
    pub(crate) fn writes_whole_registers(&self, statement: usize) -> bool {
        self.facts[statement].whole
    }

    /// The reads that pass a test, with their statements, in written order. It is quick if few do.
    pub(crate) fn reads_where(
        &self,
        test: impl Fn(&Access) -> bool,
    ) -> impl Iterator<Item = (usize, &Access)> {
        let reads = self.reads.items().iter().enumerate().filter(move |(_, read)| test(read));
        reads.map(|(number, read)| (self.reads.key_of(number), read))
    }

    /// The addresses of all known instructions with their statements, in written order.
    pub(crate) fn addresses(&self) -> &[(usize, OperandUse)] {
        &self.addresses
    }

    /// The positions of a statement's writes among all writes of the body.
    #[inline]
    pub(super) fn write_numbers(&self, statement: usize) -> Range<usize> {
        self.writes.range(statement)
    }

    pub(super) fn write_count(&self) -> usize {
        self.writes.items().len()
    }
}

struct Collector<'a> {
    body: &'a Body,
    bindings: &'a Bindings,
    out: Effects,
    /// Those of the statement at hand.
    facts: Facts,
}

impl Collector<'_> {
    #[inline]
    fn add(&mut self, instruction: &Instruction, names: &Names, mnemonics: &mut Mnemonics) {
        let pool = &self.body.operands;
        if let Some(guard) = instruction.guard
            && let Binding::Register(register) = self.bindings[guard]
        {
            self.out.reads.push(Access { register, operand: guard });
            self.facts.guard = Some(matches!(pool.get(guard), Operand::Not(_)));
        }
        let mnemonic = mnemonics.resolve(names, instruction.mnemonic);
        self.facts.whole = true;
        self.facts.known = if let Some(call) = Call::of(instruction, pool, names) {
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
                    self.add_operand(operand.id, operand.role);
                    if operand.role.is_address() {
                        self.out.addresses.push((self.out.facts.len(), operand));
                    }
                },
            )
        };
        if !self.facts.known {
            self.add_operands(instruction.operands, Role::Update);
        }
        self.facts.whole &= self.facts.known;
        self.facts.pure = self.facts.known && mnemonic.is_pure();
        self.facts.overwrites = self.facts.whole && instruction.guard.is_none();
    }

    #[inline(never)]
    fn add_operands(&mut self, list: OperandList, role: Role) {
        list.iter().for_each(|operand| self.add_operand(operand, role));
    }

    #[inline(always)]
    fn add_operand(&mut self, operand: OperandId, role: Role) {
        let written = self.body.operands.get(operand);
        if let Binding::Register(register) = self.bindings[operand] {
            if role.reads() {
                self.out.reads.push(Access { register, operand });
            }
            if role.writes() {
                self.out.writes.push(Access { register, operand });
                self.facts.whole &= matches!(written, Operand::Name(_));
            }
        }
        match written {
            Operand::Name(_) | Operand::Constant(_) => {}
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
