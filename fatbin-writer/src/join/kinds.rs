//! The sections that the joiner understands: a cubin with any other is refused.

/// How the sections of one name in several cubins become one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Rule {
    /// Only one cubin has it; its name ends in its kernel's.
    OfKernel,
    /// The one from the cubin with the data counts.
    Data,
    /// All are equal.
    Same,
    /// The pieces of all are collected.
    Gather,
    /// The features that the code needs are combined.
    Features,
    /// The largest counts.
    Largest,
    /// It is written afresh.
    Table,
}

/// Where the contents hold indices or offsets that joining changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Format {
    Opaque,
    Attributes,
    CallGraph,
    Frames,
    /// Starts with the index of the section that holds the same kernel's machine code.
    Capsule,
    SectionNames,
    SymbolNames,
    Symbols,
}

/// The stretches of the file, in order. Loaded ones become segments.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Place {
    Unloaded,
    Constants,
    Code,
    Initialised,
    Zeroed,
    Parameters,
    Mercury,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub(super) name: &'static str,
    pub(super) rule: Rule,
    pub(super) format: Format,
    pub(super) place: Place,
}

pub(super) const CONSTANT_VARIABLES: &str = ".nv.constant3";
pub(super) const ADDRESS_TABLE: &str = ".nv.constant4";
pub(super) const MERCURY_ADDRESS_TABLE: &str = ".nv.merc.nv.constant.pic";

const fn kind(name: &'static str, rule: Rule, format: Format, place: Place) -> Kind {
    Kind { name, rule, format, place }
}

static KINDS: &[Kind] = {
    use {Format::*, Place::*, Rule::*};
    &[
        kind(".shstrtab", Table, SectionNames, Unloaded),
        kind(".strtab", Table, SymbolNames, Unloaded),
        kind(".symtab", Table, Symbols, Unloaded),
        kind(".debug_frame", Gather, Frames, Unloaded),
        kind(".note.nv.tkinfo", Same, Opaque, Unloaded),
        kind(".note.nv.cuinfo", Same, Opaque, Unloaded),
        kind(".note.nv.cuver", Same, Opaque, Unloaded),
        kind(".nv.info", Gather, Attributes, Unloaded),
        kind(".nv.info.", OfKernel, Attributes, Unloaded),
        kind(".nv.compat", Features, Attributes, Unloaded),
        kind(".nv.callgraph", Gather, CallGraph, Unloaded),
        kind(".nv.rel.action", Same, Opaque, Unloaded),
        kind(ADDRESS_TABLE, Data, Opaque, Constants),
        kind(CONSTANT_VARIABLES, Data, Opaque, Constants),
        kind(".nv.constant2.", OfKernel, Opaque, Constants),
        kind(".text.", OfKernel, Opaque, Code),
        kind(".nv.global.init", Data, Opaque, Initialised),
        kind(".nv.global", Data, Opaque, Zeroed),
        kind(".nv.shared.reserved.0", Largest, Opaque, Zeroed),
        kind(".nv.shared.", OfKernel, Opaque, Zeroed),
        kind(".nv.constant0.", OfKernel, Opaque, Parameters),
        kind(".nv.capmerc.text.", OfKernel, Capsule, Mercury),
        kind(".nv.merc.symtab", Table, Symbols, Mercury),
        kind(".nv.merc.debug_frame", Gather, Frames, Mercury),
        kind(".nv.merc.nv.info", Gather, Attributes, Mercury),
        kind(".nv.merc.nv.info.", OfKernel, Attributes, Mercury),
        kind(".nv.merc.nv.callgraph", Gather, CallGraph, Mercury),
        kind(MERCURY_ADDRESS_TABLE, Data, Opaque, Mercury),
        kind(".nv.merc.nv.constant.user", Data, Opaque, Mercury),
        kind(".nv.merc.nv.constant.optimizer.", OfKernel, Opaque, Mercury),
        kind(".nv.merc.nv.global.init", Data, Opaque, Mercury),
        kind(".nv.merc.nv.shared.reserved.0", Largest, Opaque, Mercury),
    ]
};

/// The kind of the section `name`, and the kernel that it belongs to.
pub(super) fn classify(name: &str) -> Option<(&'static Kind, Option<&str>)> {
    KINDS.iter().find_map(|kind| match (kind.rule, name.strip_prefix(kind.name)?) {
        (Rule::OfKernel, kernel) => (!kernel.contains('.')).then_some((kind, Some(kernel))),
        (_, rest) => rest.is_empty().then_some((kind, None)),
    })
}

impl Kind {
    /// Where a section of this kind lies, or the relocations for one.
    pub(super) fn place_of(&self, is_relocations: bool) -> Place {
        if is_relocations && self.place != Place::Mercury { Place::Unloaded } else { self.place }
    }
}
