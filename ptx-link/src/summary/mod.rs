//! All that resolving and planning need to know of one module, so that neither reads its code.

mod canonical;
mod encoding;
mod of_cubin;
mod of_ptx;
mod readers;
mod results;

use std::hash::{Hash, Hasher};

use ptx_parser::ast::{Linkage, Signature, Space, TargetOption, Type, Variable};
use ptx_parser::scope::UseKind;
use ptx_parser::{Target, Version};
use ptx_toolchain::Digest;
use rustc_hash::FxHasher;

pub(crate) use self::canonical::{Canonical, LineInformation, has_dwarf};
pub(crate) use self::results::loaded_parameter;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Summary {
    /// `None` for a cubin.
    pub(crate) header: Option<Header>,
    /// For PTX, in the order of the module's `GlobalId`s.
    pub(crate) globals: Vec<Global>,
    /// The stems that end in `$`, which a new name of a symbol must avoid.
    pub(crate) reserved_stems: Vec<String>,
    /// How many variables its `name<count>` declarations stand for.
    pub(crate) range_variables: u64,
}

/// What holds for a whole module of PTX.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Header {
    pub(crate) version: Version,
    pub(crate) target: Target,
    pub(crate) options: Vec<TargetOption>,
    pub(crate) address_size: Option<u32>,
    pub(crate) has_lines: bool,
    pub(crate) has_dwarf: bool,
    pub(crate) uses_textures: bool,
    /// Whether it has an atomic or a volatile load, with which one thread could wait for another.
    pub(crate) may_poll: bool,
    /// Whether a function has a `.target` that changes whether denormals are flushed.
    pub(crate) switches_denormals: bool,
    /// Whether ptxas treats some of its items by what the others are, so that it cannot be split.
    pub(crate) is_indivisible: bool,
    /// Whether a kernel has a `.ptr .const` parameter. ptxas then moves every `.const` variable of the
    /// module whose address is taken to global memory.
    pub(crate) moves_constants: bool,
    /// Why `ptxas -c` refuses it, as the rest of a sentence after "because".
    pub(crate) lacks_abi: Option<String>,
    /// The hash of all that bears on every item: the header, pragmas, and with DWARF the whole text.
    pub(crate) digest: Digest,
}

