//! Hides the way into a recursion from ptxas.
//!
//! In a whole program, ptxas takes the threads of a warp to come back together from a recursive function. They do not,
//! and a later barrier then does not wait for them. It assumes no such thing of a call through a pointer.

use ptx_parser::Span;
use ptx_parser::ast::{
    Body, Call, Function, FunctionKind, Instruction, Item, Name, Names, Operand, OperandList,
    Space, Statement, StatementKind, Type, Variable,
};
use ptx_parser::scope::{Binding, Bindings, Globals};

use super::{Merged, unused_stem};
use crate::plan::Inlining;
use crate::resolve::SymbolId;

/// What becomes of a direct call.
enum Hiding {
    /// It goes through a pointer.
    Pointer,
    /// An empty function is called through a pointer after it, which makes ptxas expect parted threads.
    Fence,
}

fn hiding(inlining: &Inlining<'_>, caller: SymbolId, callee: SymbolId) -> Option<Hiding> {
    let Inlining { resolution, graph, .. } = inlining;
    let body = resolution.with_body(callee);
    if body == caller || !graph.is_recursive(body) {
        return None;
    }
    // With its address taken, its registers and stack would count for every indirect call of its shape.
    let shape = resolution.chosen(body).function()?.shape?;
    let is_free = graph.is_address_taken(body) || !graph.has_indirect_call(shape);
    Some(if is_free { Hiding::Pointer } else { Hiding::Fence })
}

pub(super) fn hide(merged: &mut Merged, inlining: &Inlining<'_>) {
    if !inlining.resolution.kept().any(|id| inlining.graph.is_recursive(id)) {
        return;
    }
    let Merged { module, symbols, .. } = merged;
    let globals = Globals::new(module);
    let names = &mut module.names;
    let stem = unused_stem(names, "recursion_");
    let [empty, pointer, targets] = [0, 1, 2].map(|number| stem.numbered(number));
    let ty = if module.header.address_size == Some(32) { Type::U32 } else { Type::U64 };
    let (indirection, mut has_fence) = (Indirection { pointer, targets, ty }, false);

    for item in &mut module.items {
        let Item::Function(function) = item else { continue };
        let bindings = Bindings::new(function, &globals, names);
        let Some((body, &caller)) = function.body.as_mut().zip(symbols.get(&function.name)) else {
            continue;
        };
        for statement in std::mem::take(&mut body.statements) {
            let hidden = statement.instruction().and_then(|instruction| {
                let call = Call::of(instruction, &body.operands, names)?;
                let Binding::Global(callee) = bindings[call.callee] else { return None };
                let callee = globals[callee].name;
                let hiding = hiding(inlining, caller, *symbols.get(&callee)?)?;
                Some((hiding, *instruction, call, callee))
            });
            let span = statement.span;
            match hidden {
                None => body.statements.push(statement),
                Some((Hiding::Pointer, instruction, call, callee)) => {
                    let lists = [call.results, call.arguments];
                    indirection.call(body, names, instruction, callee, lists, span);
                }
                Some((Hiding::Fence, ..)) => {
                    has_fence = true;
                    body.statements.push(statement);
                    let call = Instruction::new(names.symbol("call"), OperandList::EMPTY);
                    indirection.call(body, names, call, empty, [OperandList::EMPTY; 2], span);
                }
            }
        }
    }
    if has_fence {
        let (mut function, mut body) =
            (Function::new(FunctionKind::Device, empty), Body::default());
        let end = Instruction::new(names.symbol("ret"), OperandList::EMPTY);
        body.statements.push(StatementKind::Instruction(end).into());
        function.body = Some(body);
        module.items.insert(0, Item::Function(function));
    }
}

/// The names and type that a call through a pointer needs.
struct Indirection {
    pointer: Name,
    targets: Name,
    ty: Type,
}

impl Indirection {
    /// Appends `call` in a block of its own, with these results and arguments.
    fn call(
        &self,
        body: &mut Body,
        names: &mut Names,
        mut call: Instruction,
        callee: Name,
        [results, arguments]: [OperandList; 2],
        span: Span,
    ) {
        let pool = &mut body.operands;
        let [pointer, targets, callee] = [self.pointer, self.targets, callee].map(Operand::Name);
        let address = Instruction::new(
            names.symbol(&format!("mov{}", self.ty)),
            pool.list([pointer, callee]),
        );
        let results = (!results.is_empty()).then_some(Operand::List(results));
        call.operands =
            pool.list(results.into_iter().chain([pointer, Operand::List(arguments), targets]));
        let block = [
            StatementKind::OpenScope,
            StatementKind::Variable(Box::new(Variable::new(Space::Reg, self.ty, self.pointer))),
            StatementKind::Instruction(address),
            StatementKind::CallTargets(self.targets, pool.list([callee])),
            StatementKind::Instruction(call),
            StatementKind::CloseScope,
        ];
        body.statements.extend(block.map(|kind| Statement { kind, span }));
    }
}
