//! Fits code that was written against a declaration to the definition that replaces it.
//!
//! nvlink ignores the alignment of parameters and the element type of arrays. Inside one module, ptxas does not.

use ptx_parser::Diagnostic;
use ptx_parser::ast::{Body, Constant, Item, Operand, Signature, Variable};
use ptx_parser::scope::{Binding, Bindings, GlobalId};
use rustc_hash::FxHashMap;

use super::{Form, Merger, arguments};
use crate::codes::SYMBOL_MISMATCH;
use crate::resolve::{Resolution, Site, SymbolId};

/// How a unit's view of a symbol differs from the chosen one.
enum Difference {
    /// The alignments of the chosen function's results and parameters.
    Alignments(Vec<u64>),
    ElementBytes {
        /// From the item at `sized_from` on. Above it the step is one byte.
        declared: u64,
        sized_from: usize,
        /// `None` if the definition is no array.
        chosen: Option<u64>,
    },
}

type Differences = FxHashMap<GlobalId, Difference>;

pub(super) fn conform(merger: &mut Merger<'_>, form: Form, errors: &mut Vec<Diagnostic>) {
    loosen_signedness(merger);
    align_variables(merger, form);
    for index in 0..merger.pieces.len() {
        let entries = merger.pieces[index].entries();
        let differences: Differences = entries
            .filter_map(|(global, site)| Some((global, difference(merger, index, global, site)?)))
            .collect();
        if differences.is_empty() {
            continue;
        }
        let (unit, module) = (&mut merger.pieces[index], &mut merger.module);
        for (&at, item) in unit.positions.iter().zip(&mut unit.items) {
            let Item::Function(function) = item else { continue };
            let bindings = Bindings::new(function, &unit.globals, &module.names);
            let Some(body) = &mut function.body else { continue };
            for span in rescale_indices(body, at, &bindings, &differences) {
                let message =
                    "this index counts elements of another size than the array's definition has";
                let error = Diagnostic::error(&SYMBOL_MISMATCH, message).at(module.place(span), "");
                errors.push(error.with_help(
                    "declare the array with the element type and the size of its definition",
                ));
            }
            arguments::align(body, &bindings, &mut module.names, |callee| {
                match differences.get(&callee) {
                    Some(Difference::Alignments(wanted)) => Some(wanted),
                    _ => None,
                }
            });
        }
    }
}

/// Makes an integer parameter untyped where a caller declared it so, and may pass a float register.
///
/// A function and its aliases must keep one signature.
fn loosen_signedness(merger: &mut Merger<'_>) {
    let resolution = merger.resolution;
    let ids = Vec::from_iter(merger.leaders.keys().copied());
    let mut untyped = FxHashMap::default();
    for &id in ids.iter().filter(|&&id| resolution.discord(id).is_some()) {
        let others = resolution.declarations(id).filter(|&site| site != resolution[id].chosen);
        let others =
            others.map(|site| resolution.global(site)).filter(|it| it.is_used && !it.is_kernel());
        for signature in others.filter_map(|it| it.function()?.signature.as_ref()) {
            // From the end, since a caller may leave out the results.
            let slots = signature
                .iter()
                .flatten()
                .rev()
                .enumerate()
                .filter(|(_, slot)| slot.ty.is_untyped());
            untyped.extend(slots.map(|(at, slot)| ((resolution.with_body(id), at), slot.ty)));
        }
    }
    for &id in ids.iter().filter(|_| !untyped.is_empty()) {
        let Item::Function(leader) = merger.leader_mut(id) else { continue };
        let Signature { results, parameters, .. } = &mut leader.signature;
        for (at, slot) in results.iter_mut().chain(parameters).rev().enumerate() {
            slot.ty = untyped.get(&(resolution.with_body(id), at)).copied().unwrap_or(slot.ty);
        }
    }
}

