//! Chooses one definition of each public symbol, and checks that the other inputs agree with it.

use std::cmp::Reverse;

use ptx_parser::ast::{Item, Linkage, Signature, Variable};
use ptx_parser::{Diagnostic, Target, limits};

use super::codes::{DUPLICATE_SYMBOL, SYMBOL_MISMATCH};
use super::dynamic_shared::is_dynamic_shared;
use super::program::{Program, Site, SymbolId, is_bound_by_name, noun};
use crate::libdevice;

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

pub(super) fn resolve(program: &mut Program<'_>, errors: &mut Vec<Diagnostic>) {
    for id in program.ids() {
        let sites = &program[id].sites;
        let strongest =
            sites.iter().max_by_key(|&&site| (strength(program, site), Reverse(site.unit)));
        let Some(&chosen) = strongest.filter(|_| sites.len() > 1) else { continue };
        program[id].chosen = chosen;
        let room = limits::DIAGNOSTICS.saturating_sub(errors.len());
        let others = program[id].sites.iter().filter(|&&site| site != chosen);
        errors.extend(others.filter_map(|&other| conflict(program, id, other)).take(room));
        widen_alignment(program, id);
    }
}

fn strength(program: &Program<'_>, site: Site) -> Strength {
    let item = program.item(site);
    match (item, item.linkage()) {
        _ if !program.defines(site) && program.is_used(site) => Strength::Declaration,
        _ if !program.defines(site) => Strength::UnusedDeclaration,
        (Item::Variable(texture), _) if is_bound_by_name(item) => {
            Strength::Texture { is_initialised: !texture.initialiser.is_empty() }
        }
        (Item::Variable(variable), Some(Linkage::Common)) => {
            Strength::Common { size: variable.size().unwrap_or(0) }
        }
        (Item::Variable(_), Some(Linkage::Weak)) => Strength::WeakVariable,
        // A weak prototype that counts as defined is an alias, which is strong.
        (_, Some(Linkage::Weak)) if item.is_definition() => {
            Strength::WeakFunction { target: program.units[site.unit].loaded.module.target() }
        }
        _ => Strength::Strong,
    }
}

/// Each unit's accesses rely on the alignment that it declares. A constant that lacks it is misread without a fault.
fn widen_alignment(program: &mut Program<'_>, id: SymbolId) {
    let variables = program[id].sites.iter().filter_map(|&site| program.item(site).variable());
    let widest = variables.map(Variable::alignment).max().unwrap_or(0);
    if let Item::Variable(variable) = program.item_mut(program[id].chosen)
        && variable.alignment() < widest
    {
        variable.align = u32::try_from(widest).ok();
    }
}

fn conflict(program: &Program<'_>, id: SymbolId, other: Site) -> Option<Diagnostic> {
    let chosen = program[id].chosen;
    let (kept, item) = (program.item(chosen), program.item(other));
    let difference = match (kept, item) {
        (_, Item::Function(_)) if strength(program, other) == Strength::UnusedDeclaration => {
            return None;
        }
        _ if noun(kept) != noun(item) => {
            Some((format!("a {}", noun(item)), format!("a {}", noun(kept))))
        }
        _ if strength(program, other) == Strength::Strong => {
            return Some(duplicate(program, id, other));
        }
        (Item::Variable(kept), Item::Variable(variable)) => variable_difference(variable, kept),
        (Item::Function(kept), Item::Function(function)) => {
            let compares_floats = program.units[chosen.unit].name != libdevice::NAME;
            (!same_shape(&function.signature, &kept.signature, compares_floats))
                .then(|| (describe(&function.signature), describe(&kept.signature)))
        }
        _ => None,
    };
    let (here, there) = difference?;
    let message = format!(
        "{} is {here} here, but {there} in {}",
        program.quoted(id),
        program.whereabouts(chosen)
    );
    let verb = |site| if program.defines(site) { "defined" } else { "declared" };
    let error =
        Diagnostic::error(&SYMBOL_MISMATCH, message).in_file(program.units[other.unit].name);
    let error = error.at(program.place(other), format!("{} as {here}", verb(other)));
    Some(error.with_related(program.place(chosen), format!("{} as {there}", verb(chosen))))
}

fn duplicate(program: &Program<'_>, id: SymbolId, second: Site) -> Diagnostic {
    let first = program[id].chosen;
    let (what, name) = (noun(program.item(first)), program.quoted(id));
    let places = format!("{} and {}", program.whereabouts(first), program.whereabouts(second));
    let help = if program.units[first.unit].name == program.units[second.unit].name {
        "the same input is given twice"
    } else {
        "keep one definition, or mark them `.weak` if they are copies of each other"
    };
    Diagnostic::error(&DUPLICATE_SYMBOL, format!("{what} {name} is defined twice, in {places}"))
        .in_file(program.units[second.unit].name)
        .at(program.place(second), "defined again here")
        .with_related(program.place(first), "first defined here")
        .with_help(help)
}

/// Words for `variable` and for `kept`, if they cannot be one variable.
fn variable_difference(variable: &Variable, kept: &Variable) -> Option<(String, String)> {
    let differs = |words: fn(&Variable) -> String| {
        Some((words(variable), words(kept))).filter(|(a, b)| a != b)
    };
    let is_common = |variable: &Variable| variable.linkage == Some(Linkage::Common);
    let sizes_fit = match (variable.size(), kept.size()) {
        (Some(size), Some(room)) if is_common(variable) || is_common(kept) => size <= room,
        (Some(size), Some(room)) => size == room,
        _ => is_dynamic_shared(variable) == is_dynamic_shared(kept),
    };
    differs(|variable| format!("in `{}`", variable.space))
        .or_else(|| {
            differs(|variable| {
                if variable.ty.is_opaque() {
                    format!("a `{}`", variable.ty)
                } else {
                    "data".to_owned()
                }
            })
        })
        .or_else(|| {
            differs(|variable| {
                if variable.is_managed() { "managed" } else { "not managed" }.to_owned()
            })
        })
        .or_else(|| differs(size_in_words).filter(|_| !sizes_fit))
}

fn size_in_words(variable: &Variable) -> String {
    variable
        .size()
        .map_or_else(|| "dynamic shared memory".to_owned(), |size| format!("{size} bytes"))
}

/// Signedness, `.reg` or `.param`, and alignment make no difference to the calling convention.
///
/// nvlink tells floats from bits. libdevice is spared that, as libnvvm writes bits where its documentation has floats.
fn same_shape(a: &Signature, b: &Signature, compares_floats: bool) -> bool {
    let shape = |slot: &Variable| {
        (
            compares_floats && slot.ty.is_float(),
            slot.ty.bits(),
            slot.dimensions.is_empty(),
            slot.size(),
        )
    };
    let same = |a: &[Variable], b: &[Variable]| a.iter().map(shape).eq(b.iter().map(shape));
    same(&a.results, &b.results) && same(&a.parameters, &b.parameters)
}

/// Such as `` `(.b32, .b8[8]) -> (.f32)` ``.
fn describe(signature: &Signature) -> String {
    let list = |slots: &[Variable]| slots.iter().map(describe_slot).collect::<Vec<_>>().join(", ");
    format!("`({}) -> ({})`", list(&signature.parameters), list(&signature.results))
}

fn describe_slot(slot: &Variable) -> String {
    let vector = slot.vector.map_or_else(String::new, |length| format!(".v{length}"));
    let length = |dimension: &Option<u64>| {
        dimension.map_or_else(|| "[]".to_owned(), |length| format!("[{length}]"))
    };
    format!("{vector}{}{}", slot.ty, slot.dimensions.iter().map(length).collect::<String>())
}
