//! DWARF's abbreviations: the attributes that each kind of entry has, and how each is encoded.

use ptx_parser::ast::Type;
use rustc_hash::FxHashMap;

use super::Fault;
use super::cells::{Cell, Reader, Writer};

pub(super) const FORM_ADDRESS_REFERENCE: u64 = 0x10;
pub(super) const FORM_STRING_OFFSET: u64 = 0x0E;
const FORM_DATA1: u64 = 0x0B;
const FORM_DATA2: u64 = 0x05;
const FORM_DATA4: u64 = 0x06;
const FORM_REF4: u64 = 0x13;
const FORM_FLAG_PRESENT: u64 = 0x19;
const ATTRIBUTE_DECL_FILE: u64 = 0x3A;
const ATTRIBUTE_CALL_FILE: u64 = 0x58;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Attribute {
    name: u64,
    pub(super) form: u64,
}

impl Attribute {
    /// Whether it takes any bytes in an entry.
    pub(super) fn has_value(self) -> bool {
        self.form != FORM_FLAG_PRESENT
    }

    pub(super) fn is_file_number(self) -> bool {
        self.has_value() && matches!(self.name, ATTRIBUTE_DECL_FILE | ATTRIBUTE_CALL_FILE)
    }

    /// Whether the value is the offset of another entry from the start of the compilation unit.
    pub(super) fn is_unit_reference(self) -> bool {
        (0x11..=0x15).contains(&self.form)
    }

    pub(super) fn is_varint(self) -> bool {
        matches!(self.form, 0x0D | 0x0F | 0x15)
    }

    /// Reads past one value, for the forms of DWARF 2 to 4.
    pub(super) fn skip(
        self,
        reader: &mut Reader<'_>,
        address_bytes: u64,
        version: u64,
    ) -> Result<(), Fault> {
        let bytes = match self.form {
            _ if self.is_varint() => return reader.varint().map(drop),
            0x0B | 0x0C | 0x11 => 1,
            0x05 | 0x12 => 2,
            0x06 | 0x0E | 0x13 | 0x17 => 4,
            0x07 | 0x14 | 0x20 => 8,
            0x01 => address_bytes,
            FORM_ADDRESS_REFERENCE if version == 2 => address_bytes,
            FORM_ADDRESS_REFERENCE => 4,
            // Blocks, after their lengths.
            0x0A => reader.number(1)?,
            0x03 => reader.number(2)?,
            0x04 => reader.number(4)?,
            0x09 | 0x18 => reader.varint()?,
            // A string, up to its NUL.
            0x08 => {
                while reader.number(1)? != 0 {}
                0
            }
            _ => return Err("an attribute has a form that is not in DWARF 2 to 4"),
        };
        reader.take(bytes).map(drop)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Abbreviation {
    tag: u64,
    pub(super) has_children: bool,
    pub(super) attributes: Vec<Attribute>,
}

/// Abbreviations by their codes.
pub(super) type Table = FxHashMap<u64, Abbreviation>;

/// Every table of a `.debug_abbrev` section, by its offset.
pub(super) fn read_tables(cells: &[Cell]) -> Result<FxHashMap<u64, Table>, Fault> {
    let (mut reader, mut tables, mut start) =
        (Reader::new(cells), FxHashMap::<u64, Table>::default(), 0);
    while !reader.is_at_end() {
        let code = reader.varint()?;
        if code == 0 {
            start = reader.offset;
            continue;
        }
        let mut abbreviation = Abbreviation {
            tag: reader.varint()?,
            has_children: reader.number(1)? != 0,
            attributes: vec![],
        };
        while let attribute @ Attribute { name: 1.., .. } =
            (Attribute { name: reader.varint()?, form: reader.varint()? })
        {
            abbreviation.attributes.push(attribute);
        }
        tables.entry(start).or_default().insert(code, abbreviation);
    }
    Ok(tables)
}

/// The one table of the output. Equal abbreviations share a code.
pub(super) struct MergedTable {
    codes: FxHashMap<Abbreviation, u64>,
    out: Writer,
    /// The type that is wide enough for every file number, and its form.
    pub(super) file_number: (Type, u64),
}

impl MergedTable {
    pub(super) fn new(files: usize) -> Self {
        let file_number = match files {
            ..0x100 => (Type::B8, FORM_DATA1),
            0x100..0x1_0000 => (Type::B16, FORM_DATA2),
            _ => (Type::B32, FORM_DATA4),
        };
        Self { codes: FxHashMap::default(), out: Writer::default(), file_number }
    }

    /// The output's code for an input's abbreviation. File numbers and references get forms that hold any value.
    pub(super) fn code(&mut self, abbreviation: &Abbreviation) -> u64 {
        let mut widened = abbreviation.clone();
        for attribute in &mut widened.attributes {
            if attribute.is_file_number() {
                attribute.form = self.file_number.1;
            } else if attribute.is_unit_reference() {
                attribute.form = FORM_REF4;
            }
        }
        let next = self.codes.len() as u64 + 1;
        *self.codes.entry(widened).or_insert_with_key(|new| {
            let attributes =
                new.attributes.iter().flat_map(|attribute| [attribute.name, attribute.form]);
            let fields = [next, new.tag, new.has_children.into()]
                .into_iter()
                .chain(attributes)
                .chain([0, 0]);
            fields.for_each(|field| self.out.varint(field));
            next
        })
    }

    pub(super) fn finish(mut self) -> Writer {
        self.out.varint(0);
        self.out
    }
}
