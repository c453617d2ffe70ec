//! From the syntax tree to a [`Routine`].

use ptx_parser::ast::{
    self, Body, Function, Instruction, Name, Names, Operand, OperandId, OperandList, Pragma, Space,
    Statement, StatementKind, Variable,
};
use ptx_parser::isa::Operation;
use ptx_parser::scope::{Binding, Bindings, Declaration};
use rustc_hash::FxHashMap;

use super::locations::Directives;
use super::registers::split_registers;
use super::{Brackets, Id, Kind, Local, Locals, Node, Op, Ref, Routine, Term, View};
use crate::optimise::context::Context;

/// `None` if the function has no body, or one that would not mean the same without its scopes.
pub(in crate::optimise) fn lift(function: &Function, context: &mut Context) -> Option<Routine> {
    let body = function.body.as_ref()?;
    let bindings = Bindings::new(function, context.globals, context.names);
    if !bindings.duplicates().is_empty() {
        return None;
    }
    let outermost = outermost_statements(body);
    let mut locals = variables(function, &bindings, &outermost)?;
    let labels = labels(body, &bindings, &outermost, &mut locals);
    let declared = |wanted: fn(Declaration) -> bool| {
        let ids = bindings.locals().filter(|(_, local)| wanted(local.declaration));
        Vec::from_iter(ids.map(|(id, _)| Id(id.index() as u32)))
    };
    let mut routine = Routine {
        name: function.name,
        is_kernel: function.is_kernel(),
        results: declared(|it| matches!(it, Declaration::Result(_))),
        parameters: declared(|it| matches!(it, Declaration::Parameter(_))),
        locals,
        registers: Vec::new(),
        code: Vec::with_capacity(body.statements.len()),
        has_unknown_rounding: false,
    };
    let (lines, hint) = (Directives::default(), None);
    let registers = split_registers(body, &bindings, &mut routine, context);
    let mut lifter = Lifter { body, bindings: &bindings, labels, registers, context, lines, hint };
    for (at, statement) in body.statements.iter().enumerate() {
        match &statement.kind {
            StatementKind::Variable(it) if it.space == Space::Reg && outermost[at] => {
                routine.registers.push((**it).clone());
            }
            _ => lifter.statement(at, statement, &mut routine.code)?,
        }
    }
    Some(routine)
}

/// Whether a pragma is about the next instruction alone.
pub(crate) fn is_hint(pragma: &Pragma, names: &Names) -> bool {
    pragma.strings.iter().any(|&it| names.text(it).starts_with("used_bytes_mask"))
}

