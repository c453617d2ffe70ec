//! The [`Semantics`] of each mnemonic, in the terms that the passes ask for.

use ptx_parser::ast::{Instruction, Names, OperandId, Operands, Space, Symbol};
use ptx_parser::isa::{self, Operation, Role, Semantics};
use rustc_hash::FxHashMap;

/// How much a load, store or atomic asks for besides moving bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::optimise) enum Access {
    /// Nothing: a register could stand in for the memory.
    Simple,
    /// An order or an atomic operation, which `.shared` and `.global` both offer.
    Ordered,
    /// Something else, so it is left as it is.
    Special,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::optimise) struct Facts {
    pub(in crate::optimise) semantics: Semantics,
    /// What it does, where arithmetic counts only if it is on whole integers and wraps.
    pub(in crate::optimise) operation: Operation,
    pub(in crate::optimise) access: Option<Access>,
    /// Whether the instruction table has it.
    pub(in crate::optimise) is_known: bool,
    /// Whether all it does is to compute what it writes from what it reads.
    pub(in crate::optimise) is_pure: bool,
}

impl Facts {
    fn new(mnemonic: &str, is_pure: bool) -> Self {
        let semantics = Semantics::of(mnemonic);
        let is_wide = semantics.last_type.is_some_and(|it| it.bits() == 64);
        let operation = match semantics.on_integers() {
            _ if semantics.sets_carry => Operation::Other,
            Operation::Move if semantics.lanes > 1 => Operation::Other,
            Operation::ToGeneric(_) | Operation::FromGeneric(_)
                if !is_wide || semantics.has_other_modifiers =>
            {
                Operation::Other
            }
            operation => operation,
        };
        // `ldu` has no forms for most state spaces.
        let access = access(&semantics)
            .map(|it| if mnemonic.starts_with("ldu") { Access::Special } else { it });
        Self { semantics, operation, access, is_known: true, is_pure }
    }

    pub(in crate::optimise) fn is_param(&self) -> bool {
        self.semantics.space == Some(Space::Param)
    }
}

fn access(it: &Semantics) -> Option<Access> {
    let is_atomic = match it.operation {
        Operation::Load | Operation::Store => false,
        Operation::Atomic => true,
        _ => return None,
    };
    let is_usual = it.last_type.is_some_and(|ty| ty.bytes() * u64::from(it.lanes) <= 16)
        && it.lanes <= if is_atomic { 1 } else { 4 };
    Some(match is_usual && !it.has_other_modifiers {
        false => Access::Special,
        true if is_atomic || it.is_ordered => Access::Ordered,
        true => Access::Simple,
    })
}

#[derive(Default)]
pub(in crate::optimise) struct Mnemonics {
    pub(super) table: isa::Mnemonics,
    facts: FxHashMap<Symbol, Facts>,
}

impl Mnemonics {
    pub(in crate::optimise) fn facts(&mut self, mnemonic: Symbol, names: &Names) -> Facts {
        *self.facts.entry(mnemonic).or_insert_with(|| {
            Facts::new(names.text(mnemonic), self.table.resolve(names, mnemonic).is_pure())
        })
    }

    /// The facts about one instruction, and a bit for each operand that it may write.
    pub(super) fn roles(
        &mut self,
        it: &Instruction,
        pool: &Operands,
        names: &Names,
    ) -> (Facts, u32) {
        let (mut facts, mut writes) = (self.facts(it.mnemonic, names), 0);
        if facts.operation == Operation::Call {
            return (facts, 1);
        }
        let is_known = self.table.resolve(names, it.mnemonic).operands(pool, it, |operand| {
            facts.is_pure &= operand.role != Role::Update;
            let holds = |id: OperandId| {
                id == operand.id || pool.get(id).children().iter().any(|id| id == operand.id)
            };
            if operand.role.writes() {
                writes |= it.operands.iter().position(holds).map_or(u32::MAX, |at| 1 << at.min(31));
            }
        });
        if is_known {
            return (facts, writes);
        }
        let operation = Operation::Other;
        (Facts { operation, access: None, is_known, is_pure: false, ..facts }, u32::MAX)
    }
}
