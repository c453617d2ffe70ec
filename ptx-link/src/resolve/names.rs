//! Keeps apart the symbols that were apart while each input was a module of its own.
//!
//! A new name is the old one, `$` and the number of its input, so it does not depend on what else clashes.

use std::cmp::Reverse;

use ptx_parser::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Marks, SymbolId, Table};
use crate::codes::RENAMED_KERNEL;

/// How much a symbol needs its name. Of two with one name, the lesser is renamed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Dropped,
    Private,
    Public,
    /// It is private, but host code can look it up.
    Host,
    /// It is public, and host code, the driver, a cubin or a later link looks for it.
    Outside,
}

/// The new name of each symbol that gets one.
pub(super) fn assign(
    table: &Table,
    marks: &Marks,
    is_relocatable: bool,
    warnings: &mut Vec<Diagnostic>,
) -> FxHashMap<SymbolId, String> {
    // What is private to a cubin stays so.
    let is_named =
        |&id: &SymbolId| table[id].is_public || table.units[table[id].chosen.unit].ptx.is_some();
    let claimant = |id| (Reverse(claim(table, marks, is_relocatable, id)), id);
    let mut claimants = Vec::from_iter(table.ids().filter(is_named).map(claimant));
    claimants.sort_unstable();

    let mut taken = FxHashSet::with_capacity_and_hasher(claimants.len(), Default::default());
    claimants.retain(|&(Reverse(claim), id)| {
        (claim < Claim::Host && hides_a_routine(table, id))
            || !taken.insert(table.chosen(id).name.as_str())
    });

    let stems = table.units.iter().flat_map(|unit| &unit.summary.reserved_stems);
    let stems = FxHashSet::from_iter(stems.map(String::as_str));
    let (mut renamed, mut issued) = (FxHashMap::default(), FxHashSet::default());
    for (_, id) in claimants {
        let site = table[id].chosen;
        let mut stem = table.chosen(id).name.clone();
        let new = loop {
            stem.push('$');
            let new = format!("{stem}{}", site.unit);
            if !stems.contains(stem.as_str())
                && !taken.contains(new.as_str())
                && issued.insert(new.clone())
            {
                break new;
            }
        };
        if marks.keeps(id) && table.chosen(id).is_kernel() {
            let message =
                format!("private kernel {} is called `{new}` in the output", table.quoted(id));
            warnings.push(
                Diagnostic::warning(&RENAMED_KERNEL, message)
                    .at(table.place(site), "another input has this name"),
            );
        }
        renamed.insert(id, new);
    }
    renamed
}

fn claim(table: &Table, marks: &Marks, is_relocatable: bool, id: SymbolId) -> Claim {
    let global = table.chosen(id);
    let is_for_host = marks.keeps(id) && (global.is_host_variable() || global.is_kernel());
    let is_open = marks.keeps(id) && (is_relocatable || !global.is_defined);
    let is_in_cubin = || table[id].sites.iter().any(|site| table.units[site.unit].cubin.is_some());
    match table[id].is_public {
        true if is_for_host || is_open || is_in_cubin() => Claim::Outside,
        true => Claim::Public,
        false if is_for_host => Claim::Host,
        false if marks.keeps(id) => Claim::Private,
        false => Claim::Dropped,
    }
}

/// Whether ptxas may call a function in place of its own routine of that name, such as `__cuda_sm20_div_u64`.
/// That must not reach the instructions of other units.
fn hides_a_routine(table: &Table, id: SymbolId) -> bool {
    let global = table.chosen(id);
    table.units.len() > 1 && global.function().is_some() && global.name.starts_with("__cuda_")
}
