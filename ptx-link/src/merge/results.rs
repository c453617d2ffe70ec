//! Adds or removes the result of a call that ignores it, since ptxas wants every call to match its callee.

use ptx_parser::ast::{Body, Call, Item, Names, Operand, Statement, StatementKind, Variable};
use ptx_parser::scope::{Binding, Bindings, GlobalId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Merger, unused_stem};
use crate::summary::loaded_parameter;

pub(super) fn fit_ignored(merger: &mut Merger<'_>) {
    let mut stem = None;
    for index in 0..merger.pieces.len() {
        let piece = &merger.pieces[index];
        let ignored = piece.entries().filter_map(|(global, site)| {
            let declared = piece.items[piece.position(global)].function()?;
            let results = &merger.leader(merger.resolution.id(site)).function()?.signature.results;
            (declared.signature.results.len() != results.len()).then(|| (global, results.clone()))
        });
        let mut ignored = FxHashMap::from_iter(ignored);
        if ignored.is_empty() {
            continue;
        }
        let (piece, names) = (&mut merger.pieces[index], &mut merger.module.names);
        let stem = *stem.get_or_insert_with(|| unused_stem(names, "ignored_"));
        for (&global, results) in &mut ignored {
            (0..).zip(&mut *results).for_each(|(number, it)| it.name = stem.numbered(number));
            let position = piece.position(global);
            if let Item::Function(declared) = &mut piece.items[position] {
                declared.signature.results = results.clone();
            }
        }
        for item in &mut piece.items {
            let Item::Function(function) = item else { continue };
            let bindings = Bindings::new(function, &piece.globals, names);
            function.body.iter_mut().for_each(|body| fit_calls(body, &bindings, &ignored, names));
        }
    }
}

/// A call that gains results gets a block of its own, which declares them.
fn fit_calls(
    body: &mut Body,
    bindings: &Bindings,
    ignored: &FxHashMap<GlobalId, Vec<Variable>>,
    names: &Names,
) {
    let calls = body.instructions().filter_map(|(_, it)| Call::of(it, &body.operands, names));
    let is_ignored = |it: &Call| matches!(bindings[it.callee], Binding::Global(callee) if ignored.contains_key(&callee));
    let lost = calls.filter(is_ignored).flat_map(|it| it.results.iter()).filter_map(|it| {
        match bindings[it] {
            Binding::Variable(local) => Some(local),
            _ => None,
        }
    });
    let lost = FxHashSet::from_iter(lost);
    for mut statement in std::mem::take(&mut body.statements) {
        let StatementKind::Instruction(instruction) = &mut statement.kind else {
            body.statements.push(statement);
            continue;
        };
        if loaded_parameter(instruction, &body.operands, bindings, names)
            .is_some_and(|it| lost.contains(&it))
        {
            continue;
        }
        let call = Call::of(instruction, &body.operands, names);
        let Some((call, results)) = call.and_then(|call| match bindings[call.callee] {
            Binding::Global(callee) => Some((call, ignored.get(&callee)?)),
            _ => None,
        }) else {
            body.statements.push(statement);
            continue;
        };
        let rest = [body.operands.get(call.callee), Operand::List(call.arguments)];
        if results.is_empty() {
            instruction.operands = body.operands.list(rest);
            body.statements.push(statement);
            continue;
        }
        let list = body.operands.list(results.iter().map(|it| Operand::Name(it.name)));
        instruction.operands = body.operands.list([Operand::List(list)].into_iter().chain(rest));
        let declarations = results.iter().map(|it| StatementKind::Variable(Box::new(it.clone())));
        body.statements.extend(
            [StatementKind::OpenScope].into_iter().chain(declarations).map(Statement::from),
        );
        body.statements.extend([statement, StatementKind::CloseScope.into()]);
    }
}
