//! Variables, registers and parameters, with their initialisers.

use std::ops::Range;

use super::{Constant, Linkage, Name, Space, Type};
use crate::source::Span;

/// One declared variable, register range or parameter. `.reg .b32 a, b;` gives two.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variable {
    /// `None` for a private variable.
    pub linkage: Option<Linkage>,
    /// Where it lives.
    pub space: Space,
    /// The number after `.align`.
    pub align: Option<u32>,
    /// What `.attribute` lists.
    pub attributes: Vec<Attribute>,
    /// The number after `.v`.
    pub vector: Option<u8>,
    /// The type of one element.
    pub ty: Type,
    /// What follows the type of a kernel parameter that is a pointer.
    pub pointer: Option<Pointer>,
    /// The name, or the stem of the names if there is a `count`.
    pub name: Name,
    /// The `N` of `name<N>`.
    pub count: Option<u32>,
    /// The array dimensions, outermost first; `None` for `[]`. As for ptxas, a length of 0 means the same.
    pub dimensions: Vec<Option<u64>>,
    /// What follows `=`. Empty if there is no initialiser.
    pub initialiser: Vec<Initial>,
    /// The declaration, from its first keyword to this variable's dimensions.
    pub span: Span,
    /// The name.
    pub name_span: Span,
}

impl Variable {
    /// A private scalar without an initialiser.
    pub fn new(space: Space, ty: Type, name: Name) -> Self {
        Self {
            linkage: None,
            space,
            align: None,
            attributes: Vec::new(),
            vector: None,
            ty,
            pointer: None,
            name,
            count: None,
            dimensions: Vec::new(),
            initialiser: Vec::new(),
            span: Span::NONE,
            name_span: Span::NONE,
        }
    }

    /// The size of one array element, which may be a vector.
    pub fn element_bytes(&self) -> u64 {
        self.ty.bytes() * u64::from(self.vector.unwrap_or(1))
    }

    /// The size in bytes, saturating. `None` for an array that has neither a size nor an initialiser.
    pub fn size(&self) -> Option<u64> {
        self.lengths()
            .try_fold(self.element_bytes(), |size, length| Some(size.saturating_mul(length?)))
    }

    /// The [`dimensions`](Self::dimensions), with an open one taken from the initialiser if there is one.
    pub fn lengths(&self) -> impl Iterator<Item = Option<u64>> {
        let stated = self.dimensions.iter().map(|length| length.filter(|&length| length > 0));
        stated.map(|length| length.or_else(|| self.initialised_length()))
    }

    /// The bytes by which ptxas steps for `array[index]`: those of the scalar type, or one if the array has no size.
    pub fn stride(&self) -> Option<u64> {
        // Counting a long initialiser for each use would be costly.
        let is_sized = || !self.initialiser.is_empty() || self.size().is_some();
        (!self.dimensions.is_empty()).then(|| if is_sized() { self.ty.bytes() } else { 1 })
    }

    /// The stated alignment, or else the natural one.
    pub fn alignment(&self) -> u64 {
        self.align.map_or(self.element_bytes(), u64::from)
    }

    /// The bytes that each variable takes when they are placed in order, each at its alignment. That is how a
    /// kernel's parameters are passed.
    ///
    /// ```
    /// use ptx_parser::ast::Variable;
    /// use ptx_parser::{Source, parse};
    ///
    /// let text = ".version 8.0 .target sm_80 .entry k(.param .u32 n, .param .u64 out) {}";
    /// let module = parse(&Source::new("k.ptx", text)).into_result()?;
    /// let kernel = module.functions().find(|function| function.is_kernel()).unwrap();
    /// assert!(Variable::lay_out(&kernel.signature.parameters).eq([0..4, 8..16]));
    /// # Ok::<(), ptx_parser::Diagnostics>(())
    /// ```
    pub fn lay_out<'v>(
        variables: impl IntoIterator<Item = &'v Self>,
    ) -> impl Iterator<Item = Range<u64>> {
        variables.into_iter().scan(0_u64, |end, variable| {
            let start = end.checked_next_multiple_of(variable.alignment()).unwrap_or(*end);
            let size =
                variable.size().unwrap_or(0).saturating_mul(variable.count.unwrap_or(1).into());
            *end = start.saturating_add(size);
            Some(start..*end)
        })
    }

    /// Whether this is `.attribute(.managed)`.
    pub fn is_managed(&self) -> bool {
        self.attributes.contains(&Attribute::Managed)
    }

    /// The addresses in the initialiser.
    pub fn addresses(&self) -> impl Iterator<Item = &InitialAddress> {
        self.initialiser.iter().filter_map(|initial| match initial {
            Initial::Address(address) => Some(&**address),
            _ => None,
        })
    }

    /// The number of elements in the initialiser's outermost braces.
    fn initialised_length(&self) -> Option<u64> {
        let (mut depth, mut length) = (0_usize, 0);
        for initial in &self.initialiser {
            length += u64::from(depth == 1 && *initial != Initial::Close);
            match initial {
                Initial::Open => depth += 1,
                Initial::Close => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        (!self.initialiser.is_empty()).then_some(length)
    }
}

/// An entry of `.attribute(...)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// `.managed`: host and device share the variable.
    Managed,
    /// `.unified(upper, lower)`: one address on host and device, under this identifier.
    Unified(u64, u64),
}

/// `.ptr .space .align N` on a kernel parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Pointer {
    /// Whether `.ptr` is written. ptxas also takes `.align` alone.
    pub keyword: bool,
    /// The space pointed into; `None` for a generic pointer.
    pub space: Option<Space>,
    /// The texture, sampler or surface type that OpenCL compilers write in place of a space.
    pub handle: Option<Type>,
    /// The alignment of what is pointed to.
    pub align: Option<u32>,
}

/// One piece of an initialiser. Braces are pieces too, so an initialiser is a flat list.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Initial {
    /// `{`
    Open,
    /// `}`
    Close,
    /// A number.
    Constant(Constant),
    /// The address of a variable or function.
    Address(Box<InitialAddress>),
    /// `field = value` in the initialiser of a texture, sampler or surface.
    Field(Box<InitialField>),
}

/// `name`, `generic(name) + 4` or `0xFF00(name)` in an initialiser.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InitialAddress {
    /// The variable or function.
    pub name: Name,
    /// Whether it stands in `generic()`.
    pub generic: bool,
    /// Bytes added to the address.
    pub offset: i64,
    /// The mask that selects one byte of the address.
    pub mask: Option<u64>,
    /// The name.
    pub span: Span,
}

impl InitialAddress {
    /// The address of `name` in its own state space.
    pub fn new(name: Name) -> Self {
        Self { name, generic: false, offset: 0, mask: None, span: Span::NONE }
    }
}

/// `field = value` in the initialiser of an opaque variable.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct InitialField {
    /// The field, such as `filter_mode`.
    pub field: super::Symbol,
    /// Its value.
    pub value: FieldValue,
    /// The whole assignment.
    pub span: Span,
}

/// The value of an [`InitialField`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum FieldValue {
    /// A number.
    Constant(Constant),
    /// A word such as `nearest`.
    Word(super::Symbol),
}
