//! What each section of a cubin is for.

/// A section's purpose. A Mercury section has the role of its twin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Role {
    Null,
    Strings,
    Symbols,
    /// The section indices of symbols, where these do not fit 16 bits.
    SymbolSections,
    /// Call frames, line tables, DWARF and the PTX text that they refer to.
    Debug,
    /// The tools that made the file.
    ToolNote,
    /// The PTX target and the toolkit's release.
    CudaNote,
    ModuleInfo,
    /// The features that the code needs.
    Compat,
    FunctionInfo,
    CallGraph,
    Prototypes,
    /// Describes a relocation to drivers that do not know it.
    RelocationActions,
    Rel,
    Rela,
    /// Bank 3: `.const` variables.
    Constants,
    /// Bank 0 of a kernel.
    Parameters,
    /// Bank 2: the numbers and jump tables that a function's code reads.
    Literals,
    Code,
    InitialisedGlobals,
    ZeroedGlobals,
    /// The shared variables that a kernel declares in its body.
    KernelShared,
    /// All other shared variables.
    ModuleShared,
    /// The system's part of shared memory.
    ReservedShared,
    Unknown,
}

const SHT_STRTAB: u32 = 3;
const SHT_RELA: u32 = 4;
const SHT_REL: u32 = 9;
const SHT_SYMTAB_SHNDX: u32 = 18;
const MERCURY_RELA: u32 = 0x7000_0082;

impl Role {
    pub(super) fn of(name: &[u8], kind: u32) -> Self {
        match kind {
            SHT_STRTAB => return Self::Strings,
            SHT_REL => return Self::Rel,
            SHT_RELA | MERCURY_RELA => return Self::Rela,
            SHT_SYMTAB_SHNDX => return Self::SymbolSections,
            _ => {}
        }
        let twin = name.strip_prefix(b".nv.merc").or_else(|| name.strip_prefix(b".nv.capmerc"));
        match twin.unwrap_or(name) {
            b".symtab" => Self::Symbols,
            b".note.nv.tkinfo" => Self::ToolNote,
            b".note.nv.cuinfo" | b".note.nv.cuver" => Self::CudaNote,
            b".nv.info" => Self::ModuleInfo,
            b".nv.compat" => Self::Compat,
            b".nv.callgraph" => Self::CallGraph,
            b".nv.prototype" => Self::Prototypes,
            b".nv.rel.action" => Self::RelocationActions,
            b".nv.constant3" | b".nv.constant.user" => Self::Constants,
            b".nv.global.init" => Self::InitialisedGlobals,
            b".nv.global" => Self::ZeroedGlobals,
            b".nv_debug.shared" => Self::ModuleShared,
            name if name.starts_with(b".text.") => Self::Code,
            name if name.starts_with(b".nv.info.") => Self::FunctionInfo,
            name if name.starts_with(b".nv.constant0.") => Self::Parameters,
            name if name.starts_with(b".nv.constant2.") => Self::Literals,
            name if name.starts_with(b".nv.shared.reserved.") => Self::ReservedShared,
            name if name.starts_with(b".nv.shared.") => Self::KernelShared,
            name if name.starts_with(b".debug_") || name.starts_with(b".nv_debug_") => Self::Debug,
            _ => Self::Unknown,
        }
    }

    pub(crate) fn is_relocations(self) -> bool {
        matches!(self, Self::Rel | Self::Rela)
    }
}
