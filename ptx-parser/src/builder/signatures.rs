//! Device functions and their signatures, by the convention that every CUDA compiler uses.

use std::alloc::Layout;
use std::fmt;

use super::function::FunctionBuilder;
use super::module::ModuleBuilder;
use super::parameters::{bytes, size_fault};
use super::scalar::untyped;
use super::value::Owner;
use crate::ast::{Function, FunctionKind, Linkage, Name, Space, Type, Variable};

/// A device function. It can be called before it is defined; if it never is, it is `.extern`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Func {
    index: usize,
    owner: Owner,
}

/// The type of a function's argument or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Passed {
    /// The [`Scalar`](super::Scalar) with this `TYPE`. A pointer is a `u64`.
    Scalar(Type),
    /// A struct or array by value.
    Struct(Layout),
}

impl From<Type> for Passed {
    fn from(ty: Type) -> Self {
        Self::Scalar(ty)
    }
}

impl From<Layout> for Passed {
    fn from(layout: Layout) -> Self {
        Self::Struct(layout)
    }
}

impl fmt::Display for Passed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(ty) => ty.fmt(f),
            Self::Struct(layout) => write!(f, "{} bytes", layout.size()),
        }
    }
}

impl Passed {
    /// The variable that carries it. Floats too go in `.b` slots, as in nvcc and LLVM; nvlink tells those from `.f32`.
    pub(super) fn slot(self, name: Name) -> Variable {
        match self {
            Self::Struct(layout) => bytes(name, layout.size(), layout.align()),
            Self::Scalar(ty) if is_promoted(ty) => Variable::new(Space::Param, Type::B32, name),
            Self::Scalar(ty) if is_number(ty) => Variable::new(Space::Param, untyped(ty), name),
            // CUDA's narrow floats, such as `__half` and `__half2_raw`, are structs.
            Self::Scalar(ty) => bytes(name, ty.bytes() as usize, ty.bytes() as usize),
        }
    }

    fn fault(self) -> Option<String> {
        match self {
            Self::Struct(layout) => size_fault(layout.size()),
            Self::Scalar(ty) => (ty.bits() > 32 && !is_number(ty))
                .then(|| format!("`{ty}` is not the `TYPE` of a scalar")),
        }
    }
}

/// Whether a value of this type is passed as 32 bits, though it has fewer.
pub(super) fn is_promoted(ty: Type) -> bool {
    ty == Type::Pred || ty.is_integer() && ty.bits() < 32
}

fn is_number(ty: Type) -> bool {
    ty.is_integer() || matches!(ty, Type::F32 | Type::F64)
}

#[derive(Debug)]
pub(super) struct Declared {
    pub(super) head: Function,
    pub(super) parameters: Vec<Passed>,
    pub(super) result: Option<Passed>,
    is_defined: bool,
}

impl Declared {
    pub(super) fn prototype(self) -> Function {
        Function {
            linkage: Some(if self.is_defined { Linkage::Visible } else { Linkage::Extern }),
            ..self.head
        }
    }
}

/// # Device functions
impl ModuleBuilder {
    /// Declares a function of scalars, given their [`TYPE`](super::Scalar::TYPE)s; a pointer is a `u64`.
    /// [`finish`](Self::finish) reports each use that does not fit the declaration.
    ///
    /// ```
    /// use ptx_parser::Target;
    /// use ptx_parser::builder::{ModuleBuilder, Scalar};
    ///
    /// let mut module = ModuleBuilder::new(Target::sm(80));
    /// let square = module.declare("square", &[f32::TYPE], Some(f32::TYPE));
    ///
    /// let mut k = module.kernel("k");
    /// let out = k.pointer_param::<f32>("out");
    /// let nine = k.call::<f32>(square, &[3.0_f32.into()]);
    /// k.store(out, nine);
    ///
    /// let mut f = module.define(square);
    /// let x = f.argument::<f32>(0);
    /// let squared = f.mul(x, x);
    /// f.return_value(squared);
    /// module.finish()?;
    /// # Ok::<(), ptx_parser::Diagnostics>(())
    /// ```
    #[track_caller]
    pub fn declare(&mut self, name: &str, parameters: &[Type], result: Option<Type>) -> Func {
        let parameters: Vec<_> = parameters.iter().copied().map(Passed::Scalar).collect();
        self.declare_with_structs(name, &parameters, result.map(Passed::Scalar))
    }

    /// Declares a function that may take and return structs. A call gives a pointer for a struct, whose bytes it copies.
    #[track_caller]
    pub fn declare_with_structs(
        &mut self,
        name: &str,
        parameters: &[Passed],
        result: Option<Passed>,
    ) -> Func {
        let (mut parameters, mut result) = (parameters.to_vec(), result);
        for passed in parameters.iter_mut().chain(&mut result) {
            if let Some(fault) = passed.fault() {
                self.misuse(fault);
                *passed = Layout::new::<u8>().into();
            }
        }
        let mut head = self.function_head(FunctionKind::Device, name);
        let [argument, returned] = ["%arg", "%result"].map(|stem| self.module.names.name(stem));
        let slot = |passed: &Passed, name| Variable { span: head.span, ..passed.slot(name) };
        head.signature.parameters =
            (0..).zip(&parameters).map(|(at, it)| slot(it, argument.numbered(at))).collect();
        head.signature.results = result.iter().map(|it| slot(it, returned)).collect();
        self.declared.push(Declared { head, parameters, result, is_defined: false });
        Func { index: self.declared.len() - 1, owner: self.owner }
    }

    /// Starts the body of a declared function, which other modules can then call too.
    #[track_caller]
    pub fn define(&mut self, function: Func) -> FunctionBuilder<'_> {
        let span = self.caller();
        let head = match self.declaration(function) {
            Some(declared) => {
                declared.is_defined = true;
                Function { span, name_span: span, ..declared.head.clone() }
            }
            None => self.function_head(FunctionKind::Device, "?"),
        };
        let declared = (function.owner == self.owner).then_some(function.index);
        let mut body = self.start(head);
        body.draft().declared = declared;
        body
    }

    #[track_caller]
    pub(super) fn declaration(&mut self, function: Func) -> Option<&mut Declared> {
        if function.owner != self.owner {
            self.misuse("this function belongs to another module");
            return None;
        }
        self.declared.get_mut(function.index)
    }
}
