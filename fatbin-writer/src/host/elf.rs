//! The ELF object that holds a fatbin. Its shape is fixed, so it needs no general writer, which would
//! add a twentieth to the cost of compiling a build script.

use super::{FATBIN_SECTION, Host};
use crate::fatbin::layout::ALIGNMENT;

/// The wrapper is this magic number, a version, the fatbin's address and a null pointer.
const WRAPPER_MAGIC: u32 = 0x4662_43b1;
const WRAPPER_VERSION: u32 = 1;
const WRAPPER_ADDRESS_OFFSET: u64 = 8;

const HEADER_SIZE: u16 = 64;
/// That of a symbol, and that of a relocation.
const ENTRY_SIZE: u64 = 24;

const PROGBITS: u32 = 1;
const SYMTAB: u32 = 2;
const STRTAB: u32 = 3;
const RELA: u32 = 4;
const NOTE: u32 = 7;
const WRITE: u64 = 1;
const ALLOC: u64 = 2;
const INFO_LINK: u64 = 0x40;

/// The indices of the sections that something refers to. The first three hold one symbol each.
const WRAPPERS: u32 = 3;
const SYMBOLS: u32 = 4;
const NAMES: u32 = 5;
const FIRST_GLOBAL: u32 = 1;

const GLOBAL_OBJECT: u8 = 0x11;
/// A program that took the fatbin from a shared library would get a copy of it by relocation, and two
/// libraries with one name would both see the first one's kernels.
const HIDDEN: u8 = 2;

macro_rules! bytes {
    ($($field:expr),*) => { [$(&$field.to_le_bytes()[..]),*].concat() };
}

/// `names` are those of the fatbin, its size and its wrapper.
pub(super) fn write(fatbin: &[u8], names: &[String; 3], host: Host) -> Vec<u8> {
    let (machine, absolute_64, property, protections): (u16, u32, u32, u32) = match host {
        Host::X86_64 => (62, 1, 0xc000_0002, 0b11), // IBT and SHSTK
        Host::Aarch64 => (183, 257, 0xc000_0000, 0b111), // BTI, PAC and GCS
    };
    let size = bytes!(fatbin.len() as u64);
    let wrapper = bytes!(WRAPPER_MAGIC, WRAPPER_VERSION, 0u64, 0u64);
    let address = bytes!(WRAPPER_ADDRESS_OFFSET, absolute_64, FIRST_GLOBAL, 0u64);
    // A program gets control-flow protection only if all its objects allow it. This one has no code.
    let owner = u32::from_le_bytes(*b"GNU\0");
    let note = bytes!(4u32, 16u32, 5u32, owner, property, 4u32, protections, 0u32);

    let (mut symbols, mut strings) = (vec![0; ENTRY_SIZE as usize], vec![0]);
    for ((section, name), data) in (1u16..).zip(names).zip([fatbin, &size, &wrapper]) {
        let (start, size) = (strings.len() as u32, data.len() as u64);
        symbols.extend(bytes!(start, GLOBAL_OBJECT, HIDDEN, section, 0u64, size));
        strings.extend(name.bytes().chain([0]));
    }

    // Name, type, flags, link and info, and contents.
    let sections: [(_, _, _, [u32; 2], &[u8]); _] = [
        (FATBIN_SECTION, PROGBITS, ALLOC, [0, 0], fatbin),
        (".rodata", PROGBITS, ALLOC, [0, 0], &size),
        (".nvFatBinSegment", PROGBITS, ALLOC | WRITE, [0, 0], &wrapper),
        (".symtab", SYMTAB, 0, [NAMES, FIRST_GLOBAL], &symbols),
        (".strtab", STRTAB, 0, [0, 0], &strings),
        (".rela.nvFatBinSegment", RELA, INFO_LINK, [SYMBOLS, WRAPPERS], &address),
        (".note.gnu.property", NOTE, ALLOC, [0, 0], &note),
        // Without this note, linkers make the program's stack executable.
        (".note.GNU-stack", PROGBITS, 0, [0, 0], &[]),
        (".shstrtab", STRTAB, 0, [0, 0], &[]),
    ];
    let (mut file, mut table) = (vec![0; HEADER_SIZE.into()], vec![0; HEADER_SIZE.into()]);
    let mut section_names = vec![0];
    for (name, kind, flags, [link, info], data) in sections {
        let start = section_names.len() as u32;
        section_names.extend(name.bytes().chain([0]));
        let data = if name == ".shstrtab" { &section_names } else { data };
        let entry_size = if matches!(kind, SYMTAB | RELA) { ENTRY_SIZE } else { 0 };
        table.extend(bytes!(start, kind, flags, 0u64, file.len() as u64, data.len() as u64));
        table.extend(bytes!(link, info, ALIGNMENT as u64, entry_size));
        file.extend_from_slice(data);
        file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
    }

    // 64 bits, little-endian, version 1, relocatable, and no program headers.
    let mut header = b"\x7fELF\x02\x01\x01\0".to_vec();
    header.extend(bytes!(0u64, 1u16, machine, 1u32, 0u64, 0u64, file.len() as u64, 0u32));
    let last = sections.len() as u16;
    header.extend(bytes!(HEADER_SIZE, 0u16, 0u16, HEADER_SIZE, last + 1, last));
    file[..header.len()].copy_from_slice(&header);
    file.extend(table);
    file
}
