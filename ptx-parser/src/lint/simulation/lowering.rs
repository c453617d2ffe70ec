//! Turns a function into a [`Program`].

use rustc_hash::FxHashMap;

use super::action::{AccessKind, Action, Synchronisation};
use super::program::{Program, Register, SharedVariable, Step, Storage, Term};
use super::structure::Structure;
use super::value::Value;
use crate::ast::{
    Call, Constant, Instruction, Name, Operand, OperandId, Space, StatementKind, Variable,
};
use crate::flow::{Accesses, Block};
use crate::lint::analysis::{FunctionFacts, Special};
use crate::scope::{Binding, Declaration, GlobalId};

impl Program {
    pub(super) fn new(
        function: &FunctionFacts,
        action: impl FnMut(&Instruction) -> Action,
    ) -> Self {
        let (signature, count) = (&function.function.signature, function.statement_count());
        let program = Self {
            name: function.function.name,
            steps: Vec::with_capacity(count),
            terms: Vec::with_capacity(3 * count),
            starts: Vec::new(),
            registers: vec![Register::default(); function.bindings.locals().len()],
            variables: Vec::new(),
            parameters: vec![Term::Unknown; signature.parameters.len()],
            results: vec![Term::Unknown; signature.results.len()],
            axes: [false; 3],
            structure: Structure::new(function),
        };
        Lowering { function, program, globals: FxHashMap::default() }.run(action)
    }
}

struct Lowering<'a> {
    function: &'a FunctionFacts<'a>,
    program: Program,
    /// The registers for the addresses of the module's variables.
    globals: FxHashMap<GlobalId, u32>,
}

