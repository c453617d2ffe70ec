//! Fits code that was written against a declaration to the definition that replaces it.
//!
//! nvlink ignores the alignment of aggregates and the element type of arrays. Inside one module, ptxas does not.

use ptx_parser::Diagnostic;
use ptx_parser::ast::{
    Body, Call, Constant, Item, Names, Operand, Signature, Space, StatementKind, Variable,
};
use ptx_parser::scope::{Binding, Bindings, Declaration, GlobalId};
use rustc_hash::FxHashMap;

use super::codes::SYMBOL_MISMATCH;
use super::program::{Program, Site, SymbolId};

/// How a unit's view of a symbol differs from the chosen one.
enum Difference {
    /// The alignments of the chosen function's results and parameters.
    Alignments(Vec<Option<u32>>),
    ElementBytes {
        declared: u64,
        /// `None` if the definition is no array.
        chosen: Option<u64>,
    },
}

type Differences = FxHashMap<GlobalId, Difference>;

pub(super) fn conform(program: &mut Program<'_>, errors: &mut Vec<Diagnostic>) {
    program.ids().for_each(|id| loosen_signedness(program, id));
    for index in 0..program.units.len() {
        let sites =
            program.units[index].globals.iter().map(|(global, _)| Site { unit: index, global });
        let differences: Differences =
            sites.filter_map(|site| Some((site.global, difference(program, site)?))).collect();
        if differences.is_empty() {
            continue;
        }
        let (unit, module) = (&mut program.units[index], &program.module);
        for item in &mut unit.items {
            let Item::Function(function) = item else { continue };
            let bindings = Bindings::new(function, &unit.globals, &module.names);
            let Some(body) = &mut function.body else { continue };
            align_arguments(body, &bindings, &module.names, &differences);
            for span in rescale_indices(body, &bindings, &differences) {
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
fn loosen_signedness(program: &mut Program<'_>, id: SymbolId) {
    let declarations = program[id]
        .sites
        .iter()
        .filter(|&&site| site != program[id].chosen && program.is_used(site));
    let functions = declarations.filter_map(|&site| program.item(site).function());
    let slots = functions
        .flat_map(|it| it.signature.results.iter().chain(&it.signature.parameters).enumerate());
    let untyped: FxHashMap<_, _> =
        slots.filter(|(_, slot)| slot.ty.is_untyped()).map(|(at, slot)| (at, slot.ty)).collect();
    let Item::Function(chosen) = program.item_mut(program[id].chosen) else { return };
    let (is_kernel, Signature { results, parameters, .. }) =
        (chosen.is_kernel(), &mut chosen.signature);
    for (at, slot) in results.iter_mut().chain(parameters).enumerate().filter(|_| !is_kernel) {
        slot.ty = untyped.get(&at).copied().unwrap_or(slot.ty);
    }
}

fn difference(program: &Program<'_>, site: Site) -> Option<Difference> {
    let chosen = program[program.units[site.unit].symbols[site.global.index()]].chosen;
    if chosen == site || !program.is_used(site) {
        return None;
    }
    match (program.item(site), program.item(chosen)) {
        (Item::Function(declared), Item::Function(chosen)) => {
            let wanted = alignments(&chosen.signature);
            (alignments(&declared.signature) != wanted).then_some(Difference::Alignments(wanted))
        }
        (Item::Variable(declared), Item::Variable(chosen)) => {
            let (declared, chosen) = (declared.stride()?, chosen.stride());
            (Some(declared) != chosen).then_some(Difference::ElementBytes { declared, chosen })
        }
        _ => None,
    }
}

/// `None` for each scalar.
fn alignments(signature: &Signature) -> Vec<Option<u32>> {
    let of_aggregate = |slot: &Variable| {
        u32::try_from(slot.alignment()).ok().filter(|_| !slot.dimensions.is_empty())
    };
    signature.results.iter().chain(&signature.parameters).map(of_aggregate).collect()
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
            {
                slot.align = align.or(slot.align);
            }
        }
    }
}

/// Returns the places of the `array[index]` operands that cannot be written for the chosen element size.
fn rescale_indices(
    body: &mut Body,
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
        let Some(&Difference::ElementBytes { declared, chosen }) = differences.get(&array) else {
            continue;
        };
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