/// What a module says about one name.
#[derive(Debug, PartialEq)]
pub(crate) struct Global {
    pub(crate) name: String,
    pub(crate) linkage: Option<Linkage>,
    pub(crate) is_defined: bool,
    /// Whether anything in the module refers to it.
    pub(crate) is_used: bool,
    pub(crate) kind: Kind,
    /// What its body or initialiser refers to, each once, in written order.
    pub(crate) uses: Vec<Use>,
    /// The hash of what a user needs to know of it. Names are left out.
    pub(crate) declaration: Digest,
    /// The hash of its definition, less what changes when another one is edited: the numbers in its
    /// labels, its source lines, and the names of the private symbols that it uses.
    pub(crate) definition: Digest,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Kind {
    Function(Box<Function>),
    Variable(Data),
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Function {
    pub(crate) is_kernel: bool,
    pub(crate) is_alias: bool,
    /// Results and parameters. A cubin does not have them.
    pub(crate) signature: Option<[Vec<Slot>; 2]>,
    /// `None` if a cubin does not record it.
    pub(crate) shape: Option<Shape>,
    /// One for each call through a pointer.
    pub(crate) indirect_calls: Vec<Shape>,
    pub(crate) statements: u32,
    /// A rough count of the registers that are live at once.
    pub(crate) pressure: u32,
    pub(crate) uses_alloca: bool,
    /// Whether it has an atomic or an ordered load, with which one thread could wait for another.
    pub(crate) may_poll: bool,
    /// Whether it has both a product and a sum that leave their rounding to ptxas.
    pub(crate) may_fuse: bool,
    /// Whether `.maxntid` or `.reqntid` says which blocks it is launched with.
    pub(crate) has_launch_bounds: bool,
    pub(crate) has_register_limit: bool,
    /// Whether its body declares shared memory.
    pub(crate) has_shared: bool,
    /// The source lines of its `.loc` directives, in the order in which [`Canonical`] numbers them.
    pub(crate) lines: Vec<u32>,
    /// The addresses that it neither writes through nor keeps.
    pub(crate) readers: Vec<Reader>,
    /// The functions of other modules whose result it uses, as indices into [`Summary::globals`].
    pub(crate) used_results: Vec<u32>,
}

/// An address that a function only loads from, or hands to its callees.
#[derive(Debug, PartialEq)]
pub(crate) struct Reader {
    pub(crate) is_parameter: bool,
    /// The position of the parameter, or else the index of a table in [`Summary::globals`].
    pub(crate) index: u32,
    pub(crate) passes_to: Vec<Argument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Argument {
    /// An index into [`Summary::globals`].
    pub(crate) callee: u32,
    pub(crate) position: u32,
}

/// A variable.
#[derive(Debug, PartialEq)]
pub(crate) struct Data {
    pub(crate) space: Space,
    /// The type of a texture, sampler or surface.
    pub(crate) opaque: Option<Type>,
    /// `None` for an array without one.
    pub(crate) size: Option<u64>,
    pub(crate) alignment: u64,
    pub(crate) is_managed: bool,
    pub(crate) is_initialised: bool,
    /// Whether it has a value from the start, and only its own module's code can reach it.
    pub(crate) is_table: bool,
}

/// A parameter or result.
#[derive(Debug, PartialEq)]
pub(crate) struct Slot {
    pub(crate) ty: Type,
    pub(crate) vector: Option<u8>,
    pub(crate) dimensions: Vec<Option<u64>>,
    pub(crate) size: Option<u64>,
    pub(crate) alignment: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Use {
    /// An index into [`Summary::globals`].
    pub(crate) target: u32,
    pub(crate) kind: UseKind,
    pub(crate) count: u32,
}

/// A hash of the sizes of results and parameters. An indirect call reaches only functions of its own
/// shape. Those of PTX and those of cubins cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape(u64);

impl Shape {
    pub(crate) fn of(signature: &Signature) -> Self {
        let sizes = |slots: &[Variable]| Vec::from_iter(slots.iter().map(Variable::size));
        Self::hashing([sizes(&signature.results), sizes(&signature.parameters)])
    }

    fn hashing(value: impl Hash) -> Self {
        let mut hasher = FxHasher::default();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl Header {
    pub(crate) fn is_debug(&self) -> bool {
        self.options.contains(&TargetOption::Debug)
    }
}

/// Whether arithmetic for this target flushes denormals without saying so.
pub(crate) fn flushes_denormals(target: Target) -> bool {
    target.number() < 20
}

impl Global {
    pub(crate) fn function(&self) -> Option<&Function> {
        if let Kind::Function(function) = &self.kind { Some(function) } else { None }
    }

    pub(crate) fn data(&self) -> Option<&Data> {
        if let Kind::Variable(data) = &self.kind { Some(data) } else { None }
    }

    pub(crate) fn is_kernel(&self) -> bool {
        self.function().is_some_and(|function| function.is_kernel)
    }

    /// Whether another definition can take its place. An alias is strong, whatever it says.
    pub(crate) fn is_weak(&self) -> bool {
        self.linkage == Some(Linkage::Weak) && !self.function().is_some_and(|it| it.is_alias)
    }

    /// Whether host code can look it up.
    pub(crate) fn is_host_variable(&self) -> bool {
        self.data().is_some_and(|it| matches!(it.space, Space::Global | Space::Const | Space::Tex))
    }

    /// Whether it is a texture or surface. The host binds those by name, so for nvlink all of one name are one,
    /// whatever their linkage, and none needs a definition.
    pub(crate) fn is_bound_by_name(&self) -> bool {
        self.data().is_some_and(|it| matches!(it.opaque, Some(Type::TexRef | Type::SurfRef)))
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.data().is_some_and(|it| it.space == Space::Shared)
    }

    /// Whether it stands for the shared memory that the launch sizes.
    pub(crate) fn is_dynamic_shared(&self) -> bool {
        self.is_shared() && !self.is_defined && self.data().is_some_and(|it| it.size.is_none())
    }
}
