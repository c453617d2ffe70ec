//! Applies the relocations whose values a link decides, and passes the others on to the driver.

use rustc_hash::FxHashMap;

use super::fields::{self, Field};
use super::program::Program;
use super::sections::{Copy, INFO_LINK, Sections};
use super::shared::Shared;
use super::symbols::{PARAMETER_BANK_SIZE, Symbols, is_unified_table};
use crate::elf::write::{File, Link, Section, SectionId};
use crate::elf::{self, Home, Relocation, Role, symbol_type};
use crate::error::{damaged, refuse};
use crate::resolve::Id;
use crate::{Kind, Result, Space};

const VARIABLE_BANK: u64 = 3;
const LITERAL_BANK: u64 = 2;

/// What becomes of a relocation.
enum Action {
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

struct Relocator<'r, 'o, 'a> {
    program: &'r Program<'o, 'a>,
    shared: &'r Shared,
    symbols: &'r Symbols<'r>,
    sections: &'r mut Sections<'a>,
    /// Whether some input's PTX is for sm_70 or later. Otherwise a warp's threads are meant to run
    /// together, and the instructions that would let one yield to another are taken out.
    schedules_threads_apart: bool,
    /// The section of the relocations that are left in a section, by whether they have addends.
    lists: FxHashMap<(SectionId, bool), SectionId>,
}

pub(super) fn all<'a>(
    program: &Program<'_, 'a>,
    shared: &Shared,
    symbols: &Symbols<'_>,
    sections: &mut Sections<'a>,
) -> Result<()> {
    let mut copies = std::mem::take(&mut sections.copies);
    copies.sort_by_key(|copy| (copy.object, copy.section));
    let schedules_threads_apart = program.objects().iter().any(|it| it.elf.ptx_sm() >= Some(70));
    let mut relocator = Relocator {
        schedules_threads_apart,
        program,
        shared,
        symbols,
        sections,
        lists: FxHashMap::default(),
    };
    for (object, input) in program.objects().iter().enumerate() {
        for list in input.elf.sections.iter().filter(|it| it.role.is_relocations()) {
            let patched = input.elf.section(list.info)?;
            if !list.data.len().is_multiple_of(list.relocation_size()) {
                return Err(damaged("a list of relocations is cut short"));
            }
            if patched.role != Role::Debug
                && !(Role::Constants..=Role::InitialisedGlobals).contains(&patched.role)
            {
                refuse!("the section {} has relocations", patched.name.escape_ascii());
            }
            let rest = &copies
                [copies.partition_point(|it| (it.object, it.section) < (object, list.info))..];
            let own =
                &rest[..rest.partition_point(|it| (it.object, it.section) == (object, list.info))];
            relocator.list(list, patched, own)?;
        }
    }
    Ok(())
}

impl<'a> Relocator<'_, '_, 'a> {
    fn list(
        &mut self,
        list: &elf::Section<'a>,
        patched: &elf::Section<'a>,
        copies: &[Copy],
    ) -> Result<()> {
        let mut left = vec![Vec::new(); copies.len()];
        for relocation in list.relocations().filter(|_| !copies.is_empty()) {
            if relocation.offset >= patched.size {
                return Err(damaged("a relocation lies outside its section"));
            }
            if self.sections.is_unused(copies[0].object, list.info, relocation.offset) {
                continue;
            }
            let first = copies.partition_point(|it| it.range.end <= relocation.offset);
            let last = copies.partition_point(|it| it.range.start <= relocation.offset);
            for (copy, left) in copies.iter().zip(&mut left).take(last).skip(first) {
                let action = self.action(copy, patched, relocation)?;
                self.take(action, copy, patched, relocation, left)?;
            }
        }
        for (copy, entries) in copies.iter().zip(left).filter(|(_, it)| !it.is_empty()) {
            let (file, target) = (&mut self.sections.file, copy.place.section);
            let output =
                *self.lists.entry((target, list.role == Role::Rela)).or_insert_with(|| {
                    // Only a bank of literals can have another name than in the input.
                    let name = match (patched.role, list.role) {
                        (Role::Literals, Role::Rela) => {
                            [b".rela.nv.constant2.", file[target].name[1]]
                        }
                        (Role::Literals, _) => [b".rel.nv.constant2.", file[target].name[1]],
                        _ => [list.name, b""],
                    };
                    let (link, info) = (Link::Section(File::SYMBOLS), Link::Section(target));
                    file.add(Section {
                        flags: INFO_LINK,
                        link,
                        info,
                        ..Section::new(name, list.role, list.kind, 8)
                    })
                });
            file[output].append(entries, 8);
        }
        Ok(())
    }