/// For each statement, whether it stands in the function's own scope.
fn outermost_statements(body: &Body) -> Vec<bool> {
    let mut depth = 0_usize;
    let is_outermost = |statement: &Statement| {
        match statement.kind {
            StatementKind::OpenScope => depth += 1,
            StatementKind::CloseScope => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0
    };
    body.statements.iter().map(is_outermost).collect()
}

/// The registers and variables, with the ids that `bindings` gave them.
fn variables(function: &Function, bindings: &Bindings, outermost: &[bool]) -> Option<Locals> {
    let mut locals = Locals::default();
    for (_, bound) in bindings.locals() {
        let variable = bound.declaration.variable(function)?;
        let statement = match bound.declaration {
            Declaration::Statement(at) => Some(at as usize),
            _ if variable.count.is_some() => return None,
            _ => None,
        };
        let memory = |kind| Local::memory(kind, without_count(variable));
        let mut local = match bound.space {
            _ if variable.linkage.is_some() => return None,
            Space::Reg if !variable.dimensions.is_empty() => return None,
            Space::Reg => Local { vector: bound.vector, ..Local::register(bound.ty) },
            Space::Param if statement.is_none() => memory(Kind::Formal),
            Space::Param => memory(Kind::Argument),
            Space::Local => memory(Kind::Slot),
            _ => memory(Kind::Static),
        };
        local.name = statement.is_none_or(|at| outermost[at]).then_some(bound.name);
        locals.add(local);
    }
    Some(locals)
}

fn without_count(variable: &Variable) -> Variable {
    let mut single = variable.clone();
    single.count = None;
    single
}

/// The label of each statement that has one. Debug sections name labels, so an inner one keeps its
/// name too, unless something else in the function has it.
fn labels(
    body: &Body,
    bindings: &Bindings,
    outermost: &[bool],
    locals: &mut Locals,
) -> FxHashMap<usize, Id> {
    let statements = || body.statements.iter().enumerate();
    let labels = || statements().filter_map(|(at, it)| Some((at, it.kind.label()?)));
    let variables = body.variables().map(|it| it.name).chain(bindings.locals().map(|it| it.1.name));
    let mut holders = FxHashMap::<Name, u32>::default();
    for name in labels().map(|(_, name)| name).chain(variables) {
        *holders.entry(name).or_default() += 1;
    }
    let is_unique = |name: Name| {
        holders[&name] == 1
            && (name.number().is_none() || !holders.contains_key(&name.unnumbered()))
    };
    let add = |(at, name): (usize, Name)| {
        let name = (outermost[at] || is_unique(name)).then_some(name);
        (at, locals.add(Local { name, ..Local::label() }))
    };
    labels().map(add).collect()
}

struct Lifter<'a, 'm> {
    body: &'a Body,
    bindings: &'a Bindings,
    labels: FxHashMap<usize, Id>,
    /// The operands whose register has been split off from the one that they name.
    registers: FxHashMap<OperandId, Id>,
    context: &'a mut Context<'m>,
    lines: Directives,
    /// The pragma that waits for the next instruction.
    hint: Option<Box<Pragma>>,
}

impl Lifter<'_, '_> {
    fn statement(&mut self, at: usize, statement: &Statement, code: &mut Vec<Node>) -> Option<()> {
        let label = self.labels.get(&at).copied();
        let node = match &statement.kind {
            StatementKind::Instruction(it) => Node::Op(self.op(it, statement)?),
            StatementKind::Label(_) => Node::Label(label?),
            StatementKind::BranchTargets(_, list) => {
                Node::BranchTargets(label?, self.terms(*list)?)
            }
            StatementKind::CallTargets(_, list) => Node::CallTargets(label?, self.terms(*list)?),
            StatementKind::CallPrototype(_, it) => Node::CallPrototype(label?, it.clone()),
            StatementKind::Pragma(pragma) if is_hint(pragma, self.context.names) => {
                self.hint = Some(pragma.clone());
                return Some(());
            }
            StatementKind::Pragma(_) | StatementKind::IntermediateLoc(_) => {
                Node::Verbatim(statement.kind.clone())
            }
            StatementKind::Loc(position, inlined) => {
                self.lines.read(*position, inlined.as_deref(), &mut self.context.locations);
                return Some(());
            }
            StatementKind::Variable(_) => {
                let is_global = |binding| matches!(binding, Binding::Global(_));
                return self.bindings.initialiser(at).all(is_global).then_some(());
            }
            StatementKind::Prototype(it) => return self.context.globals.find(it.name).map(|_| ()),
            StatementKind::OpenScope | StatementKind::CloseScope => return Some(()),
            _ => return None,
        };
        code.push(node);
        Some(())
    }

    fn op(&mut self, instruction: &Instruction, statement: &Statement) -> Option<Op> {
        let Context { mnemonics, names, .. } = self.context;
        let (mut facts, writes) = mnemonics.roles(instruction, &self.body.operands, names);
        let operands = match facts.operation {
            Operation::Call => self.call_operands(instruction)?,
            _ => self.terms(instruction.operands)?,
        };
        // Old PTX has registers at module scope, whose readers the passes do not see.
        if let Some(first) = operands.first() {
            first.each_ref(&mut |it| facts.is_pure &= matches!(it, Ref::Local(_)));
        }
        Some(Op {
            mnemonic: instruction.mnemonic,
            facts,
            guard: match instruction.guard {
                Some(guard) => Some(self.term(guard)?),
                None => None,
            },
            operands,
            writes,
            location: self.lines.current,
            span: statement.span,
            hint: self.hint.take(),
            settled: false,
            opaque: 0,
            is_contractible: false,
        })
    }

    fn call_operands(&self, instruction: &Instruction) -> Option<Vec<Term>> {
        let call = ast::Call::of(instruction, &self.body.operands, self.context.names)?;
        let list = |list| Some(Term::Group(Brackets::List, self.terms(list)?));
        let parts = [list(call.results), self.term(call.callee), list(call.arguments)];
        parts.into_iter().chain(call.prototype.map(|it| self.term(it))).collect()
    }

    fn terms(&self, list: OperandList) -> Option<Vec<Term>> {
        list.iter().map(|id| self.term(id)).collect()
    }

    fn term(&self, id: OperandId) -> Option<Term> {
        let meaning = |name| match self.bindings[id] {
            Binding::Register(local) | Binding::Variable(local) => {
                let declared = Id(local.index() as u32);
                Some(Ref::Local(self.registers.get(&id).copied().unwrap_or(declared)))
            }
            Binding::Label(at) => self.labels.get(&(at as usize)).copied().map(Ref::Local),
            _ => Some(Ref::Global(name)),
        };
        let group = |brackets, list| Some(Term::Group(brackets, self.terms(list)?));
        Some(match self.body.operands.get(id) {
            Operand::Name(name) => Term::Name(meaning(name)?),
            Operand::Select(name, part) => Term::Viewed(meaning(name)?, View::Select(part)),
            Operand::Not(name) => Term::Viewed(meaning(name)?, View::Not),
            Operand::Negate(name, part) => Term::Viewed(meaning(name)?, View::Negate(part)),
            Operand::Offset(name, offset) => Term::Offset(meaning(name)?, offset),
            Operand::Element(name, index) => {
                Term::Element(meaning(name)?, Box::new(self.term(index)?))
            }
            Operand::Constant(constant) => Term::Constant(constant),
            Operand::Sink => Term::Sink,
            Operand::Address(list) => match self.terms(list)? {
                parts if parts.len() != 1 => Term::Group(Brackets::Address, parts),
                parts => match parts[0] {
                    Term::Name(base) => Term::Address(base, 0),
                    Term::Offset(base, offset) => Term::Address(base, offset),
                    _ => Term::Group(Brackets::Address, parts),
                },
            },
            Operand::UnifiedAddress(list) => group(Brackets::UnifiedAddress, list)?,
            Operand::Vector(list) => group(Brackets::Vector, list)?,
            Operand::List(list) => group(Brackets::List, list)?,
            Operand::Pair(list) => group(Brackets::Pair, list)?,
            _ => return None,
        })
    }
}
