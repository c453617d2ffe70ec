//! The records of `.nv.info` and `.nv.compat`: which of them name symbols, and how they combine.

use super::image::{Image, Piece, SymbolKeys, field};
use super::kinds::{Format, Rule};
use super::{Result, malformed, refuse};
use crate::cubin::records::{Record, info, records};

const HEAD: usize = 4;

const PARAMETER_BANK: u8 = 0x0a;
const EXTERNAL_FUNCTIONS: u8 = 0x0f;
const MAX_STACK_SIZE: u8 = 0x23;
const FINALISER_OPTIONS: u8 = 0x5a;

/// Attributes that start with a symbol's index.
const ABOUT_A_SYMBOL: [u8; 5] =
    [PARAMETER_BANK, info::FRAME_SIZE, info::STACK_SIZE, MAX_STACK_SIZE, info::REGISTERS];

/// Attributes of a kernel whose payload has only numbers and offsets into the kernel's own code.
const SELF_CONTAINED: &[u8] = &[
    info::MAX_THREADS,
    info::REQUIRED_THREADS,
    info::PARAMETER,
    0x1c, // exit instructions
    0x1d, // reads of the block's index
    0x1e, // size of the reconvergence stack
    0x27, // atomics of system scope
    0x28, // cooperative group instructions
    0x29, // their mask registers
    0x2e, // emulated 16-bit atomics
    0x31, // warp-wide instructions
    0x34, // targets of indirect branches
    0x36, // hardware workarounds
    info::TOOLKIT,
    0x39, // mbarrier instructions
    info::CLUSTER,
    0x3f, // largest cluster rank
    0x40, // registers of certain instructions
    0x44, // unused bytes of loads
    info::LARGE_PARAMETER,
    0x46, // calls of the driver's functions
    0x4f, // code fragments to run on entry
    0x55, // spills and other annotated instructions
    FINALISER_OPTIONS,
    0x65, // bulk copies that ignore bounds
    0x66, // source language
    0x6c, // other instructions, by kind
];

/// Attributes of the module that hold if they hold for any kernel.
const MODULE_FLAGS: [u8; 3] = [
    0x22, // `istypep` is used
    0x4d, // independent texture mode
    0x5f, // version of the second encoding
];

/// A piece for each record of a section that is joined by `rule`.
pub(super) fn pieces<'a>(
    bytes: &'a [u8],
    rule: Rule,
    keys: &SymbolKeys<'a>,
) -> Result<Vec<Piece<'a>>> {
    if !bytes.len().is_multiple_of(HEAD) {
        return Err(malformed("an attribute is cut short"));
    }
    records(bytes).map(|record| piece(&record.map_err(malformed)?, rule, keys)).collect()
}

fn piece<'a>(record: &Record<'a>, rule: Rule, keys: &SymbolKeys<'a>) -> Result<Piece<'a>> {
    let &Record { attribute, bytes, .. } = record;
    // A record without a payload has no room for an index.
    let has_payload = bytes.len() > HEAD;
    match (rule, attribute) {
        (Rule::Features, _) => Ok(Piece::plain(bytes)),
        (_, it) if has_payload && ABOUT_A_SYMBOL.contains(&it) => keys.piece(bytes, [HEAD]),
        (Rule::OfKernel, EXTERNAL_FUNCTIONS) => keys.piece(bytes, (HEAD..bytes.len()).step_by(4)),
        // The record of a texture or surface reference starts with its symbol's index.
        (Rule::OfKernel, info::PARAMETER | info::LARGE_PARAMETER)
            if field(bytes, HEAD)? != [0; 4] =>
        {
            refuse!("a kernel's parameter has a symbol of its own")
        }
        (Rule::OfKernel, it) if !has_payload || SELF_CONTAINED.contains(&it) => {
            Ok(Piece::plain(bytes))
        }
        (Rule::Gather, it) if !has_payload && MODULE_FLAGS.contains(&it) => Ok(Piece::plain(bytes)),
        _ => refuse!("the attribute {attribute:#04x} is not understood"),
    }
}

/// From sm_100 each kernel records, in a form that we cannot read, options that belong to the
/// whole module. A few instructions change them.
pub(super) fn finaliser_options<'a>(image: &Image<'a>) -> Option<&'a [u8]> {
    let of_kernels = image.sections.iter().filter(|section| {
        section.kind.format == Format::Attributes
            && section.kernel.is_some()
            && !section.is_relocations
    });
    let mut records = of_kernels.flat_map(|section| &section.pieces).map(|piece| piece.bytes);
    records.find(|record| record[1] == FINALISER_OPTIONS)
}

const INSTRUCTION_CLASS: u8 = 0x02;
const TENSOR_MAP_USES: u8 = 0x03;
const TCGEN05_MMA: u8 = 0x05;
const ENCODING_VERSION: u8 = 0x0d;
/// A bit for each related architecture to which the driver can convert the code cheaply.
const CHEAP_CONVERSIONS: u8 = 0x0b;

/// Makes the `.nv.compat` records in `known` cover the code that `other` describes too.
pub(super) fn combine_features<'a>(
    known: &mut Vec<Piece<'a>>,
    other: Vec<Piece<'a>>,
) -> Result<()> {
    let lacks = |list: &[Piece], it: &Piece| !list.iter().any(|own| own.bytes[1] == it.bytes[1]);
    let mut one_sided = (known.iter().filter(|it| lacks(&other, it)))
        .chain(other.iter().filter(|it| lacks(known, it)));
    if let Some(record) = one_sided.find(|record| record.bytes[1] != TCGEN05_MMA) {
        refuse!("only some parts have the feature {:#04x}", record.bytes[1]);
    }
    for (position, record) in other.into_iter().enumerate() {
        match known.iter_mut().find(|own| own.bytes[1] == record.bytes[1]) {
            Some(own) if supersedes(record.bytes, own.bytes)? => *own = record,
            Some(_) => {}
            None => known.insert(position.min(known.len()), record),
        }
    }
    Ok(())
}

/// Which of two records for one feature covers both: `true` for `new`.
fn supersedes(new: &[u8], old: &[u8]) -> Result<bool> {
    let is_subset =
        |a: &[u8], b: &[u8]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a & !b == 0);
    Ok(match old[1] {
        _ if new == old => false,
        INSTRUCTION_CLASS | ENCODING_VERSION => new.iter().rev().gt(old.iter().rev()),
        TENSOR_MAP_USES | TCGEN05_MMA if is_subset(old, new) => true,
        TENSOR_MAP_USES | TCGEN05_MMA if is_subset(new, old) => false,
        CHEAP_CONVERSIONS if is_subset(new, old) => true,
        CHEAP_CONVERSIONS if is_subset(old, new) => false,
        feature => refuse!("the parts disagree on the feature {feature:#04x}"),
    })
}