    fn take(
        &mut self,
        action: Action,
        copy: &Copy,
        patched: &elf::Section<'a>,
        relocation: Relocation,
        left: &mut Vec<u8>,
    ) -> Result<()> {
        let offset = copy.place.offset.saturating_add(relocation.offset - copy.range.start);
        let mut addend = relocation.addend.map(i64::cast_unsigned);
        let (value, bank) = match action {
            Action::Drop => return Ok(()),
            Action::Apply { value, bank } => (value, bank),
            Action::Clear => (0, addend.replace(0).and(None)),
            Action::Leave { kind, symbol, shift } => {
                left.extend(offset.to_le_bytes());
                left.extend([kind, symbol].map(u32::to_le_bytes).as_flattened());
                left.extend(addend.iter().flat_map(|it| it.wrapping_add(shift).to_le_bytes()));
                if shift == 0 || addend.is_some() {
                    return Ok(());
                }
                (shift, None)
            }
        };
        let Some(field) = Field::of(relocation.kind) else {
            refuse!(
                "the relocation {:#x} in {} is not understood",
                relocation.kind,
                patched.name.escape_ascii()
            );
        };
        if relocation.offset + field.bytes() > copy.range.end {
            return Err(damaged("a relocation lies outside its section"));
        }
        let addend =
            addend.unwrap_or_else(|| field.read(&patched.data[relocation.offset as usize..]));
        let patch = field.patch(offset, value.wrapping_add(addend), bank);
        self.sections.file[copy.place.section].patches.push(patch);
        Ok(())
    }

    fn action(
        &self,
        copy: &Copy,
        patched: &elf::Section<'_>,
        relocation: Relocation,
    ) -> Result<Action> {
        let (program, Relocation { kind, symbol: entry, .. }) = (self.program, relocation);
        let object = &program.objects()[copy.object];
        if let Some(symbol) = object.listed(entry) {
            return self.against_listed(copy, patched, relocation, symbol);
        }
        let raw = object
            .table
            .get(entry as usize)
            .ok_or_else(|| damaged("a relocation has no symbol"))?;
        let home = match raw.home {
            Home::Section(index) => Some((
                object.elf.sections[index as usize].role,
                self.sections.place(copy.object, index),
            )),
            _ => None,
        };
        let is_final = !program.options.relocatable;
        let leave =
            |symbol: Option<u32>, shift| symbol.map(|symbol| Action::Leave { kind, symbol, shift });
        let action = match home {
            _ if matches!(kind, fields::YIELD_OPCODE9_0 | fields::YIELD_CLEAR_PRED4_87)
                && entry == 0 =>
            {
                match (is_final, self.schedules_threads_apart) {
                    (false, _) => leave(Some(0), 0),
                    (true, true) => Some(Action::Drop),
                    (true, false) if kind == fields::YIELD_OPCODE9_0 => {
                        Some(Action::Apply { value: 0, bank: None })
                    }
                    (true, false) => Some(Action::Clear),
                }
            }
            None if is_final && is_unified_table(raw.name) => {
                (kind == fields::ABS56_16_34).then_some(Action::Drop)
            }
            // nvlink leaves the size unknown.
            None if is_final && raw.name == PARAMETER_BANK_SIZE => {
                Some(Action::Apply { value: u64::MAX, bank: None })
            }
            None => leave(self.symbols.of_driver(raw.name), 0),
            Some((Role::Debug, Some(place)))
                if patched.role == Role::Debug && raw.kind == symbol_type::SECTION =>
            {
                match is_final {
                    true => Some(Action::Apply { value: place.offset, bank: None }),
                    false => leave(self.symbols.of_section(place.section), place.offset),
                }
            }
            Some((Role::Literals, Some(place))) if is_final => {
                Some(Action::Apply { value: place.offset + raw.value, bank: Some(LITERAL_BANK) })
            }
            Some((Role::Literals, _)) => leave(self.symbols.of_literal(copy.object, entry), 0),
            Some(_) => None,
        };
        let Some(action) = action else {
            refuse!(
                "the relocation {kind:#x} in {} is not understood",
                patched.name.escape_ascii()
            );
        };
        Ok(action)
    }

