//! Functions, kernels and variables.

use crate::Result;
use crate::elf::{Home, RawSymbol, binding, mark, symbol_type};
use crate::error::damaged;

/// A function, kernel or variable that an object defines or declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    /// Its name, as in the PTX. The assembler renames variables that a function's body declares.
    pub name: &'a str,
    /// What it is.
    pub kind: Kind,
    /// Who sees it, and whether it gives way to others of its name.
    pub binding: Binding,
    /// False for a declaration. An undefined shared variable of size 0 is dynamic shared memory.
    pub is_defined: bool,
    /// Bytes of data or code; 0 for an unsized array, an alias and an undefined function.
    pub size: u64,
    /// Whether it is a `.managed` variable.
    pub is_managed: bool,
    /// A function's results and parameters in the assembler's notation, such as `#ii`, if the
    /// object records them.
    pub prototype: Option<&'a str>,
    /// The registers that a function's own code needs.
    pub registers: u32,
    /// The bytes of stack that a function's own code needs.
    pub frame: u32,
    /// Its index in the ELF symbol table.
    pub(crate) entry: u32,
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An `.entry`.
    Kernel,
    /// A `.func`, or an `.alias` of one.
    Function,
    /// A variable.
    Variable(Space),
}

/// Where a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// `.global`
    Global,
    /// `.const`
    Constant,
    /// `.shared`
    Shared,
    /// `.texref`
    Texture,
    /// `.samplerref`
    Sampler,
    /// `.surfref`
    Surface,
}

/// How a symbol takes part in resolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    /// Only its own object sees it.
    Local,
    /// `.weak`
    Weak,
    /// `.common`. Visible textures, samplers and surfaces count as this: cubins do not tell their
    /// definitions from their declarations, and all of one name are merged.
    Common,
    /// `.visible` or `.extern`
    Global,
}

impl Kind {
    pub(crate) fn is_code(self) -> bool {
        !matches!(self, Self::Variable(_))
    }

    /// Whether the driver fills in a handle for it.
    pub(crate) fn is_opaque(self) -> bool {
        matches!(self, Self::Variable(Space::Texture | Space::Sampler | Space::Surface))
    }

    fn of(raw: &RawSymbol<'_>) -> Option<Self> {
        Some(Self::Variable(match (raw.kind, raw.other & (mark::SPACE | mark::INTERNAL)) {
            (symbol_type::FUNCTION, _) if raw.other & mark::KERNEL != 0 => {
                return Some(Self::Kernel);
            }
            (symbol_type::FUNCTION, _) => return Some(Self::Function),
            (symbol_type::TEXTURE, _) => Space::Texture,
            (symbol_type::SAMPLER, _) => Space::Sampler,
            (symbol_type::SURFACE, _) => Space::Surface,
            (symbol_type::VARIABLE, mark::GLOBAL) => Space::Global,
            (symbol_type::VARIABLE, mark::CONSTANT) => Space::Constant,
            (symbol_type::VARIABLE, mark::SHARED) => Space::Shared,
            _ => return None,
        }))
    }
}

impl<'a> Symbol<'a> {
    pub(crate) fn is_dynamic_shared(&self) -> bool {
        self.kind == Kind::Variable(Space::Shared) && !self.is_defined && self.size == 0
    }

    /// `None` for sections and for what the assembler makes for its own use.
    pub(super) fn of(raw: &RawSymbol<'a>, entry: u32) -> Result<Option<Self>> {
        let Some(kind) = Kind::of(raw) else { return Ok(None) };
        let binding = match raw.binding {
            binding::LOCAL => Binding::Local,
            _ if raw.home == Home::Common || kind.is_opaque() => Binding::Common,
            binding::GLOBAL => Binding::Global,
            binding::WEAK => Binding::Weak,
            _ => return Err(damaged("a symbol has an unknown binding")),
        };
        Ok(Some(Self {
            name: str::from_utf8(raw.name).map_err(|_| damaged("a symbol's name is not text"))?,
            kind,
            binding,
            is_defined: raw.home != Home::Undefined || kind.is_opaque(),
            size: raw.size,
            is_managed: !kind.is_code() && raw.other & mark::MANAGED != 0,
            prototype: None,
            registers: 0,
            frame: 0,
            entry,
        }))
    }
}
