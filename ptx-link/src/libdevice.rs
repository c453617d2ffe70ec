//! Makes a PTX module of the `__nv_*` math functions that the inputs call.

use std::fmt::Write;

use ptx_parser::ast::{Item, Linkage};
use ptx_parser::{Diagnostic, Module, Requirements, Source, Target};

use crate::codes::LIBDEVICE;
use crate::input::{Origin, Provenance, Ptx};
use crate::{Error, Input};

pub(crate) const PREFIX: &str = "__nv_";
/// The name of the module in messages and maps.
const NAME: &str = "libdevice";

/// A module with weak definitions of those of `wanted` that libdevice has.
///
/// Its header asks for no more than its code needs, since the output's header is the highest of all.
pub(crate) fn input(
    wanted: &[&str],
    compile: impl Fn(&str) -> Result<Vec<u8>, Error>,
) -> Result<Input, Error> {
    let ptx = compile(&address_takers(wanted))?;
    let parsed = ptx_parser::parse(&Source::from_bytes(NAME, &ptx));
    let mut module = parsed.into_result().map_err(|errors| failed(errors.to_string()))?;

    let wanted: rustc_hash::FxHashSet<_> =
        wanted.iter().filter_map(|name| module.names.find_name(name)).collect();
    // The address takers are the only visible variables, and a name that libdevice lacks stays `.extern`.
    module.items.retain(|item| match item {
        Item::Variable(variable) => variable.linkage.is_none(),
        _ => item.linkage() != Some(Linkage::Extern),
    });
    for item in &mut module.items {
        if let Item::Function(function) = item {
            function.linkage = wanted.contains(&function.name).then_some(Linkage::Weak);
        }
    }
    lower_header(&mut module);
    let mut ptx = Ptx::new(NAME.to_owned(), Origin::Tree(Box::new(module)));
    ptx.provenance = Provenance::Libdevice;
    Ok(Input::of_ptx(ptx))
}

pub(crate) fn failed(why: String) -> Error {
    Error::environment(Diagnostic::error(&LIBDEVICE, format!("cannot compile libdevice: {why}")))
}

/// IR that stores each function's address. That makes libnvvm emit it, without our knowing its signature.
fn address_takers(wanted: &[&str]) -> String {
    let mut ir = String::from(
        "target triple = \"nvptx64-nvidia-cuda\"\n\
         target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"\n",
    );
    for (number, name) in wanted.iter().enumerate() {
        // Writing to a string cannot fail.
        _ = writeln!(
            ir,
            "declare void @\"{name}\"()\n@address{number} = addrspace(1) global void ()* @\"{name}\""
        );
    }
    ir
}

fn lower_header(module: &mut Module) {
    let requirements = Requirements::of(module);
    let target = requirements
        .targets()
        .find(|&target| target >= Target::OLDEST_IN_CUDA_12)
        .unwrap_or(module.target());
    if let Some(version) = requirements.lowest_version(target) {
        (module.header.version, module.header.target.target) = (version, target);
    }
}
