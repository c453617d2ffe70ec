//! What each section of a cubin is for.

/// A section's purpose. A Mercury section has the role of its twin. Files list their sections in
/// this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Role {
    Null,
    Strings,
    Symbols,
    /// The section indices of symbols, where these do not fit 16 bits.
    SymbolSections,
    /// The tools that made the file.
    ToolNote,
    /// The PTX target and the toolkit's release.
    CudaNote,
    /// Call frames, line tables, DWARF and the PTX text that they refer to.
    Debug,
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
    /// The shared variables that a kernel declares in its body.
    KernelShared,
    /// All other shared variables.
    ModuleShared,
    /// The system's part of shared memory.
    ReservedShared,
    ZeroedGlobals,
    Unknown,
}

/// Values of `sh_type`.
pub(crate) mod section_type {
    pub(crate) const PROGBITS: u32 = 1;
    pub(crate) const SYMBOLS: u32 = 2;
    pub(crate) const STRINGS: u32 = 3;
    pub(crate) const RELA: u32 = 4;
    pub(crate) const NOTE: u32 = 7;
    pub(crate) const NOBITS: u32 = 8;
    pub(crate) const REL: u32 = 9;
    pub(crate) const SYMBOL_SECTIONS: u32 = 18;
    pub(crate) const INFO: u32 = 0x7000_0000;
    pub(crate) const CALL_GRAPH: u32 = 0x7000_0001;
    pub(crate) const PROTOTYPES: u32 = 0x7000_0002;
    pub(crate) const GLOBAL: u32 = 0x7000_0007;
    pub(crate) const LOCAL: u32 = 0x7000_0009;
    pub(crate) const SHARED: u32 = 0x7000_000a;
    pub(crate) const RELOCATION_ACTIONS: u32 = 0x7000_000b;
    pub(crate) const RESERVED_SHARED: u32 = 0x7000_0015;
    pub(crate) const MERCURY_RELA: u32 = 0x7000_0082;
    pub(crate) const MERCURY_INFO: u32 = 0x7000_0083;
    pub(crate) const MERCURY_SYMBOLS: u32 = 0x7000_0085;
    pub(crate) const COMPAT: u32 = 0x7000_0086;
    pub(crate) const MERCURY_CALL_GRAPH: u32 = 0x7000_008a;
    pub(crate) const MERCURY_PROTOTYPES: u32 = 0x7000_008b;

    /// Relocatable cubins give the sections that take no room in the file types of their own.
    pub(crate) fn takes_no_room(kind: u32) -> bool {
        matches!(kind, NOBITS | GLOBAL | LOCAL | SHARED | RESERVED_SHARED)
    }
}

impl Role {
    pub(super) fn of(name: &[u8], kind: u32) -> Self {
        match kind {
            section_type::STRINGS => return Self::Strings,
            section_type::REL => return Self::Rel,
            section_type::RELA | section_type::MERCURY_RELA => return Self::Rela,
            section_type::SYMBOL_SECTIONS => return Self::SymbolSections,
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
            name if name.starts_with(b".nv.constant.optimizer.") => Self::Literals,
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
