//! Fits code that was written against a declaration to the definition that replaces it.
//!
//! nvlink ignores the alignment of parameters and the element type of arrays. Inside one module, ptxas does not.

use ptx_parser::Diagnostic;
use ptx_parser::ast::{
    Body, Call, Constant, Item, Names, Operand, Signature, Space, StatementKind, Variable,
};
use ptx_parser::scope::{Binding, Bindings, Declaration, GlobalId, UseKind};
use rustc_hash::FxHashMap;

use super::codes::SYMBOL_MISMATCH;
use super::program::{Program, Site, SymbolId};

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

pub(super) fn conform(program: &mut Program<'_>, errors: &mut Vec<Diagnostic>) {
    loosen_signedness(program);
    for index in 0..program.units.len() {
        let sites =
            program.units[index].globals.iter().map(|(global, _)| Site { unit: index, global });
        let differences: Differences =
            sites.filter_map(|site| Some((site.global, difference(program, site)?))).collect();
        if differences.is_empty() {
            continue;
        }
        let (unit, module) = (&mut program.units[index], &program.module);
        for (at, item) in unit.items.iter_mut().enumerate() {
            let Item::Function(function) = item else { continue };
            let bindings = Bindings::new(function, &unit.globals, &module.names);
            let Some(body) = &mut function.body else { continue };
            align_arguments(body, &bindings, &module.names, &differences);
            for span in rescale_indices(body, at, &bindings, &differences) {
                let message =
                    "this index counts elements of another size than the array's definition has";
                let error = Diagnostic::error(&SYMBOL_MISMATCH, message).at(module.place(span), "");
                errors.push(error.with_help(
                    "declare the array with the element type and the size of its definition",
                ));
            }
        }
    }
}

/// Makes an integer parameter untyped where a caller declared it so, and may pass a float register.
///
/// A function and its aliases must keep one signature.
fn loosen_signedness(program: &mut Program<'_>) {
    let mut untyped = FxHashMap::default();
    for id in program.ids() {
        let declarations = program[id]
            .sites
            .iter()
            .filter(|&&site| site != program[id].chosen && program.is_used(site));
        for function in declarations.filter_map(|&site| program.item(site).function()) {
            let (body, slots) = (with_body(program, id), slots(&function.signature).enumerate());
            let slots = slots.filter(|(_, slot)| slot.ty.is_untyped() && !function.is_kernel());
            untyped.extend(slots.map(|(at, slot)| ((body, at), slot.ty)));
        }
    }
    for id in program.ids() {
        let body = with_body(program, id);
        let Item::Function(chosen) = program.item_mut(program[id].chosen) else { continue };
        let Signature { results, parameters, .. } = &mut chosen.signature;
        for (at, slot) in results.iter_mut().chain(parameters).enumerate() {
            slot.ty = untyped.get(&(body, at)).copied().unwrap_or(slot.ty);
        }
    }
}

/// The function that an alias stands for, and otherwise the symbol itself.
fn with_body(program: &Program<'_>, id: SymbolId) -> SymbolId {
    let alias = program.uses(id).next().filter(|(_, used)| used.kind == UseKind::Alias);
    alias.map_or(id, |(target, _)| target)
}

fn slots(signature: &Signature) -> impl Iterator<Item = &Variable> {
    signature.results.iter().chain(&signature.parameters)
}

fn difference(program: &Program<'_>, site: Site) -> Option<Difference> {
    let unit = &program.units[site.unit];
    let chosen = program[unit.symbols[site.global.index()]].chosen;
    let sized_from = unit.loaded.sized_from.get(&site.global).copied().unwrap_or(0);
    if !program.is_used(site) || (chosen == site && sized_from == 0) {
        return None;
    }
    match (program.item(site), program.item(chosen)) {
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

fn align_arguments(body: &mut Body, bindings: &Bindings, names: &Names, differences: &Differences) {
    let calls: Vec<_> =
        body.instructions().filter_map(|(_, call)| Call::of(call, &body.operands, names)).collect();
    for call in calls {
        let Binding::Global(callee) = bindings[call.callee] else { continue };
        let Some(Difference::Alignments(wanted)) = differences.get(&callee) else { continue };
        for (argument, &align) in call.results.iter().chain(call.arguments.iter()).zip(wanted) {
            if let Binding::Variable(local) = bindings[argument]
                && let Declaration::Statement(at) = bindings[local].declaration
                && let StatementKind::Variable(slot) = &mut body.statements[at as usize].kind
                && slot.space == Space::Param
                && slot.alignment() != align
            {
                slot.align = u32::try_from(align).ok();
            }
        }
    }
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
