//! Names and kernels that exist only in parts. The joiner leaves them out.

use fatbin_writer::join::SCAFFOLD_PREFIX;
use ptx_parser::ast::{Body, Constant, Function, FunctionKind, Instruction, Item, Name, Names};
use ptx_parser::ast::{Operand, StatementKind, Variable};

/// The `number`th name of one sort.
pub(super) fn name(names: &mut Names, sort: &str, number: usize) -> Name {
    names.name(&format!("{SCAFFOLD_PREFIX}{sort}{number}"))
}

/// A kernel that calls each of `callees`.
pub(super) fn anchor(names: &mut Names, number: usize, callees: &[&Function]) -> Item {
    let mut body = Body::default();
    for callee in callees {
        let results = declare_like(&callee.signature.results, names, &mut body);
        let arguments = declare_like(&callee.signature.parameters, names, &mut body);
        let operands = [results, Some(Operand::Name(callee.name)), arguments];
        push(&mut body, names, "call.uni", operands.into_iter().flatten());
    }
    kernel(name(names, "anchor", number), body)
}

/// A kernel that writes to each of these shared variables.
pub(super) fn stand_in(
    names: &mut Names,
    number: usize,
    variables: impl Iterator<Item = Name>,
) -> Item {
    let mut body = Body::default();
    for variable in variables {
        let address = Operand::Address(body.operands.list([Operand::Name(variable)]));
        let zero = Operand::Constant(Constant::Signed(0));
        push(&mut body, names, "st.volatile.shared.u8", [address, zero]);
    }
    kernel(name(names, "stand_in", number), body)
}

/// Declares a variable like each of `formals`, and returns their list for a call.
fn declare_like(formals: &[Variable], names: &mut Names, body: &mut Body) -> Option<Operand> {
    let mut actuals = Vec::new();
    for formal in formals {
        let mut actual = formal.clone();
        actual.name = name(names, "value", body.statements.len());
        actuals.push(Operand::Name(actual.name));
        body.statements.push(StatementKind::Variable(Box::new(actual)).into());
    }
    (!actuals.is_empty()).then(|| Operand::List(body.operands.list(actuals)))
}

fn push(
    body: &mut Body,
    names: &mut Names,
    mnemonic: &str,
    operands: impl IntoIterator<Item = Operand>,
) {
    let instruction = Instruction::new(names.symbol(mnemonic), body.operands.list(operands));
    body.statements.push(StatementKind::Instruction(instruction).into());
}

fn kernel(name: Name, body: Body) -> Item {
    let mut kernel = Function::new(FunctionKind::Kernel, name);
    kernel.body = Some(body);
    Item::Function(kernel)
}
