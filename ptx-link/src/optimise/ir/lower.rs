//! From a [`Routine`] back to the syntax tree.
//!
//! The function's own names stay where they can. New ones are numbered in the order of their use, so
//! that a function's text depends on nothing but itself and what it inlines.

use std::collections::BTreeMap;

use ptx_parser::ast::{
    Body, Function, Instruction, Name, Operand, OperandList, Operands, Space, Statement,
    StatementKind, Type, Variable,
};
use ptx_parser::isa::Operation;
use ptx_parser::source::Span;
use rustc_hash::FxHashSet;

use super::locations::Directives;
use super::{Brackets, Id, Kind, Node, Op, Ref, Routine, Term, View};
use crate::optimise::context::{Context, MARK};

/// How many underscores must follow [`MARK`] for `name` not to contain the result.
pub(in crate::optimise) fn mark_length(name: &str) -> usize {
    let run = |rest: &str| rest.bytes().take_while(|&byte| byte == b'_').count();
    name.split(MARK).skip(1).map(run).max().unwrap_or(0) + 1
}

/// Replaces the body of `function`, from which `routine` was lifted.
pub(in crate::optimise) fn lower(
    routine: &Routine,
    function: &mut Function,
    context: &mut Context,
) {
    let mut naming = Naming::new(routine, context);
    let signature = &mut function.signature;
    let formals = signature.results.iter_mut().chain(&mut signature.parameters);
    for (variable, id) in formals.zip(routine.signature()) {
        variable.name = naming.formal(id, context);
    }
    let mut writer = Writer { naming, context, pool: Operands::default(), out: Vec::new() };
    let mut lines = Directives::default();
    for node in &routine.code {
        if let Node::Op(op) = node {
            let directives = lines.write(op.location, &writer.context.locations);
            writer.out.extend(directives.into_iter().map(Statement::from));
        }
        writer.node(node);
    }
    let Writer { naming, context, pool, out } = writer;
    let declare = |variable| Statement::from(StatementKind::Variable(Box::new(variable)));
    let mut body = Body::default();
    body.statements = naming.declarations(context).into_iter().map(declare).chain(out).collect();
    body.operands = pool;
    function.body = Some(body);
}

/// Whether one of the routine's own names would hide a global that its code or an initialiser mentions.
fn hides_a_global(routine: &Routine) -> bool {
    let own = FxHashSet::from_iter(routine.locals.iter().filter_map(|(_, local)| local.name));
    let ranges = routine.registers.iter().filter(|it| it.count.is_some());
    let stems = FxHashSet::from_iter(ranges.map(|it| it.name));
    let is_hidden = |name: Name| own.contains(&name) || stems.contains(&name.unnumbered());
    let variables = routine.locals.iter().filter_map(|(_, local)| local.variable.as_deref());
    let mut hides = variables.flat_map(Variable::addresses).any(|it| is_hidden(it.name));
    for term in routine.code.iter().flat_map(Node::terms) {
        term.each_ref(&mut |it| hides |= matches!(it, Ref::Global(name) if is_hidden(name)));
    }
    hides
}

struct Naming<'a> {
    routine: &'a Routine,
    keeps_own: bool,
    /// Part of every new name and of no old one.
    mark: String,
    given: Vec<Option<Name>>,
    /// The stem and count of the new registers of each type.
    ranges: BTreeMap<(Type, Option<u8>), (Name, u32)>,
    others: u32,
}

impl<'a> Naming<'a> {
    fn new(routine: &'a Routine, context: &Context) -> Self {
        let own = routine.locals.iter().filter_map(|(_, local)| local.name);
        let own = own.chain(routine.registers.iter().map(|it| it.name));
        let length = own.map(|name| mark_length(context.names.text(name.stem()))).max();
        Self {
            routine,
            keeps_own: !hides_a_global(routine),
            mark: context.mark(length.unwrap_or(0)),
            given: vec![None; routine.locals.len()],
            ranges: BTreeMap::new(),
            others: 0,
        }
    }

    /// A parameter is declared by the signature, so even a register is no member of a range.
    fn formal(&mut self, id: Id, context: &mut Context) -> Name {
        let own = self.routine.locals[id].name.filter(|_| self.keeps_own);
        let name = own.unwrap_or_else(|| self.single("formal", context));
        *self.given[id.index()].insert(name)
    }

    fn name(&mut self, id: Id, context: &mut Context) -> Name {
        let local = &self.routine.locals[id];
        let known = self.given[id.index()].or(local.name.filter(|_| self.keeps_own));
        let name = known.unwrap_or_else(|| match local.kind {
            Kind::Register => self.register(local.ty, local.vector, context),
            Kind::Label => self.single("L", context),
            Kind::Formal | Kind::Argument => self.single("param", context),
            Kind::Slot => self.single("local", context),
            Kind::Static => self.single("static", context),
        });
        *self.given[id.index()].insert(name)
    }

