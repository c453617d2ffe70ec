//! Chooses one definition of each public symbol, and checks that the other inputs agree with it.

use std::cmp::Reverse;

use ptx_parser::ast::Linkage;
use ptx_parser::scope::UseKind;
use ptx_parser::{Diagnostic, Target, limits};

use super::{Site, SymbolId, Table, noun};
use crate::codes::{DUPLICATE_SYMBOL, SYMBOL_MISMATCH};
use crate::input::Provenance;
use crate::summary::{Global, Kind, Slot};

/// How strongly a site claims its symbol. The greatest wins, and among equals the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    UnusedDeclaration,
    Declaration,
    Texture { is_initialised: bool },
    Common { size: u64 },
    WeakVariable,
    WeakFunction { target: Target },
    Strong,
}

pub(super) fn strongest(table: &Table, sites: &[Site]) -> Option<Site> {
    sites.iter().copied().max_by_key(|&site| (strength(table, site), Reverse(site.unit)))
}

fn strength(table: &Table, site: Site) -> Strength {
    let global = table.global(site);
    match (&global.kind, global.linkage) {
        _ if !global.is_defined && global.is_used => Strength::Declaration,
        _ if !global.is_defined => Strength::UnusedDeclaration,
        (Kind::Variable(texture), _) if global.is_bound_by_name() => {
            Strength::Texture { is_initialised: texture.is_initialised }
        }
        (Kind::Variable(data), Some(Linkage::Common)) => {
            Strength::Common { size: data.size.unwrap_or(0) }
        }
        (Kind::Variable(_), Some(Linkage::Weak)) => Strength::WeakVariable,
        _ if global.is_weak() => Strength::WeakFunction { target: table.units[site.unit].target() },
        _ => Strength::Strong,
    }
}

pub(super) fn conflicts(table: &Table) -> impl Iterator<Item = Diagnostic> {
    let others = table.ids().flat_map(|id| table[id].sites.iter().map(move |&site| (id, site)));
    let others = others.filter(|&(id, site)| site != table[id].chosen);
    others.filter_map(|(id, other)| conflict(table, id, other)).take(limits::DIAGNOSTICS)
}

fn conflict(table: &Table, id: SymbolId, other: Site) -> Option<Diagnostic> {
    let chosen = table[id].chosen;
    let (kept, global) = (table.global(chosen), table.global(other));
    // A cubin does not say whether a function that it only declares is a kernel.
    let is_vague =
        |site: Site| table.units[site.unit].ptx.is_none() && !table.global(site).is_defined;
    let difference = match (&kept.kind, &global.kind) {
        (_, Kind::Function(_)) if strength(table, other) == Strength::UnusedDeclaration => None,
        (Kind::Function(_), Kind::Function(_)) if is_vague(other) || is_vague(chosen) => None,
        _ if noun(kept) != noun(global) => {
            Some((format!("a {}", noun(global)), format!("a {}", noun(kept))))
        }
        _ if strength(table, other) == Strength::Strong => {
            return Some(duplicate(table, id, other));
        }
        (Kind::Function(kept), Kind::Function(function)) => {
            let provenance = table.units[chosen.unit].ptx.as_ref()?.provenance;
            let (own, kept) = (function.signature.as_ref()?, kept.signature.as_ref()?);
            let fits =
                |at: usize| same_shape(&own[at], &kept[at], provenance != Provenance::Libdevice);
            let ignores_result = || {
                (own[0].is_empty() || kept[0].is_empty()) && may_ignore_result(table, other, chosen)
            };
            (!(fits(1) && (fits(0) || ignores_result()))).then(|| (describe(own), describe(kept)))
        }
        _ => variable_difference(global, kept),
    };
    let (here, there) = difference?;
    let message = format!(
        "{} is {here} here, but {there} in {}",
        table.quoted(id),
        table.whereabouts(chosen)
    );
    let verb = |site| if table.global(site).is_defined { "defined" } else { "declared" };
    let error =
        Diagnostic::error(&SYMBOL_MISMATCH, message).in_file(table.units[other.unit].name());
    let error = error.at(table.place(other), format!("{} as {here}", verb(other)));
    Some(error.with_related(table.place(chosen), format!("{} as {there}", verb(chosen))))
}

