//! The kernels of a PTX entry, which has parameter names and types but no resources yet.

use ptx_parser::ast::{Function, Variable};
use ptx_parser::{CheckOptions, Checked, Diagnostic, Module, Source, Version, check};

#[derive(serde::Serialize)]
pub(crate) struct DeclaredKernel {
    pub(crate) name: String,
    pub(super) parameters: Vec<DeclaredParameter>,
}

#[derive(serde::Serialize)]
pub(crate) struct DeclaredParameter {
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) ty: String,
    size: Option<u64>,
}

/// The kernels that `text` defines, as far as it parses, and the first error that would keep it from loading.
pub(crate) fn read(text: &[u8]) -> (Vec<DeclaredKernel>, Option<Diagnostic>) {
    let options = CheckOptions::default().allow_newer(true);
    let Checked { module, diagnostics, .. } = check(&Source::from_bytes("", text), &options);
    let kernel = |function: &Function| DeclaredKernel {
        name: module.names.string(function.name),
        parameters: function.signature.parameters.iter().map(|p| parameter(&module, p)).collect(),
    };
    let defined =
        module.functions().filter(|function| function.is_kernel() && function.body.is_some());
    // A later version may have syntax that is new to us.
    let is_known = module.version() <= Version::LATEST;
    let error = diagnostics.into_iter().find(|found| found.is_error() && is_known);
    (defined.map(kernel).collect(), error)
}

fn parameter(module: &Module, variable: &Variable) -> DeclaredParameter {
    let lengths = variable.dimensions.iter().flatten().map(|length| format!("[{length}]"));
    DeclaredParameter {
        name: module.names.string(variable.name),
        ty: format!("{}{}", variable.ty, lengths.collect::<String>()),
        size: variable.size(),
    }
}
