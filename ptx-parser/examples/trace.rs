//! Reads the module named by the argument, and prints it so that it records the address of every global access.
//!
//! `trace_count` counts the accesses, and `trace_records` holds the first `CAPACITY`. A record is two `u64`: the
//! address, and the number of the site. Comments at the top of the output say what each site is. Textures and tensor
//! copies name no address, and are not recorded.

use std::error::Error;
use std::fmt;

use ptx_parser::ast::Space;
use ptx_parser::builder::{Access, Found, FunctionBuilder, ModuleBuilder, Placement, Ptr};
use ptx_parser::isa::Role;
use ptx_parser::{Diagnostics, Module, Source, parse};

/// How many records are kept.
pub(crate) const CAPACITY: u32 = 1 << 20;

/// An access in the module's text that can reach global memory.
pub(crate) struct Site {
    pub(crate) instruction: Found,
    pub(crate) access: Access,
}

/// The traced module, and its sites in the order of their numbers.
pub(crate) fn trace(source: &Source) -> Result<(Module, Vec<Site>), Diagnostics> {
    let mut module = ModuleBuilder::from_module(parse(source).into_result()?);
    let count = module.global("trace_count", &[0_u64]);
    let records = module.zeroed_global::<u64>("trace_records", 2 * CAPACITY);
    let mut sites = Vec::new();
    module.rewrite(|k, found| {
        for access in found.accesses.iter().filter(|it| may_touch_global_memory(it)) {
            let (pointer, site) = (k.address_of(access), sites.len() as u64);
            let is_global = k.is_in_space(pointer, Space::Global);
            let happens = k.and(found.condition, is_global);
            k.if_then(happens, |k| record(k, count, records, pointer, site));
            sites.push(Site { instruction: found.clone(), access: *access });
        }
        Placement::Before
    });
    Ok((module.finish()?, sites))
}

fn may_touch_global_memory(access: &Access) -> bool {
    matches!(access.space, None | Some(Space::Global)) && access.role != Role::Address
}

fn record(k: &mut FunctionBuilder<'_>, count: Ptr<u64>, records: Ptr<u64>, to: Ptr<u8>, site: u64) {
    let (number, address) = (k.atomic_add(count, 1), k.generic_address(to));
    let has_room = k.lt(number, u64::from(CAPACITY));
    k.if_then(has_room, |k| {
        let (place, site) = (k.index_by(records, number, 2), k.variable(site));
        k.store_vector(place, [address, site]);
    });
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Found { function, place, source, .. } = &self.instruction;
        f.write_str(match self.access.role {
            Role::Load => "load",
            Role::Store => "store",
            _ => "update",
        })?;
        self.access.bytes.iter().try_for_each(|bytes| write!(f, " of {bytes} bytes"))?;
        write!(f, " in {function}")?;
        place.iter().try_for_each(|place| write!(f, ", line {}", place.line()))?;
        source
            .iter()
            .try_for_each(|it| write!(f, ", from {}:{}", it.path.escape_default(), it.line))
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: trace MODULE.ptx")?;
    let bytes = std::fs::read(&path).map_err(|error| format!("cannot read {path}: {error}"))?;
    let (module, sites) = trace(&Source::from_bytes(&path, &bytes)).map_err(|it| it.to_string())?;
    for (number, site) in sites.iter().enumerate() {
        println!("// Site {number}: {site}");
    }
    print!("{module}");
    Ok(())
}
