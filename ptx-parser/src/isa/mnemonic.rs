//! What the table says about a mnemonic, worked out once for each that a module has.

use std::sync::Arc;

use super::assign::Assignment;
use super::candidate::{Candidate, Layout};
use super::catalogue;
use super::matching::Reading;
use super::place::Place;
use super::table::{Opcode, Role};
use crate::ast::{Instruction, Names, OperandId, Operands, Symbol, is_call};

/// More modifiers than any form has slots. A mnemonic with so many is refused unread.
const MAX_MODIFIERS: usize = 40;

/// The modifiers that follow the name of `opcode` in `text`.
pub(super) fn modifiers<'t>(opcode: &Opcode, text: &'t str) -> Vec<&'t str> {
    text[opcode.name.len()..].split('.').skip(1).take(MAX_MODIFIERS).collect()
}

/// A mnemonic as the table reads it. Cloning is cheap.
///
/// ```
/// use ptx_parser::isa::Mnemonic;
///
/// let load = Mnemonic::new("ld.v4.global.f32");
/// assert_eq!(load.opcode(), Some("ld"));
/// assert_eq!(load.modifier("space"), Some("global"));
/// assert_eq!(Mnemonic::new("ld.global.f31").opcode(), None);
/// ```
#[derive(Clone, Debug)]
pub struct Mnemonic(Arc<Meaning>);

#[derive(Debug)]
struct Meaning {
    candidates: Vec<Candidate>,
    is_pure: bool,
    is_call: bool,
    usual: Option<Vec<Place>>,
    /// Whether those places take any operand.
    is_plain: bool,
}

/// One named operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OperandUse {
    /// The operand. A vector, a list or an address has its registers inside it.
    pub id: OperandId,
    /// Its name in the instruction reference.
    pub name: &'static str,
    /// What the instruction does with it.
    pub role: Role,
    /// For an address, its state space: a modifier without its dot, `generic` or `tmem`.
    pub space: Option<&'static str>,
}

impl Mnemonic {
    /// Looks up an opcode with its modifiers, such as `ld.global.u32`.
    pub fn new(text: &str) -> Self {
        let read = |forgiving: bool| {
            catalogue::starting(text).find_map(|opcode| {
                let words = modifiers(opcode, text);
                let readings = opcode.forms.iter().map(|form| Reading::new(opcode, form, &words));
                let readings = readings.map(|it| if forgiving { it.forgiving(&words) } else { it });
                let found: Vec<_> =
                    readings.filter(Reading::fits).flat_map(Candidate::new).collect();
                (!found.is_empty() && words.len() < MAX_MODIFIERS).then_some(found)
            })
        };
        let candidates = read(false).or_else(|| read(true)).unwrap_or_default();
        let is_pure = !candidates.is_empty() && candidates.iter().all(|it| it.form().pure);
        let (usual, is_call) = (Place::usual(&candidates), is_call(text.as_bytes()));
        let is_plain = usual.iter().flatten().all(Place::is_plain);
        Self(Arc::new(Meaning { candidates, is_pure, is_call, usual, is_plain }))
    }

    /// The instruction's name, such as `cp.async.bulk`; `None` if no form has these modifiers.
    pub fn opcode(&self) -> Option<&'static str> {
        self.0.candidates.first().map(|candidate| candidate.opcode().name)
    }

    /// Whether this modifier, given without its dot, follows the instruction's name.
    pub fn has(&self, modifier: &str) -> bool {
        self.0
            .candidates
            .first()
            .is_some_and(|it| it.reading.written().any(|it| it.word == modifier))
    }

    /// The modifier, without its dot, in the slot that the instruction reference calls `slot`.
    pub fn modifier(&self, slot: &str) -> Option<&'static str> {
        self.0.candidates.first()?.reading.slot(slot)
    }

    /// Whether the instruction computes its results from its operands and does nothing else.
    ///
    /// A special register among the operands may still change between two reads.
    #[inline]
    pub fn is_pure(&self) -> bool {
        self.0.is_pure
    }

    #[inline]
    pub(crate) fn is_call(&self) -> bool {
        self.0.is_call
    }

    /// Calls `visit` with each operand of `instruction` but its guard, from left to right.
    ///
    /// Returns `false`, having visited nothing, if the table has no form for the instruction.
    #[inline]
    pub fn operands(
        &self,
        pool: &Operands,
        instruction: &Instruction,
        mut visit: impl FnMut(OperandUse),
    ) -> bool {
        let written = instruction.operands;
        let Some(usual) = self.0.usual.as_ref().filter(|usual| {
            usual.len() == written.len()
                && (self.0.is_plain
                    || usual.iter().zip(written.iter()).all(|(it, id)| it.takes(pool, id)))
        }) else {
            return self.unusual_operands(pool, instruction, &mut visit);
        };
        for (place, id) in usual.iter().zip(instruction.operands.iter()) {
            visit(place.used_by(id));
        }
        true
    }

    fn unusual_operands(
        &self,
        pool: &Operands,
        instruction: &Instruction,
        visit: &mut dyn FnMut(OperandUse),
    ) -> bool {
        let Some((candidate, assignment)) = self.by_shape(pool, instruction) else { return false };
        for (expected, id) in candidate.operands.iter().zip(assignment) {
            if let Some(id) = id {
                visit(Place::new(Layout::Plain, expected).used_by(id));
            }
        }
        true
    }

    /// The forms that have these modifiers.
    pub fn candidates(&self) -> &[Candidate] {
        &self.0.candidates
    }

    /// The form that the operands look most like, without regard to their declarations.
    pub(super) fn by_shape(
        &self,
        pool: &Operands,
        instruction: &Instruction,
    ) -> Option<(&Candidate, Assignment)> {
        let assigned = || {
            self.0
                .candidates
                .iter()
                .filter_map(|it| Some((it, it.assign(pool, instruction.operands).ok()?)))
        };
        let alone = self.0.candidates.len() == 1;
        assigned().find(|(it, ids)| alone || it.resembles(pool, ids)).or_else(|| assigned().next())
    }
}

/// A value for each of the few symbols of a module that are mnemonics.
#[derive(Clone, Debug)]
pub(super) struct BySymbol<T> {
    /// One more than the index into `values`, or 0.
    indices: Vec<u32>,
    values: Vec<T>,
}

impl<T> Default for BySymbol<T> {
    fn default() -> Self {
        Self { indices: Vec::new(), values: Vec::new() }
    }
}

impl<T> BySymbol<T> {
    #[inline(always)]
    pub(super) fn get_or_insert(&mut self, symbol: Symbol, make: impl FnOnce() -> T) -> &mut T {
        match self.indices.get(symbol.index()) {
            Some(&index @ 1..) => &mut self.values[index as usize - 1],
            _ => self.insert(symbol, make),
        }
    }

    #[cold]
    fn insert(&mut self, symbol: Symbol, make: impl FnOnce() -> T) -> &mut T {
        self.indices.resize(self.indices.len().max(symbol.index() + 1), 0);
        self.indices[symbol.index()] = self.values.len() as u32 + 1;
        self.values.push_mut(make())
    }
}

/// The mnemonics of one module, each looked up when it is first asked for.
#[derive(Clone, Debug, Default)]
pub struct Mnemonics(BySymbol<Mnemonic>);

impl Mnemonics {
    /// The mnemonic behind `symbol`. Every call must be for the same module.
    #[inline]
    pub fn resolve(&mut self, names: &Names, symbol: Symbol) -> &Mnemonic {
        self.0.get_or_insert(symbol, || Mnemonic::new(names.text(symbol)))
    }
}
