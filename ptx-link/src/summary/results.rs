//! Which results of its calls a function uses.

use ptx_parser::ast::{Body, Call, Function, Instruction, Names, OperandId, Operands, Space};
use ptx_parser::scope::{Binding, Bindings, Declaration, LocalId};

use crate::input::Loaded;

/// The indices of the functions that the module only declares, and whose result `function` uses.
pub(super) fn used_results(function: &Function, bindings: &Bindings, loaded: &Loaded) -> Vec<u32> {
    let (names, Some(body)) = (&loaded.module.names, &function.body) else { return Vec::new() };
    let (mut mentions, mut used) = (None, Vec::new());
    for call in body.instructions().filter_map(|(_, it)| Call::of(it, &body.operands, names)) {
        if let Binding::Global(callee) = bindings[call.callee]
            && loaded.globals[callee].definition.is_none()
            && call.results.iter().any(|result| {
                mentions.get_or_insert_with(|| Mentions::new(body, bindings, names)).is_used(result)
            })
        {
            used.push(callee.index() as u32);
        }
    }
    used.sort_unstable();
    used.dedup();
    used
}

/// The `.param` variable that an instruction loads from.
pub(crate) fn loaded_parameter(
    instruction: &Instruction,
    pool: &Operands,
    bindings: &Bindings,
    names: &Names,
) -> Option<LocalId> {
    let address = pool.get(instruction.operands.get(1)?).children().get(0)?;
    let Binding::Variable(from) = bindings[address] else { return None };
    let is_load = names.text(instruction.mnemonic).starts_with("ld.");
    (is_load && bindings[from].space == Space::Param).then_some(from)
}

/// How often a body names each local, not counting loads of a `.param` into a register that nothing reads.
struct Mentions<'b> {
    bindings: &'b Bindings,
    counts: Vec<u32>,
}

impl<'b> Mentions<'b> {
    fn new(body: &Body, bindings: &'b Bindings, names: &Names) -> Self {
        let mut this = Self { bindings, counts: vec![0; bindings.locals().len()] };
        for statement in &body.statements {
            statement.kind.walk_operands(&body.operands, &mut |id, _| {
                if let Binding::Register(local) | Binding::Variable(local) = bindings[id] {
                    this.counts[local.index()] += 1;
                }
            });
        }
        for (_, it) in body.instructions() {
            if let Some(from) = loaded_parameter(it, &body.operands, bindings, names)
                && it.operands.get(0).is_some_and(|to| !this.is_used(to))
            {
                this.counts[from.index()] -= 1;
            }
        }
        this
    }

    /// Whether the value that is written to this operand goes anywhere.
    fn is_used(&self, written: OperandId) -> bool {
        let (Binding::Register(local) | Binding::Variable(local)) = self.bindings[written] else {
            return true;
        };
        self.counts[local.index()] > 1
            || matches!(self.bindings[local].declaration, Declaration::Result(_))
    }
}
