//! Finds the floating-point sums and products in machine code, and the lines that they come from.

use std::collections::{BTreeMap, BTreeSet};

use crate::elf::{Elf, Home, Role};
use crate::error::damaged;
use crate::{Result, lines};

/// What a floating-point instruction computes, in any format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arithmetic {
    /// A sum or a difference.
    Add,
    /// A product.
    Multiply,
    /// A product and a sum, rounded once.
    MultiplyAdd,
}

use Arithmetic::{Add, Multiply, MultiplyAdd};

/// The sums and products in a relocatable cubin, by their source lines. An instruction that is not known is left out.
///
/// # Errors
/// If the cubin is damaged, or has a line table that is not understood.
pub fn arithmetic_by_line(cubin: &[u8]) -> Result<BTreeMap<u32, BTreeSet<Arithmetic>>> {
    let file = Elf::parse(cubin)?;
    let (symbols, mut found) = (file.symbols(false)?, BTreeMap::<_, BTreeSet<_>>::new());
    let sections = || (0..).zip(&file.sections);
    let Some((index, table)) = sections().find(|(_, it)| it.name == b".debug_line") else {
        return Ok(found);
    };
    let lists = sections().filter(|(_, it)| it.role.is_relocations() && it.info == index);
    let code_at =
        BTreeMap::from_iter(lists.flat_map(|(_, it)| it.relocations()).filter_map(|it| {
            let Home::Section(home) = symbols.get(it.symbol as usize)?.home else { return None };
            Some((
                it.offset,
                file.sections.get(home as usize).filter(|it| it.role == Role::Code)?.data,
            ))
        }));
    for row in lines::rows(table.data)? {
        let start = row.code.start;
        let code = code_at.get(&row.address_field).and_then(|it| it.get(row.code));
        let (Some(code), Ok(line)) = (code, u32::try_from(row.line)) else {
            return Err(damaged("its line table describes code that it lacks"));
        };
        let mut note = |it| _ = found.entry(line).or_default().insert(it);
        if file.sm() >= 70 {
            let words = code.as_chunks().0.iter().map(|it| u128::from_le_bytes(*it));
            words.filter_map(from_sm_70).for_each(&mut note);
        } else {
            // Every fourth word holds the timing of the three after it.
            let words = (start / 8..).zip(code.as_chunks().0).filter(|(at, _)| at % 4 != 0);
            words.filter_map(|(_, it)| below_sm_70(u64::from_le_bytes(*it))).for_each(&mut note);
        }
    }
    Ok(found)
}

/// The opcodes are those that ptxas gives single instructions. The test suite asks it again for every target.
fn from_sm_70(word: u128) -> Option<Arithmetic> {
    const IMMEDIATE_FACTOR: u128 = 4;
    const ONES: [u32; 2] = [0x3c00_3c00, 0x3f80_3f80];
    const ZERO_REGISTER: u8 = 0xff;
    match word & 0x1ff {
        0x20 | 0x28 | 0x32 => Some(Multiply),
        0x21 | 0x29 | 0x30 => Some(Add),
        0x23 | 0x2b => Some(MultiplyAdd),
        // A product of zeros loads a constant.
        0x31 | 0x35 if (word >> 24) as u8 == ZERO_REGISTER => None,
        // With 16-bit numbers, this also stands for the other two.
        0x31 | 0x35 => Some(match (word >> 9 & 7, (word >> 32) as u32, (word >> 64) as u8) {
            (IMMEDIATE_FACTOR, _, ZERO_REGISTER) | (1 | 5, _, ZERO_REGISTER) => Multiply,
            (IMMEDIATE_FACTOR, factor, _) if ONES.contains(&factor) => Add,
            _ => MultiplyAdd,
        }),
        _ => None,
    }
}

fn below_sm_70(word: u64) -> Option<Arithmetic> {
    // The lowest bit of the top byte is the sign of an immediate operand.
    let top = (word >> 48) as u16;
    match if top >> 12 == 3 { top & !0x100 } else { top } {
        0x5c58..=0x5c5f | 0x4c58..=0x4c5f | 0x3858..=0x385f | 0x0800..=0x0bff => Some(Add),
        0x5c70..=0x5c77 | 0x4c70..=0x4c77 | 0x3870..=0x3877 => Some(Add),
        0x5d10..=0x5d17 | 0x7a00..=0x7bff | 0x2c00..=0x2dff => Some(Add),
        0x5c68..=0x5c6f | 0x4c68..=0x4c6f | 0x3868..=0x386f | 0x1e00..=0x1eff => Some(Multiply),
        0x5c80..=0x5c87 | 0x4c80..=0x4c87 | 0x3880..=0x3887 => Some(Multiply),
        0x5d08..=0x5d0f | 0x7800..=0x79ff | 0x2a00..=0x2bff => Some(Multiply),
        0x5980..=0x59ff | 0x4980..=0x49ff | 0x5180..=0x51ff | 0x3280..=0x32ff => Some(MultiplyAdd),
        0x5b70..=0x5b7f | 0x4b70..=0x4b7f | 0x5370..=0x537f | 0x3670..=0x367f => Some(MultiplyAdd),
        0x5d00..=0x5d07 | 0x6080..=0x60ff | 0x7000..=0x71ff => Some(MultiplyAdd),
        0x0c00..=0x0fff | 0x2800..=0x29ff => Some(MultiplyAdd),
        _ => None,
    }
}