    fn single(&mut self, word: &str, context: &mut Context) -> Name {
        self.others += 1;
        context.names.name(&format!("${}{word}{}", self.mark, self.others))
    }

    fn register(&mut self, ty: Type, vector: Option<u8>, context: &mut Context) -> Name {
        let (stem, count) = self.ranges.entry((ty, vector)).or_insert_with(|| {
            let lanes = vector.map_or(String::new(), |lanes| format!("v{lanes}"));
            (context.names.name(&format!("%{}{lanes}{}_", self.mark, &ty.keyword()[1..])), 0)
        });
        *count += 1;
        stem.numbered(*count - 1)
    }

    fn declarations(mut self, context: &mut Context) -> Vec<Variable> {
        let routine = self.routine;
        let mut declarations = if self.keeps_own { routine.registers.clone() } else { Vec::new() };
        for (&(ty, vector), &(stem, count)) in &self.ranges {
            let mut range = Variable::new(Space::Reg, ty, stem);
            (range.vector, range.count) = (vector, Some(count));
            declarations.push(range);
        }
        for (id, local) in routine.locals.iter() {
            // Debug sections may name a variable that no instruction does.
            let is_needed =
                self.given[id.index()].is_some() || context.is_debug && local.name.is_some();
            if let Some(variable) = &local.variable
                && local.kind != Kind::Formal
                && is_needed
            {
                let mut variable = Variable::clone(variable);
                variable.name = self.name(id, context);
                declarations.push(variable);
            }
        }
        declarations
    }
}

struct Writer<'a, 'm> {
    naming: Naming<'a>,
    context: &'a mut Context<'m>,
    pool: Operands,
    out: Vec<Statement>,
}

impl Writer<'_, '_> {
    fn node(&mut self, node: &Node) {
        let kind = match node {
            Node::Op(op) => return self.op(op),
            Node::Label(id) => StatementKind::Label(self.name(Ref::Local(*id))),
            Node::BranchTargets(id, terms) => {
                StatementKind::BranchTargets(self.name(Ref::Local(*id)), self.list(terms))
            }
            Node::CallTargets(id, terms) => {
                StatementKind::CallTargets(self.name(Ref::Local(*id)), self.list(terms))
            }
            Node::CallPrototype(id, signature) => {
                StatementKind::CallPrototype(self.name(Ref::Local(*id)), signature.clone())
            }
            Node::Verbatim(kind) => kind.clone(),
        };
        self.out.push(kind.into());
    }

    fn op(&mut self, op: &Op) {
        self.out.extend(op.hint.clone().map(|hint| StatementKind::Pragma(hint).into()));
        let has_no_results =
            op.facts.operation == Operation::Call && op.operands[0].members().is_empty();
        let operands = self.list(&op.operands[usize::from(has_no_results)..]);
        let mut instruction = Instruction::new(op.mnemonic, operands);
        if let Some(guard) = &op.guard {
            let guard = self.operand(guard);
            instruction.guard = Some(self.pool.push(guard, Span::NONE));
        }
        self.out.push(Statement { kind: StatementKind::Instruction(instruction), span: op.span });
    }

    fn name(&mut self, it: Ref) -> Name {
        match it {
            Ref::Local(id) => self.naming.name(id, self.context),
            Ref::Global(name) => name,
        }
    }

    fn list(&mut self, terms: &[Term]) -> OperandList {
        let operands = Vec::from_iter(terms.iter().map(|term| self.operand(term)));
        self.pool.list(operands)
    }

    fn operand(&mut self, term: &Term) -> Operand {
        match *term {
            Term::Name(it) | Term::Offset(it, 0) => Operand::Name(self.name(it)),
            Term::Viewed(it, View::Select(part)) => Operand::Select(self.name(it), part),
            Term::Viewed(it, View::Not) => Operand::Not(self.name(it)),
            Term::Viewed(it, View::Negate(part)) => Operand::Negate(self.name(it), part),
            Term::Offset(it, offset) => Operand::Offset(self.name(it), offset),
            Term::Address(it, offset) => Operand::Address(self.list(&[Term::Offset(it, offset)])),
            Term::Element(it, ref index) => {
                let index = self.operand(index);
                Operand::Element(self.name(it), self.pool.push(index, Span::NONE))
            }
            Term::Constant(constant) => Operand::Constant(constant),
            Term::Sink => Operand::Sink,
            Term::Group(brackets, ref members) => {
                let members = self.list(members);
                match brackets {
                    Brackets::Address => Operand::Address(members),
                    Brackets::UnifiedAddress => Operand::UnifiedAddress(members),
                    Brackets::Vector => Operand::Vector(members),
                    Brackets::List => Operand::List(members),
                    Brackets::Pair => Operand::Pair(members),
                }
            }
        }
    }
}
