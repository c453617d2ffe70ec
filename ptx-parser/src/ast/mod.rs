//! The syntax tree.
//!
//! The tree says what is written and can hold an invalid module. Names and mnemonics are ids into the
//! module's [`Names`], operands live in a pool per function, and nothing nests to a depth that the input
//! decides. [`scope`](crate::scope) tells what each name means.

mod debug;
mod function;
mod names;
mod operand;
mod packed;
mod pool;
mod rewrite;
mod statement;
mod types;
mod variable;
mod visit;

pub use debug::{
    Base, Data, File, Inlined, IntermediateSource, Position, Reference, Section, SectionEntry,
};
pub use function::{Argument, Directive, DirectiveKind, Function, FunctionKind, Signature};
pub use names::{Name, Names, Symbol};
pub use operand::{Constant, Operand, OperandId, OperandList};
pub use pool::Operands;
pub use rewrite::Rewrite;
pub(crate) use statement::is_call;
pub use statement::{Body, Call, Instruction, Statement, StatementKind};
pub use types::{Linkage, Space, Type};
pub use variable::{
    Attribute, FieldValue, Initial, InitialAddress, InitialField, Pointer, Variable,
};
pub use visit::Visitor;

use crate::source::{Place, SourceMap, Span};
use crate::target::{Target, Version};

/// A PTX module. `Display` prints it as PTX.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Module {
    /// `.version`, `.target` and `.address_size`.
    pub header: Header,
    /// Everything after the header, in written order.
    pub items: Vec<Item>,
    /// The text of every [`Name`] and [`Symbol`] in the module.
    pub names: Names,
    /// The text behind every [`Span`] in the module.
    pub sources: SourceMap,
}

impl Module {
    /// An empty module with 64-bit addresses.
    pub fn new(version: Version, target: Target) -> Self {
        let header = Header {
            version,
            target: TargetDirective { target, options: Vec::new(), span: Span::NONE },
            address_size: Some(64),
            version_span: Span::NONE,
            address_size_span: Span::NONE,
        };
        Self { header, items: Vec::new(), names: Names::default(), sources: SourceMap::default() }
    }

    /// The `.version`.
    pub fn version(&self) -> Version {
        self.header.version
    }

    /// The architecture after `.target`.
    pub fn target(&self) -> Target {
        self.header.target.target
    }

    /// Whether `.target` lists `debug`.
    pub fn is_debug(&self) -> bool {
        self.header.target.options.contains(&TargetOption::Debug)
    }

    /// The kernels and functions, prototypes included.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.items.iter().filter_map(Item::function)
    }

    /// The variables at module scope.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.items.iter().filter_map(Item::variable)
    }

    /// Where a span of this module points.
    pub fn place(&self, span: Span) -> Option<Place> {
        self.sources.place(span)
    }
}

/// The directives that open a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// `.version`
    pub version: Version,
    /// `.target`
    pub target: TargetDirective,
    /// `.address_size`. Without it, ptxas decides by its `--machine` option.
    pub address_size: Option<u32>,
    /// The number after `.version`.
    pub version_span: Span,
    /// The number after `.address_size`.
    pub address_size_span: Span,
}

/// `.target sm_90, debug`
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TargetDirective {
    /// The architecture.
    pub target: Target,
    /// The other words.
    pub options: Vec<TargetOption>,
    /// The architecture's name.
    pub span: Span,
}

types::keywords! {
    /// A word beside the architecture in `.target`.
    TargetOption {
        Debug = "debug",
        TexmodeUnified = "texmode_unified",
        TexmodeIndependent = "texmode_independent",
        MapF64ToF32 = "map_f64_to_f32",
    }
}

/// What can stand at module scope.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Item {
    /// A kernel or function, or a prototype of one.
    Function(Function),
    /// A variable.
    Variable(Variable),
    /// `.alias`
    Alias(Alias),
    /// `.pragma`
    Pragma(Pragma),
    /// `.file`
    File(File),
    /// `.section`
    Section(Section),
    /// One block of `.nv_intermediate_source_section`.
    IntermediateSource(IntermediateSource),
}

impl Item {
    /// The function, if this is one.
    pub fn function(&self) -> Option<&Function> {
        match self {
            Self::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The variable, if this is one.
    pub fn variable(&self) -> Option<&Variable> {
        match self {
            Self::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    /// The name that this item declares or defines.
    pub fn name(&self) -> Option<Name> {
        match self {
            Self::Function(function) => Some(function.name),
            Self::Variable(variable) => Some(variable.name),
            Self::Alias(alias) => Some(alias.name),
            _ => None,
        }
    }

    /// The linkage written on a function or variable.
    pub fn linkage(&self) -> Option<Linkage> {
        match self {
            Self::Function(function) => function.linkage,
            Self::Variable(variable) => variable.linkage,
            _ => None,
        }
    }

    /// Whether this gives its name a body or storage: not a prototype, and not an `.extern` variable.
    pub fn is_definition(&self) -> bool {
        match self {
            Self::Function(function) => function.body.is_some(),
            Self::Variable(variable) => variable.linkage != Some(Linkage::Extern),
            Self::Alias(_) => true,
            _ => false,
        }
    }

    /// The best span to point at: the name if there is one.
    pub fn span(&self) -> Span {
        match self {
            Self::Function(function) => function.name_span,
            Self::Variable(variable) => variable.name_span,
            Self::Alias(alias) => alias.name_span,
            Self::Pragma(pragma) => pragma.span,
            Self::File(file) => file.span,
            Self::Section(section) => section.span,
            Self::IntermediateSource(source) => source.span,
        }
    }
}

/// `.alias name, target;` gives the prototype `name` the body of `target`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alias {
    /// The second name.
    pub name: Name,
    /// The function that has the body.
    pub target: Name,
    /// Where `name` is written.
    pub name_span: Span,
    /// Where `target` is written.
    pub target_span: Span,
}

impl Alias {
    /// Makes `name` another name of `target`.
    pub fn new(name: Name, target: Name) -> Self {
        Self { name, target, name_span: Span::NONE, target_span: Span::NONE }
    }
}

/// `.pragma "nounroll";`
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pragma {
    /// The strings, without their quotes.
    pub strings: Vec<Symbol>,
    /// The whole directive.
    pub span: Span,
}

impl Pragma {
    /// A pragma with one string.
    pub fn new(string: Symbol) -> Self {
        Self { strings: vec![string], span: Span::NONE }
    }
}
