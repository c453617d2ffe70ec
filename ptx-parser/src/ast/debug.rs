//! Line information and DWARF sections.

use super::{Name, Symbol, Type};
use crate::source::Span;

/// `.file 1 "name", timestamp, size`
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// The number by which `.loc` refers to it.
    pub index: u32,
    /// The path as written between the quotes.
    pub path: Symbol,
    /// The time of the last change.
    pub timestamp: Option<u64>,
    /// The size in bytes. Written only after a timestamp.
    pub size: Option<u64>,
    /// The whole directive.
    pub span: Span,
}

impl File {
    /// A file without timestamp and size.
    pub fn new(index: u32, path: Symbol) -> Self {
        Self { index, path, timestamp: None, size: None, span: Span::NONE }
    }
}

/// A place in the source that the PTX was compiled from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// The [`File::index`].
    pub file: u32,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if unknown.
    pub column: u32,
}

/// The `function_name` and `inlined_at` of a `.loc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inlined {
    /// Where `.debug_str` holds the name of the inlined function.
    pub function_name: Reference,
    /// The call, which an earlier `.loc` of the function has named.
    pub at: Position,
}

impl Inlined {
    /// Code of the function with this name, inlined at a call.
    pub fn new(function_name: Reference, at: Position) -> Self {
        Self { function_name, at }
    }
}

/// A label, variable or section, plus an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    /// What the offset counts from.
    pub base: Base,
    /// The bytes added.
    pub offset: i64,
}

/// What a [`Reference`] counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Base {
    /// A label, variable or function.
    Name(Name),
    /// The start of a section. The name is interned with its dot.
    Section(Symbol),
}

/// `.section .debug_info { ... }`
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// The name, with its dot.
    pub name: Symbol,
    /// The contents.
    pub entries: Vec<SectionEntry>,
    /// The directive and the name.
    pub span: Span,
}

impl Section {
    /// An empty section.
    pub fn new(name: Symbol) -> Self {
        Self { name, entries: Vec::new(), span: Span::NONE }
    }
}

/// A piece of a [`Section`] and where it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SectionEntry {
    /// What it holds.
    pub data: Data,
    /// Its text.
    pub span: Span,
}

/// What a section holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Data {
    /// `name:`
    Label(Name),
    /// A run of `.b8` values from 0 to 255, however many lines they take.
    Bytes(Vec<u8>),
    /// Any other number.
    Integer(Type, i64),
    /// An address, or an offset in a section.
    Reference(Type, Reference),
    /// `end - start`
    Difference(Type, Name, Name),
}

impl Data {
    /// The bytes that this takes in the section.
    pub fn size(&self) -> u64 {
        match self {
            Self::Label(_) => 0,
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Integer(ty, _) | Self::Reference(ty, _) | Self::Difference(ty, ..) => ty.bytes(),
        }
    }
}

/// One `.code_block` of a `.nv_intermediate_source_section`: source text in an intermediate language.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IntermediateSource {
    /// The language, without quotes.
    pub language: Symbol,
    /// The [`File::index`].
    pub file: u32,
    /// Everything between `.source_begin` and `.source_end`.
    pub text: String,
    /// The block.
    pub span: Span,
}
