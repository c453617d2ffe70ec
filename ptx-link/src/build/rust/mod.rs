//! The Rust source that a build script's crate includes.

mod identifier;

use ptx_parser::ast::Type;

use super::{Kernel, Parameter};

/// The fatbin's bytes and the kernels' descriptions, and the cudarc loader if `loader` is set.
///
/// `fatbin_file` lies beside the generated file. Text from the inputs appears only in string
/// literals and, made legal, in identifiers.
pub(super) fn generate(fatbin_file: &str, kernels: &[Kernel], loader: bool) -> String {
    let names: Vec<&str> = kernels.iter().map(|kernel| kernel.name.as_str()).collect();
    let identifiers = identifier::assign(&names);
    let each = |render: fn(usize, &str, &Kernel) -> String| -> String {
        let numbered = identifiers.iter().zip(kernels).enumerate();
        numbered.map(|(index, (identifier, kernel))| render(index, identifier, kernel)).collect()
    };
    let mut source = format!(
        include_str!("kernels.rs.in"),
        fatbin_file = fatbin_file,
        list = each(|_, identifier, _| format!("    kernels::{identifier},\n")),
        descriptions = each(description),
    );
    if loader {
        source += &format!(include_str!("loader.rs.in"), launchers = each(launcher));
    }
    source
}

fn description(index: usize, identifier: &str, kernel: &Kernel) -> String {
    let parameter = |(&Parameter { size, align, .. }, offset): (_, Option<u64>)| {
        // In full, because a kernel beside it may be called `Some` or `None`.
        let offset = format!("::core::option::Option::{offset:?}");
        format!(
            "            super::Parameter {{ offset: {offset}, size: {size}, align: {align} }},\n"
        )
    };
    format!(
        "
    #[doc = {doc:?}]
    pub const {identifier}: super::Kernel = super::Kernel {{
        name: {name:?},
        parameters: &[
{parameters}        ],
        index: {index},
    }};
",
        doc = format!("The kernel `{}`.", kernel.name),
        name = kernel.name,
        parameters =
            kernel.parameters.iter().zip(kernel.offsets()).map(parameter).collect::<String>(),
    )
}

fn launcher(_: usize, identifier: &str, kernel: &Kernel) -> String {
    let numbered = || kernel.parameters.iter().enumerate();
    let declare = |(index, parameter): (usize, &Parameter)| match parameter.scalar {
        Some(Type::F32) => format!("        mut p{index}: f32,\n"),
        Some(Type::F64) => format!("        mut p{index}: f64,\n"),
        _ => format!("        mut p{index}: impl Argument<{}>,\n", parameter.size),
    };
    let push = |(index, _)| format!("        Argument::push(&mut p{index}, &mut launch);\n");
    format!(
        "
    #[doc = {doc:?}]
    ///
    /// # Safety
    /// As for any launch: the kernel must be sound for these arguments and this configuration.
    pub unsafe fn {identifier}(
        &self,
        stream: &::cudarc::driver::CudaStream,
        config: ::cudarc::driver::LaunchConfig,
{parameters}    ) -> ::core::result::Result<(), ::cudarc::driver::DriverError> {{
        let mut launch = stream.launch_builder(self.function(&kernels::{identifier})?);
{pushes}        // SAFETY: the arguments' number and sizes are right, and the caller answers for the rest.
        unsafe {{ launch.launch(config) }}.map(|_| ())
    }}
",
        doc = format!("Launches `{}`.", kernel.name),
        parameters = numbered().map(declare).collect::<String>(),
        pushes = numbered().map(push).collect::<String>(),
    )
}
