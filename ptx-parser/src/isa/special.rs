//! The special registers.

use super::table::{Gate, Limit, Logic};
use crate::ast::{DirectiveKind, Name, Names, Type};
use crate::target::{Target, Version};

/// A read-only register that PTX declares itself, such as `%tid`.
///
/// ```
/// use ptx_parser::isa::SpecialRegister;
///
/// assert!(SpecialRegister::named("%tid").is_some_and(|tid| tid.is_vector() && tid.is_constant()));
/// assert!(SpecialRegister::named("%envreg32").is_none());
/// ```
#[derive(Debug, PartialEq, Eq)]
pub struct SpecialRegister {
    name: &'static str,
    ty: Type,
    shape: Shape,
    life: Life,
    version: Version,
    first_target: u16,
    about: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Scalar,
    Vector,
    /// That many registers, numbered from 0.
    Numbered(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Life {
    Constant,
    Changing,
}

macro_rules! registers {
    ($($name:literal $ty:ident $shape:expr, $life:ident, $version:tt $sm:literal, $about:literal;)*) => {{
        use Shape::*;
        &[$(SpecialRegister {
            name: $name,
            ty: Type::$ty,
            shape: $shape,
            life: Life::$life,
            version: Version::new $version,
            first_target: $sm,
            about: $about,
        }),*]
    }};
}

impl SpecialRegister {
    /// Every special register. `%envreg` and `%reserved_smem_offset_` stand for their numbered members.
    pub const ALL: &[Self] = registers! {
        "%tid" U32 Vector, Constant, (1, 0) 10, "The thread's position in its block.";
        "%ntid" U32 Vector, Constant, (1, 0) 10, "The size of a block.";
        "%ctaid" U32 Vector, Constant, (1, 0) 10, "The block's position in the grid.";
        "%nctaid" U32 Vector, Constant, (1, 0) 10, "The size of the grid, in blocks.";
        "%laneid" U32 Scalar, Constant, (1, 3) 10, "The thread's position in its warp.";
        "%warpid" U32 Scalar, Changing, (1, 3) 10, "The hardware slot that the warp now occupies.";
        "%nwarpid" U32 Scalar, Constant, (2, 0) 20, "The bound of `%warpid`.";
        "%smid" U32 Scalar, Changing, (1, 3) 10, "The multiprocessor that the thread now runs on.";
        "%nsmid" U32 Scalar, Constant, (2, 0) 20, "The bound of `%smid`.";
        "%gridid" U64 Scalar, Constant, (1, 0) 10, "A number that tells this launch from others of the context.";
        "%is_explicit_cluster" Pred Scalar, Constant, (7, 8) 90, "Whether the launch asked for clusters.";
        "%clusterid" U32 Vector, Constant, (7, 8) 90, "The cluster's position in the grid.";
        "%nclusterid" U32 Vector, Constant, (7, 8) 90, "The size of the grid, in clusters.";
        "%cluster_ctaid" U32 Vector, Constant, (7, 8) 90, "The block's position in its cluster.";
        "%cluster_nctaid" U32 Vector, Constant, (7, 8) 90, "The size of a cluster, in blocks.";
        "%cluster_ctarank" U32 Scalar, Constant, (7, 8) 90, "The block's rank in its cluster.";
        "%cluster_nctarank" U32 Scalar, Constant, (7, 8) 90, "How many blocks a cluster has.";
        "%lanemask_eq" U32 Scalar, Constant, (2, 0) 20, "The bit of this lane.";
        "%lanemask_le" U32 Scalar, Constant, (2, 0) 20, "The bits of this lane and those below.";
        "%lanemask_lt" U32 Scalar, Constant, (2, 0) 20, "The bits of the lanes below this one.";
        "%lanemask_ge" U32 Scalar, Constant, (2, 0) 20, "The bits of this lane and those above.";
        "%lanemask_gt" U32 Scalar, Constant, (2, 0) 20, "The bits of the lanes above this one.";
        "%clock" U32 Scalar, Changing, (1, 0) 10, "The low half of the cycle counter.";
        "%clock_hi" U32 Scalar, Changing, (5, 0) 20, "The high half of the cycle counter.";
        "%clock64" U64 Scalar, Changing, (2, 0) 20, "The cycle counter.";
        "%pm0" U32 Scalar, Changing, (1, 3) 10, "A performance counter.";
        "%pm1" U32 Scalar, Changing, (1, 3) 10, "A performance counter.";
        "%pm2" U32 Scalar, Changing, (1, 3) 10, "A performance counter.";
        "%pm3" U32 Scalar, Changing, (1, 3) 10, "A performance counter.";
        "%pm4" U32 Scalar, Changing, (3, 0) 20, "A performance counter.";
        "%pm5" U32 Scalar, Changing, (3, 0) 20, "A performance counter.";
        "%pm6" U32 Scalar, Changing, (3, 0) 20, "A performance counter.";
        "%pm7" U32 Scalar, Changing, (3, 0) 20, "A performance counter.";
        "%pm0_64" U64 Scalar, Changing, (4, 0) 50, "A performance counter.";
        "%pm1_64" U64 Scalar, Changing, (4, 0) 50, "A performance counter.";
        "%pm2_64" U64 Scalar, Changing, (4, 0) 50, "A performance counter.";
        "%pm3_64" U64 Scalar, Changing, (4, 0) 50, "A performance counter.";
        "%pm4_64" U64 Scalar, Changing, (4, 0) 50, "A performance counter.";
        "%pm5_64" U64 Scalar, Changing, (4, 0) 50, "A performance counter.";
        "%pm6_64" U64 Scalar, Changing, (4, 0) 50, "A performance counter.";
        "%pm7_64" U64 Scalar, Changing, (4, 0) 50, "A performance counter.";
        "%envreg" B32 Numbered(32), Constant, (2, 1) 10, "One of 32 values that the driver sets before a launch.";
        "%globaltimer" U64 Scalar, Changing, (3, 1) 30, "The time in nanoseconds.";
        "%globaltimer_lo" U32 Scalar, Changing, (3, 1) 30, "The low half of `%globaltimer`.";
        "%globaltimer_hi" U32 Scalar, Changing, (3, 1) 30, "The high half of `%globaltimer`.";
        "%reserved_smem_offset_begin" B32 Scalar, Constant, (7, 6) 80, "Where the system's part of shared memory starts.";
        "%reserved_smem_offset_end" B32 Scalar, Constant, (7, 6) 80, "Where the system's part of shared memory ends.";
        "%reserved_smem_offset_cap" B32 Scalar, Constant, (7, 6) 80, "The size of the system's part of shared memory.";
        "%reserved_smem_offset_" B32 Numbered(2), Constant, (7, 6) 80, "One of two offsets into that part.";
        "%total_smem_size" U32 Scalar, Constant, (4, 1) 20, "The block's static and dynamic shared memory, in bytes.";
        "%aggr_smem_size" U32 Scalar, Constant, (8, 1) 90, "The same with the system's part.";
        "%dynamic_smem_size" U32 Scalar, Constant, (4, 1) 20, "The block's dynamic shared memory, in bytes.";
        "%current_graph_exec" U64 Scalar, Constant, (8, 0) 50, "The device graph being run, or zero.";
        "%perctamemoryoffset" U64 Scalar, Constant, (9, 4) 80, "Where the block's own global memory starts.";
        "%perctamemorysize" U32 Scalar, Constant, (9, 4) 80, "The size of the block's own global memory.";
    };

    /// The register of this name, given with its `%` and without a selector.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|register| match register.shape {
            Shape::Numbered(count) => name
                .strip_prefix(register.name)
                .and_then(|digits| digits.parse::<u32>().ok())
                .is_some_and(|number| number < count),
            _ => name == register.name,
        })
    }

    /// The register that `name` means where nothing else is declared under it.
    pub fn of(name: Name, names: &Names) -> Option<&'static Self> {
        match name.number() {
            None => Self::named(names.text(name.stem())),
            Some(_) => Self::named(&names.string(name)),
        }
    }

    /// Its name with the `%`, and without the number if it is one of a numbered set.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its type, or that of each element.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Whether it has the elements `.x`, `.y` and `.z`.
    pub fn is_vector(&self) -> bool {
        self.shape == Shape::Vector
    }

    /// Whether a thread reads the same value every time.
    pub fn is_constant(&self) -> bool {
        self.life == Life::Constant
    }

    /// Whether a register of this many bits may take its low part, as in code for the first versions.
    pub(super) fn narrows_to(&self, bits: u32) -> bool {
        match self.name {
            "%tid" | "%ntid" | "%ctaid" | "%nctaid" => bits == 16,
            "%gridid" => bits == 16 || bits == 32,
            _ => false,
        }
    }

    /// The directive without which a kernel cannot read it.
    pub(super) fn directive(&self) -> Option<DirectiveKind> {
        self.name.starts_with("%perctamemory").then_some(DirectiveKind::MinPerCtaMemory)
    }

    pub(super) fn exists(&self, version: Version, target: Target) -> bool {
        version >= self.version && target.number() >= self.first_target
    }

    /// The versions and targets that have it.
    pub fn gate(&self) -> Gate {
        let version = Limit::Version(self.version.major, self.version.minor);
        Logic::All([version, Limit::Since(self.first_target)].map(Logic::Atom).into())
    }

    /// Its description in Markdown.
    pub(super) fn reference(&self) -> String {
        let vector = if self.is_vector() { ".v4 " } else { "" };
        let count = match self.shape {
            Shape::Numbered(count) => format!("<{count}>"),
            _ => String::new(),
        };
        let Self { name, ty, about, .. } = self;
        let declaration = format!("```ptx\n.sreg {vector}{ty} {name}{count}\n```");
        format!("{about}\n\n{declaration}\n\nNeeds {}.\n", self.gate())
    }
}
