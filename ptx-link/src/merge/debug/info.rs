//! Writes the compilation units of every input's `.debug_info` again, with new codes, file numbers and offsets.

use ptx_parser::ast::{Base, Data, Names, Reference, Section, Symbol, Type};
use rustc_hash::FxHashMap;

use super::abbreviations::{
    self, Attribute, FORM_ADDRESS_REFERENCE, FORM_STRING_OFFSET, MergedTable, Table,
};
use super::cells::{self, Cell, Reader, Writer};
use super::{ABBREVIATIONS, Fault, FileNumbers, INFO};

pub(super) struct InfoWriter {
    info_name: Symbol,
    abbreviations_name: Symbol,
    table: MergedTable,
    out: Writer,
}

/// The state for one input's section.
struct Input<'a> {
    reader: Reader<'a>,
    files: &'a FileNumbers,
    /// Where its strings start in the joined `.debug_str`.
    strings_start: u64,
    /// The new offset of each entry, by its old one.
    moved: FxHashMap<u64, u64>,
    pending: Vec<Pending>,
}

/// The new code of each abbreviation and its attributes that have values, by its table and its old code. With these,
/// an entry costs no more than its bytes.
type Layouts = FxHashMap<(u64, u64), (u64, Vec<Attribute>)>;

/// A reference that can be filled in once its target has moved.
struct Pending {
    cell: usize,
    old_target: u64,
    /// The new offset that it counts from.
    base: u64,
}

/// The header of the compilation unit being copied.
struct UnitHeader {
    old_start: u64,
    new_start: u64,
    version: u64,
    address_bytes: u64,
}

impl InfoWriter {
    pub(super) fn new(names: &mut Names, files: usize) -> Self {
        let (info_name, abbreviations_name) = (names.symbol(INFO), names.symbol(ABBREVIATIONS));
        Self {
            info_name,
            abbreviations_name,
            table: MergedTable::new(files),
            out: Writer::default(),
        }
    }

    pub(super) fn add<'d>(
        &mut self,
        abbreviations: impl Iterator<Item = &'d Data>,
        info: impl Iterator<Item = &'d Data>,
        files: &FileNumbers,
        strings_start: u64,
    ) -> Result<(), Fault> {
        let tables = abbreviations::read_tables(&cells::flatten(abbreviations))?;
        let info = cells::flatten(info);
        let mut input = Input {
            reader: Reader::new(&info),
            files,
            strings_start,
            moved: FxHashMap::default(),
            pending: vec![],
        };
        let mut layouts = Layouts::default();
        while !input.reader.is_at_end() {
            self.compilation_unit(&mut input, &tables, &mut layouts)?;
        }
        for Pending { cell, old_target, base } in input.pending {
            let target =
                input.moved.get(&old_target).ok_or("an entry refers to the middle of another")?;
            if let Cell::Number(_, offset) | Cell::Reference(_, Reference { offset, .. }) =
                &mut self.out.cells[cell]
            {
                *offset = target.wrapping_sub(base).cast_signed();
            }
        }
        Ok(())
    }

    /// `.debug_abbrev` and `.debug_info`, if any input had entries.
    pub(super) fn finish(self) -> Vec<Section> {
        if self.out.cells.is_empty() {
            return Vec::new();
        }
        vec![
            self.table.finish().into_section(self.abbreviations_name),
            self.out.into_section(self.info_name),
        ]
    }

    fn compilation_unit(
        &mut self,
        input: &mut Input<'_>,
        tables: &FxHashMap<u64, Table>,
        layouts: &mut Layouts,
    ) -> Result<(), Fault> {
        self.out.copy(input.reader.labels());
        let (old_start, new_start) = (input.reader.offset, self.out.offset);
        // A length that is a difference of labels is unknown; then the unit ends with its tree.
        let end =
            cells::number(input.reader.take(4)?).ok().map(|length| input.reader.offset + length);
        let length_cell = self.out.number(Type::B32, 0);
        let version_cells = input.reader.take(2)?;
        let version = cells::number(version_cells)?;
        if !(2..=4).contains(&version) {
            return Err("its version is not 2, 3 or 4");
        }
        let table_start = offset_in(input.reader.take(4)?)?;
        let table = tables.get(&table_start).ok_or("its abbreviations are missing")?;
        let header =
            UnitHeader { old_start, new_start, version, address_bytes: input.reader.number(1)? };
        if header.address_bytes == 0 {
            return Err("its addresses have no size");
        }
        self.out.copy(version_cells);
        self.out.push(Cell::Reference(
            Type::B32,
            Reference { base: Base::Section(self.abbreviations_name), offset: 0 },
        ));
        self.out.number(Type::B8, header.address_bytes);

        let mut depth = 0_usize;
        while end.is_none_or(|end| input.reader.offset < end) {
            self.out.copy(input.reader.labels());
            input.moved.insert(input.reader.offset, self.out.offset);
            match input.reader.varint()? {
                0 => {
                    self.out.varint(0);
                    depth = depth.saturating_sub(1);
                }
                code => {
                    let abbreviation =
                        table.get(&code).ok_or("an entry has an unknown abbreviation")?;
                    let (code, values) = layouts.entry((table_start, code)).or_insert_with(|| {
                        let values =
                            abbreviation.attributes.iter().copied().filter(|it| it.has_value());
                        (self.table.code(abbreviation), values.collect())
                    });
                    self.out.varint(*code);
                    values.iter().try_for_each(|&value| self.attribute(input, &header, value))?;
                    depth += usize::from(abbreviation.has_children);
                }
            }
            if end.is_none() && depth == 0 {
                break;
            }
        }
        self.out.copy(input.reader.labels());
        input.moved.insert(input.reader.offset, self.out.offset);
        self.out.cells[length_cell] =
            Cell::Number(Type::B32, (self.out.offset - new_start - 4).cast_signed());
        Ok(())
    }

    fn attribute(
        &mut self,
        input: &mut Input<'_>,
        unit: &UnitHeader,
        attribute: Attribute,
    ) -> Result<(), Fault> {
        let mut before = input.reader;
        attribute.skip(&mut input.reader, unit.address_bytes, unit.version)?;
        let value = input.reader.since(before);
        let mut number =
            || if attribute.is_varint() { before.varint() } else { cells::number(value) };
        if attribute.is_file_number() {
            let file = input.files.get(u32::try_from(number()?).unwrap_or(0));
            self.out.number(self.table.file_number.0, file.into());
        } else if attribute.is_unit_reference() {
            let (old_target, cell) =
                (unit.old_start.saturating_add(number()?), self.out.number(Type::B32, 0));
            input.pending.push(Pending { cell, old_target, base: unit.new_start });
        } else if let (FORM_ADDRESS_REFERENCE, &[whole]) = (attribute.form, value) {
            // A label moves with its entry by itself.
            let cell = self.out.push(whole);
            if !matches!(whole, Cell::Reference(_, Reference { base: Base::Name(_), .. })) {
                input.pending.push(Pending { cell, old_target: offset_in(value)?, base: 0 });
            }
        } else if let (FORM_STRING_OFFSET, Ok(offset)) = (attribute.form, cells::number(value)) {
            self.out.number(Type::B32, offset + input.strings_start);
        } else {
            self.out.copy(value);
        }
        Ok(())
    }
}

/// An offset into a section, written as a number or as `.section+offset`.
fn offset_in(cells: &[Cell]) -> Result<u64, Fault> {
    match cells {
        [Cell::Reference(_, Reference { base: Base::Section(_), offset })] => {
            Ok(offset.cast_unsigned())
        }
        _ => cells::number(cells),
    }
}
