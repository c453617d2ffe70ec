//! What becomes of each relocation.

use super::Relocator;
use crate::elf::{self, Home, Relocation, Role, symbol_type};
use crate::error::{damaged, refuse};
use crate::link::fields::{self, Field};
use crate::link::sections::Copy;
use crate::link::symbols::{CONSTANTS_SIZE, is_unified_table};
use crate::resolve::Id;
use crate::{Kind, Result, Space};

const VARIABLE_BANK: u64 = 3;
const LITERAL_BANK: u64 = 2;

pub(super) enum Action {
    Drop,
    /// Write this plus the addend, and the bank if the field has one.
    Apply {
        value: u64,
        bank: Option<u64>,
    },
    Clear,
    /// Leave it, against this symbol, with its addend raised by `shift`.
    Leave {
        kind: u32,
        symbol: u32,
        shift: u64,
    },
}

fn apply(value: u64) -> Action {
    Action::Apply { value, bank: None }
}

impl Relocator<'_, '_, '_> {
    pub(super) fn action(
        &self,
        copy: &Copy,
        patched: &elf::Section<'_>,
        relocation: Relocation,
    ) -> Result<Action> {
        let action = match self.program.objects()[copy.object].listed(relocation.symbol) {
            Some(symbol) => self.against_listed(copy, patched, relocation.kind, symbol),
            None => self.against_internal(copy.object, patched, relocation)?,
        };
        let Some(action) = action else {
            refuse!(
                "the relocation {:#x} in {} is not understood",
                relocation.kind,
                patched.name.escape_ascii()
            );
        };
        Ok(action)
    }

    /// For a section, a literal, or a symbol that the assembler declares for itself.
    fn against_internal(
        &self,
        object: usize,
        patched: &elf::Section<'_>,
        Relocation { kind, symbol: entry, .. }: Relocation,
    ) -> Result<Option<Action>> {
        let input = &self.program.objects()[object];
        let table = match self.mercury {
            Some(mercury) if patched.is_mercury() => mercury.table(object),
            _ => &input.table,
        };
        let raw = table.get(entry as usize).ok_or_else(|| damaged("a relocation has no symbol"))?;
        let home = match raw.home {
            Home::Section(index) => {
                Some((input.elf.sections[index as usize].role, self.sections.place(object, index)))
            }
            _ => None,
        };
        let is_final = !self.program.options.relocatable;
        let leave =
            |symbol: Option<u32>, shift| symbol.map(|symbol| Action::Leave { kind, symbol, shift });
        Ok(match home {
            _ if matches!(kind, fields::YIELD_OPCODE9_0 | fields::YIELD_CLEAR_PRED4_87)
                && entry == 0 =>
            {
                match (is_final, self.schedules_threads_apart) {
                    (false, _) => leave(Some(0), 0),
                    (true, true) => Some(Action::Drop),
                    (true, false) if kind == fields::YIELD_OPCODE9_0 => Some(apply(0)),
                    (true, false) => Some(Action::Clear),
                }
            }
            None if raw.is_dangling() => (patched.role == Role::Debug).then_some(Action::Drop),
            None if is_final && is_unified_table(raw.name) => {
                matches!(kind, fields::ABS56_16_34 | fields::MERCURY_ABS64).then_some(Action::Drop)
            }
            // Without constant variables, nvlink writes all ones.
            None if is_final && raw.name == CONSTANTS_SIZE => {
                Some(apply(self.sections.constants_size.unwrap_or(u64::MAX)))
            }
            Some((Role::ReservedShared, Some(place))) if !patched.is_mercury() => {
                Some(apply(place.offset))
            }
            None | Some((Role::ReservedShared, _)) => leave(self.symbols.of_driver(raw.name), 0),
            Some((Role::Debug, Some(place)))
                if patched.role == Role::Debug && raw.kind == symbol_type::SECTION =>
            {
                match is_final {
                    true => Some(apply(place.offset)),
                    false => leave(self.symbols.of_section(place.section), place.offset),
                }
            }
            Some((Role::Literals, Some(place))) if is_final => {
                Some(Action::Apply { value: place.offset + raw.value, bank: Some(LITERAL_BANK) })
            }
            Some((Role::Literals, _)) => leave(self.symbols.of_literal(object, entry), 0),
            Some(_) => None,
        })
    }

    fn against_listed(
        &self,
        copy: &Copy,
        patched: &elf::Section<'_>,
        kind: u32,
        symbol: usize,
    ) -> Option<Action> {
        let (program, object) = (self.program, &self.program.objects()[copy.object]);
        let id = program.names.id(copy.object, symbol);
        let (target, is_final) = (program.symbol(id), !program.options.relocatable);
        if let fields::UNUSED_CLEAR32 | fields::UNUSED_CLEAR64 | fields::MERCURY_UNUSED_CLEAR64 =
            kind
        {
            match (program.is_live(id), is_final) {
                (false, _) => return Some(Action::Clear),
                (true, true) => return Some(Action::Drop),
                (true, false) => {}
            }
        }
        // The tables of a function's copy that gave way describe code that is gone.
        let is_replaced = target.kind.is_code()
            && object.symbols[symbol].is_defined
            && program.names.winning_id(copy.object, symbol).is_none()
            && patched.role == Role::Debug
            && !patched.name.ends_with(b".debug_info");
        let leave = |kind, id| Action::Leave { kind, symbol: self.symbols.of(id), shift: 0 };
        match target.kind {
            Kind::Variable(Space::Shared) if is_final => {
                self.shared_offset(copy, patched, id).map(apply)
            }
            // Only debug tables, and code that no kernel can call, name what is gone.
            _ if is_replaced || !program.is_live(id) => Some(Action::Drop),
            _ if !is_final => Some(leave(kind, id)),
            Kind::Kernel | Kind::Function => {
                Some(leave(fields::for_driver(kind)?, program.body(id).unwrap_or(id)))
            }
            Kind::Variable(Space::Global) => Some(leave(fields::for_driver(kind)?, id)),
            Kind::Variable(Space::Constant) if fields::may_be_generic(kind) => {
                Some(leave(kind, id))
            }
            Kind::Variable(Space::Constant) => Some(Action::Apply {
                value: self.sections.homes[id as usize]?.offset,
                bank: Some(VARIABLE_BANK),
            }),
            Kind::Variable(_) => {
                let is_operand = patched.role == Role::Code && Field::of(kind)?.is_operand();
                Some(Action::Apply {
                    value: *self.sections.handles.get(&id).filter(|_| is_operand)?,
                    bank: Some(0),
                })
            }
        }
    }

    fn shared_offset(&self, copy: &Copy, patched: &elf::Section<'_>, variable: Id) -> Option<u64> {
        let function = self.program.objects()[copy.object].function_in(copy.section);
        match function.map(|it| self.program.names.id(copy.object, it)) {
            Some(function) if self.program.symbol(variable).is_dynamic_shared() => {
                Some(self.shared.dynamic_starts[function as usize])
            }
            _ => matches!(patched.role, Role::Code | Role::Debug)
                .then(|| self.shared.offsets[variable as usize]),
        }
    }
}