    fn against_listed(
        &self,
        copy: &Copy,
        patched: &elf::Section<'_>,
        Relocation { kind, .. }: Relocation,
        symbol: usize,
    ) -> Result<Action> {
        let (program, object) = (self.program, &self.program.objects()[copy.object]);
        let id = program.names.id(copy.object, symbol);
        let target = program.symbol(id);
        // The tables of a function's copy that gave way describe code that is gone.
        let is_replaced = target.kind.is_code()
            && object.symbols[symbol].is_defined
            && program.names.winning_id(copy.object, symbol).is_none()
            && patched.role == Role::Debug
            && patched.name != b".debug_info";
        let is_gone = is_replaced || !program.is_live(id);
        if let fields::UNUSED_CLEAR32 | fields::UNUSED_CLEAR64 = kind {
            match (!program.is_live(id), program.options.relocatable) {
                (true, _) => return Ok(Action::Clear),
                (false, false) => return Ok(Action::Drop),
                (false, true) => {}
            }
        }
        let leave = |kind, id| Action::Leave { kind, symbol: self.symbols.of(id), shift: 0 };
        Ok(match target.kind {
            Kind::Variable(Space::Shared) if !program.options.relocatable => {
                let function =
                    object.function_in(copy.section).map(|it| program.names.id(copy.object, it));
                Action::Apply { value: self.shared_offset(id, function, patched)?, bank: None }
            }
            // Only debug tables, and code that no kernel can call, name what is gone.
            _ if is_gone => Action::Drop,
            _ if program.options.relocatable => leave(kind, id),
            Kind::Variable(Space::Constant) if Field::of(kind).is_some() => {
                let value = self.sections.homes[id as usize].map_or(0, |it| it.offset);
                Action::Apply { value, bank: Some(VARIABLE_BANK) }
            }
            _ => match fields::for_driver(kind) {
                Some(kind) if target.kind.is_code() => leave(kind, program.body(id).unwrap_or(id)),
                Some(kind) if target.kind == Kind::Variable(Space::Global) => leave(kind, id),
                Some(kind)
                    if target.kind == Kind::Variable(Space::Constant)
                        && fields::may_be_generic(kind) =>
                {
                    leave(kind, id)
                }
                _ => {
                    refuse!("the relocation {kind:#x} against `{}` is not understood", target.name)
                }
            },
        })
    }

    fn shared_offset(
        &self,
        variable: Id,
        function: Option<Id>,
        patched: &elf::Section<'_>,
    ) -> Result<u64> {
        Ok(match function {
            Some(function) if self.program.symbol(variable).is_dynamic_shared() => {
                self.shared.dynamic_starts[function as usize]
            }
            None if patched.role != Role::Debug => {
                refuse!("data holds the address of a shared variable")
            }
            _ => self.shared.offsets[variable as usize],
        })
    }
}
