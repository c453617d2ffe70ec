//! The output's `.nv.info` and `.nv.info.<function>`.

use rustc_hash::FxHashSet;

use super::header::has_old_abi;
use super::mercury::Mercury;
use super::needs::{INHERITED_FLAGS, Needs};
use super::program::Program;
use super::sections::{INFO_LINK, Sections};
use super::symbols::Symbols;
use crate::attributes::{Record, UNKNOWN_SIZE, format, info, records, write_short, write_words};
use crate::elf::{BARRIER_FLAGS, BARRIER_SHIFT, Home, Role, section_type};
use crate::error::refuse;
use crate::output::{File, Link, Section};
use crate::resolve::Id;
use crate::{Kind, Result};

/// The last attribute that ptxas 13.5 is known to write.
const LAST_KNOWN: u8 = 0x6d;
/// Attributes that name symbols or that nvlink works on, in ways that are not known.
const NOT_UNDERSTOOD: [u8; 12] =
    [0x02, 0x06, 0x07, 0x08, 0x09, 0x0d, 0x13, 0x14, 0x26, 0x3b, 0x4f, 0x64];

/// In the mask of sparse multiplications: there may be others.
const INCOMPLETE_MASK: u16 = 0x8000;

pub(super) fn add<'a>(
    program: &Program<'_, 'a>,
    needs: &Needs<'a>,
    symbols: &Symbols<'_>,
    mercury: Option<&Mercury<'_>>,
    sections: &mut Sections<'a>,
) -> Result<()> {
    let writer = Writer { program, needs, symbols, has_old_abi: has_old_abi(program) };
    for &id in &program.functions {
        if let Some(home) = sections.homes[id as usize] {
            let barriers = if writer.has_old_abi { writer.barriers(id).into() } else { 0u64 };
            let flags = &mut sections.file[home.section].flags;
            *flags = *flags & !BARRIER_FLAGS | barriers << BARRIER_SHIFT & BARRIER_FLAGS;
        }
        let name = program.symbol(id).name.as_bytes();
        let input = program.parts(id).info.map_or(&[][..], |it| program.section(id, it).data);
        let bytes = writer.of_function(id, input, sections)?;
        let section = info_section([b".nv.info.", name], Role::FunctionInfo, bytes);
        sections.file.add(Section { flags: INFO_LINK, info: sections.code(id), ..section });
        if let Some(mercury) = mercury {
            let (capsule, input) = mercury.function(id);
            let bytes = writer.of_function(id, input, sections)?;
            let section = info_section([b".nv.merc.nv.info.", name], Role::FunctionInfo, bytes);
            let section = Section { flags: INFO_LINK, info: Link::Section(capsule), ..section };
            sections.file.add(mercury.adopt(section, section_type::MERCURY_INFO));
        }
    }
    let bytes = writer.of_module(false)?;
    if !bytes.is_empty() {
        sections.file.add(info_section([b".nv.info", b""], Role::ModuleInfo, bytes));
        if let Some(mercury) = mercury {
            let section =
                info_section([b".nv.merc.nv.info", b""], Role::ModuleInfo, writer.of_module(true)?);
            sections.file.add(mercury.adopt(section, section_type::MERCURY_INFO));
        }
    }
    Ok(())
}

fn info_section<'a>(name: [&'a [u8]; 2], role: Role, bytes: Vec<u8>) -> Section<'a> {
    let mut section = Section::new(name, role, section_type::INFO, 4);
    section.link = Link::Section(File::SYMBOLS);
    section.append(bytes, 4);
    section
}

/// Appends a record that has to hold only numbers and offsets in its function's code.
fn copy(record: Record<'_>, out: &mut Vec<u8>) -> Result<()> {
    let attribute = record.attribute();
    let names_symbol = match attribute {
        info::PARAMETER | info::LARGE_PARAMETER => record.words()? != [0],
        info::PARAMETER_BANK | info::EXTERNS | info::FRAME_SIZE | info::STACK_SIZE => true,
        info::MAX_STACK_SIZE | info::REGISTERS => true,
        _ => NOT_UNDERSTOOD.contains(&attribute),
    };
    if names_symbol || attribute > LAST_KNOWN || !record.0.len().is_multiple_of(4) {
        refuse!("the attribute {attribute:#04x} is not understood");
    }
    out.extend_from_slice(record.0);
    Ok(())
}

struct Writer<'w, 'o, 'a> {
    program: &'w Program<'o, 'a>,
    needs: &'w Needs<'a>,
    symbols: &'w Symbols<'w>,
    /// Whether barriers are counted in the flags of code sections.
    has_old_abi: bool,
}

