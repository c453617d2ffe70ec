//! Converts between typed instructions and the compact ones of the tree.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::instructions::{Instruction, MAX_MODIFIERS, MAX_OPERANDS, SCHEMAS};
use super::parts::{Key, Operation, Parts, Schema};
use crate::ast::{self, Names, Operand, OperandId, Operands, Symbol};
use crate::diagnostic::Diagnostic;
use crate::isa::candidate::{Candidate, Layout};
use crate::isa::check::modifiers::Complaint;
use crate::isa::mnemonic::{BySymbol, Mnemonic};
use crate::isa::table::{Form, Slot};
use crate::isa::{catalogue, codes};

/// Decodes and encodes the instructions of one module, and remembers each mnemonic that it meets.
#[derive(Debug, Default)]
pub struct Codec {
    decoded: BySymbol<(Mnemonic, Vec<Option<Fields>>)>,
    /// By the instruction with its modifiers, and a bit for each operand that is present.
    encoded: FxHashMap<(Key, u32), Plan>,
}

/// A candidate in the terms of its struct.
#[derive(Debug)]
struct Fields {
    key: Key,
    /// For each of the candidate's operands, the index of its field.
    operands: Vec<usize>,
}

/// How to write an instruction.
#[derive(Debug)]
struct Plan {
    mnemonic: Symbol,
    /// What goes between the commas, as the indices of fields.
    groups: Vec<(Layout, Vec<usize>)>,
}

impl Codec {
    /// The typed form of `instruction`; `None` if the table has no such mnemonic, or none with so many operands.
    ///
    /// A vector, a list and a plain address are each one operand, with their registers inside.
    #[inline]
    pub fn decode(
        &mut self,
        instruction: &ast::Instruction,
        names: &Names,
        pool: &Operands,
    ) -> Option<Instruction<OperandId>> {
        Instruction::from_parts(&self.take_apart(instruction, names, pool)?)
    }

    /// Adds the operands of `instruction` to `pool`, and gives its compact form, which has no guard.
    ///
    /// An address may be given with its brackets or without. Operand types are left to validation.
    ///
    /// # Errors
    ///
    /// If no form has these modifiers together with these operands. The diagnostic has no place.
    #[inline]
    pub fn encode(
        &mut self,
        instruction: &impl Operation<Operand>,
        names: &mut Names,
        pool: &mut Operands,
    ) -> Result<ast::Instruction, Box<Diagnostic>> {
        self.put_together(&instruction.parts(), names, pool)
    }

    fn take_apart(
        &mut self,
        instruction: &ast::Instruction,
        names: &Names,
        pool: &Operands,
    ) -> Option<Parts<OperandId>> {
        let (mnemonic, fields) = self.decoded.get_or_insert(instruction.mnemonic, || {
            let mnemonic = Mnemonic::new(names.text(instruction.mnemonic));
            let fields = mnemonic.candidates().iter().map(Fields::new).collect();
            (mnemonic, fields)
        });
        let (candidate, assignment) = mnemonic.by_shape(pool, instruction)?;
        let fields = fields[mnemonic.candidates().element_offset(candidate)?].as_ref()?;
        let mut operands = [None; MAX_OPERANDS];
        for (&field, id) in fields.operands.iter().zip(assignment) {
            operands[field] = id;
        }
        Some(Parts { key: fields.key, operands })
    }

    fn put_together(
        &mut self,
        parts: &Parts<Operand>,
        names: &mut Names,
        pool: &mut Operands,
    ) -> Result<ast::Instruction, Box<Diagnostic>> {
        let present =
            parts.operands.iter().rev().fold(0, |set, it| set << 1 | u32::from(it.is_some()));
        let plan = match self.encoded.entry((parts.key, present)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Plan::new(&parts.key, present, names)?),
        };
        let mut written = [Operand::Sink; MAX_OPERANDS];
        for (place, (layout, fields)) in written.iter_mut().zip(&plan.groups) {
            let members = fields.iter().filter_map(|&field| parts.operands[field]);
            *place = match (layout, parts.operands[fields[0]]) {
                (Layout::Plain, Some(only))
                | (
                    Layout::Address,
                    Some(
                        only @ (Operand::Address(_)
                        | Operand::UnifiedAddress(_)
                        | Operand::Element(..)),
                    ),
                ) => only,
                (Layout::Pair, _) => Operand::Pair(pool.list(members)),
                _ => Operand::Address(pool.list(members)),
            };
        }
        Ok(ast::Instruction::new(
            plan.mnemonic,
            pool.list(written[..plan.groups.len()].iter().copied()),
        ))
    }
}

