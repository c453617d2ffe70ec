//! A kernel's parameters.

use std::alloc::Layout;

use super::function::{FunctionBuilder, Op};
use super::names::legal_name;
use super::pointer::{Address, Ptr, Window};
use super::scalar::{Element, Pointee, Scalar, stored};
use super::tma::{MAP_ALIGNMENT, TensorMap};
use super::value::Reg;
use crate::ast::{Name, Space, Type, Variable};

/// More than a kernel's parameters can hold. Arguments are copied word by word, so theirs has to be bounded too.
const LARGEST_STRUCT: usize = 1 << 16;

/// # Parameters
///
/// Each call adds one to a kernel, in order.
impl FunctionBuilder<'_> {
    /// A number or a `bool`, which is loaded.
    #[track_caller]
    pub fn param<T: Scalar>(&mut self, name: &str) -> Reg<T> {
        let ty = if T::TYPE == Type::Pred { Type::U8 } else { stored(T::TYPE) };
        let name = self.parameter_name(name);
        let address = self.add_parameter(Variable::new(Space::Param, ty, name));
        self.load_parameter(address)
    }

    /// A pointer to global memory, which is loaded.
    #[track_caller]
    pub fn pointer_param<T: Pointee>(&mut self, name: &str) -> Ptr<T> {
        let generic = self.param::<u64>(name);
        self.to_space(Ptr::generic(generic), Space::Global)
    }

    /// A struct by value. Its bytes stay where they are, and can be read but not written.
    ///
    /// ```
    /// use std::{alloc::Layout, mem::offset_of};
    /// # let mut module = ptx_parser::builder::ModuleBuilder::new(ptx_parser::Target::sm(80));
    /// # let mut k = module.kernel("k");
    ///
    /// #[repr(C)]
    /// struct Settings { steps: u32, tolerance: f64 }
    ///
    /// let settings = k.struct_param("settings", Layout::new::<Settings>());
    /// let tolerance = k.load(settings.field::<f64>(offset_of!(Settings, tolerance)));
    /// assert!(module.finish()?.to_string().contains(".param .align 8 .b8 %arg0_settings[16]"));
    /// # Ok::<(), ptx_parser::Diagnostics>(())
    /// ```
    #[track_caller]
    pub fn struct_param(&mut self, name: &str, layout: Layout) -> Ptr<u8> {
        self.bytes_param(name, layout.size(), layout.align())
    }

    /// An array by value, as in a struct that holds nothing else.
    #[track_caller]
    pub fn array_param<T: Element>(&mut self, name: &str, length: u32) -> Ptr<T> {
        let element = T::BYTES as usize;
        self.bytes_param(name, element.saturating_mul(length as usize), element)
    }

    /// A tensor map by value, as `const __grid_constant__ CUtensorMap`.
    #[track_caller]
    pub fn tensor_map_param<T: Element, const RANK: usize>(
        &mut self,
        name: &str,
    ) -> Ptr<TensorMap<T, RANK>> {
        self.bytes_param(name, TensorMap::<T, RANK>::BYTES as usize, MAP_ALIGNMENT as usize)
    }

    /// Reads a scalar from a parameter or the slot of a call.
    #[track_caller]
    pub(super) fn load_parameter<T: Scalar>(&mut self, address: Address) -> Reg<T> {
        if T::TYPE == Type::Pred {
            let byte = self.load_parameter::<u8>(address).retyped::<u16>();
            return self.ne(byte, 0).retyped();
        }
        let address = self.bracketed(address);
        self.compute(Op::typed("ld.param", stored(T::TYPE)), [address])
    }

    #[track_caller]
    fn bytes_param<T: Pointee>(&mut self, name: &str, size: usize, align: usize) -> Ptr<T> {
        if let Some(fault) = size_fault(size) {
            self.builder.misuse(fault);
        }
        let name = self.parameter_name(name);
        Ptr::new(self.add_parameter(bytes(name, size, align)))
    }

    fn parameter_name(&mut self, name: &str) -> Name {
        let position = self.draft().function.signature.parameters.len();
        self.builder.module.names.name(&format!("%arg{position}_{}", legal_name(name)))
    }

    #[track_caller]
    fn add_parameter(&mut self, parameter: Variable) -> Address {
        if !self.draft().function.is_kernel() {
            self.builder
                .misuse("only a kernel gains parameters; a function reads its own with `argument`");
        }
        let (span, draft) = (self.builder.caller(), self.draft());
        let address = Address::of_parameter(&parameter, Window::Param, draft.owner);
        draft.function.signature.parameters.push(Variable { span, name_span: span, ..parameter });
        address
    }
}

/// The parameter that holds a struct.
pub(super) fn bytes(name: Name, size: usize, align: usize) -> Variable {
    Variable {
        align: Some(u32::try_from(align).unwrap_or(u32::MAX)),
        dimensions: vec![Some(size as u64)],
        ..Variable::new(Space::Param, Type::B8, name)
    }
}

pub(super) fn size_fault(size: usize) -> Option<String> {
    (!(1..=LARGEST_STRUCT).contains(&size))
        .then(|| format!("what is passed by value has 1 to {LARGEST_STRUCT} bytes, not {size}"))
}