impl Writer<'_, '_, '_> {
    /// Whether its attributes count all that it reaches.
    fn is_total(&self, id: Id) -> bool {
        self.program.symbol(id).kind == Kind::Kernel && !self.program.options.relocatable
    }

    fn barriers(&self, id: Id) -> u16 {
        match self.is_total(id) {
            true => self.needs.total[id as usize].barriers,
            false => self.needs.own[id as usize].demand.barriers,
        }
    }

    fn of_module(&self, is_mercury: bool) -> Result<Vec<u8>> {
        let (mut out, mut seen) = (Vec::new(), FxHashSet::default());
        self.program.functions.iter().try_for_each(|&id| self.add_to_module(id, &mut out))?;
        let inputs = self.program.objects().iter().flat_map(|object| &object.elf.sections);
        let inputs =
            inputs.filter(|it| it.role == Role::ModuleInfo && it.is_mercury() == is_mercury);
        for record in inputs.flat_map(|section| records(section.data)) {
            let record = record?;
            match record.attribute() {
                info::REGISTERS | info::FRAME_SIZE | info::MAX_STACK_SIZE => {}
                _ if !seen.insert(record) => {}
                _ => copy(record, &mut out)?,
            }
        }
        Ok(out)
    }

    fn add_to_module(&self, id: Id, out: &mut Vec<u8>) -> Result<()> {
        let symbol = self.program.symbol(id);
        let mut add = |attribute, value| write_words(out, attribute, &[self.symbols.of(id), value]);
        if self.is_total(id) {
            add(info::REGISTERS, self.needs.total[id as usize].registers.0)?;
            add(info::STACK_SIZE, self.needs.stack[id as usize].unwrap_or(UNKNOWN_SIZE))?;
        } else {
            add(info::REGISTERS, symbol.registers)?;
        }
        if self.program.options.relocatable {
            add(info::MAX_STACK_SIZE, 0)?;
        }
        add(info::FRAME_SIZE, symbol.frame)
    }

    fn of_function(&self, id: Id, input: &[u8], sections: &Sections<'_>) -> Result<Vec<u8>> {
        let Self { program, needs, symbols, .. } = *self;
        let inherited = if self.is_total(id) { self.inherited(id)? } else { Vec::new() };
        let is_replaced =
            |attribute| records(&inherited).flatten().any(|it| it.attribute() == attribute);
        let mut out = Vec::with_capacity(input.len() + inherited.len());
        for record in records(input) {
            let record = record?;
            match record.attribute() {
                info::BARRIERS | info::EXTERNS => {}
                info::PARAMETER_BANK => {
                    let [entry, extent] = record.words()?;
                    let bank = match program.object(id).table.get(entry as usize).map(|it| it.home)
                    {
                        Some(Home::Section(bank)) => {
                            sections.place(program.origin(id).object, bank)
                        }
                        _ => None,
                    };
                    let Some(bank) = bank.and_then(|it| symbols.of_section(it.section)) else {
                        refuse!("the parameters of `{}` have no bank", program.symbol(id).name);
                    };
                    write_words(&mut out, info::PARAMETER_BANK, &[bank, extent])?;
                }
                info::ENTRY_FRAGMENTS if program.symbol(id).kind == Kind::Kernel => {
                    out.extend(record.0)
                }
                attribute if is_replaced(attribute) => {}
                _ => copy(record, &mut out)?,
            }
        }
        out.extend(inherited);
        if !self.has_old_abi && self.barriers(id) > 0 {
            write_short(&mut out, format::BYTE, info::BARRIERS, self.barriers(id));
        }

        let sources = if self.is_total(id) { needs.contributors.successors(id) } else { &[id] };
        let mut externs = Vec::new();
        for &function in sources {
            externs.extend(needs.externs(program, function)?.into_iter().map(|it| symbols.of(it)));
        }
        externs.sort_unstable();
        externs.dedup();
        if !externs.is_empty() {
            write_words(&mut out, info::EXTERNS, &externs)?;
        }
        Ok(out)
    }

    /// The records that a kernel's callees change or add.
    fn inherited(&self, kernel: Id) -> Result<Vec<u8>> {
        let (needs, mut out) = (self.needs, Vec::new());
        let (own, total) = (&needs.own[kernel as usize], &needs.total[kernel as usize]);
        for (bit, flag) in INHERITED_FLAGS.into_iter().enumerate() {
            if (total.flags & !own.demand.flags) >> bit & 1 != 0 {
                write_short(&mut out, format::FLAG, flag, 0);
            }
        }
        let mbarriers = (needs.contributors.successors(kernel).iter())
            .fold(0, |sum: u16, &it| sum.saturating_add(needs.own[it as usize].mbarriers));
        let incomplete = if total.lacks_sparse_mma_mask { INCOMPLETE_MASK } else { 0 };
        let sparse = total.sparse_mma_mask.map(|mask| mask | incomplete);
        for (format, attribute, value) in [
            (format::HALF, info::MBARRIERS, Some(mbarriers).filter(|&it| it != own.mbarriers)),
            (format::HALF, info::FEATURE_MASK, total.feature_mask),
            (format::HALF, info::SPARSE_MMA_MASK, sparse),
            (format::BYTE, info::VIRTUAL_RESOURCES, total.virtual_resources),
        ] {
            if let Some(value) = value {
                write_short(&mut out, format, attribute, value);
            }
        }
        if total.languages != own.demand.languages {
            let languages: Vec<_> =
                (0..u64::BITS).filter(|it| total.languages >> it & 1 != 0).collect();
            write_words(&mut out, info::LANGUAGES, &languages)?;
        }
        if let size @ 1.. = needs.control_stack[kernel as usize].unwrap_or(UNKNOWN_SIZE) {
            write_words(&mut out, info::CONTROL_STACK_SIZE, &[size])?;
        }
        Ok(out)
    }
}
