//! Keeps ptxas from changing a program through the calls that stay, as it can once caller and callee share a module.

use ptx_parser::ast::{
    Function, Instruction, Item, Linkage, Name, Names, Statement, StatementKind,
};
use ptx_parser::isa::{Operation, Semantics};
use ptx_parser::scope::{Globals, References, UseKind};
use ptx_parser::{Module, is_driver_function};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Launches, Merged, fences};
use crate::demangle::quoted;
use crate::optimise;
use crate::plan::Inlining;
use crate::resolve::SymbolId;

/// Every function gets more registers than this, so a callee that needs no more pushes none of its caller's up.
const FEW_REGISTERS: u32 = 4;

#[derive(Default)]
pub(super) struct Isolated {
    /// The functions that have had their rounding written down, or have got fences.
    pub(super) rewritten: FxHashSet<SymbolId>,
    /// Why the module has to be assembled with `-c` after all: the rest of a sentence after "because".
    pub(super) needs_relocatable: Option<String>,
}

/// The functions that `has_inlined` marks have their rounding pinned already.
pub(super) fn isolate(
    merged: &mut Merged,
    inlining: &Inlining<'_>,
    launches: Launches<'_>,
    has_inlined: &[bool],
) -> Isolated {
    let makes_calls = inlining.resolution.kept().any(|id| inlining.graph.makes_calls(id));
    if !makes_calls || merged.module.is_debug() || inlining.lacks_abi().is_some() {
        return Isolated::default();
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
    weaken_callees(merged, &calls, &aliases, inlining, launches);
    if !merged.is_whole {
        return Isolated::default();
    }

    let bodies = FxHashMap::from_iter(aliases.iter().map(|&[alias, body]| (alias, body)));
    let calls =
        calls.iter().map(|&[caller, callee]| [caller, *bodies.get(&callee).unwrap_or(&callee)]);
    let calls = Vec::from_iter(calls);
    let describe = |id| quoted(&inlining.resolution.chosen(id).name);
    if let Some(name) = callee_with_jump_table(&merged.module, &calls) {
        let why =
            format!("{} stays a call and jumps through a table", describe(merged.symbols[&name]));
        return Isolated { needs_relocatable: Some(why), ..Isolated::default() };
    }
    let to_fence = beside_branches(&merged.module, &calls);
    let (mut rewritten, open) = match launches.unpinned() {
        Some(id) => (FxHashSet::default(), Some(id)),
        None => pin_rounding(merged, &calls, &to_fence, inlining, has_inlined),
    };
    if open.is_none() {
        let body = |name| *bodies.get(&name).unwrap_or(&name);
        fences::before_calls(&mut merged.module, &|caller, callee| {
            to_fence.contains(&[caller, body(callee)])
        });
        rewritten.extend(to_fence.iter().map(|[caller, _]| merged.symbols[caller]));
    }
    let why = |id| format!("the rounding in {} can depend on a call that stays", describe(id));
    Isolated { rewritten, needs_relocatable: open.map(why) }
}

/// The calls within the module whose threads may part, in the caller or in the callee.
fn beside_branches(module: &Module, calls: &[[Name; 2]]) -> FxHashSet<[Name; 2]> {
    // ptxas makes branches of guards, and of the arithmetic that has a slow path.
    let may_branch = |it: &Instruction| {
        let opcode = || module.names.text(it.mnemonic).split('.').next();
        it.guard.is_some() || matches!(opcode(), Some("brx" | "div" | "rem" | "rcp" | "sqrt"))
    };
    let involved = FxHashSet::from_iter(calls.as_flattened());
    let branches = module.functions().filter(|it| involved.contains(&it.name)).filter_map(|it| {
        Some((it.name, it.body.as_ref()?.instructions().any(|it| may_branch(it.1))))
    });
    let branches = FxHashMap::from_iter(branches);
    let is_beside = |[caller, callee]: &[Name; 2]| {
        branches.get(callee).is_some_and(|&it| it || branches.get(caller) == Some(&true))
    };
    calls.iter().copied().filter(is_beside).collect()
}

/// In a whole program, ptxas 13.0 can make code of such a function that ends in an illegal instruction.
fn callee_with_jump_table(module: &Module, calls: &[[Name; 2]]) -> Option<Name> {
    let callees = FxHashSet::from_iter(calls.iter().map(|&[_, callee]| callee));
    let is_table = |it: &Statement| matches!(it.kind, StatementKind::BranchTargets(..));
    let has_table = |it: &&Function| it.body.iter().flat_map(|it| &it.statements).any(is_table);
    module.functions().filter(|it| callees.contains(&it.name)).find(has_table).map(|it| it.name)
}

/// In a whole program, ptxas carries constants through a call, and drops the arguments and results that are not used.
/// Both change what it fuses and which approximations it computes itself. So does a fence in a caller.
/// Returns the functions that it pins against that, and one that stays open to it.
fn pin_rounding(
    Merged { module, symbols, .. }: &mut Merged,
    calls: &[[Name; 2]],
    to_fence: &FxHashSet<[Name; 2]>,
    inlining: &Inlining<'_>,
    has_inlined: &[bool],
) -> (FxHashSet<SymbolId>, Option<SymbolId>) {
    let passing = module.functions().filter(|it| it.body.is_some() && passes_values(it));
    let passing = FxHashSet::from_iter(passing.map(|it| it.name));
    let exposed = calls.iter().filter(|it| passing.contains(&it[1])).flatten();
    let exposed = FxHashSet::from_iter(exposed.chain(to_fence.iter().map(|[caller, _]| caller)));
    let open = module.functions().filter(|it| {
        exposed.contains(&it.name)
            && has_open_rounding(it, &module.names)
            && !has_inlined[symbols[&it.name].0]
    });
    let open = FxHashMap::from_iter(open.map(|it| (it.name, inlining.fusing(symbols[&it.name]))));
    let stays_open = if open.is_empty() { Vec::new() } else { optimise::pin(module, &open) };
    (open.keys().map(|name| symbols[name]).collect(), stays_open.first().map(|name| symbols[name]))
}

/// With `-c`, ptxas keeps a caller's values in registers above those of its callee, which can cost the kernel its
/// largest block. A weak callee is called as if it were still in another module.
fn weaken_callees(
    merged: &mut Merged,
    calls: &[[Name; 2]],
    aliases: &[[Name; 2]],
    inlining: &Inlining<'_>,
    launches: Launches<'_>,
) {
    let (Inlining { resolution, graph, .. }, symbols) = (inlining, &merged.symbols);
    let unit = |name| symbols.get(name).map(|&id| resolution[id].chosen.unit);
    let called = |is_across: bool| {
        let calls = calls.iter().filter(|[one, other]| (unit(one) != unit(other)) == is_across);
        FxHashSet::from_iter(calls.map(|&[_, callee]| callee))
    };
    let (across, within) = (called(true), called(false));
    let aliased = FxHashSet::from_iter(aliases.as_flattened());
    for item in &mut merged.module.items {
        let Item::Function(it) = item else { continue };
        let Some(&id) = symbols.get(&it.name) else { continue };
        // The callers in its own module would get larger frames, which matters where the driver cannot size the stack.
        let costs_stack = graph.shares_unbounded_stack(id) && within.contains(&it.name);
        let is_wanted = match it.linkage {
            Some(Linkage::Visible) | None if launches.weakens(id) => true,
            Some(Linkage::Visible) => {
                across.contains(&it.name) && graph.pressure(id) > FEW_REGISTERS && !costs_stack
            }
            _ => false,
        };
        // The driver has its own `malloc` and the like, and neither an alias nor its function may be weak.
        if is_wanted && !is_driver_function(resolution.name(id)) && !aliased.contains(&it.name) {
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