/// Each unit's accesses rely on the alignment that it declares. A constant that lacks it is misread without a fault.
///
/// All names of dynamic shared memory start at one address. In a whole program ptxas aligns each by itself, so
/// they all get the largest alignment. The link of cubins places them, so in a part none may promise more than
/// the least.
fn align_variables(merger: &mut Merger<'_>, form: Form) {
    let resolution = merger.resolution;
    let is_dynamic = |id| resolution.chosen(id).is_dynamic_shared();
    let ids = Vec::from_iter(merger.leaders.keys().copied());
    let is_whole = matches!(form, Form::Lone | Form::Whole);
    let dynamic = ids
        .iter()
        .filter(|&&id| is_whole && is_dynamic(id))
        .flat_map(|&id| alignments_of(resolution, id));
    // A lone module that is linked again passes through as it is.
    let widest_dynamic =
        dynamic.max().filter(|_| !(form == Form::Lone && resolution.is_relocatable));
    for id in ids {
        let is_definition = merger.leader(id).is_definition();
        let alignment = match resolution.discord(id) {
            _ if is_whole && is_dynamic(id) => widest_dynamic,
            Some(_) if is_dynamic(id) => alignments_of(resolution, id).min(),
            Some(_) if is_definition || resolution.chosen(id).is_shared() => {
                alignments_of(resolution, id).max()
            }
            _ => None,
        };
        if let (Item::Variable(variable), Some(alignment)) = (merger.leader_mut(id), alignment)
            && variable.alignment() != alignment
        {
            variable.align = u32::try_from(alignment).ok();
        }
    }
}

fn alignments_of(resolution: &Resolution, id: SymbolId) -> impl Iterator<Item = u64> {
    resolution.declarations(id).filter_map(|site| Some(resolution.global(site).data()?.alignment))
}

fn slots(signature: &Signature) -> impl Iterator<Item = &Variable> {
    signature.results.iter().chain(&signature.parameters)
}

fn difference(
    merger: &Merger<'_>,
    piece: usize,
    global: GlobalId,
    site: Site,
) -> Option<Difference> {
    let (id, own) = (merger.resolution.id(site), &merger.pieces[piece]);
    let sized_from = own.loaded.sized_from.get(&own.loaded.ids[site.global]).copied().unwrap_or(0);
    if merger.leaders[&id] == (piece, global) && sized_from == 0 {
        return None;
    }
    match (&own.items[own.position(global)], merger.leader(id)) {
        (Item::Function(declared), Item::Function(chosen)) => {
            let wanted = alignments(&chosen.signature);
            (alignments(&declared.signature) != wanted).then_some(Difference::Alignments(wanted))
        }
        (Item::Variable(declared), Item::Variable(chosen)) => {
            let (declared, chosen) = (declared.stride()?, chosen.stride());
            let difference = Difference::ElementBytes { declared, sized_from, chosen };
            (Some(declared) != chosen || sized_from > 0).then_some(difference)
        }
        _ => None,
    }
}

fn alignments(signature: &Signature) -> Vec<u64> {
    slots(signature).map(Variable::alignment).collect()
}

/// Returns the places of the `array[index]` operands that cannot be written for the chosen element size.
///
/// `position` is that of the function among its unit's items.
fn rescale_indices(
    body: &mut Body,
    position: usize,
    bindings: &Bindings,
    differences: &Differences,
) -> Vec<ptx_parser::Span> {
    let mut impossible = Vec::new();
    for id in body.operands.all().iter() {
        let (Operand::Element(_, index), Binding::Global(array)) =
            (body.operands.get(id), bindings[id])
        else {
            continue;
        };
        let Some(&Difference::ElementBytes { declared, sized_from, chosen }) =
            differences.get(&array)
        else {
            continue;
        };
        let declared = if position < sized_from { 1 } else { declared };
        if Some(declared) == chosen {
            continue;
        }
        let constant = if let Operand::Constant(value) = body.operands.get(index) {
            value.integer()
        } else {
            None
        };
        match constant.and_then(|index| index.checked_mul(declared.cast_signed())) {
            Some(bytes)
                if let Some(chosen) = chosen
                    && bytes % chosen.cast_signed() == 0 =>
            {
                let scaled = Constant::Signed(bytes / chosen.cast_signed());
                body.operands.set(index, Operand::Constant(scaled));
            }
            _ => impossible.push(body.operands.span(id)),
        }
    }
    impossible
}
