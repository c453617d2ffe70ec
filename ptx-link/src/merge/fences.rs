//! Tells ptxas that the threads of a warp may be apart at a call.
//!
//! In a whole program it works out where they are together, and around calls it gets that wrong. A `trap` that only some
//! threads seem to reach makes it give up from there on, also in what is called. A call through a pointer would too, but
//! would charge the kernel with every function whose address is taken.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use ptx_parser::ast::{
    Body, Call, Constant, Function, Instruction, Item, Name, Names, Operand, OperandList, Space,
    Statement, StatementKind, Type, Variable,
};
use ptx_parser::scope::{Binding, Bindings, Globals};
use ptx_parser::{Module, Span};
use rustc_hash::FxHashSet;

use super::{Launches, Merged, unused_stem};
use crate::optimise;
use crate::plan::Inlining;
use crate::resolve::SymbolId;
use crate::summary::loaded_parameter;

const STEM: &str = "%apart";

#[derive(Default)]
pub(crate) struct Fences {
    /// The functions that have got some.
    pub(crate) added: FxHashSet<SymbolId>,
    /// Those that do without, since they could change their results or launches.
    pub(crate) omitted: BTreeSet<SymbolId>,
}

/// Threads come back from a recursion apart, and a later barrier would not wait for them.
///
/// The functions that `has_inlined` marks have their rounding pinned already.
pub(super) fn after_recursions(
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
    let fusing = FxHashSet::from_iter(inlining.fusing_around_recursion(&may_recurse));
    let is_open =
        |id: &SymbolId| fusing.contains(id) && !has_inlined[id.0] && !fences.omitted.contains(id);
    let open =
        symbols.iter().filter(|it| is_open(it.1)).map(|(&name, &id)| (name, inlining.fusing(id)));
    let stay_open = optimise::pin(module, &open.collect());
    fences.omitted.extend(stay_open.iter().map(|name| symbols[name]));

    let globals = Globals::new(module);
    let names = &mut module.names;
    let stem = unused_stem(names, STEM);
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

/// From sm_90 on, threads in a callee would overwrite the uniform registers of those that have taken another branch, in it
/// or in its caller. The fence starts the basic block of each call that `is_wanted`, so that it parts none from its arguments.
pub(super) fn before_calls(module: &mut Module, is_wanted: &dyn Fn(Name, Name) -> bool) {
    let globals = Globals::new(module);
    let (names, mut stem) = (&mut module.names, None);
    for item in &mut module.items {
        let Item::Function(function) = item else { continue };
        let blocks = blocks_with_calls(function, &globals, names, is_wanted);
        let Some(body) = function.body.as_mut().filter(|_| !blocks.is_empty()) else { continue };
        let stem = *stem.get_or_insert_with(|| unused_stem(names, STEM));
        for (at, statement) in std::mem::take(&mut body.statements).into_iter().enumerate() {
            if blocks.contains(&at) {
                add_fence(body, stem, statement.span, names);
            }
            body.statements.push(statement);
        }
    }
}

/// The position of the first instruction in each of those blocks, or of a pragma about it.
fn blocks_with_calls(
    function: &Function,
    globals: &Globals,
    names: &Names,
    is_wanted: &dyn Fn(Name, Name) -> bool,
) -> FxHashSet<usize> {
    let (mut blocks, mut fenced, mut start) = (FxHashSet::default(), FxHashSet::default(), None);
    let Some(body) = &function.body else { return blocks };
    let bindings = LazyCell::new(|| Bindings::new(function, globals, names));
    for (at, statement) in body.statements.iter().enumerate() {
        match &statement.kind {
            StatementKind::Label(_) => start = None,
            StatementKind::Pragma(it) if optimise::is_hint(it, names) => {
                _ = start.get_or_insert(at)
            }
            StatementKind::Instruction(it) => {
                let first = *start.get_or_insert(at);
                // An input may have been linked before.
                let guard = it.guard.and_then(|it| body.operands.get(it).name());
                if guard.is_some_and(|it| names.text(it.stem()).starts_with(STEM)) {
                    fenced.insert(first);
                }
                let callee = Call::of(it, &body.operands, names).map(|it| bindings[it.callee]);
                if matches!(callee, Some(Binding::Global(id)) if is_wanted(function.name, globals[id].name))
                {
                    blocks.insert(first);
                }
                let opcode = names.text(it.mnemonic).split('.').next();
                start.take_if(|_| matches!(opcode, Some("bra" | "brx" | "ret" | "exit")));
            }
            _ => {}
        }
    }
    &blocks - &fenced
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
