//! Gives the arguments and results of a call the alignments that the function's definition has.

use ptx_parser::ast::{
    Body, Call, Instruction, Name, Names, Operand, Space, Statement, StatementKind, Type, Variable,
};
use ptx_parser::isa::{Operation, Semantics};
use ptx_parser::scope::{Binding, Bindings, Declaration, GlobalId};
use rustc_hash::FxHashMap;

use super::unused_stem;

/// `wanted` gives the alignments of a function's results and parameters, if they differ from its declaration's.
pub(super) fn align<'w>(
    body: &mut Body,
    bindings: &Bindings,
    names: &mut Names,
    wanted: impl Fn(GlobalId) -> Option<&'w [u64]>,
) {
    let calls: Vec<_> =
        body.instructions().filter_map(|(_, call)| Call::of(call, &body.operands, names)).collect();
    let mut lowered = FxHashMap::default();
    for call in calls {
        let Binding::Global(callee) = bindings[call.callee] else { continue };
        let Some(wanted) = wanted(callee) else { continue };
        for (argument, &align) in call.results.iter().chain(call.arguments.iter()).zip(wanted) {
            if let Binding::Variable(local) = bindings[argument]
                && let Declaration::Statement(at) = bindings[local].declaration
                && let StatementKind::Variable(slot) = &mut body.statements[at as usize].kind
                && slot.space == Space::Param
                && slot.alignment() != align
            {
                lowered.extend((align < slot.alignment()).then_some((local.index(), align)));
                slot.align = u32::try_from(align).ok();
            }
        }
    }
    if lowered.is_empty() {
        return;
    }
    let stem = unused_stem(names, "%realigned");
    for statement in std::mem::take(&mut body.statements) {
        let access = statement.instruction().and_then(|it| Access::of(it, body, bindings, names));
        match access.and_then(|it| Some((it, *lowered.get(&it.local)?))) {
            Some((access, align)) if access.bytes > align => {
                let block = access.in_pieces(align, stem, body, names);
                let span = statement.span;
                body.statements.extend(block.into_iter().map(|kind| Statement { kind, span }));
            }
            _ => body.statements.push(statement),
        }
    }
}

/// A load or store at a fixed place in a variable.
#[derive(Clone, Copy)]
struct Access {
    instruction: Instruction,
    is_store: bool,
    local: usize,
    place: (Name, i64),
    bytes: u64,
}

impl Access {
    fn of(
        instruction: &Instruction,
        body: &Body,
        bindings: &Bindings,
        names: &Names,
    ) -> Option<Self> {
        let it = Semantics::of(names.text(instruction.mnemonic));
        let is_store = it.operation == Operation::Store;
        let address = instruction.operands.iter().nth(usize::from(!is_store))?;
        let base = body.operands.get(address).children().iter().next()?;
        let place = match body.operands.get(base) {
            Operand::Name(name) => (name, 0),
            Operand::Offset(name, offset) => (name, offset),
            _ => return None,
        };
        let Binding::Variable(local) = bindings[base] else { return None };
        let bytes = it.last_type?.bytes() * u64::from(it.lanes);
        (is_store || it.operation == Operation::Load).then_some(Self {
            instruction: *instruction,
            is_store,
            local: local.index(),
            place,
            bytes,
        })
    }

    /// An argument on the stack has only its own alignment, so a wider access faults. This one goes through a buffer,
    /// which ptxas keeps in registers.
    fn in_pieces(
        self,
        align: u64,
        stem: Name,
        body: &mut Body,
        names: &mut Names,
    ) -> Vec<StatementKind> {
        let [buffer, piece] = [0, 1].map(|number| stem.numbered(number));
        let mut variable = Variable::new(Space::Local, Type::B8, buffer);
        variable.dimensions.push(Some(self.bytes));
        variable.align = Some(self.bytes as u32);
        let in_buffer = Semantics::access_in(names.text(self.instruction.mnemonic), Space::Local);
        let pool = &mut body.operands;
        let value =
            self.instruction.operands.iter().nth(usize::from(self.is_store)).map(|it| pool.get(it));
        let mut access = |mnemonic: &str, (name, offset), value| {
            let address = Operand::Address(pool.list([Operand::Offset(name, offset)]));
            let operands =
                if mnemonic.starts_with("st") { [address, value] } else { [value, address] };
            let mut instruction = Instruction::new(names.symbol(mnemonic), pool.list(operands));
            instruction.guard = self.instruction.guard;
            StatementKind::Instruction(instruction)
        };

        let mut code = Vec::new();
        for offset in (0..self.bytes as i64).step_by(align as usize) {
            let mut ends = [
                ("param", (self.place.0, self.place.1.wrapping_add(offset))),
                ("local", (buffer, offset)),
            ];
            if self.is_store {
                ends.reverse();
            }
            for (opcode, (space, place)) in ["ld", "st"].into_iter().zip(ends) {
                code.push(access(
                    &format!("{opcode}.{space}.b{}", 8 * align),
                    place,
                    Operand::Name(piece),
                ));
            }
        }
        let whole = access(&in_buffer, (buffer, 0), value.unwrap_or(Operand::Sink));
        code.insert(if self.is_store { 0 } else { code.len() }, whole);
        let register =
            Variable::new(Space::Reg, if align > 8 { Type::B128 } else { Type::B64 }, piece);
        let declarations = [variable, register].map(|it| StatementKind::Variable(Box::new(it)));
        [StatementKind::OpenScope]
            .into_iter()
            .chain(declarations)
            .chain(code)
            .chain([StatementKind::CloseScope])
            .collect()
    }
}