impl Lowering<'_> {
    fn run(mut self, mut action: impl FnMut(&Instruction) -> Action) -> Program {
        let function = self.function;
        self.declare_locals();
        for block in function.cfg.blocks() {
            self.program.starts.push(self.program.steps.len() as u32);
            for it in function.effects.of(function.cfg.statements(block)) {
                if let Some(instruction) = function.body.statements[it.statement].instruction() {
                    self.note_uses(&it, block);
                    self.add_step(&it, instruction, action(instruction));
                }
            }
        }
        self.program.starts.push(self.program.steps.len() as u32);
        self.program
    }

    fn declare_locals(&mut self) {
        let function = self.function.function;
        for (id, local) in self.function.bindings.locals() {
            let register = id.index() as u32;
            let term = Term::Register(register, 0);
            match local.declaration {
                Declaration::Parameter(at) => self.program.parameters[at as usize] = term,
                Declaration::Result(at) => self.program.results[at as usize] = term,
                Declaration::Statement(_) if local.space == Space::Reg => continue,
                Declaration::Statement(_) => {}
            }
            self.program.registers[id.index()].outlives_block = true;
            let Some(variable) = local.declaration.variable(function) else { continue };
            let is_passed = !matches!(local.declaration, Declaration::Statement(_));
            let storage = match local.space {
                Space::Reg => continue,
                _ if is_passed && !function.is_kernel() => continue,
                Space::Local | Space::Param if !is_passed => {
                    Storage::Private(variable.size().unwrap_or(0))
                }
                _ => storage(variable, local.name, Some(function.name)),
            };
            self.program.variables.push((register, storage));
        }
    }

    #[inline]
    fn note_uses(&mut self, accesses: &Accesses, block: Block) {
        let registers = &mut self.program.registers[..];
        for read in accesses.reads {
            let register = &mut registers[read.register.index()];
            register.outlives_block |= register.last_written_in != Some(block);
        }
        for write in accesses.writes {
            let register = &mut registers[write.register.index()];
            register.has_several_writes |= register.last_written_in.replace(block).is_some();
            register.outlives_block |= register.has_several_writes;
        }
    }

    #[inline]
    fn add_step(&mut self, accesses: &Accesses, instruction: &Instruction, mut action: Action) {
        let &Accesses { statement: at, writes, .. } = accesses;
        let (function, start) = (self.function, self.program.terms.len() as u32);
        let (effects, operands) = (&function.effects, instruction.operands);
        let is_followed = !matches!(action, Action::Pure) || effects.is_pure(at);
        if !is_followed || !effects.writes_whole_registers(at) {
            let synchronises = matches!(action, Action::Synchronise(_));
            action = if synchronises {
                Action::Synchronise(Synchronisation::Unknown)
            } else {
                Action::Unknown
            };
        }
        let call = matches!(action, Action::Call)
            .then(|| Call::of(instruction, &function.body.operands, function.names()));
        let mut middle = start;
        if let Some(Some(call)) = call {
            call.results.iter().for_each(|it| self.add_operand(it));
            middle = self.program.terms.len() as u32;
            self.add_operand(call.callee);
            call.arguments.iter().for_each(|it| self.add_operand(it));
        } else if matches!(action, Action::Pure | Action::Collective | Action::Unknown) {
            let term = |it: &crate::flow::Access| Term::Register(it.register.index() as u32, 0);
            self.program.terms.extend(writes.iter().map(term));
            middle = self.program.terms.len() as u32;
            operands.iter().skip(1).for_each(|it| self.add_operand(it));
        } else {
            let first = || operands.get(0).map(|it| function.body.operands.get(it));
            let has_results = !writes.is_empty()
                || matches!(first(), Some(Operand::Sink))
                || matches!(action, Action::Access(it) if it.kind == AccessKind::Read);
            for (position, operand) in operands.iter().enumerate() {
                self.add_operand(operand);
                if position == 0 && has_results {
                    middle = self.program.terms.len() as u32;
                }
            }
        }
        self.program.steps.push(Step {
            action,
            guard: effects.guard(at).map(|it| (it.predicate.index() as u32, it.negated)),
            terms: [start, middle, self.program.terms.len() as u32],
            span: function.body.statements[at].span,
        });
    }

    #[inline(always)]
    fn add_operand(&mut self, id: OperandId) {
        let (pool, bindings) = (&self.function.body.operands, &self.function.bindings);
        match bindings[id] {
            Binding::Register(register)
                if pool.is_name(id) && bindings[register].vector.is_none() =>
            {
                self.program.terms.push(Term::Register(register.index() as u32, 0));
            }
            _ => self.add_terms(id),
        }
    }

    #[inline(never)]
    fn add_terms(&mut self, id: OperandId) {
        match self.function.body.operands.get(id) {
            Operand::Constant(Constant::Signed(number)) => {
                self.program.terms.push(Term::Constant(number))
            }
            Operand::Vector(list) | Operand::Pair(list) => {
                list.iter().for_each(|it| self.add_term(it))
            }
            Operand::Address(list) => list.iter().take(1).for_each(|it| self.add_term(it)),
            _ => self.add_term(id),
        }
    }

    fn add_term(&mut self, id: OperandId) {
        let function = self.function;
        let operand = function.body.operands.get(id);
        let offset = match operand {
            Operand::Name(_) => Some(0),
            Operand::Offset(_, offset) => Some(offset),
            _ => None,
        };
        let term = match (function.bindings[id], operand, offset) {
            (Binding::Register(it), Operand::Not(_), _) => Term::Not(it.index() as u32),
            (Binding::Register(it), ..) if function.bindings[it].vector.is_some() => Term::Unknown,
            (Binding::Register(it) | Binding::Variable(it), _, Some(offset)) => {
                Term::Register(it.index() as u32, offset)
            }
            (Binding::Global(global), _, Some(offset)) => self.global(global, offset),
            (Binding::Label(at), ..) => return self.add_labels(at as usize),
            (_, Operand::Constant(constant), _) => match constant.integer() {
                Some(number) => Term::Constant(number),
                None => Term::Uniform(Value::unknown_uniform(constant).symbol),
            },
            (Binding::Unbound, Operand::Name(_) | Operand::Select(..), _) => self.special(operand),
            _ => Term::Unknown,
        };
        self.program.terms.push(term);
    }

    /// The targets of `brx`. That of `bra` is in the graph.
    fn add_labels(&mut self, at: usize) {
        let function = self.function;
        let StatementKind::BranchTargets(_, labels) = function.body.statements[at].kind else {
            return;
        };
        let term = |label| match function.bindings[label] {
            Binding::Label(at) => Term::Label(function.cfg.block_of(at as usize)),
            _ => Term::Unknown,
        };
        // Many branches may share one long list.
        self.program.terms.extend(labels.iter().take(64).map(term));
    }

    fn special(&mut self, operand: Operand) -> Term {
        match Special::named_by(operand, self.function.names()) {
            Some(Special::Block) | None => Term::Uniform(Value::unknown_uniform(operand).symbol),
            Some(special) => {
                match special {
                    Special::Thread(axis) => self.program.axes[usize::from(axis)] = true,
                    Special::Lane => self.program.axes[0] = true,
                    _ => {}
                }
                Term::Special(special)
            }
        }
    }

    fn global(&mut self, id: GlobalId, offset: i64) -> Term {
        let (module, program) = (self.function.outer, &mut self.program);
        let global = &module.globals[id];
        let Some(variable) = global.item(module.module).variable() else {
            return Term::Function(id);
        };
        let register = *self.globals.entry(id).or_insert_with(|| {
            let register = program.registers.len() as u32;
            program.registers.push(Register::default());
            program.variables.push((register, storage(variable, global.name, None)));
            register
        });
        Term::Register(register, offset)
    }
}

fn storage(variable: &Variable, name: Name, owner: Option<Name>) -> Storage {
    match variable.space {
        Space::Shared => Storage::Shared(SharedVariable { owner, name, size: variable.size() }),
        _ => Storage::Other(Value::unknown_uniform((owner, name)).symbol),
    }
}
