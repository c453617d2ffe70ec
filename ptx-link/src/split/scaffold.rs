//! Names and kernels that exist only in parts. The joiner leaves them out.

use fatbin_writer::SCAFFOLD_PREFIX;
use ptx_parser::ast::{Body, Constant, Function, FunctionKind, Instruction, Item, Module, Name};
use ptx_parser::ast::{Operand, StatementKind, Symbol, Variable};

/// What a made-up name is for.
#[derive(Clone, Copy)]
pub(super) enum Sort {
    Anchor,
    Dynamic,
    Gap,
    Local,
    Slot,
    StandIn,
    Value,
    Witness,
}

/// In the order of [`Sort`].
const STEMS: [&str; 8] =
    ["anchor", "dynamic", "gap", "local", "slot", "stand_in", "value", "witness"];

/// Interns all that parts add to a module beforehand, so that they can be made in parallel.
pub(super) struct Scaffold {
    /// The module's header and names, without its items.
    pub(super) shell: Module,
    stems: [Name; STEMS.len()],
    call: Symbol,
    store: Symbol,
}

impl Scaffold {
    pub(super) fn new(module: &Module) -> Self {
        let mut shell = Module::new(module.version(), module.target());
        shell.header.clone_from(&module.header);
        shell.names.clone_from(&module.names);
        let stems = STEMS.map(|stem| shell.names.name(&format!("{SCAFFOLD_PREFIX}{stem}")));
        let [call, store] = ["call.uni", "st.volatile.shared.u8"].map(|it| shell.names.symbol(it));
        Self { shell, stems, call, store }
    }

    /// The `number`th name of one sort.
    pub(super) fn name(&self, sort: Sort, number: usize) -> Name {
        self.stems[sort as usize].numbered(number as u32)
    }

    /// A kernel that calls each of `callees`.
    pub(super) fn anchor(&self, number: usize, callees: &[&Function]) -> Item {
        let mut body = Body::default();
        for callee in callees {
            let results = self.declare_like(&callee.signature.results, &mut body);
            let arguments = self.declare_like(&callee.signature.parameters, &mut body);
            let operands = [results, Some(Operand::Name(callee.name)), arguments];
            push(&mut body, self.call, operands.into_iter().flatten());
        }
        kernel(self.name(Sort::Anchor, number), body)
    }

    /// A kernel that writes to each of these shared variables.
    pub(super) fn stand_in(&self, number: usize, variables: impl Iterator<Item = Name>) -> Item {
        let mut body = Body::default();
        for variable in variables {
            let address = Operand::Address(body.operands.list([Operand::Name(variable)]));
            push(&mut body, self.store, [address, Operand::Constant(Constant::Signed(0))]);
        }
        kernel(self.name(Sort::StandIn, number), body)
    }

    /// Declares a variable like each of `formals`, and returns their list for a call.
    fn declare_like(&self, formals: &[Variable], body: &mut Body) -> Option<Operand> {
        let mut actuals = Vec::new();
        for formal in formals {
            let mut actual = formal.clone();
            actual.name = self.name(Sort::Value, body.statements.len());
            actuals.push(Operand::Name(actual.name));
            body.statements.push(StatementKind::Variable(Box::new(actual)).into());
        }
        (!actuals.is_empty()).then(|| Operand::List(body.operands.list(actuals)))
    }
}

fn push(body: &mut Body, mnemonic: Symbol, operands: impl IntoIterator<Item = Operand>) {
    let instruction = Instruction::new(mnemonic, body.operands.list(operands));
    body.statements.push(StatementKind::Instruction(instruction).into());
}

fn kernel(name: Name, body: Body) -> Item {
    let mut kernel = Function::new(FunctionKind::Kernel, name);
    kernel.body = Some(body);
    Item::Function(kernel)
}
