//! What the output says about itself: its ELF header, its notes and the features that it needs.

use rustc_hash::FxHashSet;

use super::compat;
use super::program::Program;
use super::sections::{INFO_LINK, Sections};
use crate::Result;
use crate::elf::{self, Elf, Role, section_type};
use crate::error::refuse;
use crate::output::{Identity, Link, Section};

const OLD_ABI_VERSION: u8 = 7;
const NEW_OS_ABI: u8 = 0x41;
const NEW_ABI_VERSION: u8 = 8;
/// Unified texture mode and 64-bit addresses.
const OLD_ABI_FLAGS: u32 = 0x500;
/// nvlink calls the mode unified whatever the inputs say.
const TEXTURE_MODE: u32 = 0x300;

/// Tells drivers that do not know the relocation 0x73 which bits it fills.
const RELOCATION_ACTIONS: [u8; 16] = [0x73, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x11, 0x25, 0, 5, 0x36];

/// The output has CUDA 12's format unless some input has CUDA 13's.
pub(super) fn has_old_abi(program: &Program<'_, '_>) -> bool {
    !program.has_mercury() && program.objects().iter().all(|object| object.elf.has_old_abi())
}

fn new_abi_flags(sm: u16) -> u32 {
    if sm >= 100 { 0x02 } else { 0x04 }
}

pub(super) fn add<'a>(program: &Program<'_, 'a>, sections: &mut Sections<'a>) -> Result<Identity> {
    let (objects, options) = (program.objects(), program.options);
    let files = || objects.iter().map(|object| &object.elf);
    files().try_for_each(check)?;
    if !options.relocatable && !program.has_mercury() {
        let (role, kind) = (Role::RelocationActions, section_type::RELOCATION_ACTIONS);
        let actions = sections.file.add(Section::new([b".nv.rel.action", b""], role, kind, 8));
        sections.file[actions].append(&RELOCATION_ACTIONS[..], 8);
    }
    let ptx_sm = files().filter_map(Elf::ptx_sm).min().unwrap_or(options.sm);
    // An empty cubin claims the oldest release of its format, so that all drivers load it.
    let toolkit = files().filter_map(Elf::toolkit).max().unwrap_or(if program.has_mercury() {
        130
    } else {
        120
    });
    let (sm, is_relocatable) = (u32::from(options.sm), options.relocatable);
    if has_old_abi(program) {
        let suffix = if options.is_arch_specific { elf::OLD_ABI_ARCH_SPECIFIC } else { 0 };
        let flags = u32::from(ptx_sm) << 16 | OLD_ABI_FLAGS | suffix | sm;
        let (os_abi, abi_version) = (elf::OLD_OS_ABI, OLD_ABI_VERSION);
        return Ok(Identity { os_abi, abi_version, version: toolkit, flags, is_relocatable });
    }

    let section = |name, role, flags| Section {
        flags,
        ..Section::new([name, b""], role, section_type::NOTE, 4)
    };
    let tools = sections.file.add(section(b".note.nv.tkinfo", Role::ToolNote, 0x200_0000));
    let mut seen = FxHashSet::default();
    for text in files().map(|it| it.data_of(Role::ToolNote)).filter(|&it| seen.insert(it)) {
        sections.file[tools].append(text, 4);
    }
    if objects.is_empty() {
        sections.file[tools].append(tool_note(), 4);
    }
    let mut cuda = section(b".note.nv.cuinfo", Role::CudaNote, 0x100_0000);
    cuda.link = Link::Section(tools);
    cuda.append(cuda_note(ptx_sm, toolkit), 4);
    if options.sm >= 90 {
        let mut section = Section::new([b".nv.compat", b""], Role::Compat, section_type::COMPAT, 4);
        section.append(compat::merged(objects, options)?, 4);
        cuda.flags |= INFO_LINK;
        cuda.info = Link::Section(sections.file.add(section));
    }
    sections.file.add(cuda);
    let flags = sm << 8 | new_abi_flags(options.sm);
    Ok(Identity {
        os_abi: NEW_OS_ABI,
        abi_version: NEW_ABI_VERSION,
        version: 1,
        flags,
        is_relocatable,
    })
}

fn note(kind: u32, contents: &[u8]) -> Vec<u8> {
    const OWNER: &[u8; 12] = b"NVIDIA Corp\0";
    let head = [OWNER.len() as u32, contents.len() as u32, kind].map(u32::to_le_bytes);
    [head.as_flattened(), OWNER, contents].concat()
}

fn cuda_note(ptx_sm: u16, toolkit: u32) -> Vec<u8> {
    const FORMAT: u16 = 2;
    note(1000, &[&FORMAT.to_le_bytes()[..], &ptx_sm.to_le_bytes(), &toolkit.to_le_bytes()].concat())
}

/// NVIDIA's tools want at least one. After its format come the offsets of a file's name, and of
/// a tool's name, version, branch and arguments.
fn tool_note() -> Vec<u8> {
    note(2000, &[[2, 0, 1, 0, 0, 0].map(u32::to_le_bytes).as_flattened(), b"\0ptxkit\0"].concat())
}

fn check(file: &Elf<'_>) -> Result<()> {
    let (version, flags, expected) = match file.has_old_abi() {
        true => (
            OLD_ABI_VERSION,
            file.flags() & 0xff00_ff00 & !(elf::OLD_ABI_ARCH_SPECIFIC | TEXTURE_MODE),
            OLD_ABI_FLAGS & !TEXTURE_MODE,
        ),
        false => (
            NEW_ABI_VERSION,
            file.flags() & 0x00ff_00ff & !elf::NEW_ABI_ARCH_SPECIFIC,
            new_abi_flags(file.sm()),
        ),
    };
    if file.abi_version() != version {
        refuse!("version {} of the ELF ABI is not understood", file.abi_version());
    }
    if flags != expected {
        refuse!("the ELF flags {:#x} are not understood", file.flags());
    }
    let own = file.ptx_sm().zip(file.toolkit()).map(|(ptx_sm, toolkit)| cuda_note(ptx_sm, toolkit));
    if !file.has_old_abi() && own.as_deref() != Some(file.data_of(Role::CudaNote)) {
        refuse!("the note about the CUDA release is not understood");
    }
    Ok(())
}