/// Numba gives every function a result, also where C++ on the other side has `void`. A call by name can
/// gain or lose a result that nothing uses. A call through a pointer cannot.
fn may_ignore_result(table: &Table, declaration: Site, definition: Site) -> bool {
    let edges = table.sites_of(declaration.unit).flat_map(|site| table.edges(site));
    let mut functions =
        table.sites_of(declaration.unit).filter_map(|it| table.global(it).function());
    table.global(definition).is_defined
        && !table.global(declaration).is_defined
        && !functions.any(|it| it.used_results.contains(&(declaration.global as u32)))
        && edges.filter(|edge| edge.to == declaration).all(|edge| edge.kind == UseKind::Call)
}

fn duplicate(table: &Table, id: SymbolId, second: Site) -> Diagnostic {
    let first = table[id].chosen;
    let (what, name) = (noun(table.global(first)), table.quoted(id));
    let places = format!("{} and {}", table.whereabouts(first), table.whereabouts(second));
    let help = if table.units[first.unit].name() == table.units[second.unit].name() {
        "the same input is given twice"
    } else {
        "keep one definition, or mark them `.weak` if they are copies of each other"
    };
    Diagnostic::error(&DUPLICATE_SYMBOL, format!("{what} {name} is defined twice, in {places}"))
        .in_file(table.units[second.unit].name())
        .at(table.place(second), "defined again here")
        .with_related(table.place(first), "first defined here")
        .with_help(help)
}

/// Words for `variable` and for `kept`, if they cannot be one variable.
fn variable_difference(variable: &Global, kept: &Global) -> Option<(String, String)> {
    let (own, other) = (variable.data()?, kept.data()?);
    let is_common = [variable, kept].iter().any(|it| it.linkage == Some(Linkage::Common));
    let sizes_fit = match (own.size, other.size) {
        (Some(size), Some(room)) if is_common => size <= room,
        (Some(size), Some(room)) => size == room,
        _ => variable.is_dynamic_shared() == kept.is_dynamic_shared(),
    };
    let words = [own, other].map(|it| {
        Some(if own.space != other.space {
            format!("in `{}`", it.space)
        } else if own.opaque != other.opaque {
            it.opaque.map_or_else(|| "data".to_owned(), |ty| format!("a `{ty}`"))
        } else if own.is_managed != other.is_managed {
            if it.is_managed { "managed" } else { "not managed" }.to_owned()
        } else if !sizes_fit {
            it.size
                .map_or_else(|| "dynamic shared memory".to_owned(), |size| format!("{size} bytes"))
        } else {
            return None;
        })
    });
    let [here, there] = words;
    here.zip(there)
}

/// Signedness, `.reg` or `.param`, and alignment make no difference to the calling convention.
///
/// nvlink tells floats from bits. libdevice is spared that, as libnvvm writes bits where its documentation has floats.
fn same_shape(a: &[Slot], b: &[Slot], compares_floats: bool) -> bool {
    let shape = |slot: &Slot| {
        (
            compares_floats && slot.ty.is_float(),
            slot.ty.bits(),
            slot.dimensions.is_empty(),
            slot.size,
        )
    };
    a.iter().map(shape).eq(b.iter().map(shape))
}

/// Such as `` `(.b32, .b8[8]) -> (.f32)` ``.
fn describe([results, parameters]: &[Vec<Slot>; 2]) -> String {
    let list = |slots: &[Slot]| slots.iter().map(describe_slot).collect::<Vec<_>>().join(", ");
    format!("`({}) -> ({})`", list(parameters), list(results))
}

fn describe_slot(slot: &Slot) -> String {
    let vector = slot.vector.map_or_else(String::new, |length| format!(".v{length}"));
    let length = |dimension: &Option<u64>| {
        dimension.map_or_else(|| "[]".to_owned(), |length| format!("[{length}]"))
    };
    format!("{vector}{}{}", slot.ty, slot.dimensions.iter().map(length).collect::<String>())
}
