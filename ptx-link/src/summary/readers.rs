//! Which addresses a function only reads through: those of its module's tables, and its parameters.

use ptx_parser::ast::{Call, Function, Instruction, Item, OperandId, Space, Symbol, Variable};
use ptx_parser::isa::{Mnemonics, Operation, Semantics};
use ptx_parser::scope::{Binding, Bindings, Declaration, GlobalId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Argument, Reader};
use crate::input::Loaded;

/// How compilers begin the names of a function's static variables and of their own tables. No source
/// code outside that function can name those, on the host or on the GPU.
const HIDDEN_NAMES: [&str; 3] = ["_ZZ", "__const_$", "switch_$_table"];
/// The steps that following all addresses of a function may take, for each of its statements.
const STEPS_PER_STATEMENT: usize = 16;

/// Whether a variable keeps its initial value, provided that the code which names it does not write it.
pub(super) fn is_table(variable: &Variable, name: &str) -> bool {
    variable.space == Space::Global
        && variable.linkage.is_none()
        && variable.attributes.is_empty()
        && !variable.initialiser.is_empty()
        && HIDDEN_NAMES.iter().any(|start| name.starts_with(start))
}

/// Where an address can be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Local(usize),
    Global(GlobalId),
    Argument(Argument),
    /// Memory, a result, or any instruction that is not followed.
    Anywhere,
}

/// Finds the readers of one module's functions.
#[derive(Default)]
pub(super) struct Readers {
    table: Mnemonics,
    /// The meaning of each mnemonic, and whether it is pure.
    mnemonics: FxHashMap<Symbol, (Semantics, bool)>,
    /// The holders that each passes its value on to, in any order of execution.
    flows: FxHashMap<Holder, Vec<Holder>>,
}

impl Readers {
    /// `used` is what the function names at module scope.
    pub(super) fn of(
        &mut self,
        function: &Function,
        bindings: &Bindings,
        used: impl Iterator<Item = GlobalId>,
        loaded: &Loaded,
    ) -> Vec<Reader> {
        let Loaded { module, globals, .. } = loaded;
        let tables = used.filter(|&id| {
            matches!(globals[id].item(module), Item::Variable(it) if is_table(it, &module.names.string(it.name)))
        });
        let mut origins =
            Vec::from_iter(tables.map(|id| (Holder::Global(id), false, id.index() as u32)));
        let mut results = Vec::new();
        for (id, local) in bindings.locals().filter(|_| !function.is_kernel()) {
            let holder = Holder::Local(id.index());
            let is_wide =
                || local.declaration.variable(function).and_then(Variable::size) >= Some(8);
            match local.declaration {
                Declaration::Parameter(index) if is_wide() => origins.push((holder, true, index)),
                Declaration::Result(_) => results.push((holder, vec![Holder::Anywhere])),
                _ => {}
            }
        }
        let Some(body) = function.body.as_ref().filter(|_| !origins.is_empty()) else {
            return Vec::new();
        };
        // An initialiser inside the function could hold an address too.
        if body.variables().any(|it| !it.initialiser.is_empty()) {
            return Vec::new();
        }
        self.flows = results.into_iter().collect();
        for (_, instruction) in body.instructions() {
            self.add(instruction, function, bindings, loaded);
        }
        let mut steps = STEPS_PER_STATEMENT * body.statements.len();
        let reader = |(holder, is_parameter, index)| {
            Some(Reader { is_parameter, index, passes_to: self.follow(holder, &mut steps)? })
        };
        origins.into_iter().filter_map(reader).collect()
    }

    fn add(&mut self, it: &Instruction, function: &Function, bindings: &Bindings, loaded: &Loaded) {
        let (names, Some(body)) = (&loaded.module.names, &function.body) else { return };
        let holders = |operand: OperandId| {
            let mut found = Vec::new();
            let mut pending = vec![operand];
            while let Some(id) = pending.pop() {
                pending.extend(body.operands.get(id).children().iter());
                found.extend(match bindings[id] {
                    Binding::Register(id) | Binding::Variable(id) => {
                        Some(Holder::Local(id.index()))
                    }
                    Binding::Global(id) => Some(Holder::Global(id)),
                    _ => None,
                });
            }
            found
        };
        let (semantics, is_pure) = *self.mnemonics.entry(it.mnemonic).or_insert_with(|| {
            (
                Semantics::of(names.text(it.mnemonic)),
                self.table.resolve(names, it.mnemonic).is_pure(),
            )
        });
        let mut flow = |from: OperandId, to: &[Holder]| {
            let to =
                to.iter().map(|&it| if let Holder::Global(_) = it { Holder::Anywhere } else { it });
            holders(from)
                .into_iter()
                .for_each(|it| self.flows.entry(it).or_default().extend(to.clone()));
        };
        if let Some(call) = Call::of(it, &body.operands, names) {
            for (position, argument) in (0..).zip(call.arguments.iter()) {
                let to = match bindings[call.callee] {
                    Binding::Global(id) => {
                        Holder::Argument(Argument { callee: id.index() as u32, position })
                    }
                    _ => Holder::Anywhere,
                };
                flow(argument, &[to]);
            }
            return;
        }
        // A `.param` variable counts as a register, for as long as it is only accessed by its name.
        let is_variable = |id: OperandId| matches!(bindings[id], Binding::Variable(_));
        let is_named = |address: OperandId| {
            semantics.space == Some(Space::Param)
                && body.operands.get(address).children().iter().all(is_variable)
        };
        match (semantics.operation, it.operands.get(0), it.operands.get(1)) {
            (Operation::Load, Some(to), Some(from)) if is_named(from) => flow(from, &holders(to)),
            (Operation::Store, Some(to), Some(from)) if is_named(to) => flow(from, &holders(to)),
            (Operation::Load, _, Some(from))
                if !body.operands.get(from).children().iter().any(is_variable) => {}
            (Operation::Compare(_), ..) => {}
            (_, Some(to), _)
                if is_pure && !semantics.sets_carry && !it.operands.iter().any(is_variable) =>
            {
                it.operands.iter().skip(1).for_each(|from| flow(from, &holders(to)));
            }
            _ => it.operands.iter().for_each(|from| flow(from, &[Holder::Anywhere])),
        }
    }

    /// The arguments that an address reaches, or `None` if it may get anywhere else.
    fn follow(&self, origin: Holder, steps: &mut usize) -> Option<Vec<Argument>> {
        let (mut pending, mut seen, mut arguments) =
            (vec![origin], FxHashSet::default(), Vec::new());
        while let Some(holder) = pending.pop() {
            *steps = steps.checked_sub(1)?;
            match holder {
                _ if !seen.insert(holder) => {}
                Holder::Anywhere => return None,
                Holder::Argument(argument) => arguments.push(argument),
                _ => pending.extend(self.flows.get(&holder).into_iter().flatten()),
            }
        }
        Some(arguments)
    }
}
