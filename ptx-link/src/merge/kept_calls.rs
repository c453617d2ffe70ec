//! Keeps ptxas from changing a program through the calls that stay, as it can once caller and callee share a module.

use ptx_parser::ast::{Function, Item, Linkage, Name, Names, Statement, StatementKind};
use ptx_parser::isa::{Operation, Semantics};
use ptx_parser::scope::{Globals, References, UseKind};
use ptx_parser::{Module, is_driver_function};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Merged;
use crate::demangle::quoted;
use crate::optimise;
use crate::plan::Inlining;
use crate::resolve::SymbolId;

/// Every function gets more registers than this, so a callee that needs no more pushes none of its caller's up.
const FEW_REGISTERS: u32 = 4;

/// `is_optimised` says which functions have their rounding pinned already. If the module has to be assembled with `-c`
/// after all, returns why: the rest of a sentence after "because".
pub(super) fn isolate(
    merged: &mut Merged,
    inlining: &Inlining<'_>,
    is_optimised: impl Fn(&str) -> bool,
) -> Option<String> {
    let makes_calls = inlining.resolution.kept().any(|id| inlining.graph.makes_calls(id));
    if !makes_calls || merged.module.is_debug() || inlining.lacks_abi().is_some() {
        return None;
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
    if !merged.is_whole {
        return None;
    }

    let bodies = FxHashMap::from_iter(aliases.iter().map(|&[alias, body]| (alias, body)));
    let calls =
        calls.iter().map(|&[caller, callee]| [caller, *bodies.get(&callee).unwrap_or(&callee)]);
    let calls = Vec::from_iter(calls);
    let describe =
        |merged: &Merged, name| quoted(&inlining.resolution.chosen(merged.symbols[&name]).name);
    if let Some(name) = callee_with_jump_table(&merged.module, &calls) {
        return Some(format!("{} stays a call and jumps through a table", describe(merged, name)));
    }
    let name = pin_rounding(merged, &calls, inlining, is_optimised)?;
    Some(format!("the rounding in {} can depend on a call that stays", describe(merged, name)))
}

/// In a whole program, ptxas 13.0 can make code of such a function that ends in an illegal instruction.
fn callee_with_jump_table(module: &Module, calls: &[[Name; 2]]) -> Option<Name> {
    let callees = FxHashSet::from_iter(calls.iter().map(|&[_, callee]| callee));
    let is_table = |it: &Statement| matches!(it.kind, StatementKind::BranchTargets(..));
    let has_table = |it: &&Function| it.body.iter().flat_map(|it| &it.statements).any(is_table);
    module.functions().filter(|it| callees.contains(&it.name)).find(has_table).map(|it| it.name)
}

/// In a whole program, ptxas carries constants through a call, and drops the arguments and results that are not used.
/// Both change what it fuses and which approximations it computes itself. Returns a function that stays open to that.
fn pin_rounding(
    Merged { module, symbols, .. }: &mut Merged,
    calls: &[[Name; 2]],
    inlining: &Inlining<'_>,
    is_optimised: impl Fn(&str) -> bool,
) -> Option<Name> {
    let resolution = inlining.resolution;
    let passing = module.functions().filter(|it| it.body.is_some() && passes_values(it));
    let passing = FxHashSet::from_iter(passing.map(|it| it.name));
    let exposed =
        FxHashSet::from_iter(calls.iter().filter(|it| passing.contains(&it[1])).flatten());
    let open = module.functions().filter(|it| {
        exposed.contains(&it.name)
            && has_open_rounding(it, &module.names)
            && !is_optimised(resolution.name(symbols[&it.name]))
    });
    let open = FxHashMap::from_iter(open.map(|it| (it.name, inlining.fusing(symbols[&it.name]))));
    if open.is_empty() { None } else { optimise::pin(module, &open) }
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
    // The driver has its own `malloc` and the like, and ptxas treats a recursion that it can see in its own way.
    let Inlining { resolution, graph, .. } = inlining;
    let must_stay = |&id: &SymbolId| {
        graph.pressure(id) <= FEW_REGISTERS
            || graph.is_recursive(id)
            || is_driver_function(resolution.name(id))
    };
    callees.retain(|name| !merged.symbols.get(name).is_some_and(must_stay));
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

fn passes_values(function: &Function) -> bool {
    !(function.signature.parameters.is_empty() && function.signature.results.is_empty())
}

/// Whether it has an instruction that ptxas may fuse, or fold to other bits than the GPU's.
fn has_open_rounding(function: &Function, names: &Names) -> bool {
    let instructions = function.body.iter().flat_map(|it| it.instructions());
    let mnemonics = FxHashSet::from_iter(instructions.map(|(_, it)| it.mnemonic));
    mnemonics.into_iter().map(|it| Semantics::of(names.text(it))).any(|it| {
        let is_open = match it.operation {
            Operation::Multiply => it.rounding.is_none(),
            Operation::Maximum => true,
            _ => it.is_approximate(),
        };
        it.float.is_some() && is_open
    })
}
