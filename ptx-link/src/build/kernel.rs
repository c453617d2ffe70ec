//! The kernels of a build, as host code sees them.

use ptx_parser::Module;
use ptx_parser::ast::{Function, Type};

/// A kernel in the output of a build.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The name to look it up by.
    pub name: String,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
}

/// One parameter of a [`Kernel`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Parameter {
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes.
    pub align: u64,
    /// The type, unless it is an array or a vector, as structs are.
    pub scalar: Option<Type>,
}

impl Kernel {
    /// Where each parameter starts in the kernel's parameter space.
    ///
    /// From the first one that is aligned to more than 16 bytes, such as a tensor map, this differs
    /// between targets and is `None`. [`Cubin`](fatbin_writer::Cubin) has the offsets for one target.
    pub fn offsets(&self) -> impl Iterator<Item = Option<u64>> {
        const ALIGNMENT_OF_SPACE: u64 = 16;
        self.parameters.iter().scan(Some(0_u64), |end, parameter| {
            let start = end.filter(|_| parameter.align <= ALIGNMENT_OF_SPACE);
            let offset = start.and_then(|start| start.checked_next_multiple_of(parameter.align));
            *end = offset.and_then(|offset| offset.checked_add(parameter.size));
            Some(offset)
        })
    }

    pub(super) fn all_in(module: &Module) -> impl Iterator<Item = (Self, &Function)> {
        let defined = module.functions().filter(|it| it.is_kernel() && it.body.is_some());
        defined.map(|function| {
            let parameters = function.signature.parameters.iter().map(|variable| Parameter {
                size: variable.size().unwrap_or(0),
                align: variable.alignment(),
                scalar: (variable.dimensions.is_empty() && variable.vector.is_none())
                    .then_some(variable.ty),
            });
            let name = module.names.string(function.name);
            (Self { name, parameters: parameters.collect() }, function)
        })
    }

    /// Whether one launch suits both. Types do not count: nvcc writes floats as `.b32` for some targets.
    pub(super) fn launches_like(&self, other: &Self) -> bool {
        let layout = |parameter: &Parameter| (parameter.size, parameter.align);
        self.parameters.iter().map(layout).eq(other.parameters.iter().map(layout))
    }
}
