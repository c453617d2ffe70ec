//! Which inputs with a cubin have anything to gain, or to give, so that their PTX has to be read.

use std::collections::BTreeSet;

use ptx_parser::scope::UseKind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Inline;
use crate::input::PtxasOptions;
use crate::resolve::{Draft, SymbolId};

/// The units among them that are still summarised by their cubin.
pub(crate) fn worth_parsing(draft: &Draft, mode: Option<Inline>) -> BTreeSet<usize> {
    let Draft { table, marks, .. } = draft;
    let mut units = BTreeSet::new();
    if mode == Some(Inline::None) || table.units.iter().all(|unit| unit.ptx.is_some()) {
        return units;
    }
    let mut known = FxHashMap::<usize, Option<PtxasOptions>>::default();
    let mut options = |id: SymbolId| {
        let unit = table[id].chosen.unit;
        let effect = || {
            Some(table.units[unit].source()?.options.effect())
                .filter(|it| mode.is_some() || !it.is_debug())
        };
        known.entry(unit).or_insert_with(effect).clone()
    };
    let is_function =
        |id| table.is_defined(id) && table.chosen(id).function().is_some_and(|it| !it.is_kernel);
    let is_foreign = |caller: SymbolId, callee| {
        mode == Some(Inline::All) || !table.is_defined_in(callee, table[caller].chosen.unit)
    };
    // nvcc can give a function that it has cloned, as `name$7`, other alignments than its callers expect.
    let is_cloned = |id: SymbolId| {
        let name = &table.chosen(id).name;
        let mut named = table.edges(table[id].chosen).map(|edge| &table.global(edge.to).name);
        named.any(|it| it.strip_prefix(name).is_some_and(|rest| rest.starts_with('$')))
    };

    let kept = || table.ids().filter(|&id| marks.keeps(id));
    let taken = kept().flat_map(|id| table.uses(id)).filter(|edge| edge.kind == UseKind::Address);
    let taken =
        FxHashSet::from_iter(taken.map(|edge| table.id(edge.to)).filter(|&id| is_function(id)));
    let mut involved = FxHashSet::default();
    // One caller stands for all those of its unit that call through a pointer.
    let mut through_pointers = FxHashMap::<usize, Vec<SymbolId>>::default();
    for caller in kept() {
        let calls = table.edges(table[caller].chosen).filter(|edge| edge.kind == UseKind::Call);
        for callee in calls.map(|edge| table.id(edge.to)) {
            if is_function(callee)
                && is_foreign(caller, callee)
                && (options(caller).is_some_and(|it| Some(it) == options(callee))
                    || is_cloned(callee))
            {
                involved.extend([caller, callee]);
            }
        }
        if table.chosen(caller).function().is_some_and(|it| !it.indirect_calls.is_empty()) {
            through_pointers.entry(table[caller].chosen.unit).or_default().push(caller);
        }
    }
    for callers in through_pointers.values() {
        let Some(own) = options(callers[0]) else { continue };
        let targets = taken
            .iter()
            .filter(|&&it| is_foreign(callers[0], it) && options(it).as_ref() == Some(&own));
        let targets = Vec::from_iter(targets.copied());
        involved.extend(callers.iter().filter(|_| !targets.is_empty()).chain(&targets));
    }

    // The copies of a weak function can be told to be the same only by their PTX.
    units.extend(involved.into_iter().flat_map(|id| table.definitions(id)).map(|site| site.unit));
    units.retain(|&unit| table.units[unit].ptx.is_none() && table.units[unit].source().is_some());
    units
}
