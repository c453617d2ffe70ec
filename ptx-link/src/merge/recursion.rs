//! Tells ptxas that threads may come back from a recursion apart.
//!
//! In a whole program it takes the threads of a warp to be together after such a call. They are not, and a later
//! barrier then does not wait for them. A `trap` that only some threads seem to reach makes it give that up, within one
//! function. A call through a pointer would too, but would charge the kernel with every function whose address is taken.

use std::collections::BTreeSet;

use ptx_parser::Span;
use ptx_parser::ast::{
    Body, Call, Constant, Instruction, Item, Name, Names, Operand, OperandList, Space, Statement,
    StatementKind, Type, Variable,
};
use ptx_parser::scope::{Binding, Bindings, Globals};
use rustc_hash::FxHashSet;

use super::{Launches, Merged, unused_stem};
use crate::optimise;
use crate::plan::Inlining;
use crate::resolve::SymbolId;
use crate::summary::loaded_parameter;

#[derive(Default)]
pub(crate) struct Fences {
    /// The functions that have got some.
    pub(crate) added: FxHashSet<SymbolId>,
    /// Those that do without, since they could change their results or launches.
    pub(crate) omitted: BTreeSet<SymbolId>,
}

/// The functions that `has_inlined` marks have their rounding pinned already.
pub(super) fn fence_calls(
    Merged { module, symbols, .. }: &mut Merged,
    inlining: &Inlining<'_>,
    launches: Launches<'_>,
    has_inlined: &[bool],
) -> Fences {
    let (resolution, may_recurse) = (inlining.resolution, inlining.may_recurse());
    if !may_recurse.contains(&true) {
        return Fences::default();
    }
    let mut fences = Fences { omitted: launches.unfenced(), ..Fences::default() };
    // A fence divides a basic block, which changes what ptxas fuses.
    let fusing = FxHashSet::from_iter(inlining.fusing_around_recursion());
    let is_open =
        |id: &SymbolId| fusing.contains(id) && !has_inlined[id.0] && !fences.omitted.contains(id);
    let open =
        symbols.iter().filter(|it| is_open(it.1)).map(|(&name, &id)| (name, inlining.fusing(id)));
    let stay_open = optimise::pin(module, &open.collect());
    fences.omitted.extend(stay_open.iter().map(|name| symbols[name]));

    let globals = Globals::new(module);
    let names = &mut module.names;
    let stem = unused_stem(names, "%apart");
    let may_recurse =
        |name| symbols.get(&name).is_some_and(|&id| may_recurse[resolution.with_body(id).0]);
    for item in &mut module.items {
        let Item::Function(function) = item else { continue };
        let Some(&id) = symbols.get(&function.name).filter(|id| !fences.omitted.contains(id))
        else {
            continue;
        };
        let bindings = Bindings::new(function, &globals, names);
        let Some(body) = &mut function.body else { continue };
        let (mut is_due, length) = (false, body.statements.len());
        for statement in std::mem::take(&mut body.statements) {
            let instruction = statement.instruction();
            // Nothing may stand between a call and the loads of its results.
            let loaded =
                instruction.and_then(|it| loaded_parameter(it, &body.operands, &bindings, names));
            let loads_result = loaded.is_some();
            let is_code = instruction.is_some() || statement.kind.label().is_some();
            if is_code && !loads_result && std::mem::take(&mut is_due) {
                add_fence(body, stem, statement.span, names);
            }
            let call = instruction.and_then(|it| Call::of(it, &body.operands, names));
            is_due |= call.is_some_and(|it| {
                matches!(bindings[it.callee], Binding::Global(callee) if may_recurse(globals[callee].name))
            });
            body.statements.push(statement);
        }
        if is_due {
            add_fence(body, stem, Span::NONE, names);
        }
        fences.added.extend((body.statements.len() > length).then_some(id));
    }
    fences
}

/// No thread's `%lanemask_eq` is zero, which ptxas does not know.
fn add_fence(body: &mut Body, stem: Name, span: Span, names: &mut Names) {
    let [mask, never] = [0, 1].map(|number| stem.numbered(number));
    let pool = &mut body.operands;
    let read = pool.list([mask, names.name("%lanemask_eq")].map(Operand::Name));
    let test = pool.list([
        Operand::Name(never),
        Operand::Name(mask),
        Operand::Constant(Constant::Signed(0)),
    ]);
    let mut trap = Instruction::new(names.symbol("trap"), OperandList::EMPTY);
    trap.guard = Some(pool.push(Operand::Name(never), Span::NONE));
    let block = [
        StatementKind::OpenScope,
        StatementKind::Variable(Box::new(Variable::new(Space::Reg, Type::B32, mask))),
        StatementKind::Variable(Box::new(Variable::new(Space::Reg, Type::Pred, never))),
        StatementKind::Instruction(Instruction::new(names.symbol("mov.b32"), read)),
        StatementKind::Instruction(Instruction::new(names.symbol("setp.eq.b32"), test)),
        StatementKind::Instruction(trap),
        StatementKind::CloseScope,
    ];
    body.statements.extend(block.map(|kind| Statement { kind, span }));
}
