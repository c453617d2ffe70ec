//! The kernels of a PTX entry, which has parameter names and types but no resources yet.

use ptx_parser::ast::{Function, Variable};
use ptx_parser::{Module, Source};

#[derive(serde::Serialize)]
pub(super) struct DeclaredKernel {
    pub(super) name: String,
    pub(super) parameters: Vec<DeclaredParameter>,
}

#[derive(serde::Serialize)]
pub(super) struct DeclaredParameter {
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) ty: String,
    size: Option<u64>,
}

/// The kernels that `text` defines, as far as it parses.
pub(super) fn kernels(text: &[u8]) -> Vec<DeclaredKernel> {
    let module = ptx_parser::parse(&Source::from_bytes("", text)).module;
    let kernel = |function: &Function| DeclaredKernel {
        name: module.names.string(function.name),
        parameters: function.signature.parameters.iter().map(|p| parameter(&module, p)).collect(),
    };
    let defined =
        module.functions().filter(|function| function.is_kernel() && function.body.is_some());
    defined.map(kernel).collect()
}

fn parameter(module: &Module, variable: &Variable) -> DeclaredParameter {
    let lengths = variable.dimensions.iter().flatten().map(|length| format!("[{length}]"));
    DeclaredParameter {
        name: module.names.string(variable.name),
        ty: format!("{}{}", variable.ty, lengths.collect::<String>()),
        size: variable.size(),
    }
}
