//! Keeps ptxas from optimising across the calls that stay, as it can once caller and callee share a module.

use ptx_parser::ast::{Function, Item, Linkage, Name, Names};
use ptx_parser::isa::{Operation, Semantics};
use ptx_parser::scope::{Globals, References, UseKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Merged, opaque_calls};
use crate::plan::Inlining;

pub(super) fn isolate(merged: &mut Merged, inlining: &Inlining<'_>) {
    if merged.module.is_debug() || inlining.lacks_abi().is_some() {
        return;
    }
    let globals = Globals::new(&merged.module);
    let references = References::new(&merged.module, &globals);
    let [calls, aliases] = [UseKind::Call, UseKind::Alias].map(|kind| {
        let uses = globals
            .iter()
            .flat_map(|(id, user)| references.uses(id).iter().map(move |it| (user.name, it)));
        let of_kind = uses.filter(|(_, it)| it.kind == kind);
        Vec::from_iter(of_kind.map(|(user, it)| [user, globals[it.target].name]))
    });
    weaken_callees(merged, &calls, &aliases, inlining);
    // With `-c`, ptxas does not look into a call's values.
    if inlining.needs_relocatable().is_none() {
        let callees = beside_floating_point(merged, &calls, &aliases);
        opaque_calls::make_opaque(&mut merged.module, &globals, &callees);
    }
}

/// With `-c`, ptxas keeps a caller's values in registers above those of its callee, which can cost the kernel its
/// largest block. A weak callee is called as if it were still in another module.
fn weaken_callees(
    merged: &mut Merged,
    calls: &[[Name; 2]],
    aliases: &[[Name; 2]],
    inlining: &Inlining<'_>,
) {
    let unit = |name| merged.symbols.get(name).map(|&id| inlining.resolution[id].chosen.unit);
    let across = calls.iter().filter(|[caller, callee]| unit(caller) != unit(callee));
    let mut callees = FxHashSet::from_iter(across.map(|&[_, callee]| callee));
    // Neither an alias nor its function may be weak.
    aliases.as_flattened().iter().for_each(|name| _ = callees.remove(name));
    for item in &mut merged.module.items {
        if let Item::Function(it) = item
            && it.linkage == Some(Linkage::Visible)
            && callees.contains(&it.name)
        {
            it.linkage = Some(Linkage::Weak);
        }
    }
}

/// The callees that compute with floating point, or have a caller that does, and their aliases.
fn beside_floating_point(
    Merged { module, .. }: &Merged,
    calls: &[[Name; 2]],
    aliases: &[[Name; 2]],
) -> FxHashSet<Name> {
    let bodies = FxHashMap::from_iter(aliases.iter().map(|&[alias, body]| (alias, body)));
    let defined = module.functions().filter(|it| it.body.is_some());
    let rounds = FxHashMap::from_iter(defined.map(|it| (it.name, rounds(it, &module.names))));
    let callees = calls.iter().filter_map(|[caller, callee]| {
        let callee = bodies.get(callee).unwrap_or(callee);
        (*rounds.get(callee)? || rounds[caller]).then_some(*callee)
    });
    let mut callees = FxHashSet::from_iter(callees);
    let aliases = Vec::from_iter(bodies.iter().filter(|(_, body)| callees.contains(body)));
    callees.extend(aliases.into_iter().map(|(&alias, _)| alias));
    callees
}

fn rounds(function: &Function, names: &Names) -> bool {
    let instructions = function.body.iter().flat_map(|it| it.instructions());
    let mnemonics = FxHashSet::from_iter(instructions.map(|(_, it)| it.mnemonic));
    mnemonics.into_iter().map(|it| Semantics::of(names.text(it))).any(|it| {
        it.float.is_some()
            && !matches!(
                it.operation,
                Operation::Move | Operation::Select | Operation::Load | Operation::Store
            )
    })
}
