//! Reports symbols that nothing defines, with the way from a kernel to each.

use std::cell::LazyCell;

use ptx_parser::diagnostic::nearest_name;
use ptx_parser::scope::UseKind;
use ptx_parser::{Diagnostic, limits};
use rustc_hash::FxHashMap;

use super::mark::{Marks, Why, verb};
use super::{Edge, SymbolId, Table, noun};
use crate::codes::{UNDEFINED_SYMBOL, UNUSED_EXTERN};
use crate::{demangle, libdevice};

/// Only so many errors get a call chain and a search for near misses, each of which may visit every symbol.
const EXPLAINED: usize = 20;
/// The most callers shown at each end of a chain.
const CHAIN_END: usize = 4;

/// Whether the output may leave a symbol undefined, because the driver or the host supplies it.
fn is_supplied(table: &Table, id: SymbolId) -> bool {
    let global = table.chosen(id);
    match global.data() {
        Some(_) => global.is_dynamic_shared() || global.is_bound_by_name(),
        None => ptx_parser::is_driver_function(&global.name),
    }
}

/// The symbols that need a definition and have none.
pub(super) fn missing(table: &Table) -> impl Iterator<Item = SymbolId> {
    table.ids().filter(|&id| !table.is_defined(id) && !is_supplied(table, id))
}

/// With `whole`, nothing was dropped on request, and as in nvlink an address taken in dead code counts too.
pub(super) fn report(table: &Table, marks: &Marks, whole: bool, diagnostics: &mut Vec<Diagnostic>) {
    let bare_names = LazyCell::new(|| {
        let defined = table.ids().filter(|&id| table.is_defined(id));
        defined.map(|id| (id, demangle::bare(&table.chosen(id).name))).collect::<Vec<_>>()
    });
    let dead_addresses = LazyCell::new(|| addresses_in_dead_code(table, marks));
    let mut errors = 0;
    for id in missing(table) {
        let is_variable = table.chosen(id).data().is_some();
        let user = match marks.why(id) {
            // The copy of a weak function that needs it may yet lose.
            Some(Why::UsedBy(edge)) if table[table.id(edge.from)].chosen != edge.from => continue,
            Some(Why::UsedBy(edge)) => Some(edge),
            _ if whole && !is_variable => dead_addresses.get(&id).copied(),
            _ => None,
        };
        match user {
            _ if diagnostics.len() >= limits::DIAGNOSTICS && (errors > 0 || user.is_none()) => {}
            Some(edge) => {
                let mut error = undefined(table, id, edge);
                if errors < EXPLAINED {
                    add_chain(&mut error, table, marks, table.id(edge.from));
                    add_advice(&mut error, table, id, &bare_names);
                }
                diagnostics.push(error);
                errors += 1;
            }
            None if whole && is_variable => {
                let message = format!(
                    "variable {} is defined nowhere, and no kernel uses it",
                    table.quoted(id)
                );
                diagnostics.push(
                    Diagnostic::warning(&UNUSED_EXTERN, message)
                        .at(table.place(table[id].chosen), ""),
                );
            }
            None => {}
        }
    }
}

fn addresses_in_dead_code(table: &Table, marks: &Marks) -> FxHashMap<SymbolId, Edge> {
    let edges = table.ids().filter(|&id| !marks.keeps(id)).flat_map(|user| table.uses(user));
    edges
        .filter(|edge| edge.kind == UseKind::Address)
        .map(|edge| (table.id(edge.to), edge))
        .collect()
}

fn undefined(table: &Table, id: SymbolId, edge: Edge) -> Diagnostic {
    let message = format!("undefined {} {}", noun(table.chosen(id)), table.quoted(id));
    let label = format!("{} by {}", verb(edge), table.quoted(table.id(edge.from)));
    Diagnostic::error(&UNDEFINED_SYMBOL, message)
        .in_file(table.units[edge.from.unit].name())
        .at(table.place_of_use(edge), label)
}

fn add_chain(error: &mut Diagnostic, table: &Table, marks: &Marks, user: SymbolId) {
    let caller = |&id: &SymbolId| match marks.why(id)? {
        Why::UsedBy(edge) => Some(table.id(edge.from)),
        _ => None,
    };
    let mut chain: Vec<_> = std::iter::successors(Some(user), caller).collect();
    chain.reverse();
    let step =
        |&id: &SymbolId| format!("{} ({})", table.quoted(id), table.whereabouts(table[id].chosen));
    let steps: Vec<_> = match chain.len().checked_sub(2 * CHAIN_END) {
        Some(hidden @ 2..) => {
            let (first, last) =
                (chain[..CHAIN_END].iter().map(step), chain[CHAIN_END + hidden..].iter().map(step));
            first.chain([format!("{hidden} more")]).chain(last).collect()
        }
        _ => chain.iter().map(step).collect(),
    };
    error.help.push(if marks.keeps(user) {
        format!("needed by {} {}", noun(table.chosen(chain[0])), steps.join(" -> "))
    } else {
        "taking a function's address needs its definition, even where no kernel reaches".to_owned()
    });
}

fn add_advice(
    error: &mut Diagnostic,
    table: &Table,
    id: SymbolId,
    bare_names: &[(SymbolId, String)],
) {
    let name = table.chosen(id).name.as_str();
    let bare = demangle::bare(name);
    if name.starts_with(libdevice::PREFIX) {
        error.help.push("`__nv_` functions come from libdevice: link with `--libdevice`".into());
    } else if name.starts_with("__cudaCDP") || name.starts_with("cuda") {
        error
            .help
            .push("this looks like the device runtime: `ptx build` links libcudadevrt.a, if it is given or the toolkit has it".into());
    } else if bare.contains("rust_begin_unwind") || bare.starts_with("core::panicking") {
        error.help.push(
            "this is Rust's panic machinery: link a `#[panic_handler]`, or remove what can panic"
                .into(),
        );
    }
    error.help.extend(super::foreign::advice(name));
    let names = || bare_names.iter().map(|(_, name)| name);
    let same = names().find(|&other| *other == bare);
    let similar = same.or_else(|| nearest_name(&bare, names()));
    let Some(&(similar, _)) = bare_names.iter().find(|(_, other)| Some(other) == similar) else {
        return;
    };
    let (other_name, site) = (table.chosen(similar).name.as_str(), table[similar].chosen);
    let hint = if other_name == name {
        "it is private there: mark it `.visible`"
    } else if same.is_none() {
        "is that what you meant?"
    } else if other_name == bare || name == bare {
        "one side lacks `extern \"C\"`"
    } else {
        "the parameter types differ"
    };
    error.help.push(format!(
        "{} defines {}; {hint}",
        table.whereabouts(site),
        table.quoted(similar)
    ));
}
