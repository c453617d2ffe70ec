//! The tables that nothing can write, so that the optimiser may read them.

use ptx_parser::ast::Linkage;
use rustc_hash::FxHashSet;

use crate::resolve::{Resolution, Site, SymbolId};

pub(super) fn constant_tables(resolution: &Resolution) -> FxHashSet<SymbolId> {
    let is_table = |&id: &SymbolId| resolution.chosen(id).data().is_some_and(|it| it.is_table);
    let mut tables = FxHashSet::from_iter(resolution.kept().filter(is_table));
    let units = FxHashSet::from_iter(tables.iter().map(|&id| resolution[id].chosen.unit));
    let users = units.into_iter().flat_map(|unit| resolution.sites_of(unit));
    let mut safe = FxHashSet::default();
    for user in users.filter(|&site| resolution.marks.keeps(resolution.id(site))) {
        for table in resolution.edges(user).map(|edge| edge.to) {
            let start = Address { function: user, is_parameter: false, index: table.global as u32 };
            if tables.contains(&resolution.id(table))
                && is_only_read(start, resolution, &mut safe).is_none()
            {
                tables.remove(&resolution.id(table));
            }
        }
    }
    tables
}

/// A parameter or table, as one function sees it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address {
    function: Site,
    is_parameter: bool,
    index: u32,
}

/// Follows an address through all calls. `safe` collects those for which that has been done.
fn is_only_read(
    start: Address,
    resolution: &Resolution,
    safe: &mut FxHashSet<Address>,
) -> Option<()> {
    let (mut pending, mut seen) = (vec![start], FxHashSet::default());
    while let Some(address @ Address { function, is_parameter, index }) = pending.pop() {
        if safe.contains(&address) || !seen.insert(address) {
            continue;
        }
        let readers = &resolution.global(function).function()?.readers;
        let reader =
            readers.iter().find(|it| (it.is_parameter, it.index) == (is_parameter, index))?;
        for argument in &reader.passes_to {
            let callee = resolution.id(Site { global: argument.callee as usize, ..function });
            let body = resolution.with_body(callee);
            let is_weak = [callee, body]
                .iter()
                .any(|&id| resolution.chosen(id).linkage == Some(Linkage::Weak));
            if resolution[body].is_contested || is_weak && resolution.is_relocatable {
                return None;
            }
            pending.push(Address {
                function: resolution[body].chosen,
                is_parameter: true,
                index: argument.position,
            });
        }
    }
    safe.extend(seen);
    Some(())
}
