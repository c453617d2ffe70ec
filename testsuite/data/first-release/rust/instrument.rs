//! Reads the module named by the argument, and prints it with a counter of its global loads.
//!
//! Each thread adds one to `global_loads` for each `ld.global` or `ldu.global` that it executes.

use std::error::Error;

use ptx_parser::builder::{ModuleBuilder, Placement};
use ptx_parser::isa::typed::Red;
use ptx_parser::isa::typed::modifier::{Operator, Space, Type};
use ptx_parser::{Diagnostics, Module, Source, parse};

/// The instrumented module, and how many loads its text has.
pub(crate) fn instrument(source: &Source) -> Result<(Module, usize), Diagnostics> {
    let mut module = ModuleBuilder::from_module(parse(source).into_result()?);
    let counter = module.global("global_loads", &[0_u64]);
    let mut loads = 0;
    module.rewrite(|k, found| {
        if matches!(found.mnemonic.opcode(), Some("ld" | "ldu")) && found.mnemonic.has("global") {
            let count = Red::new(Operator::Add, Type::U64, counter.arg(), 1_u64.into());
            k.emit_if(found.condition, count.space(Space::Global));
            loads += 1;
        }
        Placement::Before
    });
    Ok((module.finish()?, loads))
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: instrument MODULE.ptx")?;
    let (module, loads) = instrument(&Source::from_bytes(&path, &std::fs::read(&path)?))?;
    println!("// {loads} global loads are counted in `global_loads`.\n{module}");
    Ok(())
}
