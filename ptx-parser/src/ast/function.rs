//! Kernels and functions.

use super::types::keywords;
use super::{Attribute, Body, Linkage, Name, Symbol, Variable};
use crate::source::Span;

keywords! {
    /// Whether the host launches it or device code calls it.
    FunctionKind {
        Kernel = ".entry",
        Device = ".func",
    }
}

/// A kernel or device function: a definition if it has a body, or else a prototype.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// `None` for a private function.
    pub linkage: Option<Linkage>,
    /// Kernel or device function.
    pub kind: FunctionKind,
    /// What `.attribute` lists.
    pub attributes: Vec<Attribute>,
    /// The name.
    pub name: Name,
    /// Results, parameters and the directives after them.
    pub signature: Signature,
    /// `None` for a prototype.
    pub body: Option<Body>,
    /// Everything before the body.
    pub span: Span,
    /// The name.
    pub name_span: Span,
}

impl Function {
    /// A private prototype without parameters.
    pub fn new(kind: FunctionKind, name: Name) -> Self {
        Self {
            linkage: None,
            kind,
            attributes: Vec::new(),
            name,
            signature: Signature::default(),
            body: None,
            span: Span::NONE,
            name_span: Span::NONE,
        }
    }

    /// Whether this is an `.entry`.
    pub fn is_kernel(&self) -> bool {
        self.kind == FunctionKind::Kernel
    }

    /// A copy without the body and without the directives that only a definition may have.
    #[must_use]
    pub fn prototype(&self) -> Self {
        let mut signature = self.signature.clone();
        signature.directives.retain(|directive| directive.kind.belongs_to_prototype());
        Self { attributes: self.attributes.clone(), signature, body: None, ..*self }
    }
}

/// What a function takes and returns.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Signature {
    /// The list before the name.
    pub results: Vec<Variable>,
    /// The list after the name.
    pub parameters: Vec<Variable>,
    /// The directives after the parameters.
    pub directives: Vec<Directive>,
}

impl Signature {
    /// The first directive of a kind.
    pub fn directive(&self, kind: DirectiveKind) -> Option<&Directive> {
        self.directives.iter().find(|directive| directive.kind == kind)
    }
}

keywords! {
    /// A directive between a function's parameters and its body.
    DirectiveKind {
        MaxNReg = ".maxnreg",
        MaxNTid = ".maxntid",
        ReqNTid = ".reqntid",
        MinNCtaPerSm = ".minnctapersm",
        MaxNCtaPerSm = ".maxnctapersm",
        MinPerCtaMemory = ".minperctamemory",
        ReqNCtaPerCluster = ".reqnctapercluster",
        MaxClusterRank = ".maxclusterrank",
        ExplicitCluster = ".explicitcluster",
        BlocksAreClusters = ".blocksareclusters",
        NoReturn = ".noreturn",
        AbiPreserve = ".abi_preserve",
        AbiPreserveControl = ".abi_preserve_control",
        Language = ".language",
        Pragma = ".pragma",
    }
}

impl DirectiveKind {
    /// Whether callers depend on it, so that a prototype states it too.
    pub fn belongs_to_prototype(self) -> bool {
        matches!(self, Self::NoReturn | Self::AbiPreserve | Self::AbiPreserveControl)
    }
}

/// A directive such as `.maxntid 256, 1, 1`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Directive {
    /// Which one.
    pub kind: DirectiveKind,
    /// What follows it.
    pub arguments: Vec<Argument>,
    /// The directive and its arguments.
    pub span: Span,
}

impl Directive {
    /// A directive with integer arguments.
    pub fn new(kind: DirectiveKind, arguments: impl IntoIterator<Item = u64>) -> Self {
        Self {
            kind,
            arguments: arguments.into_iter().map(Argument::Integer).collect(),
            span: Span::NONE,
        }
    }

    /// The integer arguments.
    pub fn integers(&self) -> impl Iterator<Item = u64> {
        self.arguments.iter().filter_map(|argument| match *argument {
            Argument::Integer(value) => Some(value),
            Argument::String(_) => None,
        })
    }
}

/// An argument of a [`Directive`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Argument {
    /// A number.
    Integer(u64),
    /// A string, without its quotes.
    String(Symbol),
}
