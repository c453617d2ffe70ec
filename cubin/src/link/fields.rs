//! The types of relocation, under the names that cuobjdump prints after `R_CUDA_`.

use crate::output::Patch;

const ABS32: u32 = 0x01;
const ABS64: u32 = 0x02;
const ABS32_LO_32: u32 = 0x38;
const ABS32_HI_32: u32 = 0x39;
/// A frame's length of code, which is cleared if its function is left out.
pub(super) const UNUSED_CLEAR32: u32 = 0x48;
pub(super) const UNUSED_CLEAR64: u32 = 0x49;
/// The offset of the table of `.unified` functions, in an indirect call.
pub(super) const ABS56_16_34: u32 = 0x72;
/// These two name no symbol, and turn a `YIELD` into a `NOP`.
pub(super) const YIELD_OPCODE9_0: u32 = 0x44;
pub(super) const YIELD_CLEAR_PRED4_87: u32 = 0x45;

/// A texture's or surface's handle.
pub(super) const TEX_HEADER_INDEX: u32 = 0x06;
pub(super) const SURF_HEADER_INDEX: u32 = 0x34;
const MERCURY_G64: u32 = 0x1_0001;
pub(super) const MERCURY_ABS64: u32 = 0x1_0002;
const MERCURY_ABS32: u32 = 0x1_0003;
const MERCURY_ABS16: u32 = 0x1_0004;
const MERCURY_ABS32_LO: u32 = 0x1_0005;
const MERCURY_ABS32_HI: u32 = 0x1_0006;
pub(super) const MERCURY_UNUSED_CLEAR64: u32 = 0x1_000e;

/// Bits in one word of an instruction or datum that take an offset.
#[derive(Clone, Copy)]
pub(super) struct Field {
    start: u32,
    width: u32,
    /// The low bits of the offset that are not stored.
    scale: u32,
    /// Where the five bits of a constant bank's number start.
    bank: Option<u32>,
}

const fn bits(start: u32, width: u32) -> Option<Field> {
    Some(Field { start, width, scale: 0, bank: None })
}

const fn operand(start: u32, width: u32, scale: u32) -> Option<Field> {
    Some(Field { start, width, scale, bank: Some(start + width) })
}

impl Field {
    /// The field of a relocation that a linker may have to apply.
    pub(super) fn of(kind: u32) -> Option<Self> {
        match kind {
            ABS32 | UNUSED_CLEAR32 | MERCURY_ABS32 => bits(0, 32),
            ABS64 | UNUSED_CLEAR64 | MERCURY_ABS64 | MERCURY_UNUSED_CLEAR64 => bits(0, 64),
            MERCURY_ABS16 => bits(0, 16),

            0x33 => Some(Field { start: 36, width: 13, scale: 2, bank: None }), // BINDLESSOFF13_36
            0x41 => Some(Field { start: 40, width: 14, scale: 2, bank: None }), // BINDLESSOFF14_40
            0x2a => bits(20, 32),                                               // ABS32_20
            0x2d => bits(20, 24),                                               // ABS24_20
            0x2e => bits(20, 16),                                               // ABS16_20
            0x32 => operand(20, 14, 2),                                         // CONST_FIELD19_20
            0x36 => operand(20, 16, 0),                                         // CONST_FIELD21_20
            0x37 => bits(32, 32),                                               // ABS32_32
            0x3b => bits(32, 16),                                               // ABS16_32
            0x40 => operand(40, 14, 2),                                         // CONST_FIELD19_40
            0x42 => operand(38, 16, 0),                                         // CONST_FIELD21_38
            YIELD_OPCODE9_0 => bits(0, 9),
            YIELD_CLEAR_PRED4_87 => bits(87, 4),
            0x4a => bits(40, 24),       // ABS24_40
            0x64 => bits(44, 20),       // ABS20_44
            0x73 => operand(37, 17, 0), // CONST_FIELD22_37
            _ => None,
        }
    }

    /// The offset in bytes of the word that holds it, and its bits in that word.
    fn position(self) -> (u64, u32, u64) {
        let start = self.start % 64;
        ((self.start / 64 * 8).into(), start, u64::MAX >> (64 - self.width) << start)
    }

    /// Whether an instruction reads the constant at this offset, and does not just take the number.
    pub(super) fn is_operand(self) -> bool {
        self.bank.is_some() || self.scale > 0
    }

    pub(super) fn bytes(self) -> u64 {
        self.bank.map_or(self.start + self.width, |start| start + 5).div_ceil(8).into()
    }

    /// The offset that `bytes` hold.
    pub(super) fn read(self, bytes: &[u8]) -> u64 {
        let (word, start, mask) = self.position();
        let bytes = bytes[word as usize..].iter().take(8).rev();
        (bytes.fold(0, |word, &byte| word << 8 | u64::from(byte)) & mask) >> start << self.scale
    }

    pub(super) fn patch(self, offset: u64, value: u64, bank: Option<u64>) -> Patch {
        let (word, start, mask) = self.position();
        let (offset, bits) = (offset + word, value >> self.scale << start & mask);
        match self.bank.zip(bank) {
            Some((start, bank)) => {
                Patch { offset, mask: mask | 0x1f << start, bits: bits | bank << start }
            }
            None => Patch { offset, mask, bits },
        }
    }
}

/// Whether it asks for a constant's generic address, or part of it, and not its offset in its bank.
pub(super) fn may_be_generic(kind: u32) -> bool {
    matches!(kind, 0x03 | 0x04 | 0x2b | 0x2c | ABS32_LO_32 | ABS32_HI_32 | 0x54..=0x5b)
        || matches!(kind, MERCURY_G64 | MERCURY_ABS32_LO | MERCURY_ABS32_HI)
}

/// The type in which a relocation that needs an address in memory is left to the driver. There is
/// no table of `.unified` functions, so their addresses are plain ones.
pub(super) fn for_driver(kind: u32) -> Option<u32> {
    match kind {
        0x66 => Some(ABS64),                // UNIFIED
        0x67 => Some(ABS32),                // UNIFIED_32
        0x68..=0x6f => Some(kind - 0x1c),   // UNIFIED_8_*, to 8_*
        0x70 => Some(ABS32_LO_32),          // UNIFIED32_LO_32
        0x71 => Some(ABS32_HI_32),          // UNIFIED32_HI_32
        ABS32..=0x04                        // 32, 64, G32, G64
        | 0x22 | 0x23                       // FUNC_DESC_*
        | 0x2a..=0x2c                       // ABS32_20 and its halves
        | 0x2f..=0x31                       // FUNC_DESC32_20 and its halves
        | 0x37..=0x3a                       // ABS32_32 and its halves, ABS47_34
        | 0x3d..=0x3f                       // FUNC_DESC32_32 and its halves
        | 0x46 | 0x47                       // 32_LO, 32_HI
        | 0x4b..=0x63 => Some(kind),        // ABS55_16_34, 8_*, G8_*, FUNC_DESC_8_*
        0x1_0032 => Some(MERCURY_ABS64),    // and Mercury's three unified ones
        0x1_003e => Some(MERCURY_ABS32_LO),
        0x1_003f => Some(MERCURY_ABS32_HI),
        MERCURY_G64 | MERCURY_ABS64 | MERCURY_ABS32_LO | MERCURY_ABS32_HI => Some(kind),
        0x1_000f | 0x1_0018..=0x1_001f => Some(kind), // a kernel, and the bytes of a generic address
0x1_0028 | 0x1_0029 | 0x1_003d => Some(kind), // addresses within a function
        _ => None,
    }
}