impl Fields {
    fn new(candidate: &Candidate) -> Option<Self> {
        let index = SCHEMAS.iter().position(|schema| schema.name == candidate.opcode().name)?;
        let schema = &SCHEMAS[index];
        let mut key = Key { schema: index as u16, modifiers: [0; MAX_MODIFIERS] };
        for (code, (slot, words)) in key.modifiers.iter_mut().zip(schema.modifiers) {
            if let Some(word) = candidate.reading.slot(slot) {
                *code = words.iter().position(|it| *it == word)? as u16 + 1;
            }
        }
        let field = |name| schema.operands.iter().position(|operand| operand.0 == name);
        let operands =
            candidate.operands().iter().map(|it| field(it.name)).collect::<Option<_>>()?;
        Some(Self { key, operands })
    }
}

impl Plan {
    fn new(key: &Key, present: u32, names: &mut Names) -> Result<Self, Box<Diagnostic>> {
        let forms = catalogue::named(key.schema().name).map_or(&[][..], |opcode| &opcode.forms);
        let mut texts: Vec<_> = forms.iter().map(|form| spell(key, form)).collect();
        texts.sort_by_key(|text| text.1);
        for (text, _) in texts.iter().filter(|text| text.1 == 0) {
            if let Some(groups) =
                Mnemonic::new(text).candidates().iter().find_map(|it| lay_out(it, key, present))
            {
                return Ok(Self { mnemonic: names.symbol(text), groups });
            }
        }
        let closest = texts.first().map_or(key.schema().name, |text| &text.0);
        Err(refusal(key.schema(), closest, present).into())
    }
}

/// The mnemonic with its modifiers in the order of `form`, and how many slots and modifiers are left over.
fn spell(key: &Key, form: &Form) -> (String, usize) {
    let schema = key.schema();
    let mut left: Vec<_> = key.words().collect();
    let (mut words, mut gaps) = (vec![schema.name], 0);
    for slot in &form.slots {
        let own = |&(name, word): &(&str, &str)| name == slot.name && slot.find(word).is_some();
        match left.iter().position(own) {
            Some(at) => words.push(left.remove(at).1),
            None if is_implied(schema, slot) => words.push(&slot.values[0]),
            None => gaps += usize::from(!slot.optional),
        }
    }
    words.extend(left.iter().map(|it| it.1));
    (words.join("."), gaps + left.len())
}

/// Whether every form has the same modifier in this slot, so that the struct has no field for it.
fn is_implied(schema: &Schema, slot: &Slot) -> bool {
    schema.modifiers.iter().all(|field| field.0 != slot.name)
}

/// The groups of `candidate`, if it has these modifiers and a place for exactly these operands.
fn lay_out(candidate: &Candidate, key: &Key, present: u32) -> Option<Vec<(Layout, Vec<usize>)>> {
    let fields = Fields::new(candidate).filter(|fields| fields.key == *key)?;
    let is_present = |&at: &usize| present & 1 << fields.operands[at] != 0;
    let mut groups = Vec::new();
    for group in candidate.groups() {
        let given: Vec<_> =
            group.operands.clone().filter(is_present).map(|at| fields.operands[at]).collect();
        let complete =
            group.operands.clone().all(|at| is_present(&at) || candidate.operands()[at].optional);
        match (given.len(), group.layout) {
            (0, _) if group.optional => {}
            _ if !complete || given.is_empty() => return None,
            (1, Layout::Pair) => groups.push((Layout::Plain, given)),
            (_, layout) => groups.push((layout, given)),
        }
    }
    let placed: usize = groups.iter().map(|group| group.1.len()).sum();
    (placed == present.count_ones() as usize).then_some(groups)
}

fn refusal(schema: &Schema, text: &str, present: u32) -> Diagnostic {
    let mnemonic = Mnemonic::new(text);
    if mnemonic.candidates().is_empty() {
        return Complaint::new(text).unplaced();
    }
    let given = schema.operands.iter().enumerate().filter(|(at, _)| present & 1 << at != 0);
    let given: Vec<_> = given.map(|(_, operand)| operand.0).collect();
    let message = format!(
        "no form of `{text}` has these modifier fields and the operands `{}`",
        given.join(", ")
    );
    let mut diagnostic = Diagnostic::error(&codes::OPERAND_COUNT, message);
    diagnostic.help.extend(mnemonic.candidates().iter().map(|candidate| candidate.usage(text)));
    diagnostic.help.dedup();
    diagnostic
}
