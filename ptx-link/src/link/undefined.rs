//! Reports symbols that nothing defines, with the way from a kernel to each.

use std::cell::LazyCell;

use ptx_parser::ast::Item;
use ptx_parser::scope::{Use, UseKind};
use ptx_parser::{Diagnostic, limits};
use rustc_hash::FxHashMap;

use super::codes::{UNDEFINED_SYMBOL, UNUSED_EXTERN};
use super::dynamic_shared::is_dynamic_shared;
use super::mark::{Marks, Why, verb};
use super::program::{Program, SymbolId, is_bound_by_name, noun};
use super::suggest;
use crate::{demangle, libdevice};

/// Only so many errors get a call chain and a search for near misses, each of which may visit every symbol.
const EXPLAINED: usize = 20;
/// The most callers shown at each end of a chain.
const CHAIN_END: usize = 4;

/// Whether the output may leave a symbol undefined, because the driver or the host supplies it.
fn is_supplied(program: &Program<'_>, id: SymbolId) -> bool {
    if let Item::Variable(variable) = program.chosen(id) {
        return is_dynamic_shared(variable) || is_bound_by_name(program.chosen(id));
    }
    ptx_parser::is_driver_function(&program.written_name(id))
}

/// The symbols that need a definition and have none.
pub(super) fn missing<'p>(program: &'p Program<'_>) -> impl Iterator<Item = SymbolId> + 'p {
    program.ids().filter(|&id| !program.is_defined(id) && !is_supplied(program, id))
}

/// With `whole`, nothing was dropped on request, and as in nvlink an address taken in dead code counts too.
pub(super) fn report(
    program: &Program<'_>,
    marks: &Marks,
    whole: bool,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let bare_names = LazyCell::new(|| {
        let defined = program.ids().filter(|&id| program.is_defined(id));
        defined.map(|id| (id, demangle::bare(&program.written_name(id)))).collect::<Vec<_>>()
    });
    let dead_addresses = LazyCell::new(|| addresses_in_dead_code(program, marks));
    let mut errors = 0;
    for id in missing(program) {
        let is_variable = program.chosen(id).variable().is_some();
        let user = match marks.why(id) {
            Some(Why::UsedBy(user, used)) => Some((user, used)),
            _ if whole && !is_variable => dead_addresses.get(&id).copied(),
            _ => None,
        };
        match user {
            _ if diagnostics.len() >= limits::DIAGNOSTICS && (errors > 0 || user.is_none()) => {}
            Some((user, used)) => {
                let mut error = undefined(program, id, user, used);
                if errors < EXPLAINED {
                    add_chain(&mut error, program, marks, user);
                    add_advice(&mut error, program, id, &bare_names);
                }
                diagnostics.push(error);
                errors += 1;
            }
            None if whole && is_variable => {
                let message = format!(
                    "variable {} is defined nowhere, and no kernel uses it",
                    program.quoted(id)
                );
                diagnostics.push(
                    Diagnostic::warning(&UNUSED_EXTERN, message)
                        .at(program.place(program[id].chosen), ""),
                );
            }
            None => {}
        }
    }
}

fn addresses_in_dead_code(
    program: &Program<'_>,
    marks: &Marks,
) -> FxHashMap<SymbolId, (SymbolId, Use)> {
    let dead = program.ids().filter(|&id| !marks.keeps(id));
    let uses =
        dead.flat_map(|user| program.uses(user).map(move |(target, used)| (target, (user, used))));
    uses.filter(|(_, (_, used))| used.kind == UseKind::Address).collect()
}

fn undefined(program: &Program<'_>, id: SymbolId, user: SymbolId, used: Use) -> Diagnostic {
    let message = format!("undefined {} {}", noun(program.chosen(id)), program.quoted(id));
    Diagnostic::error(&UNDEFINED_SYMBOL, message)
        .in_file(program.units[program[user].chosen.unit].name)
        .at(program.place_of_use(user, used), format!("{} by {}", verb(used), program.quoted(user)))
}

fn add_chain(error: &mut Diagnostic, program: &Program<'_>, marks: &Marks, user: SymbolId) {
    let caller = |&id: &SymbolId| match marks.why(id)? {
        Why::UsedBy(caller, _) => Some(caller),
        _ => None,
    };
    let mut chain: Vec<_> = std::iter::successors(Some(user), caller).collect();
    chain.reverse();
    let step = |&id: &SymbolId| {
        format!("{} ({})", program.quoted(id), program.whereabouts(program[id].chosen))
    };
    let steps: Vec<_> = match chain.len().checked_sub(2 * CHAIN_END) {
        Some(hidden @ 2..) => {
            let (first, last) =
                (chain[..CHAIN_END].iter().map(step), chain[CHAIN_END + hidden..].iter().map(step));
            first.chain([format!("{hidden} more")]).chain(last).collect()
        }
        _ => chain.iter().map(step).collect(),
    };
    error.help.push(if marks.keeps(user) {
        format!("needed by {} {}", noun(program.chosen(chain[0])), steps.join(" -> "))
    } else {
        "taking a function's address needs its definition, even where no kernel reaches".to_owned()
    });
}

fn add_advice(
    error: &mut Diagnostic,
    program: &Program<'_>,
    id: SymbolId,
    bare_names: &[(SymbolId, String)],
) {
    let name = program.written_name(id);
    let bare = demangle::bare(&name);
    if name.starts_with(libdevice::PREFIX) {
        error.help.push("`__nv_` functions come from libdevice: link with `--libdevice`".into());
    } else if name.starts_with("__cudaCDP") || name.starts_with("cuda") {
        error
            .help
            .push("this looks like the device runtime: give libcudadevrt.a to `ptx build`".into());
    } else if bare.contains("rust_begin_unwind") || bare.starts_with("core::panicking") {
        error.help.push(
            "this is Rust's panic machinery: link a `#[panic_handler]`, or remove what can panic"
                .into(),
        );
    }
    let candidates = bare_names.iter().map(|(other, name)| (*other, name.as_str()));
    let same = candidates.clone().find(|&(_, other)| other == bare).map(|(other, _)| other);
    let Some(similar) = same.or_else(|| suggest::nearest(&bare, candidates)) else { return };
    let (other_name, site) = (program.written_name(similar), program[similar].chosen);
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
        program.whereabouts(site),
        program.quoted(similar)
    ));
}
